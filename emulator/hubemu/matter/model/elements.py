"""What a cluster is made of: features, attributes, commands and events."""

from functools import cached_property
from typing import Any

from .conformance import conformance
from .containers import Definitions, Struct, data_type
from .table import Properties
from .values import DataType

VIEW, OPERATE, MANAGE, ADMINISTER = 1, 3, 4, 5

_PRIVILEGES = {"V": VIEW, "O": OPERATE, "M": MANAGE, "A": ADMINISTER}
_PRIORITIES = {"debug": 0, "info": 1, "critical": 2}


class Feature:
    def __init__(self, bit: int, code: str, row: Properties) -> None:
        self.bit = bit
        self.code = code
        self.name: str = row["title"]
        self.conformance = conformance(row.get("conformance", "M"))

    def __repr__(self) -> str:
        return f"<feature {self.code}>"


class Element:
    """`qualities` holds the standard's letters, such as N for persistent and L for large."""

    sort: str

    def __init__(self, number: int, name: str, row: Properties, definitions: Definitions) -> None:
        self.id = number
        self.name = name
        self.conformance = conformance(row.get("conformance", "M"))
        self.qualities: str = row.get("quality", "")
        self._access: str = row.get("access", "")
        self.timed = "T" in self._access
        self.fabric_sensitive = "S" in self._access
        # What is sensitive to a fabric is scoped to it as well.
        self.fabric_scoped = "F" in self._access or self.fabric_sensitive
        self._row = row
        self._definitions = definitions

    def _privileges(self, otherwise: int) -> list[int]:
        return [_PRIVILEGES[each] for each in self._access if each in _PRIVILEGES] or [otherwise]

    def __repr__(self) -> str:
        return f"<{self.sort} {self.name}>"


class Attribute(Element):
    sort = "attribute"

    def __init__(self, number: int, name: str, row: Properties, definitions: Definitions) -> None:
        super().__init__(number, name, row, definitions)
        privileges = self._privileges(VIEW)
        # Where the standard leaves writing to the maker, `R[W]`, it is allowed.
        self.writable = "W" in self._access
        self.read_privilege = privileges[0]
        self.write_privilege = max(privileges[-1], OPERATE)
        self.changes_omitted = "C" in self.qualities
        self.atomic = "T" in self.qualities
        # The standard's default, which may not fit an endpoint. See `ClusterPlan.defaults`.
        self.default: Any = row.get("default")
        self.default_from: str | None = row.get("defaultFrom")

    @cached_property
    def type(self) -> DataType:
        return data_type(self._row, self._definitions)

    def constrained(self, constraint: str) -> "Attribute":
        row = {**self._row, "constraint": constraint}
        return Attribute(self.id, self.name, row, self._definitions)


class _WithFields(Element):
    @cached_property
    def type(self) -> Struct:
        return Struct({"name": self.name, "fields": self._row.get("fields", ())}, self._definitions)


class Command(_WithFields):
    """A request or a response. A request without a `response` is answered with a status."""

    sort = "command"

    def __init__(self, number: int, name: str, row: Properties, definitions: Definitions) -> None:
        super().__init__(number, name, row, definitions)
        self.privilege = self._privileges(OPERATE)[0]
        self.response: Command | None = None


class Event(_WithFields):
    """`priority` is the number on the wire: 0 debug, 1 info, 2 critical."""

    sort = "event"

    def __init__(self, number: int, name: str, row: Properties, definitions: Definitions) -> None:
        super().__init__(number, name, row, definitions)
        self.read_privilege = self._privileges(VIEW)[0]
        self.priority = _PRIORITIES[row["priority"]]
