"""The time of day in the household."""

import time
from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo


class HouseholdClock:
    """`now` gives seconds since 1970, and a test may bring its own."""

    def __init__(self, timezone: ZoneInfo, now: Callable[[], float] = time.time) -> None:
        self.timezone = timezone
        self.now = now

    def local(self, moment: float | None = None) -> datetime:
        return datetime.fromtimestamp(self.now() if moment is None else moment, self.timezone)

    def text(self, moment: float | None = None) -> str:
        return self.local(moment).isoformat(timespec="milliseconds")
