"""Zigbee Cluster Library frames: the header, typed values, and the global commands that we use."""

import math
import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .wire import LONGEST_MESSAGE, Malformed, unpack

CLUSTER_SPECIFIC, MANUFACTURER_SPECIFIC, FROM_SERVER, NO_DEFAULT_RESPONSE = 0x01, 0x04, 0x08, 0x10

READ, READ_RESPONSE = 0x00, 0x01
WRITE, WRITE_RESPONSE = 0x02, 0x04
CONFIGURE_REPORTING, CONFIGURE_REPORTING_RESPONSE = 0x06, 0x07
REPORT, DEFAULT_RESPONSE = 0x0A, 0x0B
STOP_REPORTING = 0xFFFF

SUCCESS = 0x00
MALFORMED_COMMAND = 0x80
UNSUPPORTED_COMMAND = 0x81
UNSUPPORTED_ATTRIBUTE = 0x86
INVALID_VALUE = 0x87
READ_ONLY = 0x88
INSUFFICIENT_SPACE = 0x89
NOT_FOUND = 0x8B
UNREPORTABLE_ATTRIBUTE = 0x8C
INVALID_DATA_TYPE = 0x8D
UNSUPPORTED_CLUSTER = 0xC3

BOOL, MAP8, MAP16, MAP32 = 0x10, 0x18, 0x19, 0x1B
UINT8, UINT16, UINT24, UINT32, UINT48 = 0x20, 0x21, 0x22, 0x23, 0x25
INT16, ENUM8, ENUM16, FLOAT = 0x29, 0x30, 0x31, 0x39
OCTETS, STRING, EUI64 = 0x41, 0x42, 0xF0

GROUPS, IAS_ZONE = 0x0004, 0x0500
ZONE_STATUS, CIE_ADDRESS = 0x0002, 0x0010
ZONE_STATUS_CHANGED = ZONE_ENROLL_RESPONSE = 0x00

