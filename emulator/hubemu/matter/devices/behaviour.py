"""How a cluster is described: what it shows of a body, and what its commands do."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...errors import HomeError
from ...home.bodies import Body
from ...home.kinds import checked_value

if TYPE_CHECKING:
    from ..node.cluster_server import Caller
    from .facet import Facet

Fields = dict[str, Any]
Command = Callable[["Facet", Fields, "Caller"], Fields | None]


class View:
    """An attribute that follows a body's value. It applies where the body has that value.

    `take` gives the body's values, by key, for a value of the attribute, if that settles them.
    A value that `drifts` changes by itself, and is reported only when its cluster says so.
    """

    __slots__ = ("attribute", "capability", "drifts", "key", "read", "take")

    def __init__(
        self,
        attribute: str,
        capability: str,
        key: str,
        read: Callable[["Facet"], Any],
        take: Callable[[Body, Any], dict[str, Any]] | None = None,
        drifts: bool = False,
    ) -> None:
        self.attribute = attribute
        self.capability = capability
        self.key = key
        self.read = read
        self.take = take
        self.drifts = drifts

    def checked(self, body: Body, value: Any) -> dict[str, Any]:
        """As `take`, but a `HomeError` if the body cannot be so."""
        follows = f"{self.attribute} follows the device's {self.capability}.{self.key}"
        if self.take is None:
            raise HomeError(f"{follows}, and does not settle it.")
        try:
            return {
                key: checked_value(body.quantities, self.capability, key, physical)
                for key, physical in self.take(body, value).items()
            }
        except HomeError as error:
            raise HomeError(f"{follows}, which cannot be so: {error}") from None


class Behaviour:
    """Of several views of one attribute, the first that applies is used.

    None of it applies if the body lacks the capability that the behaviour `needs`.
    `writes` replace the storing of what a controller writes, and `sets` of what a user sets.
    `after_change` runs whenever the body was touched, with the attributes that changed.
    """

    def __init__(
        self,
        views: Sequence[View] = (),
        *,
        needs: str | None = None,
        writes: Mapping[str, Callable[["Facet", Any], None]] | None = None,
        sets: Mapping[str, Callable[["Facet", Any], None]] | None = None,
        commands: Mapping[str, Command] | None = None,
        on_start: Callable[["Facet"], None] | None = None,
        after_change: Callable[["Facet", list[str]], None] | None = None,
        on_occurrence: Callable[["Facet"], None] | None = None,
        on_timer: Callable[["Facet"], None] | None = None,
    ) -> None:
        self.views = views
        self.needs = needs
        self.writes = writes or {}
        self.sets = sets or {}
        self.commands = commands or {}
        self.on_start = on_start
        self.after_change = after_change
        self.on_occurrence = on_occurrence
        self.on_timer = on_timer


def shows(
    attribute: str,
    capability: str,
    key: str,
    to_wire: Callable[[Any], Any],
    from_wire: Callable[[Any], Any] | None = None,
    drifts: bool = False,
) -> View:
    """A view of one value alone. Null stands for a failed measurement on both sides."""

    def read(facet: "Facet") -> Any:
        value = facet.body.reading(capability, key)
        return None if value is None else to_wire(value)

    def take(body: Body, value: Any) -> dict[str, Any]:
        return {key: None if value is None or from_wire is None else from_wire(value)}

    return View(attribute, capability, key, read, take if from_wire else None, drifts)


def over(divisor: float) -> Callable[[float], float]:
    return lambda value: value / divisor


def clamp(value: int, lowest: int, highest: int) -> int:
    return min(max(value, lowest), highest)
