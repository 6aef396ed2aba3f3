"""Finds out what a device that has just joined is."""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

from . import zcl, zdo
from .outbox import Request
from .wire import Malformed, encode_ids

# Few enough that any answer fits in one unfragmented message.
_ATTRIBUTES_PER_READ = 8

Description = tuple[bool, list[dict[str, Any]]]


def interview(
    node: int,
    probe: Mapping[int, Sequence[int]],
    send: Callable[[Request], bool],
    on_done: Callable[[bool, list[dict[str, Any]]], None],
    on_failure: Callable[[str], None],
) -> None:
    questions = _questions(node, probe)

    def ask(request: Request) -> None:
        request.on_end = hear
        if not send(request):
            on_failure("no memory")

    def hear(answer: bytes | None) -> None:
        if answer is None:
            on_failure("no answer")
            return
        try:
            ask(questions.send(answer))
        except StopIteration as done:
            on_done(*done.value)
        except Malformed as error:
            on_failure(str(error))

    ask(next(questions))


def _questions(
    node: int, probe: Mapping[int, Sequence[int]]
) -> Generator[Request, bytes, Description]:
    """Yields requests, is sent their answers, and returns whether it sleeps and its endpoints."""
    sleepy = zdo.is_sleepy((yield from _ask(zdo.NODE_DESCRIPTOR, zdo.NODE.pack(node))))
    listed = yield from _ask(zdo.ACTIVE_ENDPOINTS, zdo.NODE.pack(node))
    endpoints = []
    for endpoint in filter(None, listed[1:]):
        answer = yield from _ask(zdo.SIMPLE_DESCRIPTOR, zdo.NODE_AND_ENDPOINT.pack(node, endpoint))
        device_type, servers = zdo.decode_simple_descriptor(answer)
        clusters: dict[int, dict[int, Any]] = {}
        for cluster in servers:
            found = clusters[cluster] = {}
            for request in read_requests(endpoint, cluster, probe.get(cluster, ())):
                frame = zcl.decode((yield request))
                if frame.command == zcl.READ_RESPONSE:
                    found.update(
                        (each, value) for each, _, value in zcl.decode_read_results(frame.body)
                    )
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


def _ask(cluster: int, body: bytes) -> Generator[Request, bytes, bytes]:
    """The part of a descriptor response after its sequence number, status and address."""
    answer = yield Request(0, cluster, b"", body)
    if len(answer) < 4 or answer[1] != zdo.SUCCESS:
        raise Malformed(f"ZDO request {cluster:#06x} failed")
    return answer[4:]
