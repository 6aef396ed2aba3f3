"""A node's endpoints, with their clusters' values, data versions and events."""

from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import Any

from ...clock import Clock
from ..errors import MatterError
from ..im.wire import ConcretePath, Path
from ..model import ClusterPlan, Command, EndpointPlan
from .cluster_server import ClusterServer, Key
from .event_log import EventLog
from .stored_values import StoredValues

MAX_ENDPOINT = 0xFFFE

_AGGREGATOR = 0x0E
_DESCRIPTOR = 0x1D
_DEVICE_TYPE_LIST, _SERVER_LIST, _CLIENT_LIST, _PARTS_LIST = range(4)

Furnisher = Callable[[ClusterServer], object]


class Endpoint:
    __slots__ = ("children", "furnish", "number", "parent", "plan", "servers", "versions")

    def __init__(
        self, number: int, plan: EndpointPlan, parent: int | None, furnish: Furnisher | None
    ) -> None:
        self.number = number
        self.plan = plan
        self.parent = parent
        self.furnish = furnish
        self.children: dict[int, Endpoint] = {}
        # Both by cluster, and made on first use.
        self.servers: dict[int, ClusterServer] = {}
        self.versions: dict[int, int] = {}

    def is_a(self, device_type: int) -> bool:
        return any(id == device_type for id, _ in self.plan.device_types)

    @property
    def lists_descendants(self) -> bool:
        return self.parent is None or self.is_a(_AGGREGATOR)

    def descendants(self) -> Iterator[int]:
        for number, child in self.children.items():
            yield number
            yield from child.descendants()

    def parts(self) -> list[int]:
        return sorted(self.descendants() if self.lists_descendants else self.children)


