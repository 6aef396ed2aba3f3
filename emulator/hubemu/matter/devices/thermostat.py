"""Thermostat. Both of its occupied setpoints show the body's one."""

from functools import partial

from ...home import conversions as units
from ..im.status import CONSTRAINT_ERROR, StatusError
from .behaviour import Behaviour, Fields, clamp, over, shows
from .facet import Facet

_SETPOINTS = {"Heat": "OccupiedHeatingSetpoint", "Cool": "OccupiedCoolingSetpoint"}
_COOL_ONLY = 1
_MODE_NAMES = {number: name for name, number in units.SYSTEM_MODES.items()}


def _limits(facet: Facet, side: str, prefix: str = "") -> tuple[int, int]:
    widest = units.LOWEST_SETPOINT, units.HIGHEST_SETPOINT
    lowest = facet.get_or(f"{prefix}Min{side}SetpointLimit", widest[0])
    highest = facet.get_or(f"{prefix}Max{side}SetpointLimit", widest[1])
    return clamp(lowest, *widest), clamp(highest, *widest)


def _within_limits(facet: Facet, side: str, setpoint: int) -> int:
    return clamp(clamp(setpoint, *_limits(facet, side)), *_limits(facet, side, "Abs"))


def _write_setpoint(side: str, facet: Facet, setpoint: int) -> None:
    if setpoint != _within_limits(facet, side, setpoint):
        raise StatusError(CONSTRAINT_ERROR)
    facet.carry_out(_SETPOINTS[side], setpoint)


def _write_limit(side: str, end: str, facet: Facet, limit: int) -> None:
    """The setpoint moves as far as it must to stay within the limits."""
    lowest, highest = _limits(facet, side, "Abs")
    if end == "Min":
        highest = min(highest, _limits(facet, side)[1])
    else:
        lowest = max(lowest, _limits(facet, side)[0])
    if not lowest <= limit <= highest:
        raise StatusError(CONSTRAINT_ERROR)
    facet.server.set(f"{end}{side}SetpointLimit", limit)
    setpoint = facet.get(_SETPOINTS[side])
    if (allowed := _within_limits(facet, side, setpoint)) != setpoint:
        facet.carry_out(_SETPOINTS[side], allowed)


def _write_mode(facet: Facet, mode: int) -> None:
    if _MODE_NAMES.get(mode) not in facet.body.quantities["thermostat"]["mode"].choices:
        raise StatusError(CONSTRAINT_ERROR)
    facet.carry_out("SystemMode", mode)


def _raise_or_lower(facet: Facet, fields: Fields, caller: object) -> None:
    side = "Heat" if fields["Mode"] != _COOL_ONLY and facet.has_feature("HEAT") else "Cool"
    attribute = _SETPOINTS[side]
    wanted = facet.get(attribute) + fields["Amount"] * 10
    facet.carry_out(attribute, _within_limits(facet, side, wanted))


THERMOSTAT = Behaviour(
    [
        shows("LocalTemperature", "thermostat", "temperature", units.times(100), over(100)),
        shows("SystemMode", "thermostat", "mode", units.SYSTEM_MODES.get, _MODE_NAMES.get),
        *(
            shows(attribute, "thermostat", "setpoint", units.times(100), over(100))
            for attribute in _SETPOINTS.values()
        ),
    ],
    writes={
        "SystemMode": _write_mode,
        **{attribute: partial(_write_setpoint, side) for side, attribute in _SETPOINTS.items()},
        **{
            f"{end}{side}SetpointLimit": partial(_write_limit, side, end)
            for side in _SETPOINTS
            for end in ("Min", "Max")
        },
    },
    commands={"SetpointRaiseLower": _raise_or_lower},
)
