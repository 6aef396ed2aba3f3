"""The questions that find out what a device is."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any

from . import zcl, zdo
from .messages import readable
from .outbox import Request
from .wire import HOME_AUTOMATION_PROFILE, LIGHT_LINK_PROFILE, Malformed, encode_ids

# In a maker's own profile, the same numbers mean other things.
STANDARD_PROFILES = (HOME_AUTOMATION_PROFILE, LIGHT_LINK_PROFILE)

# Few enough that any answer fits in one unfragmented message.
_ATTRIBUTES_PER_READ = 8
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
GREEN_POWER_ENDPOINT = 242
_NO_TYPE = 0xFFFF

Questions = Generator[Request, bytes, tuple[bool, list[dict[str, Any]]]]


def questions(node: int, probe: Mapping[int, Sequence[int]]) -> Questions:
    """Yields requests, is sent their answers, and returns whether it sleeps and its endpoints.

    An empty answer to a read stands for none.
    """
    sleepy = zdo.is_sleepy((yield from _ask(zdo.NODE_DESCRIPTOR, zdo.NODE.pack(node))))
    listed = yield from _ask(zdo.ACTIVE_ENDPOINTS, zdo.NODE.pack(node))
    endpoints = []
    for endpoint in sorted(set(listed[1:]) - {0, GREEN_POWER_ENDPOINT}):
        answer = yield Request(
            0, zdo.SIMPLE_DESCRIPTOR, b"", zdo.NODE_AND_ENDPOINT.pack(node, endpoint)
        )
        if answer[1:2] == bytes((zdo.NOT_ACTIVE,)):
            continue
        descriptor = _content(zdo.SIMPLE_DESCRIPTOR, answer)
        device_type, servers = zdo.decode_simple_descriptor(descriptor)
        profile = int.from_bytes(descriptor[2:4], "little")
        device_type = modern_type(profile, device_type)
        clusters: dict[int, dict[int, Any]] = {cluster: {} for cluster in servers}
        for cluster in clusters if profile in STANDARD_PROFILES else ():
            for request in read_requests(endpoint, cluster, probe.get(cluster, ())):
                clusters[cluster] |= _values_in((yield request))
        endpoints.append({"id": endpoint, "type": device_type, "clusters": clusters})
    return sleepy, endpoints


def modern_type(profile: int, device_type: int) -> int:
    if profile == LIGHT_LINK_PROFILE:
        return _FROM_LIGHT_LINK.get(device_type, _NO_TYPE)
    return device_type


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
