"""A serial port as a line of bytes that never blocks the loop, and comes back after it is lost."""

import asyncio
import os
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import serial

from .._end import MAX_UNSENT_BYTES
from .._errors import CpcError

REOPEN_SECONDS = 0.5

_POLL_SECONDS = 0.002
_DRAIN_SECONDS = 0.1
_CHUNK = 65_536


class CpcPortError(CpcError):
    """The port cannot be opened. `__cause__` is the system's or pyserial's own error."""


class SerialLine:
    """`url` is a device, a pty, `socket://HOST:PORT` or anything else that pyserial opens."""

    def __init__(
        self,
        url: str,
        on_data: Callable[[bytes], None],
        *,
        baudrate: int = 115200,
        rtscts: bool = False,
        on_lost: Callable[[str], None] | None = None,
        on_reopened: Callable[[], None] | None = None,
        reopen: bool = True,
    ) -> None:
        self.url = url
        self._baudrate = baudrate
        self._rtscts = rtscts
        self._on_data = on_data
        self._on_lost = on_lost
        self._on_reopened = on_reopened
        self._reopens = reopen
        self._port: serial.Serial | None = None
        self._fd: int | None = None  # None for a port that must be polled, as on Windows
        self._unsent = bytearray()
        self._poll: asyncio.TimerHandle | None = None
        self._recovery: asyncio.Task[None] | None = None

    @property
    def is_open(self) -> bool:
        return self._port is not None

    async def open(self) -> None:
        """Open the port, and lock it against other programs that lock it too."""
        self._loop = asyncio.get_running_loop()
        opening = self._loop.run_in_executor(None, self._open_port)
        try:
            port = await asyncio.shield(opening)
        except asyncio.CancelledError:
            with suppress(CpcPortError):
                await asyncio.to_thread(_close_port, await opening)
            raise
        self._port, self._fd = port, _descriptor(port)
        if self._fd is None:
            self._poll = self._loop.call_later(0, self._exchange)
        else:
            self._loop.add_reader(self._fd, self._read)

    def write(self, data: bytes) -> None:
        """Bytes that the port cannot take are lost, as on a line. CPC resends what matters."""
        if self._port is None or len(self._unsent) > MAX_UNSENT_BYTES:
            return
        is_waiting = bool(self._unsent)
        self._unsent += data
        if self._fd is not None and not is_waiting:
            self._write()
            if self._unsent:
                self._loop.add_writer(self._fd, self._write_rest)

    async def close(self) -> None:
        if (recovery := self._recovery) is not None:
            recovery.cancel()
            await asyncio.wait([recovery])
        if self._port is not None:
            await asyncio.to_thread(_close_port, self._detach())

    def _open_port(self) -> serial.Serial:
        try:
            return serial.serial_for_url(
                self.url,
                baudrate=self._baudrate,
                rtscts=self._rtscts,
                timeout=0,
                exclusive=True,
            )
        except (OSError, ValueError, OverflowError, TypeError) as error:
            raise CpcPortError(f"cannot open {self.url}: {error}") from error

    def _read(self) -> None:
        assert self._fd is not None
        try:
            data = os.read(self._fd, _CHUNK)
        except BlockingIOError:
            return
        except OSError as error:
            self._lose(error.strerror or str(error))
            return
        if data:
            self._on_data(data)
        else:
            self._lose("the other side closed it, or another program is reading it")

    def _write(self) -> None:
        assert self._fd is not None
        try:
            del self._unsent[: os.write(self._fd, self._unsent)]
        except BlockingIOError:
            return
        except OSError:
            self._unsent.clear()  # The reader reports the loss, outside of the caller's stack.

    def _write_rest(self) -> None:
        self._write()
        if not self._unsent and self._fd is not None:
            self._loop.remove_writer(self._fd)

    def _exchange(self) -> None:
        port = self._port
        assert port is not None
        self._poll = self._loop.call_later(_POLL_SECONDS, self._exchange)
        try:
            # A write to a port that is held up by flow control would block.
            if self._unsent and not getattr(port, "out_waiting", 0):
                port.write(bytes(self._unsent))
                self._unsent.clear()
            data = port.read(_CHUNK)
        except OSError as error:
            self._lose(str(error))
            return
        if data:
            self._on_data(data)

    def _detach(self) -> serial.Serial:
        port, self._port = self._port, None
        assert port is not None
        if self._fd is not None:
            self._loop.remove_reader(self._fd)
            self._loop.remove_writer(self._fd)
        if self._poll is not None:
            self._poll.cancel()
        self._fd = self._poll = None
        self._unsent.clear()
        return port

    def _lose(self, reason: str) -> None:
        closing = self._loop.run_in_executor(None, _close_port, self._detach())
        self._recovery = self._loop.create_task(self._recover(closing))
        if self._on_lost is not None:
            self._on_lost(reason)

    async def _recover(self, closing: asyncio.Future[None]) -> None:
        await asyncio.shield(closing)
        while self._reopens and self._port is None:
            await asyncio.sleep(REOPEN_SECONDS)
            with suppress(CpcPortError):
                await self.open()
        if self._port is not None and self._on_reopened is not None:
            self._on_reopened()


def _descriptor(port: serial.Serial) -> int | None:
    """Return the port's file descriptor, ready for the loop, if it has one that the loop takes."""
    if sys.platform == "win32":
        return None
    try:
        fd = port.fileno()
    except OSError:
        return None
    os.set_blocking(fd, False)
    if not os.isatty(fd):
        # With a window of 1, a frame that TCP holds back stalls its endpoint.
        with socket.socket(fileno=os.dup(fd)) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return fd


def _close_port(port: serial.Serial) -> None:
    # The system would wait half a minute for bytes that flow control holds back. An unplugged port
    # fails here with OSError, or with the error of termios, which is none.
    with suppress(Exception):
        if port.out_waiting:
            time.sleep(_DRAIN_SECONDS)
            port.reset_output_buffer()
    with suppress(OSError):
        port.close()
