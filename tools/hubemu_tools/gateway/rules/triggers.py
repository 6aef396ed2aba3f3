"""Decides when triggers fire.

A trigger remembers, on disk, whether its last *known* reading passed. So a reboot, a restart or a
spell of staleness fires nothing by itself, and a change that happened meanwhile fires once.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import astuple

from ...adapter.jsonrpc import Json, encode
from ..home import PRESS, Change, Home
from ..household_clock import HouseholdClock
from ..storage.records import Rule, Watch
from ..storage.store import Store, WatchKey
from .conditions import passes, reading_text
from .schedule import next_due

LATE_SECONDS = 300

_CAUSE_SECONDS = 60


class Firing(NamedTuple):
    rule: Rule
    cause: str
    room_name: str | None = None
    depth: int = 0  # How many runs, one setting off the next, have led to this.
    is_missed: bool = False
    is_late: bool = False  # What set it off may have happened long ago.


class _Deed(NamedTuple):
    time: float
    depth: int
    changed_fields: set[str]


class Triggers:
    def __init__(self, store: Store, home: Home, clock: HouseholdClock) -> None:
        self._store = store
        self._home = home
        self._clock = clock
        self._watches = store.watches()
        self._triggers: dict[WatchKey, tuple[Rule, Json]] = {}
        self._unseen_since = dict.fromkeys(self._watches, -math.inf)
        self._deeds: dict[str, _Deed] = {}
        self._look_at = 0.0
        self._last_asked_at = math.inf
        self._seen: object = None

    def follow(self, rules: Iterable[Rule]) -> None:
        """A trigger that stays the same keeps its memory when its rule is replaced."""
        self._triggers = {
            (rule.id, self._key_of(trigger)): (rule, trigger)
            for rule in rules
            if rule.bundle["enabled"]
            for trigger in rule.bundle["triggers"]
        }
        for key in self._watches.keys() - self._triggers.keys():
            del self._watches[key]
            self._unseen_since.pop(key, None)
            self._store.delete_watch(key)
        self._look_at = 0.0

    def note_action(self, device_id: str, depth: int) -> None:
        """The next change of each of the device's fields is put down to the run that acted."""
        self._deeds[device_id] = _Deed(self._clock.now(), depth, set())

    def fired(self, changes: list[Change]) -> Iterator[Firing]:
        now, seen = self._clock.now(), (self._home.inventory, self._home.is_in_touch())
        if now < self._last_asked_at:
            self._bring_forward(now)
        self._last_asked_at = now
        if not changes and now < self._look_at and seen == self._seen:
            return
        self._seen, self._look_at = seen, math.inf
        depths = {change[:2]: self._depth_of(change, now) for change in changes}
        presses = [change for change in changes if change.field == PRESS]
        for key, (rule, trigger) in self._triggers.items():
            watch = self._watches.get(key) or self._watches.setdefault(key, Watch())
            before = astuple(watch)
            if "device" not in trigger:
                yield from self._by_time(rule, trigger, watch, now)
            elif device := self._home.inventory.find(trigger["device"]):
                place = (device["deviceId"], trigger["field"])
                if trigger["field"] != PRESS:
                    yield from self._by_reading(key, device, depths.get(place, 0))
                elif (*place, trigger["is"]) in presses:
                    yield Firing(rule, reading_text(trigger, trigger["is"]), device.get("roomName"))
            if astuple(watch) != before:
                self._store.save_watch(key, watch)
            if watch.due_at is not None and watch.due_at > now:
                self._look_at = min(self._look_at, watch.due_at)

    def _bring_forward(self, now: float) -> None:
        """The clock may have been set back. A small correction must not repeat a time."""
        timezone, self._look_at = self._clock.timezone, 0.0
        for key, watch in self._watches.items():
            trigger = self._triggers[key][1]
            if "device" in trigger:
                due_at = latest = now + trigger.get("for", 0)
            else:
                due_at = next_due(trigger, now, timezone)
                latest = next_due(trigger, due_at, timezone)
            if watch.due_at is not None and watch.due_at > latest:
                watch.due_at = due_at
                self._store.save_watch(key, watch)

    def _by_reading(self, key: WatchKey, device: Json, depth: int) -> Iterator[Firing]:
        (rule, trigger), watch, now = self._triggers[key], self._watches[key], self._clock.now()
        value = self._home.known_value(device, trigger["field"])
        if value is None:
            self._unseen_since.setdefault(key, now)
            return
        passing = passes(trigger, value)
        # A pass that began during a long gap stays late for as long as it lasts.
        if not passing or now - self._unseen_since.get(key, now) <= LATE_SECONDS:
            self._unseen_since.pop(key, None)
        if not passing:
            watch.due_at = None
        elif watch.passing is False or (watch.passing is None and trigger["if_already"]):
            watch.due_at, watch.depth = now + trigger.get("for", 0), depth
        watch.passing = passing
        if watch.due_at is not None and watch.due_at <= now:
            watch.due_at = None
            is_late = key in self._unseen_since and not trigger["if_already"]
            cause = reading_text(trigger, value)
            yield Firing(rule, cause, device.get("roomName"), watch.depth, is_late=is_late)

    def _by_time(self, rule: Rule, trigger: Json, watch: Watch, now: float) -> Iterator[Firing]:
        due_at, timezone = watch.due_at, self._clock.timezone
        if due_at is not None and now < due_at:
            return
        watch.due_at = next_due(trigger, now, timezone)
        if due_at is not None:
            is_missed = next_due(trigger, now - LATE_SECONDS, timezone) > now
            cause = f"At {trigger['at']}" if "at" in trigger else f"Every {trigger['every']} s"
            yield Firing(rule, cause, is_missed=is_missed)

    def _depth_of(self, change: Change, now: float) -> int:
        deed = self._deeds.get(change.device_id)
        if deed is None or now - deed.time > _CAUSE_SECONDS or change.field in deed.changed_fields:
            return 0
        deed.changed_fields.add(change.field)
        return deed.depth + 1

    def _key_of(self, trigger: Json) -> str:
        zone = {"timezone": self._clock.timezone.key} if "at" in trigger else {}
        return encode(trigger | zone).decode()
