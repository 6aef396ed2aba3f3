"""The host's end of the serial loader. It goes no further than a sync with a real chip."""

import hashlib
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from hubemu.errors import HubError
from hubemu.serial_port import protocol, registers, slip
from hubemu.serial_port.protocol import HEADER, words

from .connection import Connection

# Hears how many bytes are done.
Progress = Callable[[int], None]

CONNECT_SECONDS = 5.0

_SYNC_SECONDS = 0.5
_REPLY_SECONDS = 10.0


class LoaderClient:
    """The chip is in download mode inside the `with` block, and is reset at its end."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._status_bytes = 4

    def __enter__(self) -> Self:
        self._sync()
        if self._read_register(protocol.EMULATOR_REGISTER) != protocol.EMULATOR_MARK:
            raise HubError(
                f"The chip at {self._connection.name} is not an emulated hub. It was left as it is."
            )
        self._start_stub()
        self.flash_bytes = self._ask_flash_size()
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        with suppress(*(() if kind is None else (HubError,))):
            self._send(protocol.request(protocol.RUN_USER_CODE))

    def write(self, offset: int, data: bytes, progress: Progress = lambda done: None) -> None:
        """Erases the sectors that it touches, and checks the result."""
        self.check_range(offset, len(data))
        packed, step = zlib.compress(data, 1), protocol.LONGEST_BLOCK
        blocks = [packed[start : start + step] for start in range(0, len(packed), step)]
        self._command(protocol.FLASH_DEFL_BEGIN, words(len(data), len(blocks), step, offset))
        for sequence, block in enumerate(blocks):
            self._ask(protocol.block_request(protocol.FLASH_DEFL_DATA, sequence, block))
            progress(len(data) * (sequence + 1) // len(blocks))
        self._command(protocol.FLASH_DEFL_END, words(1))
        if not self.holds(offset, data):
            raise HubError(f"The flash at {offset:#x} differs from what was written.")

    def holds(self, offset: int, data: bytes) -> bool:
        return self._command(protocol.SPI_FLASH_MD5, words(offset, len(data), 0, 0)) == _md5(data)

    def read(self, offset: int, size: int, progress: Progress = lambda done: None) -> bytes:
        self.check_range(offset, size)
        pace = protocol.LONGEST_READ_BLOCK, protocol.READ_WINDOW
        self._command(protocol.READ_FLASH, words(offset, size, *pace))
        data, acknowledged = bytearray(), 0
        while len(data) < size:
            data += self._next_frame()
            if len(data) >= size or len(data) - acknowledged >= pace[0] * pace[1] // 2:
                acknowledged = len(data)
                self._send(words(acknowledged))
                progress(acknowledged)
        if len(data) != size or self._next_frame() != _md5(data):
            raise HubError("What was read from the flash was damaged on the way.")
        return bytes(data)

    def erase(self, offset: int, size: int) -> None:
        self.check_range(offset, size)
        self._command(protocol.ERASE_REGION, words(offset, size))

    def erase_all(self) -> None:
        self._command(protocol.ERASE_FLASH)

    def check_range(self, offset: int, size: int) -> None:
        if size < 0 or offset + size > self.flash_bytes:
            raise HubError(
                f"The flash ends at {self.flash_bytes:#x}, before {max(offset, offset + size):#x}."
            )

    def _sync(self) -> None:
        deadline = time.monotonic() + CONNECT_SECONDS
        while time.monotonic() < deadline:
            self._send(protocol.SYNC_REQUEST)
            if self._reply_to(protocol.SYNC, _SYNC_SECONDS) is not None:
                return
        raise HubError(
            f"No chip answered at {self._connection.name}. The hub may have no power, or another"
            " program may be flashing it."
        )

    def _start_stub(self) -> None:
        """The emulator runs no code from RAM, so there is none to load."""
        self._command(protocol.MEM_END, words(0, 0))
        if self._next_frame() != protocol.STUB_GREETING:
            raise HubError("The flasher stub did not start.")
        self._status_bytes = 2

    def _ask_flash_size(self) -> int:
        for address, value in (
            (registers.SPI_USER2, registers.READ_JEDEC_ID),
            (registers.SPI_COMMAND, registers.SPI_START),
        ):
            self._command(protocol.WRITE_REG, words(address, value, 0xFFFFFFFF, 0))
        return 1 << (self._read_register(registers.SPI_W0) >> 16 & 0x1F)

    def _read_register(self, address: int) -> int:
        request = protocol.request(protocol.READ_REG, words(address))
        # Its status is not looked at, since its length differs from chip to chip.
        return self._exchange(request)[0]

    def _command(self, command: int, data: bytes = b"") -> bytes:
        return self._ask(protocol.request(command, data))

    def _ask(self, request: bytes) -> bytes:
        data = self._exchange(request)[1]
        failed, code = data[-self._status_bytes :].ljust(2, b"\xff")[:2]
        if failed:
            reason = protocol.ERRORS.get(code, f"error {code:#x}")
            raise HubError(f"The chip refused command {request[1]:#04x}: {reason}.")
        return data[: -self._status_bytes]

    def _exchange(self, request: bytes) -> tuple[int, bytes]:
        self._send(request)
        reply = self._reply_to(request[1], _REPLY_SECONDS)
        if reply is None:
            raise self._silence()
        return reply

    def _reply_to(self, command: int, seconds: float) -> tuple[int, bytes] | None:
        """Passes over console text, and the sync's further replies."""
        deadline = time.monotonic() + seconds
        while (frame := self._connection.read_frame(deadline - time.monotonic())) is not None:
            if len(frame) >= HEADER.size and frame[:2] == bytes([protocol.REPLY, command]):
                return HEADER.unpack_from(frame)[3], frame[HEADER.size :]
        return None

    def _next_frame(self) -> bytes:
        frame = self._connection.read_frame(_REPLY_SECONDS)
        if frame is None:
            raise self._silence()
        return frame

    def _send(self, frame: bytes) -> None:
        self._connection.write(slip.encode(frame))

    def _silence(self) -> HubError:
        return HubError(
            f"The chip at {self._connection.name} stopped answering. It may have been reset or lost"
            " power, or another program may be reading the port."
        )


def _md5(data: bytes | bytearray) -> bytes:
    return hashlib.md5(data, usedforsecurity=False).digest()
