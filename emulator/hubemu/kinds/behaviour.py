"""What a user's kind does by itself, and the body that carries it."""

from typing import Any

from ..clock import SECOND, Clock
from ..errors import HomeError
from ..home.bodies import Body
from ..home.kinds import Quantities
from ..spelling import shown
from .quantities import find_field, own_value

_SCALARS = (type(None), bool, int, float, str, bytes)
_MAX_DEPTH = 8
_SHORTEST_DELAY, _LONGEST_DELAY = 0.001, 10**9


class Behaviour:
    """Override the `on_` methods. A field is a `capability.key`, and times are virtual seconds.

    Hubs are copied and stored as plain data, so all that it remembers goes in `memory`.
    """

    def __init__(self, body: "BehavingBody") -> None:
        self._body: BehavingBody
        object.__setattr__(self, "_body", body)

    def __setattr__(self, name: str, value: object) -> None:
        raise HomeError(
            f"{type(self).__name__}.{name} would be lost when the hub is copied or stored."
            f" Keep it in self.memory[{name!r}]."
        )

    def on_start(self) -> None:
        """Once, when the device is new, and before the home's `state` is applied."""

    def on_command(self, field: str, value: Any) -> None:
        """The hub's command or write has arrived."""
        self.set(field, value)
        self.on_set(field, value)

    def on_set(self, field: str, value: Any) -> None:
        """A value was changed by the home file, `Device.set` or the usual `on_command`."""

    def on_timer(self, name: str) -> None:
        """A time given to `after` has come."""

    @property
    def memory(self) -> dict[str, Any]:
        return self._body.inner

    @property
    def now(self) -> float:
        """Only its differences have a meaning."""
        return self._body.now

    def get(self, field: str) -> Any:
        capability, key = find_field(self._body.quantities, field)
        return self._body.state[capability][key]

    def set(self, field: str, value: Any) -> None:
        """Change a value, derived or not. The device reports it."""
        self._body.become(*find_field(self._body.quantities, field), value)

    def after(self, seconds: float, name: str, background: bool = False) -> None:
        """Replaces the timer of this name. `settle` does not wait for a `background` one."""
        if not isinstance(seconds, int | float) or not _SHORTEST_DELAY <= seconds <= _LONGEST_DELAY:
            raise HomeError(
                f"A timer takes {_SHORTEST_DELAY} to {_LONGEST_DELAY} s, not {shown(seconds)}."
            )
        if not isinstance(name, str) or not name:
            raise HomeError(f"A timer's name is text, not {shown(name)}.")
        self._body.timers.set(name, round(seconds * SECOND), bool(background))

    def cancel(self, name: str) -> None:
        self._body.timers.cancel(name)


class BehavingBody(Body):
    def __init__(
        self,
        behaviour: type[Behaviour],
        clock: Clock,
        serial: str,
        name: str,
        kind: str,
        quantities: Quantities,
    ) -> None:
        super().__init__(clock, serial, name, kind, quantities)
        self.timers = self._timers
        self._behaviour = behaviour(self)

    @property
    def now(self) -> float:
        return self._clock.now / SECOND

    def start(self) -> None:
        self._behaviour.on_start()
        self._check_memory()

    def become(self, capability: str, key: str, value: Any) -> None:
        value = own_value(self.quantities[capability][key], capability, key, value)
        if value != self.state[capability][key]:
            self.state[capability][key] = value
            self._note_change(capability, key, value)

    def _carry_out(self, capability: str, key: str, value: Any) -> None:
        self._behaviour.on_command(f"{capability}.{key}", value)
        self._check_memory()

    def _after_set(self, capability: str, key: str, value: Any) -> None:
        self._behaviour.on_set(f"{capability}.{key}", value)
        self._check_memory()

    def _on_timer(self, name: str, payload: None) -> None:
        self._behaviour.on_timer(name)
        self._check_memory()
        self.on_change()

    def _check_memory(self) -> None:
        for name, value in list(self.inner.items()):
            if not _is_plain({name: value}, _MAX_DEPTH):
                del self.inner[name]  # Or the hub could never be saved again.
                raise HomeError(
                    f"memory[{name!r}] of the kind {self.kind!r} cannot be stored. It takes None,"
                    " bools, numbers, text, bytes, lists, and dicts with text for keys."
                )


def _is_plain(value: object, depth: int) -> bool:
    if type(value) is dict and depth:
        return all(type(key) is str and _is_plain(each, depth - 1) for key, each in value.items())
    if type(value) is list and depth:
        return all(_is_plain(each, depth - 1) for each in value)
    return type(value) in _SCALARS
