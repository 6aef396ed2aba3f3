"""Limits how many nodes the controller talks to at a time.

All of Thread shares one UART, where a full datagram takes about 25 ms and MRP resends after 330.
So only about a dozen conversations fit, and each sort of work has its own share of them: none can
keep another waiting. A node that is silent loads nothing, so its turn stops counting until it is
heard again. That way dead nodes hold up a queue for a moment each, not for a timeout each.
"""

from collections import deque
from typing import Self

from ...clock import MS, Clock, Timers
from ..tasks import Signal

REQUEST = "request"
COMMISSION = "commission"
PROMPT = "prompt"  # Following a node after a boot, or one that has shown itself.
RENEW = "renew"
RETRY = "retry"

_THREAD = "thread:"
_ON_THREAD = {REQUEST: 4, COMMISSION: 3, PROMPT: 4, RENEW: 2, RETRY: 1}
_ELSEWHERE = {REQUEST: 32, COMMISSION: 8, PROMPT: 16, RENEW: 8, RETRY: 4}
_SILENCE = 200 * MS
_LATE_REPORT = 30 * MS


class Turns:
    """Nobody waits for its timers: a task that `settle` should wait for keeps one of its own."""

    def __init__(self, clock: Clock) -> None:
        self._timers = clock.timers("matter turns", lambda name, line: line.admit())
        self._lines: dict[tuple[str, bool], _Line] = {}
        self._held: dict[str, list[Turn]] = {}
        self._clear_at = 0

    def take(self, work: str, address: str) -> "Turn":
        """For `async with`."""
        return Turn(self._line(work, address.startswith(_THREAD)), address, self._held)

    def lapsed(self, address: str) -> None:
        """Its late report may be on the way. Behind hundreds of those, live nodes look silent."""
        if address.startswith(_THREAD):
            self._clear_at = max(self._clear_at, self._timers.clock.now) + _LATE_REPORT
            for work in (PROMPT, RENEW, RETRY):
                self._line(work, on_thread=True).block_until(self._clear_at)

    def heard(self, address: str) -> None:
        for turn in self._held.get(address, ()):
            if turn.granted.done:
                turn.line.count(turn)

    def close(self) -> None:
        self._timers.clear()

    def _line(self, work: str, on_thread: bool) -> "_Line":
        if (work, on_thread) not in self._lines:
            width = (_ON_THREAD if on_thread else _ELSEWHERE)[work]
            self._lines[work, on_thread] = _Line(self._timers, width)
        return self._lines[work, on_thread]


class Turn:
    __slots__ = ("_address", "_held", "granted", "line")

    def __init__(self, line: "_Line", address: str, held: dict[str, list["Turn"]]) -> None:
        self.line = line
        self.granted: Signal[None] = Signal()
        self._address = address
        self._held = held

    async def __aenter__(self) -> Self:
        self.line.join(self)
        await self._wait()
        self._held.setdefault(self._address, []).append(self)
        return self

    async def make_sure(self) -> None:
        """Before heavy work. When a link comes back, all the silent nodes answer at once."""
        self.granted = Signal()
        self.line.rejoin(self)
        await self._wait()

    async def __aexit__(self, *exception: object) -> None:
        self._held[self._address].remove(self)
        if not self._held[self._address]:
            del self._held[self._address]
        self.line.leave(self)

    async def _wait(self) -> None:
        try:
            await self.granted
        finally:
            self.granted.done = True  # If the task was cancelled, the line now passes it over.


class _Line:
    def __init__(self, timers: Timers, width: int) -> None:
        self._timers = timers
        self._width = width
        self._waiting: deque[Turn] = deque()
        self._counted_until: dict[Turn | int, int] = {}
        self._timer: object = None

    def join(self, turn: Turn) -> None:
        if not self._waiting and self._has_room():
            self._grant(turn)
            return
        self._waiting.append(turn)
        if len(self._waiting) == 1:
            self._admit_at(min(self._counted_until.values()))

    def rejoin(self, turn: Turn) -> None:
        self._counted_until.pop(turn, None)
        if self._has_room():
            self._grant(turn)
        else:
            self._waiting.appendleft(turn)
            self._admit_at(min(self._counted_until.values()))

    def count(self, turn: Turn) -> None:
        self._counted_until[turn] = self._timers.clock.now + _SILENCE

    def block_until(self, time: int) -> None:
        self._counted_until.update(dict.fromkeys(range(self._width), time))

    def leave(self, turn: Turn) -> None:
        self._counted_until.pop(turn, None)
        if self._waiting:
            self._admit_at(self._timers.clock.now)

    def admit(self) -> None:
        while self._waiting and self._has_room():
            turn = self._waiting.popleft()
            if not turn.granted.done:
                self._grant(turn)
        if self._waiting:
            self._admit_at(min(self._counted_until.values()))

    def _has_room(self) -> bool:
        if len(self._counted_until) >= self._width:
            now, counted = self._timers.clock.now, self._counted_until.items()
            self._counted_until = {turn: until for turn, until in counted if until > now}
        return len(self._counted_until) < self._width

    def _grant(self, turn: Turn) -> None:
        self.count(turn)
        turn.granted.set(None)

    def _admit_at(self, time: int) -> None:
        self._timers.cancel(self._timer)
        self._timer = self._timers.post("turn", time - self._timers.clock.now, self, True)
