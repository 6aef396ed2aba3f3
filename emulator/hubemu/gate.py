"""The only way into a world. It admits one thread at a time, and keeps a running clock running.

A test's calls run on the test's own thread, and LAN clients and timers on the shared loop.
"""

import math
import threading
import time
from asyncio import TimerHandle
from types import TracebackType

from .clock import SECOND, Clock
from .errors import HubError
from .loop import LoopThread

_RETRY_SECONDS = 0.005


class Gate:
    def __init__(self, clock: Clock, loop: LoopThread, running: bool, noun: str = "hub") -> None:
        self.running = running
        self._noun = noun
        self._clock = clock
        self._loop = loop
        self._lock = threading.RLock()
        self._depth = 0
        self._holder: int | None = None
        self._closed = False
        self._failure: BaseException | None = None
        # The real time at which the virtual clock last showed its present value.
        self._synced_at = time.monotonic()
        self._wake_at = math.inf
        self._timer: TimerHandle | None = None

    def __enter__(self) -> None:
        self._lock.acquire()
        self._depth += 1
        self._holder = threading.get_ident()
        if self._depth > 1:
            return
        try:
            if self._closed or self._failure is not None:
                self._refuse_users()
            now = time.monotonic()
            elapsed, self._synced_at = now - self._synced_at, now
            if self.running:
                self._clock.run_until(self._clock.now + round(elapsed * SECOND))
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._depth -= 1
        try:
            if error is not None and self._failure is None and self._loop.is_current():
                self._failure = error
            if self.running and not self._depth:
                self._plan_wake()
        finally:
            if not self._depth:
                self._holder = None
            self._lock.release()

    @property
    def is_held(self) -> bool:
        """By this thread."""
        return self._holder == threading.get_ident()

    @property
    def is_closed(self) -> bool:
        return self._closed

    def follow(self, clock: Clock) -> None:
        """From inside the gate."""
        self._clock = clock

    def close(self) -> None:
        """On the loop's thread."""
        with self._lock:
            self._closed = True
            self.running = False
            if self._timer is not None:
                self._timer.cancel()

    def raise_failure(self) -> None:
        """An error on the loop's thread has nobody to go to, so the hub's user gets it, once."""
        with self._lock:
            failure, self._failure = self._failure, None
        if failure is not None:
            raise HubError(f"The {self._noun} failed in the background: {failure!r}") from failure

    def _refuse_users(self) -> None:
        if not self._loop.is_current():
            self.raise_failure()
            raise HubError(f"This {self._noun} is closed.")

    def _plan_wake(self) -> None:
        deadline = self._clock.next_deadline()
        if deadline is not None:
            wake_at = self._synced_at + (deadline - self._clock.now) / SECOND
            # The margin keeps rounding from setting the same timer again and again.
            if wake_at < self._wake_at - 1e-4:
                self._wake_at = wake_at
                if self._loop.is_current():
                    self._set_timer()
                else:
                    self._loop.post(self._set_timer)

    def _set_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if not self._closed and self._wake_at != math.inf:
            self._timer = self._loop.loop.call_at(self._wake_at, self._wake)

    def _wake(self) -> None:
        # Waiting here for one busy hub would hold up all the others.
        if not self._lock.acquire(blocking=False):
            self._timer = self._loop.loop.call_later(_RETRY_SECONDS, self._wake)
            return
        try:
            self._wake_at = math.inf
            with self:
                pass
        finally:
            self._lock.release()
