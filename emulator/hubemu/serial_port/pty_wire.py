"""A private pseudo-terminal.

While nobody has the client's end open, ours is always readable, and the loop would spin. So we hold
that end too, except in download mode, when we want to see the client go.
"""

import os
import re
import sys
import termios
import tty
from asyncio import AbstractEventLoop
from contextlib import suppress

from ..errors import HubError
from .wire import Wire

assert sys.platform != "win32"

_RETRY_SECONDS = 0.5
_SPEED_CODES = {
    int(name[1:]): code for name, code in vars(termios).items() if re.fullmatch(r"B[1-9]\d*", name)
}
_BITRATES = {code: bitrate for bitrate, code in _SPEED_CODES.items()}
_INPUT_SPEED, _OUTPUT_SPEED = 4, 5


class PtyWire(Wire):
    def __init__(self, loop: AbstractEventLoop) -> None:
        try:
            ours, theirs = os.openpty()
        except OSError as error:
            raise HubError(f"Cannot open a pty for the serial port: {error.strerror}.") from None
        super().__init__(loop, ours)
        self._held: int | None = theirs
        self.path = os.ttyname(theirs)
        os.fchmod(theirs, 0o600)
        os.set_blocking(ours, False)
        tty.setraw(theirs)

    @property
    def bitrate(self) -> int | None:
        """What the client has set, or None for a rate that termios has no name for."""
        return _BITRATES.get(termios.tcgetattr(self._descriptor)[_OUTPUT_SPEED])

    def offer_bitrate(self, bitrate: int) -> bool:
        """For clients that set none. Returns whether termios has a name for it."""
        if bitrate in _SPEED_CODES:
            settings = termios.tcgetattr(self._descriptor)
            settings[_INPUT_SPEED] = settings[_OUTPUT_SPEED] = _SPEED_CODES[bitrate]
            termios.tcsetattr(self._descriptor, termios.TCSANOW, settings)
        return bitrate in _SPEED_CODES

    def start_loading(self) -> None:
        super().start_loading()
        self._let_go()

    def stop_loading(self) -> None:
        super().stop_loading()
        self._hold()

    def _read(self, size: int) -> bytes:
        return os.read(self._descriptor, size)

    def _write(self, data: bytearray) -> int:
        return os.write(self._descriptor, data)

    def _lose_client(self) -> None:
        self._hold()
        if self._held is None:
            self.pause()
            self._loop.call_later(_RETRY_SECONDS, self.listen)
        else:
            # Replies that the client left unread, and any echo that it turned on.
            termios.tcflush(self._held, termios.TCIFLUSH)
            tty.setraw(self._held, termios.TCSANOW)

    def _release(self) -> None:
        self._let_go()
        os.close(self._descriptor)

    def _hold(self) -> None:
        if self._held is None and self._is_open:
            with suppress(OSError):  # Out of descriptors, or a client has made it exclusive.
                self._held = os.open(self.path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)

    def _let_go(self) -> None:
        if self._held is not None:
            os.close(self._held)
            self._held = None
