"""An endpoint before it is put on a node. Devices that are alike share one."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from ...home.kinds import Quantities
from ..model import ClusterPlan, EndpointPlan
from ..model.names import Directory, Key
from .anatomy import quantities_of
from .behaviour import Behaviour, View
from .behaviours import BEHAVIOURS
from .initial_values import initial_values
from .recipes import ByCluster, plan_of

if TYPE_CHECKING:
    from ...home.entry import DeviceEntry

ROOT_NODE, AGGREGATOR, BRIDGED_NODE = 0x16, 0x0E, 0x13


class Blueprint:
    """`behaviours` and `views` are by cluster ID, and hold only what applies here."""

    def __init__(self, plan: EndpointPlan, quantities: Quantities | None = None) -> None:
        """With `quantities`, the plan is a real product's, and has its starting values."""
        self.plan = _with_initial_values(plan) if quantities is None else plan
        self.kind = plan.types[0].name if plan.types else "Endpoint"
        self.parts = [Blueprint(part) for part in plan.parts]
        self.quantities = quantities_of(plan) if quantities is None else quantities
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

    @property
    def capabilities(self) -> list[str]:
        """Of a body that endpoints share, those that this one shows."""
        shown = {view.capability for views in self.views.values() for view in views.values()}
        shown.update(each.needs for each in self.behaviours.values() if each.needs)
        return [each for each in self.quantities if each in shown]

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
            servers[number] = server.starting_with(values)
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
