"""What the firmware on an MG24 was built with."""

from typing import Literal, NamedTuple

from ..uart import BITRATE, LONGEST_MESSAGE

UNDEFINED = "UNDEFINED"

Stack = Literal["zigbee", "thread", "rcp", "bluetooth"]

# The vendor has samples like all but the first.
IMAGES: dict[str, tuple[Stack, ...]] = {
    "hub": ("zigbee", "thread", "bluetooth"),
    "zigbee": ("zigbee",),
    "zigbee-rcp": ("zigbee", "rcp"),
    "rcp": ("rcp",),
    "rcp-ble": ("rcp", "bluetooth"),
}


class Build(NamedTuple):
    image: str = "hub"
    protocol: int = 6
    bitrate: int = BITRATE
    flow_control: bool = True
    rx_capability: int = LONGEST_MESSAGE
    app_version: str = UNDEFINED
    security: bool = False
    allow_unbind: bool = False


HUB_BUILD = Build()
