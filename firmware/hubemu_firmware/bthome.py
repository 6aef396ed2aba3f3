"""Decodes a BTHome v2 advert. The format is at https://bthome.io/format."""

from .capabilities import CAPABILITIES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .capability_model import Field

PACKET_ID = 0x00
PROBLEM = 0x26

_SERVICE_DATA = b"\x16\xd2\xfc"
_VERSION_AND_ENCRYPTION, _PLAIN_VERSION_2 = 0xE1, 0x40
_MAC_INCLUDED = 0x02
_COMMAND, _TEXT, _RAW = 0x3B, 0x53, 0x54
# An object does not carry its size, so even those that the hub skips must be known. By ID, with
# 16 to a group. 0 is for an unknown ID, or an object that has a length byte.
_SIZES = (
    b"1122332221332221" b"1122211111111111" b"1111111111111111" b"0000000000102242"
    b"2232221222234444" b"4220042111244222" b"124411"
)  # fmt: skip


def objects_in(advert: bytes) -> "dict[int, bytes] | None":
    """By ID, the first of each, up to any that is unknown. None unless it is unencrypted BTHome."""
    data = _service_data(advert)
    if not data or data[0] & _VERSION_AND_ENCRYPTION != _PLAIN_VERSION_2:
        return None
    objects: dict[int, bytes] = {}
    at = 7 if data[0] & _MAC_INCLUDED else 1
    while at + 1 < len(data):
        object_id, size = data[at], _size(data[at], data[at + 1])
        end = at + 1 + size
        if not size or end > len(data):
            break
        objects.setdefault(object_id, data[at + 1 : end])
        at = end
    return objects


def values_in(objects: "dict[int, bytes]") -> "dict[Field, Any]":
    values: dict[Field, Any] = {}
    for capability in CAPABILITIES:
        for field in capability.fields:
            for object_id, decode in field.bthome:
                if object_id in objects and field not in values:
                    values[field] = decode(objects[object_id])
    return values


def _service_data(advert: bytes) -> bytes:
    at = 0
    while at < len(advert) and advert[at]:
        end = at + 1 + advert[at]
        if advert[at + 1 : at + 4] == _SERVICE_DATA and end <= len(advert):
            return advert[at + 4 : end]
        at = end
    return b""


def _size(object_id: int, first: int) -> int:
    if object_id in (_TEXT, _RAW):
        return 1 + first
    if object_id == _COMMAND:
        return 2 + (first & 0x1F)
    return _SIZES[object_id] - ord("0") if object_id < len(_SIZES) else 0