# Type: size, whether it is signed, and the value that means "no value".
_INTEGERS: dict[int, tuple[int, bool, int | None]] = {
    BOOL: (1, False, 0xFF),
    ENUM8: (1, False, 0xFF),
    ENUM16: (2, False, 0xFFFF),
    EUI64: (8, False, 2**64 - 1),
    **{MAP8 + n - 1: (n, False, None) for n in range(1, 9)},
    **{UINT8 + n - 1: (n, False, 256**n - 1) for n in range(1, 9)},
    **{INT16 + n - 2: (n, True, -(256**n // 2)) for n in range(1, 9)},
}
_ID_AND_BYTE = struct.Struct("<HB")
_REPORTING = struct.Struct("<BHBHH")
_FLOAT = struct.Struct("<f")


class Frame(NamedTuple):
    control: int
    sequence: int
    command: int
    body: bytes


class Reporting(NamedTuple):
    attribute: int
    type: int
    min_interval_s: int
    max_interval_s: int
    change: float = 0


def encode(control: int, sequence: int, command: int, body: bytes) -> bytes:
    return bytes((control, sequence, command)) + body


def decode(message: bytes) -> Frame:
    start = 3 if message and message[0] & MANUFACTURER_SPECIFIC else 1
    if len(message) < start + 2:
        raise Malformed("truncated ZCL header")
    return Frame(message[0], message[start], message[start + 1], message[start + 2 :])


def in_messages(records: Iterable[bytes], header_size: int = 3) -> list[bytes]:
    """The records, joined into bodies that need no fragmenting. There is at least one."""
    bodies = [b""]
    for record in records:
        if bodies[-1] and header_size + len(bodies[-1]) + len(record) > LONGEST_MESSAGE:
            bodies.append(b"")
        bodies[-1] += record
    return bodies


def integer_range(zcl_type: int) -> range | None:
    if zcl_type not in _INTEGERS:
        return None
    size, signed, _ = _INTEGERS[zcl_type]
    lowest = -(256**size // 2) if signed else 0
    return range(lowest, lowest + 256**size)


def encode_value(zcl_type: int, value: Any) -> bytes:
    if zcl_type in _INTEGERS:
        size, signed, nothing = _INTEGERS[zcl_type]
        number: int = nothing or 0 if value is None else value
        return number.to_bytes(size, "little", signed=signed)
    if zcl_type == FLOAT:
        return _FLOAT.pack(math.nan if value is None else value)
    octets: bytes = value.encode() if zcl_type == STRING else value
    return bytes((len(octets),)) + octets


def decode_value(zcl_type: int, data: bytes, offset: int) -> tuple[Any, int]:
    """The value, None for "no value", and the offset after it."""
    if zcl_type in _INTEGERS:
        size, signed, nothing = _INTEGERS[zcl_type]
        number = int.from_bytes(_take(data, offset, size), "little", signed=signed)
        return None if number == nothing else number, offset + size
    if zcl_type == FLOAT:
        (real,) = unpack(_FLOAT, data, offset)
        return real if math.isfinite(real) else None, offset + _FLOAT.size
    if zcl_type not in (OCTETS, STRING):
        raise Malformed(f"ZCL type {zcl_type:#04x}")
    size = _take(data, offset, 1)[0]
    if size == 0xFF:
        return None, offset + 1
    octets = _take(data, offset + 1, size)
    return octets.decode(errors="replace") if zcl_type == STRING else octets, offset + 1 + size


def encode_record(attribute: int, zcl_type: int, value: Any) -> bytes:
    """One attribute of a report or a write."""
    return _ID_AND_BYTE.pack(attribute, zcl_type) + encode_value(zcl_type, value)


def decode_records(body: bytes) -> Iterator[tuple[int, int, Any]]:
    offset = 0
    while offset < len(body):
        attribute, zcl_type = unpack(_ID_AND_BYTE, body, offset)
        value, offset = decode_value(zcl_type, body, offset + _ID_AND_BYTE.size)
        yield attribute, zcl_type, value


def encode_read_result(attribute: int, zcl_type: int | None, value: Any = None) -> bytes:
    """With no type, says that there is no such attribute."""
    if zcl_type is None:
        return _ID_AND_BYTE.pack(attribute, UNSUPPORTED_ATTRIBUTE)
    head = _ID_AND_BYTE.pack(attribute, SUCCESS) + bytes((zcl_type,))
    return head + encode_value(zcl_type, value)


def decode_read_results(body: bytes) -> Iterator[tuple[int, int, Any]]:
    """Only the attributes that the device has."""
    offset = 0
    while offset < len(body):
        attribute, status = unpack(_ID_AND_BYTE, body, offset)
        offset += _ID_AND_BYTE.size
        if status == SUCCESS:
            zcl_type = _take(body, offset, 1)[0]
            value, offset = decode_value(zcl_type, body, offset + 1)
            yield attribute, zcl_type, value


def encode_reporting(wanted: Reporting) -> bytes:
    head = _REPORTING.pack(0, *wanted[:4])
    return head + encode_value(wanted.type, wanted.change) if is_analog(wanted.type) else head


def decode_reportings(body: bytes) -> Iterator[Reporting]:
    offset = 0
    while offset < len(body):
        direction, attribute, zcl_type, shortest, longest = unpack(_REPORTING, body, offset)
        if direction:
            raise Malformed("a device receives no reports")
        offset, change = offset + _REPORTING.size, None
        if is_analog(zcl_type):
            change, offset = decode_value(zcl_type, body, offset)
        yield Reporting(attribute, zcl_type, shortest, longest, change or 0)


def is_analog(zcl_type: int) -> bool:
    return UINT8 <= zcl_type < ENUM8 or zcl_type == FLOAT


def _take(data: bytes, offset: int, size: int) -> bytes:
    if len(data) < offset + size:
        raise Malformed("truncated ZCL value")
    return data[offset : offset + size]
