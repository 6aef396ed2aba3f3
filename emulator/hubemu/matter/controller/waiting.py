"""Two ways in which the controller's tasks wait for each other."""

from collections.abc import Coroutine
from contextlib import ExitStack
from typing import Any, TypeVar

from ..errors import MatterError
from ..tasks import Signal, Tasks

T = TypeVar("T")


async def within(
    tasks: Tasks, timeout: int, work: Coroutine[Any, Any, T], background: bool = True
) -> T:
    """Cancels the work and raises `TimedOut` if it takes longer, as a peer can make any work do."""
    ended: Signal[T] = Signal()

    async def run() -> None:
        try:
            result = await work
        except MatterError as error:
            ended.fail(error)
        else:
            ended.set(result)

    task = tasks.spawn(run())
    try:
        return await tasks.wait(ended, timeout, background)
    finally:
        task.cancel()


class Locks:
    """One task at a time for each key: `with await locks.take(key)`."""

    def __init__(self) -> None:
        self._released: dict[str, Signal[None]] = {}

    async def take(self, key: str) -> ExitStack:
        while key in self._released:
            await self._released[key]
        self._released[key] = Signal()
        lock = ExitStack()
        lock.callback(lambda: self._released.pop(key).set(None))
        return lock
