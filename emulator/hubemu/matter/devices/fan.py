"""Fan Control. Beside an On/Off cluster its settings outlast switching off. Alone, off is 0."""

import math
from collections.abc import Callable
from typing import Any

from ...home import conversions as units
from ...home.bodies import Body
from ..im.status import CONSTRAINT_ERROR, FAILURE, INVALID_IN_STATE, StatusError
from .behaviour import Behaviour, Fields, View, clamp
from .facet import Facet

_HIGH, _AUTO = 3, 5
_INCREASE = 0


def _current(facet: Facet) -> int:
    fan = facet.body.state["fan"]
    return int(fan["speed"]) if fan["power"] else 0


def _has_switch(facet: Facet) -> bool:
    return facet.sibling("OnOff") is not None and not facet.body.state.keys() & {"light", "switch"}


def _setting(facet: Facet) -> int:
    return int(facet.body.state["fan"]["speed"]) if _has_switch(facet) else _current(facet)


def _top_speed(facet: Facet) -> int:
    return int(facet.get_or("SpeedMax", 1)) or 1


def _in_steps(percent: Callable[[Facet], int]) -> Callable[[Facet], int]:
    return lambda facet: math.ceil(percent(facet) * _top_speed(facet) / 100)


def _set_to(body: Body, percent: int | None) -> dict[str, Any]:
    return {"speed": percent, "power": bool(percent)}


def _write_percent(facet: Facet, percent: int | None) -> None:
    # Null stands for the automatic mode, which only FanMode can ask for.
    if percent is None:
        raise StatusError(INVALID_IN_STATE)
    facet.body.command("fan", "speed", percent)


def _write_speed(facet: Facet, speed: int | None) -> None:
    _write_percent(facet, None if speed is None else speed * 100 // _top_speed(facet))


def _write_mode(facet: Facet, mode: int) -> None:
    if mode >= _AUTO and facet.has_feature("AUT"):
        raise StatusError(FAILURE)
    if mode == _AUTO:
        raise StatusError(CONSTRAINT_ERROR)
    if mode == units.FAN_OFF and not _has_switch(facet):
        facet.body.command("fan", "power", False)
    else:
        _write_percent(facet, units.to_fan_speed(min(mode, _HIGH)))


def _step(facet: Facet, fields: Fields, caller: object) -> None:
    lowest = 0 if fields.get("LowestOff", True) else 1
    mode = units.to_fan_mode(_setting(facet)) + (1 if fields["Direction"] == _INCREASE else -1)
    if fields.get("Wrap") and not lowest <= mode <= _HIGH:
        mode = lowest if mode > _HIGH else _HIGH
    _write_mode(facet, clamp(mode, lowest, _HIGH))


FAN = Behaviour(
    [
        View(
            "FanMode",
            "fan",
            "speed",
            lambda facet: units.to_fan_mode(_setting(facet)),
            lambda body, mode: _set_to(body, units.to_fan_speed(mode)),
        ),
        View("PercentSetting", "fan", "speed", _setting, _set_to),
        View("PercentCurrent", "fan", "speed", _current, _set_to),
        View("SpeedSetting", "fan", "speed", _in_steps(_setting)),
        View("SpeedCurrent", "fan", "speed", _in_steps(_current)),
    ],
    needs="fan",
    writes={"FanMode": _write_mode, "PercentSetting": _write_percent, "SpeedSetting": _write_speed},
    commands={"Step": _step},
)
