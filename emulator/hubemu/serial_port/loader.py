"""The chip's end of the serial loader, without I/O: frames in, frames out.

It starts as the ROM. Code that a client loads into RAM is thrown away, and the loader then acts as
the stub that flashing tools load there.
"""

import hashlib
import struct
from collections.abc import Callable
from functools import partial
from typing import Literal

from ..errors import HubError
from ..esp32.checksum import checksum
from ..esp32.flash.memory import SECTOR, Flash
from . import protocol
from .protocol import FAILED_TO_ACT, HEADER, INVALID_MESSAGE
from .registers import CHIP_ID, Registers
from .transfers import Download, Refusal, Upload

Exit = Literal["reset", "watchdog"]

_SYNC_REPLIES = 8
_ROM_SYNC_VALUE = 0x20120707
_SLOW_READ_BYTES = 64
# After a reply to one of these, a client takes what it wrote or erased for stored.
_VOUCH_FOR_FLASH = {
    protocol.FLASH_END,
    protocol.FLASH_DEFL_END,
    protocol.SPI_FLASH_MD5,
    protocol.ERASE_FLASH,
    protocol.ERASE_REGION,
}


class Loader:
    """`exit` is set once the client has asked the chip to leave download mode."""

    def __init__(self, flash: Flash, registers: Registers) -> None:
        self.exit: Exit | None = None
        self._flash = flash
        self._registers = registers
        self._is_stub = False
        self._upload: Upload | None = None
        self._download: Download | None = None

    def handle(self, frame: bytes) -> list[bytes]:
        if self._download is not None and len(frame) == 4:
            return self._continue_download(self._download, int.from_bytes(frame, "little"))
        if len(frame) < HEADER.size or frame[0] != protocol.REQUEST:
            return []
        self._download = None
        _, self._command, length, self._checksum = HEADER.unpack_from(frame)
        data = frame[HEADER.size :]
        handler = (_STUB if self._is_stub else _ROM).get(self._command)
        try:
            if handler is None or length != len(data):
                raise Refusal(INVALID_MESSAGE)
            if self._command in _VOUCH_FOR_FLASH:
                return self._durably(handler(self, data))
            return handler(self, data)
        except Refusal as refusal:
            return self._reply(error=refusal.code)

    def _durably(self, replies: list[bytes]) -> list[bytes]:
        try:
            self._flash.sync()
        except HubError:
            raise Refusal(protocol.WRITE_ERROR) from None
        return replies

    def _start_rom(self) -> None:
        self._is_stub = False
        self._upload = self._download = None

    def _reply(self, data: bytes = b"", value: int = 0, error: int = 0) -> list[bytes]:
        data += bytes([bool(error), error]) + (b"" if self._is_stub else b"\0\0")
        return [HEADER.pack(protocol.REPLY, self._command, len(data), value) + data]

    def _acknowledge(self, data: bytes) -> list[bytes]:
        return self._reply()

    def _sync(self, data: bytes) -> list[bytes]:
        if data != protocol.SYNC_DATA:
            raise Refusal(INVALID_MESSAGE)
        # With reset lines, the client would just have used them.
        self._start_rom()
        return self._reply(value=_ROM_SYNC_VALUE) * _SYNC_REPLIES

    def _security_info(self, data: bytes) -> list[bytes]:
        return self._reply(struct.pack("<I8xII", 0, CHIP_ID, 0))

    def _read_register(self, data: bytes) -> list[bytes]:
        return self._reply(value=self._registers.read(*_words(data, 1)))

    def _write_registers(self, data: bytes) -> list[bytes]:
        if not data or len(data) % 16:
            raise Refusal(INVALID_MESSAGE)
        for address, value, mask, _ in struct.iter_unpack("<4I", data):
            self._registers.write(address, value, mask)
        if self._registers.watchdog_fires:
            self.exit = "watchdog"
        return self._reply()

    def _ram_data(self, data: bytes) -> list[bytes]:
        self._block(data)
        return self._reply()

    def _ram_end(self, data: bytes) -> list[bytes]:
        stays, _ = _words(data, 2)
        replies = self._reply()
        if not stays:
            self._is_stub = True
            replies.append(protocol.STUB_GREETING)
        return replies

    def _flash_begin(self, data: bytes, compressed: bool) -> list[bytes]:
        size, _, _, offset = _words(data, 4)
        self._upload = None
        self._check_range(offset, size)
        if any(data[16:]):  # Asks for encryption.
            raise Refusal(FAILED_TO_ACT)
        if size:
            start = offset - offset % SECTOR
            self._flash.erase(start, -(-(offset + size - start) // SECTOR) * SECTOR)
        self._upload = Upload(self._flash, offset, size, compressed)
        return self._reply()

    def _flash_data(self, data: bytes, compressed: bool) -> list[bytes]:
        if self._upload is None or self._upload.compressed != compressed:
            raise Refusal(FAILED_TO_ACT)
        self._upload.take(*self._block(data))
        return self._reply()

    def _flash_end(self, data: bytes) -> list[bytes]:
        (stays,) = _words(data, 1)
        replies = self._reply()
        self._upload = None
        if not stays and self._is_stub:
            self._start_rom()
        elif not stays:
            self.exit = "reset"
        return replies

    def _md5(self, data: bytes) -> list[bytes]:
        offset, size = _words(data, 2)
        self._check_range(offset, size)
        digest = hashlib.md5(self._flash.read(offset, size), usedforsecurity=False)
        return self._reply(digest.digest() if self._is_stub else digest.hexdigest().encode())

    def _read_slowly(self, data: bytes) -> list[bytes]:
        offset, size = _words(data, 2)
        self._check_range(offset, size)
        if size > _SLOW_READ_BYTES:
            raise Refusal(INVALID_MESSAGE)
        return self._reply(self._flash.read(offset, size).ljust(_SLOW_READ_BYTES, b"\0"))

    def _erase_all(self, data: bytes) -> list[bytes]:
        self._flash.erase(0, self._flash.size)
        return self._reply()

    def _erase_region(self, data: bytes) -> list[bytes]:
        offset, size = _words(data, 2)
        self._check_range(offset, size)
        if offset % SECTOR or size % SECTOR:
            raise Refusal(INVALID_MESSAGE)
        self._flash.erase(offset, size)
        return self._reply()

    def _read(self, data: bytes) -> list[bytes]:
        offset, size, block, window = _words(data, 4)
        self._check_range(offset, size)
        if not 0 < block <= protocol.LONGEST_READ_BLOCK or not window:
            raise Refusal(INVALID_MESSAGE)
        download = Download(self._flash, offset, size, block, window)
        return self._reply() + self._continue_download(download, 0)

    def _continue_download(self, download: Download, received: int) -> list[bytes]:
        frames = download.frames_after(received)
        self._download = None if download.finished else download
        return frames

    def _run_user_code(self, data: bytes) -> list[bytes]:
        self.exit = "reset"
        return []

    def _block(self, data: bytes) -> tuple[int, bytes]:
        length, sequence, _, _ = _words(data, 4)
        block = data[16:]
        if length != len(block):
            raise Refusal(INVALID_MESSAGE)
        if checksum(block) != self._checksum:
            raise Refusal(protocol.BAD_CHECKSUM)
        return sequence, block

    def _check_range(self, offset: int, size: int) -> None:
        if offset + size > self._flash.size:
            raise Refusal(FAILED_TO_ACT)


def _words(data: bytes, count: int) -> tuple[int, ...]:
    if len(data) < 4 * count:
        raise Refusal(INVALID_MESSAGE)
    return struct.unpack_from(f"<{count}I", data)


_Handlers = dict[int, Callable[[Loader, bytes], list[bytes]]]

_BOTH: _Handlers = {
    protocol.SYNC: Loader._sync,
    protocol.GET_SECURITY_INFO: Loader._security_info,
    protocol.READ_REG: Loader._read_register,
    protocol.WRITE_REG: Loader._write_registers,
    protocol.SPI_ATTACH: Loader._acknowledge,
    protocol.SPI_SET_PARAMS: Loader._acknowledge,
    protocol.CHANGE_BAUDRATE: Loader._acknowledge,
    protocol.MEM_BEGIN: Loader._acknowledge,
    protocol.MEM_DATA: Loader._ram_data,
    protocol.MEM_END: Loader._ram_end,
    protocol.FLASH_BEGIN: partial(Loader._flash_begin, compressed=False),
    protocol.FLASH_DATA: partial(Loader._flash_data, compressed=False),
    protocol.FLASH_END: Loader._flash_end,
    protocol.FLASH_DEFL_BEGIN: partial(Loader._flash_begin, compressed=True),
    protocol.FLASH_DEFL_DATA: partial(Loader._flash_data, compressed=True),
    protocol.FLASH_DEFL_END: Loader._flash_end,
    protocol.SPI_FLASH_MD5: Loader._md5,
}
_ROM: _Handlers = _BOTH | {protocol.READ_FLASH_SLOW: Loader._read_slowly}
_STUB: _Handlers = _BOTH | {
    protocol.ERASE_FLASH: Loader._erase_all,
    protocol.ERASE_REGION: Loader._erase_region,
    protocol.READ_FLASH: Loader._read,
    protocol.RUN_USER_CODE: Loader._run_user_code,
}
