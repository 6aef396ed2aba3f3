"""The devices of a home, each with a body and a node on its link."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from .ble.air import BleAir
from .ble.sensor import Sensor
from .clock import Clock
from .errors import HomeError
from .home.bodies import Body, make_body
from .home.description import room_id
from .home.entry import DeviceEntry, Home, address_of, quantities_of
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
    from .zigbee.application import Application

Saved = dict[str, Any]


class Fixture(NamedTuple):
    """A device in the house. Only a Matter device has a `furnishing`."""

    entry: DeviceEntry
    body: Body
    link: Link
    node: "ZigbeeNode | Sensor | MatterNode"
    furnishing: "Furnishing | None"

    def applications(self) -> "dict[int, Application]":
        """A Zigbee device's endpoints, the main one first."""
        return self.node.applications if isinstance(self.node, ZigbeeNode) else {}

    def record(self) -> dict[str, Any]:
        """What the owner's app tells the hub about this device."""
        entry, node = self.entry, self.node
        record: dict[str, Any] = {
            "deviceId": entry.id,
            "name": entry.name,
            "tenant": entry.tenant,
            "property": entry.property,
            **room_record(entry.room),
        }
        if isinstance(node, ZigbeeNode):
            if entry.replica is not None:
                record["evenIfUnknown"] = True  # It is listed, though it may have no capability.
            return record | {"protocol": "zigbee", "address": address_of(entry)}
        if isinstance(node, Sensor):
            return record | {"protocol": "ble", "address": node.address}
        address = _port_address(entry)
        return record | {"protocol": "matter", "address": address, "setupCode": node.setup_code}

    def record_as_paired(self) -> dict[str, Any]:
        """With its Matter `node`, which may have been paired under another ID than the home's."""
        record = self.record()
        if not isinstance(self.node, ZigbeeNode | Sensor):
            for fabric in self.node.fabrics:
                if not self.node.fabrics.record(fabric.index)["outside"]:
                    record["node"] = f"{fabric.node_id:016x}"
        return record

    def is_commissioned(self) -> bool:
        return not isinstance(self.node, ZigbeeNode | Sensor) and len(self.node.fabrics) > 0


def room_record(room: str | None) -> dict[str, str]:
    return {} if room is None else {"roomId": room_id(room), "roomName": room}


