"""What can be chosen about the hub's hardware and firmware build."""

from typing import Literal, NamedTuple, get_args

from ..errors import HubError
from ..zigbee import ezsp
from .flash.partitions import DEFAULT_FLASH_SIZE, FLASH_SIZES, MIB

McpSupport = Literal["current", "legacy", "none"]

# Wi-Fi, TCP/IP and task stacks take this much internal RAM before the application starts.
SYSTEM_BYTES = 160 * 1024


class Settings(NamedTuple):
    boot_ms: int = 0
    mcp: McpSupport = "current"
    ledger_size: int = 1024
    internal_bytes: int = 320 * 1024
    psram_bytes: int = 8 * 1024 * 1024
    ezsp_version: int = 13
    flash_bytes: int = DEFAULT_FLASH_SIZE

    def check(self) -> None:
        if self.mcp not in get_args(McpSupport):
            raise HubError(f"mcp is one of {', '.join(get_args(McpSupport))}, not {self.mcp!r}")
        if self.ezsp_version not in ezsp.VERSIONS:
            raise HubError(f"ezsp_version is one of {ezsp.VERSIONS}, not {self.ezsp_version!r}")
        if type(self.flash_bytes) is not int or self.flash_bytes not in FLASH_SIZES:
            sizes = ", ".join(str(size // MIB) for size in FLASH_SIZES)
            raise HubError(f"flash_bytes is one of {sizes} times 2**20, not {self.flash_bytes!r}")
        for name, lowest in (
            ("boot_ms", 0),
            ("ledger_size", 1),
            ("internal_bytes", SYSTEM_BYTES),
            ("psram_bytes", 0),
        ):
            value = getattr(self, name)
            if type(value) is not int or not lowest <= value < 2**32:
                raise HubError(f"{name} is an integer from {lowest} to 2**32 - 1, not {value!r}")
