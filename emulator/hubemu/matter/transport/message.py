"""The two headers of a message: one in clear, and the protocol's, which a session encrypts."""

from struct import Struct
from struct import error as TooShort
from typing import NamedTuple

MAX_DATAGRAM = 1232
TAG_SIZE = 16

SECURE_CHANNEL = 0x0000
STANDALONE_ACK = 0x10

# Message flags. The upper half is the version, which is 0.
_VERSION = 0xF0
_HAS_SOURCE = 0x04
_TO_GROUP = 0x02
_HAS_DESTINATION = 0x01

# Security flags. Privacy and control messages serve only groups.
_PRIVACY = 0x80
_CONTROL = 0x40
_EXTENDED = 0x20
_SESSION_TYPE = 0x03

# Exchange flags.
FROM_INITIATOR = 0x01
_ACKNOWLEDGES = 0x02
RELIABLE = 0x04
_SECURED_EXTENSIONS = 0x08
_VENDOR = 0x10

_HEADER = Struct("<BHBI")
_PROTOCOL_HEADER = Struct("<BBHH")
_PROTOCOL_HEADER_WITH_ACK = Struct("<BBHHI")
_U16 = Struct("<H")
_U32 = Struct("<I")
_U64 = Struct("<Q")

MAX_PAYLOAD = MAX_DATAGRAM - _HEADER.size - _PROTOCOL_HEADER_WITH_ACK.size - TAG_SIZE

# Session ID, counter, source node, destination node, and the header's size.
Header = tuple[int, int, int | None, int | None, int]


class Message(NamedTuple):
    protocol: int  # With the vendor in the upper half.
    opcode: int
    payload: bytes

    def __repr__(self) -> str:
        return f"Message({self.protocol:#x}, {self.opcode:#x}, {len(self.payload)} bytes)"


# Exchange flags, exchange ID, the counter that is acknowledged, and the message.
Body = tuple[int, int, int | None, Message]


def encode_header(
    session_id: int, counter: int, source: int | None = None, destination: int | None = None
) -> bytes:
    flags, nodes = 0, b""
    if source is not None:
        flags, nodes = _HAS_SOURCE, _U64.pack(source)
    if destination is not None:
        flags |= _HAS_DESTINATION
        nodes += _U64.pack(destination)
    return _HEADER.pack(flags, session_id, 0, counter) + nodes


def decode_header(datagram: bytes) -> Header | None:
    """None for anything but a unicast message of a size and version that we know."""
    source = destination = None
    size = _HEADER.size
    try:
        flags, session_id, security, counter = _HEADER.unpack_from(datagram)
        if flags & (_VERSION | _TO_GROUP) or security & (_PRIVACY | _CONTROL | _SESSION_TYPE):
            return None
        if flags & _HAS_SOURCE:
            (source,) = _U64.unpack_from(datagram, size)
            size += 8
        if flags & _HAS_DESTINATION:
            (destination,) = _U64.unpack_from(datagram, size)
            size += 8
        if security & _EXTENDED:
            size += 2 + _U16.unpack_from(datagram, size)[0]
    except TooShort:
        return None
    if not size < len(datagram) <= MAX_DATAGRAM:
        return None
    return session_id, counter, source, destination, size


def encode_body(
    flags: int, exchange_id: int, ack: int | None, protocol: int, opcode: int, payload: bytes
) -> bytes:
    """`protocol` is one of the standard's own: we speak no vendor's."""
    if ack is None:
        return _PROTOCOL_HEADER.pack(flags, opcode, exchange_id, protocol) + payload
    flags |= _ACKNOWLEDGES
    return _PROTOCOL_HEADER_WITH_ACK.pack(flags, opcode, exchange_id, protocol, ack) + payload


def decode_body(body: bytes) -> Body | None:
    ack = None
    size = _PROTOCOL_HEADER.size
    try:
        flags, opcode, exchange_id, protocol = _PROTOCOL_HEADER.unpack_from(body)
        if flags & _VENDOR:
            protocol = protocol << 16 | _U16.unpack_from(body, size)[0]
            size += 2
        if flags & _ACKNOWLEDGES:
            (ack,) = _U32.unpack_from(body, size)
            size += 4
        if flags & _SECURED_EXTENSIONS:
            size += 2 + _U16.unpack_from(body, size)[0]
    except TooShort:
        return None
    if size > len(body):
        return None
    return flags, exchange_id, ack, Message(protocol, opcode, body[size:])
