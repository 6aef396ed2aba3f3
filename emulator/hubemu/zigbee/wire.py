"""What all the Zigbee wire formats share."""

import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

ZDO_PROFILE = 0x0000
HOME_AUTOMATION_PROFILE = 0x0104
LIGHT_LINK_PROFILE = 0xC05E
COORDINATOR = 0x0000
ALL_DEVICES, ALL_AWAKE, ALL_ROUTERS = 0xFFFF, 0xFFFD, 0xFFFC
EVERY_ENDPOINT = 0xFF
# As much as fits in a message that is not fragmented.
LONGEST_MESSAGE = 82

_ID = struct.Struct("<H")


class Malformed(ValueError):
    """A frame is too short, or holds something that we cannot read."""


class Aps(NamedTuple):
    """An application message."""

    profile: int
    cluster: int
    source_endpoint: int
    destination_endpoint: int
    message: bytes


def eui64(address: str) -> bytes:
    """An IEEE address as it travels: least significant byte first."""
    return bytes.fromhex(address)[::-1]


def address_of(eui: bytes) -> str:
    return eui[::-1].hex()


def unpack(layout: struct.Struct, data: bytes, offset: int = 0) -> tuple[Any, ...]:
    try:
        return layout.unpack_from(data, offset)
    except struct.error:
        raise Malformed("truncated frame") from None


def encode_ids(ids: Iterable[int]) -> bytes:
    return b"".join(map(_ID.pack, ids))


def decode_ids(body: bytes) -> list[int]:
    return [unpack(_ID, body, offset)[0] for offset in range(0, len(body), _ID.size)]
