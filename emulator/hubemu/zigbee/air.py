"""The radio channel between the coordinator and the devices. Every device is one hop away."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from ..clock import MS, Clock
from ..link import FROM_HUB, TO_HUB, Damage, Direction
from .wire import Aps

if TYPE_CHECKING:
    from .node import Node

_LATENCY = 4 * MS
_AIRTIME = 2 * MS
_BETWEEN_JOINS = 100 * MS
# Three tries to a router, or as long as a parent holds a message for a sleeping child.
_GIVE_UP_AFTER = {False: 4_800 * MS, True: 7_680 * MS}


class Receiver(Protocol):
    def admit(self, eui64: bytes) -> int | None:
        """The short address for a device that asks to join, or None if it may not."""

    def hear(self, node: int, eui64: bytes, aps: Aps) -> None: ...


class Air:
    _coordinator: Receiver

    def __init__(self, clock: Clock) -> None:
        self.damage: list[Damage] = []
        self._clock = clock
        self._timers = clock.timers("zigbee air", self._on_timer)
        self._outgoing = clock.timers("zigbee unicasts", self._on_timer)
        self._joined: dict[int, Node] = {}
        self._searching: dict[bytes, Node] = {}
        self._free_at = 0

    def attach(self, coordinator: Receiver) -> None:
        """A radio that resets loses the messages that it was holding for sleeping devices."""
        self._coordinator = coordinator
        self._outgoing.clear()

    def add(self, node: "Node") -> None:
        node.link.medium = self.damage
        if node.short_address is None:
            self._searching[node.eui64] = node
        else:
            self._joined[node.short_address] = node

    def remove(self, node: "Node") -> None:
        """What is on its way to the node is then lost."""
        if node.short_address is None:
            del self._searching[node.eui64]
        else:
            del self._joined[node.short_address]
        if not self._searching:
            self._timers.cancel("join")

    def network_opened(self) -> None:
        if self._searching and "join" not in self._timers.pending:
            self._timers.set("join", _BETWEEN_JOINS)

    def to_device(self, short_address: int, aps: Aps, on_end: Callable[[bool], None]) -> None:
        """`on_end` learns whether the device acknowledged."""
        node = self._joined.get(short_address)
        if node is None:
            self._outgoing.post("lost", _GIVE_UP_AFTER[False], on_end)
        else:
            now = self._clock.now
            arrival = node.link.arrival(FROM_HUB, now + _LATENCY + node.until_listening())
            self._outgoing.post(FROM_HUB, arrival - now, (node, aps, on_end))

    def to_coordinator(self, node: "Node", aps: Aps) -> None:
        now = self._clock.now
        self._free_at = max(now, self._free_at) + _AIRTIME
        arrival = node.link.arrival(TO_HUB, self._free_at + _LATENCY)
        self._timers.post(TO_HUB, arrival - now, (node, aps))

    def _on_timer(self, name: str, payload: Any) -> None:
        if name == TO_HUB:
            node, aps = payload
            for message in self._carry(node, TO_HUB, aps):
                self._clock.note("zigbee", TO_HUB, node.eui64, aps, message)
                self._coordinator.hear(node.short_address, node.eui64, _carried(aps, message))
        elif name == FROM_HUB:
            node, aps, on_end = payload
            messages = self._carry(node, FROM_HUB, aps)
            if messages:
                on_end(True)
            else:
                self._outgoing.post("lost", _GIVE_UP_AFTER[node.sleepy], on_end)
            for message in messages:
                self._clock.note("zigbee", FROM_HUB, node.eui64, aps, message)
                node.receive(_carried(aps, message))
        elif name == "lost":
            payload(False)
        else:
            self._join_next()

    def _carry(self, node: "Node", direction: Direction, aps: Aps) -> list[bytes]:
        is_there = self._joined.get(node.short_address or 0) is node
        return node.link.carry(direction, aps.message) if is_there else []

    def _join_next(self) -> None:
        node = next(iter(self._searching.values()))
        short_address = self._coordinator.admit(node.eui64)
        if short_address is not None:
            del self._searching[node.eui64]
            self._joined[short_address] = node
            node.join(short_address)
            self.network_opened()


def _carried(aps: Aps, message: bytes) -> Aps:
    return aps if message is aps.message else aps._replace(message=message)
