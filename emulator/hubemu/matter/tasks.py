"""Coroutines on the virtual clock.

A task runs at once, inside the call that spawns or wakes it, up to its next `await`. So nothing
wakes late, and the order of events follows from the clock alone.
"""

from collections.abc import Coroutine, Generator
from typing import Any, Generic, TypeVar

from ..clock import Clock
from .errors import MatterError

T = TypeVar("T")


class TimedOut(MatterError):
    pass


class Signal(Generic[T]):
    """Something to await. Only its first `set` or `fail` counts."""

    __slots__ = ("_error", "_value", "_waiting", "done")
    _value: T

    def __init__(self) -> None:
        self.done = False
        self._error: BaseException | None = None
        self._waiting: list[Task] = []

    def set(self, value: T) -> None:
        if not self.done:
            self._value = value
            self._wake()

    def fail(self, error: BaseException) -> None:
        if not self.done:
            self._error = error
            self._wake()

    def __await__(self) -> Generator["Signal[T]", None, T]:
        if not self.done:
            yield self
        if self._error is not None:
            raise self._error
        return self._value

    def _wake(self) -> None:
        self.done = True
        for task in self._waiting:
            task.step()


class Task:
    """An exception that its coroutine lets out is a bug, and goes to whoever woke it."""

    __slots__ = ("_coroutine", "_live", "_running")

    def __init__(self, coroutine: Coroutine[Any, Any, object], live: dict["Task", None]) -> None:
        self._coroutine = coroutine
        self._live = live
        self._running = False
        live[self] = None

    @property
    def done(self) -> bool:
        return self not in self._live

    def cancel(self) -> None:
        """Its `finally` blocks run now or, if the task itself asks, at its next `await`."""
        self._live.pop(self, None)
        if not self._running:
            self._coroutine.close()

    def step(self) -> None:
        if self not in self._live:
            return
        self._running = True
        try:
            signal = self._coroutine.send(None)
        except StopIteration:
            self._live.pop(self, None)
        except BaseException:
            self._live.pop(self, None)
            raise
        else:
            if self in self._live:
                signal._waiting.append(self)
            else:
                self._coroutine.close()
        finally:
            self._running = False


class Tasks:
    """The tasks of one part, which end when it is closed."""

    def __init__(self, clock: Clock, owner: str, label: str = "") -> None:
        self._timers = clock.timers(owner, self._expire, label)
        self._live: dict[Task, None] = {}

    def spawn(self, coroutine: Coroutine[Any, Any, object]) -> Task:
        task = Task(coroutine, self._live)
        task.step()
        return task

    async def wait(self, signal: Signal[T], timeout: int, background: bool = False) -> T:
        """When the time is up, the signal fails with `TimedOut`, for all who await it."""
        timer = self._timers.post("waiting", timeout, signal, background)
        try:
            return await signal
        finally:
            self._timers.cancel(timer)

    async def sleep(self, delay: int, background: bool = False) -> None:
        try:
            await self.wait(Signal(), delay, background)
        except TimedOut:
            return

    def close(self) -> None:
        while self._live:
            next(reversed(self._live)).cancel()
        self._timers.clear()

    def _expire(self, name: str, signal: Signal[Any]) -> None:
        signal.fail(TimedOut("no answer came in time"))
