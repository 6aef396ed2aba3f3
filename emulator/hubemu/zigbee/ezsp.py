"""EZSP frames. Their layouts are a table keyed by protocol version; field names do not change."""

import struct
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from .layout import Fields as Fields
from .layout import Layout
from .wire import Malformed

CPC_ENDPOINT = 5
COMMAND, RESPONSE, CALLBACK = 0x00, 0x80, 0x90

OUTGOING_DIRECT, OUTGOING_VIA_ADDRESS_TABLE, OUTGOING_MULTICAST, OUTGOING_BROADCAST = 0, 1, 3, 6
INCOMING_UNICAST, INCOMING_BROADCAST = 0, 4
INCOMING_MULTICAST_LOOPBACK, INCOMING_BROADCAST_LOOPBACK = 3, 5
SECURED_REJOIN, UNSECURED_JOIN, DEVICE_LEFT = 0, 1, 2
NO_NETWORK, JOINING_NETWORK, JOINED_NETWORK = 0, 1, 2
COORDINATOR_NODE, SLEEPY_NODE = 1, 4
TRUST_CENTER_POLICY, MESSAGE_CONTENTS_POLICY = 0, 4
ALLOW_JOINS, JOINS_USE_INSTALL_CODE = 0x01, 0x10
UNICAST_COUNT_CONFIG, STACK_PROFILE_CONFIG, SECURITY_LEVEL_CONFIG = 0x03, 0x0C, 0x0D
CHANNELS = range(11, 27)
ENERGY_SCAN, ACTIVE_SCAN = 0, 1
WELL_KNOWN_LINK_KEY = b"ZigBeeAlliance09"
ANY_DEVICE = b"\xff" * 8
# Why `invalidCommand` was the answer. These kept their numbers in version 14.
VERSION_NOT_SET, INVALID_FRAME_ID, WRONG_DIRECTION, TRUNCATED = 0x30, 0x31, 0x32, 0x33


class _Frame(NamedTuple):
    id: int
    command: str
    response: str = ""  # Or the callback.
    bears_keys: bool = False


_KEYS = True
_APS = "profile:H cluster:H source_endpoint:B destination_endpoint:B options:H group:H counter:B"
_NETWORK = (
    "extended_pan:8s pan:H power:B channel:B join_method:B manager:H update_id:B channel_mask:I"
)
_SECURITY = "bitmask:H link_key:16s network_key:16s key_sequence:B trust_center:8s"
_ENDPOINT = "endpoint:B profile:H device_type:H version:B servers:B clients:B clusters:rest"
_CONCENTRATOR = "on:B kind:H shortest:H longest:H route_errors:B delivery_failures:B radius:B"
_CHILD = "eui64:8s node_type:B node:H phy:B power:B timeout:B timeout_left:I"
_GROUP = "group:H endpoint:B network_index:B?"
_KEY_CONTEXT = "key_type:B index:B derived_type:H eui64:8s network_index:B flags:B permission:I"
_KEY_DATA = "bitmask:H outgoing_counter:I incoming_counter:I seconds:H"
_KEY_INFO = "has_key:B has_next_key:B key_sequence:B next_key_sequence:B frame_counter:I"
_STATUS, _SENT = "status:B", "status:B counter:B"

