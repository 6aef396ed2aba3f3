"""Following the house and the hub's belief of it, with only what has changed sent each time."""

import secrets
import threading
from contextlib import suppress
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

import msgspec

from hubemu import Device, HomeError, Hub, HubError
from hubemu.home.kinds import Quantity, State

from ..beliefs import Beliefs
from .base import Json, Operation, Result, Time, shaped
from .faults import Fault

# A meter's total creeps on all the time.
_DECIMALS = 3
_MAX_DEPARTED = 1000


class Setting(Result):
    """What `world/set` takes for a value."""

    type: Literal["boolean", "integer", "number", "choice", "color"]
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()


class LiveField(Result):
    """`freshness` is null if the hub does not tell of it, and `setting` if it cannot be set."""

    capability: str
    key: str
    truth: Any = None
    setting: Setting | None = None
    belief: Any = None
    freshness: Literal["known", "stale", "unknown"] | None = None
    unit: str | None = None


class LiveDevice(Result):
    id: str
    name: str
    room: str | None
    kind: Annotated[str | None, msgspec.Meta(description="Null for a real device: no truth.")]
    via: str
    whole: Annotated[str | None, msgspec.Meta(description="The ID of what it is an endpoint of.")]
    listed: Annotated[bool, msgspec.Meta(description="Whether `alyt.enumerate` has it.")]
    fields: list[LiveField]


class Changes(Result):
    cursor: Annotated[str, msgspec.Meta(description="The `since` that gives what follows.")]
    complete: Annotated[bool, msgspec.Meta(description="Whether `devices` is all of them.")]
    devices: list[LiveDevice]
    removed: list[str]
    unread: Annotated[str | None, msgspec.Meta(description="Why the hub's belief is missing.")]
    memory: Annotated[Json | None, msgspec.Meta(description="As `alyt.memory` gives it.")]
    faults: list[Fault]
    trace: Annotated[int, msgspec.Meta(description="The number of the trace's last entry.")]
    now: Time
    frozen: bool
    real_time: Annotated[bool, msgspec.Meta(description="The clock cannot be frozen or moved.")]


class HubChanges(Operation):
    """Get the devices whose truth or belief has changed since a cursor, and the hub's vitals."""

    since: Annotated[str, msgspec.Meta(description="One of another run gives all.")] = ""

    def run(self, hub: Hub) -> Changes:
        with _LOCK:
            mirror = _MIRRORS.get(hub) or _MIRRORS.setdefault(hub, _Mirror())
        with mirror.lock:
            mirror.update(hub)
            return mirror.changes(hub, self.since)


class _Mirror:
    """Each device as it was last seen, and the revision in which it became so."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._name = secrets.token_hex(4)
        self._revision = 0
        self._beliefs = Beliefs()
        self._sources: dict[str, tuple[object, ...]] = {}
        self._devices: dict[str, tuple[int, LiveDevice]] = {}
        self._departed: dict[str, int] = {}

    def update(self, hub: Hub) -> None:
        self._revision += 1
        self._beliefs.update(hub)
        present = set()
        for whole in hub.devices:
            with suppress(HomeError):  # It is being removed.
                for device in (whole, *whole.parts):
                    self._look_at(device, None if device is whole else whole.id)
                    present.add(device.id)
        for device_id, entry in self._beliefs.listed.items():
            if device_id not in present:
                fields = _fields({}, {}, self._beliefs.fields.get(device_id, []))
                name, room, via = entry["name"], entry.get("roomName"), entry.get("protocol", "")
                self._keep(LiveDevice(device_id, name, room, None, via, None, True, fields))
                self._sources.pop(device_id, None)
                present.add(device_id)
        for device_id in self._devices.keys() - present:
            del self._devices[device_id]
            self._sources.pop(device_id, None)
            self._departed[device_id] = self._revision
        if len(self._departed) > _MAX_DEPARTED:
            self._name, self._departed = secrets.token_hex(4), {}

    def changes(self, hub: Hub, since: str) -> Changes:
        seen = 0
        with suppress(ValueError):
            name, number = since.split(".")
            seen = int(number) if name == self._name else 0
        memory = None
        with suppress(HubError):
            memory = hub.peek("alyt.memory")
        return Changes(
            cursor=f"{self._name}.{self._revision}",
            complete=not seen,
            devices=[device for revision, device in self._devices.values() if revision > seen],
            removed=[each for each, revision in self._departed.items() if revision > seen > 0],
            unread=self._beliefs.unread,
            memory=memory,
            faults=shaped(list[Fault], hub.faults),
            trace=hub.trace.cursor,
            now=hub.now,
            frozen=hub.frozen,
            real_time=hub.keeps_real_time,
        )

    def _look_at(self, device: Device, whole: str | None) -> None:
        state, told = device.state, self._beliefs.fields.get(device.id, [])
        listed = device.id in self._beliefs.listed
        about = (device.id, device.name, device.room, device.kind, device.via, whole, listed)
        if self._sources.get(device.id) != (about, state, told):
            self._keep(LiveDevice(*about, _fields(state, device.quantities, told)))
            self._sources[device.id] = (about, state, told)

    def _keep(self, device: LiveDevice) -> None:
        if device.id not in self._devices or self._devices[device.id][1] != device:
            self._devices[device.id] = (self._revision, device)
            self._departed.pop(device.id, None)


def _fields(
    state: State, quantities: dict[str, dict[str, Quantity]], told: list[Json]
) -> list[LiveField]:
    fields = {
        (capability, key): LiveField(
            capability,
            key,
            round(truth, _DECIMALS) if isinstance(truth, float) else truth,
            _setting(quantities[capability][key]),
        )
        for capability, values in state.items()
        for key, truth in values.items()
    }
    for each in told:
        path = (each["capability"], each["key"])
        field = fields.setdefault(path, LiveField(*path))
        field.belief, field.freshness = each.get("value"), each["freshness"]
        field.unit = each.get("unit")
    return list(fields.values())


def _setting(quantity: Quantity) -> Setting | None:
    if quantity.derived:
        return None
    if quantity.choices:
        return Setting("choice", choices=quantity.choices)
    if isinstance(quantity.default, bool | dict):
        return Setting("boolean" if isinstance(quantity.default, bool) else "color")
    return Setting("integer" if isinstance(quantity.default, int) else "number", quantity.limits)


_LOCK = threading.Lock()
_MIRRORS: WeakKeyDictionary[Hub, _Mirror] = WeakKeyDictionary()
