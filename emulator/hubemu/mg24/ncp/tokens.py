"""Values and tokens: numbered byte strings, most of them views of the stack's memories."""

import struct

from ...zigbee import ezsp
from ...zigbee.ezsp import CHANNELS, Fields
from ...zigbee.layout import Layout
from ...zigbee.wire import COORDINATOR, LONGEST_MESSAGE
from .members import child_at
from .settings import config, release
from .stack import Command, Stack, blank_tokens

_FREE_BUFFERS, _VERSION_INFO = 0x03, 0x11
_PACKET_BUFFERS_CONFIG = 0x01
_GENERAL_AVAILABILITY = 0xAA
_FRAME_COUNTERS = {0x23: "frame_counter", 0x24: "aps_frame_counter"}
# ID: the default, whose size every other value must have.
_VALUES = {
    0x05: LONGEST_MESSAGE.to_bytes(2, "little"),  # Longest transfer in
    0x06: LONGEST_MESSAGE.to_bytes(2, "little"),  # Longest transfer out
    0x07: b"\1",  # Tokens are written
    0x0A: bytes(2),  # Extended security bitmask
    0x0C: b"\0",  # Descriptor capability
    0x15: struct.pack("b", -75),  # Clear channel threshold
    0x3A: b"\0",  # Transmit on a busy channel
    0x3F: b"\0",  # How children keep alive
    0x43: bytes(2),  # Timeout of a joining device
}
_ERASED_EUI64 = b"\xff" * 8
# Manufacturer, board name and custom address, in flash that is erased to ones.
_FACTORY_TOKENS = {
    0x01: b"hubemu".ljust(16, b"\xff"),
    0x02: b"MG24 model".ljust(16, b"\xff"),
    0x0C: _ERASED_EUI64,
}

# A token is known by its creator code, and by its key in NVM3, which has this bit more.
_NVM3 = 0x10000
_RESTORED_EUI64, _CHILD_TABLE = 0xE12A, 0x0580
_NETWORK_TOKENS = {
    0xEE64: Layout("pan:H power:B channel:B profile:B node_type:B node:H extended_pan:8s"),
    0xE125: Layout("channel_mask:I manager:H update_id:B padding:B"),
}
_FIXED = {"profile": 2, "node_type": ezsp.COORDINATOR_NODE, "node": COORDINATOR, "padding": 0}
_CHILD = struct.Struct("<8sHB")
_CHILD_IS_PRESENT = 0x80


def _get_value(stack: Stack, fields: Fields) -> Fields | int:
    value_id = fields["value_id"]
    if value_id in _FRAME_COUNTERS:
        value = stack.nvm[_FRAME_COUNTERS[value_id]].to_bytes(4, "little")
    elif value_id == _VERSION_INFO:
        value = struct.pack("<H5B", 0, *release(stack), 0, _GENERAL_AVAILABILITY)
    elif value_id == _FREE_BUFFERS:
        value = bytes((max(0, config(stack, _PACKET_BUFFERS_CONFIG) - stack.unicasts),))
    elif value_id in _VALUES:
        value = stack.ram["values"].get(value_id, _VALUES[value_id])
    else:
        return stack.status.invalid_id
    return {"status": stack.status.ok, "value": value}


def _set_value(stack: Stack, fields: Fields) -> int:
    value_id, value = fields["value_id"], fields["value"]
    if value_id in _FRAME_COUNTERS:
        if len(value) != 4:
            return stack.status.invalid_value
        if stack.ram["up"]:
            return stack.status.too_late
        stack.nvm[_FRAME_COUNTERS[value_id]] = int.from_bytes(value, "little")
    elif value_id not in _VALUES:
        return stack.status.invalid_id
    elif len(value) != len(_VALUES[value_id]):
        return stack.status.invalid_value
    else:
        stack.ram["values"][value_id] = value
    return stack.status.ok


def _token(stack: Stack, token: int, index: int) -> bytes | None:
    if token == _RESTORED_EUI64:
        return stack.nvm["restored_eui64"] or _ERASED_EUI64
    if token in _NETWORK_TOKENS and stack.nvm["network"] is not None:
        return _NETWORK_TOKENS[token].encode(stack.nvm["network"] | _FIXED)
    if token == _CHILD_TABLE and (child := child_at(stack, index)):
        return _CHILD.pack(*child[:2], _CHILD_IS_PRESENT)
    return None


def _get_token(stack: Stack, fields: Fields) -> Fields | int:
    value = _token(stack, fields["token"] & ~_NVM3, fields["index"])
    if value is None:
        return stack.status.not_found
    return {"status": stack.status.ok, "size": len(value), "value": value}


def _set_token(stack: Stack, fields: Fields) -> int:
    nvm, token, value = stack.nvm, fields["token"] & ~_NVM3, fields["value"]
    former = _token(stack, token, fields["index"])
    if former is None:
        return stack.status.not_found
    if not len(former) == len(value) == fields["size"]:
        return stack.status.bad_argument
    if token == _RESTORED_EUI64:  # It is the radio's address from the next reset on.
        nvm["restored_eui64"] = None if value == _ERASED_EUI64 else value
    elif token == _CHILD_TABLE:
        eui64, node, _ = _CHILD.unpack(value)
        nvm["children"][fields["index"]][0] = eui64
        nvm["members"][eui64] = node
    else:
        written = _NETWORK_TOKENS[token].decode(value)
        if written.get("channel", CHANNELS[0]) not in CHANNELS:
            return stack.status.bad_argument
        nvm["network"].update((name, written[name]) for name in written if name not in _FIXED)
    return stack.status.ok


def _factory_reset(stack: Stack, fields: Fields) -> Fields:
    kept = _FRAME_COUNTERS.values() if fields["keep_frame_counters"] else ()
    stack.halt()
    stack.nvm.update(blank_tokens() | {name: stack.nvm[name] for name in kept})
    return {}


COMMANDS: dict[str, Command] = {
    "getValue": _get_value,
    "setValue": _set_value,
    "getMfgToken": lambda stack, fields: {"value": _FACTORY_TOKENS.get(fields["token"], b"")},
    "getTokenData": _get_token,
    "setTokenData": _set_token,
    "tokenFactoryReset": _factory_reset,
}
