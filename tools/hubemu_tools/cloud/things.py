"""A device and the hub's belief of it, in the vendor's words."""

from collections.abc import Collection

from .calls import Call, Json

# In the order in which they decide what a device with several is.
_CATEGORIES = (
    "lock",
    "thermostat",
    "cover",
    "light",
    "fan",
    "switch",
    "button",
    "sensor",
    "energy",
)
_FLAGS = (*_CATEGORIES, "battery")
_PRIMITIVES = {"boolean": "toggle", "string": "select", "object": "color"}


def categories_of(capabilities: Collection[str]) -> list[str]:
    families = {_family(name) for name in capabilities}
    return [each for each in _CATEGORIES if each in families] or ["other"]


def flags_of(capabilities: Collection[str]) -> list[str]:
    families = {_family(name) for name in capabilities}
    return [each.upper() for each in _FLAGS if each in families]


def thing(call: Call, record: Json, fields: list[Json] | None, table: list[Json]) -> Json:
    """`fields` is None if the hub cannot tell."""
    state: dict[str, Json] = {}
    heard = [each for each in fields or () if "value" in each]
    for field in heard:
        state.setdefault(field["capability"], {})[field["key"]] = field["value"]
    age = min((each["ageMs"] / 1000 for each in heard), default=None)
    last_seen = None if age is None else call.date(call.home["now"] - age)
    if call.home["firmware"] is None:
        presence = "offline"
    elif any(each["freshness"] == "known" for each in heard):
        presence = "online"
    else:
        presence = "offline" if heard else "not_heard_from"
    category = categories_of(record["capabilities"])[0]
    rows = (row for row in table if row["capability"] in record["capabilities"])
    return {
        "id": record["deviceId"],
        "kind": "endpoint",
        "name": record["name"],
        "roomId": record["roomId"],
        "category": category,
        "icon": category,
        "capabilities": [_capability(row, record) for row in rows],
        "state": state,
        "stateUpdatedAt": last_seen,
        "liveness": {
            "state": presence,
            "lastSeen": last_seen,
            "secondsSinceLastSeen": age,
            "windowSeconds": 2 * record["intervalMs"] // 1000,
        },
        "settings": {},
    }


def _capability(row: Json, record: Json) -> Json:
    name = row["capability"]
    fields = [each for each in row["fields"] if each["key"] in record["capabilities"][name]]
    controls = [
        _control(each, "command" in each and f"{name}.{each['key']}" not in record["readOnly"])
        | {"order": order, "group": "diagnostic" if name == "battery" else "primary"}
        for order, each in enumerate(fields)
    ]
    heading = {"id": name, "version": 1, "label": row["title"], "icon": _family(name)}
    return heading | {"controls": controls, "roomActions": []}


def _control(field: Json, writable: bool) -> Json:
    schema = field.get("schema", {})
    primitive = _PRIMITIVES.get(schema.get("type"), "slider") if writable else "reading"
    options = [{"value": each, "label": each} for each in schema.get("enum", ())]
    optional = {
        "unit": field.get("unit"),
        "min": schema.get("minimum"),
        "max": schema.get("maximum"),
        "options": options or None,
    }
    return {
        "key": field["key"],
        "label": field["key"],
        "primitive": primitive if schema else "button",
        "readable": bool(schema),
        "writable": writable,
        "binding": "state",
    } | {name: value for name, value in optional.items() if value is not None}


def _family(capability: str) -> str:
    return capability.partition(".")[0]
