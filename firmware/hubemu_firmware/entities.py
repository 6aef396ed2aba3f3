"""The home's devices as entities of the LAN API, built when a client first asks."""

from math import isfinite

from . import VERSION
from .board import LOG_WARNING
from .entity_types import CAPABILITY_TYPES, type_of_field
from .errors import Refusal
from .observations import KNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .app import App
    from .board import Plain
    from .capability_model import Capability, Field
    from .entity_types import EntityType
    from .inventory import Device
    from .observations import Observation

# DeviceInfo is one frame. Devices past this budget appear as entities of the hub itself.
_SUB_DEVICE_BYTES = 48_000
_SUB_DEVICE_OVERHEAD = 36


class _Entity:
    def __init__(
        self, kind: "EntityType", device: "Device", capability: "Capability", fields: "list[Field]"
    ) -> None:
        self.kind = kind
        self.device = device
        self.capability = capability
        self.fields = {field.key: field for field in fields}
        self.identity: Plain = {}


class Entities:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._built_from: list[Device] | None = None
        self._reset()

    def device_info(self) -> "Plain":
        self._build()
        return {
            "project_name": "hubemu.alyt-hub",
            "project_version": VERSION,
            "devices": self._sub_devices,
            "areas": self._areas,
        }

    def listing(self) -> "list[tuple[str, Plain]]":
        self._build()
        return self._listing

    def state(self, key: int) -> "tuple[str, Plain] | None":
        self._build()
        entity = self._by_key.get(key)
        if entity is None:
            return None
        values, fresh = {}, True
        for each in self._app.observations.of(entity.device):
            if each.capability is entity.capability and each.field.key in entity.fields:
                fresh = fresh and each.freshness == KNOWN
                if each.value is not None:
                    values[each.field.key] = each.value
        state = entity.kind.state(entity.fields, values, fresh)
        return None if state is None else (entity.kind.name, state | entity.identity)

    def command(self, entity_type: str, command: "Plain") -> None:
        self._build()
        entity = self._by_key.get(command["key"])
        if (
            entity is None
            or entity.kind.name != entity_type
            # Keys are unique hub-wide, so a client that knows no sub-devices may send 0.
            or command["device_id"] not in (0, entity.identity["device_id"])
            or not all(isfinite(value) for value in command.values() if type(value) is float)
        ):
            return
        for key, value in entity.kind.writes(entity.fields, command):
            write = {"command": "press", "capability": entity.capability.name, "key": key}
            if value is not None:
                write.update({"command": "set", "value": value})
            try:
                self._app.control.write(entity.device.id, write, "")
            except Refusal as refusal:
                # The LAN API has no way to refuse a command.
                self._app.board.log(LOG_WARNING, "entities", refusal.body["message"])

    def changed(self, observation: "Observation") -> None:
        if self._built_from is None:
            return
        self._build()
        field = observation.field
        entity = self._by_field.get((observation.device_id, observation.capability.name, field.key))
        if entity is None:
            return
        if not field.momentary:
            self._app.board.lan.state_changed(entity.identity["key"])
        elif observation.freshness == KNOWN:
            self._app.board.lan.event({"event_type": observation.value} | entity.identity)

    def _reset(self) -> None:
        self._listing: list[tuple[str, Plain]] = []
        self._by_key: dict[int, _Entity] = {}
        self._by_field: dict[tuple[str, str, str], _Entity] = {}
        self._sub_devices: list[Plain] = []
        self._areas: list[Plain] = []

    def _build(self) -> None:
        devices = self._app.inventory.visible()
        if devices is self._built_from:
            return
        self._built_from = devices
        self._reset()
        sub_device_ids = self._list_sub_devices(devices)
        for device in devices:
            for position, entity in enumerate(_entities_of(device)):
                self._add(entity, position == 0, sub_device_ids.get(device.id, 0))

    def _list_sub_devices(self, devices: "list[Device]") -> "dict[str, int]":
        numbers: dict[str, int] = {}
        taken = {0}
        budget = _SUB_DEVICE_BYTES
        for device in devices:
            room_id, room = device.record.get("roomId"), device.record.get("roomName", "")
            new_room = room_id is not None and room_id not in numbers
            budget -= _SUB_DEVICE_OVERHEAD + len(
                (device.name + (room if new_room else "")).encode()
            )
            if budget < 0:
                break
            if room_id is not None and new_room:
                numbers[room_id] = _unique_number(room_id, taken)
                self._areas.append({"area_id": numbers[room_id], "name": room})
            numbers[device.id] = _unique_number(device.id, taken)
            area_id = 0 if room_id is None else numbers[room_id]
            self._sub_devices.append(
                {"device_id": numbers[device.id], "name": device.name, "area_id": area_id}
            )
        return numbers

    def _add(self, entity: _Entity, main: bool, sub_device_id: int) -> None:
        device = entity.device
        name = device.name
        if not main:
            detail = next(iter(entity.fields.values())).device_class or entity.capability.name
            name += " " + detail.replace("_", " ")
        object_id = _object_id(name)
        while _fnv1(object_id) in self._by_key:
            object_id += "_" + device.id.replace("-", "")[-8:]
        key = _fnv1(object_id)
        entity.identity = {"key": key, "device_id": sub_device_id}
        self._by_key[key] = entity
        for field_key in entity.fields:
            self._by_field[device.id, entity.capability.name, field_key] = entity
        listing = entity.kind.listing(entity.fields) | entity.identity
        self._listing.append((entity.kind.name, listing | {"object_id": object_id, "name": name}))


def _entities_of(device: "Device") -> "list[_Entity]":
    entities = []
    for capability in device.capabilities:
        fields = [field for owner, field in device.fields if owner is capability]
        if capability.entity:
            entities.append(
                _Entity(CAPABILITY_TYPES[capability.entity], device, capability, fields)
            )
        else:
            entities.extend(_Entity(type_of_field(f), device, capability, [f]) for f in fields)
    return entities


def _object_id(name: str) -> str:
    return "".join(
        char.lower() if char < "\x80" and (char.isalpha() or char.isdigit() or char == "-") else "_"
        for char in name
    )


def _fnv1(text: str) -> int:
    value = 0x811C9DC5
    for byte in text.encode():
        value = (value * 0x01000193 & 0xFFFFFFFF) ^ byte
    return value


def _unique_number(text: str, taken: "set[int]") -> int:
    while _fnv1(text) in taken:
        text += "+"
    taken.add(_fnv1(text))
    return _fnv1(text)
