"""Finds nodes by their DNS-SD records."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...clock import SECOND, Clock
from ..network.port import COMMISSIONABLE, OPERATIONAL, Port, Record
from ..setup_code import SetupCode
from ..tasks import Signal, Tasks, TimedOut
from ..transport.timing import Timing, advertised_timing

MAX_CANDIDATES = 512
MAX_ADDRESSES = 3

_LOOK_UP_TIME = 3 * SECOND
_ASK_EVERY = 3 * SECOND
_SHORT_BITS = 0xF00


class Search:
    """The nodes that one setup code may mean."""

    def __init__(self, tasks: Tasks, code: SetupCode) -> None:
        self.code = code
        self._tasks = tasks
        self._seen: set[tuple[str, str]] = set()
        self._untried: deque[tuple[str, Timing]] = deque()
        self._news: Signal[None] = Signal()

    async def next(self, timeout: int) -> tuple[str, Timing] | None:
        """An address that it has not given before, and the pace that its node asks for."""
        if not self._untried:
            self._news = Signal()
            with suppress(TimedOut):
                await self._tasks.wait(self._news, timeout)
        return self._untried.popleft() if self._untried else None

    def see(self, record: Record) -> None:
        for address in record.addresses[:MAX_ADDRESSES]:
            if (record.instance, address) not in self._seen and len(self._seen) < MAX_CANDIDATES:
                self._seen.add((record.instance, address))
                self._untried.append((address, advertised_timing(record.text)))
        if self._untried:
            self._news.set(None)


class Finder:
    """Searches share their queries, since every commissionable node answers each one."""

    def __init__(self, clock: Clock, tasks: Tasks, port: Port) -> None:
        self._tasks = tasks
        self._port = port
        self._timers = clock.timers("matter finder", lambda name, _: self._ask())
        self._next_query: object = None
        self._searches: dict[tuple[int, bool], list[Search]] = {}
        self._wanted: dict[str, Signal[Record]] = {}

    @contextmanager
    def search(self, code: SetupCode) -> Iterator[Search]:
        search = Search(self._tasks, code)
        key = (code.discriminator & _SHORT_BITS if code.short else code.discriminator, code.short)
        self._searches.setdefault(key, []).append(search)
        self._ask_after(0)
        try:
            yield search
        finally:
            self._searches[key].remove(search)
            if not self._searches[key]:
                del self._searches[key]

    async def look_up(self, instance: str) -> Record | None:
        answer = self._wanted[instance] = Signal()
        self._port.look_for(OPERATIONAL, instance)
        try:
            return await self._tasks.wait(answer, _LOOK_UP_TIME, background=True)
        except TimedOut:
            return None
        finally:
            self._wanted.pop(instance, None)

    def see(self, record: Record) -> None:
        if record.service == OPERATIONAL:
            if answer := self._wanted.get(record.instance.upper()):
                answer.set(record)
            return
        told = record.text.get("D", "")
        if told.isdecimal() and len(told) <= 4:
            for key in ((int(told), False), (int(told) & _SHORT_BITS, True)):
                for search in list(self._searches.get(key, ())):
                    if search.code.matches(record.text):
                        search.see(record)

    def close(self) -> None:
        self._timers.clear()

    def _ask(self) -> None:
        if self._searches:
            self._port.look_for(COMMISSIONABLE)
            self._ask_after(_ASK_EVERY)

    def _ask_after(self, delay: int) -> None:
        self._timers.cancel(self._next_query)
        self._next_query = self._timers.post("query", delay, None, background=True)
