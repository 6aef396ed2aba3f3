"""Zigbee Device Object messages. Each body follows a sequence number; a response's starts with
a status.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from .wire import LONGEST_MESSAGE, Malformed, decode_ids, encode_ids, unpack

NWK_ADDRESS, IEEE_ADDRESS, NODE_DESCRIPTOR, POWER_DESCRIPTOR = 0x0000, 0x0001, 0x0002, 0x0003
SIMPLE_DESCRIPTOR, ACTIVE_ENDPOINTS, MATCH_DESCRIPTOR = 0x0004, 0x0005, 0x0006
DEVICE_ANNOUNCE, BIND, UNBIND = 0x0013, 0x0021, 0x0022
NEIGHBORS, ROUTES, LEAVE, PERMIT_JOINING, NETWORK_UPDATE = 0x0031, 0x0032, 0x0034, 0x0036, 0x0038
RESPONSE = 0x8000

SUCCESS, INVALID_REQUEST, DEVICE_NOT_FOUND, INVALID_ENDPOINT = 0x00, 0x80, 0x81, 0x82
NOT_ACTIVE, NOT_SUPPORTED, NO_ENTRY = 0x83, 0x84, 0x88

COORDINATOR_ROLE, ROUTER_ROLE, END_DEVICE_ROLE = 0, 1, 2

BYTE = struct.Struct("<B")
NODE = struct.Struct("<H")
NODE_AND_ENDPOINT = struct.Struct("<HB")
# The node, the profile, and how many server clusters follow.
MATCH = struct.Struct("<HHB")
# Source address, endpoint and cluster; address mode; destination address and endpoint.
BINDING = struct.Struct("<8sBHB8sB")
# All but the destination, which is shorter for a group.
BINDING_SOURCE = struct.Struct("<8sBHB")
UNICAST_BINDING = 3
ANNOUNCEMENT = struct.Struct("<H8sB")
LEAVE_REQUEST = struct.Struct("<8sB")
REJOIN = 0x80

_NODE_DESCRIPTOR = struct.Struct("<BBBHBHHHB")
_SIMPLE_DESCRIPTOR = struct.Struct("<BHHB")
_NEIGHBOR = struct.Struct("<8s8sHBBBB")
_BAND_2400_MHZ = 0x40
_MAINS_POWERED, _RECEIVER_ON_WHEN_IDLE = 0x04, 0x08
_REVISION_22 = 22 << 9
_TRUST_CENTER_AND_MANAGER = 0x41
_PARENT, _CHILD, _SIBLING = 0, 1, 2
_UNKNOWN = 2


class NodeDescriptor(NamedTuple):
    role_and_flags: int
    band_and_flags: int
    mac_capabilities: int
    manufacturer: int
    buffer_size: int
    incoming_size: int
    server_mask: int
    outgoing_size: int
    descriptor_capabilities: int

    @property
    def role(self) -> int:
        return self.role_and_flags & 0b111

    @property
    def on_mains(self) -> bool:
        return bool(self.mac_capabilities & _MAINS_POWERED)

    @property
    def sleeps(self) -> bool:
        return not self.mac_capabilities & _RECEIVER_ON_WHEN_IDLE


class Endpoint(NamedTuple):
    profile: int
    device_type: int
    version: int
    servers: Sequence[int]
    clients: Sequence[int] = ()


class Neighbor(NamedTuple):
    extended_pan: bytes
    eui64: bytes
    short_address: int
    role: int


def mac_capabilities(role: int) -> int:
    return {COORDINATOR_ROLE: 0x8F, ROUTER_ROLE: 0x8E, END_DEVICE_ROLE: 0x80}[role]


def usual_descriptor(role: int, manufacturer: int) -> NodeDescriptor:
    return NodeDescriptor(
        role,
        _BAND_2400_MHZ,
        mac_capabilities(role),
        manufacturer,
        LONGEST_MESSAGE,
        LONGEST_MESSAGE,
        _REVISION_22 | (_TRUST_CENTER_AND_MANAGER if role == COORDINATOR_ROLE else 0),
        LONGEST_MESSAGE,
        0,
    )


def encode_node_descriptor(descriptor: NodeDescriptor) -> bytes:
    return _NODE_DESCRIPTOR.pack(*descriptor)


def encode_power_descriptor(descriptor: NodeDescriptor) -> bytes:
    """A full disposable battery, or the mains."""
    return b"\x10\xc1" if descriptor.on_mains else b"\x40\xc4"


def encode_neighbor(neighbor: Neighbor, own_role: int) -> bytes:
    role = neighbor.role
    sleeps = role == END_DEVICE_ROLE
    relation = _CHILD if sleeps else _PARENT if own_role == END_DEVICE_ROLE else _SIBLING
    depth = role != COORDINATOR_ROLE
    flags = role | (not sleeps) << 2 | relation << 4
    return _NEIGHBOR.pack(*neighbor[:3], flags, _UNKNOWN, depth, 255)


def is_sleepy(node_descriptor: bytes) -> bool:
    return NodeDescriptor(*unpack(_NODE_DESCRIPTOR, node_descriptor)).sleeps


def encode_simple_descriptor(number: int, endpoint: Endpoint) -> bytes:
    descriptor = _SIMPLE_DESCRIPTOR.pack(number, *endpoint[:3])
    for clusters in (endpoint.servers, endpoint.clients):
        descriptor += bytes((len(clusters),)) + encode_ids(clusters)
    return bytes((len(descriptor),)) + descriptor


def decode_simple_descriptor(data: bytes) -> tuple[int, list[int]]:
    """The device type and the server clusters."""
    _, _, device_type, _ = unpack(_SIMPLE_DESCRIPTOR, data, 1)
    clusters = data[1 + _SIMPLE_DESCRIPTOR.size :]
    if not clusters:
        raise Malformed("truncated simple descriptor")
    return device_type, decode_ids(clusters[1 : 1 + 2 * clusters[0]])
