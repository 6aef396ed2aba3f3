"""The MG24's end of the EZSP conversation. The stack that carries commands out is in `ncp`."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from ..clock import Clock
from ..zigbee import ezsp
from ..zigbee.air import Air
from ..zigbee.ezsp import Fields
from ..zigbee.wire import Malformed
from .ncp import members, messages, network, settings
from .ncp.stack import Command, Stack, blank_ram

_INVALID_COMMAND = 0x58
_COMMANDS = settings.COMMANDS | network.COMMANDS | members.COMMANDS | messages.COMMANDS


class Coordinator:
    """`nvm` survives resets. Everything else belongs to one run of the radio."""

    def __init__(
        self,
        clock: Clock,
        air: Air,
        nvm: dict[str, Any],
        version: int,
        send: Callable[[bytes], None],
    ) -> None:
        self._stack = stack = Stack(clock, air, nvm, ezsp.codec(version), send)
        self._send = send
        self.hear = partial(messages.hear, stack)
        self.admit = partial(members.admit, stack)
        self.rejoined = partial(members.rejoined, stack)
        self.left = partial(members.left, stack)
        self.permit_joining = stack.permit_joining
        self.as_neighbor = stack.as_neighbor
        air.attach(self)

    @property
    def ram(self) -> dict[str, Any]:
        return self._stack.ram

    @ram.setter
    def ram(self, saved: dict[str, Any]) -> None:
        if "policy" in saved:  # From a release that kept one policy, and had no configuration.
            kept = {name: saved[name] for name in ("agreed", "up", "open", "sequence", "counter")}
            saved = blank_ram(self._stack.nvm) | kept | {"policies": {0: saved["policy"]}}
            saved["config"][ezsp.UNICAST_COUNT_CONFIG] = settings.MOST_UNICASTS
        self._stack.ram = saved

    def receive(self, frame: bytes) -> None:
        stack = self._stack
        if ezsp.has_long_header(frame):
            stack.ram["sequence"] = frame[0]
            name, response = self._execute(frame)
            self._send(stack.codec.encode(frame[0], ezsp.RESPONSE, name, response))
        elif frame:
            stack.ram["sequence"] = frame[0]
            self._send(self._answer_short(frame))

    def _answer_short(self, frame: bytes) -> bytes:
        """Of the commands with the old, short header, it knows only `version`."""
        codec = self._stack.codec
        if len(frame) < 4:
            reason = ezsp.TRUNCATED
        elif frame[1] & ezsp.RESPONSE:
            reason = ezsp.WRONG_DIRECTION
        elif ezsp.is_first(frame):
            response = settings.version(self._stack, codec.decode_first(frame))
            return codec.encode_first(frame[0], ezsp.RESPONSE, response)
        else:
            reason = ezsp.INVALID_FRAME_ID if self.ram["agreed"] else ezsp.VERSION_NOT_SET
        return bytes((frame[0], ezsp.RESPONSE, _INVALID_COMMAND, reason))

    def _execute(self, frame: bytes) -> tuple[str, Fields]:
        stack = self._stack
        if frame[1] & ezsp.RESPONSE:
            return _invalid(ezsp.WRONG_DIRECTION)
        if not stack.ram["agreed"] and frame[3:5] != b"\0\0":
            return _invalid(ezsp.VERSION_NOT_SET)
        try:
            _, _, name, fields = stack.codec.decode(frame)
            command = _COMMANDS.get(name) or _seldom_used().get(name)
            if command is None:
                # Callbacks are sent unasked, so none is ever waiting.
                return ("noCallbacks", {}) if name == "callback" else _invalid()
            answer = command(stack, fields)
        except ezsp.UnknownFrame:
            return _invalid()
        except Malformed:
            return _invalid(ezsp.TRUNCATED)
        if isinstance(answer, int):
            return name, stack.codec.blank(ezsp.RESPONSE, name) | {"status": answer}
        return name, answer


def _invalid(reason: int = ezsp.INVALID_FRAME_ID) -> tuple[str, Fields]:
    return "invalidCommand", {"status": reason}


@cache
def _seldom_used() -> dict[str, Command]:
    """What only other hosts than the hub ask for."""
    from .ncp import keys, scan, tables, tokens

    return keys.COMMANDS | scan.COMMANDS | tables.COMMANDS | tokens.COMMANDS
