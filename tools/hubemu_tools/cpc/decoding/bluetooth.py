"""HCI packets."""

from hubemu.ble import hci
from hubemu.framing.framings import H4

from ..pcapng import LinkType
from .decoded import Decoded, Packet

_COMMAND, _ACL, _EVENT = 1, 2, 4
_COMMAND_COMPLETE, _LE_EVENT = 0x0E, 0x3E

# Nothing that sets, reads or makes a key, a PIN or a random number, and nothing of a vendor's.
_HARMLESS_COMMANDS = frozenset(
    [
        *(0x0406, 0x041D, 0x0C01, 0x0C03, 0x0C13, 0x0C14, 0x0C63, 0x0C6C, 0x0C6D, 0x1405),
        *range(0x1001, 0x100A),  # versions, features and the address
        *range(0x2001, 0x2017),  # advertising, scanning and connections
        *(0x201C, 0x2022, 0x2023, 0x2024, 0x2029, 0x202A, 0x202D, 0x202E),
        *range(0x202F, 0x2044),  # PHYs, and extended advertising and scanning
        0x2060,
    ]
)
_HARMLESS_EVENTS = frozenset({0x05, 0x08, 0x0C, 0x0F, 0x10, 0x13, 0x30})
_HARMLESS_LE_EVENTS = frozenset({0x01, 0x02, 0x03, 0x04, 0x06, 0x07, 0x0A, 0x0C, 0x0D, 0x11, 0x14})
_SIGNALLING_CHANNEL = 5
_CHANNEL_NAMES = {4: "ATT", _SIGNALLING_CHANNEL: "L2CAP signalling", 6: "SMP", 7: "SMP"}
_CONTINUES = 1


def decode_hci(packet: bytes) -> Decoded:
    if H4.packet_size(packet) != len(packet):
        return Decoded("HCI bytes that are no packet", Packet.cut(LinkType.HCI, packet, 0))
    header_size, is_harmless = _classify(packet)
    shown = len(packet) if is_harmless else header_size
    name = (
        _CHANNEL_NAMES.get(_channel(packet), "data") if packet[0] == _ACL else hci.name_of(packet)
    )
    return Decoded(f"HCI {name}", Packet.cut(LinkType.HCI, packet, shown))


def _classify(packet: bytes) -> tuple[int, bool]:
    """The size of its header, and whether the rest is harmless."""
    if packet[0] == _COMMAND:
        return 4, _u16(packet, 1) in _HARMLESS_COMMANDS
    if packet[0] == _ACL:
        channel = _channel(packet)
        # Up to the opcode. Provisioning writes its passwords into plain attributes.
        return 10 if channel in _CHANNEL_NAMES else 5, channel == _SIGNALLING_CHANNEL
    if packet[0] != _EVENT:
        return 4, False
    if packet[1] == _COMMAND_COMPLETE:
        return 7, _u16(packet, 4) in _HARMLESS_COMMANDS
    if packet[1] == _LE_EVENT and packet[2]:
        return 4, packet[3] in _HARMLESS_LE_EVENTS
    return 3, packet[1] in _HARMLESS_EVENTS


def _channel(acl_packet: bytes) -> int:
    """0, which is no channel, for a fragment that has no L2CAP header."""
    return 0 if acl_packet[2] >> 4 & 3 == _CONTINUES else _u16(acl_packet, 7)


def _u16(packet: bytes, at: int) -> int:
    return int.from_bytes(packet[at : at + 2], "little")
