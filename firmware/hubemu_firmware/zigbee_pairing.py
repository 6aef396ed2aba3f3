"""Brings the Zigbee devices in line with the owner's list, and takes in those that join unlisted.

A node becomes one device for each endpoint that the hub can use. The records of all but the first
name it in `partOf`. Those of a node that no list has are marked `unlisted`.
"""

from .board import LOG_INFO, LOG_WARNING
from .inventory import ZIGBEE, in_room_of
from .matter_naming import clean_name, derived_id
from .zigbee_matching import describe, has_own_function, name_in, probe, unused_clusters

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .app import App
    from .board import Plain
    from .inventory import Device

_FROM_OWNER = ("deviceId", "name", "tenant", "property", "protocol", "address", "unlisted")
_JOIN_WINDOW_S = 254
_NAMELESS = "Zigbee device"


class ZigbeePairing:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._expected: dict[str, Plain] = {}
        # The owner has opened the network until then. These listed devices may come or not.
        self._open_until_ms: int | None = None
        self._welcome: dict[str, Plain] = {}

    def drop_unlisted(self, records: "list[Plain]") -> None:
        addresses = {record["deviceId"]: record["address"] for record in records}
        for device in self._app.inventory.all(ZIGBEE):
            if "unlisted" not in device.record and addresses.get(_whole(device)) != device.address:
                self._drop(device)
                self._app.board.zigbee.forget(device.address)
        self._expected = {}

    def enlist(self, record: "Plain") -> None:
        inventory = self._app.inventory
        if inventory.get(record["deviceId"]) is None:
            self._expected[record["address"]] = record | {"slot": inventory.take_slot()}
        for device in self._node(record["address"], unlisted=False):
            wanted = _as_part(record, device.record)
            if wanted != device.record:
                inventory.store(wanted)

    def relocate(self, record: "Plain") -> None:
        for device in self._node(record["address"], unlisted=False):
            self._app.inventory.store(in_room_of(device.record, record))

    def delist(self, record: "Plain") -> None:
        address = record["address"]
        self._drop_all(self._node(address, unlisted=False))
        self._app.board.zigbee.forget(address)  # It may have joined, and got no further.
        if self._expected.pop(address, None) and not self._expected:
            self.invite(or_close=True)

    def invite(self, or_close: bool = False) -> None:
        """Open the network, if a device is still to join or the owner wants it open."""
        left_ms = (self._open_until_ms or 0) - self._app.board.now_ms()
        seconds = _JOIN_WINDOW_S if self._expected else max(0, (left_ms + 999) // 1000)
        if seconds or or_close:
            self._app.board.zigbee.permit_joining(seconds, probe())

    def permit(self, seconds: int, records: "list[Plain]") -> None:
        self._open_until_ms = self._app.board.now_ms() + 1000 * seconds
        self._welcome.update({record["address"]: record for record in records})
        self.invite(or_close=True)

    def joined(self, address: str, sleepy: bool, endpoints: "list[Plain]") -> "Plain | None":
        was_expected = address in self._expected
        paired = self._node(address, unlisted=False)
        record = self._expected.pop(address, None) or self._welcome.pop(address, None)
        if record is None and not paired:
            self._log(LOG_WARNING, f"Nobody asked for {address}, which joined")
            return None
        result = self._pair(record or paired[0].record, paired, sleepy, endpoints)
        if was_expected:
            # Renewed at each join, so that a large home does not outlast the window.
            self.invite(or_close=True)
        return result

    def found(self, address: str, sleepy: bool, endpoints: "list[Plain]") -> "Plain | None":
        inventory, paired = self._app.inventory, self._node(address, unlisted=True)
        if paired:
            return self._pair(paired[0].record, paired, sleepy, endpoints)
        name = name_in(endpoints) or _NAMELESS
        if any(device.name == name for device in inventory.visible()):
            name = clean_name(name, " " + address[-4:])
        record = {"deviceId": derived_id(ZIGBEE, address), "name": name, "unlisted": True}
        record = record | {"protocol": ZIGBEE, "address": address} | inventory.binding()
        return self._pair(record, [], sleepy, endpoints)

    def node_of(self, device_id: str) -> "Plain | None":
        device = self._app.inventory.get(device_id)
        if device is None or device.protocol != ZIGBEE:
            return None
        return {"address": device.address, "unlisted": "unlisted" in device.record}

    def rename(self, device_id: str, wishes: "Plain") -> "Plain | None":
        device = self._app.inventory.get(device_id)
        device = device and self._app.inventory.store(device.record | wishes)
        return device.summary() if device else None

    def remove(self, address: str, unlisted: bool) -> "list[Plain]":
        devices = self._node(address, unlisted)
        self._drop_all(devices)
        return [device.summary() for device in devices]

    def _pair(
        self, record: "Plain", paired: "list[Device]", sleepy: bool, endpoints: "list[Plain]"
    ) -> "Plain | None":
        """A node that was reset and joins again keeps its devices' IDs, names and rooms."""
        app = self._app
        described = [(describe(sleepy, endpoint), endpoint) for endpoint in endpoints]
        usable = [each for each in described if each[0]["capabilities"]]
        if not usable:
            self._log(LOG_WARNING, f"{record['address']} has no capability that the hub knows")
            if "unlisted" not in record and "evenIfUnknown" not in record:
                return None
            # Listed all the same, so that it can be removed.
            bare: Plain = {"id": 0, "type": 0, "clusters": {}}
            usable = [(describe(sleepy, bare), bare)]
        # The node's own ID and name go to what it is for, and not to a battery beside that.
        for index, (learned, _) in enumerate(usable):
            if has_own_function(learned["capabilities"]):
                usable.insert(0, usable.pop(index))
                break
        devices: list[Device] = []
        for learned, endpoint in usable:
            part = {"partOf": record["deviceId"]} if devices else {}
            device = self._store(_as_part(record, learned | part), None if devices else record)
            if device is None:
                break
            devices.append(device)
            app.zigbee.adopt(device, endpoint["clusters"])
            self._log(LOG_INFO, f"Paired {device.id} at {device.address}")
        if not devices:
            return None
        ids = [device.id for device in devices]
        self._drop_all([device for device in paired if device.id not in ids])
        unused = [
            {"endpoint": endpoint["id"], "cluster": cluster}
            for learned, endpoint in described
            for cluster in unused_clusters(endpoint, learned)
        ]
        return {"devices": [device.summary() for device in devices], "unused": unused}

    def _store(self, record: "Plain", first: "Plain | None") -> "Device | None":
        app = self._app
        held = app.inventory.get(record["deviceId"])
        if held is not None:
            app.zigbee.forget(held)
            app.observations.forget(held)
            kept = {"name": held.name, "slot": held.record["slot"]}
            return app.inventory.store(in_room_of(record, held.record) | kept)
        slot = first["slot"] if first and "slot" in first else app.inventory.take_slot()
        return app.inventory.store(record | {"slot": slot})

    def _node(self, address: str, unlisted: bool) -> "list[Device]":
        devices = self._app.inventory.at(ZIGBEE, address)
        return [device for device in devices if ("unlisted" in device.record) == unlisted]

    def _drop_all(self, devices: "list[Device]") -> None:
        for device in devices:
            self._drop(device)
            self._app.observations.stop_timing(device)

    def _drop(self, device: "Device") -> None:
        self._app.zigbee.forget(device)
        self._app.observations.forget(device)
        self._app.inventory.remove(device)

    def _log(self, level: int, text: str) -> None:
        self._app.board.log(level, "pairing", text)


def _whole(device: "Device") -> str:
    return str(device.record.get("partOf", device.id))


def _as_part(owners: "Plain", learned: "Plain") -> "Plain":
    """What the owner says of a node, for one of its endpoints."""
    record = in_room_of(learned, owners)
    record.update({name: owners[name] for name in _FROM_OWNER if name in owners})
    if "partOf" in learned:
        number = str(learned["endpoint"])
        record["deviceId"] = derived_id(owners["deviceId"], number)
        record["name"] = clean_name(owners["name"], " " + number)
    return record
