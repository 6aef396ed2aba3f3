"""Plans for what a real product says it has, whether or not the standard allows or knows it."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

from . import table
from .clusters import Cluster, find_cluster
from .conformance import FORBIDDEN, MANDATORY
from .device_types import DeviceType, device_type
from .elements import Attribute, Command, Element
from .plans import ClusterContext, ClusterPlan


class Observation(NamedTuple):
    """A cluster's global attributes. None is for one that is not known."""

    attributes: frozenset[int] | None = None
    accepted: frozenset[int] | None = None
    generated: frozenset[int] | None = None
    feature_map: int | None = None
    revision: int | None = None


class _UnknownCluster(Cluster):
    def __init__(self, number: int) -> None:
        self.id, self.name, self.revision, self.is_application = number, in_hex(number), 1, True
        self.features, self.responses, self.elements = {}, {}, []
        self.attributes, self.commands, self.events = {}, {}, {}


class _UnknownType(DeviceType):
    def __init__(self, number: int) -> None:
        self.id, self.name, self.classification = number, in_hex(number), "simple"
        self.conditions, self.root_conditions, self.requirements = (), (), ()


def in_hex(number: int) -> str:
    """The name of what the standard does not know."""
    return f"0x{number:08X}" if number > 0xFFFF else f"0x{number:04X}"


def any_cluster(number: int) -> Cluster:
    return find_cluster(number) or _UnknownCluster(number)


def observed_type(number: int, revision: int) -> DeviceType:
    is_known = table.directory("device type").find(number) is not None
    found = copy(device_type(number)) if is_known else _UnknownType(number)
    found.revision = revision
    return found


def observed_plan(cluster: Cluster, seen: Observation, guessed: Mapping[int, str]) -> ClusterPlan:
    """`guessed` has the types of the attributes for which the standard gives none."""
    features = _features(cluster, seen)
    context = ClusterContext(cluster, features)
    needs = {each: each.conformance.need(context) for each in cluster.elements}
    mandatory = [each for each, need in needs.items() if need == MANDATORY]
    required = {each.id for each in mandatory if isinstance(each, Attribute)}
    listed = required if seen.attributes is None else set(seen.attributes)
    present: list[Element] = [
        _attribute(cluster, number, guessed.get(number)) for number in sorted(listed | required)
    ]
    if seen.accepted is None:
        present += (each for each in mandatory if isinstance(each, Command))
    else:
        present += _commands(cluster.commands, seen.accepted)
    # No list of events is kept, so it has all that its features allow.
    present += (each for each in cluster.events.values() if needs[each] != FORBIDDEN)
    plan = ClusterPlan(cluster, features, present)
    plan.unlisted = frozenset(required - listed)
    if seen.generated is not None:
        plan.generated = {each.id: each for each in _commands(cluster.responses, seen.generated)}
    if seen.feature_map is not None:
        plan.feature_map = seen.feature_map
    if seen.revision is not None:
        plan.revision = seen.revision
    return plan


def _features(cluster: Cluster, seen: Observation) -> frozenset[str]:
    """Without a feature map, those for which alone an attribute is there."""
    if seen.feature_map is None:
        known = filter(None, map(cluster.attributes.get, seen.attributes or ()))
        return frozenset(cluster.features.keys() & {each.conformance.text for each in known})
    features = cluster.features.items()
    return frozenset(code for code, each in features if seen.feature_map >> each.bit & 1)


def _attribute(cluster: Cluster, number: int, guessed: str | None) -> Attribute:
    known = cluster.attributes.get(number)
    if known is not None and known.type.kind != "any":
        return known
    access = "RW VO" if known is None else "R V"
    row: dict[str, Any] = {"type": guessed or "any", "access": access, "quality": "X"}
    return Attribute(number, in_hex(number) if known is None else known.name, row, {})


def _commands(known: Mapping[int, Command], numbers: Collection[int]) -> Sequence[Command]:
    return [known.get(each) or Command(each, in_hex(each), {}, {}) for each in sorted(numbers)]
