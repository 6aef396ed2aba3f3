"""A node's application endpoints, among them those that a bridge gains and loses."""

from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING, Any, cast

from ...clock import Clock
from ...errors import HomeError
from ...home.bodies import Body, make_body
from ...home.entry import DeviceEntry, address_of
from ..im.status import FAILURE, StatusError
from ..model import Command
from ..node.cluster_server import ClusterServer
from ..node.data_model import MAX_ENDPOINT
from ..node.node import Node
from .blueprint import AGGREGATOR, BRIDGED_NODE, ROOT_NODE, Blueprint, blueprint_for, blueprint_of
from .fitting import Fitting

if TYPE_CHECKING:
    from ...clone.matter.replicas import MatterReplica
    from .layout import Layout

MAIN_ENDPOINT = 1
_MOST_ENDPOINTS = 256
_INVOCATIONS_KEPT = 10_000
_BRIDGED_INFORMATION = 0x39

# Time, endpoint, cluster, command, fields and status.
Invoked = tuple[int, int, str, str, dict[str, Any], int]


class Furnishing:
    """The device's own body is behind the first endpoint. Further ones have bodies of their own."""

    def __init__(self, node: Node, entry: DeviceEntry, body: Body) -> None:
        self.clock: Clock = node.clock
        self.data = node.data
        self.fittings: dict[int, Fitting] = {}
        self.invocations: deque[Invoked] = deque(maxlen=_INVOCATIONS_KEPT)
        self.address = address_of(entry)
        self._entry = entry
        self._body = body
        self._memory: dict[str, Any] = node.memory.setdefault(
            "furnishing", {"endpoints": {}, "bridged": {}, "next_endpoint": MAIN_ENDPOINT + 1}
        )
        self.data.on_invoke.append(self._record)
        self._bridge = MAIN_ENDPOINT if entry.matter_type == AGGREGATOR else None
        replica = cast("MatterReplica | None", entry.replica)
        if replica is not None:
            node.pose_as(replica.about)
        if replica is not None and replica.layout is not None:
            self._install_layout(node, replica.layout)
        elif entry.matter_type != ROOT_NODE:
            self._install(count(MAIN_ENDPOINT), 0, blueprint_of(entry), dict(entry.attributes))
        if self._bridge is not None:
            self.data.before_act.append(self._require_reach)
        for number, keys in self._memory["bridged"].items():
            self._install_bridged(number, keys)

    def add_bridged(self, keys: dict[str, Any]) -> int:
        """`keys` are the Matter keys of a home's entry. No endpoint number is used twice."""
        if self._bridge is None:
            raise HomeError(f"{self._entry.name!r} is not an Aggregator, so it bridges nothing.")
        number: int = self._memory["next_endpoint"]
        size = len(list(_bridged_blueprint(keys).walk()))
        if len(self.fittings) + size > _MOST_ENDPOINTS:
            raise HomeError(f"A bridge has at most {_MOST_ENDPOINTS} endpoints at once.")
        if number + size - 1 > MAX_ENDPOINT:
            raise HomeError("This bridge has used up its endpoint numbers.")
        keys["attributes"]["BridgedDeviceBasicInformation"].setdefault(
            "UniqueId", f"{self.address}-{number}"
        )
        self._memory["next_endpoint"] += size
        self._memory["bridged"][number] = keys
        self._install_bridged(number, keys)
        return number

    def remove_bridged(self, number: int) -> None:
        if number not in self._memory["bridged"]:
            known = ", ".join(map(str, self._memory["bridged"])) or "none"
            raise HomeError(f"Endpoint {number!r} is not a bridged one. Those are: {known}.")
        del self._memory["bridged"][number]
        for each, _ in enumerate(self.fittings[number].blueprint.walk(), number):
            self.fittings.pop(each).dismantle()
            del self._memory["endpoints"][each]
        self.data.remove_endpoint(number)

    def _install_bridged(self, number: int, keys: dict[str, Any]) -> None:
        blueprint = _bridged_blueprint(keys)
        self._install(count(number), self._bridge or 0, blueprint, dict(keys["attributes"]))

    def _install_layout(self, node: Node, layout: "Layout") -> None:
        from .seeding import seed

        is_new = not self._memory["endpoints"]
        self._bridge = layout.bridge
        self._memory["next_endpoint"] = max(self._memory["next_endpoint"], max(layout.places) + 1)
        bodies = {layout.main: self._body}
        sharing: dict[int, list[Fitting]] = {}
        for number, (parent, blueprint, host, _) in layout.places.items():
            if host not in bodies:
                bodies[host] = self._own_body(host, layout.places[host].blueprint)
            fitting = self._fit(number, blueprint, bodies[host])
            fitting.on_body = sharing.setdefault(host, [])
            fitting.on_body.append(fitting)
            if parent is None:
                node.extend_root(blueprint.plan, fitting.attach)
            else:
                self.data.add_endpoint(number, blueprint.plan, parent, fitting.attach)
        for host, fittings in sharing.items():
            if is_new:
                seed(fittings, layout, self._entry.state if host == layout.main else {})
                self._name_bridged(host)
            for fitting in fittings:
                fitting.start({})

    def _name_bridged(self, number: int) -> None:
        """Stand-ins for the real ones, from which the hub's ID for the endpoint follows."""
        if information := self.data.find(number, _BRIDGED_INFORMATION):
            for name in filter(information.has, ("UniqueId", "SerialNumber")):
                information.set(name, f"{self._entry.id[:23]}-{number}")

    def _install(
        self, numbers: Iterator[int], parent: int, blueprint: Blueprint, left: dict[str, Any]
    ) -> None:
        """Each cluster's starting values go to the first endpoint that has it."""
        number = next(numbers)
        body = self._body if number == MAIN_ENDPOINT else self._own_body(number, blueprint)
        fitting = self._fit(number, blueprint, body)
        names = (server.name for server in blueprint.plan.servers.values())
        attributes = {name: left.pop(name) for name in names if name in left}
        fitting.install(parent, attributes)
        for part in blueprint.parts:
            self._install(numbers, number, part, left)

    def _fit(self, number: int, blueprint: Blueprint, body: Body) -> Fitting:
        memory = self._memory["endpoints"].setdefault(number, {})
        owner = f"fitting {self.address}/{number}"
        fitting = Fitting(self.clock, self.data, owner, number, blueprint, body, memory)
        self.fittings[number] = fitting
        return fitting

    def _own_body(self, number: int, blueprint: Blueprint) -> Body:
        memory = self._memory["endpoints"].setdefault(number, {})
        serial = f"{self.address}/{number}"
        body = make_body(self.clock, serial, self._entry.name, blueprint.kind, blueprint.quantities)
        body.restore(memory.setdefault("body", body.save()))
        return body

    def _require_reach(self, server: ClusterServer) -> None:
        """A bridge cannot pass anything on to a device that it has lost."""
        number = None if server.id == _BRIDGED_INFORMATION else server.endpoint
        while number is not None:
            information = self.data.find(number, _BRIDGED_INFORMATION)
            if information is not None and not information.get("Reachable"):
                raise StatusError(FAILURE)
            number = self.data.endpoints[number].parent

    def _record(
        self, server: ClusterServer, command: Command, fields: dict[str, Any], status: int
    ) -> None:
        self.invocations.append(
            (self.clock.now, server.endpoint, server.plan.name, command.name, fields, status)
        )
        note = self.clock.note if status else self.clock.note_act
        note("invoked", self.address, server.plan.name, command.name, status)


def furnish(node: Node, entry: DeviceEntry, body: Body) -> Furnishing:
    """Between the node's construction and its `boot` or `restore`."""
    return Furnishing(node, entry, body)


def _bridged_blueprint(keys: dict[str, Any]) -> Blueprint:
    types = [keys["matter_type"], BRIDGED_NODE]
    return blueprint_for(types, keys["features"], keys["clusters"], keys["elements"])
