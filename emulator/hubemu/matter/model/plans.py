"""What one endpoint holds, once its rules have been worked out. Plans are shared: change none."""

from collections.abc import Callable, Collection, Mapping
from copy import copy
from functools import cached_property
from typing import Any

from .clusters import Cluster, Elements, by_id
from .device_types import DeviceType
from .elements import Attribute, Command, Element, Event
from .expressions import UNKNOWN, Context
from .names import Directory, Key

# These bound a sibling and have no default in the standard. At zero they would leave it no value.
_STARTING_VALUES: dict[str, Any] = {
    "ColorTempPhysicalMaxMireds": 65279,
    "NumberOfMeasurementTypes": 1,
    "SupportedCalendarTypes": [4],  # Gregorian
    "SupportedLocales": ["en-US"],
}


class ClusterContext(Context):
    """Without `elements` or `read`, which elements are present or what they hold is unknown."""

    __slots__ = ("_cluster", "_read", "_readable")

    def __init__(
        self,
        cluster: Cluster,
        features: Collection[str],
        elements: Collection[Element] | None = None,
        read: Callable[[int], Any] | None = None,
    ) -> None:
        present = {code: code in features for code in cluster.features}
        if elements is not None:
            present.update({each.name: False for each in cluster.elements})
            present.update({each.name: True for each in elements})
        super().__init__(present)
        self._cluster = cluster
        self._read = read
        self._readable = {each.id for each in elements or () if each.sort == "attribute"}

    def value(self, name: str) -> Any:
        if name == "Rev":
            return self._cluster.revision
        if not self._read or not (attribute := self._cluster.find_attribute(name)):
            return UNKNOWN
        if attribute.id in self._readable:
            return self._read(attribute.id)
        # The standard's default stands in for an attribute that is left out.
        return UNKNOWN if attribute.default is None else attribute.default


class ClusterPlan(Elements):
    """The elements that are present. `generated` holds the responses to its commands.

    The `unlisted` attributes are there for the device's own use, and no peer sees them.
    """

    unlisted: frozenset[int] = frozenset()

    def __init__(self, cluster: Cluster, features: frozenset[str], present: list[Element]):
        self.cluster = cluster
        self.id = cluster.id
        self.name = cluster.name
        self.revision = cluster.revision
        self.features = features  # Their codes.
        self.feature_map = sum(1 << cluster.features[code].bit for code in features)
        self.attributes = by_id(present, Attribute)
        self.commands = by_id(present, Command)
        self.events = by_id(present, Event)
        responses = [command.response for command in self.commands.values() if command.response]
        self.generated = {each.id: each for each in sorted(responses, key=lambda each: each.id)}
        self._present = present

    def context(self, read: Callable[[int], Any] | None = None) -> Context:
        """For `DataType.check`. `read` gives a present attribute's value by ID, else its default.

        It reads only when a rule asks, so one context serves for as long as its cluster lives.
        """
        return ClusterContext(
            self.cluster, self.features, self._present, read or self.defaults.__getitem__
        )

    def starting_with(self, values: Mapping[int, Any]) -> "ClusterPlan":
        """A copy with other defaults."""
        defaults = {**self.defaults, **values}
        changed = copy(self)
        changed.defaults = defaults
        return changed

    @cached_property
    def defaults(self) -> Mapping[int, Any]:
        """By attribute ID: the standard's default, or null or zero, moved to where it is legal."""
        values = {a.id: _STARTING_VALUES.get(a.name, a.default) for a in self.attributes.values()}
        context = self.context(values.__getitem__)
        # Attributes bound each other, so go round until nothing moves.
        unsettled = list(self.attributes.values())
        for _ in range(len(values)):
            before = dict(values)
            for attribute in unsettled:
                start = values[attribute.id]
                if start is None and attribute.default_from:
                    start = context.value(attribute.default_from)
                values[attribute.id] = attribute.type.fit(
                    None if start is UNKNOWN else start, context
                )
            if values == before:
                break
            unsettled = [each for each in unsettled if _may_depend_on_siblings(each)]
        return values


def _may_depend_on_siblings(attribute: Attribute) -> bool:
    rule = attribute.type.constraint
    return attribute.type.kind in ("list", "struct") or bool(rule and rule.names)


class EndpointPlan:
    """`parts` are the child endpoints that must be there too, and `root_conditions` is what this
    endpoint and they ask of the Root Node: pass it to `compose` as `conditions`.
    """

    def __init__(
        self,
        types: tuple[DeviceType, ...],
        servers: Mapping[int, ClusterPlan],
        clients: tuple[int, ...],
        parts: tuple["EndpointPlan", ...],
    ) -> None:
        self.types = types
        self.device_types = tuple((each.id, each.revision) for each in types)
        self.servers = servers
        self.clients = clients
        self.parts = parts
        self.root_conditions: frozenset[str] = frozenset().union(
            *(each.root_conditions for each in types), *(part.root_conditions for part in parts)
        )

    def joined(self, other: "EndpointPlan") -> "EndpointPlan":
        """With the other's device types and servers too. Of a cluster on both, this one's stays."""
        servers = dict(sorted({**other.servers, **self.servers}.items()))
        return EndpointPlan(self.types + other.types, servers, self.clients, self.parts)

    def server(self, key: Key) -> ClusterPlan:
        named = ((plan.name, plan) for plan in self.servers.values())
        return Directory("cluster on this endpoint", self.servers, named).choose(key)

    def __repr__(self) -> str:
        return f"<EndpointPlan {', '.join(each.name for each in self.types)}>"
