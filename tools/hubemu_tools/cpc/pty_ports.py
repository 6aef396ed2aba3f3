"""A pty for an endpoint's client, behind a link whose name stays the same."""

import fcntl
import os
import select
import sys
import termios
from asyncio import AbstractEventLoop
from contextlib import suppress
from pathlib import Path
from typing import Any

from hubemu.errors import HubError
from hubemu.serial_port.pty_wire import PtyWire  # type: ignore[attr-defined, unused-ignore]

from .client_ports import ClientPort, Owner, PacedWire

assert sys.platform != "win32"

# Nothing tells of a program that opens a pty.
_LOOK_SECONDS = 0.05


class _Pty(PacedWire, PtyWire):
    def __init__(self, loop: AbstractEventLoop) -> None:
        super().__init__(loop)
        self.is_spoilt = False
        self._let_go()

    def has_client(self) -> bool:
        """With no client, our end is readable and has nothing to read."""
        if not select.select([self._descriptor], [], [], 0)[0]:
            return True
        return any(fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4)))

    def _write(self, data: bytearray) -> int:
        try:
            return super()._write(data)
        except BlockingIOError:
            # While we do not read, this is the only sign that the client has gone.
            hang_ups = select.poll()
            hang_ups.register(self._descriptor, 0)
            if any(events & select.POLLHUP for _, events in hang_ups.poll(0)):
                return len(data)
            raise

    def _lose_client(self) -> None:
        self.pause()
        self._hold()
        self.is_spoilt = self._held is None  # A client made it exclusive, which outlasts it.
        if not self.is_spoilt:
            super()._lose_client()
            self._let_go()


class PtyPort(ClientPort):
    def __init__(self, loop: AbstractEventLoop, owner: Owner, link: Path) -> None:
        super().__init__(loop, owner)
        self._link = link
        self._pty = self._open()
        self._timer = loop.call_later(_LOOK_SECONDS, self.look_for_client)

    @property
    def address(self) -> dict[str, Any]:
        return {"serial": str(self._link)}

    def look_for_client(self) -> None:
        self._timer.cancel()
        if self.wire is None and self._pty.has_client():
            self._serve(self._pty)
        elif self.wire is None:
            self._timer = self._loop.call_later(_LOOK_SECONDS, self.look_for_client)

    def close(self) -> None:
        self._timer.cancel()
        with suppress(OSError):
            self._link.unlink()
        self._pty.close()

    def _open(self) -> _Pty:
        pty = _Pty(self._loop)
        try:
            if self._link.is_symlink() and os.readlink(self._link).startswith("/dev/"):
                self._link.unlink()  # We hold the folder's lock, so its bridge is gone.
            self._link.symlink_to(pty.path)
        except OSError as error:
            pty.close()
            raise HubError(f"Cannot make the link {self._link}: {error.strerror}.") from None
        return pty

    def _hang_up(self) -> None:
        super()._hang_up()
        if self._pty.is_spoilt:
            spoilt, self._pty = self._pty, self._open()
            spoilt.close()
        self.look_for_client()
