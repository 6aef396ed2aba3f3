"""An open serial port, from which come frames of the loader or lines of the console."""

import errno
import os
import re
import select
import time
from typing import TYPE_CHECKING, Self

from hubemu.errors import HubError
from hubemu.serial_port import protocol, slip
from hubemu.serial_port.address import parse_tcp, socket_url

if TYPE_CHECKING:
    import serial

_PTY = re.compile(r"/dev/(pts/\d+|ttys\d{3,})")
_LONGEST_LINE = 16 * 1024
_READ_BYTES = 256 * 1024
_WRITE_SECONDS = 10


class PortBusy(HubError):
    """Another program has locked the port."""


class PortClosed(HubError):
    """The hub has stopped."""


class Connection:
    def __init__(self, name: str) -> None:
        self.name = name
        self._port = _open_socket(name) if "://" in name else _open_pty(name)
        self._received = bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._port.close()

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError:
            raise self._closed() from None

    def read_frame(self, seconds: float) -> bytes | None:
        """Text between frames may come out as one too."""
        deadline = time.monotonic() + seconds
        while True:
            while (end := self._received.find(slip.END)) >= 0:
                frame = slip.unescape(bytes(self._received[:end]))
                del self._received[: end + 1]
                if frame:
                    return frame
            del self._received[: -2 * protocol.LONGEST_FRAME]
            if time.monotonic() > deadline or not self._receive(deadline):
                return None

    def read_line(self, seconds: float) -> str | None:
        deadline = time.monotonic() + seconds
        while not (end := self._received.find(b"\n") + 1):
            if len(self._received) >= _LONGEST_LINE:
                end = _LONGEST_LINE
                break
            if not self._receive(deadline):
                return None
        line = self._received[:end].decode(errors="replace").rstrip("\r\n")
        del self._received[:end]
        return line

    def _receive(self, deadline: float) -> bool:
        # pyserial's own timeout waits for a full count, and over TCP it cannot tell what is there.
        patience = min(max(0, deadline - time.monotonic()), 86400)
        try:
            if not select.select([self._port], [], [], patience)[0]:
                return False
            self._received += self._port.read(_READ_BYTES)
        except OSError:
            raise self._closed() from None
        return True

    def _closed(self) -> PortClosed:
        return PortClosed(f"The serial port {self.name} has closed, or takes no more data.")


def _open_pty(path: str) -> "serial.SerialBase":
    if not os.path.exists(path):
        raise HubError(f"There is no serial port {path}.")
    # Merely opening a real port raises DTR and RTS, which resets most boards.
    if not _PTY.fullmatch(os.path.realpath(path)):
        raise HubError(f"{path} is not an emulated hub's pty, so it was not opened.")
    import serial

    try:
        return serial.Serial(path, 115200, timeout=0, write_timeout=_WRITE_SECONDS, exclusive=True)
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EBUSY):
            raise PortBusy(
                f"{path} is in use by another program. A `hubctl monitor` without --serial has a"
                " line of its own, and can stay open."
            ) from None
        reason = os.strerror(error.errno) if error.errno else error
        raise HubError(f"Cannot open {path}: {reason}.") from None


def _open_socket(url: str) -> "serial.SerialBase":
    address = socket_url(*parse_tcp(url))
    from serial.urlhandler import protocol_socket

    class Socket(protocol_socket.Serial):
        def close(self) -> None:
            """Without pyserial's sleep of 0.3 s."""
            if self.is_open:
                self.is_open = False
                vars(self)["_socket"].close()

    try:
        return Socket(address, timeout=0, write_timeout=_WRITE_SECONDS)
    except OSError as error:
        reason = getattr(error.__context__, "strerror", None) or error.__context__
        raise HubError(f"Cannot connect to {url}: {reason}.") from None
