"""What the chip prints on its serial port: the boot log, the firmware's log and its crashes."""

import re
from collections import deque
from collections.abc import Callable

from ..clock import MS, Clock

KEPT_LINES = 1000
MAX_LINE_CHARACTERS = 1000

_RECENT_LINES = 100
_LETTERS = "EWIIDVV"  # By the LAN API's levels, from 1.
_LEVELS = {letter: _LETTERS.index(letter) + 1 for letter in _LETTERS}
_LOG_LINE = r"([EWIDV]) \(\d+\) (.*?): (.*)"

Log = Callable[[int, str, str], None]


class Console:
    """`listeners` get each line, without its end, inside the gate. `forward` gets each log line."""

    def __init__(self, clock: Clock, forward: Log) -> None:
        self.listeners: list[Callable[[str], None]] = []
        self.count = 0  # Of all lines so far, kept or not.
        self._clock = clock
        self._forward = forward
        self._lines: deque[str] = deque(maxlen=KEPT_LINES)
        self._started_at = clock.now

    @property
    def lines(self) -> list[str]:
        return list(self._lines)

    @property
    def uptime(self) -> int:
        return self._clock.now - self._started_at

    def clear(self) -> None:
        self._lines.clear()

    def restart(self) -> None:
        self._started_at = self._clock.now

    def write(self, line: str) -> None:
        line = _printable(line)
        self._lines.append(line)
        self.count += 1
        for listener in tuple(self.listeners):
            listener(line)

    def log(self, level: int, tag: str, text: str) -> None:
        level = min(max(level, 1), len(_LETTERS))
        for line in str(text).splitlines() or [""]:
            self.write(f"{_LETTERS[level - 1]} ({self.uptime // MS}) {tag}: {line}")
            self._forward(level, tag, line)

    def recent_log(self) -> list[tuple[int, str, str]]:
        """As `forward` got it."""
        matches = (re.fullmatch(_LOG_LINE, line) for line in self.lines[-_RECENT_LINES:])
        return [(_LEVELS[each[1]], each[2], each[3]) for each in matches if each]

    def save(self) -> list[str | int]:
        return [self.uptime, "\n".join(self.lines[-_RECENT_LINES:])]

    def restore(self, saved: list[str | int]) -> None:
        self._started_at = self._clock.now - int(saved[0])
        self._lines.extend(map(_printable, str(saved[1]).splitlines()))
        self.count = len(self._lines)

    def follow(self, earlier: "Console") -> None:
        """Go on from another, as if no line had been printed since."""
        self.listeners, self._lines, self.count = earlier.listeners, earlier._lines, earlier.count


def _printable(line: str) -> str:
    """A device's name, or a snapshot, must not be able to work the user's terminal."""
    line = line[:MAX_LINE_CHARACTERS]
    if line.isprintable():
        return line
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
