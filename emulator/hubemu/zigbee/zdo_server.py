"""Answers to the ZDO requests that every device serves, the coordinator too."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

from . import zdo
from .wire import ALL_ROUTERS, ZDO_PROFILE, Aps, Malformed, decode_ids, unpack

Answer = tuple[int, bytes]

_NEIGHBORS_PER_MESSAGE = 3
# Of a broadcast, only these are answered, and only by a device that it asks for.
_SEARCHES = (zdo.NWK_ADDRESS, zdo.MATCH_DESCRIPTOR)


class Device(Protocol):
    @property
    def short_address(self) -> int | None: ...
    @property
    def eui64(self) -> bytes: ...
    @property
    def role(self) -> int: ...
    @property
    def descriptor(self) -> zdo.NodeDescriptor: ...
    def endpoints(self) -> Mapping[int, zdo.Endpoint]: ...
    def neighbors(self) -> list[zdo.Neighbor]: ...
    def permit_joining(self, seconds: int) -> None: ...


_D = TypeVar("_D", bound=Device)


def answer_zdo(
    device: _D,
    own_handlers: Mapping[int, Callable[[_D, bytes], Answer]],
    request: Aps,
    is_broadcast: bool,
) -> Aps | None:
    cluster, message = request.cluster, request.message
    if not message or cluster & zdo.RESPONSE or cluster == zdo.DEVICE_ANNOUNCE:
        return None
    handler = own_handlers.get(cluster) or _HANDLERS.get(cluster, _not_supported)
    try:
        answer = handler(device, message[1:])
    except Malformed:
        return None
    if is_broadcast and not _is_found(cluster, answer):
        return None
    response = bytes((message[0], answer[0])) + answer[1]
    return Aps(ZDO_PROFILE, cluster | zdo.RESPONSE, 0, 0, response)


def _is_found(cluster: int, answer: Answer) -> bool:
    status, body = answer
    no_endpoint_matches = cluster == zdo.MATCH_DESCRIPTOR and not body[zdo.NODE.size + 1 :]
    return cluster in _SEARCHES and status == zdo.SUCCESS and not no_endpoint_matches


def _not_supported(device: Device, request: bytes) -> Answer:
    return zdo.NOT_SUPPORTED, b""


def _about(device: Device) -> bytes:
    return zdo.NODE.pack(device.short_address)


def _short_address(device: Device, request: bytes) -> Answer:
    if not request.startswith(device.eui64):
        return zdo.DEVICE_NOT_FOUND, request[:8].ljust(8) + b"\xff\xff"
    return _long_address(device, request)


def _long_address(device: Device, request: bytes) -> Answer:
    return zdo.SUCCESS, device.eui64 + _about(device)


def _node_descriptor(device: Device, request: bytes) -> Answer:
    return zdo.SUCCESS, _about(device) + zdo.encode_node_descriptor(device.descriptor)


def _power_descriptor(device: Device, request: bytes) -> Answer:
    return zdo.SUCCESS, _about(device) + zdo.encode_power_descriptor(device.descriptor)


def _listed(device: Device, endpoints: list[int]) -> Answer:
    return zdo.SUCCESS, _about(device) + bytes((len(endpoints), *endpoints))


def _simple_descriptor(device: Device, request: bytes) -> Answer:
    number = unpack(zdo.NODE_AND_ENDPOINT, request)[1]
    endpoint = device.endpoints().get(number)
    if endpoint is None:
        return zdo.NOT_ACTIVE, _about(device) + b"\0"
    return zdo.SUCCESS, _about(device) + zdo.encode_simple_descriptor(number, endpoint)


def _match_descriptor(device: Device, request: bytes) -> Answer:
    about, profile, count = unpack(zdo.MATCH, request)
    if about != device.short_address and about < ALL_ROUTERS:
        return zdo.DEVICE_NOT_FOUND, zdo.NODE.pack(about) + b"\0"
    lists = request[zdo.MATCH.size :]
    servers, clients = set(decode_ids(lists[: 2 * count])), set(decode_ids(lists[2 * count + 1 :]))
    matching = [
        number
        for number, each in device.endpoints().items()
        if profile in (each.profile, 0xFFFF)
        and (servers.intersection(each.servers) or clients.intersection(each.clients))
    ]
    return _listed(device, matching)


def _neighbors(device: Device, request: bytes) -> Answer:
    (start,), neighbors = unpack(zdo.BYTE, request), device.neighbors()[:255]
    page = neighbors[start : start + _NEIGHBORS_PER_MESSAGE]
    records = b"".join(zdo.encode_neighbor(each, device.role) for each in page)
    return zdo.SUCCESS, bytes((len(neighbors), start, len(page))) + records


def _routes(device: Device, request: bytes) -> Answer:
    """Every device is one hop away."""
    if device.role == zdo.END_DEVICE_ROLE:
        return _not_supported(device, request)
    return zdo.SUCCESS, bytes((0, unpack(zdo.BYTE, request)[0], 0))


def _permit_joining(device: Device, request: bytes) -> Answer:
    if device.role == zdo.END_DEVICE_ROLE:
        return _not_supported(device, request)
    device.permit_joining(min(unpack(zdo.BYTE, request)[0], 254))
    return zdo.SUCCESS, b""


_HANDLERS: dict[int, Callable[[Any, bytes], Answer]] = {
    zdo.NWK_ADDRESS: _short_address,
    zdo.IEEE_ADDRESS: _long_address,
    zdo.NODE_DESCRIPTOR: _node_descriptor,
    zdo.POWER_DESCRIPTOR: _power_descriptor,
    zdo.ACTIVE_ENDPOINTS: lambda device, request: _listed(device, list(device.endpoints())),
    zdo.SIMPLE_DESCRIPTOR: _simple_descriptor,
    zdo.MATCH_DESCRIPTOR: _match_descriptor,
    zdo.NEIGHBORS: _neighbors,
    zdo.ROUTES: _routes,
    zdo.PERMIT_JOINING: _permit_joining,
}
