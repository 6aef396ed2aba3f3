"""What tools and the page can learn of rules, runs and signals, and do with them.

A caller holds `lock` from the check of its permissions to the end of its call, so that no rule can
be replaced in between.
"""

from contextlib import suppress

from msgspec.structs import asdict

from hubemu.errors import HomeError, ToolError
from hubemu.spelling import choose, folded

from ..adapter.jsonrpc import Json
from .home import Home
from .household_clock import HouseholdClock
from .permissions import Caller, refusal
from .rules.bundle import bundle_from_json, misfit
from .rules.doors import Doors
from .rules.engine import Engine
from .rules.journal import EVENT_STATUSES, SOURCES
from .rules.parts import SEVERITIES, metadata, type_of
from .storage.records import ACTIVE, ENDED, Event, Rule, Run, Signal
from .storage.store import Record, Store

__all__ = ["EVENT_STATUSES", "RUN_STATUSES", "SEVERITIES", "SOURCES", "RuleService"]

RUN_STATUSES = (*ACTIVE, *ENDED)
DEFAULT_LIMIT = 20


class RuleService:
    def __init__(self, engine: Engine, store: Store, home: Home, clock: HouseholdClock) -> None:
        self.lock = engine.lock
        self._engine = engine
        self._store = store
        self._home = home
        self._clock = clock

    def summaries(self) -> Json:
        return {"rules": [self._summary(rule) for rule in self._engine.rules.values()]}

    def rules(self, enabled_only: bool = True) -> Json:
        rules = [
            self._summary(rule) | {name: rule.bundle[name] for name in ("triggers", "conditions")}
            for rule in self._engine.rules.values()
            if rule.bundle["enabled"] or not enabled_only
        ]
        return {"rules": rules}

    def pipeline(self, rule_id: int) -> Json:
        rule = self._rule(rule_id)
        steps = [
            {"step_id": number, "type": type_of(step)} | step
            for number, step in enumerate(rule.bundle["steps"], 1)
        ]
        return {"rule_id": rule.id, "name": rule.name, "steps": steps}

    def bundle(self, rule_id: int) -> Json:
        return {"rule_id": rule_id, "bundle": self._rule(rule_id).bundle}

    def plugins(self, kind: str | None = None) -> Json:
        return {"plugins": [each for each in metadata() if kind in (None, each["kind"])]}

    def executions(
        self, rule_name: str | None = None, status: str | None = None, limit: int = DEFAULT_LIMIT
    ) -> Json:
        runs = self._log(Run, rule_name, status, limit)
        return {"executions": [self._execution(run) for run in runs]}

    def events(
        self, rule_name: str | None = None, status: str | None = None, limit: int = DEFAULT_LIMIT
    ) -> Json:
        events = self._log(Event, rule_name, status, limit)
        return {"events": [self._entry(event) for event in events]}

    def signals(
        self,
        source: str | None = None,
        severity_min: str = SEVERITIES[0],
        room_name: str | None = None,
        limit: int = DEFAULT_LIMIT,
    ) -> Json:
        severities = SEVERITIES[SEVERITIES.index(severity_min) :]
        found = self._store.newest(
            Signal, limit, source=_only(source), severity=severities, room_name=_only(room_name)
        )
        if room_name and not found and self._home.epoch:
            choose("room", room_name, self._home.inventory.rooms)
        signals = [self._entry(signal) for signal in found]
        for each in signals:
            if each["source"] == "prompt":
                each["open"] = self._prompting(each["execution_id"], each["step_id"]) is not None
        return {"signals": signals}

    def trigger(self, caller: Caller, rule_id: int) -> Json:
        rule = self._rule(rule_id)
        if not rule.bundle["enabled"]:
            raise refusal("rule_disabled", f"{rule.name} is disabled.")
        run = self._engine.trigger(rule, caller)
        if isinstance(run, str):
            raise refusal("not_started", run)
        return self._execution(run)

    def import_bundle(self, caller: Caller, bundle: Json, mode: str = "preview") -> Json:
        bundle = self._read(bundle)
        if self._home.epoch is None:
            raise refusal("hub_unavailable", str(self._home.trouble))
        if bundle["enabled"] and (problem := misfit(bundle, self._home.inventory)):
            raise refusal("invalid_bundle", problem)
        old = self._engine.named(bundle["name"])
        if old is not None and old.from_file:
            raise refusal("rule_in_file", f"{old.name} comes from {old.author}. Use another name.")
        result = {
            "committed": mode == "commit",
            "replaces": old.id if old else None,
            "unlocks": self._why_bundle_unlocks(bundle) is not None,
            "bundle": bundle,
        }
        if mode == "commit":
            result["rule_id"] = self._engine.import_rule(bundle, caller).id
        return result

    def answer(self, caller: Caller, execution_id: int, step_id: int, action: str) -> Json:
        run = self._prompting(execution_id, step_id)
        if run is None:
            raise refusal("not_prompting", "No such prompt is open. It may have timed out.")
        self._engine.answer(
            run, choose("action", action, run.steps[step_id - 1]["choices"]), caller
        )
        return self._execution(run)

    def doors(self) -> Doors:
        return self._engine.doors()

    def name_of(self, rule_id: int) -> str | None:
        return self._engine.rules[rule_id].name if rule_id in self._engine.rules else None

    def why_trigger_unlocks(self, rule_id: int) -> str | None:
        rule = self._engine.rules.get(rule_id)
        return self.doors().by_steps(rule.bundle["steps"]) if rule else None

    def why_import_unlocks(self, bundle: Json) -> str | None:
        with suppress(ToolError):  # Then it is refused, whoever brings it.
            return self._why_bundle_unlocks(self._read(bundle))
        return None

    def why_answer_unlocks(self, execution_id: int, step_id: int, action: str) -> str | None:
        run = self._prompting(execution_id, step_id)
        if run is None or folded(action) not in map(folded, run.steps[step_id - 1]["continue_on"]):
            return None
        return self.doors().by_steps(run.steps[step_id:])

    def _log(
        self, kind: type[Record], rule_name: str | None, status: str | None, limit: int
    ) -> list[Record]:
        found = self._store.newest(kind, limit, rule_name=_only(rule_name), status=_only(status))
        if rule_name and not found:  # A misspelt name must not pass for a quiet rule.
            choose("rule", rule_name, [rule.name for rule in self._engine.rules.values()])
        return found

    def _why_bundle_unlocks(self, bundle: Json) -> str | None:
        old = self._engine.named(bundle["name"])
        if old is not None and old.may_unlock and self.why_trigger_unlocks(old.id):
            return "This replaces a rule that can unlock a door."
        return self.doors().by_steps(bundle["steps"])

    def _read(self, bundle: Json) -> Json:
        try:
            return bundle_from_json(bundle)
        except HomeError as error:
            raise refusal("invalid_bundle", str(error)) from None

    def _rule(self, rule_id: int) -> Rule:
        if rule_id not in self._engine.rules:
            raise refusal("unknown_rule", "No such rule. Take a rule_id from list_rules.")
        return self._engine.rules[rule_id]

    def _prompting(self, execution_id: int, step_id: int) -> Run | None:
        run = self._engine.active_runs.get(execution_id)
        if run is None or run.status != "prompting" or run.wake_at <= self._clock.now():
            return None
        return run if len(run.done) + 1 == step_id else None

    def _summary(self, rule: Rule) -> Json:
        summary = {"rule_id": rule.id} | {
            name: rule.bundle[name] for name in ("name", "description", "enabled")
        }
        summary |= {"revision": rule.revision, "author": rule.author}
        summary["steps"] = [type_of(step) for step in rule.bundle["steps"]]
        summary["unlocks"] = self.why_trigger_unlocks(rule.id) is not None
        problem = misfit(rule.bundle, self._home.inventory) if self._home.epoch else None
        return summary | ({"problem": problem} if problem else {})

    def _execution(self, run: Run) -> Json:
        shown = {"execution_id": run.id, "rule_id": run.rule_id, "rule_name": run.rule_name}
        shown |= {"status": run.status, "cause": run.cause, "steps": list(run.done)}
        shown["started_at"] = self._clock.text(run.started_at)
        if run.ended_at is not None:
            shown["ended_at"] = self._clock.text(run.ended_at)
        elif run.status != "running":
            shown["waits_until"] = self._clock.text(run.wake_at)
        if run.status == "prompting":
            shown["prompt"] = {"step_id": len(run.done) + 1} | run.steps[len(run.done)]
        return shown

    def _entry(self, record: Event | Signal) -> Json:
        members = asdict(record) | {"time": self._clock.text(record.time)}
        return {name: value for name, value in members.items() if value is not None}


def _only(value: str | None) -> list[str] | None:
    return [value] if value else None
