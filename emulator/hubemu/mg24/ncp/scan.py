"""Scans of the channels. There are no other networks to find, only the noise of Wi-Fi."""

from functools import partial

from ...zigbee.ezsp import ACTIVE_SCAN, CHANNELS, ENERGY_SCAN, Fields
from .stack import Command, Stack

_LONGEST_DURATION = 14
_SUPERFRAME_US = 15_360
# The channels that lie between Wi-Fi's 1, 6 and 11.
_QUIET_CHANNELS = (15, 20, 25, 26)
_QUIET_DBM, _BUSY_DBM = -90, -65


def _start(stack: Stack, fields: Fields) -> int:
    channels = [each for each in CHANNELS if fields["channel_mask"] >> each & 1]
    if stack.scan:
        return stack.status.scanning
    if not channels:
        return stack.status.bad_channel_mask
    if fields["scan_type"] > ACTIVE_SCAN or fields["duration"] > _LONGEST_DURATION:
        return stack.status.bad_argument
    _listen(stack, channels, fields)
    return stack.status.ok


def _listen(stack: Stack, channels: list[int], fields: Fields) -> None:
    time = (2 ** fields["duration"] + 1) * _SUPERFRAME_US
    stack.scan = stack.later("scan", partial(_next_channel, stack, channels, fields), time)


def _next_channel(stack: Stack, channels: list[int], fields: Fields) -> None:
    channel, *others = channels
    if fields["scan_type"] == ENERGY_SCAN:
        rssi = _QUIET_DBM if channel in _QUIET_CHANNELS else _BUSY_DBM
        stack.tell("energyScanResultHandler", {"channel": channel, "rssi": rssi})
    if others:
        _listen(stack, others, fields)
    else:
        _complete(stack)


def _complete(stack: Stack) -> None:
    stack.scan = None
    stack.tell("scanCompleteHandler", {"channel": 0, "status": stack.status.ok})


def _stop(stack: Stack, fields: Fields) -> int:
    if not stack.scan:
        return stack.status.invalid_call
    stack.timers.cancel(stack.scan)
    stack.scan = stack.later("scan", partial(_complete, stack))
    return stack.status.ok


COMMANDS: dict[str, Command] = {"startScan": _start, "stopScan": _stop}
