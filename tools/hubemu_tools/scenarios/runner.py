"""Plays one scenario on a fresh hub."""

import time
from typing import TYPE_CHECKING, Literal, NamedTuple

from hubemu import Hub

from .scenario import Scenario
from .stage import Agent, AgentDidNotRun, AgentRun, Stage, Stopped, play

if TYPE_CHECKING:
    from hubemu.trace import Entry

TRACE_ENTRIES = 25

Status = Literal["passed", "failed", "error", "skipped"]


class Result(NamedTuple):
    """`trace` is the end of it, and is kept only if the scenario stopped."""

    scenario: Scenario
    status: Status
    seconds: float = 0
    seed: int | None = None
    stop: Stopped | None = None
    runs: tuple[AgentRun, ...] = ()
    trace: "tuple[Entry, ...]" = ()


def run(scenario: Scenario, agent: Agent | None, seed: int | None = None) -> Result:
    if agent is not None and scenario.needs_adapter not in (None, agent.adapter):
        reason = Stopped(f"It can be asked only with --adapter {scenario.needs_adapter}.")
        return Result(scenario, "skipped", stop=reason)
    started = time.monotonic()
    arguments = scenario.hub if seed is None else scenario.hub | {"seed": seed}
    with Hub(clock="frozen", **arguments) as hub:
        stage = Stage(hub, agent)
        result = Result(scenario, "passed", seed=hub.seed)
        try:
            play(scenario.steps, stage)
        except Stopped as stop:
            status: Status = "error" if isinstance(stop, AgentDidNotRun) else "failed"
            result = result._replace(status=status, stop=stop, trace=_end_of_trace(hub))
    return result._replace(seconds=time.monotonic() - started, runs=tuple(stage.runs))


def _end_of_trace(hub: Hub) -> "tuple[Entry, ...]":
    """Without the UART's frames, which would crowd out the rest."""
    entries = hub.trace.entries(last=10 * TRACE_ENTRIES)
    return tuple(entry for entry in entries if entry.layer != "cpc")[-TRACE_ENTRIES:]
