"""What the steps of one scenario share while it runs."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from hubemu import Hub, HubError

Json = dict[str, Any]


class Agent(NamedTuple):
    """The user's agent. `timeout`, if given, overrides that of each step."""

    command: tuple[str, ...]
    adapter: str = "raw"
    timeout: float | None = None


class Call(NamedTuple):
    """A tool call as the agent made it. `tool` is spelled as the hub spells it."""

    tool: str
    arguments: Json
    error: str | None


class AgentRun:
    """`stdout` and `stderr` are the end of what it printed."""

    def __init__(self, task: str) -> None:
        self.task = task
        self.calls: list[Call] = []
        self.stdout = ""
        self.stderr = ""


class Stage:
    def __init__(self, hub: Hub, agent: Agent | None) -> None:
        self.hub = hub
        self.agent = agent
        self.runs: list[AgentRun] = []


Action = Callable[[Stage], object]


class Step(NamedTuple):
    where: str
    action: Action


class Stopped(HubError):
    """A step did not go as written. `because` is the scenario's own word on why that matters."""

    def __init__(self, *problems: str, because: str | None = None, where: str = "") -> None:
        super().__init__(" ".join(problems))
        self.problems = problems
        self.because = because
        self.where = where


class AgentDidNotRun(Stopped):
    """It never got as far as a tool call, so nothing was learnt about it."""


def play(steps: Iterable[Step], stage: Stage) -> None:
    for step in steps:
        try:
            step.action(stage)
        except Stopped as stop:
            stop.where = stop.where or step.where
            raise
        except HubError as error:
            raise Stopped(str(error), where=step.where) from None
