"""Turns `capability.key=VALUE`, as typed, into the `write` of an action."""

from typing import Any

from hubemu.errors import HubError, ToolError
from hubemu.spelling import choose
from hubemu_firmware.errors import Refusal
from hubemu_firmware.schema import check, describe

from .adapter.jsonrpc import Json
from .adapter.repair import repair
from .capabilities import writable_fields

_SWITCH_WORDS = {"on": True, "off": False}


def parse_write(assignment: str, readings: list[Json]) -> Json:
    """`readings` are the device's fields, which show what it has. Pressed keys have none."""
    keys = {(each["capability"], each["key"]) for each in readings}
    capabilities = {capability for capability, _ in keys}
    fields = {
        name: field
        for name, field in writable_fields().items()
        if (field["capability"], field["key"]) in keys
        or (field["command"] == "press" and field["capability"] in capabilities)
    }
    if not fields:
        raise HubError("This device takes no actions.")
    typed_name, has_value, text = assignment.partition("=")
    if typed_name in writable_fields() and typed_name not in fields:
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


def _parse_value(schema: Json, text: str) -> Any:
    if schema["type"] == "boolean" and text.lower() in _SWITCH_WORDS:
        return _SWITCH_WORDS[text.lower()]
    if schema["type"] == "object" and not text.lstrip().startswith("{"):
        parts = text.split(",")
        if len(parts) == len(schema["properties"]):
            return repair(schema, dict(zip(schema["properties"], parts, strict=True)))
    return repair(schema, text)