class DataModel:
    """Values and the count of events are kept in `memory`. The rest is lost with the power.

    `acl` gives every fabric's access control entries. The `before_read` hooks run before each
    request of a peer, to bring values up to date. Those of `on_invoke` get the server, the command,
    its fields and the status of each command that passed the checks. Those of `before_act` may
    refuse a command or write. While `on_ignored` has any, the application's commands and writes
    succeed without effect, and the first is told.
    """

    def __init__(
        self, clock: Clock, memory: dict[str, Any], random: Random, serial: str = ""
    ) -> None:
        self.clock = clock
        self.serial = serial
        self.endpoints: dict[int, Endpoint] = {}
        self.values = StoredValues(memory)
        self.events = EventLog(clock, memory)
        self.acl: Callable[[], Iterable[dict[str, Any]]] = list
        self.before_read: list[Callable[[], object]] = []
        self.on_invoke: list[Callable[[ClusterServer, Command, dict[str, Any], int], object]] = []
        self.on_change: list[Callable[[Path], object]] = []
        self.on_event: list[Callable[[ConcretePath, int | None], object]] = []
        self.before_act: list[Callable[[ClusterServer], object]] = []
        self.on_ignored: list[Callable[[], object]] = []
        self._random = random

    def add_endpoint(
        self, number: int, plan: EndpointPlan, parent: int = 0, furnish: Furnisher | None = None
    ) -> None:
        """`furnish` gets each of its servers on first use. Values stored for `number` are kept."""
        if not 0 <= number <= MAX_ENDPOINT:
            raise MatterError(f"An endpoint's number is from 0 to {MAX_ENDPOINT}.")
        if number in self.endpoints:
            raise MatterError(f"There is already an endpoint {number}.")
        endpoint = Endpoint(number, plan, parent if number else None, furnish)
        if number:
            self._endpoint(parent).children[number] = endpoint
        self.endpoints[number] = endpoint
        self._note_parts_above(endpoint)
        for listener in self.on_change:
            listener((number, None, None))

    def remove_endpoint(self, number: int) -> None:
        """With its descendants, and their stored values and events."""
        endpoint = self._endpoint(number)
        if endpoint.parent is None:
            raise MatterError("The root endpoint cannot be removed.")
        del self.endpoints[endpoint.parent].children[number]
        for each in (number, *endpoint.descendants()):
            del self.endpoints[each]
            self.values.discard(each)
            self.events.remove_endpoint(each)
        self._note_parts_above(endpoint)

    def cluster(self, endpoint: int, cluster: Key) -> ClusterServer:
        found = self._endpoint(endpoint)
        plan = found.plan.servers.get(cluster) if type(cluster) is int else None
        plan = plan or found.plan.server(cluster)
        return found.servers.get(plan.id) or self._make_server(found, plan)

    def find(self, endpoint: int, cluster: int) -> ClusterServer | None:
        found = self.endpoints.get(endpoint)
        return self.cluster(endpoint, cluster) if found and cluster in found.plan.servers else None

    def remove_fabric(self, fabric_index: int) -> None:
        """Forget its events, and its entries in stored lists."""
        self.events.remove_fabric(fabric_index)
        for number in list(self.endpoints):
            for cluster in list(self.values.of_endpoint(number)):
                if server := self.find(number, cluster):
                    server.remove_fabric(fabric_index)

    def version(self, endpoint: int, cluster: int) -> int:
        """Drawn when it is first asked for, since nobody can have seen an earlier one."""
        versions = self.endpoints[endpoint].versions
        if cluster not in versions:
            versions[cluster] = self._random.getrandbits(32)
        return versions[cluster]

    def note_change(self, endpoint: int, cluster: int, attribute: int, reported: bool) -> None:
        found = self.endpoints.get(endpoint)
        if found and cluster in found.versions:
            found.versions[cluster] = (found.versions[cluster] + 1) & 0xFFFF_FFFF
        for listener in self.on_change if reported else ():
            listener((endpoint, cluster, attribute))

    def log_event(self, path: ConcretePath, priority: int, fabric: int | None, tlv: bytes) -> int:
        number = self.events.add(path, priority, fabric, tlv)
        for listener in self.on_event:
            listener(path, fabric)
        return number

    def obeys(self, server: ClusterServer) -> bool:
        """Whether to carry out a command or write that has passed the checks."""
        if self.on_ignored and server.endpoint:
            self.on_ignored[0]()
            return False
        for hook in self.before_act:
            hook(server)
        return True

    def lose_ram(self) -> None:
        for endpoint in self.endpoints.values():
            endpoint.versions.clear()
        self.events.start_afresh()

    def save(self) -> dict[str, Any]:
        versions = {number: dict(each.versions) for number, each in self.endpoints.items()}
        return {"versions": versions, "events": self.events.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        """After the endpoints have been added."""
        for number, endpoint in self.endpoints.items():
            endpoint.versions = dict(saved["versions"].get(number, ()))
        self.events.restore(saved["events"])

    def _endpoint(self, number: int) -> Endpoint:
        if number not in self.endpoints:
            known = ", ".join(map(str, sorted(self.endpoints)))
            raise MatterError(f"There is no endpoint {number!r}. There are: {known}.")
        return self.endpoints[number]

    def _make_server(self, endpoint: Endpoint, plan: ClusterPlan) -> ClusterServer:
        server = endpoint.servers[plan.id] = ClusterServer(self, endpoint.number, plan)
        if plan.id == _DESCRIPTOR:
            _describe(server, endpoint)
        if endpoint.furnish:
            endpoint.furnish(server)
        return server

    def _note_parts_above(self, endpoint: Endpoint) -> None:
        number = endpoint.parent
        while number is not None:
            ancestor = self.endpoints[number]
            if number == endpoint.parent or ancestor.lists_descendants:
                self.note_change(number, _DESCRIPTOR, _PARTS_LIST, True)
            number = ancestor.parent


def _describe(descriptor: ClusterServer, endpoint: Endpoint) -> None:
    plan = endpoint.plan
    descriptor.provide(
        _DEVICE_TYPE_LIST,
        lambda _: [{"DeviceType": id, "Revision": revision} for id, revision in plan.device_types],
    )
    descriptor.provide(_SERVER_LIST, lambda _: list(plan.servers))
    descriptor.provide(_CLIENT_LIST, lambda _: list(plan.clients))
    descriptor.provide(_PARTS_LIST, lambda _: endpoint.parts())
