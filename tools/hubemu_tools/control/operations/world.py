"""The house: its devices as they really are, and what they were made to do."""

from typing import Annotated, Any, Literal

import msgspec

import hubemu
from hubemu import Hub, HubError
from hubemu.journal import KEPT
from hubemu.spelling import folded

from ...output import field_name
from ...remote_hub import HubReader
from ..errors import BadRequest
from .base import Count, DeviceName, Json, Operation, Result, Seconds, Time, as_keywords, shaped

Values = Annotated[Json, msgspec.Meta(description="By key, as in a home file's `state`.")]


class Device(Result):
    id: str
    name: str
    room: str | None
    kind: str
    via: str
    state: Annotated[dict[str, Json], msgspec.Meta(description="The truth, by capability and key.")]
    not_modelled: Annotated[list[str], msgspec.Meta(description="Of a `clone` or a `model`.")]


class Devices(Result):
    devices: list[Device]


class Field(Result):
    """What is true, beside what the hub believes. `freshness` is null if it has no such field."""

    capability: str
    key: str
    truth: Any
    belief: Any
    freshness: Literal["known", "stale", "unknown"] | None
    unit: str | None
    age_ms: Annotated[int | None, msgspec.Meta(description="Since the device last told it.")]


class ComparedDevice(Device):
    fields: list[Field]
    unread: Annotated[str | None, msgspec.Meta(description="Why the hub's belief is missing.")]


class Comparison(Result):
    devices: list[ComparedDevice]


class Command(Result):
    capability: str
    key: str
    value: Any
    time: Time
    effect: str | None


class DeviceCommand(Command):
    device: str


class Commands(Result):
    commands: list[DeviceCommand]


class Effect(Result):
    """One use of an effect ID. `outcome` is the hub's word, and `carriedOut` the device's."""

    id: str
    device: str | None
    device_id: str
    time: Time
    request: Json
    admitted: bool
    error: str | None
    outcome: str | None
    carried_out: bool
    commands: list[Command]


class Effects(Result):
    effects: list[Effect]


class Removed(Result):
    id: str
    name: str


class WorldDevices(Operation):
    """List the physical devices."""

    def run(self, hub: Hub) -> Devices:
        return Devices(shaped(list[Device], hub.devices))


class WorldDevice(Operation):
    """Look at one physical device."""

    device: DeviceName

    def run(self, hub: Hub) -> Device:
        return shaped(Device, hub.device(self.device))


class WorldCompare(Operation):
    """Put each value's truth beside what `alyt.read` says of it."""

    device: DeviceName | None = None

    def run(self, hub: Hub) -> Comparison:
        return Comparison([_compare(hub, each) for each in _one_or_all(hub, self.device)])


class WorldSet(Operation):
    """Change a device, as a person or the weather would."""

    device: DeviceName
    capability: str
    values: Values

    def run(self, hub: Hub) -> Device:
        device = hub.device(self.device)
        device.set(self.capability, **self.values)
        return shaped(Device, device)


class WorldWait(Operation):
    """Move time until a device has these values, or fail with `wait_timeout`."""

    can_take_long = True
    device: DeviceName
    capability: str
    values: Values
    timeout: Seconds = 60

    def run(self, hub: Hub) -> Device:
        device = hub.device(self.device)
        values = as_keywords("values", self.values, "capability", "timeout")
        device.wait_for(self.capability, timeout=self.timeout, **values)
        return shaped(Device, device)


class WorldAdd(Operation):
    """Bring a device into the house, and pair it."""

    can_take_long = True
    max_bytes = 16 * 2**20  # Room for the clone of a large bridge.
    entry: Annotated[Json, msgspec.Meta(description="A device, as in a home file.")]

    def run(self, hub: Hub) -> Device:
        if "clone" in map(folded, self.entry):
            raise BadRequest("The server opens no file. Use `hubctl clone FILE --add`.")
        return shaped(Device, hub.add_device(**as_keywords("entry", self.entry)))


class WorldMove(Operation):
    """Put a device in another room, or in none."""

    device: DeviceName
    room: str | None = None

    def run(self, hub: Hub) -> Device:
        device = hub.device(self.device)
        hub.move_device(device, self.room)
        return shaped(Device, hub.device(device.id))


class WorldRemove(Operation):
    """Take a device off the hub and out of the house."""

    can_take_long = True
    device: DeviceName

    def run(self, hub: Hub) -> Removed:
        device = hub.device(self.device)
        removed = shaped(Removed, device)
        hub.remove_device(device)
        return removed


class WorldCommands(Operation):
    """List what devices were told and carried out, oldest first."""

    device: DeviceName | None = None

    def run(self, hub: Hub) -> Commands:
        commands = [
            DeviceCommand(device=device.name, **command._asdict())
            for device in _one_or_all(hub, self.device)
            for command in device.commands
        ]
        return Commands(sorted(commands, key=lambda command: command.time))


class WorldEffects(Operation):
    """List each use of an effect ID, admitted or refused, oldest first."""

    device: DeviceName | None = None
    last: Annotated[Count, msgspec.Meta(description="Look only at the latest uses.")] | None = None

    def run(self, hub: Hub) -> Effects:
        wanted = None if self.device is None else hub.device(self.device).id
        effects = hub.trace.effects(None if self.last is None else min(self.last, KEPT))
        return Effects([_effect(each) for each in effects if wanted in (None, each.device_id)])


def _one_or_all(hub: Hub, name: str | None) -> list[hubemu.Device]:
    """Each with its further endpoints."""
    devices = hub.devices if name is None else [hub.device(name)]
    return [each for device in devices for each in (device, *device.parts)]


def _effect(effect: "hubemu.Effect") -> Effect:
    fields = effect._asdict()
    fields["commands"] = [Command(**each._asdict()) for each in effect.commands]
    return Effect(**fields)


def _compare(hub: Hub, handle: hubemu.Device) -> ComparedDevice:
    unread = None
    try:
        beliefs = beliefs_of(hub, handle.id)
    except HubError as error:
        beliefs, unread = {}, str(error)
    device = shaped(Device, handle)
    fields = []
    for capability, values in device.state.items():
        for key, truth in values.items():
            told = beliefs.get(f"{capability}.{key}", {}).get
            belief = map(told, ("value", "freshness", "unit", "ageMs"))
            fields.append(Field(capability, key, truth, *belief))
    return ComparedDevice(**msgspec.structs.asdict(device), fields=fields, unread=unread)


def beliefs_of(hub: Hub, device_id: str) -> dict[str, Json]:
    """`alyt.read`'s fields, by `capability.key`. To look uses up no fault and leaves no trace."""
    reader = HubReader(lambda tool, arguments: hub.peek(tool, **arguments))
    return {field_name(each): each for each in reader.fields(device_id)}
