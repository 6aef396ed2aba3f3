"""A Matter controller and a plug, each in a process, alone together on a private network."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from . import matter_peers
from .rig import Program, Rig

_QUIET_SECONDS = 0.1
_QUIET_CPU_SECONDS = 0.002
_MAX_QUIET_TRIES = 50


class Ends:
    """The plug starts out commissioned."""

    def __init__(self, rig: Rig, plug: Program, controller: Callable[[Path], Program]) -> None:
        """`controller` is given the folder that will hold the plug's attestation root."""
        roots = Path(mkdtemp(dir=rig.scratch))
        program = controller(roots)
        inside = matter_peers.private_network(rig)
        self.name = program.name
        self._plug = rig.keep(inside(plug))
        self._plug.ask("export_root", str(roots))
        self._controller = rig.keep(inside(program))
        self._code = self._plug.ask("invite")
        self.commission()

    def cpu_seconds(self) -> float:
        return self._plug.cpu_seconds() + self._controller.cpu_seconds()

    def switch(self, power: bool) -> None:
        self._plug.ask("switch", power)
        self._wait_for_quiet()

    def read(self, count: int) -> Any:
        return self._controller.ask("read", self._node, count)

    def remove(self) -> None:
        self._controller.ask("remove", self._node)
        self._code = self._plug.ask("invite")
        self._wait_for_quiet()

    def commission(self) -> None:
        self._node = self._controller.ask("commission", self._code)

    def _wait_for_quiet(self) -> None:
        """So that what trails unmeasured work is not charged to the work that follows."""
        for _ in range(_MAX_QUIET_TRIES):
            before = self.cpu_seconds()
            time.sleep(_QUIET_SECONDS)
            if self.cpu_seconds() - before < _QUIET_CPU_SECONDS:
                return


def matter_js_ends(rig: Rig) -> Ends:
    controller = matter_peers.matter_js(rig, "The matter.js controller", "controller")
    return Ends(rig, _matter_js_plug(rig), lambda roots: controller)


def chip_ends(rig: Rig) -> Ends:
    return Ends(rig, _matter_js_plug(rig), lambda roots: matter_peers.chip_controller(rig, roots))


def our_ends(rig: Rig) -> Ends:
    def ours(end: str, *arguments: str) -> Program:
        command = [sys.executable, "-m", f"{__package__}.scripts.our_{end}", *arguments]
        return Program(f"Our {end} on UDP", command)

    return Ends(rig, ours("plug"), lambda roots: ours("controller", str(roots)))


def _matter_js_plug(rig: Rig) -> Program:
    return matter_peers.matter_js(rig, "The matter.js plug", "plug")
