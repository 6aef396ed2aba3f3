"""The hub's seven tools, and the tokens that a call of one takes."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hubemu.errors import HubError
from hubemu.mcp_client import tool_body
from hubemu_firmware.errors import Refusal
from hubemu_firmware.schema import check

from ..adapter.catalogue import our_schemas, portable_name
from ..adapter.effects import find_actions
from ..adapter.jsonrpc import Json
from ..adapter.repair import repair
from ..capabilities import writable_fields
from .home import Home
from .hub_line import HubLine
from .permissions import ACT, MATTER_ACT, READ, UNLOCK, Caller, Needs, needing
from .registry import Admit, Tool
from .rule_service import RuleService

_MATTER = "alyt.matter"
_TOKENS = {
    "alyt.enumerate": READ,
    "alyt.read": READ,
    "alyt.action": ACT,
    "alyt.multi_action": ACT,
    "alyt.events": READ,
    "alyt.memory": READ,
    _MATTER: READ,  # For its reads.
}
_MATTER_READS = ("read", "subscribe", "events")
_MATTER_HANDLING = ("collect", "cancel")
_DOOR_CLUSTERS = (
    0x0025,  # Actions, by which a bridge may do anything
    0x0101,  # Door Lock
    0x0103,  # Barrier Control
    0x0104,  # Closure Control
    0x0105,  # Closure Dimension
)
_ANYTHING = Needs(
    frozenset((READ, ACT, MATTER_ACT, UNLOCK)),
    "This hub's schema for the tool is not the one that hubctl knows, so a call could do anything."
    " `hubctl check` shows how it differs.",
    {"schema": "unknown"},
)
_MOST_ACTIONS = 8


class HubTools:
    """A tool of the hub's that has no token here is neither listed nor reachable."""

    def __init__(self, line: HubLine, home: Home, rules: RuleService) -> None:
        self.line = line
        self.definitions: dict[str, Json] = {}
        self._home = home
        self._rules = rules
        self._handles: dict[object, tuple[object, ...]] = {}
        self._learn()

    def __iter__(self) -> Iterator[Tool]:
        return (HubTool(name, token, self) for name, token in _TOKENS.items())

    def may_be_outdated(self) -> bool:
        """New firmware brings a new epoch. While the hub is away, its last list stands."""
        epoch = self._home.epoch
        return epoch is None or (epoch != self._listed_epoch and self._home.is_in_touch())

    def refresh(self) -> None:
        with suppress(HubError):
            self._learn()

    def needs(self, name: str, caller: Caller, arguments: Any) -> Needs:
        """For repaired arguments of a tool that has our schema."""
        arguments = arguments if isinstance(arguments, dict) else {}
        if name == _MATTER:
            return self._matter_needs(caller, arguments)
        if _TOKENS[name] == READ:
            return needing(READ, **self._device_detail(arguments))
        actions = find_actions(our_schemas()[name], arguments)
        doors = self._rules.doors()
        reasons = (
            doors.by_write(doors.inventory.by_id(each.get("deviceId")), each.get("write"))
            for each in actions
        )
        shown = [
            self._device_detail(each) | _write_detail(each) for each in actions[:_MOST_ACTIONS]
        ]
        return needing(ACT, actions=shown).unlocking(next(filter(None, reasons), None))

    def note_handle(self, caller: Caller, started: Json, needs: Needs) -> None:
        if type(started.get("slot")) is int:
            handle = (started.get("epoch"), started.get("generation"), caller)
            self._handles[started["slot"]] = (*handle, READ if READ in needs.tokens else MATTER_ACT)

    def _learn(self) -> None:
        epoch = self._home.epoch
        self.definitions = {tool["name"]: tool for tool in self.line.list_tools()}
        self._listed_epoch = epoch

    def _matter_needs(self, caller: Caller, arguments: Json) -> Needs:
        operation, cluster = arguments.get("operation"), arguments.get("cluster")
        details = self._device_detail(arguments)
        if operation in our_schemas()[_MATTER]["properties"]["operation"]["enum"]:
            details["operation"] = operation
        for name in ("cluster", "element"):
            if type(arguments.get(name)) is int and 0 <= arguments[name] <= 0xFFFF:
                details[name] = arguments[name]
        if operation in _MATTER_READS:
            return needing(READ, **details)
        if operation in _MATTER_HANDLING:
            # The hub's handles are common to all its clients, and a cancel can stop a command.
            slot = arguments.get("slot")
            held = self._handles.get(slot, ()) if type(slot) is int else ()
            if held[:3] == (self._home.epoch, arguments.get("generation"), caller):
                return needing(str(held[3]), **details)
            return Needs(frozenset((READ, MATTER_ACT)), "The handle is not this key's.", details)
        doors = self._rules.doors()
        device = doors.inventory.by_id(arguments.get("deviceId"))
        reason = doors.by_any_effect(device) if device else "An unknown deviceId may be a lock's."
        if cluster in _DOOR_CLUSTERS:
            reason = "This cluster can open a door."
        return needing(MATTER_ACT, **details).unlocking(reason)

    def _device_detail(self, arguments: Json) -> Json:
        device = self._home.inventory.by_id(arguments.get("deviceId"))
        return {"deviceId": device["deviceId"]} if device else {}


class HubTool(Tool):
    waits_for_hub = True

    def __init__(self, name: str, token: str, hub: HubTools) -> None:
        super().__init__(name, token)
        self._hub = hub

    def definition(self) -> Json | None:
        return self._hub.definitions.get(portable_name(self.name))

    def needs(self, caller: Caller, arguments: Any) -> Needs:
        return self._hub.needs(self.name, caller, repair(our_schemas()[self.name], arguments))

    def run(self, caller: Caller, arguments: Any, admit: Admit) -> Json:
        admitted: list[Needs] = []

        def vet(name: str, schema: Json | None, outgoing: Any) -> None:
            is_ours = name == self.name and schema is not None
            admitted.append(self._hub.needs(name, caller, outgoing) if is_ours else _ANYTHING)
            admit(admitted[-1])

        result = self._hub.line.relay(self.name, arguments, vet)
        if admitted[-1].details.get("operation") not in (None, *_MATTER_HANDLING):
            self._hub.note_handle(caller, tool_body(result), admitted[-1])
        # The envelope's members are the SDK's to add, for the client's own era.
        return {
            name: result[name]
            for name in ("content", "structuredContent", "isError")
            if name in result
        }


def _write_detail(action: Json) -> Json:
    """As much of the write as is in the capability table."""
    write = action.get("write")
    if not isinstance(write, dict):
        return {}
    field = writable_fields().get(f"{write.get('capability')}.{write.get('key')}")
    if field is None:
        return {}
    shown = {member: field[member] for member in ("command", "capability", "key")}
    if "schema" in field:
        with suppress(Refusal):
            shown["value"] = check(field["schema"], write.get("value"), "value")
    return {"write": shown}
