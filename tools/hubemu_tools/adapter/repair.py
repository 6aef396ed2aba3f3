"""Mends the arguments that models and clients get wrong, where there is only one reading."""

import re
from typing import Any

from ..capabilities import writable_fields
from .effects import EFFECT_MEMBERS
from .jsonrpc import NOT_JSON, Json, decode

_DECODED_TYPES = {
    "object": (dict,),
    "array": (list,),
    "boolean": (bool,),
    "number": (int, float),
    "integer": (int, float),
}
# What clients send for something that they mean to leave out.
BLANKS = (None, "")


def is_blank(value: object) -> bool:
    return value in BLANKS


def repair(schema: Json, value: Any) -> Any:
    """Objects and arrays come back as copies. What cannot be mended is left for the hub."""
    kind = schema.get("type")
    if type(value) is str and kind in _DECODED_TYPES:
        value = _from_text(value, kind)
    if kind == "object" and type(value) is dict:
        return _repair_members(schema, value)
    if kind == "array" and type(value) is list:
        return [repair(schema["items"], item) for item in value]
    return value


def _from_text(text: str, kind: str) -> Any:
    if kind == "integer" and re.fullmatch(r"0[xX][0-9a-fA-F]{1,8}", text):
        return int(text, 16)  # As Matter's IDs are written everywhere.
    try:
        value = decode(text.lower() if kind == "boolean" else text)
    except NOT_JSON:
        return text
    return value if type(value) in _DECODED_TYPES[kind] else text


def _repair_members(schema: Json, members: Json) -> Json:
    repaired = {}
    for name, value in members.items():
        member_schema = schema["properties"].get(name)
        if member_schema is None:
            repaired[name] = value
        elif value not in BLANKS or (name in schema["required"] and name not in EFFECT_MEMBERS):
            if name == "value":
                member_schema = _value_schema(members) or member_schema
            repaired[name] = repair(member_schema, value)
    return repaired


def _value_schema(write: Json) -> Json | None:
    """The tool's schema allows a value of any type, but each key has only one."""
    return writable_fields().get(f"{write.get('capability')}.{write.get('key')}", {}).get("schema")
