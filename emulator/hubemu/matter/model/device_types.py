"""Device types: which clusters and child endpoints each asks for, and how it narrows them."""

from functools import cache

from . import table
from .conformance import Conformance, conformance
from .names import Key
from .table import Properties


class Requirement:
    """One row of a device type. `by` names that type, for errors.

    `sort` is server, client or part; under a cluster, feature, attribute, command or event.
    """

    def __init__(self, by: str, sort: str, number: int, name: str, row: Properties) -> None:
        self.by = by
        self.sort = sort
        self.id = number
        self.name = name
        self.conformance: Conformance = conformance(row.get("conformance", "M"))
        self.constraint: str | None = row.get("constraint")
        self.conditions: tuple[str, ...] = tuple(row.get("conditions", ()))  # True of a part.
        self.children = tuple(Requirement(by, *child) for child in row.get("requires", ()))


class DeviceType:
    """`classification` is simple for an application type, else utility or node."""

    def __init__(self, sort: str, number: int) -> None:
        (_, self.id, self.name, heading), *rows = table.rows(sort, number)
        self.revision: int = heading.get("revision", 0)
        self.classification: str = heading["classification"]
        self.conditions: tuple[str, ...] = tuple(heading.get("conditions", ()))
        self.root_conditions: tuple[str, ...] = tuple(heading.get("rootConditions", ()))
        self.requirements = tuple(Requirement(self.name, *row) for row in rows)

    def __repr__(self) -> str:
        return f"<DeviceType {self.name}>"


@cache
def _load(number: int) -> DeviceType:
    return DeviceType("device type", number)


@cache
def base_type() -> DeviceType:
    """What holds for every endpoint."""
    return DeviceType("base", 0)


def device_type(key: Key) -> DeviceType:
    return _load(table.directory("device type").choose(key))


def device_types() -> list[DeviceType]:
    return [_load(number) for number in table.ids("device type")]
