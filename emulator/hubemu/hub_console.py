"""`hub.console`, and the crashes that nobody expected."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .errors import HubError

if TYPE_CHECKING:
    from .core import Core
    from .esp32.crash import Crash

# Of every hub in the process. The pytest plugin takes them, and fails the test.
recent_crashes: "deque[Crash]" = deque(maxlen=100)


class HubConsole:
    """The latest lines that the hub printed. `text in console` looks through all of them."""

    def __init__(self, core: "Core") -> None:
        self._core = core

    @property
    def lines(self) -> list[str]:
        with self._core.entered():
            return self._core.world.esp32.console.lines

    def after(self, cursor: int) -> tuple[list[str], int]:
        """The lines since an earlier call, or from 0, and the cursor for the next call."""
        with self._core.entered():
            console = self._core.world.esp32.console
            new = console.count - cursor
            return console.lines[-new:] if new > 0 else [], console.count

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def __contains__(self, text: str) -> bool:
        return text in str(self)

    def clear(self) -> None:
        with self._core.entered():
            self._core.world.esp32.console.clear()


@contextmanager
def expecting_crash(core: "Core") -> "Iterator[list[Crash]]":
    from .esp32.crash import FirmwareCrashed

    crashes: list[Crash] = []

    def expect(crash: "Crash") -> None:
        crash.expected = True
        crashes.append(crash)

    with core.entered():
        listeners = core.world.esp32.on_crash
        listeners.insert(0, expect)
    try:
        yield crashes
    except FirmwareCrashed:
        if not crashes:  # It was another hub's.
            raise
    finally:
        core.lan.drain()
        listeners.remove(expect)
    if not crashes:
        raise HubError("A crash was expected, but the firmware did not crash.")