# A `status:B` is four bytes wide from version 14 on.
_FRAMES_13: dict[str, tuple[Any, ...]] = {
    "version": (0x00, "version:B", "version:B stack_type:B stack_version:H"),
    "addEndpoint": (0x02, _ENDPOINT, _STATUS),
    "nop": (0x05, ""),
    "callback": (0x06, ""),
    "noCallbacks": (0x07, ""),
    "getMfgToken": (0x0B, "token:B", "value:counted", _KEYS),
    "setConcentrator": (0x10, _CONCENTRATOR, _STATUS),
    "setManufacturerCode": (0x15, "code:H"),
    "networkInit": (0x17, "bitmask:H", _STATUS),
    "networkState": (0x18, "", "state:B"),
    "stackStatusHandler": (0x19, "", _STATUS),
    "startScan": (0x1A, "scan_type:B channel_mask:I duration:B", _STATUS),
    "scanCompleteHandler": (0x1C, "", "channel:B status:B"),
    "stopScan": (0x1D, "", _STATUS),
    "formNetwork": (0x1E, _NETWORK, _STATUS),
    "leaveNetwork": (0x20, "", _STATUS),
    "permitJoining": (0x22, "seconds:B", _STATUS),
    "childJoinHandler": (0x23, "", "index:B joining:B node:H eui64:8s node_type:B"),
    "trustCenterJoinHandler": (0x24, "", "node:H eui64:8s update:B decision:B parent:H"),
    "getEui64": (0x26, "", "eui64:8s"),
    "getNodeId": (0x27, "", "node:H"),
    "getNetworkParameters": (0x28, "", f"status:B node_type:B {_NETWORK}"),
    "maximumPayloadLength": (0x33, "", "size:B"),
    "sendUnicast": (0x34, f"type:B node:H {_APS} tag:B message:counted", _SENT),
    "sendBroadcast": (0x36, f"node:H {_APS} radius:B tag:B message:counted", _SENT),
    "sendMulticast": (0x38, f"{_APS} radius:B outside_radius:B tag:B message:counted", _SENT),
    "messageSentHandler": (0x3F, "", f"type:B node:H {_APS} tag:B status:B message:counted"),
    "incomingMessageHandler": (
        0x45,
        "",
        f"type:B {_APS} lqi:B rssi:b node:H binding:B address_index:B message:counted",
    ),
    "energyScanResultHandler": (0x48, "", "channel:B rssi:b"),
    "getChildData": (0x4A, "index:B", f"status:B {_CHILD}"),
    "getConfigurationValue": (0x52, "config:B", "status:B value:H"),
    "setConfigurationValue": (0x53, "config:B value:H", _STATUS),
    "setPolicy": (0x55, "policy:B decision:B", _STATUS),
    "getPolicy": (0x56, "policy:B", "status:B decision:B"),
    "invalidCommand": (0x58, "", "status:B?"),
    "setSourceRouteDiscoveryMode": (0x5A, "mode:B", "time_left:I"),
    "getAddressTableRemoteEui64": (0x5E, "index:B", "eui64:8s"),
    "getAddressTableRemoteNodeId": (0x5F, "index:B", "node:H"),
    "lookupNodeIdByEui64": (0x60, "eui64:8s", "node:H"),
    "lookupEui64ByNodeId": (0x61, "node:H", "status:B eui64:8s"),
    "getMulticastTableEntry": (0x63, "index:B", f"status:B {_GROUP}"),
    "setMulticastTableEntry": (0x64, f"index:B {_GROUP}", _STATUS),
    "readAndClearCounters": (0x65, "", "counts:rest"),
    "setInitialSecurityState": (0x68, _SECURITY, _STATUS, _KEYS),
    "getCurrentSecurityState": (0x69, "", "status:B bitmask:H trust_center:8s"),
    "clearTransientLinkKeys": (0x6B, ""),
    "findKeyTableEntry": (0x75, "eui64:8s is_link_key:B", "index:B"),
    "eraseKeyTableEntry": (0x76, "index:B", _STATUS),
    "tokenFactoryReset": (0x77, "keep_frame_counters:B keep_boot_counter:B"),
    "setExtendedTimeout": (0x7E, "eui64:8s extended:B"),
    "getExtendedTimeout": (0x7F, "eui64:8s", "extended:B"),
    "echo": (0x81, "data:counted", "data:counted"),
    "replaceAddressTableEntry": (
        0x82,
        "index:B eui64:8s node:H extended:B",
        "status:B eui64:8s node:H extended:B",
    ),
    "setRadioPower": (0x99, "power:b", _STATUS),
    "setRadioChannel": (0x9A, "channel:B", _STATUS),
    "removeDevice": (0xA8, "node:H parent_eui64:8s eui64:8s", _STATUS),
    "getValue": (0xAA, "value_id:B", "status:B value:counted", _KEYS),
    "setValue": (0xAB, "value_id:B value:counted", _STATUS, _KEYS),
    "setChildData": (0xAC, f"index:B {_CHILD}", _STATUS),
    "clearKeyTable": (0xB1, "", _STATUS),
    "readCounters": (0xF1, "", "counts:rest"),
    "getTokenData": (0x102, "token:I index:I", "status:B size:I value:rest?", _KEYS),
    "setTokenData": (0x103, "token:I index:I size:I value:rest", _STATUS, _KEYS),
    "importLinkKey": (0x10E, "index:B eui64:8s key:16s", "status:I", _KEYS),
    "exportLinkKeyByIndex": (0x10F, "index:B", f"eui64:8s key:16s {_KEY_DATA} status:I", _KEYS),
    "importTransientKey": (0x111, "eui64:8s key:16s flags:B?", "status:I", _KEYS),
    "exportKey": (0x114, _KEY_CONTEXT, "key:16s status:I", _KEYS),
    "getNetworkKeyInfo": (0x116, "", f"status:I {_KEY_INFO}"),
}
_GONE_IN_14 = ("getAddressTableRemoteEui64", "getAddressTableRemoteNodeId")
_CHANGED_IN_14: dict[str, tuple[Any, ...]] = {
    "setManufacturerCode": (0x15, "code:H", _STATUS),
    "leaveNetwork": (0x20, "options:B", _STATUS),
    "sendUnicast": (0x34, f"type:B node:H {_APS} tag:H message:counted", _SENT),
    "sendBroadcast": (
        0x36,
        f"alias:H node:H alias_sequence:B {_APS} radius:B tag:H message:counted",
        _SENT,
    ),
    "sendMulticast": (
        0x38,
        f"{_APS} radius:B node:H alias:H alias_sequence:B tag:H message:counted",
        _SENT,
    ),
    "messageSentHandler": (0x3F, "", f"status:B type:B node:H {_APS} tag:H message:counted"),
    "incomingMessageHandler": (
        0x45,
        "",
        f"type:B {_APS} node:H eui64:8s binding:B address_index:B lqi:B rssi:b timestamp:I"
        " message:counted",
    ),
    "getAddressTableInfo": (0x5E, "index:B", "status:B node:H eui64:8s"),
    "lookupNodeIdByEui64": (0x60, "eui64:8s", "status:B node:H"),
    "setExtendedTimeout": (0x7E, "eui64:8s extended:B", _STATUS),
    "getExtendedTimeout": (0x7F, "eui64:8s", _STATUS),
    "exportLinkKeyByIndex": (
        0x10F,
        "index:B",
        f"status:I {_KEY_CONTEXT} key:16s {_KEY_DATA}",
        _KEYS,
    ),
    "exportKey": (0x114, _KEY_CONTEXT, f"status:I key:16s {_KEY_CONTEXT}", _KEYS),
}


