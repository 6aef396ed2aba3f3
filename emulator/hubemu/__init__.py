"""An emulator of the ALYT home hub, its radio and a house of devices."""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import (
    HomeError,
    HubError,
    NotSettled,
    ProtocolError,
    SnapshotError,
    ToolError,
    WaitTimeout,
)

if TYPE_CHECKING:
    from .device import Command, Device
    from .esp32.crash import Crash, FirmwareCrashed
    from .faults import Fault
    from .firmware_image import BadImage, BuildError
    from .hub import Hub
    from .lan.backend import NoReply
    from .matter.errors import MatterError
    from .matter_device import Invocation, MatterDevice, MatterStatus
    from .matter_hub import Invitation
    from .mcp_server import McpServer
    from .served_radio import ServedRadio
    from .snapshot import Snapshot
    from .trace import Effect

__version__ = "0.1.0"
__all__ = [
    "BadImage",
    "BuildError",
    "Command",
    "Crash",
    "Device",
    "Effect",
    "Fault",
    "FirmwareCrashed",
    "HomeError",
    "Hub",
    "HubError",
    "Invitation",
    "Invocation",
    "MatterDevice",
    "MatterError",
    "MatterStatus",
    "McpServer",
    "NoReply",
    "NotSettled",
    "ProtocolError",
    "ServedRadio",
    "Snapshot",
    "SnapshotError",
    "ToolError",
    "WaitTimeout",
]

# Loaded on first use, since pytest imports this package on every run.
_MODULES = {
    "BadImage": ".firmware_image",
    "BuildError": ".firmware_image",
    "Command": ".device",
    "Crash": ".esp32.crash",
    "Device": ".device",
    "Effect": ".trace",
    "Fault": ".faults",
    "FirmwareCrashed": ".esp32.crash",
    "Hub": ".hub",
    "Invitation": ".matter_hub",
    "Invocation": ".matter_device",
    "MatterDevice": ".matter_device",
    "MatterError": ".matter.errors",
    "MatterStatus": ".matter_device",
    "McpServer": ".mcp_server",
    "NoReply": ".lan.backend",
    "ServedRadio": ".served_radio",
    "Snapshot": ".snapshot",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
