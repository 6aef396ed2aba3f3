"""The one background thread whose event loop serves the sockets and timers of every hub."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


class LoopThread:
    def __init__(self) -> None:
        self.loop = asyncio.SelectorEventLoop()
        self._thread = threading.Thread(target=self.loop.run_forever, name="hubemu", daemon=True)
        self._thread.start()

    def is_current(self) -> bool:
        return threading.get_ident() == self._thread.ident

    def post(self, action: Callable[[], object]) -> None:
        """Run soon on the loop, from any thread."""
        if self.is_current():
            self.loop.call_soon(action)
        else:
            self.loop.call_soon_threadsafe(action)

    def call(self, action: Callable[[], T]) -> T:
        """Run on the loop and wait. The caller must not hold a hub's gate."""
        if self.is_current():
            return action()
        result: Future[T] = Future()

        def run() -> None:
            try:
                result.set_result(action())
            except BaseException as error:
                result.set_exception(error)

        self.loop.call_soon_threadsafe(run)
        return result.result()


_starting = threading.Lock()
# By process, since a forked child does not inherit the thread.
_threads: dict[int, LoopThread] = {}
_spares: dict[int, list[LoopThread]] = {}


def shared_loop() -> LoopThread:
    with _starting:
        if os.getpid() not in _threads:
            _threads[os.getpid()] = LoopThread()
        return _threads[os.getpid()]


@contextmanager
def private_loop() -> Iterator[LoopThread]:
    """For a hub that may hang. The thread is kept for the next such hub."""
    with _starting:
        spares = _spares.setdefault(os.getpid(), [])
        loop = spares.pop() if spares else LoopThread()
    try:
        yield loop
    finally:
        spares.append(loop)