class Statuses(NamedTuple):
    ok: int
    failed: int
    bad_argument: int
    not_found: int
    invalid_call: int
    bad_index: int
    delivery_failed: int
    too_many_messages: int
    message_too_long: int
    network_up: int
    network_down: int
    network_opened: int
    network_closed: int
    channel_changed: int
    not_joined: int
    no_security: int
    bad_channel: int
    bad_power: int
    scanning: int
    bad_channel_mask: int
    # What the configuration commands answer, which had codes of their own before version 14.
    out_of_memory: int
    invalid_value: int
    invalid_id: int
    too_late: int


# fmt: off
_STATUSES_13 = Statuses(
    ok=0, failed=0x01, bad_argument=0x02, not_found=0x03, invalid_call=0x70, bad_index=0xB1,
    delivery_failed=0x66, too_many_messages=0x72, message_too_long=0x74, network_up=0x90,
    network_down=0x91, network_opened=0x9C, network_closed=0x9D, channel_changed=0x9B,
    not_joined=0x93, no_security=0xA8, bad_channel=0x8A, bad_power=0x8B, scanning=0x3D,
    bad_channel_mask=0x35, out_of_memory=0x35, invalid_value=0x36, invalid_id=0x37, too_late=0x38,
)
# The key commands of version 13 already answer with these.
WIDE_STATUSES = Statuses(
    ok=0, failed=0x01, bad_argument=0x21, not_found=0x2D, invalid_call=0x02, bad_index=0x27,
    delivery_failed=0xC02, too_many_messages=0xC03, message_too_long=0x38, network_up=0x15,
    network_down=0x16, network_opened=0xC18, network_closed=0xC19, channel_changed=0xC17,
    not_joined=0x17, no_security=0xC0B, bad_channel=0x55, bad_power=0x56, scanning=0x4D,
    bad_channel_mask=0x4F, out_of_memory=0x1A, invalid_value=0x21, invalid_id=0x21, too_late=0x02,
)
# fmt: on
# Of the frames above, none changed after version 14.
VERSIONS = (13, 14, 16, 17, 18, 19)
_HEADER = struct.Struct("<BBBH")
_FORMAT_VERSION = 1
_FIRST_HEADER_SIZE = 3


