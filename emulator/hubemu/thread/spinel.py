"""Spinel frames as CPC carries them: no HDLC, and those from the radio each after a length."""

from collections.abc import Iterator
from typing import NamedTuple

from .. import __version__

CPC_ENDPOINT = 12
VERSION = (4, 3)

NOOP = 0
RESET = 1
GET = 2
SET = 3
INSERT = 4
REMOVE = 5
IS = 6
INSERTED = 7
REMOVED = 8

LAST_STATUS = 0x00
PROTOCOL_VERSION = 0x01
FIRMWARE_VERSION = 0x02
INTERFACE_TYPE = 0x03
CAPABILITIES = 0x05
HARDWARE_ADDRESS = 0x08
INTERFACE_UP = 0x41
STACK_UP = 0x42
ROLE = 0x43
MESH_LOCAL_ADDRESS = 0x61
RAW_STREAM = 0x71
NETWORK_STREAM = 0x72

OK = 0
INVALID_ARGUMENT = 3
INVALID_STATE = 4
INVALID_COMMAND = 5
PARSE_ERROR = 9
NO_MEMORY = 11
PROPERTY_NOT_FOUND = 13
NO_ACK = 17
ITEM_NOT_FOUND = 20
RESET_BY_SOFTWARE = 114

FULL_THREAD_DEVICE = 32  # Capabilities.
RADIO_ONLY = 34

THREAD_INTERFACE = 3
DETACHED = 0
LEADER = 3

UNANSWERED = 0  # The transaction of a frame that is no request, or that wants no reply.

_FLAG = 0x80
_MAX_PACKED_BYTES = 3


class Frame(NamedTuple):
    transaction: int
    command: int
    property: int | None
    value: bytes


def encode(transaction: int, command: int, property_id: int, value: bytes = b"") -> bytes:
    return bytes((_FLAG | transaction, command)) + packed(property_id) + value


def packed(number: int) -> bytes:
    """Seven bits to a byte, the lowest first."""
    return (
        bytes((number,)) if number < 0x80 else bytes((number & 0xFF | 0x80,)) + packed(number >> 7)
    )


def firmware_version(name: str) -> bytes:
    """Clients cut it at the semicolons."""
    return f"{name}/{__version__}; EFR32 model\0".encode()


def decode(data: bytes) -> Frame | None:
    """None for what is not a frame on the first interface."""
    if not data or data[0] & 0xF0 != _FLAG:
        return None
    command, at = _unpacked(data, 1)
    if command is None:
        return None
    property_id, at = _unpacked(data, at)
    return Frame(data[0] & 0x0F, command, property_id, data[at:])


def with_length(packet: bytes) -> bytes:
    return len(packet).to_bytes(2, "little") + packet


def packet_in(value: bytes) -> bytes:
    """What follows the packet in a stream's value is metadata."""
    return value[2 : 2 + int.from_bytes(value[:2], "little")]


def to_message(frame: bytes) -> bytes:
    return len(frame).to_bytes(2, "big") + frame


def frames_in(message: bytes) -> Iterator[Frame]:
    at = 0
    while at < len(message):
        start = at + 2
        at = start + int.from_bytes(message[at:start], "big")
        if at <= len(message) and (frame := decode(message[start:at])):
            yield frame


def _unpacked(data: bytes, at: int) -> tuple[int | None, int]:
    number = 0
    for index, byte in enumerate(data[at : at + _MAX_PACKED_BYTES]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    return None, len(data)
