"""What is being worked out of one endpoint: its body, and the clusters that show that."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from functools import cache, partial
from typing import TYPE_CHECKING, Any, cast

from ...clock import Clock
from ...errors import HomeError
from ...home.bodies import Body, BodyMaker, mechanisms_for
from ...home.kinds import USUAL, Quantities, State, checked_value, default_state
from ...zigbee.clusters import Attribute, Cluster
from .product import Endpoint, Value
from .values import as_heard, fitted

if TYPE_CHECKING:
    from ...zigbee.application import Application


class Observed(Body):
    """Starts as the real product was seen, and keeps track of what has been touched since."""

    at_first: State
    inner_at_first: dict[str, Any]

    def start(self) -> None:
        self.state, self.inner = deepcopy(self.at_first), deepcopy(self.inner_at_first)
        self.catch_up()

    def is_as_observed(self, capability: str, key: str) -> bool:
        return (
            key not in self.inner.get("touched", {}).get(capability, ())
            and self.reading(capability, key) == self.at_first[capability][key]
        )

    def _record(self, capability: str, key: str, value: Any) -> None:
        self._touch(capability, "position" if capability == "cover" else key)
        super()._record(capability, key, value)

    def _after_set(self, capability: str, key: str, value: Any) -> None:
        self._touch(capability, key)
        super()._after_set(capability, key, value)

    def _touch(self, capability: str, key: str) -> None:
        keys = self.inner.setdefault("touched", {}).setdefault(capability, [])
        if key not in keys:
            keys.append(key)


class Anatomy:
    """`clusters` has only what behaves. `assumed` names what the source has no value for."""

    def __init__(self, endpoint: Endpoint, on_battery: bool) -> None:
        self.endpoint = endpoint
        self.on_battery = on_battery
        self.quantities: Quantities = {}
        self.inner: dict[str, Any] = {}
        self.clusters: dict[int, Cluster] = {}
        self.assumed: dict[str, None] = {}
        self._state: State = {}

    def may_have(self, cluster: int, attribute: int) -> bool:
        """A download tells only of the attributes that were asked for."""
        servers = self.endpoint.servers
        return cluster in servers and servers[cluster].get(attribute, ()) is not None

    def was_seen(self, cluster: int, attribute: int) -> bool:
        return self._typed(cluster, attribute) is not None

    def seen(self, cluster: int, attribute: int, otherwise: Any = None) -> Any:
        """A number, unless it was not seen or it means "no value"."""
        typed = self._typed(cluster, attribute)
        if typed is None or isinstance(typed[1], str) or as_heard(*typed) is None:
            return otherwise
        return typed[1]

    def add(self, capability: str, key: str, value: Any = None, **changes: Any) -> None:
        """A quantity like the usual one. It starts at `value`, if that is one that it can hold."""
        quantity = USUAL[capability, key]._replace(**changes)
        if "limits" in changes:
            lowest, highest = quantity.limits
            usual = quantity.default
            quantity = quantity._replace(default=type(usual)(min(max(usual, lowest), highest)))
        self.quantities.setdefault(capability, {})[key] = quantity
        if value is not None:
            settable = {capability: {key: quantity._replace(derived=False)}}
            with suppress(HomeError):
                value = checked_value(settable, capability, key, value)
                self._state.setdefault(capability, {})[key] = value

    def measure(
        self,
        cluster: int,
        attribute: int,
        view: Attribute,
        field: tuple[str, str],
        convert: Callable[[Any], Any],
        **changes: Any,
    ) -> None:
        """A quantity that one attribute shows."""
        seen = self.seen(cluster, attribute)
        try:
            self.add(*field, None if seen is None else convert(seen), **changes)
        except ArithmeticError:
            self.add(*field, **changes)
        if not self.was_seen(cluster, attribute):
            self.assumed[".".join(field)] = None
        elif seen is None and USUAL[field].measured:
            self._state.setdefault(field[0], {})[field[1]] = None
        self.show(cluster, attribute, view, *field)

    def show(
        self, cluster: int, attribute: int, view: Attribute, capability: str = "", *keys: str
    ) -> None:
        """What was seen of it is told exactly, until one of the `keys` behind it changes."""
        if not self.may_have(cluster, attribute):
            return
        typed = self._typed(cluster, attribute)
        if keys and typed and (observed := fitted(view.type, typed[1])) is not None:
            view = view._replace(read=partial(_as_observed, view, observed, capability, keys))
        shown = self.clusters.get(cluster, Cluster({}))
        self.clusters[cluster] = shown._replace(attributes={**shown.attributes, attribute: view})

    def obey(self, cluster: int, like: Cluster, numbers: Iterable[int] | None = None) -> None:
        shown = self.clusters.get(cluster, Cluster({}))
        added = {each: like.commands[each] for each in numbers or like.commands}
        self.clusters[cluster] = shown._replace(commands={**shown.commands, **added})

    def at_first(self) -> State:
        defaults = default_state(self.quantities)
        return {each: values | self._state.get(each, {}) for each, values in defaults.items()}

    def body_maker(self) -> BodyMaker:
        mechanisms: tuple[type, ...] = mechanisms_for(self.quantities)
        mechanism, state, inner = _combined(mechanisms), self.at_first(), self.inner

        def make(clock: Clock, serial: str, name: str, kind: str, quantities: Quantities) -> Body:
            body = mechanism(clock, serial, name, kind, quantities)
            body.at_first, body.inner_at_first = state, inner
            return body

        return make

    def _typed(self, cluster: int, attribute: int) -> tuple[int, Value] | None:
        return self.endpoint.servers.get(cluster, {}).get(attribute)


@cache
def _combined(mechanisms: tuple[type, ...]) -> type[Observed]:
    return type("Observed", (Observed, *mechanisms), {})


def _as_observed(
    view: Attribute, observed: Value, capability: str, keys: tuple[str, ...], app: "Application"
) -> Any:
    body = cast(Observed, app.body)
    return observed if all(body.is_as_observed(capability, key) for key in keys) else view.read(app)
