"""An emulated device's answers to ZCL requests."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from . import zcl
from .clusters import DOOR_LOCK, Attribute, Cluster, InvalidValue
from .wire import Malformed, decode_ids, encode_ids

if TYPE_CHECKING:
    from .application import Application

_ALL_WELL = bytes((zcl.SUCCESS,))


def answer_zcl(
    app: "Application", cluster_id: int, message: bytes, is_broadcast: bool = False
) -> bytes | None:
    try:
        frame = zcl.decode(message)
    except Malformed:
        return None
    specific = frame.control & zcl.CLUSTER_SPECIFIC
    if not specific and frame.command == zcl.DEFAULT_RESPONSE:
        return None
    is_for_client = frame.control & zcl.FROM_SERVER
    cluster = (app.profile.clients if is_for_client else app.profile.clusters).get(cluster_id)
    control = zcl.NO_DEFAULT_RESPONSE | (0 if is_for_client else zcl.FROM_SERVER)
    manufacturer = b""
    status = zcl.UNSUPPORTED_CLUSTER if cluster is None else zcl.UNSUPPORTED_COMMAND
    if frame.control & zcl.MANUFACTURER_SPECIFIC:
        control, manufacturer = control | zcl.MANUFACTURER_SPECIFIC, message[1:3]
        cluster = cluster and _vendors_part(cluster)

    def reply(command: int, body: bytes, specific: int = 0) -> bytes:
        return bytes((control | specific, *manufacturer, frame.sequence, command)) + body

    try:
        if cluster is None:
            pass
        elif specific and frame.command in cluster.commands:
            status, body = zcl.SUCCESS, _ALL_WELL if cluster_id == DOOR_LOCK else None
            if not app.node.ignores(cluster_id):
                body = cluster.commands[frame.command](app, frame.body) or body
            if body is not None and not is_broadcast:
                return reply(frame.command, body, zcl.CLUSTER_SPECIFIC)
        elif not specific and frame.command in _GLOBAL_COMMANDS:
            response, handler = _GLOBAL_COMMANDS[frame.command]
            records = handler(app, cluster_id, cluster, frame.body)
            return reply(response, zcl.in_messages(records, 3 + len(manufacturer))[0] or _ALL_WELL)
    except Malformed:
        status = zcl.MALFORMED_COMMAND
    except InvalidValue:
        status = zcl.INVALID_VALUE
    if is_broadcast or (status == zcl.SUCCESS and frame.control & zcl.NO_DEFAULT_RESPONSE):
        return None
    return reply(zcl.DEFAULT_RESPONSE, bytes((frame.command, status)))


def _vendors_part(cluster: Cluster) -> Cluster | None:
    if cluster.vendors is None:
        return None
    return Cluster({each: cluster.attributes[each] for each in cluster.vendors})


def _read(app: "Application", cluster_id: int, cluster: Cluster, body: bytes) -> list[bytes]:
    if not body:
        raise Malformed("no attribute is named")
    app.body.catch_up()
    results = []
    for attribute_id in decode_ids(body):
        attribute = cluster.attributes.get(attribute_id)
        if attribute is None:
            results.append(zcl.encode_read_result(attribute_id, None))
        else:
            results.append(
                zcl.encode_read_result(attribute_id, attribute.type, attribute.read(app))
            )
    return results


def _status_of(attribute: Attribute | None, zcl_type: int) -> int:
    if attribute is None:
        return zcl.UNSUPPORTED_ATTRIBUTE
    return zcl.SUCCESS if attribute.type == zcl_type else zcl.INVALID_DATA_TYPE


def _write(app: "Application", cluster_id: int, cluster: Cluster, body: bytes) -> list[bytes]:
    failures = []
    for attribute_id, zcl_type, value in list(zcl.decode_records(body)):
        status = _status_of(cluster.attributes.get(attribute_id), zcl_type)
        if status == zcl.SUCCESS:
            write = cluster.attributes[attribute_id].write
            try:
                if write is None:
                    status = zcl.READ_ONLY
                elif not app.node.ignores(cluster_id):
                    write(app, value)
            except InvalidValue:
                status = zcl.INVALID_VALUE
        if status != zcl.SUCCESS:
            failures.append(bytes((status,)) + encode_ids((attribute_id,)))
    return failures


def _configure(app: "Application", cluster_id: int, cluster: Cluster, body: bytes) -> list[bytes]:
    failures = []
    for wanted in list(zcl.decode_reportings(body)):
        status = _status_of(cluster.attributes.get(wanted.attribute), wanted.type)
        if status == zcl.SUCCESS and not cluster.attributes[wanted.attribute].reportable:
            status = zcl.UNREPORTABLE_ATTRIBUTE
        if status == zcl.SUCCESS:
            app.reporter.configure(cluster_id, wanted)
        else:
            failures.append(bytes((status, 0)) + encode_ids((wanted.attribute,)))
    return failures


_GLOBAL_COMMANDS: dict[
    int, tuple[int, Callable[["Application", int, Cluster, bytes], list[bytes]]]
] = {
    zcl.READ: (zcl.READ_RESPONSE, _read),
    zcl.WRITE: (zcl.WRITE_RESPONSE, _write),
    zcl.CONFIGURE_REPORTING: (zcl.CONFIGURE_REPORTING_RESPONSE, _configure),
}
