"""The Thread network between the MG24 and the devices. Every device is one hop away."""

from collections.abc import Callable
from typing import Any, Protocol

from ..clock import MS, Clock
from . import ipv6

PREFIX = bytes.fromhex("fd6875626d750000")

_LATENCY = 15 * MS


class BorderRouter(Protocol):
    @property
    def attached(self) -> bool: ...
    def hear(self, packet: bytes) -> None: ...
    def look_around(self) -> None: ...


class Mesh:
    """A member has an EUI-64 in hex, which is also the second half of its address."""

    router: BorderRouter

    def __init__(self, clock: Clock) -> None:
        self._wanted = True
        self._outages = 0
        self.members: dict[str, Callable[[str, bytes], None]] = {}
        self._timers = clock.timers("thread mesh", self._arrive)

    @property
    def present(self) -> bool:
        return self._wanted and not self._outages

    def set_present(self, present: bool) -> None:
        self._wanted = present
        self.router.look_around()

    def count_outage(self, change: int) -> None:
        """One more or one fewer. The network is gone while there are any."""
        self._outages += change
        self.router.look_around()

    def to_device(self, packet: bytes) -> None:
        self._timers.post("to a device", _LATENCY, packet)

    def to_router(self, sender: str, receiver: str, datagram: bytes) -> None:
        packet = ipv6.encode(address_of(sender), address_of(receiver), datagram)
        self._timers.post("to the hub", _LATENCY, packet)

    def _arrive(self, name: str, data: Any) -> None:
        if not self.router.attached:
            return
        if name == "to the hub":
            self.router.hear(data)
        elif (packet := ipv6.decode(data)) and packet.destination.startswith(PREFIX):
            member = self.members.get(member_at(packet.destination))
            if member is not None:
                member(member_at(packet.source), packet.datagram)


def address_of(member: str, prefix: bytes = PREFIX) -> bytes:
    return prefix + bytes.fromhex(member)


def member_at(address: bytes) -> str:
    return address[len(PREFIX) :].hex()
