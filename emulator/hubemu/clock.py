"""A hub's virtual clock. Time is in integer microseconds and moves only when told to.

A timer is a record of deadline, owner and name, so a settled clock can be copied as plain data.
It also carries its cause, the effect during which it was set, to whatever it sets off in turn.
"""

from collections.abc import Callable, Hashable
from heapq import heapify, heappop, heappush
from typing import Any

from .errors import NotSettled
from .journal import Journal

MS = 1_000
SECOND = 1_000_000

# Deadline, serial number, owner, key in its pending timers, name, payload, background, cause.
_Entry = tuple[int, int, "Timers", Hashable, str, Any, bool, str | None]
Handler = Callable[[str, Any], None]


class Clock:
    def __init__(self, now: int = 0) -> None:
        self.now = now
        self.cause: str | None = None
        self.settling = False  # What repeats without end holds back meanwhile.
        self.journal = Journal()
        self._heap: list[_Entry] = []
        self._owners: dict[str, Timers] = {}
        self._serial = 0
        self._awaited = 0
        self._compact_at = 0

    def timers(self, owner: str, handler: Handler, label: str = "") -> "Timers":
        """Register an owner. One of the same name is replaced, and its timers are dropped.

        `owner` is stored with its timers, and must not change. Errors show the `label`.
        """
        if owner in self._owners:
            self._owners[owner].clear()
        timers = self._owners[owner] = Timers(self, owner, handler, label or owner)
        return timers

    def forget_owners(self, is_gone: Callable[[str], bool]) -> None:
        for owner in list(filter(is_gone, self._owners)):
            self._owners.pop(owner).clear()

    def note(self, sort: str, *details: Any) -> None:
        """The details must not change later. `trace/wording.py` knows each sort."""
        journal = self.journal
        journal.count += 1
        journal.notes.append((self.now, self.cause, sort, details))

    def note_act(self, sort: str, *details: Any) -> None:
        """As `note`, for something that a device carried out."""
        self.note(sort, *details)
        if self.cause is not None and (attempt := self.journal.admitted.get(self.cause)):
            attempt.acts.append(self.journal.notes[-1])

    def next_deadline(self) -> int | None:
        heap = self._heap
        while heap:
            entry = heap[0]
            if entry[2].pending.get(entry[3]) is entry:
                return entry[0]
            heappop(heap)
        return None

    @property
    def is_settled(self) -> bool:
        return not self._awaited

    def run_until(self, time: int) -> None:
        """Fire each timer on the way, in order, with its own deadline as the time."""
        heap = self._heap
        if heap and heap[0][0] <= time:
            self._fire_until(time)
        if time > self.now:
            self.now = time

    def jump_to(self, time: int, patience: int) -> None:
        """Move first, so that each overdue timer fires once.

        Work in flight goes on normally before that, or its timeouts would all look expired.
        """
        self._run_awaited(min(time, self.now + patience))
        self.now = time
        self.run_until(time)

    def settle(self, patience: int) -> None:
        """Run until only background timers remain."""
        limit = self.now + patience
        self._run_awaited(limit)
        if self._awaited:
            self.now = limit
        self.check_settled(patience)

    def check_settled(self, patience: int) -> None:
        if self._awaited:
            raise NotSettled(f"Still pending after {patience // SECOND} s: {self._pending()}")

    def save(self) -> dict[str, Any]:
        """The time and the named timers. What is in flight is left behind."""
        entries = sorted(
            entry
            for owner in self._owners.values()
            for entry in owner.pending.values()
            if entry[3] == entry[4]
        )
        timers = [[entry[0], entry[2].owner, entry[4], entry[6]] for entry in entries]
        return {"now": self.now, "timers": timers}

    def restore_timers(self, saved: dict[str, Any]) -> None:
        """Give the owners registered so far their saved timers."""
        for deadline, owner, name, background in saved["timers"]:
            if owner in self._owners:
                self._owners[owner].set(name, deadline - self.now, background)

    def _compact(self) -> None:
        """Cancelled timers stay in the heap, and would pile up while time stands still."""
        heap = self._heap
        heap[:] = [each for each in heap if each[2].pending.get(each[3]) is each]
        heapify(heap)
        self._compact_at = 2 * len(heap) + 64

    def _run_awaited(self, limit: int) -> None:
        self.settling = True
        try:
            self._fire_until(limit, even_if_settled=False)
        finally:
            self.settling = False

    def _fire_until(self, limit: int, even_if_settled: bool = True) -> None:
        heap = self._heap
        while (self._awaited or even_if_settled) and heap and heap[0][0] <= limit:
            deadline, _, owner, key, name, payload, background, cause = entry = heappop(heap)
            if owner.pending.get(key) is entry:
                del owner.pending[key]
                if not background:
                    self._awaited -= 1
                if deadline > self.now:
                    self.now = deadline
                self.cause = cause
                try:
                    owner.handler(name, payload)
                finally:
                    self.cause = None

    def _pending(self) -> str:
        names = sorted(
            {
                f"{owner.label} ({entry[4]})"
                for owner in self._owners.values()
                for entry in owner.pending.values()
                if not entry[6]
            }
        )
        return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


class Timers:
    """One owner's timers. Its handler gets a timer's name, and its payload or None."""

    __slots__ = ("clock", "handler", "label", "owner", "pending")

    def __init__(self, clock: Clock, owner: str, handler: Handler, label: str) -> None:
        self.clock = clock
        self.label = label
        self.owner = owner
        self.handler = handler
        self.pending: dict[Hashable, _Entry] = {}

    def set(self, name: str, delay: int, background: bool = False) -> None:
        """Replace the timer of this name. `settle` does not wait for a `background` one."""
        if name in self.pending:
            self.cancel(name)
        self.post(name, delay, None, background, name)

    def post(
        self, name: str, delay: int, payload: Any, background: bool = False, key: Hashable = None
    ) -> Hashable:
        """Put something in flight. Any number may share a name, so `cancel` takes the result.

        Only `set` gives a `key`.
        """
        clock = self.clock
        clock._serial = serial = clock._serial + 1
        cause = clock.cause
        if not background:
            clock._awaited += 1
        elif key:
            cause = None  # A periodic timer would pass its cause on for ever.
        key = key or serial
        entry = (clock.now + delay, serial, self, key, name, payload, background, cause)
        self.pending[key] = entry
        heappush(clock._heap, entry)
        if len(clock._heap) > clock._compact_at:
            clock._compact()
        return key

    def cancel(self, name: Hashable) -> None:
        entry = self.pending.pop(name, None)
        if entry is not None and not entry[6]:
            self.clock._awaited -= 1

    def clear(self) -> None:
        for key in list(self.pending):
            self.cancel(key)
