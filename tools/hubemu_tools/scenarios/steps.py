"""The table of steps, and the reader of a list of them."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from hubemu import Hub
from hubemu.device import watch
from hubemu.document import Item
from hubemu.spelling import folded

from .. import reading
from ..control.operations.faults import FaultEnd
from ..reading import Fields
from . import house_steps
from .agent_step import Cue, run_agent
from .device_values import by_device
from .expectations import EXPECTATIONS, read_truth
from .stage import Action, Stage, Step, Stopped
from .tool_calls import read_tool

_WAIT_SECONDS = 60
_AGENT_SECONDS = 120
_LONGEST_TASK = 16_000  # Characters. An environment variable must hold it.
_MAX_STEPS = 10_000  # An alias repeats a list, so a small file could hold any number.


class Verb(NamedTuple):
    read: Callable[[Item, Fields, Hub], Action]
    keys: Collection[str] = ()


class StepReader:
    """Reads one file's steps, in order, with a hub on which to rehearse them."""

    def __init__(self, rehearsal: Hub) -> None:
        self.first_agent_step: str | None = None
        self.verbs = {
            "set": Verb(house_steps.read_set),
            "add": Verb(house_steps.read_add),
            "move": Verb(house_steps.read_move, ["room"]),
            "remove": Verb(house_steps.read_remove),
            "fault": Verb(self._fault),
            "end": Verb(self._end, ["device"]),
            "advance": Verb(house_steps.hub_method("advance", takes_seconds=True)),
            "jump": Verb(house_steps.hub_method("jump", takes_seconds=True)),
            "settle": Verb(house_steps.hub_method("settle")),
            "reboot": Verb(house_steps.hub_method("reboot")),
            "act": Verb(house_steps.read_act, ["error"]),
            "call": Verb(house_steps.read_call, ["arguments", "result", "error"]),
            "wait": Verb(_wait, ["timeout"]),
            "agent": Verb(self._agent, ["timeout", "clock", "during"]),
            "expect": Verb(self._expect, ["because"]),
        }
        self._rehearsal = rehearsal
        self._staged: set[tuple[str, str | None]] = set()
        self._agent_is_running = False
        self._count = 0

    def read(self, item: Item, what: str) -> list[Step]:
        if not item.items(what):
            raise item.error(f"{what} is empty.")
        return [self._step(each) for each in item.value]

    def _step(self, item: Item) -> Step:
        self._count += 1
        if self._count > _MAX_STEPS:
            raise item.error(f"A scenario has at most {_MAX_STEPS} steps.")
        if isinstance(item.value, str):
            entries = [(item, Item(None, item.where, True))]
        else:
            entries = reading.some_entries(item, "A step")
        named = [entry for entry in entries if folded(entry[0].value) in self.verbs] or entries[:1]
        if len(named) > 1:
            raise named[1][0].error(
                f"{named[1][0].value} is a step of its own. Put `- ` before it."
            )
        [(key, value)] = named
        name = key.choice("step", self.verbs)
        if value.value is None and name not in ("settle", "reboot"):
            raise key.error(f"{name} has no value. Indent what belongs to it further.")
        keys = house_steps.fault_keys(value) if name == "fault" else self.verbs[name].keys
        others = Item([each for each in entries if each[0] is not key], item.where, True, True)
        options = reading.fields_of(others, name, keys)
        return Step(key.where, self.verbs[name].read(value, options, self._rehearsal))

    def _fault(self, item: Item, options: Fields, rehearsal: Hub) -> Action:
        name, device = house_steps.fault_and_device(item, options, rehearsal)
        self._staged |= {(name, device), (name, None)}
        return house_steps.read_fault(item, options, rehearsal)

    def _end(self, item: Item, options: Fields, rehearsal: Hub) -> Action:
        name, device = house_steps.fault_and_device(item, options, rehearsal)
        if (name, device) not in self._staged:
            where = "" if device is None else f" on {device}"
            raise item.error(f"No step before this stages the fault {item.value}{where}.")
        return lambda stage: FaultEnd(name=name, device=device).run(stage.hub)

    def _expect(self, item: Item, options: Fields, rehearsal: Hub) -> Action:
        reading.some_entries(item, "expect")
        fields = reading.fields_of(item, "expect", EXPECTATIONS)
        if "calls" in fields and self.first_agent_step is None:
            raise fields["calls"].error("calls are an agent's, and no agent step comes before.")
        if "answer" in fields and (self.first_agent_step is None or self._agent_is_running):
            raise fields["answer"].error("An answer can be expected only after an agent step.")
        checks = [EXPECTATIONS[name](given, rehearsal) for name, given in fields.items()]
        because = options["because"].text("because").strip() if "because" in options else None

        def expect(stage: Stage) -> None:
            if problems := [problem for check in checks for problem in check(stage)]:
                raise Stopped(*problems, because=because)

        return expect

    def _agent(self, item: Item, options: Fields, rehearsal: Hub) -> Action:
        if self._agent_is_running:
            raise item.error("An agent step cannot come during another.")
        task = item.text("The agent's task").strip()
        if not 0 < len(task) <= _LONGEST_TASK or "\0" in task:
            raise item.error(f"A task is text of 1 to {_LONGEST_TASK} characters, with no NUL.")
        timeout = _timeout(options, _AGENT_SECONDS)
        clock = "running"
        if "clock" in options:
            clock = options["clock"].choice("clock", ("running", "frozen"))
        self.first_agent_step = self.first_agent_step or item.where
        self._agent_is_running = True
        during = reading.one_or_more(options["during"], "during") if "during" in options else []
        cues = [self._cue(each) for each in during]
        self._agent_is_running = False
        return lambda stage: run_agent(stage, task, cues, timeout, clock == "frozen")

    def _cue(self, item: Item) -> Cue:
        fields = reading.fields_of(item, "during", ("before", "after", "nth", "steps"))
        if ("before" in fields) == ("after" in fields) or "steps" not in fields:
            raise item.error("This needs `steps:`, and a tool as either `before:` or `after:`.")
        when = "before" if "before" in fields else "after"
        tools = tuple(read_tool(each) for each in reading.one_or_more(fields[when], when))
        nth: int | None = 1
        if "nth" in fields:
            is_every = folded(str(fields["nth"].value)) == "every"
            nth = None if is_every else reading.whole_number(fields["nth"], "nth, if not every,", 1)
        return Cue(item.where, when, tools, nth, self.read(fields["steps"], "steps"))


def _wait(item: Item, options: Fields, rehearsal: Hub) -> Action:
    check = read_truth(item, rehearsal)
    timeout = _timeout(options, _WAIT_SECONDS)
    names = [device.name for device, _, _ in by_device(item, "wait", rehearsal)]

    def wait(stage: Stage) -> None:
        hub, was_frozen = stage.hub, stage.hub.frozen
        hub.freeze()  # The agent's call is held up, so real time would pass in vain.
        try:
            if not watch(list(map(hub.device, names)), lambda: not any(check(stage)), timeout):
                raise Stopped(f"Waited {timeout:g} s in vain.", *check(stage))
        finally:
            if not was_frozen:
                hub.unfreeze()

    return wait


def _timeout(options: Fields, default: float) -> float:
    return reading.seconds(options["timeout"], "timeout") if "timeout" in options else default
