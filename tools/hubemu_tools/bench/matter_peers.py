"""Finds the Matter programs that we are compared with, or says what they need."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from ctypes.util import find_library
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from . import namespace
from .errors import BenchFailed, MissingPeer
from .peers import find_node, node_version
from .rig import SCRIPTS, Program, Rig

MATTER_JS = "@matter/main"
CHIP = "home-assistant-chip-core"

_NETWORK_TOOLS = ("unshare", "nsenter", "mount", "ip")
_CHIP_LIBRARIES = ("nl-3", "nl-route-3", "gio-2.0")


def private_network(rig: Rig) -> Callable[[Program], Program]:
    """Makes one that lasts for the row. Gives what moves a program into it."""
    advice = "Matter over UDP speaks mDNS, so it runs only in a network namespace. That needs"
    if sys.platform != "linux" or not all(map(shutil.which, _NETWORK_TOOLS)):
        raise MissingPeer(f"{advice} Linux, with util-linux and iproute2 on the PATH")
    holder = rig.keep(Program("Making one", [sys.executable, "-m", namespace.__name__]))
    try:
        holder.read_line()
    except BenchFailed as error:
        raise MissingPeer(f"{advice} user namespaces and veth links. {error}") from None
    inside = namespace.beside(holder.pid)
    return lambda program: Program(program.name, [*inside, *program.command])


def matter_js(rig: Rig, name: str, end: str) -> Program:
    modules = rig.places.node_modules
    if modules is None or not (modules / MATTER_JS).is_dir():
        raise MissingPeer(
            f"matter.js is missing. Run: npm install --prefix DIR {MATTER_JS}@0.18.2,"
            " and pass --node-modules DIR/node_modules"
        )
    node = find_node()
    version = tuple(map(int, (node_version() or "0").split(".")[:2]))
    if version < (20, 19) or (21,) <= version < (22, 13):
        raise MissingPeer("matter.js needs Node.js 20.19, or 22.13 or later, on the PATH")
    # Like ours, it keeps its state in memory.
    command = ["env", "MATTER_STORAGE_DRIVER=memory", node, str(SCRIPTS / f"matter_js_{end}.mjs")]
    return Program(name, [*command, str(modules.resolve()), mkdtemp(dir=rig.scratch)])


def chip_controller(rig: Rig, roots: Path) -> Program:
    script = _chip_script(rig, "chip_controller")
    if sys.platform == "linux" and not all(map(find_library, _CHIP_LIBRARIES)):
        raise MissingPeer(
            "The CHIP controller lacks system libraries. On Debian, run:"
            " apt install libnl-3-200 libnl-route-3-200 libglib2.0-0"
        )
    root = namespace.in_private_root(Path(mkdtemp(dir=rig.scratch)))
    return Program("The CHIP controller", [*root, *script, "/data/storage.json", str(roots)])


def chip_tlv(rig: Rig) -> Program:
    return Program("chip.tlv", _chip_script(rig, "chip_tlv"))


@cache
def chip_versions(python: Path) -> tuple[str, str] | None:
    """Those of the SDK and of its Python, if it is installed there."""
    code = (
        "import importlib.metadata as m, platform;"
        f"print(m.version({CHIP!r}), platform.python_version())"
    )
    with suppress(OSError, ValueError):
        found = subprocess.run([python, "-I", "-B", "-c", code], capture_output=True, text=True)
        sdk, interpreter = found.stdout.split()
        return sdk, interpreter
    return None


def _chip_script(rig: Rig, module: str) -> list[str]:
    python = rig.places.chip_python
    if python is None or chip_versions(python) is None:
        raise MissingPeer(
            f"The CHIP SDK is missing. In a virtual environment DIR, run: pip install"
            f" {CHIP}==2025.7.0 home-assistant-chip-clusters==2025.7.0,"
            " and pass --chip-python DIR/bin/python"
        )
    # That Python imports the scripts from its working folder, and nothing else of ours.
    rig.link(SCRIPTS)
    return [str(python), "-m", f"{SCRIPTS.name}.{module}"]
