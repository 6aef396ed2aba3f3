"""A staged fault, and those of one hub."""

from collections.abc import Mapping
from contextlib import nullcontext
from importlib import import_module
from random import Random
from typing import TYPE_CHECKING, Any, Self

from ..clock import Timers
from ..errors import HubError
from ..spelling import choose, shown
from .scene import Scene
from .table import COUNT, FAULTS, SECONDS, Row

if TYPE_CHECKING:
    from ..device import Device
    from ..house import Fixture
    from ..house_core import HouseCore

MAX_ACTIVE = 4096


class Fault:
    """It has already started. `device` is a name, and `started` a time as `Hub.now` gives it."""

    def __init__(self, number: int, core: "HouseCore", scene: Scene) -> None:
        self.id = number
        self.name = scene.row.name
        self.device = None if scene.target is None else scene.target.entry.name
        self.options = dict(scene.options)
        self.seconds = scene.seconds
        self.count = scene.count
        self.started = core.seconds(scene.clock.now)
        self._core = core
        self._scene = scene

    def __repr__(self) -> str:
        where = "" if self.device is None else f" of {self.device!r}"
        state = "active" if self._scene.active else "ended"
        return f"<Fault {self.id}: {self.name}{where}, {state}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()

    @property
    def active(self) -> bool:
        return self._scene.active

    @property
    def hits(self) -> int:
        """How often it has struck, in what its row `counts`."""
        return self._scene.hits

    def end(self) -> None:
        if self._scene.active:
            with self._core.entered():
                self._scene.end()

    def as_dict(self) -> dict[str, Any]:
        names = ("id", "name", "device", "seconds", "count", "started", "active", "hits")
        return {name: getattr(self, name) for name in names} | {"options": dict(self.options)}


class Faults:
    def __init__(self, core: "HouseCore") -> None:
        self._core = core
        self._last_id = 0
        self._active: dict[Scene, Fault] = {}
        self._timers: Timers | None = None

    def start(
        self,
        name: str,
        device: "Device | None",
        seconds: float | None,
        count: int | None,
        options: Mapping[str, Any],
    ) -> Fault:
        row = FAULTS[choose("fault", name, FAULTS)]
        if count is not None and row.counts is None:
            raise HubError(f"{row.name} has nothing to count. Give it seconds, or end it.")
        terms = (row.checked_options(options), SECONDS.checked(seconds), COUNT.checked(count))
        layer = import_module(f"{__package__}.{row.layer}")
        core = self._core
        # A restore or a removal ends faults first, so one that began midway would be left over.
        with nullcontext() if core.gate.is_held else core.changing(), core.entered():
            if len(self._active) >= MAX_ACTIVE:
                raise HubError(f"A {core.noun} has at most {MAX_ACTIVE} faults at once.")
            number = self._last_id + 1
            target, random = self._fixture(row, device), self._stream(number)
            scene = Scene(core, self._current_timers(), row, target, random, *terms)
            layer.check(scene)
            self._last_id = number
            fault = self._active[scene] = Fault(number, core, scene)
            scene.at_end(lambda: self._active.pop(scene))
            scene.begin(layer.STAGERS[row.name])
            return fault

    def active(self) -> list[Fault]:
        with self._core.gate:
            return list(self._active.values())

    def strike(self, name: str, text: str) -> bool:
        """For a fault that acts outside the world: whether one is active. That is then a hit."""
        with self._core.gate:
            scene = next((each for each in self._active if each.row.name == name), None)
            if scene is not None:
                scene.hit(text)
            return scene is not None

    def end_all(self, device_id: str | None = None) -> None:
        """Or only those of one device. It never waits for the loop, so the gate may be held."""
        if self._active:
            with self._core.gate:
                for scene in list(self._active):
                    if device_id in (None, scene.device_id):
                        scene.end()

    def _current_timers(self) -> Timers:
        clock = self._core.world.clock
        if self._timers is None or self._timers.clock is not clock:
            self._timers = clock.timers("faults", lambda name, action: action())
        return self._timers

    def _fixture(self, row: Row, device: "Device | None") -> "Fixture | None":
        if device is None:
            if row.needs_device:
                raise HubError(f"{row.name} needs a device.")
            return None
        if row.device == "none":
            raise HubError(
                f"{row.name} is a fault of the whole {self._core.noun}, and takes no device."
            )
        if (whole := getattr(device, "whole", None)) is not None:
            raise HubError(f"{device.name!r} is an endpoint of {whole.name!r}. Give that device.")
        fixture = self._core.world.house.by_id.get(getattr(device, "id", ""))
        if fixture is None or fixture.link is not device.link:
            raise HubError(f"{shown(device)} is not a device in this {self._core.noun}'s house.")
        return fixture

    def _stream(self, number: int) -> Random:
        """It follows the seed, yet draws nothing from the hub's own stream."""
        stream = Random(0)
        stream.setstate(self._core.random.getstate())
        stream.seed(f"{stream.getrandbits(128)} {number}")
        return stream
