"""The hub's Zigbee network, emulated or real."""

from typing import Annotated, Literal

import msgspec

from hubemu import Hub
from hubemu.zigbee_hub import USUAL_WINDOW

from .base import Count, DeviceName, Json, Operation, Result, shaped
from .matter import Listed


class Network(Result):
    address: str
    channel: int
    pan: int
    extended_pan: str
    ezsp_version: int


class Status(Result):
    network: Network | None
    radio: Annotated[str | None, msgspec.Meta(description="The port of a real board.")]
    trouble: str | None


class Opened(Result):
    cursor: int


class Unused(Result):
    endpoint: int
    cluster: int


class Event(Result):
    address: str
    step: Literal["joined", "heard", "described", "silent", "paired", "left"]
    devices: list[Json] = msgspec.field(default_factory=list)
    unused: list[Unused] = msgspec.field(default_factory=list)


class Progress(Result):
    events: list[Event]
    cursor: int
    done: bool


class ZigbeeStatus(Operation):
    """Tell which network the hub is on, if it is up."""

    def run(self, hub: Hub) -> Status:
        network, radio = hub.zigbee.network, hub.radio
        port, trouble = (None, None) if radio is None else (radio.port, radio.trouble)
        return Status(network and Network(*network), port, trouble)


class ZigbeePermitJoin(Operation):
    """Let devices join, and return at once."""

    can_take_long = True
    seconds: int = USUAL_WINDOW

    def run(self, hub: Hub) -> Opened:
        return Opened(hub.zigbee.open(self.seconds))


class ZigbeeProgress(Operation):
    """Get the joins, interviews and departures since a cursor, waiting for one if need be."""

    can_take_long = True
    cursor: Count = 0
    timeout: Annotated[float, msgspec.Meta(ge=0, le=60)] = 0

    def run(self, hub: Hub) -> Progress:
        return shaped(Progress, hub.zigbee.progress(self.cursor, self.timeout)._asdict())


class ZigbeeClose(Operation):
    """Let no more devices join."""

    can_take_long = True

    def run(self, hub: Hub) -> Result:
        hub.zigbee.close()
        return Result()


class ZigbeeRename(Operation):
    """Give a real device a name or a room."""

    device: DeviceName
    name: str | None = None
    room: str | None = None

    def run(self, hub: Hub) -> Listed:
        return Listed([hub.zigbee.rename(self.device, self.name, self.room)])


class ZigbeeRemove(Operation):
    """Tell a device to leave the network, and forget it."""

    can_take_long = True
    device: DeviceName
    force: bool = False

    def run(self, hub: Hub) -> Listed:
        return Listed(hub.zigbee.remove(self.device, self.force))
