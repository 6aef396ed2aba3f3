"""An emulator of the ALYT home hub, its radio and a house of devices."""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import HomeError, HubError, NotSettled, ProtocolError, ToolError

if TYPE_CHECKING:
    from .device import Command, Device
    from .hub import Hub, McpServer
    from .matter.errors import MatterError
    from .matter_device import Invocation, MatterDevice, MatterStatus
    from .matter_hub import Invitation

__version__ = "0.1.0"
__all__ = [
    "Command",
    "Device",
    "HomeError",
    "Hub",
    "HubError",
    "Invitation",
    "Invocation",
    "MatterDevice",
    "MatterError",
    "MatterStatus",
    "McpServer",
    "NotSettled",
    "ProtocolError",
    "ToolError",
]

# Loaded on first use, since pytest imports this package on every run.
_MODULES = {
    "Command": ".device",
    "Device": ".device",
    "Hub": ".hub",
    "Invitation": ".matter_hub",
    "Invocation": ".matter_device",
    "MatterDevice": ".matter_device",
    "MatterError": ".matter.errors",
    "MatterStatus": ".matter_device",
    "McpServer": ".hub",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
