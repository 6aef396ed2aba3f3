"""The commands that `hubctl run` suggests trying next."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from . import options
from .output import printable

if TYPE_CHECKING:
    from hubemu import Hub


def suggestions(hub: "Hub", state: Path, has_mcp: bool) -> list[str]:
    commands = [["env"]]
    if has_mcp:
        commands = [["devices"], *_example_action(hub), ["mcp", "--config", "claude-desktop"]]
    commands.append(["dashboard"])
    if hub.radio is not None and hub.zigbee.network is not None:
        commands.insert(0, ["zigbee", "permit-join"])
    is_found = state == options.default_state_path() == options.state_path()
    program = _own_command() + ([] if is_found else ["--state", str(state)])
    return ["  " + shlex.join(program + command) for command in commands]


def _example_action(hub: "Hub") -> list[list[str]]:
    for device in hub.devices:
        if "light" in device.state and (hub.radio is None or device.via == "wifi"):
            is_typable = printable(device.name) == device.name and not device.name.startswith("-")
            return [["act", device.name if is_typable else device.id, "light.power=on"]]
    return []


def _own_command() -> list[str]:
    from shutil import which

    script = Path(sys.argv[0]).absolute()
    if script.stem != "hubctl":
        return [sys.executable, "-m", "hubemu_tools"]
    return ["hubctl" if which("hubctl") == str(script) else str(script)]
