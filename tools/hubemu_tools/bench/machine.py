"""What the figures were measured on, and with which versions."""

import json
import os
import platform
from contextlib import suppress
from pathlib import Path

from hubemu import __version__

from .matter_peers import CHIP, MATTER_JS, chip_versions
from .peers import TYPESCRIPT_SDK, installed_version, node_version
from .rig import Places


def describe_machine() -> str:
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    return f"{_processor()}, {os.cpu_count()} logical CPUs, {system}"


def find_versions(places: Places) -> dict[str, str]:
    node_modules, chip_python = places
    found = {
        "hubemu": __version__,
        platform.python_implementation(): platform.python_version(),
        **{name: installed_version(name) for name in ("mcp", "alyt-sdk", "aioesphomeapi")},
    }
    if node_modules is not None:
        found["node"] = node_version()
        for name in (TYPESCRIPT_SDK, "zod", MATTER_JS):
            with suppress(OSError):
                manifest = json.loads((node_modules / name / "package.json").read_bytes())
                found[name] = manifest["version"]
    if chip_python is not None and (versions := chip_versions(chip_python)):
        found[CHIP], found["CHIP's Python"] = versions
    return {name: version for name, version in found.items() if version}


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or "unknown processor"
