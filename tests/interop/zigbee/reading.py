"""The tests' end of `ask_zigpy.py`."""

from typing import Any, NamedTuple

from hubemu.zigbee.wire import ZDO_PROFILE
from tests.interop import peers


class Message(NamedTuple):
    cluster: str
    sequence: int
    from_server: bool
    command: str
    arguments: Any


def start_zigpy():
    return peers.conversation(peers.PEER_PYTHON, "-m", "tests.interop.zigbee.ask_zigpy")


def decoded(zigpy, aps):
    """Fails on surplus bytes, and on an attribute whose type is not the standard's."""
    operation = "decode_zdo" if aps.profile == ZDO_PROFILE else "decode_zcl"
    return Message(**zigpy(operation, aps.cluster, aps.message.hex()))
