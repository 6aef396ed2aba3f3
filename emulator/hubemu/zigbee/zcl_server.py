"""An emulated device's answers to ZCL requests."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from . import zcl
from .clusters import DOOR_LOCK, Attribute, Cluster, InvalidValue
from .wire import LONGEST_MESSAGE, Malformed, decode_ids, encode_ids

if TYPE_CHECKING:
    from .node import Node

_REPLY = zcl.FROM_SERVER | zcl.NO_DEFAULT_RESPONSE
_ALL_WELL = bytes((zcl.SUCCESS,))
_MAX_BODY = LONGEST_MESSAGE - 3


def answer_zcl(
    node: "Node", cluster_id: int, message: bytes, is_broadcast: bool = False
) -> bytes | None:
    try:
        frame = zcl.decode(message)
    except Malformed:
        return None
    specific = frame.control & zcl.CLUSTER_SPECIFIC
    if not specific and frame.command == zcl.DEFAULT_RESPONSE:
        return None
    cluster = node.profile.clusters.get(cluster_id)
    status = zcl.UNSUPPORTED_COMMAND
    try:
        if cluster is None or frame.control & zcl.FROM_SERVER:
            status = zcl.UNSUPPORTED_CLUSTER
        elif frame.control & zcl.MANUFACTURER_SPECIFIC:
            pass
        elif specific and frame.command in cluster.commands:
            status, body = zcl.SUCCESS, _ALL_WELL if cluster_id == DOOR_LOCK else None
            if not node.ignores(cluster_id):
                body = cluster.commands[frame.command](node, frame.body) or body
            if body is not None and not is_broadcast:
                control = _REPLY | zcl.CLUSTER_SPECIFIC
                return zcl.encode(control, frame.sequence, frame.command, body)
        elif not specific and frame.command in _GLOBAL_COMMANDS:
            response, handler = _GLOBAL_COMMANDS[frame.command]
            records = handler(node, cluster_id, cluster, frame.body)
            return zcl.encode(_REPLY, frame.sequence, response, _fit(records) or _ALL_WELL)
    except Malformed:
        status = zcl.MALFORMED_COMMAND
    except InvalidValue:
        status = zcl.INVALID_VALUE
    if is_broadcast or (status == zcl.SUCCESS and frame.control & zcl.NO_DEFAULT_RESPONSE):
        return None
    return zcl.encode(_REPLY, frame.sequence, zcl.DEFAULT_RESPONSE, bytes((frame.command, status)))


def _fit(records: list[bytes]) -> bytes:
    body = b""
    for record in records:
        if len(body) + len(record) > _MAX_BODY:
            break
        body += record
    return body


def _read(node: "Node", cluster_id: int, cluster: Cluster, body: bytes) -> list[bytes]:
    if not body:
        raise Malformed("no attribute is named")
    node.body.catch_up()
    results = []
    for attribute_id in decode_ids(body):
        attribute = cluster.attributes.get(attribute_id)
        if attribute is None:
            results.append(zcl.encode_read_result(attribute_id, None))
        else:
            results.append(
                zcl.encode_read_result(attribute_id, attribute.type, attribute.read(node))
            )
    return results


def _status_of(attribute: Attribute | None, zcl_type: int) -> int:
    if attribute is None:
        return zcl.UNSUPPORTED_ATTRIBUTE
    return zcl.SUCCESS if attribute.type == zcl_type else zcl.INVALID_DATA_TYPE


def _write(node: "Node", cluster_id: int, cluster: Cluster, body: bytes) -> list[bytes]:
    failures = []
    for attribute_id, zcl_type, value in list(zcl.decode_records(body)):
        status = _status_of(cluster.attributes.get(attribute_id), zcl_type)
        if status == zcl.SUCCESS:
            write = cluster.attributes[attribute_id].write
            try:
                if write is None:
                    status = zcl.READ_ONLY
                elif not node.ignores(cluster_id):
                    write(node, value)
            except InvalidValue:
                status = zcl.INVALID_VALUE
        if status != zcl.SUCCESS:
            failures.append(bytes((status,)) + encode_ids((attribute_id,)))
    return failures


def _configure(node: "Node", cluster_id: int, cluster: Cluster, body: bytes) -> list[bytes]:
    failures = []
    for wanted in list(zcl.decode_reportings(body)):
        status = _status_of(cluster.attributes.get(wanted.attribute), wanted.type)
        if status == zcl.SUCCESS and not cluster.attributes[wanted.attribute].reportable:
            status = zcl.UNREPORTABLE_ATTRIBUTE
        if status == zcl.SUCCESS:
            node.reporter.configure(cluster_id, wanted)
        else:
            failures.append(bytes((status, 0)) + encode_ids((wanted.attribute,)))
    return failures


_GLOBAL_COMMANDS: dict[int, tuple[int, Callable[["Node", int, Cluster, bytes], list[bytes]]]] = {
    zcl.READ: (zcl.READ_RESPONSE, _read),
    zcl.WRITE: (zcl.WRITE_RESPONSE, _write),
    zcl.CONFIGURE_REPORTING: (zcl.CONFIGURE_REPORTING_RESPONSE, _configure),
}
