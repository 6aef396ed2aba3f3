"""The house's truth: what devices physically are and do, whichever link they are on."""

from collections import deque
from collections.abc import Callable
from typing import Any

from ..clock import MS, SECOND, Clock
from .kinds import Quantities, State, default_state

_COMMANDS_KEPT = 10_000


class Body:
    """`state` is what an onlooker would see. `inner` is the rest, such as a motor's target."""

    def __init__(
        self, clock: Clock, serial: str, name: str, kind: str, quantities: Quantities
    ) -> None:
        self.kind = kind
        self.quantities = quantities
        self.on_battery = "battery" in quantities
        self.state: State = default_state(quantities)
        self.inner: dict[str, Any] = {}
        self.commands: deque[tuple[int, str, str, Any, str | None]] = deque(maxlen=_COMMANDS_KEPT)
        self.on_change: Callable[[], None] = lambda: None
        self.on_occurrence: Callable[[], None] = lambda: None
        # While there are any, a motor gets nowhere, and the first is told.
        self.on_jammed: list[Callable[[], None]] = []
        self.is_stuck = False
        self._sensor_errors = 0
        self._drains: list[int] = []
        self._charge: int | None = None  # What the battery would hold without them.
        self._serial = serial
        self._clock = clock
        self._timers = clock.timers(f"device {serial}", self._on_timer, name)

    @property
    def in_motion(self) -> bool:
        return bool(self._timers.pending)

    def set(self, capability: str, key: str, value: Any) -> None:
        """A person or nature changes something, at once."""
        if capability == "battery" and self._drains:
            self._charge = value
            value = min(each for each in (value, *self._drains) if each is not None)
        self._note_change(capability, key, value)
        self._take(capability, key, value)

    def command(self, capability: str, key: str, value: Any = None) -> None:
        """Carry out what arrived on the link."""
        self.catch_up()
        self._record(capability, key, value)
        self._carry_out(capability, key, value)
        self.on_change()

    def adjust(self, capability: str, key: str, value: Any) -> None:
        """Carry out a command that changes one value and no other, such as a level alone."""
        self._record(capability, key, value)
        self._take(capability, key, value)

    def reading(self, capability: str, key: str) -> Any:
        """The value as the device itself knows it."""
        if self._sensor_errors and self.quantities[capability][key].measured:
            return None
        return self.state[capability][key]

    def count_sensor_error(self, change: int) -> None:
        """One more or one fewer. It measures nothing while there are any."""
        self._sensor_errors += change
        self.on_change()

    def drain_battery(self, level: int) -> None:
        """To at most this level, until it is undone."""
        if not self._drains:
            self._charge = self.state["battery"]["level"]
        self._drains.append(level)
        self.set("battery", "level", self._charge)

    def undo_drain(self, level: int) -> None:
        self._drains.remove(level)
        self.set("battery", "level", self._charge)

    def free_motor(self) -> None:
        if self.is_stuck and not self.on_jammed:
            self.is_stuck = False
            self.on_change()

    def start(self) -> None:
        """Once, when it is new."""

    def halt(self) -> None:
        """Stop for good."""
        self._timers.clear()

    def catch_up(self) -> None:
        """Bring the values that change all the time up to now."""

    def save(self) -> dict[str, Any]:
        state = self.state | {"battery": {"level": self._charge}} if self._drains else self.state
        return {"state": state, "inner": self.inner}

    def restore(self, saved: dict[str, Any]) -> None:
        self.state, self.inner = saved["state"], saved["inner"]

    def _record(self, capability: str, key: str, value: Any) -> None:
        self.commands.append((self._clock.now, capability, key, value, self._clock.cause))
        self._clock.note_act("command", self._serial, capability, key, value)

    def _note_change(self, capability: str, key: str, value: Any) -> None:
        self._clock.note("change", self._serial, capability, key, value)

    def _take(self, capability: str, key: str, value: Any) -> None:
        self.catch_up()
        self.state[capability][key] = value
        self._after_set(capability, key, value)
        self.on_change()

    def _tell_jam(self) -> None:
        if self.on_jammed:
            self.on_jammed[0]()

    def _carry_out(self, capability: str, key: str, value: Any) -> None:
        self.state[capability][key] = value
        self._after_set(capability, key, value)

    def _after_set(self, capability: str, key: str, value: Any) -> None:
        pass

    def _motor_step(self) -> None:
        pass

    def _on_timer(self, name: str, payload: None) -> None:
        self._motor_step()
        self.on_change()


class Dimmable(Body):
    """A light or a fan. Told a level, it also switches on, or off for level 0."""

    def _carry_out(self, capability: str, key: str, value: Any) -> None:
        if key in ("brightness", "speed"):
            self.state[capability]["power"] = value > 0
        super()._carry_out(capability, key, value)

    def _after_set(self, capability: str, key: str, value: Any) -> None:
        super()._after_set(capability, key, value)
        if key in ("color", "colorTemp"):
            self.inner["shows_color"] = key == "color"


