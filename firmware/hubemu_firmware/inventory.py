"""The stored device records, and the home that the hub is bound to."""

from binascii import crc32

from .board import LOG_ERROR, PSRAM
from .capabilities import CAPABILITIES
from .errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .board import Board, Plain
    from .capability_model import Capability, Field

ZIGBEE = "zigbee"
MATTER = "matter"
BLE = "ble"

_FORMAT = 1
_HOME_KEY = "home"
_RECORD_PREFIX = "device."
# Apart, so that firmware from before Bluetooth never meets a record that it has no driver for.
_BLE_PREFIX = "ble."
_ROOM = ("roomId", "roomName")
_DEVICE_BYTES = 256
_FIELD_BYTES = 48


class Device:
    """A record has `deviceId`, `name`, `tenant`, `property`, `protocol`, `address`, `slot` and
    perhaps `roomId` and `roomName`. Pairing adds `endpoint`, `intervalMs` and `capabilities`,
    and what the protocol's matching learns. A Matter device's address is its node. A Bluetooth
    sensor has no endpoint.
    """

    def __init__(self, record: "Plain", block: int) -> None:
        self.record = record
        self.block = block
        self.id: str = record["deviceId"]
        self.name: str = record["name"]
        self.protocol: str = record["protocol"]
        self.address: str = record["address"]
        keys = record["capabilities"]
        self.capabilities = [each for each in CAPABILITIES if each.name in keys]
        self.fields: list[tuple[Capability, Field]] = [
            (capability, field)
            for capability in self.capabilities
            for field in capability.fields
            if field.key in keys[capability.name]
        ]

    def takes(self, capability: "Capability", field: "Field") -> bool:
        read_only = self.record.get("readOnly", ())
        return field.writable and capability.name + "." + field.key not in read_only

    def summary(self) -> "Plain":
        summary: Plain = {"deviceId": self.id, "name": self.name}
        for name in ("roomId", "roomName", "protocol"):
            if name in self.record:
                summary[name] = self.record[name]
        summary["capabilities"] = [capability.name for capability in self.capabilities]
        return summary


class Inventory:
    def __init__(self, board: "Board") -> None:
        self._board = board
        self._devices: dict[str, Device] = {}
        self._by_address: dict[tuple[str, str], dict[str, Device]] = {}
        self._next_slot = 0
        self._visible: list[Device] | None = None
        self._version: int | None = None
        self._other_property: str | None = None
        self._home = self._load(_HOME_KEY) or {"format": _FORMAT, "tenant": "", "property": ""}
        if self._home["format"] != _FORMAT:
            raise ValueError("The stored devices were written by newer firmware.")
        for name in sorted(board.storage.names()):
            is_record = name[: name.find(".") + 1] in (_RECORD_PREFIX, _BLE_PREFIX)
            record = self._load(name) if is_record else None
            if record is not None:
                self.keep_slot(record["slot"])
                self._hold(record)

    def bind(self, tenant: str, property_id: str) -> None:
        self._home = {"format": _FORMAT, "tenant": tenant, "property": property_id}
        self._board.storage.put(_HOME_KEY, self._board.json.dumps(self._home))
        self._changed()

    def serve(self, other_property: "str | None") -> None:
        self._other_property = other_property
        self._changed()

    def store(self, record: "Plain") -> "Device | None":
        """Add or replace a record. None if there is no memory or no storage for it."""
        old = self.get(record["deviceId"])
        self._release(record["deviceId"])
        device, board = self._hold(record), self._board
        if device is None or board.storage.put(_storage_name(record), board.json.dumps(record)):
            return device
        self._release(device.id)
        if old is not None:
            self._hold(old.record)
        return None

    def remove(self, device: Device) -> None:
        self._release(device.id)
        self._board.storage.delete(_storage_name(device.record))

    def take_slot(self) -> int:
        """A place in the list of devices, after all others."""
        self._next_slot += 1
        return self._next_slot - 1

    def keep_slot(self, slot: int) -> None:
        self._next_slot = max(self._next_slot, slot + 1)

    def all(self, protocol: str = "") -> "list[Device]":
        return _in_order(each for each in self._devices.values() if protocol in ("", each.protocol))

    def get(self, device_id: str) -> "Device | None":
        return self._devices.get(device_id)

    def at(self, protocol: str, address: str) -> "list[Device]":
        devices = list(self._by_address.get((protocol, address), {}).values())
        return _in_order(devices) if len(devices) > 1 else devices

    def binding(self) -> "Plain":
        return {"tenant": self._home["tenant"], "property": self._home["property"]}

    def in_this_home(self, device: Device) -> bool:
        record, home = device.record, self._home
        served = self._other_property or home["property"]
        return bool(record["tenant"] == home["tenant"] and record["property"] == served)

    def visible(self) -> "list[Device]":
        """The same list object, until the devices or the binding change."""
        if self._visible is None:
            self._visible = [device for device in self.all() if self.in_this_home(device)]
        return self._visible

    def find(self, device_id: str, for_effect: bool = False) -> Device:
        """To a read, a device of another home does not exist."""
        device = self._devices.get(device_id)
        if device is not None and self.in_this_home(device):
            return device
        if device is not None and for_effect:
            raise Refusal(
                "wrong_home", "This device belongs to another home than the one the hub is in."
            )
        raise Refusal("unknown_device", "No such device. Take a deviceId from alyt.enumerate.")

    def version(self) -> int:
        if self._version is None:
            version = 0
            for device in self.visible():
                summary = device.summary()
                values = [summary[name] for name in sorted(summary)]
                version = crc32(self._board.json.dumps(values), version)
            self._version = version
        return self._version

    def _load(self, name: str) -> "Plain | None":
        stored = self._board.storage.get(name)
        return None if stored is None else self._board.json.loads(stored)

    def _hold(self, record: "Plain") -> "Device | None":
        field_count = sum(len(keys) for keys in record["capabilities"].values())
        block = self._board.heap.allocate(PSRAM, _DEVICE_BYTES + _FIELD_BYTES * field_count)
        if block is None:
            self._board.log(LOG_ERROR, "inventory", "No memory for device " + record["deviceId"])
            return None
        device = Device(record, block)
        self._devices[device.id] = device
        self._by_address.setdefault((device.protocol, device.address), {})[device.id] = device
        self._changed()
        return device

    def _release(self, device_id: str) -> None:
        device = self._devices.pop(device_id, None)
        if device is not None:
            place = (device.protocol, device.address)
            del self._by_address[place][device_id]
            if not self._by_address[place]:
                del self._by_address[place]
            self._board.heap.free(device.block)
            self._changed()

    def _changed(self) -> None:
        self._visible = self._version = None


def in_room_of(record: "Plain", other: "Plain") -> "Plain":
    kept = {name: value for name, value in record.items() if name not in _ROOM}
    return kept | {name: other[name] for name in _ROOM if name in other}


def _in_order(devices: "Iterable[Device]") -> "list[Device]":
    return sorted(devices, key=lambda device: device.record["slot"])


def _storage_name(record: "Plain") -> str:
    prefix = _BLE_PREFIX if record["protocol"] == BLE else _RECORD_PREFIX
    return f"{prefix}{record['slot']:08d}"
