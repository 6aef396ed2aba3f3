"""What the hub makes of a device's ZCL message, and what it owes in return."""

from collections.abc import Iterator, Sequence
from typing import Any

from . import zcl
from .wire import Malformed

Record = tuple[int, int, Any]

ENROLMENT = bytes((zcl.ZONE_ENROLL_RESPONSE, zcl.SUCCESS, 0))

_ZONE_ENROLL_REQUEST = 0x01
_STATUS_RECORD_SIZE = 4


def readable(records: Iterator[Record]) -> list[Record]:
    """Those before the first that cannot be read. Makers append values of their own types."""
    found: list[Record] = []
    try:
        for record in records:
            found.append(record)
    except Malformed:
        pass
    return found


def attributes_in(cluster: int, frame: zcl.Frame) -> tuple[list[Record], bool]:
    """The values that a message tells, and whether it may be an answer and not news."""
    if frame.control & zcl.MANUFACTURER_SPECIFIC or not frame.control & zcl.FROM_SERVER:
        return [], False
    if frame.control & zcl.CLUSTER_SPECIFIC:
        if cluster != zcl.IAS_ZONE:
            return [], True
        if frame.command != zcl.ZONE_STATUS_CHANGED:
            return [], False
        status, _ = zcl.decode_value(zcl.MAP16, frame.body, 0)
        return [(zcl.ZONE_STATUS, zcl.MAP16, status)], False
    if frame.command == zcl.REPORT:
        return readable(zcl.decode_records(frame.body)), False
    if frame.command == zcl.READ_RESPONSE:
        return readable(zcl.decode_read_results(frame.body)), True
    return [], True


def reply_to(cluster: int, frame: zcl.Frame) -> bytes | None:
    """For news and requests. A device that gets no reply repeats itself, or leaves."""
    is_specific = frame.control & zcl.CLUSTER_SPECIFIC
    if frame.control & zcl.MANUFACTURER_SPECIFIC or _is_default_response(frame):
        return None
    if not frame.control & zcl.FROM_SERVER:
        control, status = zcl.FROM_SERVER, zcl.UNSUPPORTED_CLUSTER  # The hub serves none.
    elif is_specific and (cluster, frame.command) == (zcl.IAS_ZONE, _ZONE_ENROLL_REQUEST):
        return bytes((zcl.CLUSTER_SPECIFIC | zcl.NO_DEFAULT_RESPONSE, frame.sequence)) + ENROLMENT
    elif frame.control & zcl.NO_DEFAULT_RESPONSE:
        return None
    else:
        control, status = 0, zcl.SUCCESS
    control |= zcl.NO_DEFAULT_RESPONSE
    return zcl.encode(control, frame.sequence, zcl.DEFAULT_RESPONSE, bytes((frame.command, status)))


def succeeded(frame: zcl.Frame) -> bool:
    """A default response names the command first. Other responses start with their status."""
    return frame.body[_is_default_response(frame) :][:1] == bytes((zcl.SUCCESS,))


def unreported(asked: Sequence[int], answer: bytes) -> list[int]:
    """The attributes that an answer to Configure Reporting refuses."""
    frame = zcl.decode(answer)
    body = frame.body
    if frame.command != zcl.CONFIGURE_REPORTING_RESPONSE or len(body) < _STATUS_RECORD_SIZE:
        return [] if succeeded(frame) else list(asked)
    refused = {
        int.from_bytes(body[at + 2 : at + _STATUS_RECORD_SIZE], "little")
        for at in range(0, len(body), _STATUS_RECORD_SIZE)
        if body[at] != zcl.SUCCESS
    }
    return [each for each in asked if each in refused]


def _is_default_response(frame: zcl.Frame) -> bool:
    return frame.command == zcl.DEFAULT_RESPONSE and not frame.control & zcl.CLUSTER_SPECIFIC