class House:
    """`by_id` is in the home's order."""

    def __init__(self, clock: Clock, home: Home, saved: Saved, trust: Trust) -> None:
        self.home = home
        self.air = Air(clock)
        self.ble_air = BleAir(clock)
        self.mesh = Mesh(clock)
        self.network = HomeNetwork(clock, self.mesh)
        self.factory = Factory(trust, saved.get("factory", {}))
        self.by_id: dict[str, Fixture] = {}
        self.ids_by_name = {entry.name: entry.id for entry in home.devices}
        self._clock = clock
        self._random = trust.random
        self._matter_nodes: dict[str, MatterNode] = {}
        placed = [
            self._place(entry, saved["devices"].get(address_of(entry), {}))
            for entry in home.devices
        ]
        if "ram" not in saved:
            # Motors and Zigbee reporting go on. Matter nodes come later, as they start afresh.
            clock.restore_timers(saved["clock"])
        for finish in placed:
            fixture = finish()
            self.by_id[fixture.entry.id] = fixture

    def power_on(self) -> None:
        for sensor in self.ble_air.sensors.values():
            sensor.restart()
        for node in self._matter_nodes.values():
            node.boot()

    def resume(self, ram: Saved) -> None:
        self.mesh.set_present(ram["thread"])
        for address, node in self._matter_nodes.items():
            node.restore(ram["nodes"][address])

    def find(self, device_id: str, name: str | None = None) -> Fixture:
        if device_id not in self.by_id:
            raise HomeError(
                f"{name or device_id!r} is not in the house: it was removed, or the snapshot that"
                " was restored does not have it."
            )
        return self.by_id[device_id]

    def add(self, entry: DeviceEntry) -> Fixture:
        """New from the factory, and switched on."""
        fixture = self.by_id[entry.id] = self._place(entry, {})()
        self.ids_by_name[entry.name] = entry.id
        self._list_devices()
        if isinstance(fixture.node, Sensor):
            fixture.node.restart()
        elif not isinstance(fixture.node, ZigbeeNode):
            fixture.node.boot()
        return fixture

    def move(self, device_id: str, room: str | None) -> Fixture:
        fixture = self.find(device_id)
        self.by_id[device_id] = fixture._replace(entry=fixture.entry._replace(room=room))
        self._list_devices()
        return self.by_id[device_id]

    def remove(self, device_id: str) -> None:
        entry, _, _, node, _ = self.by_id.pop(device_id)
        del self.ids_by_name[entry.name]
        self._list_devices()
        address = address_of(entry)
        if isinstance(node, ZigbeeNode):
            self.air.remove(node)
            node.close()
        elif isinstance(node, Sensor):
            self.ble_air.remove(node)
            node.close()
        else:
            self._matter_nodes.pop(address).close()
            self.network.unplug(_port_address(entry))
        # Every part of a device has its address in the name of its timers.
        self._clock.forget_owners(lambda owner: address in owner)

    def take_links_from(self, other: "House") -> None:
        for device_id in self.by_id.keys() & other.by_id.keys():
            fixture = self.by_id[device_id]
            link = renewed(other.by_id[device_id].link, fixture.link)
            self.by_id[device_id] = fixture._replace(link=link)
            if isinstance(fixture.node, ZigbeeNode | Sensor):
                fixture.node.link = link
            else:
                self.network.devices[_port_address(fixture.entry)].link = link

    def close(self) -> None:
        for node in self._matter_nodes.values():
            node.close()

    def save(self) -> Saved:
        devices = {address_of(each.entry): _saved(each) for each in self.by_id.values()}
        return {"factory": self.factory.memory, "devices": devices}

    def save_ram(self) -> Saved:
        nodes = {address: node.save() for address, node in self._matter_nodes.items()}
        return {"thread": self.mesh.present, "nodes": nodes}

    def _list_devices(self) -> None:
        self.home = self.home._replace(devices=tuple(each.entry for each in self.by_id.values()))

    def _place(self, entry: DeviceEntry, stored: Saved) -> Callable[[], Fixture]:
        """A Matter device has only its body until the result is called."""
        address, link = address_of(entry), Link()
        design = entry.design
        make = make_body if design is None else design.body
        body = make(self._clock, address, entry.name, entry.kind, quantities_of(entry))
        _bring_to_life(body, stored.get("body"))
        if entry.via == "zigbee":
            node = self._zigbee_node(entry, address, body, link, stored)
            finish = partial(Fixture, entry, body, link, node, None)
        elif entry.via == "ble":
            sensor = Sensor(self._clock, self.ble_air, body, link, address)
            sensor.memory = stored.get("node", sensor.memory)
            self.ble_air.add(sensor)
            finish = partial(Fixture, entry, body, link, sensor, None)
        else:
            finish = partial(self._matter_fixture, entry, body, link, stored.get("node", {}))
        _describe(entry, body, stored.get("described", {}))
        return finish

    def _zigbee_node(
        self, entry: DeviceEntry, address: str, body: Body, link: Link, stored: Saved
    ) -> ZigbeeNode:
        assert entry.design is not None and entry.design.zigbee is not None
        hardware = None if entry.replica is None else entry.replica.hardware
        node = ZigbeeNode(self._clock, self.air, body, link, address, entry.design.zigbee, hardware)
        node.memory = stored.get("node", node.memory)
        for number, kind in hardware.further.items() if hardware else ():
            assert kind.zigbee is not None
            serial = f"{address}/{number}"
            part = kind.body(self._clock, serial, entry.name, kind.name, kind.quantities)
            _bring_to_life(part, stored.get("parts", {}).get(number))
            node.add_endpoint(number, part, kind.zigbee)
        self.air.add(node)
        return node

    def _matter_fixture(self, entry: DeviceEntry, body: Body, link: Link, memory: Saved) -> Fixture:
        from .matter.devices import furnish
        from .matter.node.node import Identity, Node

        address = address_of(entry)
        identity = Identity(address, entry.name, entry.kind, entry.via)
        port, credentials = (
            self.network.plug_in(entry.via, address, link),
            self.factory.credentials(),
        )
        node = Node(self._clock, port, memory, self._random, credentials, identity)
        self._matter_nodes[address] = node
        return Fixture(entry, body, link, node, furnish(node, entry, body))


def renewed(link: Link, fresh: Link) -> Link:
    """A link that users hold, made fit to stand in for a fresh one. Only its `trace` hook stays."""
    for name in Link.__slots__:
        if name != "trace":
            setattr(link, name, getattr(fresh, name))
    return link


def _saved(fixture: Fixture) -> Saved:
    entry, body, _, node, _ = fixture
    saved: Saved = {"described": entry.state, "body": body.save(), "node": node.memory}
    if entry.replica is not None and (further := list(fixture.applications().values())[1:]):
        saved["parts"] = {each.number: each.body.save() for each in further}
    return saved


def _bring_to_life(body: Body, stored: Saved | None) -> None:
    if stored:
        body.restore(stored)
    else:
        body.start()


def _port_address(entry: DeviceEntry) -> str:
    return address_on(entry.via, address_of(entry))


def _describe(entry: DeviceEntry, body: Body, described: State) -> None:
    """What has happened to a device stands, unless the home now says something new about it."""
    # Sorted, since some values affect others and a mapping's order must not matter.
    for capability, values in sorted(entry.state.items()):
        for key, value in sorted(values.items()):
            if (key, value) not in described.get(capability, {}).items():
                body.set(capability, key, value)
