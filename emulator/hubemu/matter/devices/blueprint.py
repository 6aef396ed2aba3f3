"""An endpoint before it is put on a node. Devices that are alike share one."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import lru_cache
from typing import TYPE_CHECKING

from ..model import ClusterPlan, EndpointPlan
from ..model.names import Directory, Key
from .anatomy import quantities_of
from .behaviour import Behaviour, View
from .behaviours import BEHAVIOURS
from .initial_values import initial_values
from .recipes import ByCluster, plan_of

if TYPE_CHECKING:
    from ...home.description import DeviceEntry

ROOT_NODE, AGGREGATOR, BRIDGED_NODE = 0x16, 0x0E, 0x13


class Blueprint:
    """`behaviours` and `views` are by cluster ID, and hold only what applies here."""

    def __init__(self, plan: EndpointPlan) -> None:
        self.plan = _with_initial_values(plan)
        self.parts = [Blueprint(part) for part in plan.parts]
        self.quantities = quantities_of(plan)
        self.behaviours: dict[int, Behaviour] = {}
        self.views: dict[int, dict[str, View]] = {}
        for number, server in plan.servers.items():
            behaviour = BEHAVIOURS.get(server.name)
            if behaviour is not None and behaviour.needs in (None, *self.quantities):
                self.behaviours[number] = behaviour
                self.views[number] = {
                    view.attribute: view
                    for view in reversed(behaviour.views)
                    if view.key in self.quantities.get(view.capability, ())
                    and server.find_attribute(view.attribute)
                }

    def walk(self) -> Iterator["Blueprint"]:
        """This endpoint and all below it, in the order in which they are numbered."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def first_with(self, cluster: Key) -> tuple["Blueprint", ClusterPlan]:
        found = [(each, server) for each in self.walk() for server in each.plan.servers.values()]
        found.reverse()
        by_id = {pair[1].id: pair for pair in found}
        named = ((pair[1].name, pair) for pair in by_id.values())
        return Directory("cluster of this device", by_id, named).choose(cluster)

    def view(self, cluster: int, attribute: str) -> View | None:
        return self.views.get(cluster, {}).get(attribute)


def _with_initial_values(plan: EndpointPlan) -> EndpointPlan:
    servers = dict(plan.servers)
    for number, server in plan.servers.items():
        if values := initial_values(server):
            servers[number] = copy(server)
            servers[number].defaults = {**server.defaults, **values}
    return EndpointPlan(plan.types, servers, plan.clients, plan.parts)


def blueprint_of(entry: "DeviceEntry") -> Blueprint:
    if entry.matter_type is None:
        assert entry.design is not None and entry.design.matter is not None
        types, clusters = entry.design.matter
        return blueprint_for(types, {}, clusters, {})
    return blueprint_for([entry.matter_type], entry.features, entry.clusters, entry.elements)


def blueprint_for(
    types: Sequence[Key], features: ByCluster, clusters: Sequence[str], elements: ByCluster
) -> Blueprint:
    return _blueprint(tuple(types), _frozen(features), tuple(clusters), _frozen(elements))


_Frozen = tuple[tuple[str, tuple[str, ...]], ...]


def _frozen(by_cluster: ByCluster) -> _Frozen:
    return tuple((cluster, tuple(names)) for cluster, names in by_cluster.items())


@lru_cache(maxsize=1024)
def _blueprint(
    types: tuple[Key, ...], features: _Frozen, clusters: tuple[str, ...], elements: _Frozen
) -> Blueprint:
    return Blueprint(plan_of(types, dict(features), clusters, dict(elements)))
