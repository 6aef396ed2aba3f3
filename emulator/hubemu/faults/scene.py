"""What a layer needs to stage one fault, and to take it back. All of it runs inside the gate.

A fault only adds hooks and holds. It changes nothing that is saved.
"""

from collections.abc import Callable, Hashable
from random import Random
from typing import TYPE_CHECKING, Any

from ..clock import MS, SECOND, Timers
from ..link import Direction
from .table import USUAL_REPEAT_SECONDS, Row

if TYPE_CHECKING:
    from ..core import Core
    from ..esp32.chip import Esp32
    from ..house import Fixture
    from ..house_core import HouseCore
    from ..lan_port import LanPort

_WHILE_SETTLING = 100 * MS

Action = Callable[[], object]


class Scene:
    def __init__(
        self,
        core: "HouseCore",
        timers: Timers,
        row: Row,
        target: "Fixture | None",
        random: Random,
        options: dict[str, Any],
        seconds: float | None,
        count: int | None,
    ) -> None:
        self.row = row
        self.target = target
        self.device_id = None if target is None else target.entry.id
        self.random = random
        self.options = options
        self.seconds = seconds
        self.count = count
        self.gate = core.gate
        self.world = core.world
        self.clock = core.world.clock
        self.active = True
        self.hits = 0
        self._core = core
        self._timers = timers
        self._next: Hashable = None
        self._undo: list[Action] = []

    @property
    def fixture(self) -> "Fixture":
        assert self.target is not None
        return self.target

    @property
    def lan(self) -> "LanPort":
        return self._hub().lan

    @property
    def esp32(self) -> "Esp32":
        return self._hub().world.esp32

    def begin(self, stage: Callable[["Scene"], None]) -> None:
        self.note("began")
        if self.seconds is not None:
            timer = self._timers.post("end", round(self.seconds * SECOND), self.end, True)
            self.at_end(lambda: self._timers.cancel(timer))
        try:
            stage(self)
        except BaseException:
            self.end()
            raise
        if self.seconds is not None and not round(self.seconds * SECOND):
            self.end()  # A frozen clock would not get to its timer.

    def end(self) -> None:
        if self.active:
            self.active = False
            self.note("ended")
            self._timers.cancel(self._next)
            while self._undo:
                self._undo.pop()()

    def at_end(self, action: Action) -> None:
        """The last that is given runs first."""
        self._undo.append(action)

    def hook(self, hooks: list[Any], hook: Callable[..., object], first: bool = False) -> None:
        """Whoever calls `hooks` goes through a copy, since a hit may end the fault."""
        hooks.insert(0 if first else len(hooks), hook)
        self.at_end(lambda: hooks.remove(hook))

    def covers(self, direction: Direction) -> bool:
        return self.active and self.options.get("direction", "both") in ("both", direction)

    def note(self, text: str, device_id: str | None = None) -> None:
        self.clock.note("fault", f"{self.row.name} {text}", device_id or self.device_id)

    def hit(self, text: str | None = None, device_id: str | None = None) -> None:
        if self.active:
            if text is not None:
                self.note(text, device_id)
            self.hits += 1
            if self.hits == self.count:
                self.end()

    def later(self, seconds: float, action: Action) -> None:
        """The fault's one next step. It waits for `settle`, which might otherwise never end."""

        def when_due() -> None:
            if self.clock.settling:
                self._next = self._timers.post("step", _WHILE_SETTLING, when_due, True)
            else:
                action()

        if self.active:
            self._next = self._timers.post("step", round(seconds * SECOND), when_due, True)

    def repeat(self, seconds: float, action: Action) -> None:
        """Now, and again after each pause. Each time is a hit."""
        action()
        self.hit()
        self.later(seconds, lambda: self.repeat(seconds, action))

    def strike(self, action: Action) -> None:
        """For what takes no time: once, unless a scope or `every` asks for repeats."""

        def noted() -> None:
            self.note("struck")
            action()

        every = self.options["every"]
        self.repeat(every or USUAL_REPEAT_SECONDS, noted)
        if every is None and self.seconds is None and self.count is None:
            self.end()

    def _hub(self) -> "Core":
        from ..core import Core

        assert isinstance(self._core, Core), "A served radio refuses the faults of a hub."
        return self._core
