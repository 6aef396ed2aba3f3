"""What the figures were measured on, and with which versions."""

import json
import os
import platform
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from hubemu import __version__

from .peers import TYPESCRIPT_SDK, installed_version


def describe_machine() -> str:
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    return f"{_processor()}, {os.cpu_count()} logical CPUs, {system}"


def find_versions(node_modules: Path | None) -> dict[str, str]:
    found = {
        "hubemu": __version__,
        platform.python_implementation(): platform.python_version(),
        **{name: installed_version(name) for name in ("mcp", "alyt-sdk", "aioesphomeapi")},
    }
    if node_modules is not None:
        found["node"] = _node_version()
        for name in (TYPESCRIPT_SDK, "zod"):
            with suppress(OSError):
                manifest = json.loads((node_modules / name / "package.json").read_bytes())
                found[name] = manifest["version"]
    return {name: version for name, version in found.items() if version}


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or "unknown processor"


def _node_version() -> str | None:
    node = shutil.which("node")
    if node is None:
        return None
    printed = subprocess.run([node, "--version"], capture_output=True, text=True).stdout
    return printed.strip().removeprefix("v")
