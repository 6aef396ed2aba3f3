"""Runs the agent on one task, and plays the steps that its tool calls cue."""

import json
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from hubemu import NotSettled

from ..interrupts import held_back
from .agent_port import AgentPort
from .agent_process import Ending, run_process
from .stage import AgentDidNotRun, AgentRun, Call, Stage, Step, Stopped, play

TASK_VARIABLE = "HUBEMU_TASK"
CONFIG_VARIABLE = "HUBEMU_MCP_CONFIG"
MAX_CALLS = 10_000


class Cue(NamedTuple):
    """Steps to play `when` the agent makes its `nth` call of these tools, or with None, any."""

    where: str
    when: str
    tools: tuple[str, ...]
    nth: int | None
    steps: list[Step]


class _Prompter:
    """Told of each call while the agent waits for its reply, so no cue is a race."""

    def __init__(self, stage: Stage, cues: list[Cue]) -> None:
        self.failure: Exception | None = None
        self.has_failed = threading.Event()
        self._stage = stage
        self._cues = cues
        self._counts: Counter[str] = Counter()

    def before(self, tool: str) -> None:
        self._counts[tool] += 1
        self._play("before", tool)

    def after(self, call: Call) -> None:
        calls = self._stage.runs[-1].calls
        if len(calls) == MAX_CALLS:
            self._fail(Stopped(f"The agent made more than {MAX_CALLS} tool calls."))
        else:
            calls.append(call)
            self._play("after", call.tool)

    def check_all_were_cued(self) -> None:
        """Else the scenario could pass without what it stages."""
        for cue in self._cues:
            if (count := self._count(cue)) < (cue.nth or 0):
                raise Stopped(
                    f"The agent's calls of {' or '.join(cue.tools)}: {count}."
                    f" These steps were to come {cue.when} call {cue.nth}.",
                    where=cue.where,
                )

    def _count(self, cue: Cue) -> int:
        return sum(self._counts[tool] for tool in set(cue.tools))

    def _play(self, when: str, tool: str) -> None:
        for cue in self._cues:
            is_due = cue.when == when and tool in cue.tools and cue.nth in (None, self._count(cue))
            if is_due and self.failure is None:
                try:
                    play(cue.steps, self._stage)
                except Exception as error:  # It is raised again on the scenario's own thread.
                    self._fail(error)

    def _fail(self, error: Exception) -> None:
        self.failure = self.failure or error
        self.has_failed.set()


def run_agent(stage: Stage, task: str, cues: list[Cue], timeout: float, frozen: bool) -> None:
    hub, agent, run = stage.hub, stage.agent, AgentRun(task)
    assert agent is not None
    stage.runs.append(run)
    prompter = _Prompter(stage, cues)
    timeout = agent.timeout or timeout
    with ExitStack() as stack:
        with held_back():
            folder = stack.enter_context(TemporaryDirectory(prefix="hubemu-"))
            port = AgentPort(hub, agent.adapter, Path(folder), prompter)
            stack.callback(port.close)
        config = Path(folder, "mcp.json")
        config.touch(0o600)
        config.write_text(json.dumps({"mcpServers": {"alyt": port.server}}, indent=2))
        variables = {TASK_VARIABLE: task, CONFIG_VARIABLE: str(config)}
        if not frozen:
            hub.unfreeze()
        ending = run_process(agent.command, variables, timeout, prompter.has_failed)
    hub.freeze()
    run.stdout, run.stderr = ending.stdout, ending.stderr
    if prompter.failure is not None:
        raise prompter.failure
    if ending.status != 0:
        error = Stopped if run.calls else AgentDidNotRun
        raise error(_how_it_ended(ending, timeout), *port.problems)
    prompter.check_all_were_cued()
    # A command that is still on its way must count. Whatever a fault holds up stays pending.
    with suppress(NotSettled):
        hub.settle()


def _how_it_ended(ending: Ending, timeout: float) -> str:
    if ending.status is None:
        return f"The agent did not finish in {timeout:g} s, and was ended."
    if ending.status < 0:
        return f"The agent was ended by signal {-ending.status}."
    return f"The agent exited with status {ending.status}."
