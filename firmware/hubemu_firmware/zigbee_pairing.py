"""Brings the Zigbee devices in line with the list that the owner gave."""

from .board import LOG_INFO, LOG_WARNING
from .inventory import ZIGBEE, in_room_of
from .zigbee_matching import describe, probe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .app import App
    from .board import Plain
    from .inventory import Device

_LEARNED = ("slot", "endpoint", "intervalMs", "capabilities", "constants")
_JOIN_WINDOW_S = 254


class ZigbeePairing:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._expected: dict[str, Plain] = {}

    def drop_unlisted(self, records: "list[Plain]") -> None:
        app = self._app
        addresses = {record["deviceId"]: record["address"] for record in records}
        for device in app.inventory.all(ZIGBEE):
            if addresses.get(device.id) != device.address:
                self._drop(device)
        self._expected = {}

    def enlist(self, record: "Plain") -> None:
        inventory = self._app.inventory
        paired = inventory.get(record["deviceId"])
        if paired is None:
            self._expected[record["address"]] = record | {"slot": inventory.take_slot()}
        else:
            inventory.store(record | {name: paired.record[name] for name in _LEARNED})

    def relocate(self, record: "Plain") -> None:
        inventory = self._app.inventory
        for device in inventory.at(ZIGBEE, record["address"]):
            inventory.store(in_room_of(device.record, record))

    def delist(self, record: "Plain") -> None:
        app, address = self._app, record["address"]
        for device in app.inventory.at(ZIGBEE, address):
            self._drop(device)
            app.observations.stop_timing(device)
        app.board.zigbee.forget(address)  # It may have joined, and got no further.
        if self._expected.pop(address, None) and not self._expected:
            app.board.zigbee.permit_joining(0, probe())

    def invite(self) -> None:
        """Open the network, if a device is still to join."""
        if self._expected:
            self._app.board.zigbee.permit_joining(_JOIN_WINDOW_S, probe())

    def joined(self, address: str, sleepy: bool, endpoints: "list[Plain]") -> None:
        app = self._app
        record = self._expected.pop(address, None)
        if record is None:
            app.board.log(LOG_WARNING, "pairing", f"Nobody asked for {address}, which joined")
            return
        for endpoint in endpoints:
            learned = describe(sleepy, endpoint)
            if learned["capabilities"]:
                device = app.inventory.store(record | learned)
                if device is not None:
                    app.zigbee.adopt(device, endpoint["clusters"])
                    app.board.log(LOG_INFO, "pairing", f"Paired {device.id} at {address}")
                break
        else:
            app.board.log(LOG_WARNING, "pairing", f"{address} has no capability that the hub knows")
        # Renewed at each join, so that a large home does not outlast the window.
        app.board.zigbee.permit_joining(_JOIN_WINDOW_S if self._expected else 0, probe())

    def _drop(self, device: "Device") -> None:
        self._app.zigbee.forget(device)
        self._app.observations.forget(device)
        self._app.inventory.remove(device)
