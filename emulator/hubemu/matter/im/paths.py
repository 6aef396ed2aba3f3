"""Finds the elements that a path names, as far as the peer may know of them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from ..errors import MatterError
from ..model import OPERATE, VIEW, Attribute, BadValue, ClusterPlan, Command, Event
from ..node.access import Access
from ..node.attribute_table import table_of
from ..node.data_model import DataModel
from ..transport import Session
from .status import (
    CONSTRAINT_ERROR,
    FAILURE,
    UNSUPPORTED_ACCESS,
    UNSUPPORTED_ATTRIBUTE,
    UNSUPPORTED_CLUSTER,
    UNSUPPORTED_COMMAND,
    UNSUPPORTED_ENDPOINT,
    UNSUPPORTED_EVENT,
    UNSUPPORTED_NODE,
    StatusError,
)
from .wire import ConcretePath, Path, concrete

E = TypeVar("E")
T = TypeVar("T")


class Use(Generic[E]):
    """A way of using elements. Without the `gate` privilege, a peer cannot learn what exists."""

    def __init__(
        self,
        gate: int,
        elements: Callable[[ClusterPlan], Mapping[int, E]],
        missing: int,
        privilege: Callable[[E], int],
    ) -> None:
        self.gate = gate
        self.elements = elements
        self.missing = missing
        self.privilege = privilege


READING: Use[Attribute] = Use(
    VIEW,
    lambda plan: table_of(plan).attributes,
    UNSUPPORTED_ATTRIBUTE,
    lambda it: it.read_privilege,
)
# That an attribute is read-only is told before that a privilege is lacking.
WRITING: Use[Attribute] = Use(
    VIEW,
    READING.elements,
    UNSUPPORTED_ATTRIBUTE,
    lambda it: it.write_privilege if it.writable else VIEW,
)
HEARING: Use[Event] = Use(
    VIEW, lambda plan: plan.events, UNSUPPORTED_EVENT, lambda it: it.read_privilege
)
INVOKING: Use[Command] = Use(
    OPERATE, lambda plan: plan.commands, UNSUPPORTED_COMMAND, lambda it: it.privilege
)


class Finder:
    __slots__ = ("_access", "_data", "_session")

    def __init__(self, data: DataModel, session: Session) -> None:
        self._data = data
        self._session = session
        self._access = Access(data, session)

    def is_local(self, node: int | None) -> bool:
        return node is None or node == self._session.local_node

    def find(self, use: Use[E], path: ConcretePath, node: int | None = None) -> E:
        """Raises `StatusError`, with the checks in the standard's order."""
        number, cluster, id = path
        if not self.is_local(node):
            raise StatusError(UNSUPPORTED_NODE)
        if not self._access.allows(use.gate, number, cluster):
            raise StatusError(UNSUPPORTED_ACCESS)
        endpoint = self._data.endpoints.get(number)
        if endpoint is None:
            raise StatusError(UNSUPPORTED_ENDPOINT)
        if cluster not in endpoint.plan.servers:
            raise StatusError(UNSUPPORTED_CLUSTER)
        element = use.elements(endpoint.plan.servers[cluster]).get(id)
        if element is None:
            raise StatusError(use.missing)
        if not self._access.allows(use.privilege(element), number, cluster):
            raise StatusError(UNSUPPORTED_ACCESS)
        return element

    def expand(self, use: Use[E], path: Path) -> Iterator[tuple[ConcretePath, E]]:
        """Leaves out what is missing or forbidden. Endpoints may come and go meanwhile."""
        endpoints = self._data.endpoints
        for number, endpoint in sorted(_chosen(endpoints, path[0])):
            for cluster, plan in _chosen(endpoint.plan.servers, path[1]):
                for id, element in _chosen(use.elements(plan), path[2]):
                    privilege = max(use.gate, use.privilege(element))
                    allowed = self._access.allows(privilege, number, cluster)
                    if allowed and endpoints.get(number) is endpoint:
                        yield (number, cluster, id), element


def _chosen(members: Mapping[int, T], key: int | None) -> list[tuple[int, T]]:
    if key is None:
        return list(members.items())
    return [(key, members[key])] if key in members else []


def as_concrete(path: Path) -> ConcretePath | None:
    return None if None in path else concrete(path)


def overlap(first: Path, second: Path) -> Path | None:
    """The path of all that both name."""
    parts: list[Any] = []
    for one, other in zip(first, second, strict=True):
        if one is not None and other is not None and one != other:
            return None
        parts.append(other if one is None else one)
    return parts[0], parts[1], parts[2]


def refusal(error: MatterError) -> tuple[int, int | None]:
    """The status and cluster status for what a check or a handler raised."""
    if isinstance(error, StatusError):
        return error.status, error.cluster_status
    return CONSTRAINT_ERROR if isinstance(error, BadValue) else FAILURE, None
