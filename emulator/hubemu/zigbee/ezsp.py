"""EZSP frames. Their layouts are a table keyed by protocol version; field names do not change."""

import struct
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from .wire import Malformed

CPC_ENDPOINT = 5
COMMAND, RESPONSE, CALLBACK = 0x00, 0x80, 0x90

OUTGOING_DIRECT = 0
INCOMING_UNICAST, INCOMING_BROADCAST = 0, 4
UNSECURED_JOIN, DEVICE_LEFT = 1, 2
TRUST_CENTER_POLICY = 0
ALLOW_JOINS = 1

Fields = dict[str, Any]

# `name:code` with struct's codes. The last field may be `counted` (a length byte, then that many
# bytes) or `rest`.
_APS = "profile:H cluster:H source_endpoint:B destination_endpoint:B options:H group:H counter:B"
_NETWORK = (
    "extended_pan:8s pan:H power:B channel:B join_method:B manager:H update_id:B channel_mask:I"
)
_SECURITY = "bitmask:H link_key:16s network_key:16s key_sequence:B trust_center:8s"
_ENDPOINT = "endpoint:B profile:H device_type:H version:B servers:B clients:B clusters:rest"

# Name: frame ID, command, and response or callback.
_FRAMES_13 = {
    "version": (0x00, "version:B", "version:B stack_type:B stack_version:H"),
    "addEndpoint": (0x02, _ENDPOINT, "status:B"),
    "nop": (0x05, "", ""),
    "networkInit": (0x17, "bitmask:H", "status:B"),
    "stackStatusHandler": (0x19, "", "status:B"),
    "formNetwork": (0x1E, _NETWORK, "status:B"),
    "permitJoining": (0x22, "seconds:B", "status:B"),
    "trustCenterJoinHandler": (0x24, "", "node:H eui64:8s update:B decision:B parent:H"),
    "getEui64": (0x26, "", "eui64:8s"),
    "sendUnicast": (0x34, f"type:B node:H {_APS} tag:B message:counted", "status:B counter:B"),
    "messageSentHandler": (0x3F, "", f"type:B node:H {_APS} tag:B status:B message:counted"),
    "incomingMessageHandler": (
        0x45,
        "",
        f"type:B {_APS} lqi:B rssi:b node:H binding:B address_index:B message:counted",
    ),
    "setPolicy": (0x55, "policy:B decision:B", "status:B"),
    "invalidCommand": (0x58, "", "status:B"),
    "setInitialSecurityState": (0x68, _SECURITY, "status:B"),
}
_FRAMES_14 = {
    name: (frame_id, command, response.replace("status:B", "status:I"))
    for name, (frame_id, command, response) in _FRAMES_13.items()
} | {
    "sendUnicast": (0x34, f"type:B node:H {_APS} tag:H message:counted", "status:I counter:B"),
    "messageSentHandler": (0x3F, "", f"status:I type:B node:H {_APS} tag:H message:counted"),
    "incomingMessageHandler": (
        0x45,
        "",
        f"type:B {_APS} node:H eui64:8s binding:B address_index:B lqi:B rssi:b timestamp:I"
        " message:counted",
    ),
}


class Statuses(NamedTuple):
    invalid_call: int
    delivery_failed: int
    network_up: int
    not_joined: int
    unknown_frame: int
    truncated: int
    ok: int = 0


_VERSIONS = {
    13: (_FRAMES_13, Statuses(0x70, 0x66, 0x90, 0x93, 0x31, 0x33)),
    14: (_FRAMES_14, Statuses(0x02, 0xC02, 0x15, 0x17, 0x0F, 0x21)),
}
VERSIONS = tuple(_VERSIONS)
_HEADER = struct.Struct("<BBBH")
_FORMAT_VERSION = 1


class UnknownFrame(Malformed):
    pass


class _Layout:
    __slots__ = ("counted", "fixed", "names", "tail")

    def __init__(self, text: str) -> None:
        fields = [field.split(":") for field in text.split()]
        self.tail, self.counted = "", False
        if fields and fields[-1][1] in ("counted", "rest"):
            self.tail, kind = fields.pop()
            self.counted = kind == "counted"
        self.names = [name for name, _ in fields]
        self.fixed = struct.Struct("<" + "".join(code for _, code in fields))

    def encode(self, fields: Mapping[str, Any]) -> bytes:
        data = self.fixed.pack(*map(fields.__getitem__, self.names))
        if not self.tail:
            return data
        tail: bytes = fields[self.tail]
        return data + bytes((len(tail),)) + tail if self.counted else data + tail

    def decode(self, data: bytes, offset: int) -> Fields:
        end = offset + self.fixed.size
        if len(data) < end + self.counted or (self.counted and len(data) <= end + data[end]):
            raise Malformed("truncated EZSP frame")
        fields = dict(zip(self.names, self.fixed.unpack_from(data, offset), strict=False))
        if self.tail:
            fields[self.tail] = data[end + 1 : end + 1 + data[end]] if self.counted else data[end:]
        return fields


class Codec:
    def __init__(self, version: int) -> None:
        frames, self.status = _VERSIONS[version]
        self.version = version
        self.names = {frame_id: name for name, (frame_id, _, _) in frames.items()}
        self._frames = {
            name: (frame_id, (_Layout(command), _Layout(response)))
            for name, (frame_id, command, response) in frames.items()
        }

    def encode(self, sequence: int, control: int, name: str, fields: Mapping[str, Any]) -> bytes:
        """Fields that this version's layout lacks are left out."""
        frame_id, layouts = self._frames[name]
        header = _HEADER.pack(sequence, control, _FORMAT_VERSION, frame_id)
        return header + layouts[control >> 7].encode(fields)

    def decode(self, frame: bytes) -> tuple[int, int, str, Fields]:
        """The sequence number, control byte, name and fields."""
        if len(frame) < _HEADER.size:
            raise Malformed("truncated EZSP header")
        sequence, control, _, frame_id = _HEADER.unpack_from(frame)
        name = self.names.get(frame_id)
        if name is None:
            raise UnknownFrame(f"EZSP frame {frame_id:#06x}")
        fields = self._frames[name][1][control >> 7].decode(frame, _HEADER.size)
        return sequence, control, name, fields

    def encode_first(self, sequence: int, control: int, fields: Mapping[str, Any]) -> bytes:
        """The version exchange after a reset has the short header that every version knows."""
        layout = self._frames["version"][1][control >> 7]
        return bytes((sequence, control, 0)) + layout.encode(fields)

    def decode_first(self, frame: bytes) -> Fields:
        if len(frame) < 3 or frame[2] != 0:
            raise Malformed("not an EZSP version frame")
        return self._frames["version"][1][frame[1] >> 7].decode(frame, 3)


@cache
def codec(version: int) -> Codec:
    return Codec(version)
