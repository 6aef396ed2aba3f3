"""Works out one cluster of one endpoint: its features, and the elements that follow from them."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from ...errors import HomeError
from .clusters import Cluster
from .conformance import FORBIDDEN, MANDATORY, Conformance, unmet_choices
from .device_types import Requirement
from .elements import Attribute, Element
from .expressions import Context
from .plans import ClusterContext, ClusterPlan

_CLUSTER = "the cluster"


class Planner:
    """`overrides` are what the device types ask of the cluster, under `conditions`."""

    def __init__(
        self, cluster: Cluster, overrides: Sequence[Requirement], conditions: Context
    ) -> None:
        self._cluster = cluster
        self._conditions = conditions
        self._feature_overrides = [each for each in overrides if each.sort == "feature"]
        self._element_overrides = [
            (element, each)
            for each in overrides
            for element in cluster.elements
            if element.id == each.id and element.sort == each.sort
        ]

    def plan(self, codes: Collection[str], names: Collection[str]) -> ClusterPlan:
        """Adds the least that the rules need to the chosen features and elements."""
        features = {*codes, *(each.name for each in self._feature_overrides if self._insists(each))}
        wanted = [each for each in self._cluster.elements if each.name in names]
        wanted += [element for element, each in self._element_overrides if self._insists(each)]
        legal = self._complete_features(frozenset(features), wanted)
        present = self._complete_elements(legal, wanted)
        for element, override in self._element_overrides:
            if element not in present:
                continue
            if override.conformance.need(self._conditions) == FORBIDDEN:
                raise self._error(refusal(element.name, override.conformance, override.by))
            if override.constraint and isinstance(element, Attribute):
                present[present.index(element)] = element.constrained(override.constraint)
        return ClusterPlan(self._cluster, legal, present)

    def _insists(self, override: Requirement) -> bool:
        return override.conformance.need(self._conditions) == MANDATORY

    def _complete_features(self, chosen: frozenset[str], wanted: list[Element]) -> frozenset[str]:
        """No cluster has more than 13 features, so all larger sets can be tried, smallest first."""
        others = [code for code in self._cluster.features if code not in chosen]
        fewest: list[str] = []
        for count in range(len(others) + 1):
            for added in combinations(others, count):
                features = chosen.union(added)
                faults = list(self._faults(features, wanted))
                if not faults:
                    return features
                if not fewest or len(faults) < len(fewest):
                    fewest = faults
        raise self._error(fewest[0])

    def _faults(self, features: frozenset[str], wanted: list[Element]) -> Iterator[str]:
        for by in dict.fromkeys(each.by for each in self._feature_overrides):
            rules = {e.name: e.conformance for e in self._feature_overrides if e.by == by}
            yield from _broken(rules, features, self._conditions, by)
        context = ClusterContext(self._cluster, features)
        rules = {code: each.conformance for code, each in self._cluster.features.items()}
        yield from _broken(rules, features, context, _CLUSTER)
        yield from _forbidden(wanted, context)

    def _complete_elements(self, features: frozenset[str], wanted: list[Element]) -> list[Element]:
        elements = self._cluster.elements
        # A device type may make optional, or forbid, what the cluster requires.
        waived = {e for e, each in self._element_overrides if each.conformance.text in ("O", "X")}
        present = set(wanted)
        while True:
            context = ClusterContext(self._cluster, features, present)
            absent = [each for each in elements if each not in present and each not in waived]
            more = [each for each in absent if each.conformance.need(context) == MANDATORY]
            if not more:
                members = ((each.name, each.conformance, each in present) for each in elements)
                for _, _, candidates in unmet_choices(members, context):
                    more += [each for each in absent if each.name in candidates][:1]
            if not more:
                break
            present.update(more)
        for fault in _forbidden(wanted, context):
            raise self._error(fault)
        return [each for each in elements if each in present]

    def _error(self, fault: str) -> HomeError:
        return HomeError(f"In {self._cluster.name}, {fault}.")


def _broken(
    rules: dict[str, Conformance], present: Collection[str], context: Context, by: str
) -> Iterator[str]:
    for name, rule in rules.items():
        need = rule.need(context)
        if name in present and need == FORBIDDEN:
            yield refusal(name, rule, by)
        elif name not in present and need == MANDATORY:
            yield f"{name} is required by the rule '{rule.text}' of {by}"
    members = ((name, rule, name in present) for name, rule in rules.items())
    for choice, _, candidates in unmet_choices(members, context):
        yield f"{by} takes {choice} of {', '.join(candidates)}"


def _forbidden(elements: list[Element], context: Context) -> Iterator[str]:
    for element in elements:
        if element.conformance.need(context) == FORBIDDEN:
            yield refusal(element.name, element.conformance, _CLUSTER)


def refusal(name: str, rule: Conformance, by: str) -> str:
    return f"{name} is not allowed by the rule '{rule.text}' of {by}"
