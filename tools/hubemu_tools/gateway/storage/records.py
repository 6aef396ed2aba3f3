"""What is stored. A member that is added later needs a default, so that old files still open."""

from typing import Any

from msgspec import Struct

ACTIVE = ("running", "waiting", "prompting")
ENDED = ("completed", "stopped", "failed", "uncertain", "cancelled")


class Rule(Struct, kw_only=True):
    id: int = 0
    revision: int = 1
    bundle: dict[str, Any]
    author: str
    from_file: bool
    may_unlock: bool

    @property
    def name(self) -> str:
        return str(self.bundle["name"])


class Watch(Struct):
    """A trigger's memory: whether its last known reading passed, and when it is next due."""

    passing: bool | None = None
    due_at: float | None = None
    depth: int = 0


class Run(Struct, kw_only=True):
    """It has its own copy of the steps, so it is untouched when its rule is replaced."""

    id: int = 0
    rule_id: int
    rule_name: str
    cause: str
    room_name: str | None
    steps: list[dict[str, Any]]
    may_unlock: bool
    depth: int
    started_at: float
    wake_at: float
    status: str = "running"
    ended_at: float | None = None
    done: list[dict[str, Any]] = []
    in_flight: str | None = None  # The effect ID, from before it is sent until the hub answers.
    first_try_at: float | None = None
    is_late: bool = False


class Signal(Struct, kw_only=True):
    id: int = 0
    time: float
    source: str
    severity: str
    message: str
    room_name: str | None = None
    rule_name: str | None = None
    execution_id: int | None = None
    step_id: int | None = None
    choices: list[str] | None = None


class Event(Struct, kw_only=True):
    id: int = 0
    time: float
    rule_name: str
    status: str
    message: str
    execution_id: int | None = None
