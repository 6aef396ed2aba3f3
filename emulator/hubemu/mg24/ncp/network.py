"""Forming, starting, opening and leaving the network."""

from functools import partial
from hashlib import sha256

from ...clock import MS
from ...zigbee import ezsp
from ...zigbee.ezsp import CHANNELS, Fields
from ...zigbee.wire import COORDINATOR
from .stack import Command, Stack

_START_TIME = 20 * MS
_KEEP_FRAME_COUNTERS = 0x1000
_NO_ADDRESS, _EVERY_PAN = 0xFFFE, 0xFFFF
_MOST_DBM = 20


def network_id(stack: Stack) -> bytes:
    """A device takes any network with the name and key of its own for that one."""
    network = stack.nvm["network"]
    return sha256(network["extended_pan"] + network["network_key"]).digest()[:8]


def change_channel(stack: Stack, channel: int) -> None:
    if channel != stack.nvm["network"]["channel"]:
        stack.nvm["network"]["channel"] = channel
        stack.tell_status(stack.status.channel_changed)


def _set_security(stack: Stack, fields: Fields) -> int:
    if stack.ram["up"] or stack.starting:
        return stack.status.invalid_call
    stack.ram["security"] = fields
    return stack.status.ok


def _form(stack: Stack, fields: Fields) -> int:
    status, security, nvm = stack.status, stack.ram["security"], stack.nvm
    if stack.ram["up"] or stack.starting:
        return status.invalid_call
    if security is None:
        return status.no_security
    if fields["channel"] not in CHANNELS:
        return status.bad_channel
    if _MOST_DBM < fields["power"] < 0x80:  # Above that, it is negative.
        return status.bad_power
    if fields["pan"] == _EVERY_PAN:
        return status.bad_argument
    if not security["bitmask"] & _KEEP_FRAME_COUNTERS:
        nvm.update(frame_counter=0, aps_frame_counter=0)
    nvm.update(network=fields | security, members={}, children={})
    return _init(stack, fields)


def _init(stack: Stack, fields: Fields) -> int:
    if stack.nvm["network"] is None:
        return stack.status.not_joined
    if stack.ram["up"] or stack.starting:
        return stack.status.invalid_call
    stack.starting = stack.later("start", partial(_come_up, stack), _START_TIME)
    return stack.status.ok


def _come_up(stack: Stack) -> None:
    stack.starting, stack.ram["up"] = None, True
    stack.air.tune(network_id(stack))
    stack.tell("stackStatusHandler", {"status": stack.status.network_up})


def _leave(stack: Stack, fields: Fields) -> int:
    """The devices are not told, and wait for their network to come back."""
    if not stack.ram["up"]:
        return stack.status.invalid_call
    stack.halt()
    stack.nvm.update(network=None, members={}, children={})
    stack.tell_status(stack.status.network_down)
    return stack.status.ok


def _state(stack: Stack, fields: Fields) -> Fields:
    if stack.starting:
        return {"state": ezsp.JOINING_NETWORK}
    return {"state": ezsp.JOINED_NETWORK if stack.ram["up"] else ezsp.NO_NETWORK}


def _parameters(stack: Stack, fields: Fields) -> Fields | int:
    if not stack.ram["up"]:
        return stack.status.not_joined
    return {**stack.nvm["network"], "status": stack.status.ok, "node_type": ezsp.COORDINATOR_NODE}


def _permit_joining(stack: Stack, fields: Fields) -> int:
    if not stack.ram["up"]:
        return stack.status.invalid_call
    stack.permit_joining(fields["seconds"])
    return stack.status.ok


def _set_channel(stack: Stack, fields: Fields) -> int:
    if fields["channel"] not in CHANNELS:
        return stack.status.bad_channel
    if stack.ram["up"]:
        change_channel(stack, fields["channel"])
    return stack.status.ok


def _set_power(stack: Stack, fields: Fields) -> int:
    if fields["power"] > _MOST_DBM:
        return stack.status.bad_power
    if stack.ram["up"]:
        stack.nvm["network"]["power"] = fields["power"] % 256
    return stack.status.ok


COMMANDS: dict[str, Command] = {
    "setInitialSecurityState": _set_security,
    "formNetwork": _form,
    "networkInit": _init,
    "leaveNetwork": _leave,
    "networkState": _state,
    "getNetworkParameters": _parameters,
    "getNodeId": lambda stack, fields: {"node": COORDINATOR if stack.ram["up"] else _NO_ADDRESS},
    "permitJoining": _permit_joining,
    "setRadioChannel": _set_channel,
    "setRadioPower": _set_power,
}