class UnknownFrame(Malformed):
    pass


def _frames_of(version: int) -> dict[str, _Frame]:
    rows = _FRAMES_13 if version == 13 else _FRAMES_13 | _CHANGED_IN_14
    frames = {name: _Frame(*row) for name, row in rows.items()}
    if version == 13:
        return frames
    return {
        name: frame._replace(response=frame.response.replace("status:B", "status:I"))
        for name, frame in frames.items()
        if name not in _GONE_IN_14
    }


class Codec:
    def __init__(self, version: int) -> None:
        if version not in VERSIONS:
            raise KeyError(version)
        frames = _frames_of(version)
        self.version = version
        self.status = _STATUSES_13 if version == 13 else WIDE_STATUSES
        self.names = {frame.id: name for name, frame in frames.items()}
        self._frames = {
            name: (frame.id, (_layout(frame.command), _layout(frame.response)))
            for name, frame in frames.items()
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

    def blank(self, control: int, name: str) -> Fields:
        """Every field of a frame, as zero."""
        return self._frames[name][1][control >> 7].blank()

    def encode_first(self, sequence: int, control: int, fields: Mapping[str, Any]) -> bytes:
        """The version exchange after a reset has the short header that every version knows."""
        layout = self._frames["version"][1][control >> 7]
        return bytes((sequence, control, 0)) + layout.encode(fields)

    def decode_first(self, frame: bytes) -> Fields:
        if not is_first(frame):
            raise Malformed("not an EZSP version frame")
        return self._frames["version"][1][frame[1] >> 7].decode(frame, _FIRST_HEADER_SIZE)


_layout = cache(Layout)


@cache
def codec(version: int) -> Codec:
    return Codec(version)


def is_first(frame: bytes) -> bool:
    """Whether it is a version frame with the short header."""
    return frame[2:_FIRST_HEADER_SIZE] == b"\0"


def has_long_header(frame: bytes) -> bool:
    return len(frame) >= _HEADER.size and frame[2] == _FORMAT_VERSION


def bears_keys(frame: bytes) -> bool:
    """In any version. A frame that the table lacks is taken to."""
    if has_long_header(frame):
        return _HEADER.unpack_from(frame)[3] not in _harmless_ids()
    return not is_first(frame)


def masked(frame: bytes) -> bytes:
    """Of the same length, with zeros after the header if it bears keys."""
    if not bears_keys(frame):
        return frame
    header = frame[: _HEADER.size if has_long_header(frame) else _FIRST_HEADER_SIZE]
    return header.ljust(len(frame), b"\0")


@cache
def _harmless_ids() -> frozenset[int]:
    frames = (*_frames_of(13).values(), *_frames_of(14).values())
    return frozenset(frame.id for frame in frames if not frame.bears_keys)
