"""The types of the Matter attributes that the hub follows, between TLV and plain values."""

from math import isfinite

from . import tlv

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ValueType:
    def plain(self, decoded: "Any") -> "Any":
        """None for null, and for a value of another type or range, which could mean anything."""
        return None

    def encodable(self, value: int) -> "Any":
        return value


class Boolean(ValueType):
    def plain(self, decoded: "Any") -> "Any":
        return decoded if type(decoded) is bool else None


class Unsigned(ValueType):
    def __init__(self, maximum: int) -> None:
        self._maximum = maximum

    def plain(self, decoded: "Any") -> "Any":
        return decoded if type(decoded) is int and decoded <= self._maximum else None


class Signed(ValueType):
    def __init__(self, bits: int) -> None:
        self._bound = 1 << bits - 1

    def plain(self, decoded: "Any") -> "Any":
        fits = type(decoded) is tlv.Signed and abs(decoded.value) < self._bound
        return decoded.value if fits else None

    def encodable(self, value: int) -> "Any":
        return tlv.Signed(value)


class Single(ValueType):
    def plain(self, decoded: "Any") -> "Any":
        return decoded.value if type(decoded) is tlv.Single and isfinite(decoded.value) else None


class Member(ValueType):
    """One field of a structure."""

    def __init__(self, tag: int, value_type: ValueType) -> None:
        self._tag = tag
        self._type = value_type

    def plain(self, decoded: "Any") -> "Any":
        return self._type.plain(decoded.get(self._tag)) if type(decoded) is dict else None


def decoded(data: "bytes | None") -> "Any":
    """None where a status came instead of a value, or the value is not TLV."""
    try:
        return None if data is None else tlv.decode(data)
    except tlv.TlvError:
        return None
