"""The gateway's copy of what the hub believes, kept up by following `alyt.events`.

One thread polls while others read, so a mapping that readers walk is replaced, never changed.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple

from hubemu.errors import HubError, ToolError
from hubemu.esp32.loader import stock_image
from hubemu.spelling import folded

from ..adapter.jsonrpc import Json
from ..output import field_name
from ..remote_hub import HubReader
from .household_clock import HouseholdClock
from .hub_line import NO_ANSWER

KNOWN, STALE, UNKNOWN = "known", "stale", "unknown"
PRESS = "button.gesture"
PRESENCE = "sensor.motion"

_INVENTORY_SECONDS = 2.0
_SILENCE_SECONDS = 3.0
_PRESS_SECONDS = 10.0
_MOST_PAGES = 1000

_folded = lru_cache(4096)(folded)


@cache
def known_fields() -> dict[str, Json]:
    """The capability table's rows, by `capability.key`."""
    rows = [
        field | {"capability": capability["capability"]}
        for capability in stock_image().paths()["capabilities"]
        for field in capability["fields"]
    ]
    return {field_name(row): row for row in rows}


class Reading(NamedTuple):
    value: Any = None
    freshness: str = UNKNOWN
    since: str | None = None


class Change(NamedTuple):
    """A known reading has come. For a button, that is a press."""

    device_id: str
    field: str
    value: Any


class Inventory:
    def __init__(self, devices: list[Json]) -> None:
        self.devices: list[Json] = [{"capabilities": []} | device for device in devices]
        self.rooms: dict[str, list[Json]] = {}
        self._by_name: dict[str, Json | None] = {}
        for device in self.devices:
            name = folded(device["name"])
            self._by_name[name] = None if name in self._by_name else device
            if device.get("roomName"):
                self.rooms.setdefault(device["roomName"], []).append(device)
        self._by_id = {folded(device["deviceId"]): device for device in self.devices}
        self._room_names = {folded(name): name for name in self.rooms}

    def by_id(self, device_id: object) -> Json | None:
        return self._by_id.get(folded(device_id)) if isinstance(device_id, str) else None

    def find(self, name_or_id: str) -> Json | None:
        """None also for a name that several devices have."""
        wanted = _folded(name_or_id)
        return self._by_id.get(wanted) or self._by_name.get(wanted)

    def in_room(self, name: str) -> list[Json]:
        return self.rooms.get(name) or self.rooms.get(self._room_names.get(_folded(name), ""), [])


class Home:
    def __init__(self, hub: HubReader, clock: HouseholdClock, poll_interval: float) -> None:
        self.inventory = Inventory([])
        self.epoch: str | None = None
        self.trouble: str | None = "The hub has not been asked yet."
        self.is_silent = False  # As against a hub that answers, but with a refusal.
        self._hub = hub
        self._clock = clock
        self._patience = poll_interval + _SILENCE_SECONDS
        self._readings: dict[str, dict[str, Reading]] = {}
        self._position: Json = {}
        self._version: int | None = None
        self._heard_at = self._listed_at = 0.0

    def is_in_touch(self) -> bool:
        return self.trouble is None and self._clock.now() - self._heard_at <= self._patience

    def readings(self, device: Json | None) -> dict[str, Reading]:
        """By field. While the hub is silent, nothing is known."""
        readings = self._readings.get(device["deviceId"], {}) if device else {}
        if self.is_in_touch():
            return readings
        return {
            field: each._replace(freshness=STALE) if each.freshness == KNOWN else each
            for field, each in readings.items()
        }

    def known_value(self, device: Json | None, field: str) -> Any:
        reading = self.readings(device).get(field)
        return reading.value if reading and reading.freshness == KNOWN else None

    def occupancy(self, room: str) -> str:
        """A room is empty only on the fresh word of every presence sensor in it."""
        seen = [
            self.known_value(device, f"{PRESENCE}.detected")
            for device in self.inventory.in_room(room)
            if PRESENCE in device["capabilities"]
        ]
        if any(seen):
            return "occupied"
        return "empty" if seen and None not in seen else UNKNOWN

    def poll(self) -> list[Change]:
        try:
            events, position, is_whole = self._fetch_events()
            self._follow_inventory(events, is_whole)
        except HubError as error:
            self.trouble, self.is_silent = str(error), isinstance(error, NO_ANSWER)
            return []
        changes = self._apply(events, is_whole)
        self._position, self.epoch = position, position["epoch"]
        self._heard_at, self.trouble, self.is_silent = self._clock.now(), None, False
        return changes

    def _fetch_events(self) -> tuple[list[Json], Json, bool]:
        events: list[Json] = []
        position, is_whole = self._position, not self._position
        for _ in range(_MOST_PAGES):
            try:
                page = self._hub.events(position)
            except ToolError as refusal:
                if not position or refusal.code not in ("wrong_epoch", "invalid_argument"):
                    raise
                events, position, is_whole = [], {}, True
                continue
            events += page["events"]
            position = {"since": page["cursor"], "epoch": page["epoch"]}
            if not page["more"]:
                return events, position, is_whole
        raise HubError("The pages of the hub's alyt.events do not end.")

    def _follow_inventory(self, events: list[Json], is_whole: bool) -> None:
        now = self._clock.now()
        has_stranger = any(self.inventory.by_id(each["deviceId"]) is None for each in events)
        if is_whole or has_stranger or not 0 <= now - self._listed_at < _INVENTORY_SECONDS:
            version = self._hub.inventory_version()
            if version != self._version:
                self.inventory, self._version = Inventory(self._hub.devices()), version
                # Else a device that returns would bring its old readings back as known.
                self._readings = {
                    device_id: readings
                    for device_id, readings in self._readings.items()
                    if self.inventory.by_id(device_id)
                }
            self._listed_at = now

    def _apply(self, events: list[Json], is_whole: bool) -> list[Change]:
        now = self._clock.now()
        # A list from the start also holds the last press of each button, which is no news.
        newest_old_press = _PRESS_SECONDS
        if is_whole:
            newest_old_press = min(_PRESS_SECONDS, now - self._heard_at) if self._position else 0
        readings = {} if is_whole else self._readings
        changes = []
        for event in events:
            device_id, field, value = event["deviceId"], field_name(event), event.get("value")
            age = event["ageMs"] / 1000 if type(event.get("ageMs")) is int else 0
            reading = Reading(value, event["freshness"], self._clock.text(now - age))
            readings[device_id] = readings.get(device_id, {}) | {
                field: Reading() if value is None else reading
            }
            if reading.freshness == KNOWN and (field != PRESS or age < newest_old_press):
                changes.append(Change(device_id, field, value))
        self._readings = readings
        return changes
