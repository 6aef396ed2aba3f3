"""The bootloader on a UART. It writes as it receives, so a failed upload costs the application."""

import re
from collections.abc import Callable
from typing import Protocol

from ..clock import SECOND, Clock
from . import gbl, menu, xmodem

FLASH_BYTES = 1536 * 1024

TIMED_OUT = 0x16
CANCELLED = 0x18
NO_START = 0x21
OUT_OF_SEQUENCE = 0x25

_FIRST_BLOCK_PATIENCE = 60 * SECOND
_NEXT_BLOCK_PATIENCE = 5 * SECOND
_CHOICE = re.compile(b"[%b%b]" % (menu.UPLOAD, menu.RUN))


class Chip(Protocol):
    @property
    def bootloader_version(self) -> int: ...
    def erase_application(self) -> None: ...
    def install(self, image: gbl.Reader) -> None: ...
    def restart(self) -> None: ...


class Bootloader:
    bitrate = menu.BITRATE

    def __init__(self, clock: Clock, chip: Chip, send: Callable[[bytes], None]) -> None:
        self._chip = chip
        self._send = send
        self._timers = clock.timers("bootloader", self._on_timer)
        self._is_running = True
        self._image: gbl.Reader | None = None  # While an upload lasts.
        self._blocks = 0
        self._partial = b""

    def show_menu(self, before: bytes = b"") -> None:
        self._send(before + menu.menu(self._chip.bootloader_version))

    def stop(self) -> None:
        self._is_running = False
        self._timers.clear()

    def receive(self, data: bytes) -> None:
        if self._image is not None:
            self._upload(self._image, self._partial + data)
        elif self._is_running:
            self._choose(data)

    def _choose(self, keys: bytes) -> None:
        choice = _CHOICE.search(keys)
        if choice is None:
            if menu.INFO in keys or b"\r" in keys:
                self.show_menu()
        elif choice[0] == menu.RUN:
            self.stop()
            self._chip.restart()
        else:
            self._image, self._blocks = gbl.Reader(), 0
            self._send(menu.UPLOAD_BEGINS)
            self._timers.set("give up", _FIRST_BLOCK_PATIENCE, background=True)
            self._on_timer("invite", None)

    def _upload(self, image: gbl.Reader, data: bytes) -> None:
        self._partial = b""
        self._timers.cancel("half a block")
        at = 0
        try:
            while at < len(data) and self._image is image:
                first = data[at : at + 1]
                block = data[at : at + xmodem.BLOCK_BYTES] if first == xmodem.START else first
                at += len(block)
                if len(block) == xmodem.BLOCK_BYTES:
                    self._take(image, block)
                elif first == xmodem.START:
                    self._partial = block
                    self._timers.set("half a block", SECOND, background=True)
                elif first == xmodem.END:
                    self._finish(image)
                elif self._blocks or first not in b"\r\n":
                    self._abort(CANCELLED if first == xmodem.CANCEL else NO_START)
        except gbl.BadGbl as error:
            self._abort(error.code)

    def _take(self, image: gbl.Reader, block: bytes) -> None:
        self._timers.cancel("invite")
        self._timers.set("give up", _NEXT_BLOCK_PATIENCE, background=True)
        decoded = xmodem.decode(block)
        if decoded is None:
            self._send(xmodem.AGAIN)
        elif decoded[0] == (self._blocks + 1) % 256:
            self._blocks += 1
            self._write(image, decoded[1])
            self._send(xmodem.ACK)
        elif self._blocks and decoded[0] == self._blocks % 256:
            self._send(xmodem.ACK)  # Sent again, since our answer was lost.
        else:
            self._abort(OUT_OF_SEQUENCE)

    def _write(self, image: gbl.Reader, data: bytes) -> None:
        had_payload = image.has_payload
        try:
            image.feed(data)
            if image.is_encrypted:
                raise gbl.BadGbl(gbl.NO_KEY, "it is encrypted")
            if self._blocks * xmodem.DATA_BYTES > FLASH_BYTES and not image.is_complete:
                raise gbl.BadGbl(gbl.BAD_STRUCTURE, "it is larger than the flash")
        finally:
            if image.has_payload and not (had_payload or image.is_encrypted):
                self._chip.erase_application()

    def _finish(self, image: gbl.Reader) -> None:
        image.finish()
        self._chip.install(image)
        self._end(xmodem.ACK + menu.COMPLETE + b"\0")

    def _abort(self, code: int) -> None:
        self._end(xmodem.CANCEL + menu.failure(code))

    def _end(self, outcome: bytes) -> None:
        self._image, self._partial = None, b""
        self._timers.clear()
        self.show_menu(outcome)

    def _on_timer(self, name: str, payload: None) -> None:
        if name == "invite":
            self._send(xmodem.READY)
            self._timers.set("invite", SECOND, background=True)
        elif name == "half a block":
            self._partial = b""
            self._send(xmodem.AGAIN)
        else:
            self._abort(TIMED_OUT)
