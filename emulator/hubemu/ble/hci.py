"""HCI packets, each after its H4 type byte, as in the Core Specification, volume 4, part E."""

from collections.abc import Iterator
from struct import Struct, pack
from typing import NamedTuple

CPC_ENDPOINT = 14

_COMMAND_PACKET, _EVENT_PACKET = 0x01, 0x04

SET_EVENT_MASK = 0x0C01
RESET = 0x0C03
READ_VERSION = 0x1001
READ_COMMANDS = 0x1002
READ_FEATURES = 0x1003
READ_ADDRESS = 0x1009
LE_SET_EVENT_MASK = 0x2001
LE_READ_BUFFER_SIZE = 0x2002
LE_READ_FEATURES = 0x2003
LE_SET_RANDOM_ADDRESS = 0x2005
LE_SET_SCAN_PARAMETERS = 0x200B
LE_SET_SCAN_ENABLE = 0x200C
LE_READ_ACCEPT_LIST_SIZE = 0x200F
LE_CLEAR_ACCEPT_LIST = 0x2010
LE_ADD_TO_ACCEPT_LIST = 0x2011
LE_REMOVE_FROM_ACCEPT_LIST = 0x2012
LE_READ_STATES = 0x201C
LE_SET_EXTENDED_SCAN_PARAMETERS = 0x2041
LE_SET_EXTENDED_SCAN_ENABLE = 0x2042

COMMAND_COMPLETE = 0x0E
COMMAND_STATUS = 0x0F
HARDWARE_ERROR = 0x10
LE_META = 0x3E

ADVERTISING_REPORT = 0x02
EXTENDED_ADVERTISING_REPORT = 0x0D
SCAN_TIMEOUT = 0x11

SUCCESS = 0x00
UNKNOWN_COMMAND = 0x01
MEMORY_FULL = 0x07
DISALLOWED = 0x0C
UNSUPPORTED_VALUE = 0x11
INVALID_PARAMETERS = 0x12

RANDOM_ADDRESS = 0x01

_NOT_CONNECTABLE = 0x03
_LEGACY_NOT_CONNECTABLE = 0x0010
_INCOMPLETE = 0x0060
_RSSI = -60
# Event type, address type, address, data length. The data follows, and then the RSSI.
_REPORT = Struct("<BB6sB")
# Event type, address type, address, two PHYs, set ID, power, RSSI, period, target, data length.
_EXTENDED_REPORT = Struct("<HB6sBBBbbH7sB")


class Advert(NamedTuple):
    """`address` is 12 hex digits, in the order in which people write them."""

    address: str
    data: bytes


def address_bytes(address: str) -> bytes:
    return bytes.fromhex(address)[::-1]


def mask_bit(code: int) -> int:
    """Of an event in the event mask, or of an LE subevent in the LE event mask."""
    return 1 << code - 1


def command(opcode: int, parameters: bytes = b"") -> bytes:
    return pack("<BHB", _COMMAND_PACKET, opcode, len(parameters)) + parameters


def command_in(packet: bytes) -> tuple[int, bytes] | None:
    if len(packet) < 4 or packet[0] != _COMMAND_PACKET or packet[3] != len(packet) - 4:
        return None
    return int.from_bytes(packet[1:3], "little"), packet[4:]


def event(code: int, parameters: bytes) -> bytes:
    return bytes((_EVENT_PACKET, code, len(parameters))) + parameters


def event_in(packet: bytes) -> tuple[int, bytes] | None:
    if len(packet) < 3 or packet[0] != _EVENT_PACKET or packet[2] != len(packet) - 3:
        return None
    return packet[1], packet[3:]


def completion(opcode: int, status: int, result: bytes = b"") -> bytes:
    """It also allows the host one more command."""
    return event(COMMAND_COMPLETE, pack("<BHB", 1, opcode, status) + result)


def answer_in(code: int, parameters: bytes) -> tuple[int, int] | None:
    """The opcode and status in either event by which a controller answers a command."""
    if len(parameters) < 4 or code not in (COMMAND_COMPLETE, COMMAND_STATUS):
        return None
    if code == COMMAND_COMPLETE:
        return int.from_bytes(parameters[1:3], "little"), parameters[3]
    return int.from_bytes(parameters[2:4], "little"), parameters[0]


def report(advert: Advert, extended: bool) -> bytes:
    """An LE event's parameters, for a legacy advert from a random address on the 1M PHY."""
    sender, data = (RANDOM_ADDRESS, address_bytes(advert.address)), advert.data
    if extended:
        head = _EXTENDED_REPORT.pack(
            _LEGACY_NOT_CONNECTABLE, *sender, 1, 0, 0xFF, 0x7F, _RSSI, 0, b"", len(data)
        )
        return bytes((EXTENDED_ADVERTISING_REPORT, 1)) + head + data
    head = _REPORT.pack(_NOT_CONNECTABLE, *sender, len(data))
    return bytes((ADVERTISING_REPORT, 1)) + head + data + pack("b", _RSSI)


def adverts_in(parameters: bytes) -> Iterator[Advert]:
    """The whole ones among an LE event's reports."""
    if len(parameters) < 2 or parameters[0] not in (
        ADVERTISING_REPORT,
        EXTENDED_ADVERTISING_REPORT,
    ):
        return
    layout, tail = (_REPORT, 1) if parameters[0] == ADVERTISING_REPORT else (_EXTENDED_REPORT, 0)
    offset = 2
    for _ in range(parameters[1]):
        start = offset + layout.size
        if start > len(parameters):
            return
        event_type, _, address, *_, length = layout.unpack_from(parameters, offset)
        offset = start + length + tail
        if offset <= len(parameters) and not event_type & _INCOMPLETE:
            yield Advert(address[::-1].hex(), parameters[start : start + length])


def name_of(packet: bytes) -> str:
    """In words, without any of its parameters."""
    if sent := command_in(packet):
        return _NAMES.get(sent[0], f"command {sent[0]:#06x}")
    if not (heard := event_in(packet)):
        return "packet"
    if answer := answer_in(*heard):
        outcome = f"status {answer[1]:#04x}" if answer[1] else "done"
        return f"{name_of(command(answer[0]))}: {outcome}"
    if heard[0] == LE_META and any(adverts_in(heard[1])):
        return "advertising report"
    return f"event {heard[0]:#04x}"


_NAMES = {
    SET_EVENT_MASK: "set event mask",
    RESET: "reset",
    LE_SET_SCAN_PARAMETERS: "set scan parameters",
    LE_SET_SCAN_ENABLE: "set scan enable",
    LE_SET_EXTENDED_SCAN_PARAMETERS: "set extended scan parameters",
    LE_SET_EXTENDED_SCAN_ENABLE: "set extended scan enable",
}
