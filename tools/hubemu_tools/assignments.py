"""Turns `capability.key=VALUE`, as typed, into the `write` of an action or a device's state."""

from collections.abc import Iterable
from typing import Any

from hubemu.errors import HubError, ToolError
from hubemu.spelling import choose
from hubemu_firmware.errors import Refusal
from hubemu_firmware.schema import check, describe

from .adapter.jsonrpc import Json
from .adapter.repair import repair

_SWITCH_WORDS = {"on": True, "off": False}


def parse_write(assignment: str, readings: list[Json], writable: dict[str, Json]) -> Json:
    """`readings` are the device's fields, which show what it has. Pressed keys have none."""
    keys = {(each["capability"], each["key"]) for each in readings}
    capabilities = {capability for capability, _ in keys}
    fields = {
        name: field
        for name, field in writable.items()
        if (field["capability"], field["key"]) in keys
        or (field["command"] == "press" and field["capability"] in capabilities)
    }
    if not fields:
        raise HubError("This device takes no actions.")
    typed_name, has_value, text = assignment.partition("=")
    if typed_name in writable and typed_name not in fields:
        raise HubError(f"This device has no {typed_name}. Choose from {', '.join(fields)}.")
    name = choose("action", typed_name, fields)
    field = fields[name]
    write = {member: field[member] for member in ("command", "capability", "key")}
    if field["command"] == "press":
        if has_value:
            raise HubError(f"{name} takes no value.")
        return write
    if not has_value:
        raise HubError(f"{name} needs a value: {name}=VALUE ({describe(field['schema'])}).")
    try:
        # The hub's own check, made early so that one bad value stops all the assignments.
        return write | {"value": check(field["schema"], _parse_value(field["schema"], text), name)}
    except Refusal as refusal:
        raise ToolError(refusal.body) from None


def parse_state(assignments: Iterable[str], state: dict[str, Json]) -> dict[str, Json]:
    """Values by capability and key. The device's present `state` shows their names and types."""
    keys = {
        f"{capability}.{key}": (capability, key)
        for capability in state
        for key in state[capability]
    }
    parsed: dict[str, Json] = {}
    for assignment in assignments:
        typed_name, has_value, text = assignment.partition("=")
        name = choose("key", typed_name, keys)
        if not has_value:
            raise HubError(f"{name} needs a value: {name}=VALUE.")
        capability, key = keys[name]
        parsed.setdefault(capability, {})[key] = parse_like(state[capability][key], text)
    return parsed


def parse_like(example: object, text: str) -> Any:
    """A value of the example's type, or None for `null`. What is neither stays text."""
    return None if text.lower() == "null" else _parse_value(_schema_like(example), text)


def _schema_like(example: object) -> Json:
    if isinstance(example, dict):
        properties = {name: _schema_like(each) for name, each in example.items()}
        return {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": {bool: "boolean", str: "string"}.get(type(example), "number")}


def _parse_value(schema: Json, text: str) -> Any:
    if schema["type"] == "boolean" and text.lower() in _SWITCH_WORDS:
        return _SWITCH_WORDS[text.lower()]
    if schema["type"] == "object" and not text.lstrip().startswith("{"):
        parts = text.split(",")
        if len(parts) == len(schema["properties"]):
            return repair(schema, dict(zip(schema["properties"], parts, strict=True)))
    return repair(schema, text)
