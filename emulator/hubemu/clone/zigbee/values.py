"""The types of attributes, and which values they can hold."""

import math
from functools import cache
from pathlib import Path

import msgspec

from ...zigbee import zcl
from .product import Value

_LONGEST_TEXT = 64
_LARGEST_FLOAT = 3.4e38
_INT32 = 0x2B
_GLOBAL = {0xFFFD: zcl.UINT16, 0xFFFE: zcl.ENUM8}  # Any cluster's revision and reporting status.
_GUESSES = (zcl.UINT8, zcl.UINT16, zcl.UINT32, zcl.INT16, _INT32)

# As zigpy names them.
TYPES_BY_NAME = {
    "bool": zcl.BOOL,
    "enum8": zcl.ENUM8,
    "enum16": zcl.ENUM16,
    "single": zcl.FLOAT,
    **{f"map{8 * size}": zcl.MAP8 + size - 1 for size in range(1, 9)},
    **{f"uint{8 * size}": zcl.UINT8 + size - 1 for size in range(1, 9)},
    **{f"int{8 * size}": zcl.INT16 + size - 2 for size in range(1, 9)},
}


class _Table(msgspec.Struct):
    clusters: dict[int, dict[int, int]]


@cache
def _table() -> dict[int, dict[int, int]]:
    data = Path(__file__).with_name("attributes.json").read_bytes()
    return msgspec.json.decode(data, type=_Table).clusters


def _row(cluster: int, attribute: int) -> int | None:
    """Its type, negated if it can be written."""
    return _GLOBAL.get(attribute) or _table().get(cluster, {}).get(attribute)


def is_standard(cluster: int) -> bool:
    return cluster in _table()


def standard_type(cluster: int, attribute: int) -> int | None:
    """None for a vendor's attribute."""
    return abs(_row(cluster, attribute) or 0) or None


def is_writable(cluster: int, attribute: int) -> bool:
    """Nothing tells whether a vendor's attribute is, so it is taken to be."""
    return (_row(cluster, attribute) or -1) < 0


def guessed_type(value: float) -> int | None:
    if isinstance(value, bool | float):
        return zcl.BOOL if isinstance(value, bool) else zcl.FLOAT
    return next((each for each in _GUESSES if _is_a_value(each, value)), None)


def fitted(zcl_type: int, value: object) -> Value | None:
    """The value as this type holds it, if it can. Quirks leave fractions in whole numbers."""
    if zcl_type == zcl.STRING:
        if not isinstance(value, str):
            return None
        return value.encode(errors="replace")[:_LONGEST_TEXT].decode(errors="ignore")
    if not isinstance(value, int | float) or not abs(value) < _LARGEST_FLOAT or math.isnan(value):
        return None
    if zcl_type == zcl.FLOAT:
        return float(value)
    return round(value) if round(value) in (zcl.integer_range(zcl_type) or ()) else None


def as_heard(zcl_type: int, value: Value) -> Value | None:
    """None, if it is the type's way to say that there is no value."""
    heard: Value | None = zcl.decode_value(zcl_type, zcl.encode_value(zcl_type, value), 0)[0]
    return heard


def _is_a_value(zcl_type: int, value: int) -> bool:
    return fitted(zcl_type, value) is not None and as_heard(zcl_type, value) is not None
