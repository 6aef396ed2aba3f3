"""The commands of the Groups cluster. Each gives the body of its response, if it has one."""

import struct
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import zcl
from .wire import decode_ids, encode_ids, unpack

if TYPE_CHECKING:
    from .node import Node

_GROUP = struct.Struct("<H")
_STATUS_AND_GROUP = struct.Struct("<BH")
_MOST_GROUPS, _LAST_GROUP = 16, 0xFFF7


def _add(node: "Node", payload: bytes) -> bytes:
    (group,), groups = unpack(_GROUP, payload), node.groups
    status = zcl.SUCCESS
    if not 0 < group <= _LAST_GROUP:
        status = zcl.INVALID_VALUE
    elif group not in groups:
        if len(groups) == _MOST_GROUPS:
            status = zcl.INSUFFICIENT_SPACE
        else:
            node.memory["groups"] = [*groups, group]
    return _STATUS_AND_GROUP.pack(status, group)


def _look_up(node: "Node", payload: bytes) -> bytes:
    (group,) = unpack(_GROUP, payload)
    return _STATUS_AND_GROUP.pack(zcl.SUCCESS if group in node.groups else zcl.NOT_FOUND, group)


def _membership(node: "Node", payload: bytes) -> bytes:
    asked = decode_ids(payload[1:])
    found = [each for each in node.groups if not asked or each in asked]
    return bytes((_MOST_GROUPS - len(node.groups), len(found))) + encode_ids(found)


def _remove(node: "Node", payload: bytes) -> bytes:
    response, (group,) = _look_up(node, payload), unpack(_GROUP, payload)
    node.memory["groups"] = [each for each in node.groups if each != group]
    return response


COMMANDS: dict[int, Callable[["Node", bytes], bytes | None]] = {
    0x00: _add,
    0x01: lambda node, payload: _look_up(node, payload) + b"\0",  # It keeps no names.
    0x02: _membership,
    0x03: _remove,
    0x04: lambda node, payload: node.memory.update(groups=[]),
}
