"""What all the Zigbee wire formats share."""

from typing import NamedTuple

ZDO_PROFILE = 0x0000
HOME_AUTOMATION_PROFILE = 0x0104
COORDINATOR = 0x0000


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
