"""The devices of a home, each with a body and a node on its link."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from .clock import Clock
from .home.bodies import Body, make_body
from .home.description import DeviceEntry, Home, address_of, quantities_of, room_id
from .home.kinds import State
from .link import Link
from .matter.network.home_network import HomeNetwork, address_on
from .matter.trust import Factory, Trust
from .thread.mesh import Mesh
from .zigbee.air import Air
from .zigbee.node import Node as ZigbeeNode

if TYPE_CHECKING:
    from .matter.devices import Furnishing
    from .matter.node.node import Node as MatterNode

Saved = dict[str, Any]


class Fixture(NamedTuple):
    """A device in the house. Only a Matter device has a `furnishing`."""

    entry: DeviceEntry
    body: Body
    link: Link
    node: "ZigbeeNode | MatterNode"
    furnishing: "Furnishing | None"

    def record(self) -> dict[str, Any]:
        """What the owner's app tells the hub about this device."""
        entry, node = self.entry, self.node
        record = {
            "deviceId": entry.id,
            "name": entry.name,
            "tenant": entry.tenant,
            "property": entry.property,
            **room_record(entry.room),
        }
        if isinstance(node, ZigbeeNode):
            return record | {"protocol": "zigbee", "address": address_of(entry)}
        address = address_on(entry.via, address_of(entry))
        return record | {"protocol": "matter", "address": address, "setupCode": node.setup_code}

    def is_commissioned(self) -> bool:
        return not isinstance(self.node, ZigbeeNode) and len(self.node.fabrics) > 0


def room_record(room: str | None) -> dict[str, str]:
    return {} if room is None else {"roomId": room_id(room), "roomName": room}


class House:
    def __init__(self, clock: Clock, home: Home, saved: Saved, trust: Trust) -> None:
        self.air = Air(clock)
        self.mesh = Mesh(clock)
        self.network = HomeNetwork(clock, self.mesh)
        self.factory = Factory(trust, saved.get("factory", {}))
        self._clock = clock
        self._random = trust.random
        self._matter_nodes: dict[str, MatterNode] = {}
        placed: list[Fixture | Callable[[], Fixture]] = []
        for entry in home.devices:
            address = address_of(entry)
            stored = saved["devices"].get(address, {})
            body = make_body(clock, address, entry.name, entry.kind, quantities_of(entry))
            if stored:
                body.restore(stored["body"])
            if entry.via == "zigbee":
                placed.append(self._zigbee_fixture(entry, body, stored))
            else:
                placed.append(partial(self._matter_fixture, entry, body, stored))
            _describe(entry, body, stored.get("described", {}))
        if "ram" not in saved:
            # Motors and Zigbee reporting go on. Matter nodes come later, as they start afresh.
            clock.restore_timers(saved["clock"])
        self.fixtures = [each if isinstance(each, Fixture) else each() for each in placed]

    def power_on(self) -> None:
        for node in self._matter_nodes.values():
            node.boot()

    def resume(self, ram: Saved) -> None:
        for address, node in self._matter_nodes.items():
            node.restore(ram[address])

    def save(self) -> Saved:
        devices = {
            address_of(each.entry): {
                "described": each.entry.state,
                "body": each.body.save(),
                "node": each.node.memory,
            }
            for each in self.fixtures
        }
        return {"factory": self.factory.memory, "devices": devices}

    def save_ram(self) -> Saved:
        return {address: node.save() for address, node in self._matter_nodes.items()}

    def _zigbee_fixture(self, entry: DeviceEntry, body: Body, saved: Saved) -> Fixture:
        link = Link()
        node = ZigbeeNode(self._clock, self.air, body, link, address_of(entry))
        node.memory = saved.get("node", node.memory)
        self.air.add(node)
        return Fixture(entry, body, link, node, None)

    def _matter_fixture(self, entry: DeviceEntry, body: Body, saved: Saved) -> Fixture:
        from .matter.devices import furnish
        from .matter.node.node import Identity, Node

        address, link = address_of(entry), Link()
        node = self._matter_nodes[address] = Node(
            self._clock,
            self.network.plug_in(entry.via, address, link),
            saved.get("node", {}),
            self._random,
            self.factory.credentials(),
            Identity(address, entry.name, entry.kind, entry.via),
        )
        return Fixture(entry, body, link, node, furnish(node, entry, body))


def _describe(entry: DeviceEntry, body: Body, described: State) -> None:
    """What has happened to a device stands, unless the home now says something new about it."""
    # Sorted, since some values affect others and a mapping's order must not matter.
    for capability, values in sorted(entry.state.items()):
        for key, value in sorted(values.items()):
            if (key, value) not in described.get(capability, {}).items():
                body.set(capability, key, value)
