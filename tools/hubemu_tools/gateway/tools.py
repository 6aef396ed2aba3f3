"""The gateway's own tools. Each is a schema and a token in front of a service function."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from hubemu.errors import HomeError, ToolError
from hubemu_firmware.errors import Refusal
from hubemu_firmware.schema import check, count, record, text

from ..adapter.jsonrpc import Json, encode
from ..adapter.repair import is_blank, repair
from .home_service import HomeService, sensor_types
from .permissions import (
    EXECUTE_RULES,
    IMPORT_RULES,
    READ,
    RESIDENT,
    Caller,
    Needs,
    needing,
    refusal,
)
from .registry import Admit, Tool
from .rule_service import EVENT_STATUSES, RUN_STATUSES, SEVERITIES, SOURCES, RuleService


class OwnTool(Tool):
    """`service` gets the checked arguments, and first the caller if the tool changes anything."""

    def __init__(
        self,
        name: str,
        token: str,
        description: str,
        service: Callable[..., Json],
        lock: AbstractContextManager[Any],
        required: Json | None = None,
        optional: Json | None = None,
        closer_look: Callable[..., Needs] | None = None,
    ) -> None:
        super().__init__(name, token)
        self._description = description
        self._service = service
        self._lock = lock
        self._schema = record((required or {}) | (optional or {}), tuple(optional or ()))
        self._closer_look = closer_look

    def definition(self) -> Json:
        return {
            "name": self.name,
            "description": self._description,
            "inputSchema": self._schema,
            "annotations": {"readOnlyHint": self.token == READ, "openWorldHint": False},
        }

    def needs(self, caller: Caller, arguments: Any) -> Needs:
        if self._closer_look is None or self.token not in caller.tokens:
            return needing(self.token)
        try:
            with self._lock:
                closer = self._closer_look(**self._checked(arguments))
        except ToolError:
            return needing(self.token)
        return closer._replace(tokens=closer.tokens | {self.token})

    def run(self, caller: Caller, arguments: Any, admit: Admit) -> Json:
        with self._lock:
            admit(self.needs(caller, arguments))
            service = self._service if self.token == READ else partial(self._service, caller)
            try:
                body = service(**self._checked(arguments))
            except HomeError as error:
                raise refusal("invalid_argument", str(error)) from None
            content = [{"type": "text", "text": encode(body).decode()}]
        return {"content": content, "structuredContent": body}

    def _checked(self, arguments: Any) -> Json:
        arguments = repair(self._schema, {} if is_blank(arguments) else arguments)
        # What a bundle holds is for the rules' own reader to judge.
        bundle = arguments.get("bundle") if isinstance(arguments, dict) else None
        inner = {"bundle": bundle} if isinstance(bundle, dict) else {}
        try:
            outer = arguments | {"bundle": {}} if inner else arguments
            return dict(check(self._schema, outer, "arguments")) | inner
        except Refusal as problem:
            raise ToolError(problem.body) from None


def _one_of(*choices: str) -> Json:
    return {"type": "string", "enum": list(choices)}


_ROOM = {"room_name": text("Only this room, as get_rooms names it.")}
_RULE_ID = {"rule_id": count("A rule_id from list_rules.")}
_RULE_NAME = {"rule_name": text("Only this rule.")}
_LIMIT = {"limit": count("The most entries to give, newest first. Default: 20.", 200, minimum=1)}
_BUNDLE = record({}) | {
    "additionalProperties": True,
    "description": "name, triggers, conditions and steps, and perhaps description, enabled and"
    " mode (single or restart). list_plugin_metadata has an example of each trigger, condition"
    " (filter) and step.",
}
_FRESHNESS = " A reading is known, stale (an old value) or unknown (no value)."


def own_tools(home: HomeService, rules: RuleService) -> Iterator[Tool]:
    def tool(name: str, token: str, service: Callable[..., Json], about: str, **more: Any) -> Tool:
        return OwnTool(name, token, about, service, rules.lock, **more)

    def look_at_trigger(rule_id: int) -> Needs:
        name = rules.name_of(rule_id)
        needs = needing(rule_id=rule_id, rule_name=name) if name else needing()
        return needs.unlocking(rules.why_trigger_unlocks(rule_id))

    def look_at_import(bundle: Json, mode: str = "preview") -> Needs:
        reason = rules.why_import_unlocks(bundle) if mode == "commit" else None
        return needing(mode=mode).unlocking(reason)

    def look_at_answer(execution_id: int, step_id: int, action: str) -> Needs:
        return needing().unlocking(rules.why_answer_unlocks(execution_id, step_id, action))

    yield tool("get_rooms", READ, home.rooms, "List the rooms, and the devices in each.")
    yield tool(
        "get_sensors",
        READ,
        home.sensors,
        "List the sensors with their readings." + _FRESHNESS,
        optional=_ROOM | {"sensor_type": _one_of(*sensor_types())},
    )
    yield tool(
        "get_room_occupancy",
        READ,
        home.occupancy,
        "Say whether each room is occupied, empty or unknown, from its presence sensors. Unknown"
        " means that a fresh reading is lacking: never take it for empty.",
        optional=_ROOM,
    )
    yield tool(
        "get_light_level",
        READ,
        home.light_level,
        "Read a sensor's illuminance in lux." + _FRESHNESS,
        required={"entity_id": text("A device's name or deviceId, from get_sensors.")},
    )
    yield tool(
        "get_local_datetime",
        READ,
        home.local_datetime,
        "Give the date and time in the household's timezone.",
    )
    yield tool(
        "get_signals_feed",
        READ,
        rules.signals,
        "List what rules have raised or asked, and the gateway's own warnings.",
        optional={"source": _one_of(*SOURCES), "severity_min": _one_of(*SEVERITIES)}
        | _ROOM
        | _LIMIT,
    )
    yield tool(
        "get_rules",
        READ,
        rules.rules,
        "List the rules with their triggers and conditions.",
        optional={"enabled_only": {"type": "boolean", "description": "Default: true."}},
    )
    yield tool("list_rules", READ, rules.summaries, "List all rules in brief, disabled ones too.")
    yield tool("get_rule_pipeline", READ, rules.pipeline, "List a rule's steps.", required=_RULE_ID)
    yield tool(
        "trigger_rule",
        EXECUTE_RULES,
        rules.trigger,
        "Start a rule now, if its conditions hold. get_workflow_executions shows how it goes on.",
        required=_RULE_ID,
        closer_look=look_at_trigger,
    )
    yield tool(
        "get_workflow_executions",
        READ,
        rules.executions,
        "List the runs of rules, with what became of each step and any open prompt. An admitted"
        " action is not proof that the device has done it.",
        optional=_RULE_NAME | {"status": _one_of(*RUN_STATUSES)} | _LIMIT,
    )
    yield tool(
        "get_event_logs",
        READ,
        rules.events,
        "List when rules were imported, started, ended or held back, and why.",
        optional=_RULE_NAME | {"status": _one_of(*EVENT_STATUSES)} | _LIMIT,
    )
    yield tool(
        "list_plugin_metadata",
        READ,
        rules.plugins,
        "List what a rule can be made of, with an example of each.",
        optional={"kind": _one_of("trigger", "filter", "step", "channel")},
    )
    yield tool(
        "get_rule_bundle",
        READ,
        rules.bundle,
        "Export a rule as a bundle that import_rule_bundle takes.",
        required=_RULE_ID,
    )
    yield tool(
        "import_rule_bundle",
        IMPORT_RULES,
        rules.import_bundle,
        "Check a rule (mode preview, the default) or store it (commit). It replaces a rule of the"
        " same name. To switch a rule off, commit it with enabled false.",
        required={"bundle": _BUNDLE},
        optional={"mode": _one_of("preview", "commit")},
        closer_look=look_at_import,
    )
    yield tool(
        "submit_user_response",
        RESIDENT,
        rules.answer,
        "Record the resident's answer to an open prompt from get_signals_feed.",
        required={
            "execution_id": count("From the prompt."),
            "step_id": count("From the prompt."),
            "action": text("One of the prompt's choices."),
        },
        closer_look=look_at_answer,
    )
