"""Reads the tools, arguments, results and errors that a scenario names."""

from typing import Any
from uuid import UUID

from hubemu import Hub
from hubemu.document import Item
from hubemu.spelling import folded

from .. import reading
from ..adapter.catalogue import assumed_catalogue, our_schemas
from .device_values import plain_value
from .stage import Json

REFUSALS = (
    "invalid_argument",
    "unknown_device",
    "unsupported",
    "wrong_home",
    "wrong_epoch",
    "effect_expired",
    "effect_replayed",
    "inventory_changed",
    "stale_handle",
    "forbidden_path",
    "busy",
)


def hub_spelling(tool: str) -> str:
    return assumed_catalogue(True).hub_name(tool)


def read_tool(item: Item) -> str:
    tool = hub_spelling(item.text("tool"))
    return tool if tool in our_schemas() else item.choice("tool", our_schemas())


def read_arguments(item: Item, schema: Json, hub: Hub) -> Any:
    """Typed as the schema says. A `deviceId` may be given as the device's name."""
    if reading.is_list(item):
        return [read_arguments(each, schema.get("items", {}), hub) for each in item.value]
    if "enum" in schema:
        return item.choice("value", schema["enum"])
    if schema.get("type") != "object":
        return item.text("This argument") if schema.get("type") == "string" else item.scalar("This")
    fields = reading.fields_of(item, "argument", schema["properties"])
    arguments = {
        name: read_arguments(given, schema["properties"][name], hub)
        for name, given in fields.items()
        if name != "value"
    }
    if "value" in fields:
        field = f"{arguments.get('capability')}.{arguments.get('key')}"
        arguments["value"] = plain_value(fields["value"], field)
    if "deviceId" in fields and not _is_uuid(arguments["deviceId"]):
        arguments["deviceId"] = reading.device(fields["deviceId"], hub).id
    return arguments


def read_pattern(item: Item) -> Any:
    """Part of a result. Its single values stay items, as only the result tells their types."""
    if item.is_mapping:
        return {key.value: read_pattern(each) for key, each in reading.some_entries(item, "This")}
    return [read_pattern(each) for each in item.value] if reading.is_list(item) else item


def has_part(whole: Any, part: Any) -> bool:
    """A mapping may have more keys than the part, and a list more entries, in any order."""
    if isinstance(part, dict):
        if not isinstance(whole, dict):
            return False
        members = {folded(name): value for name, value in whole.items()}
        return all(has_part(members.get(folded(name)), each) for name, each in part.items())
    if isinstance(part, list):
        if not isinstance(whole, list) or not part:
            return bool(whole == part)
        return all(any(has_part(entry, each) for entry in whole) for each in part)
    if isinstance(part, Item):
        part = part.value if isinstance(whole, str) else part.scalar("This")
    if isinstance(whole, str) and isinstance(part, str):
        return folded(whole) == folded(part)
    return bool(whole == part) and isinstance(whole, bool) == isinstance(part, bool)


def _is_uuid(text: Any) -> bool:
    try:
        UUID(str(text))
    except ValueError:
        return False
    return True
