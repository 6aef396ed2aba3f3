"""What the bridge shows. It has a thread of its own: a stalled pager must not stall the radio."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from ..output import printable
from .decoding.decoded import Decoded

MOST_WAITING_LINES = 50_000
MOST_LINES_A_REDRAW = 200
MOST_BYTES_SHOWN = 24
REDRAW_SECONDS = 0.1
PATIENCE_AT_EXIT_SECONDS = 2

_STDOUT, _STDERR = 1, 2

T = TypeVar("T")


class Display:
    """Frames go to standard output and news to standard error, or both above live counters."""

    def __init__(self, shows_frames: bool, may_draw: bool, on_broken: Callable[[], None]) -> None:
        self.shows_frames = shows_frames
        self.counters: Callable[[], Sequence[str]] = tuple
        self.is_broken = False
        self._draws = may_draw and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self._on_broken = on_broken
        self._frames: deque[tuple[str, bool, Decoded, float]] = deque()
        self._news: deque[str] = deque(maxlen=MOST_WAITING_LINES)
        self._skipped = self._told_skipped = 0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def frame(self, endpoint: str, is_sent: bool, decoded: Decoded, seconds: float) -> None:
        if len(self._frames) >= MOST_WAITING_LINES:
            self._skipped += 1
        elif self.shows_frames:
            self._frames.append((endpoint, is_sent, decoded, seconds))

    def news(self, line: str) -> None:
        self._news.append(f"hubctl: {printable(line)}")

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(PATIENCE_AT_EXIT_SECONDS)

    def _run(self) -> None:
        try:
            self._draw() if self._draws else self._print()
        except OSError:
            self.is_broken = True
            self._on_broken()

    def _rounds(self) -> Iterator[None]:
        while not self._closing.wait(REDRAW_SECONDS):
            yield
        yield

    def _print(self) -> None:
        for _ in self._rounds():
            self._print_news()
            _write(_STDOUT, self._frame_lines(MOST_WAITING_LINES))
        with suppress(OSError):
            _write(_STDERR, list(self.counters()))

    def _draw(self) -> None:
        from rich.live import Live
        from rich.text import Text

        options = {"auto_refresh": False, "redirect_stdout": False, "redirect_stderr": False}
        shown: Sequence[str] = ()
        with Live(**options) as live:  # type: ignore[arg-type]
            for _ in self._rounds():
                if not sys.stderr.isatty():
                    self._print_news()
                lines, news = self._frame_lines(MOST_LINES_A_REDRAW), _drained(self._news)
                if lines:
                    live.console.print(Text("\n".join(lines)), no_wrap=True, overflow="ellipsis")
                if news:
                    live.console.print(Text("\n".join(news), style="bold"))
                if (counters := self.counters()) != shown:
                    shown = counters
                    live.update(Text("\n".join(["", *counters]), no_wrap=True), refresh=True)

    def _print_news(self) -> None:
        with suppress(OSError):
            _write(_STDERR, _drained(self._news))

    def _frame_lines(self, most: int) -> list[str]:
        frames = _drained(self._frames)
        skipped = self._skipped
        missing = skipped - self._told_skipped + max(0, len(frames) - most)
        self._told_skipped = skipped
        lines = [frame_line(*each) for each in frames[:most]]
        return lines + [f"... and {missing} frames that came too fast to show"] * bool(missing)


def frame_line(endpoint: str, is_sent: bool, decoded: Decoded, seconds: float) -> str:
    _, shown, size = decoded.packet
    clock = datetime.fromtimestamp(seconds).time().isoformat("milliseconds")
    data = shown[:MOST_BYTES_SHOWN].hex() + "..." * (len(shown) > MOST_BYTES_SHOWN)
    if len(shown) < size:
        data = f"{data} ({size - len(shown)} bytes masked)".lstrip()
    way = "to-radio  " if is_sent else "from-radio"
    return f"{clock} {endpoint:<7} {way} {decoded.text}  {data}"


def _drained(items: deque[T]) -> list[T]:
    return [items.popleft() for _ in range(len(items))]


def _write(descriptor: int, lines: list[str]) -> None:
    """Past Python's own buffer, whose lock a stalled thread would still hold at exit."""
    data = memoryview("".join(line + "\n" for line in lines).encode())
    while data:
        data = data[os.write(descriptor, data) :]