class Lock(Body):
    _BOLT_TIME = 1_500 * MS

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        if "turning" in self.inner:
            self._timers.set("bolt", self._BOLT_TIME)

    def _carry_out(self, capability: str, key: str, value: Any) -> None:
        if capability == "lock":
            self.inner.update(target=value, turning=True)
            self._timers.set("bolt", self._BOLT_TIME)
        else:
            super()._carry_out(capability, key, value)

    def _after_set(self, capability: str, key: str, value: Any) -> None:
        super()._after_set(capability, key, value)
        if key == "locked":
            self.is_stuck = False
            self._timers.cancel("bolt")
            self.inner.pop("turning", None)

    def _motor_step(self) -> None:
        self.inner.pop("turning", None)
        lock, target = self.state["lock"], self.inner["target"]
        self.is_stuck = bool(self.on_jammed) and target != lock["locked"]
        if self.is_stuck:
            self.on_change()
            self._tell_jam()
        else:
            lock["locked"] = target
            self._note_change("lock", "locked", target)


class Cover(Body):
    _TIME_PER_PERCENT = 200 * MS
    _STALL_TIME = SECOND

    _is_straining = False

    def catch_up(self) -> None:
        super().catch_up()
        cover = self.state["cover"]
        if cover["moving"] and not self._is_straining:
            distance = self.inner["target"] - self.inner["origin"]
            travelled = (self._clock.now - self.inner["started"]) // self._TIME_PER_PERCENT
            cover["position"] = self.inner["origin"] + max(-travelled, min(travelled, distance))
            cover["moving"] = travelled < abs(distance)

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        if self.state["cover"]["moving"]:
            self._plan_step()

    def _carry_out(self, capability: str, key: str, value: Any) -> None:
        if capability == "cover":
            position = self.state["cover"]["position"]
            self._move_to({"open": 100, "close": 0, "stop": position}.get(key, value))
            if self.on_jammed and self.in_motion:
                self._is_straining = True
                self._timers.set("motor", self._STALL_TIME)
        else:
            super()._carry_out(capability, key, value)

    def _after_set(self, capability: str, key: str, value: Any) -> None:
        super()._after_set(capability, key, value)
        if key == "position":
            self._move_to(value)

    def _move_to(self, target: int) -> None:
        cover = self.state["cover"]
        self.inner.update(origin=cover["position"], target=target, started=self._clock.now)
        cover["moving"], self._is_straining = True, False
        self._plan_step()

    def _motor_step(self) -> None:
        cover = self.state["cover"]
        if self._is_straining:
            self._move_to(cover["position"])
            self._tell_jam()
        else:
            self._plan_step()
            if not cover["moving"]:
                self._note_change("cover", "position", cover["position"])

    def _plan_step(self) -> None:
        self.catch_up()
        remaining = abs(self.inner["target"] - self.state["cover"]["position"])
        if remaining:
            self._timers.set("motor", min(SECOND, remaining * self._TIME_PER_PERCENT))
        else:
            self._timers.cancel("motor")


class Plug(Body):
    """Draws its load while it is on. Setting the power changes the load, and so switches on."""

    _DEFAULT_LOAD_W = 60.0
    _WATT_MICROSECONDS_PER_KWH = 3600 * SECOND * 1000

    def catch_up(self) -> None:
        energy = self.state["energy"]
        elapsed = self._clock.now - self.inner.get("metered", self._clock.now)
        energy["total"] += energy["power"] * elapsed / self._WATT_MICROSECONDS_PER_KWH
        self.inner["metered"] = self._clock.now

    def _after_set(self, capability: str, key: str, value: Any) -> None:
        super()._after_set(capability, key, value)
        energy = self.state["energy"]
        supply = "light" if "light" in self.state else "switch"
        if capability == supply:
            is_on = self.state[supply].get("power", value)
            energy["power"] = self.inner.get("load", self._DEFAULT_LOAD_W) if is_on else 0.0
        elif (capability, key) == ("energy", "power"):
            self.inner["load"] = value
            if supply in self.state:  # A meter has none.
                self.state[supply]["power"] |= value > 0
        energy["current"] = round(energy["power"] / energy["voltage"], 3)


class Button(Body):
    def _after_set(self, capability: str, key: str, value: Any) -> None:
        if key == "gesture":
            self.on_occurrence()


# The capabilities that need a mechanism. A kind's body has only one, and the first here wins.
_MECHANISMS: dict[str, type[Body]] = {
    "lock": Lock,
    "cover": Cover,
    "light": Dimmable,
    "fan": Dimmable,
    "energy": Plug,
    "button": Button,
}


BodyMaker = Callable[[Clock, str, str, str, Quantities], Body]


def make_body(clock: Clock, serial: str, name: str, kind: str, quantities: Quantities) -> Body:
    return mechanism_for(quantities)(clock, serial, name, kind, quantities)


def within_one_body(quantities: Quantities) -> Quantities:
    """Without the capabilities that would need a second mechanism."""
    mechanism = mechanism_for(quantities)
    return {
        capability: by_key
        for capability, by_key in quantities.items()
        if _MECHANISMS.get(capability, mechanism) is mechanism
    }


def mechanisms_for(quantities: Quantities) -> tuple[type[Body], ...]:
    """One class may derive from all of them, unless they have two motors: a lock and a cover."""
    return tuple(dict.fromkeys(_MECHANISMS[each] for each in _MECHANISMS if each in quantities))


def mechanism_for(quantities: Quantities) -> type[Body]:
    return next((_MECHANISMS[each] for each in _MECHANISMS if each in quantities), Body)
