"""Spinel frames, and the IPv6 packets and radio frames in them."""

from hubemu.thread import spinel

from ..pcapng import LinkType
from ..spinel_frames import decode
from .decoded import Decoded, Packet, frame_name

# Not the network key (0x46), the PSKc (0x4B), MAC keys (0x800), datasets, joiners or logs.
_HARMLESS_PROPERTIES = frozenset(
    [
        *range(0x0A),  # status, versions, capabilities and addresses
        *range(0x20, 0x3A),  # the radio's settings, and scans
        *range(0x40, 0x46),  # the network's state and name
        *range(0x60, 0x67),  # IPv6 addresses
        *(0xB0, 0xB1, 0x801, 0x802, 0x120B, 0x1303, 0x1304, 0x1305),
    ]
)
_PROPERTY_COMMANDS = range(spinel.GET, spinel.REMOVED + 1)
_LONGEST_STATUS = 3

_IPV6_HEADER_SIZE = 40
_UDP_AND_ICMP = (b"\x11", b"\x3a")
_UDP_OR_ICMP_HEADER_SIZE = 8
_FCS_SIZE = 2
_ADDRESS_SIZES = (0, 0, 2, 8)
_PAN_COMPRESSED = 0x40


def decode_spinel(data: bytes) -> Decoded:
    frame = decode(data)
    if frame is None:
        return Decoded("Spinel frame", Packet.cut(LinkType.SPINEL, data, 0))
    if frame.command not in _PROPERTY_COMMANDS or frame.property is None:
        return Decoded(f"Spinel command {frame.command}", Packet.cut(LinkType.SPINEL, data, 2))
    text = frame_name(spinel.CPC_ENDPOINT, bytes([data[0] & 0x8F]) + data[1:])
    shown = len(data) - len(frame.value)
    carried = None
    if frame.property == spinel.NETWORK_STREAM:
        carried = _ipv6(spinel.packet_in(frame.value))
    elif frame.property == spinel.RAW_STREAM:
        carried = _radio_frame(spinel.packet_in(frame.value)[:-_FCS_SIZE])
    elif frame.property == spinel.LAST_STATUS:
        shown += _LONGEST_STATUS  # A transmit result goes on with the acknowledgement's frame.
    elif frame.property in _HARMLESS_PROPERTIES:
        shown = len(data)
    carried = carried if carried and carried.size else None
    return Decoded(text, Packet.cut(LinkType.SPINEL, data, shown), carried)


def _ipv6(packet: bytes) -> Packet:
    """Headers only: Thread hands out its keys over UDP."""
    has_more = packet[6:7] in _UDP_AND_ICMP
    shown = _IPV6_HEADER_SIZE + _UDP_OR_ICMP_HEADER_SIZE * has_more
    return Packet.cut(LinkType.IPV6, packet, shown)


def _radio_frame(frame: bytes) -> Packet:
    """The MAC header only: Zigbee sends its network key under one that everybody knows."""
    control = int.from_bytes(frame[:2], "little")
    to, sender = _ADDRESS_SIZES[control >> 10 & 3], _ADDRESS_SIZES[control >> 14]
    pans = bool(to) + bool(sender and not control & _PAN_COMPRESSED)
    return Packet.cut(LinkType.IEEE_802_15_4, frame, 3 + 2 * pans + to + sender)
