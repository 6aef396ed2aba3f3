"""The coordinator's answers to ZDO requests that its host addresses to it."""

import struct

from ...zigbee import zdo
from ...zigbee.ezsp import CHANNELS
from ...zigbee.wire import COORDINATOR, Aps, unpack
from ...zigbee.zdo_server import Answer, answer_zdo
from .network import change_channel
from .stack import Stack

# The channel mask, what to do, and the update ID.
_NETWORK_UPDATE = struct.Struct("<IBB")
_CHANGE_CHANNEL = 0xFE
# No channels scanned, no transmissions counted, and no energies.
_NOTHING_SCANNED = bytes(9)


class _Coordinator:
    short_address = COORDINATOR
    role = zdo.COORDINATOR_ROLE

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.eui64 = stack.ram["eui64"]
        self.descriptor = zdo.usual_descriptor(self.role, stack.ram["manufacturer"])
        self.permit_joining = stack.permit_joining

    def endpoints(self) -> dict[int, zdo.Endpoint]:
        described = self.stack.ram["endpoints"].items()
        return {number: zdo.Endpoint(*each) for number, each in described}

    def neighbors(self) -> list[zdo.Neighbor]:
        extended_pan = self.stack.nvm["network"]["extended_pan"]
        return [
            zdo.Neighbor(extended_pan, node.eui64, address, node.role)
            for address, node in self.stack.air.joined.items()
        ]


def answer_own_zdo(stack: Stack, request: Aps, is_broadcast: bool) -> Aps | None:
    own = {zdo.NETWORK_UPDATE: _update_network}
    return answer_zdo(_Coordinator(stack), own, request, is_broadcast)


def _update_network(coordinator: _Coordinator, request: bytes) -> Answer:
    if request[4:5] != bytes((_CHANGE_CHANNEL,)):
        return zdo.NOT_SUPPORTED, _NOTHING_SCANNED
    mask, _, update_id = unpack(_NETWORK_UPDATE, request)
    channel = mask.bit_length() - 1
    if channel not in CHANNELS or mask.bit_count() != 1:
        return zdo.INVALID_REQUEST, _NOTHING_SCANNED
    coordinator.stack.nvm["network"]["update_id"] = update_id
    change_channel(coordinator.stack, channel)
    return zdo.SUCCESS, _NOTHING_SCANNED
