"""When a time trigger is next due."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from ...adapter.jsonrpc import Json
from .values import WEEKDAYS


def next_due(trigger: Json, after: float, timezone: ZoneInfo) -> float:
    """A time that summer time skips comes an hour later, and one that it repeats comes once."""
    if "every" in trigger:
        return float((after // trigger["every"] + 1) * trigger["every"])
    # From yesterday, since a skipped time can fall after midnight.
    day = datetime.fromtimestamp(after, timezone).date() - timedelta(days=1)
    while True:
        moment = datetime.combine(day, time.fromisoformat(trigger["at"]), timezone).timestamp()
        if moment > after and WEEKDAYS[day.weekday()] in trigger.get("days", WEEKDAYS):
            return moment
        day += timedelta(days=1)
