"""The fields of a Matter message. Text and bytes may be a key or a PIN, and are never shown."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ..matter.errors import MatterError
from ..matter.im import wire
from ..matter.im.status import name_of
from ..matter.model import Cluster, find_cluster
from ..matter.transport.message import Body
from .wording import HIDDEN

Pairs = Iterator[tuple[str, str]]

_MOST_FIELDS = 24


def matter_fields(counter: int, body: Body) -> dict[str, str]:
    _, exchange, acknowledged, message = body
    fields: dict[str, str] = {}
    if message.protocol == wire.PROTOCOL and message.opcode in _READERS:
        with suppress(MatterError):
            pairs = _READERS[message.opcode](wire.parse(message.payload))
            fields.update(islice(pairs, _MOST_FIELDS))
    fields |= {"exchange": str(exchange), "message counter": str(counter)}
    return fields if acknowledged is None else fields | {"acknowledges": str(acknowledged)}


def _status(message: wire.Fields) -> Pairs:
    yield "status", name_of(wire.number(message, 0, 8))


def _timed(message: wire.Fields) -> Pairs:
    yield "timeout", f"{wire.number(message, 0, 16)} ms"


def _invoke(message: wire.Fields) -> Pairs:
    for block in map(wire.structure, wire.blocks_in(message, 2)):
        endpoint, cluster, number = _path(wire.COMMAND, wire.tagged_list(block.get(0)))
        command = _known(cluster, number, Cluster.find_command)
        yield "command", _name(cluster, number, command)
        yield "endpoint", str(endpoint)
        known = {} if command is None else command.type.fields
        for tag, value in wire.structure(block.get(1, {})).items():
            field = known.get(tag)
            yield field.name if field else f"field {tag}", _value(value, endpoint, field)


def _invoked(message: wire.Fields) -> Pairs:
    for block in map(wire.structure, wire.blocks_in(message, 1)):
        status = wire.status_in(wire.structure(block[1]))[0] if 1 in block else 0
        yield "status", name_of(status)


def _report(message: wire.Fields) -> Pairs:
    paths = wire.AttributePaths()
    for block in map(wire.structure, wire.blocks_in(message, 1)):
        if 1 in block:
            yield _attribute(wire.structure(block[1]), paths)
    for block in map(wire.structure, wire.blocks_in(message, 2)):
        if 1 in block:
            path = wire.tagged_list(wire.structure(block[1]).get(0))
            _, cluster, number = _path(wire.EVENT, path)
            yield _name(cluster, number, _known(cluster, number, Cluster.find_event)), "event"


def _write(message: wire.Fields) -> Pairs:
    paths = wire.AttributePaths()
    for block in map(wire.structure, wire.blocks_in(message, 2)):
        yield _attribute(block, paths)


def _attribute(block: wire.Fields, paths: wire.AttributePaths) -> tuple[str, str]:
    endpoint, cluster, number = _path(wire.ATTRIBUTE, paths.expand(block.get(1)))
    attribute = _known(cluster, number, Cluster.find_attribute)
    name = _name(cluster, number, attribute) + ("" if endpoint == 1 else f", endpoint {endpoint}")
    return name, _value(block.get(2), endpoint, attribute)


def _path(kind: int, fields: wire.Fields) -> wire.ConcretePath:
    return wire.concrete(wire.path_in(kind, fields))


def _known(cluster: int, number: int, find: Callable[[Cluster, int], Any]) -> Any:
    found = find_cluster(cluster)
    return found and find(found, number)


def _name(cluster: int, number: int, element: Any) -> str:
    found = find_cluster(cluster)
    return f"{found.name if found else hex(cluster)}.{element.name if element else hex(number)}"


def _value(value: object, endpoint: int, element: Any) -> str:
    """Not of the root endpoint, which has the credentials, nor of what the standard lacks."""
    if not endpoint or element is None or not isinstance(value, int | float | None):
        return HIDDEN
    members = element.type.members if element.type.kind == "enum" else {}
    return next((name for name, each in members.items() if each == value), json.dumps(value))


_READERS: dict[int, Callable[[wire.Fields], Pairs]] = {
    wire.STATUS_RESPONSE: _status,
    wire.TIMED_REQUEST: _timed,
    wire.INVOKE_REQUEST: _invoke,
    wire.INVOKE_RESPONSE: _invoked,
    wire.REPORT_DATA: _report,
    wire.WRITE_REQUEST: _write,
}
