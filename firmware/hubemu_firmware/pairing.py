"""Brings the inventory in line with the device list that the owner gave."""

from .board import LOG_INFO, LOG_WARNING
from .zigbee_matching import describe, probe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .app import App
    from .board import Plain

_LEARNED = ("slot", "endpoint", "intervalMs", "capabilities", "constants")
_JOIN_WINDOW_S = 254


class Pairing:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._expected: dict[str, Plain] = {}

    def provision(self, binding: "Plain", records: "list[Plain]") -> None:
        app = self._app
        app.inventory.bind(binding["tenant"], binding["property"])
        addresses = {record["deviceId"]: record["address"] for record in records}
        for device in app.inventory.all():
            if addresses.get(device.id) != device.address:
                app.zigbee.forget(device)
                app.observations.forget(device)
                app.inventory.remove(device)
        self._expected = {}
        first_slot = app.inventory.next_slot()
        for record in records:
            paired = app.inventory.get(record["deviceId"])
            if paired is None:
                slot = first_slot + len(self._expected)
                self._expected[record["address"]] = record | {"slot": slot}
            else:
                app.inventory.store(record | {name: paired.record[name] for name in _LEARNED})
        self.invite()

    def invite(self) -> None:
        """Open the network, if a device is still to join."""
        if self._expected:
            self._app.board.zigbee.permit_joining(_JOIN_WINDOW_S, probe())

    def zigbee_joined(self, address: str, sleepy: bool, endpoints: "list[Plain]") -> None:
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
