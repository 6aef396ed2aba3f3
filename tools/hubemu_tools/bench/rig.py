"""Starts the processes of one row, all in the same environment, and stops them afterwards."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hubemu.config import CONFIG_VARIABLE
from hubemu.identity import KEY_VARIABLE, Identity

from .child import Child
from .effort import Effort
from .errors import BenchFailed

SCRIPTS = Path(__file__).with_name("scripts")

_NOT_INHERITED = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "HUBEMU_STATE")


class Program(NamedTuple):
    name: str
    command: Sequence[str]


class Places(NamedTuple):
    """Where the user has installed the peers that cannot share our environment."""

    node_modules: Path | None
    chip_python: Path | None


def hubctl(command: str, *options: str) -> Program:
    return Program(f"hubctl {command}", [sys.executable, "-m", "hubemu_tools", command, *options])


def temporary_hub(*options: str) -> Program:
    return hubctl("run", "--temp", "--port", "0", "--json", "--exit-with-stdin", *options)


def address_of(hub: Child) -> tuple[str, int]:
    """Waits until the hub is ready."""
    line = hub.read_line()
    try:
        ready = json.loads(line)
        return ready["host"], ready["port"]
    except (ValueError, LookupError, TypeError):
        raise BenchFailed(f"{hub.name} did not print its address.") from None


class Rig(ExitStack):
    def __init__(self, effort: Effort, places: Places, scratch: Path) -> None:
        super().__init__()
        self.effort = effort
        self.places = places
        self.scratch = scratch
        self.key = Identity().key_text
        self.config = scratch / "config"  # Signing keys, so that the user's are left alone.
        inherited = {name: text for name, text in os.environ.items() if name not in _NOT_INHERITED}
        self.environment = inherited | {
            KEY_VARIABLE: self.key,
            CONFIG_VARIABLE: str(self.config),
            # Both sides get cached bytecode, even from a read-only install, and leave no files.
            "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
            "TMPDIR": str(scratch),
        }

    def start(self, program: Program) -> Child:
        """The caller stops it."""
        return Child(program.name, program.command, self.environment, self.scratch)

    def keep(self, program: Program) -> Child:
        """Runs until the row is done."""
        return self.enter_context(self.start(program))

    def link(self, folder: Path, name: str | None = None) -> None:
        """Shows a folder in the one that programs work in."""
        link = self.scratch / (name or folder.name)
        if not link.exists():
            link.symlink_to(folder.resolve(), target_is_directory=True)

    @cached_property
    def shared_hub(self) -> tuple[str, int]:
        """On a loopback address of its own, since the vendor's adapter knows only port 6053."""
        return address_of(self.keep(temporary_hub("--host", "auto")))
