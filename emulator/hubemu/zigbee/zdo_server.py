"""An emulated device's answers to ZDO requests."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from . import zdo
from .wire import Malformed, unpack

if TYPE_CHECKING:
    from .node import Node

ENDPOINT = 1


def answer_zdo(node: "Node", cluster: int, message: bytes) -> bytes | None:
    if not message or cluster & zdo.RESPONSE or cluster == zdo.DEVICE_ANNOUNCE:
        return None
    handler = _HANDLERS.get(cluster)
    try:
        status, body = (zdo.NOT_SUPPORTED, b"") if handler is None else handler(node, message[1:])
    except Malformed:
        return None
    return bytes((message[0], status)) + body


def _about(node: "Node") -> bytes:
    return zdo.NODE.pack(node.short_address)


def _addresses(node: "Node", request: bytes) -> tuple[int, bytes]:
    return zdo.SUCCESS, node.eui64 + _about(node)


def _node_descriptor(node: "Node", request: bytes) -> tuple[int, bytes]:
    return zdo.SUCCESS, _about(node) + zdo.encode_node_descriptor(node.sleepy)


def _active_endpoints(node: "Node", request: bytes) -> tuple[int, bytes]:
    return zdo.SUCCESS, _about(node) + bytes((1, ENDPOINT))


def _simple_descriptor(node: "Node", request: bytes) -> tuple[int, bytes]:
    if unpack(zdo.NODE_AND_ENDPOINT, request)[1] != ENDPOINT:
        return zdo.NOT_ACTIVE, _about(node) + b"\0"
    device_type, clusters = node.profile
    return zdo.SUCCESS, _about(node) + zdo.encode_simple_descriptor(
        ENDPOINT, device_type, list(clusters)
    )


def _bind(node: "Node", request: bytes) -> tuple[int, bytes]:
    _, endpoint, cluster, mode = unpack(zdo.BINDING_SOURCE, request)
    if endpoint != ENDPOINT:
        return zdo.INVALID_ENDPOINT, b""
    if mode != zdo.UNICAST_BINDING or cluster not in node.profile.clusters:
        return zdo.NOT_SUPPORTED, b""
    node.memory["bindings"][cluster] = unpack(zdo.BINDING, request)[-1]
    return zdo.SUCCESS, b""


def _unbind(node: "Node", request: bytes) -> tuple[int, bytes]:
    _, endpoint, cluster, mode = unpack(zdo.BINDING_SOURCE, request)
    if endpoint != ENDPOINT:
        return zdo.INVALID_ENDPOINT, b""
    if mode != zdo.UNICAST_BINDING or node.memory["bindings"].pop(cluster, None) is None:
        return zdo.NO_ENTRY, b""
    return zdo.SUCCESS, b""


_HANDLERS: dict[int, Callable[["Node", bytes], tuple[int, bytes]]] = {
    zdo.NWK_ADDRESS: _addresses,
    zdo.IEEE_ADDRESS: _addresses,
    zdo.NODE_DESCRIPTOR: _node_descriptor,
    zdo.ACTIVE_ENDPOINTS: _active_endpoints,
    zdo.SIMPLE_DESCRIPTOR: _simple_descriptor,
    zdo.BIND: _bind,
    zdo.UNBIND: _unbind,
}
