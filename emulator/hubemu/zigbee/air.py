"""The radio channel between the coordinator and the devices. Every device is one hop away."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from ..clock import MS, Clock
from ..link import FROM_HUB, TO_HUB, Damage, Direction
from .wire import ALL_DEVICES, EVERY_ENDPOINT, Aps
from .zdo import Neighbor

if TYPE_CHECKING:
    from .node import Node

_LATENCY = 4 * MS
_AIRTIME = 2 * MS
_BETWEEN_JOINS = 100 * MS
_TIME_TO_LEAVE = 100 * MS
_REMOVE_DEVICE = b"\x07"
# Three tries to a router, or as long as a parent holds a message for a sleeping child.
_GIVE_UP_AFTER = {False: 4_800 * MS, True: 7_680 * MS}


class Receiver(Protocol):
    def admit(self, eui64: bytes, sleepy: bool) -> tuple[int, bytes] | None:
        """The short address and the network's ID for a device that asks to join, if it may."""

    def hear(self, node: int, eui64: bytes, aps: Aps) -> None: ...
    def rejoined(self, node: int, eui64: bytes, sleepy: bool) -> None: ...
    def left(self, node: int, eui64: bytes) -> None: ...
    def permit_joining(self, seconds: int) -> None: ...
    def as_neighbor(self) -> Neighbor: ...


class Air:
    coordinator: Receiver

    def __init__(self, clock: Clock) -> None:
        self.damage: list[Damage] = []
        self.joined: dict[int, Node] = {}
        self._clock = clock
        self._timers = clock.timers("zigbee air", self._on_timer)
        self._outgoing = clock.timers("zigbee unicasts", self._on_timer)
        self._searching: dict[bytes, Node] = {}
        self._free_at = 0

    def attach(self, coordinator: Receiver) -> None:
        """A radio that resets loses the messages that it was holding for sleeping devices."""
        self.coordinator = coordinator
        self._outgoing.clear()

    def add(self, node: "Node") -> None:
        node.link.medium = self.damage
        if node.short_address is None:
            self._searching[node.eui64] = node
        else:
            self.joined[node.short_address] = node

    def remove(self, node: "Node") -> None:
        """What is on its way to the node is then lost."""
        if self._searching.pop(node.eui64, None) is None:
            del self.joined[node.memory["short_address"]]
        if not self._searching:
            self._timers.cancel("join")

    def tune(self, network: bytes) -> None:
        """Devices of another network wait for theirs to come back, or join this one if it opens."""
        for node in list(self.joined.values()):
            if node.memory.setdefault("network", network) != network:
                self.remove(node)
                self._searching[node.eui64] = node
        for node in list(self._searching.values()):
            if node.short_address is not None and node.memory["network"] == network:
                self.remove(node)
                self.add(node)

    def network_opened(self) -> None:
        if self._searching and "join" not in self._timers.pending:
            self._timers.set("join", _BETWEEN_JOINS)

    def to_device(self, short_address: int, aps: Aps, on_end: Callable[[bool], None]) -> None:
        """`on_end` learns whether the device acknowledged."""
        node = self.joined.get(short_address)
        if node is None:
            self._outgoing.post("lost", _GIVE_UP_AFTER[False], on_end)
        else:
            self._outgoing.post(FROM_HUB, self._time_to(node), (node, aps, on_end))

    def to_many(self, reach: int, group: int | None, aps: Aps) -> None:
        """A broadcast, or with a group a multicast. Nobody acknowledges either."""
        if group is not None:
            aps = aps._replace(destination_endpoint=EVERY_ENDPOINT)
        for node in self.joined.values():
            is_meant = group is None or group in node.groups
            if is_meant and (reach == ALL_DEVICES or not node.sleepy):
                self._outgoing.post("broadcast", self._time_to(node), (node, aps, group))

    def to_coordinator(self, node: "Node", aps: Aps, rejoining: bool = False) -> None:
        now = self._clock.now
        self._free_at = max(now, self._free_at) + _AIRTIME
        arrival = node.link.arrival(TO_HUB, self._free_at + _LATENCY)
        self._timers.post(TO_HUB, arrival - now, (node, aps, rejoining))

    def dismiss(self, eui64: bytes) -> None:
        """The trust centre's own order to leave, which gets no response."""
        for node in self.joined.values():
            if node.eui64 == eui64:
                self._outgoing.post("dismissal", self._time_to(node), node)

    def leave(self, node: "Node", to_rejoin: bool) -> None:
        """Once its last words have arrived."""
        now = self._clock.now
        arrival = node.link.arrival(TO_HUB, max(now, self._free_at) + _TIME_TO_LEAVE)
        self._timers.post("leave", arrival - now, (node, to_rejoin))

    def _time_to(self, node: "Node") -> int:
        now = self._clock.now
        return node.link.arrival(FROM_HUB, now + _LATENCY + node.until_listening()) - now

    def _on_timer(self, name: str, payload: Any) -> None:
        if name == TO_HUB:
            node, aps, rejoining = payload
            for message in self._carry(node, TO_HUB, aps.message):
                self._clock.note("zigbee", TO_HUB, node.eui64, aps, message)
                if rejoining:
                    self.coordinator.rejoined(node.short_address, node.eui64, node.sleepy)
                self.coordinator.hear(node.short_address, node.eui64, _carried(aps, message))
        elif name == FROM_HUB:
            node, aps, on_end = payload
            messages = self._carry(node, FROM_HUB, aps.message)
            self._deliver(node, aps, messages, False)
            if messages:
                on_end(True)
            else:
                self._outgoing.post("lost", _GIVE_UP_AFTER[node.sleepy], on_end)
        elif name == "lost":
            payload(False)
        elif name == "broadcast":
            node, aps, group = payload
            self._deliver(node, aps, self._carry(node, FROM_HUB, aps.message), True, group)
        elif name == "dismissal":
            if self._carry(payload, FROM_HUB, _REMOVE_DEVICE + payload.eui64):
                self.leave(payload, to_rejoin=False)
        elif name == "leave":
            self._let_go(*payload)
        else:
            self._join_next()

    def _is_there(self, node: "Node") -> bool:
        return self.joined.get(node.memory["short_address"]) is node

    def _carry(self, node: "Node", direction: Direction, message: bytes) -> list[bytes]:
        return node.link.carry(direction, message) if self._is_there(node) else []

    def _deliver(
        self,
        node: "Node",
        aps: Aps,
        messages: list[bytes],
        is_broadcast: bool,
        group: int | None = None,
    ) -> None:
        for message in messages:
            self._clock.note("zigbee", FROM_HUB, node.eui64, aps, message)
            node.receive(_carried(aps, message), is_broadcast, group)

    def _let_go(self, node: "Node", to_rejoin: bool) -> None:
        if not self._is_there(node):
            return
        if to_rejoin:
            node.come_back()
            return
        self.coordinator.left(node.memory["short_address"], node.eui64)
        self.remove(node)
        node.forget_network()
        self.add(node)

    def _join_next(self) -> None:
        for node in self._searching.values():
            admission = self.coordinator.admit(node.eui64, node.sleepy)
            if admission is not None:
                self.remove(node)
                node.join(*admission)
                self.add(node)
                self.network_opened()
                return


def _carried(aps: Aps, message: bytes) -> Aps:
    return aps if message is aps.message else aps._replace(message=message)
