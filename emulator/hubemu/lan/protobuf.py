"""As much of protobuf as the native API needs: messages described by tables, held as dicts."""

import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from hubemu.lan.backend import Fields

_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5
_FIXED_SIZES = {_FIXED32: 4, _FIXED64: 8}
_BYTES = {number: bytes((number,)) for number in range(256)}
_UINT32 = struct.Struct("<I")
_FLOAT = struct.Struct("<f")


class DecodeError(ValueError):
    """The bytes are not a valid message."""


def varint(number: int) -> bytes:
    data = b""
    while number > 0x7F:
        data += _BYTES[number & 0x7F | 0x80]
        number >>= 7
    return data + _BYTES[number]


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Return the number at an offset, and the offset after it."""
    number = shift = 0
    for byte in data[at : at + 10]:
        at += 1
        if byte < 0x80:
            return number | byte << shift, at
        number |= (byte & 0x7F) << shift
        shift += 7
    raise DecodeError("unfinished varint")


def _read_value(data: bytes, at: int, wire_type: int) -> tuple[int | bytes, int]:
    if wire_type == _VARINT:
        return read_varint(data, at)
    if wire_type == _SIZED:
        size, at = read_varint(data, at)
    elif wire_type in _FIXED_SIZES:
        size = _FIXED_SIZES[wire_type]
    else:
        raise DecodeError(f"unknown wire type {wire_type}")
    if at + size > len(data):
        raise DecodeError("field runs past the end")
    return data[at : at + size], at + size


def _sized(data: bytes) -> bytes:
    return varint(len(data)) + data


def _write_uint32(number: int) -> bytes:
    if not 0 <= number < 1 << 32:
        raise ValueError(f"{number} does not fit a uint32")
    return varint(number)


def _write_int32(number: int) -> bytes:
    if not -(1 << 31) <= number < 1 << 31:
        raise ValueError(f"{number} does not fit an int32")
    return varint(number % (1 << 64))


def _read_int32(number: int) -> int:
    return (number + (1 << 31)) % (1 << 32) - (1 << 31)


def _write_float(number: float) -> bytes:
    try:
        return _FLOAT.pack(number)
    except OverflowError:
        return _FLOAT.pack(math.copysign(math.inf, number))


def _read_string(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise DecodeError("string is not UTF-8") from None


class Kind(NamedTuple):
    """A field's type. `read` is given a varint's number or any other field's bytes."""

    name: str
    wire_type: int
    zero: Callable[[], Any]
    write: Callable[[Any], bytes]
    read: Callable[[Any], Any]
    repeated: bool = False


BOOL = Kind("bool", _VARINT, bool, lambda flag: b"\1" if flag else b"\0", bool)
UINT32 = Kind("uint32", _VARINT, int, _write_uint32, lambda number: number & 0xFFFFFFFF)
INT32 = Kind("int32", _VARINT, int, _write_int32, _read_int32)
ENUM = INT32._replace(name="enum")
FIXED32 = Kind("fixed32", _FIXED32, int, _UINT32.pack, lambda data: _UINT32.unpack(data)[0])
FLOAT = Kind("float", _FIXED32, float, _write_float, lambda data: _FLOAT.unpack(data)[0])
STRING = Kind("string", _SIZED, str, lambda text: _sized(text.encode()), _read_string)
BYTES = Kind("bytes", _SIZED, bytes, _sized, bytes)
UNDECODED_STRING = BYTES._replace(name="string")


class Message:
    """A message type: its id on the wire (0 if only ever nested), its name and its fields."""

    def __init__(self, type_id: int, name: str, /, **fields: tuple[int, Kind]) -> None:
        self.id = type_id
        self.name = name
        self.fields = fields
        self._names = {number: field for field, (number, _) in fields.items()}
        self._tags = {
            field: varint(number << 3 | kind.wire_type) for field, (number, kind) in fields.items()
        }

    def encode(self, values: Fields) -> bytes:
        """Zero values are left out. A field that the table lacks raises ValueError."""
        parts = []
        for field, value in values.items():
            tag = self._tags.get(field)
            if tag is None:
                raise ValueError(f"{self.name} has no field {field!r}")
            if value:
                kind = self.fields[field][1]
                if kind.repeated:
                    parts += [tag + kind.write(item) for item in value]
                else:
                    parts.append(tag + kind.write(value))
        return b"".join(parts)

    def decode(self, data: bytes) -> dict[str, Any]:
        """Return every field, absent ones as zero. Unknown fields are skipped."""
        values = {field: kind.zero() for field, (_, kind) in self.fields.items()}
        at = 0
        while at < len(data):
            tag, at = read_varint(data, at)
            if not 8 <= tag < 1 << 32:
                raise DecodeError("field number out of range")
            value, at = _read_value(data, at, tag & 7)
            field = self._names.get(tag >> 3)
            if field is None:
                continue
            kind = self.fields[field][1]
            if tag & 7 != kind.wire_type:
                if kind.repeated and tag & 7 == _SIZED and isinstance(value, bytes):
                    values[field] += _unpack(value, kind)
            elif kind.repeated:
                values[field].append(kind.read(value))
            else:
                values[field] = kind.read(value)
        return values


def _unpack(data: bytes, kind: Kind) -> list[Any]:
    items = []
    at = 0
    while at < len(data):
        value, at = _read_value(data, at, kind.wire_type)
        items.append(kind.read(value))
    return items


def nested(message: Message) -> Kind:
    return Kind(
        "message",
        _SIZED,
        lambda: message.decode(b""),
        lambda values: _sized(message.encode(values)),
        message.decode,
    )


def repeated(kind: Kind) -> Kind:
    return kind._replace(zero=list, repeated=True)
