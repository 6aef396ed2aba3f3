"""One home, in this process and under `hubctl run`, and the clock that times work on it."""

import json
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import cycle
from pathlib import Path
from statistics import median
from time import perf_counter, process_time
from typing import Any, NamedTuple

from ...control.client import Control
from ..child import Child
from ..errors import BenchFailed
from ..rig import Program, Rig, address_of, hubctl
from .homes import LAMP

_MOST_RUNS = 100
_FEWEST_RUNS = 3
_SECONDS = 0.1


class Feature(NamedTuple):
    """Only `work` is timed. `is_right` gets its result, and may tidy up."""

    name: str
    work: Callable[[], Any]
    is_right: Callable[[Any], object]


# It sets up what its features need, and ends that afterwards.
Features = Generator[Feature, None, None]


class Cost(NamedTuple):
    cpu_ms: float
    wall_ms: float


class Stage:
    def __init__(self, rig: Rig, home: dict[str, Any], folder: Path) -> None:
        self.rig = rig
        self.home = home
        self.size = len(home["devices"])
        self.folder = folder
        self.state = folder / "state"
        self.home_file = folder / "home.json"
        self.home_file.write_text(json.dumps(home))
        self._levels = cycle(range(10, 90))
        self._servers: list[Child] = []

    def new_level(self) -> int:
        """A brightness that the lamp does not have."""
        self.level = next(self._levels)
        return self.level

    @cached_property
    def address(self) -> tuple[str, int]:
        """Of the hub under `hubctl run`, which starts on first use."""
        options = ("--state", str(self.state), "--port", "0", "--json", "--exit-with-stdin")
        hub = self.rig.keep(hubctl("run", str(self.home_file), *options))
        self._servers.append(hub)
        return address_of(hub)

    @cached_property
    def control(self) -> Control:
        _ = self.address
        return Control.of_running_hub(self.state)

    @cached_property
    def lamp_id(self) -> str:
        return str(self.control("world/device", device=LAMP)["id"])

    def has_level(self, _: object = None) -> bool:
        """Whether that hub's lamp comes to have the latest brightness, and the hub to know it."""
        self.control("clock/settle")
        [lamp] = self.control("world/compare", device=LAMP)["devices"]
        [field] = [each for each in lamp["fields"] if each["key"] == "brightness"]
        return bool(field["truth"] == field["belief"] == self.level)

    @contextmanager
    def serving(self, program: Program) -> Iterator[Child]:
        """Its CPU time counts while it runs."""
        with self.rig.start(program) as server:
            self._servers.append(server)
            yield server
            self._servers.remove(server)

    def cost_of(self, feature: Feature, quick: bool) -> Cost:
        """The medians, after one run that warms it."""
        costs = [self._run(feature)]
        end = perf_counter() + _SECONDS
        while not quick and len(costs) <= _MOST_RUNS:
            costs.append(self._run(feature))
            if len(costs) > _FEWEST_RUNS and perf_counter() > end:
                break
        return Cost(*map(median, zip(*costs[1:] or costs, strict=True)))

    def _run(self, feature: Feature) -> Cost:
        spent, began = self._cpu_seconds(), perf_counter()
        result = feature.work()
        wall = perf_counter() - began
        cost = Cost((self._cpu_seconds() - spent) * 1000, wall * 1000)
        if not feature.is_right(result):
            raise BenchFailed(f"{feature.name!r} went wrong in the home of {self.size} devices.")
        return cost

    def _cpu_seconds(self) -> float:
        """Of this process, the servers, and the commands that have ended."""
        if sys.platform == "win32":
            raise BenchFailed("The survey needs a POSIX system.")
        else:  # noqa: RET506 (mypy needs the branch)
            import resource

            ended = resource.getrusage(resource.RUSAGE_CHILDREN)
            running = sum(server.cpu_seconds() for server in self._servers)
            return process_time() + running + ended.ru_utime + ended.ru_stime
