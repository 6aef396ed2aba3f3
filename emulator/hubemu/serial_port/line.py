"""What the wires of a serial port share, on the loop's thread: the console, and download mode.

There are no reset lines. A sync puts the chip into download mode, for the wire that sent it. The
chip boots again when that client asks for it, hangs up or falls silent.
"""

from asyncio import AbstractEventLoop, TimerHandle
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Protocol

from . import protocol, slip
from .wire import Wire

if TYPE_CHECKING:
    from .loader import Exit, Loader

IDLE_SECONDS = 10.0


class Chip(Protocol):
    def start_loader(self) -> "Loader | None":
        """Enter download mode, unless there is no power."""

    def run(self, loader: "Loader", frame: bytes) -> list[bytes] | None:
        """The loader's answer, or None if something else has ended download mode."""

    def leave_loader(self, exit: "Exit") -> None: ...

    def take_console(self) -> bytes:
        """What the console has printed since the last call."""

    def kept_console(self, meanwhile: Callable[[], None]) -> bytes:
        """Nothing is printed between the call of `meanwhile` and the end of this text."""


class Line:
    def __init__(self, loop: AbstractEventLoop, chip: Chip) -> None:
        self.wires: list[Wire] = []
        self._loop = loop
        self._chip = chip
        self._session: tuple[Wire, Loader] | None = None
        self._idle_timer: TimerHandle | None = None

    def add(self, wire: Wire, lasts: bool) -> None:
        """A wire that `lasts` stays for the next client."""
        decoder = slip.Decoder(protocol.LONGEST_FRAME)
        wire.on_data = lambda data: self._work(wire, deque(decoder.feed(data)))
        wire.on_hang_up = partial(self._hang_up, wire, lasts)
        self.wires.append(wire)
        wire.listen()

    def add_console(self, wire: Wire) -> None:
        """A wire on which there is no loader."""

        def receive(data: bytes) -> None:
            if protocol.REPLAY in data:
                kept = self._chip.kept_console(meanwhile=self.send_console)
                wire.replace_text(protocol.REPLAY + b"\r\n" + kept)

        wire.on_data = receive
        self.wires.append(wire)
        wire.listen()

    def send_console(self) -> None:
        if text := self._chip.take_console():
            for wire in self.wires:
                wire.send_text(text)

    def close(self) -> None:
        self._end_session()
        while self.wires:
            self.wires.pop().close()

    def _work(self, wire: Wire, frames: deque[bytes]) -> None:
        """One frame in each turn of the loop, which other hubs share. Meanwhile nothing is read."""
        if wire not in self.wires:
            return
        try:
            if frames:
                self._handle(wire, frames.popleft())
        finally:
            if frames:
                wire.pause()
                self._loop.call_soon(self._work, wire, frames)
            else:
                wire.listen()

    def _handle(self, wire: Wire, frame: bytes) -> None:
        if protocol.is_sync(frame) and (self._session is None or wire.is_loading):
            self._start_session(wire)
        if self._session is None or not wire.is_loading:
            return
        loader = self._session[1]
        self._restart_idle_timer()
        replies = self._chip.run(loader, frame)
        if replies is None:
            self._end_session()
            return
        wire.send(b"".join(map(slip.encode, replies)))
        if loader.exit is not None:
            self._boot(loader.exit)

    def _start_session(self, wire: Wire) -> None:
        loader = self._chip.start_loader()
        if loader is not None:
            self._session = wire, loader
            wire.start_loading()

    def _restart_idle_timer(self) -> None:
        if self._idle_timer is not None:
            self._idle_timer.cancel()
        self._idle_timer = self._loop.call_later(IDLE_SECONDS, self._boot, "reset")

    def _hang_up(self, wire: Wire, lasts: bool) -> None:
        if not lasts:
            self.wires.remove(wire)
        if wire.is_loading:
            self._boot("reset")

    def _boot(self, exit: "Exit") -> None:
        self.send_console()  # So that the client's next text is the boot log.
        self._end_session()
        self._chip.leave_loader(exit)

    def _end_session(self) -> None:
        if self._idle_timer is not None:
            self._idle_timer.cancel()
        if self._session is not None:
            self._session[0].stop_loading()
            self._session = None
