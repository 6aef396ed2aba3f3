"""What is left of a message once it is masked."""

from typing import NamedTuple

from hubemu.link import FROM_HUB
from hubemu.trace.wording import words_for
from hubemu.zigbee import ezsp

from ..pcapng import LinkType


class Packet(NamedTuple):
    """`shown` is the start of a packet of `size` bytes."""

    link_type: LinkType
    shown: bytes
    size: int

    @classmethod
    def cut(cls, link_type: LinkType, data: bytes, at: int) -> "Packet":
        return cls(link_type, data[:at], len(data))


class Decoded(NamedTuple):
    """`carried` is a packet inside the message, in a form that Wireshark has a dissector for."""

    text: str
    packet: Packet
    carried: Packet | None = None


def frame_name(endpoint: int, frame: bytes, ezsp_version: int = ezsp.VERSIONS[0]) -> str:
    """As the hub's trace names it."""
    return str(words_for("cpc", (FROM_HUB, endpoint, frame), ezsp_version).details["frame"])


def opaque(message: bytes) -> Decoded:
    return Decoded("message", Packet.cut(LinkType.OTHER, message, 0))
