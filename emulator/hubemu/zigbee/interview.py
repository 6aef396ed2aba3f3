"""The questions that find out what a device is."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any

from . import zcl, zdo
from .messages import readable
from .outbox import Request
from .wire import HOME_AUTOMATION_PROFILE, Malformed, encode_ids

# Few enough that any answer fits in one unfragmented message.
_ATTRIBUTES_PER_READ = 8
_LIGHT_LINK_PROFILE = 0xC05E
# Older lamps and plugs have Light Link's device types, which are not those of Zigbee 3.0.
_FROM_LIGHT_LINK = {
    0x0000: 0x0100,
    0x0010: 0x010A,
    0x0100: 0x0101,
    0x0110: 0x010A,
    0x0200: 0x0102,
    0x0210: 0x010D,
    0x0220: 0x010C,
}
_GREEN_POWER_ENDPOINT = 242
_NO_TYPE = 0xFFFF

Questions = Generator[Request, bytes, tuple[bool, list[dict[str, Any]]]]


def questions(node: int, probe: Mapping[int, Sequence[int]]) -> Questions:
    """Yields requests, is sent their answers, and returns whether it sleeps and its endpoints.

    An empty answer to a read stands for none.
    """
    sleepy = zdo.is_sleepy((yield from _ask(zdo.NODE_DESCRIPTOR, zdo.NODE.pack(node))))
    listed = yield from _ask(zdo.ACTIVE_ENDPOINTS, zdo.NODE.pack(node))
    endpoints = []
    for endpoint in sorted(set(listed[1:]) - {0, _GREEN_POWER_ENDPOINT}):
        answer = yield Request(
            0, zdo.SIMPLE_DESCRIPTOR, b"", zdo.NODE_AND_ENDPOINT.pack(node, endpoint)
        )
        if answer[1:2] == bytes((zdo.NOT_ACTIVE,)):
            continue
        descriptor = _content(zdo.SIMPLE_DESCRIPTOR, answer)
        device_type, servers = zdo.decode_simple_descriptor(descriptor)
        profile = int.from_bytes(descriptor[2:4], "little")
        if profile == _LIGHT_LINK_PROFILE:
            device_type = _FROM_LIGHT_LINK.get(device_type, _NO_TYPE)
        clusters: dict[int, dict[int, Any]] = {cluster: {} for cluster in servers}
        # In a maker's own profile, the same numbers mean other things.
        for cluster in (
            clusters if profile in (HOME_AUTOMATION_PROFILE, _LIGHT_LINK_PROFILE) else ()
        ):
            for request in read_requests(endpoint, cluster, probe.get(cluster, ())):
                clusters[cluster] |= _values_in((yield request))
        endpoints.append({"id": endpoint, "type": device_type, "clusters": clusters})
    return sleepy, endpoints


def global_request(endpoint: int, cluster: int, command: int, body: bytes) -> Request:
    return Request(endpoint, cluster, b"\0", bytes((command,)) + body)


def read_requests(endpoint: int, cluster: int, attributes: Sequence[int]) -> list[Request]:
    return [
        global_request(
            endpoint, cluster, zcl.READ, encode_ids(attributes[i : i + _ATTRIBUTES_PER_READ])
        )
        for i in range(0, len(attributes), _ATTRIBUTES_PER_READ)
    ]


def _values_in(answer: bytes) -> dict[int, Any]:
    if not answer or (frame := zcl.decode(answer)).command != zcl.READ_RESPONSE:
        return {}
    return {each: value for each, _, value in readable(zcl.decode_read_results(frame.body))}


def _ask(cluster: int, body: bytes) -> Generator[Request, bytes, bytes]:
    return _content(cluster, (yield Request(0, cluster, b"", body)))


def _content(cluster: int, answer: bytes) -> bytes:
    """The part of a descriptor response after its sequence number, status and address."""
    if len(answer) < 4 or answer[1] != zdo.SUCCESS:
        raise Malformed(f"ZDO request {cluster:#06x} failed")
    return answer[4:]
