"""Shows the console."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import click

from hubemu.errors import HubError
from hubemu.serial_port.protocol import REPLAY

from ..output import print_json, printable, say
from .boot import Echo
from .connection import Connection, PortBusy, PortClosed
from .ports import connect, locate

_COLOURS = {"E (": "red", "W (": "yellow", "I (": "green"}


class Monitor:
    """Uses the console's own line if the hub was found by its folder, and else the loader's."""

    def __init__(self, serial: str | None, as_json: bool) -> None:
        self._serial = serial
        self._as_json = as_json
        self._connection: Connection | None = None
        self._has_own_line = False
        self._awaits_history = False

    def __enter__(self) -> Self:
        self._connected()
        return self

    def __exit__(self, *exception: object) -> None:
        self._disconnect()

    def ask_for_history(self) -> None:
        if self._has_own_line:
            self._connected().write(REPLAY)
            self._awaits_history = True

    def follow(self, seconds: float) -> None:
        """Raises `PortClosed` when the hub stops. The next call looks for it again."""
        deadline = time.monotonic() + seconds
        try:
            while (left := deadline - time.monotonic()) > 0:
                if (line := self._connected().read_line(left)) is not None:
                    self._show(line)
        except PortClosed:
            self._disconnect()
            raise

    @contextmanager
    def loader(self) -> Iterator[tuple[Connection, Echo]]:
        """A connection to flash or reset by, and what to do with the console text read from it."""
        if self._has_own_line:
            with connect(self._serial) as connection:
                yield connection, lambda line: None
        else:
            yield self._connected(), self._show

    def _connected(self) -> Connection:
        if self._connection is None:
            loader, console = locate(self._serial)
            self._has_own_line = console is not None
            try:
                self._connection = Connection(console or loader)
            except PortBusy:
                if console is None:
                    raise
                raise HubError("Another monitor is showing this hub's console.") from None
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _show(self, line: str) -> None:
        if self._awaits_history:  # What comes before it is in it too.
            self._awaits_history = not line.endswith(REPLAY.decode())
        elif self._as_json:
            print_json({"line": line})
        elif sys.stdout.isatty() and line[:3] in _COLOURS:
            print(click.style(printable(line), fg=_COLOURS[line[:3]]), flush=True)
        else:
            say(line)
