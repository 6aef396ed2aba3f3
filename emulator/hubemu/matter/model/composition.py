"""Works out an endpoint from its device types and from what its maker chose."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from ...errors import HomeError
from .clusters import Cluster, cluster
from .conformance import FORBIDDEN, MANDATORY, unmet_choices
from .device_types import DeviceType, Requirement, base_type, device_type
from .expressions import Context
from .names import Directory, Key
from .planner import Planner, refusal
from .plans import ClusterPlan, EndpointPlan

_NETWORK_COMMISSIONING = 0x31
_NETWORKS = {"WI": "WiFi", "TH": "Thread", "ET": "Ethernet"}
# These conditions follow from what the endpoint holds, so nobody chooses them.
_DERIVED = ("Simple", "Client", *_NETWORKS.values())

Chosen = frozenset[tuple[int, str]]  # Pairs of cluster ID and name.


def compose(
    types: Key | Iterable[Key],
    features: Mapping[Key, Iterable[Key]] | Mapping[str, Iterable[str]] | None = None,
    clusters: Iterable[Key] = (),
    elements: Mapping[Key, Iterable[str]] | Mapping[str, Iterable[str]] | None = None,
    *,
    clients: Iterable[Key] = (),
    conditions: Iterable[str] = (),
) -> EndpointPlan:
    """The least that is legal and has all that is asked for, or a `HomeError` that names the rule.

    `clusters` are optional or extra servers; naming one in `features` or `elements` adds it too.
    `conditions` are facts about the product that rules refer to, such as Heater. Asking for
    something that a condition allows makes that condition true.
    """
    found = tuple(dict.fromkeys(map(device_type, _several(types))))
    if not found:
        raise HomeError("An endpoint needs at least one device type.")
    codes = [(cluster(key), _several(chosen)) for key, chosen in (features or {}).items()]
    names = [(cluster(key), _several(chosen)) for key, chosen in (elements or {}).items()]
    servers = [*map(cluster, _several(clusters)), *(each for each, _ in codes + names)]
    free = ((name, name) for name in _conditions_of(found) if name not in _DERIVED)
    known = Directory("condition", {}, free)
    return _compose(
        found,
        frozenset((each.id, each.feature(key).code) for each, keys in codes for key in keys),
        frozenset((each.id, element_name(each, key)) for each, keys in names for key in keys),
        frozenset(
            [("server", each.id) for each in servers]
            + [("client", cluster(key).id) for key in _several(clients)]
        ),
        frozenset(map(known.choose, _several(conditions))),
        (),
    )


def _several(keys: Key | Iterable[Key]) -> Iterable[Key]:
    return [keys] if isinstance(keys, str) or not isinstance(keys, Iterable) else keys


def _conditions_of(types: tuple[DeviceType, ...]) -> list[str]:
    return [name for each in (base_type(), *types) for name in each.conditions]


def element_name(owner: Cluster, key: Key) -> str:
    named = ((each.name, each.name) for each in owner.elements)
    return Directory(f"{owner.name} element", {}, named).choose(key)


@lru_cache(maxsize=1024)
def _compose(
    types: tuple[DeviceType, ...],
    features: Chosen,
    elements: Chosen,
    asked: frozenset[tuple[str, int]],
    conditions: frozenset[str],
    from_parent: tuple[Requirement, ...],
) -> EndpointPlan:
    return _Endpoint(types, features, elements, conditions, from_parent).plan(asked)


class _Endpoint:
    def __init__(
        self,
        types: tuple[DeviceType, ...],
        features: Chosen,
        elements: Chosen,
        conditions: frozenset[str],
        from_parent: tuple[Requirement, ...],
    ) -> None:
        self._types = types
        self._features = features
        self._elements = elements
        self._conditions = {name: name in conditions for name in _conditions_of(types)}
        self._context = Context(self._conditions)
        self._rows = [row for each in (base_type(), *types) for row in each.requirements]
        self._rows += from_parent
        # A device type that is asked for as a part may be on this endpoint instead.
        here = {each.id for each in types}
        for row in [row for row in self._rows if row.sort == "part"]:
            if row.id in here:
                here.remove(row.id)
                self._rows.remove(row)
                self._rows += row.children
                self._conditions.update(dict.fromkeys(row.conditions, True))

    def plan(self, asked: frozenset[tuple[str, int]]) -> EndpointPlan:
        facts = self._conditions
        facts["Simple"] = any(each.classification == "simple" for each in self._types)
        wanted = asked | {(r.sort, r.id) for r in self._rows if r.conformance.text == "M"}
        self._assume_conditions(wanted)
        clients = self._present("client", wanted)
        facts["Client"] = any(cluster(number).is_application for number in clients)
        if any(row.id == _NETWORK_COMMISSIONING for row in self._needed("server", ())):
            networks = self._server(_NETWORK_COMMISSIONING).features
            facts.update({name: code in networks for code, name in _NETWORKS.items()})
        servers = {number: self._server(number) for number in self._present("server", wanted)}
        return EndpointPlan(self._types, servers, clients, self._parts())

    def _assume_conditions(self, wanted: frozenset[tuple[str, int]]) -> None:
        """Make true each condition without which something wanted would be forbidden."""
        chosen = self._features | self._elements
        chosen |= {
            (number, each.conformance.text)  # The feature that a chosen element belongs to.
            for number, name in self._elements
            for each in cluster(number).elements
            if each.name == name
        }
        chosen |= {
            (row.id, child.name)
            for row in self._rows
            for child in row.children
            if row.sort == "server" and child.conformance.text == "M"
        }
        rules = [row for row in self._rows if (row.sort, row.id) in wanted]
        rules += [c for row in rules for c in row.children if (row.id, c.name) in chosen]
        for row in rules:
            free = [name for name in row.conformance.names if name not in _DERIVED]
            if free and row.conformance.need(self._context) == FORBIDDEN:
                self._conditions[free[0]] = True

    def _needed(self, sort: str, wanted: Iterable[int]) -> list[Requirement]:
        """The rows that are mandatory or wanted, and the first candidates of unmet choices."""
        rows = [row for row in self._rows if row.sort == sort]
        numbers = {*wanted, *(r.id for r in rows if r.conformance.need(self._context) == MANDATORY)}
        for by in dict.fromkeys(row.by for row in rows if row.conformance.choice):
            own = {row.name: row for row in rows if row.by == by}
            members = [(name, row.conformance, row.id in numbers) for name, row in own.items()]
            for _, _, candidates in unmet_choices(members, self._context):
                numbers.add(own[candidates[0]].id)
        return [row for row in rows if row.id in numbers]

    def _present(self, sort: str, wanted: frozenset[tuple[str, int]]) -> tuple[int, ...]:
        numbers = {number for each, number in wanted if each == sort}
        for row in self._needed(sort, numbers):
            if row.conformance.need(self._context) == FORBIDDEN:
                raise HomeError(refusal(f"The {row.name} {sort}", row.conformance, row.by) + ".")
            numbers.add(row.id)
        return tuple(sorted(numbers))

    def _server(self, number: int) -> ClusterPlan:
        rows = [row for row in self._rows if row.sort == "server" and row.id == number]
        overrides = [child for row in rows for child in row.children]
        return Planner(cluster(number), overrides, self._context).plan(
            [code for owner, code in self._features if owner == number],
            [name for owner, name in self._elements if owner == number],
        )

    def _parts(self) -> tuple[EndpointPlan, ...]:
        rows = self._needed("part", ())
        parts = []
        for row in rows:
            conditions = set(row.conditions)
            if sum(other.id == row.id for other in rows) > 1:
                conditions.add("Duplicate")
            none: frozenset[tuple[int, str]] = frozenset()
            types = (device_type(row.id),)
            parts.append(
                _compose(types, none, none, frozenset(), frozenset(conditions), row.children)
            )
        return tuple(parts)
