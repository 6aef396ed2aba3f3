"""Takes runs through their steps.

An action's effect ID is on disk before the action is sent, and is cleared with the hub's answer.
A run that is found with one may or may not have acted, and that action is never sent again.
"""

import threading
from collections.abc import Callable
from typing import Any

from hubemu.errors import HubError, ToolError

from ...adapter.jsonrpc import Json
from ...adapter.relay import NotDelivered
from ...adapter.translator import UnknownSchema
from ...lan_client import NotSent
from ..audit import AuditLog
from ..home import Home
from ..household_clock import HouseholdClock
from ..hub_line import NO_ANSWER, HubLine
from ..permissions import UNLOCK, Denied
from ..storage.records import ACTIVE, Run
from ..storage.store import Store
from .bundle import write_of
from .conditions import first_unmet
from .doors import Doors, is_locking
from .journal import Journal
from .parts import TIMEOUT, type_of
from .triggers import LATE_SECONDS

RETRY_SECONDS = 30

_RETRY_PAUSE_SECONDS = 1
# A refused action does nothing, and these refusals pass.
_PASSING_REFUSALS = ("busy", "wrong_epoch", "effect_expired")


class Runner:
    """`advance` takes the lock itself, and lets go of it while it waits for the hub."""

    def __init__(
        self,
        store: Store,
        home: Home,
        clock: HouseholdClock,
        line: HubLine,
        audit: AuditLog,
        lock: threading.RLock,
        doors: Callable[[], Doors],
        on_action: Callable[[str, int], None],
    ) -> None:
        self.active = {run.id: run for run in reversed(store.newest(Run, status=ACTIVE))}
        self._store = store
        self._home = home
        self._clock = clock
        self._line = line
        self._audit = audit
        self._lock = lock
        self._doors = doors
        self._on_action = on_action
        self._journal = Journal(store, clock)
        self._hub_is_silent = False
        with store.transaction():
            for run in self.active.values():
                run.is_late |= clock.now() - run.wake_at > LATE_SECONDS
                if run.in_flight is not None:
                    self._end_action(run, "uncertain", "The gateway stopped before the answer.")

    def begin(self, run: Run) -> None:
        self._store.save(run)
        self.active[run.id] = run
        self._journal.event(run.rule_name, "started", f"{run.cause}.", run.id)

    def end(self, run: Run, status: str, message: str) -> None:
        mishaps = {each["status"] for each in run.done}
        run.status = next((each for each in ("uncertain", "failed") if each in mishaps), status)
        run.ended_at = self._clock.now()
        del self.active[run.id]
        self._store.save(run)
        self._journal.event(run.rule_name, run.status, message, run.id)

    def take_answer(self, run: Run, answer: str) -> None:
        goes_on = answer in run.steps[len(run.done)]["continue_on"]
        self._end_step(run, "timed_out" if answer == TIMEOUT else "answered", answer=answer)
        if not goes_on:
            self.end(run, "stopped", f"The answer was {answer}.")

    def advance(self) -> None:
        """Each run, until it ends or must wait. A silent hub is waited for only once."""
        with self._lock, self._store.transaction():
            due = [run for run in self.active.values() if self._is_due(run)]
        self._hub_is_silent = self._home.is_silent
        for run in due:
            self._advance(run)

    def _is_due(self, run: Run) -> bool:
        longest = _RETRY_PAUSE_SECONDS
        if run.status != "running":
            longest = run.steps[len(run.done)]["wait" if run.status == "waiting" else TIMEOUT]
        now = self._clock.now()
        if run.wake_at > now + longest:  # The clock has been set back.
            self._pause(run, run.status, longest)
        return run.wake_at <= now

    def _advance(self, run: Run) -> None:
        while True:
            with self._lock, self._store.transaction():
                step = self._run_to_action(run)
            if step is None or not self._act(run, step):
                return

    def _run_to_action(self, run: Run) -> Json | None:
        while run.id in self.active and run.wake_at <= self._clock.now():
            run.is_late |= self._clock.now() - run.wake_at > LATE_SECONDS
            if len(run.done) == len(run.steps):
                statuses = ", ".join(each["status"] for each in run.done)
                self.end(run, "completed", f"Its steps: {statuses}.")
            elif "act" in (step := run.steps[len(run.done)]):
                return step
            else:
                self._take_step(run, step)
        return None

    def _take_step(self, run: Run, step: Json) -> None:
        match type_of(step), run.status:
            case "wait", "running":
                self._pause(run, "waiting", step["wait"])
            case "wait", _:
                self._end_step(run, "waited")
            case "prompt", "running":
                self._journal.signal_of(
                    run, "prompt", "info", step["prompt"], choices=step["choices"]
                )
                self._pause(run, "prompting", step[TIMEOUT])
            case "prompt", _:
                self.take_answer(run, TIMEOUT)
            case "check", _:
                unmet = first_unmet(step["check"], self._home, self._clock)
                self._end_step(run, "unmet" if unmet else "met")
                if unmet:
                    self.end(run, "stopped", unmet)
            case _:
                room = step.get("room", run.room_name)
                self._journal.signal_of(
                    run, "rule", step["severity"], step["signal"], room_name=room
                )
                self._end_step(run, "raised")

    def _act(self, run: Run, step: Json) -> bool:
        """Whether the run can go on at once. After a failure, the hub is polled first."""
        failure = None
        try:
            self._send(run, step)
        except HubError as error:
            failure = error
            self._hub_is_silent |= isinstance(error, NO_ANSWER)
        with self._lock, self._store.transaction():
            if failure is None:
                self._end_action(run, "admitted")
            elif run.in_flight is not None and _may_have_acted(failure):
                self._end_action(run, "uncertain", "The hub's answer was lost.")
            elif run.id in self.active and _may_pass(failure) and self._has_time(run):
                run.in_flight = None
                self._pause(run, "running", _RETRY_PAUSE_SECONDS)
            else:
                self._end_action(run, "failed", str(failure))
        return failure is None

    def _send(self, run: Run, step: Json) -> None:
        device, write = self._home.inventory.find(step["act"]), write_of(step)
        if device is None:
            raise HubError(f"The hub has no single device {step['act']!r}.")
        if self._hub_is_silent:
            raise NotSent("The hub does not answer, so it was not sent.")
        action = {"deviceId": device["deviceId"], "write": write}

        def write_intent(tool: str, schema: Json | None, arguments: Any) -> None:
            with self._lock, self._store.transaction():
                caller, details = (
                    f"rule {run.rule_name}",
                    {"execution_id": run.id, "actions": [action]},
                )
                if objection := self._objection(run, device, write):
                    self._audit.record("denied", caller, tool, **details)
                    raise Denied(objection)
                self._audit.record("allowed", caller, tool, **details)
                run.in_flight = arguments["effectId"]
                self._store.save(run)
                self._on_action(device["deviceId"], run.depth)

        self._line.call("alyt.action", action, write_intent)

    def _objection(self, run: Run, device: Json, write: Json) -> str | None:
        if run.id not in self.active:
            return "The run was cancelled."
        why = self._doors().by_write(device, write)
        if why and not run.may_unlock:
            return f"{why} Whoever imported or triggered the rule lacked {UNLOCK}."
        if why and run.is_late and not is_locking(write):
            return f"{why} The run is too late for that."
        return None

    def _has_time(self, run: Run) -> bool:
        if run.first_try_at is None:
            run.first_try_at = self._clock.now()
        return 0 <= self._clock.now() - run.first_try_at < RETRY_SECONDS

    def _end_action(self, run: Run, status: str, problem: str | None = None) -> None:
        details = {"effect_id": run.in_flight} if run.in_flight else {}
        if problem is not None:
            step = run.steps[len(run.done)]
            fate = (
                "failed" if status == "failed" else "may or may not have run, and is not repeated"
            )
            message = f"{step['field']} for {step['act']} {fate}. {problem}"
            self._journal.signal_of(run, "gateway", "warning", message)
            details["message"] = problem
        run.in_flight = run.first_try_at = None
        self._end_step(run, status, **details)

    def _end_step(self, run: Run, status: str, **details: str) -> None:
        step = {"step_id": len(run.done) + 1, "type": type_of(run.steps[len(run.done)])}
        run.done.append(step | {"status": status} | details)
        if run.id in self.active:
            run.status, run.wake_at = "running", self._clock.now()
        self._store.save(run)

    def _pause(self, run: Run, status: str, seconds: float) -> None:
        run.status, run.wake_at = status, self._clock.now() + seconds
        self._store.save(run)


def _may_have_acted(error: HubError) -> bool:
    if isinstance(error, ToolError):
        return error.code == "outcome_unknown"
    return not isinstance(error, NotSent | NotDelivered | UnknownSchema | Denied)


def _may_pass(error: HubError) -> bool:
    if isinstance(error, ToolError):
        return error.code in _PASSING_REFUSALS
    return isinstance(error, NO_ANSWER)
