"""Pairs the Bluetooth sensors that the owner listed, and turns their adverts into observations.

The record of a real sensor, which no home lists, is marked `unlisted`.
"""

from .board import LOG_INFO
from .bthome import PACKET_ID, PROBLEM, objects_in, values_in
from .capabilities import CAPABILITIES
from .errors import Refusal
from .inventory import BLE, in_room_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .app import App
    from .board import Plain
    from .capability_model import Field
    from .inventory import Device

# BTHome does not tell how often a sensor speaks.
_INTERVAL_MS = 300_000
_LEARNED = ("slot", "intervalMs", "capabilities")


class BleDriver:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._expected: dict[str, Plain] = {}
        self._last_heard: dict[str, bytes] = {}

    def start(self) -> None:
        """The radio scans only while there is a sensor to hear."""
        self._app.board.ble.scan(bool(self._expected or self._app.inventory.all(BLE)))

    def drop_unlisted(self, records: "list[Plain]") -> None:
        addresses = {record["deviceId"]: record["address"] for record in records}
        self._expected = {}
        for device in self._app.inventory.all(BLE):
            if "unlisted" not in device.record and addresses.get(device.id) != device.address:
                self._drop(device)

    def enlist(self, record: "Plain") -> None:
        inventory = self._app.inventory
        paired = inventory.get(record["deviceId"])
        if paired is None:
            self._expected[record["address"]] = record | {"slot": inventory.take_slot()}
        else:
            inventory.store(record | {name: paired.record[name] for name in _LEARNED})

    def invite(self) -> None:
        if self._expected or not self._app.inventory.all(BLE):
            self.start()

    def relocate(self, record: "Plain") -> None:
        for device in self._paired(record):
            self._app.inventory.store(in_room_of(device.record, record))

    def delist(self, record: "Plain") -> None:
        self._expected.pop(record["address"], None)
        for device in self._paired(record):
            self._drop(device)
            self._app.observations.stop_timing(device)
        self.invite()

    def hear(self, address: str, advert: bytes) -> None:
        paired = self._app.inventory.at(BLE, address)
        objects = objects_in(advert) if paired or address in self._expected else None
        if objects is None:
            return
        values = values_in(objects)
        devices = [self._learn(each, values) for each in paired]
        if address in self._expected:
            devices.append(self._pair(address, values))
        for device in devices:
            if device is not None:
                is_copy = PACKET_ID in objects and self._last_heard.get(device.id) == advert
                self._last_heard[device.id] = advert
                self._observe(device, values, is_copy, objects.get(PROBLEM, b"\0") != b"\0")

    def fell_silent(self, device: "Device") -> None:
        self._app.observations.fell_silent(device.id)

    def refresh(self, device: "Device") -> bool:
        raise Refusal(
            "unsupported", "This device only broadcasts, and cannot be asked. Read without refresh."
        )

    def write(self, device: "Device", field: "Field", value: "Any", ticket: str) -> bool:
        raise Refusal("unsupported", "This device only broadcasts, and takes no actions.")

    def retain(self) -> "Plain":
        return self._last_heard

    def resume(self, retained: "Plain") -> None:
        self._last_heard = retained

    def _paired(self, record: "Plain") -> "list[Device]":
        """A served radio's sensor has the address of its twin in the hub's own house."""
        devices = self._app.inventory.at(BLE, record["address"])
        return [each for each in devices if each.id == record["deviceId"]]

    def _pair(self, address: str, values: "dict[Field, Any]") -> "Device | None":
        record = self._expected.pop(address)
        learned = {"intervalMs": _INTERVAL_MS, "capabilities": _capabilities(list(values))}
        device = self._app.inventory.store(record | learned)
        if device is not None:
            self._app.board.log(LOG_INFO, "pairing", f"Paired {device.id} at {address}")
        return device

    def _learn(self, device: "Device", values: "dict[Field, Any]") -> "Device | None":
        """One advert need not hold all that a sensor measures."""
        known = [field for _, field in device.fields]
        if all(field in known for field in values):
            return device
        app = self._app
        learned = {"capabilities": _capabilities(known + list(values))}
        if app.inventory.store(device.record | learned) is not None:
            app.observations.forget(device)
        return app.inventory.get(device.id)

    def _observe(
        self, device: "Device", values: "dict[Field, Any]", is_copy: bool, has_problem: bool
    ) -> None:
        observations = self._app.observations
        for observation in observations.of(device):
            field = observation.field
            value = values.get(field)
            if field.momentary:
                if value is not None and not is_copy:
                    observations.report(observation, value)
            elif value is not None or has_problem:
                observations.report(observation, value)
        observations.heard_from(device)

    def _drop(self, device: "Device") -> None:
        self._last_heard.pop(device.id, None)
        self._app.observations.forget(device)
        self._app.inventory.remove(device)


def _capabilities(fields: "list[Field]") -> "dict[str, list[str]]":
    keys: dict[str, list[str]] = {}
    for capability in CAPABILITIES:
        for field in capability.fields:
            if field in fields:
                keys.setdefault(capability.name, []).append(field.key)
    return keys
