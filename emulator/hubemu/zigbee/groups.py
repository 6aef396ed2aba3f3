"""The commands of the Groups cluster. Each gives the body of its response, if it has one."""

import struct
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import zcl
from .wire import decode_ids, encode_ids, unpack

if TYPE_CHECKING:
    from .application import Application

_GROUP = struct.Struct("<H")
_STATUS_AND_GROUP = struct.Struct("<BH")
_MOST_GROUPS, _LAST_GROUP = 16, 0xFFF7


def _add(app: "Application", payload: bytes) -> bytes:
    (group,), groups = unpack(_GROUP, payload), app.groups
    status = zcl.SUCCESS
    if not 0 < group <= _LAST_GROUP:
        status = zcl.INVALID_VALUE
    elif group not in groups:
        if len(groups) == _MOST_GROUPS:
            status = zcl.INSUFFICIENT_SPACE
        else:
            app.memory["groups"] = [*groups, group]
    return _STATUS_AND_GROUP.pack(status, group)


def _look_up(app: "Application", payload: bytes) -> bytes:
    (group,) = unpack(_GROUP, payload)
    return _STATUS_AND_GROUP.pack(zcl.SUCCESS if group in app.groups else zcl.NOT_FOUND, group)


def _membership(app: "Application", payload: bytes) -> bytes:
    asked = decode_ids(payload[1:])
    found = [each for each in app.groups if not asked or each in asked]
    return bytes((_MOST_GROUPS - len(app.groups), len(found))) + encode_ids(found)


def _remove(app: "Application", payload: bytes) -> bytes:
    response, (group,) = _look_up(app, payload), unpack(_GROUP, payload)
    app.memory["groups"] = [each for each in app.groups if each != group]
    return response


COMMANDS: dict[int, Callable[["Application", bytes], bytes | None]] = {
    0x00: _add,
    0x01: lambda app, payload: _look_up(app, payload) + b"\0",  # It keeps no names.
    0x02: _membership,
    0x03: _remove,
    0x04: lambda app, payload: app.memory.update(groups=[]),
}
