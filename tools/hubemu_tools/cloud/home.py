"""Rooms, devices and endpoints."""

from .calls import Call, Json, Paged, Scoped, page_of
from .errors import Refusal
from .things import flags_of, thing

_STATUSES = {"online": "ONLINE", "offline": "OFFLINE", "not_heard_from": "OFFLINE"}
_ROOM_DEFAULTS = dict.fromkeys(
    ("quietHoursStart", "quietHoursEnd", "icon", "announceVolume", "primaryActions")
)


def rooms(call: Call, asked: Paged) -> Json:
    common = call.place | call.dates() | _ROOM_DEFAULTS | {"listening": False}
    found = call.ask("cloud/rooms")["rooms"]
    return page_of(asked, found, "id", lambda page: [each | common for each in page])


def devices(call: Call, asked: Paged) -> Json:
    def shown(page: list[Json]) -> list[Json]:
        return _devices(call, [each["deviceId"] for each in page])

    return page_of(asked, [*_own_record(call), *listing(call)], "deviceId", shown)


def device(call: Call, asked: Scoped, device_id: str) -> Json:
    for found in _devices(call, [device_id]):
        return found
    raise _no_such_device()


def endpoint(call: Call, asked: Scoped, endpoint_id: str) -> Json:
    if endpoint_id == call.home["hubId"]:
        raise _no_such_device()
    return {"thing": device(call, asked, endpoint_id)["thing"]}


def listing(call: Call) -> list[Json]:
    return [] if call.home["rehomed"] else call.ask("cloud/devices")["devices"]


def _own_record(call: Call) -> list[Json]:
    hub = {"deviceId": call.home["hubId"], "name": call.home["name"], "protocol": None}
    hub |= {"roomId": None, "capabilities": {}, "intervalMs": 0}
    return [] if call.home["rehomed"] else [hub]


def _no_such_device() -> Refusal:
    return Refusal("not_found", "This home has no such device.")


def _devices(call: Call, ids: list[str]) -> list[Json]:
    """Those that this home has, in the same order."""
    if call.home["rehomed"]:
        return []
    told = call.ask("cloud/readings", deviceIds=ids)
    records = {each["deviceId"]: each for each in (*_own_record(call), *told["devices"])}
    common = call.place | call.dates() | {"firmwareChannel": "STABLE", "features": []}
    common |= dict.fromkeys(("currentUnitId", "deletedAt", "settings", "currentUnit", "reported"))
    found = []
    for record in (records[each] for each in ids if each in records):
        shown = thing(call, record, told["fields"].get(record["deviceId"]), told["capabilities"])
        own = _as_device(call, record, shown) if record["protocol"] else _as_hub(call, shown)
        liveness = shown["liveness"]
        found.append(
            common
            | {name: shown[name] for name in ("id", "name", "roomId")}
            | {"status": _STATUSES[liveness["state"]], "lastSeen": liveness["lastSeen"]}
            | {"liveness": liveness, "thing": shown}
            | own
        )
    return found


def _as_device(call: Call, record: Json, shown: Json) -> Json:
    protocol = {"zigbee": "ZIGBEE", "matter": "MATTER"}.get(record["protocol"])
    return {
        "kind": "SENSOR" if shown["category"] == "sensor" else "OTHER",
        "capabilities": flags_of(record["capabilities"]),
        "parentDeviceId": call.home["hubId"],
        "protocol": "THREAD" if record["network"] == "thread" else protocol,
        "protocolId": record["address"],
    }


def _as_hub(call: Call, shown: Json) -> Json:
    """It also makes the hub's thing its own."""
    home = call.home
    shown |= {"kind": "device", "category": "hub", "icon": "hub"}
    if home["firmware"] is not None:
        now = call.date(home["now"])
        shown["liveness"] |= {"state": "online", "lastSeen": now, "secondsSinceLastSeen": 0}
    unit = {"id": home["hubId"], "deviceId": home["hubId"], "serial": home["name"]}
    unit |= {"model": "hubemu", "firmware": home["firmware"], "macAddress": home["mac"]}
    unit |= {"installedAt": call.date(0), "removedAt": None, "removedReason": None}
    own = {"kind": "HUB", "capabilities": ["HUB"], "currentUnitId": unit["id"], "currentUnit": unit}
    return own | dict.fromkeys(("parentDeviceId", "protocol", "protocolId"))
