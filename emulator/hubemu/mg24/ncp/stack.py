"""What the parts of the stack share: its memories, its timers and its line to the host."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from ...clock import MS, SECOND, Clock
from ...zigbee import ezsp, zdo
from ...zigbee.air import Air
from ...zigbee.ezsp import Fields
from ...zigbee.wire import COORDINATOR

# Gives the response, or only its status if the other fields are zero.
Command = Callable[["Stack", Fields], Fields | int]

NO_INDEX = 0xFF
NO_NODE = 0xFFFF
RECEIVED_BROADCASTS, SENT_BROADCASTS, RECEIVED_UNICASTS, SENT_UNICASTS = 0x06, 0x07, 0x08, 0x09
FAILED_UNICASTS, JOINS, REMOVED_CHILDREN = 0x0B, 0x10, 0x11
COUNTERS = 42

_FOR_EVER = 0xFF
# What a stored network lacks if an earlier release formed it.
_HUB_SECURITY = {"link_key": ezsp.WELL_KNOWN_LINK_KEY, "key_sequence": 0, "bitmask": 0x0B04}


def blank_tokens() -> dict[str, Any]:
    """All of the non-volatile memory but the address from the factory."""
    return {
        "network": None,
        "members": {},  # Long address to short.
        "children": {},  # Index to long address and node type.
        "link_keys": {},  # Index to long address and key.
        "frame_counter": 0,
        "aps_frame_counter": 0,
        "restored_eui64": None,
    }


def blank_ram(nvm: dict[str, Any]) -> dict[str, Any]:
    """Its settings and tables hold only what the host has set."""
    return {
        "eui64": nvm["restored_eui64"] or nvm["eui64"],
        "agreed": False,
        "up": False,
        "open": False,
        "sequence": 0,
        "counter": 0,
        "counts": [0] * COUNTERS,
        "manufacturer": 0x1002,
        "security": None,
        "config": {},
        "values": {},
        "policies": {},
        "endpoints": {},
        "groups": {},
        "addresses": {},
        "patient_with": [],
        "transient_keys": {},
    }


class Stack:
    def __init__(
        self,
        clock: Clock,
        air: Air,
        nvm: dict[str, Any],
        codec: ezsp.Codec,
        send: Callable[[bytes], None],
    ) -> None:
        nvm.update(blank_tokens() | nvm)
        if nvm["network"] is not None:
            nvm["network"] = _HUB_SECURITY | nvm["network"]
        self.clock = clock
        self.air = air
        self.nvm = nvm
        self.ram = blank_ram(nvm)
        self.codec = codec
        self.status = codec.status
        self.timers = clock.timers("zigbee coordinator", self._on_timer)
        # Work in flight, which a settled stack has none of.
        self.unicasts = 0
        self.scan: Hashable | None = None
        self.starting: Hashable | None = None
        self._send = send

    def tell(self, callback: str, fields: Fields) -> None:
        self._send(self.codec.encode(self.ram["sequence"], ezsp.CALLBACK, callback, fields))

    def later(self, name: str, action: Callable[[], object], delay: int = MS) -> Hashable:
        """What a command sets off must come after its response."""
        return self.timers.post(name, delay, action)

    def tell_status(self, status: int) -> None:
        self.later("status", partial(self.tell, "stackStatusHandler", {"status": status}))

    def permit_joining(self, seconds: int) -> None:
        """The whole network has one window, whichever router is asked."""
        was_open, self.ram["open"] = self.ram["open"], seconds > 0
        self.timers.cancel("close")
        if seconds:
            self.air.network_opened()
            if seconds != _FOR_EVER:
                self.timers.set("close", seconds * SECOND, background=True)
        if was_open != self.ram["open"]:
            self.tell_status(self.status.network_opened if seconds else self.status.network_closed)

    def invite_again(self) -> None:
        """Devices that were turned away keep asking while the network is open."""
        if self.ram["open"]:
            self.air.network_opened()

    def halt(self) -> None:
        self.ram["up"] = self.ram["open"] = False
        self.timers.cancel("close")
        self.timers.cancel(self.starting)
        self.starting = None

    def as_neighbor(self) -> zdo.Neighbor:
        network = self.nvm["network"]
        extended_pan = network["extended_pan"] if network else bytes(8)
        return zdo.Neighbor(extended_pan, self.ram["eui64"], COORDINATOR, zdo.COORDINATOR_ROLE)

    def _on_timer(self, name: str, action: Callable[[], object]) -> None:
        if name == "close":
            self.permit_joining(0)
        else:
            action()
