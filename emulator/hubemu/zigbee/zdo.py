"""Zigbee Device Object messages. Each body follows a sequence number; a response's starts with
a status.
"""

import struct
from collections.abc import Sequence

from .wire import HOME_AUTOMATION_PROFILE, Malformed, decode_ids, encode_ids, unpack

NWK_ADDRESS, IEEE_ADDRESS, NODE_DESCRIPTOR = 0x0000, 0x0001, 0x0002
SIMPLE_DESCRIPTOR, ACTIVE_ENDPOINTS = 0x0004, 0x0005
DEVICE_ANNOUNCE, BIND, UNBIND = 0x0013, 0x0021, 0x0022
RESPONSE = 0x8000

SUCCESS, INVALID_ENDPOINT, NOT_ACTIVE, NOT_SUPPORTED, NO_ENTRY = 0x00, 0x82, 0x83, 0x84, 0x88

NODE = struct.Struct("<H")
NODE_AND_ENDPOINT = struct.Struct("<HB")
# Source address, endpoint and cluster; address mode; destination address and endpoint.
BINDING = struct.Struct("<8sBHB8sB")
# All but the destination, which is shorter for a group.
BINDING_SOURCE = struct.Struct("<8sBHB")
UNICAST_BINDING = 3
ANNOUNCEMENT = struct.Struct("<H8sB")

_NODE_DESCRIPTOR = struct.Struct("<BBBHBHHHB")
_SIMPLE_DESCRIPTOR = struct.Struct("<BHHB")
_ROUTER, _END_DEVICE = 1, 2
_BAND_2400_MHZ = 0x40
_RECEIVER_ON_WHEN_IDLE = 0x08
_TEST_MANUFACTURER = 0xFFF1
_MAX_TRANSFER = 82
_REVISION_22 = 22 << 9


def mac_capabilities(sleepy: bool) -> int:
    return 0x80 if sleepy else 0x8E


def encode_node_descriptor(sleepy: bool) -> bytes:
    return _NODE_DESCRIPTOR.pack(
        _END_DEVICE if sleepy else _ROUTER,
        _BAND_2400_MHZ,
        mac_capabilities(sleepy),
        _TEST_MANUFACTURER,
        _MAX_TRANSFER,
        _MAX_TRANSFER,
        _REVISION_22,
        _MAX_TRANSFER,
        0,
    )


def is_sleepy(node_descriptor: bytes) -> bool:
    return not unpack(_NODE_DESCRIPTOR, node_descriptor)[2] & _RECEIVER_ON_WHEN_IDLE


def encode_simple_descriptor(endpoint: int, device_type: int, servers: Sequence[int]) -> bytes:
    head = _SIMPLE_DESCRIPTOR.pack(endpoint, HOME_AUTOMATION_PROFILE, device_type, 1)
    descriptor = head + bytes((len(servers),)) + encode_ids(servers) + b"\0"
    return bytes((len(descriptor),)) + descriptor


def decode_simple_descriptor(data: bytes) -> tuple[int, list[int]]:
    """The device type and the server clusters."""
    _, _, device_type, _ = unpack(_SIMPLE_DESCRIPTOR, data, 1)
    clusters = data[1 + _SIMPLE_DESCRIPTOR.size :]
    if not clusters:
        raise Malformed("truncated simple descriptor")
    return device_type, decode_ids(clusters[1 : 1 + 2 * clusters[0]])
