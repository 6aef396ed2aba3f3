"""A download's values, which have no types, as the model's plain values and back."""

import binascii
from base64 import b64decode, b64encode
from struct import pack, unpack
from typing import Any
from unicodedata import normalize

from ...matter.model import BadValue, DataType, Field, List, Struct, WrongType
from ...matter.model.names import Directory
from ..numbers import as_number

REDACTED = "**REDACTED**"
_OLD_FIELD_NAMES = {"type": "DeviceType"}
_LARGEST_SINGLE = 3e38


def typed(wanted: DataType, given: Any, strict: bool = False) -> Any:
    """A `BadValue` if it cannot travel as that type. Real devices break constraints, and may.

    Unless `strict`, a structure's field that does not fit is taken for missing.
    """
    if given is None and wanted.nullable:
        return None
    if isinstance(wanted, List):
        if not isinstance(given, list):
            raise WrongType("is not a list")
        return [typed(wanted.entry, each, strict) for each in given]
    if isinstance(wanted, Struct):
        return _structure(wanted, given, strict)
    if wanted.kind == "any":
        return _untyped(given)
    if given == REDACTED:
        raise WrongType("is redacted")
    if wanted.kind == "bytes":
        given = as_bytes(given) if isinstance(given, str) else given
    elif wanted.kind == "string":
        given = normalize("NFC", given) if isinstance(given, str) else given
    elif wanted.kind == "bool":
        given = bool(as_number(given)) if as_number(given) in (0, 1) else given
    else:
        given = as_number(given)
    wanted.to_tlv(given)
    return float(given) if wanted.kind == "float" else given


def as_json(held: DataType, value: Any) -> Any:
    """What `typed` reads back."""
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, list):
        return [as_json(held.entry if isinstance(held, List) else held, each) for each in value]
    if isinstance(value, dict) and isinstance(held, Struct):
        fields = ((held.by_name[name], each) for name, each in value.items())
        return {str(field.id): as_json(field.type, each) for field, each in fields}
    if isinstance(value, dict):
        return {str(tag): as_json(held, each) for tag, each in value.items()}
    return value


def as_bytes(text: object) -> bytes | None:
    """None if it is not base64."""
    try:
        return b64decode(text, validate=True) if isinstance(text, str) else None
    except (binascii.Error, ValueError):
        return None


def guessed_type(given: Any) -> str:
    """Of a value for which the standard gives none."""
    if isinstance(given, bool):
        return "bool"
    if isinstance(given, int):
        return "int64" if given < 0 else "uint64"
    if isinstance(given, float):
        is_single = abs(given) < _LARGEST_SINGLE and unpack("f", pack("f", given))[0] == given
        return "single" if is_single else "double"
    if isinstance(given, str):
        return "octstr" if as_bytes(given) else "string"
    return "any"


def _structure(wanted: Struct, given: Any, strict: bool) -> dict[str, Any]:
    """A field that is mandatory but missing gets its default. One that is unknown is left out."""
    if not isinstance(given, dict):
        raise WrongType("is not a structure")
    by_name: Directory[Field] = Directory("field", {}, wanted.by_name.items())
    members = {}
    for key, member in given.items():
        field = wanted.fields.get(_tag(key)) or by_name.find(key)
        if field := field or by_name.find(_OLD_FIELD_NAMES.get(key)):
            members[field.id] = member
    if given and not members:  # As where Home Assistant recorded why a read failed.
        raise WrongType("is another structure")
    value = {}
    for tag, field in wanted.fields.items():
        try:
            value[field.name] = typed(field.type, members[tag], strict)
        except (KeyError, BadValue):
            is_absent = members.get(tag) is None and field.conformance.text != "M"
            if strict and tag in members and not is_absent:
                raise
            if field.conformance.text == "M":
                value[field.name] = field.type.fit(field.default)
    return value


def _untyped(given: Any) -> Any:
    if isinstance(given, list):
        return [_untyped(each) for each in given]
    if isinstance(given, dict):
        return {_tag(key): _untyped(each) for key, each in given.items() if _tag(key) >= 0}
    if isinstance(given, str):
        return as_bytes(given) or given.encode(errors="replace").decode()
    if isinstance(given, int) and not -(2**63) <= given < 2**64:
        raise WrongType("is too wide")
    return given


def _tag(key: str) -> int:
    return int(key) if key.isdecimal() and len(key) <= 3 and int(key) <= 0xFF else -1
