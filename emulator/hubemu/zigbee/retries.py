"""Further tries at the steps of pairing, without which a device stays unknown or silent."""

from collections.abc import Callable, Hashable

from ..clock import SECOND, Clock

# Seconds before each further try. `settle` waits for the first alone.
_RETRY_AFTER = (1, 5, 15, 60)

Step = Callable[[], object]


class Retries:
    def __init__(self, clock: Clock) -> None:
        self._timers = clock.timers("zigbee pairing", lambda name, due: self._take(*due))
        self._waiting: dict[str, dict[Step, Hashable]] = {}

    def later(self, address: str, failures: int, step: Step) -> None:
        delay = _RETRY_AFTER[min(failures, len(_RETRY_AFTER) - 1)] * SECOND
        timer = self._timers.post("retry", delay, (address, step), background=failures > 0)
        self._waiting.setdefault(address, {})[step] = timer

    def wake(self, address: str) -> None:
        """A device that sleeps for long listens only just after it has spoken."""
        for step in self.cancel(address):
            step()

    def cancel(self, address: str) -> list[Step]:
        waiting = self._waiting.pop(address, {})
        for timer in waiting.values():
            self._timers.cancel(timer)
        return list(waiting)

    def close(self) -> None:
        self._timers.clear()

    def _take(self, address: str, step: Step) -> None:
        del self._waiting[address][step]
        if not self._waiting[address]:
            del self._waiting[address]
        step()
