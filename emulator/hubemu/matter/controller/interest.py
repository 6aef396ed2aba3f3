"""What the firmware wants to hear of, and the paths that cover it on one node."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..im.client import Path, Report
from ..root_ids import BASIC_INFORMATION
from .description import LANDMARKS, PARTS_LIST

# What the standard has every device take in one subscription.
GUARANTEED_PATHS = 3
SHUT_DOWN = (BASIC_INFORMATION, 1)

Element = tuple[int, int]  # Cluster and ID.
Cover = tuple[list[Path], list[Path]]  # Attributes and events.

_EVERYTHING: Path = (None, None, None)


class Interest:
    def __init__(
        self, attributes: Iterable[Sequence[int]], events: Iterable[Sequence[int]], interval_s: int
    ) -> None:
        self.attributes = frozenset((cluster, element) for cluster, element in attributes)
        self.events = frozenset((cluster, element) for cluster, element in events)
        self.interval_s = interval_s
        self._attributes = _by_cluster(self.attributes.union(LANDMARKS))
        self._events = _by_cluster(self.events)

    def save(self) -> list[Any]:
        attributes, events = sorted(map(list, self.attributes)), sorted(map(list, self.events))
        return [attributes, events, self.interval_s]

    def includes(self, report: Report) -> bool:
        wanted = self.attributes if report.event_number is None else self.events
        return (report.cluster, report.element) in wanted

    def covers(self, endpoints: list[dict[str, Any]]) -> list[Cover]:
        """To try in turn. The last takes so few paths that no device should refuse it.

        More than the guaranteed number come first only where the alternative is the whole node.
        """
        attributes = _present(endpoints, "attributes", self._attributes)
        attributes = attributes or [(0, *PARTS_LIST)]
        events = _present(endpoints, "events", self._events)
        few_events = min(_exactly(events), _per_cluster(events), key=len)
        for attribute_paths in (_exactly, _per_cluster, _per_endpoint):
            for event_paths in (_exactly(events), few_events, _per_endpoint(events)):
                cover = (attribute_paths(attributes), event_paths)
                if len(cover[0]) + len(cover[1]) <= GUARANTEED_PATHS:
                    return [cover]
        few_enough = few_events if len(few_events) < GUARANTEED_PATHS else [_EVERYTHING]
        return [(_per_cluster(attributes), few_events), ([_EVERYTHING], few_enough)]


def with_shut_down(covers: list[Cover]) -> list[Cover]:
    """The last stays as it is too, if the event would be the one path too many."""
    extended = [(attributes, [*events, (None, *SHUT_DOWN)]) for attributes, events in covers]
    is_full = sum(map(len, covers[-1])) == GUARANTEED_PATHS
    return [*extended, covers[-1]] if is_full else extended


_Found = list[tuple[int, int, int]]


def _by_cluster(elements: Iterable[Element]) -> dict[int, list[int]]:
    clusters: dict[int, list[int]] = {}
    for cluster, element in sorted(elements):
        clusters.setdefault(cluster, []).append(element)
    return clusters


def _present(endpoints: list[dict[str, Any]], listing: str, wanted: dict[int, list[int]]) -> _Found:
    """A cluster that does not list its elements may have any."""
    return [
        (endpoint["id"], cluster, element)
        for endpoint in endpoints
        for cluster, told in endpoint["clusters"].items()
        for element in wanted.get(cluster, ())
        if not told[listing] or element in told[listing]
    ]


def _exactly(found: _Found) -> list[Path]:
    return list(dict.fromkeys((None, cluster, element) for _, cluster, element in found))


def _per_cluster(found: _Found) -> list[Path]:
    clusters = _by_cluster({(cluster, element) for _, cluster, element in found})
    return [(None, cluster, ids[0] if len(ids) == 1 else None) for cluster, ids in clusters.items()]


def _per_endpoint(found: _Found) -> list[Path]:
    """But for the root endpoint, which is large and has little that anyone follows."""
    on_root = _per_cluster([each for each in found if each[0] == 0])
    others = dict.fromkeys((endpoint, None, None) for endpoint, _, _ in found if endpoint)
    return [*((0, cluster, element) for _, cluster, element in on_root), *others]
