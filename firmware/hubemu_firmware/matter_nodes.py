"""The stored Matter nodes, and the devices that their endpoints make."""

from .board import LOG_INFO
from .inventory import MATTER
from .matter import INTERVAL_S
from .matter_matching import ROOT, Layout
from .matter_naming import clean_name, derived_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .app import App
    from .board import Plain
    from .inventory import Device

_RECORD_PREFIX = "node."
_FROM_OWNER = ("tenant", "property", "roomId", "roomName")
_WIRING = ("endpoint", "capabilities", "paths", "bridged")
_NAMELESS = "Matter device"


class Nodes:
    """A record has `node`, `slot`, `deviceId`, `tenant`, `property` and perhaps `name`, `roomId`
    and `roomName`. One from the owner's list has its `address` there. `first` is the identity of
    the endpoint that took the `deviceId`, which no other may then take.
    """

    def __init__(self, app: "App") -> None:
        self._app = app
        self._records: dict[str, Plain] = {}
        storage = app.board.storage
        for name in sorted(storage.names()):
            stored = storage.get(name) if name.startswith(_RECORD_PREFIX) else None
            if stored is not None:
                record = app.board.json.loads(stored)
                self._records[record["node"]] = record
                app.inventory.keep_slot(record["slot"])

    def all(self) -> "list[Plain]":
        return sorted(self._records.values(), key=lambda record: record["slot"])

    def get(self, node: str) -> "Plain | None":
        return self._records.get(node)

    def store(self, record: "Plain") -> bool:
        """Add or replace a record, if there is room. Its devices take on what it says of them."""
        board = self._app.board
        if record != self._records.get(record["node"]):
            if not board.storage.put(_storage_name(record), board.json.dumps(record)):
                return False
            self._records[record["node"]] = record
        # Even so: a power cut may have come between the node's record and theirs.
        for device in self._app.inventory.at(MATTER, record["node"]):
            kept = {key: value for key, value in device.record.items() if key not in _FROM_OWNER}
            wanted = kept | _from_owner(record, device.id)
            if wanted != device.record:
                self._app.inventory.store(wanted)
        return True

    def remove(self, node: str) -> None:
        record = self._records.pop(node)
        self._app.matter.lapsed(node)
        for device in self._app.inventory.at(MATTER, node):
            self._drop(device)
        self._app.matter.rewire(node)
        self._app.board.storage.delete(_storage_name(record))

    def described(self, node: str, about: "Plain", endpoints: "list[Plain]") -> None:
        record = self._records.get(node)
        if record is None:
            return
        app = self._app
        wanted = self._device_records(record, about, endpoints)
        wiring = {each["deviceId"]: _wiring(each) for each in wanted}
        for device in app.inventory.at(MATTER, node):
            if device.id not in wiring:
                self._drop(device)
            elif _wiring(device.record) != wiring[device.id]:
                app.matter.forget(device)
                if device.record["endpoint"] != wiring[device.id][0]:
                    app.handles.device_gone(device.id)
        for each in wanted:
            held = app.inventory.get(each["deviceId"])
            if held is not None:
                each["slot"] = held.record["slot"]
            elif each["deviceId"] == record["deviceId"]:
                each["slot"] = record["slot"]
            else:
                each["slot"] = app.inventory.take_slot()
            changed = held is None or held.record != each
            if changed and app.inventory.store(each) is not None and held is None:
                app.board.log(LOG_INFO, "pairing", f"Paired {each['deviceId']} on node {node}")
        app.matter.rewire(node)

    def _device_records(
        self, record: "Plain", about: "Plain", endpoints: "list[Plain]"
    ) -> "list[Plain]":
        layout = Layout(endpoints)
        listed = sorted((each for each in endpoints if each["id"] != ROOT), key=lambda e: e["id"])
        identities = _identities(layout, listed)
        if listed and "first" not in record:
            record = record | {"first": identities[0]}
            self.store(record)
        first = record.get("first", "")
        if not listed:
            listed, identities = endpoints or [_bare_root()], [first]
        node_name = (
            record.get("name")
            or clean_name(about.get("label"))
            or clean_name(about.get("product"))
            or _NAMELESS
        )
        records = []
        for endpoint, identity in zip(listed, identities):
            device_id, name = record["deviceId"], node_name
            if identity != first:
                device_id = derived_id(device_id, identity)
                name = _name(layout, endpoint, node_name)
            records.append(
                {"deviceId": device_id, "name": name, "protocol": MATTER}
                | {"address": record["node"], "intervalMs": INTERVAL_S * 1000}
                | _from_owner(record, device_id)
                | layout.describe(endpoint)
            )
        return records

    def _drop(self, device: "Device") -> None:
        self._app.handles.device_gone(device.id)
        self._app.matter.forget(device)
        self._app.inventory.remove(device)
        self._app.board.log(LOG_INFO, "pairing", f"Removed {device.id}")


def _identities(layout: Layout, endpoints: "list[Plain]") -> "list[str]":
    """What a bridged device keeps when it is renumbered, and its successor does not share."""
    identities = []
    taken = set()
    for endpoint in endpoints:
        bridged = layout.bridged(endpoint)
        unique = clean_name(bridged.get("uniqueId")) if bridged else ""
        identity = "/" + unique
        if not unique or bridged is not endpoint or identity in taken:
            identity = str(endpoint["id"]) + identity
        taken.add(identity)
        identities.append(identity)
    return identities


def _name(layout: Layout, endpoint: "Plain", node_name: str) -> str:
    number = f" {endpoint['id']}"
    bridged = layout.bridged(endpoint)
    label = (
        clean_name(bridged.get("label"), "" if bridged is endpoint else number) if bridged else ""
    )
    return label or clean_name(node_name, number)


def _from_owner(record: "Plain", device_id: str) -> "Plain":
    names = _FROM_OWNER + (("name",) if device_id == record["deviceId"] else ())
    return {name: record[name] for name in names if name in record}


def _wiring(device_record: "Plain") -> "list[object]":
    return [device_record.get(name) for name in _WIRING]


def _bare_root() -> "Plain":
    return {"id": ROOT, "parent": None, "types": [], "clusters": {}}


def _storage_name(record: "Plain") -> str:
    return f"{_RECORD_PREFIX}{record['slot']:08d}"
