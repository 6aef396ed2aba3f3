"""Writes what happens to rules and runs into the event log and the signals feed."""

from typing import Any

from ..household_clock import HouseholdClock
from ..storage.records import ENDED, Event, Run, Signal
from ..storage.store import Store

EVENT_STATUSES = ("imported", "started", "skipped", "missed", "blocked", *ENDED)
SOURCES = ("rule", "prompt", "gateway")


class Journal:
    def __init__(self, store: Store, clock: HouseholdClock) -> None:
        self._store = store
        self._clock = clock

    def event(self, rule_name: str, status: str, message: str, run_id: int | None = None) -> None:
        event = Event(time=self._clock.now(), rule_name=rule_name, status=status, message=message)
        event.execution_id = run_id
        self._store.save(event)

    def signal(self, source: str, severity: str, message: str, **about: Any) -> None:
        now = self._clock.now()
        self._store.save(
            Signal(time=now, source=source, severity=severity, message=message, **about)
        )

    def signal_of(self, run: Run, source: str, severity: str, message: str, **more: Any) -> None:
        about = {"room_name": run.room_name, "rule_name": run.rule_name, "execution_id": run.id}
        self.signal(source, severity, message, **about | {"step_id": len(run.done) + 1} | more)
