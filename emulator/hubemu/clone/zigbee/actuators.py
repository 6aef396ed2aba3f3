"""The clusters of a real endpoint that switch, dim, move or heat something."""

from collections.abc import Callable
from typing import Any

from ...home import conversions as units
from ...zigbee import clusters, zcl
from ...zigbee.clusters import DOOR_LOCK, Cluster
from ...zigbee.interview import modern_type
from .anatomy import Anatomy
from .color import COLOR, add_color

ON_OFF, LEVEL, COVERING, THERMOSTAT, FAN = 0x0006, 0x0008, 0x0102, 0x0201, 0x0202
LIFT, CONFIG_STATUS, OPERATIONAL_STATUS = 0x0008, 0x0007, 0x000A
COOLING_SETPOINT, HEATING_SETPOINT, SEQUENCE, SYSTEM_MODE = 0x0011, 0x0012, 0x001B, 0x001C
LOWEST_HEATING, HIGHEST_HEATING = 0x0015, 0x0016
FAN_SEQUENCE = 0x0001

_LIGHTS = (0x0100, 0x0101, 0x0102, 0x0108, 0x0109, 0x010B, 0x010C, 0x010D)
_OUTLETS = (0x0002, 0x0009, 0x0051, 0x010A)
# The attributes of a setpoint's lowest and highest, each with the absolute one to fall back on.
_LIMITS = {
    HEATING_SETPOINT: ((LOWEST_HEATING, 0x0003), (HIGHEST_HEATING, 0x0004)),
    COOLING_SETPOINT: ((0x0017, 0x0005), (0x0018, 0x0006)),
}
_MODES_BY_SEQUENCE = {0: ("cool",), 1: ("cool",), 2: ("heat",), 3: ("heat",)}
_MODES_BY_NUMBER = {number: name for name, number in units.SYSTEM_MODES.items()}


def add_actuators(found: Anatomy) -> None:
    load = _load_of(found)
    if load is not None:
        _add_load(found, load)
    if found.may_have(FAN, 0):
        _add_fan(found)
    if COVERING in found.endpoint.servers:
        _add_cover(found)
    elif found.may_have(DOOR_LOCK, 0):
        state = clusters.LOCK.attributes[0]
        found.measure(DOOR_LOCK, 0, state, ("lock", "locked"), lambda state: state == 1)
        found.obey(DOOR_LOCK, clusters.LOCK)
    if THERMOSTAT in found.endpoint.servers:
        _add_thermostat(found)
    if zcl.GROUPS in found.endpoint.servers:
        found.obey(zcl.GROUPS, clusters.GROUPS[zcl.GROUPS])


def _load_of(found: Anatomy) -> str | None:
    """What On/Off switches."""
    endpoint = found.endpoint
    if not found.may_have(ON_OFF, 0):
        return None
    if modern_type(endpoint.profile, endpoint.device_type) in _LIGHTS:
        return "light"
    is_outlet = endpoint.device_type in _OUTLETS or THERMOSTAT in endpoint.servers
    if found.may_have(FAN, 0) and not is_outlet:
        return "fan"
    return "light" if COLOR in endpoint.servers else "switch"


def _add_load(found: Anatomy, load: str) -> None:
    _add_whole(found, ON_OFF, clusters.on_off(load), (load, "power"), bool)
    if load != "switch" and found.may_have(LEVEL, 0):
        field = (load, "speed" if load == "fan" else "brightness")
        _add_whole(found, LEVEL, clusters.level_of(*field), field, units.to_percent)
    if load == "light" and COLOR in found.endpoint.servers:
        add_color(found)


def _add_whole(
    found: Anatomy,
    cluster: int,
    like: Cluster,
    field: tuple[str, str],
    convert: Callable[[Any], Any],
) -> None:
    found.measure(cluster, 0, like.attributes[0], field, convert)
    found.obey(cluster, like)


def _add_fan(found: Anatomy) -> None:
    mode, has = found.seen(FAN, 0), found.quantities.get("fan", {})
    if "speed" not in has:
        found.add("fan", "speed", units.to_fan_speed(mode) if mode in (1, 2, 3) else None)
    if "power" not in has:
        found.add("fan", "power", bool(mode))
    found.show(FAN, 0, clusters.FAN.attributes[0], "fan", "power", "speed")


def _add_cover(found: Anatomy) -> None:
    views = clusters.COVERING.attributes
    found.measure(COVERING, LIFT, views[LIFT], ("cover", "position"), lambda closed: 100 - closed)
    found.add("cover", "moving")
    found.add("cover", "calibrated", bool(int(found.seen(COVERING, CONFIG_STATUS, 1)) & 1))
    found.show(COVERING, CONFIG_STATUS, views[CONFIG_STATUS], "cover", "calibrated")
    if found.was_seen(COVERING, OPERATIONAL_STATUS):  # It starts at rest, whatever that was.
        found.show(COVERING, OPERATIONAL_STATUS, views[OPERATIONAL_STATUS])
    found.obey(COVERING, clusters.COVERING)


def _add_thermostat(found: Anatomy) -> None:
    views = clusters.THERMOSTAT.attributes
    if found.may_have(THERMOSTAT, 0):
        found.measure(THERMOSTAT, 0, views[0], ("thermostat", "temperature"), _degrees)
    seen_mode = _MODES_BY_NUMBER.get(found.seen(THERMOSTAT, SYSTEM_MODE))
    able = _MODES_BY_SEQUENCE.get(found.seen(THERMOSTAT, SEQUENCE), ("cool", "heat"))
    named = found.endpoint.modes or ("auto", "off", *able, seen_mode or "off")
    modes = tuple(each for each in sorted(units.SYSTEM_MODES) if each in named)
    usual = "heat" if "heat" in modes else "cool" if "cool" in modes else modes[0]
    field = ("thermostat", "mode")
    choices = {"choices": modes, "default": usual}
    found.measure(
        THERMOSTAT, SYSTEM_MODE, views[SYSTEM_MODE], field, _MODES_BY_NUMBER.get, **choices
    )

    # The body has one setpoint, that of the mode which it was in.
    cools = (seen_mode or usual) == "cool" or not found.may_have(THERMOSTAT, HEATING_SETPOINT)
    active, other = sorted(_LIMITS, reverse=not cools)
    field, limits = ("thermostat", "setpoint"), _setpoint_limits(found)
    found.measure(THERMOSTAT, active, views[active], field, _degrees, limits=limits)
    if found.was_seen(THERMOSTAT, other) or cools or "cool" in modes:
        found.show(THERMOSTAT, other, views[other], *field)


def _setpoint_limits(found: Anatomy) -> tuple[float, float]:
    lows, highs = (
        [
            limit
            for both in _LIMITS.values()
            if (limit := found.seen(THERMOSTAT, both[end][0], found.seen(THERMOSTAT, both[end][1])))
            is not None
        ]
        for end in (0, 1)
    )
    lowest = min(lows, default=units.LOWEST_SETPOINT)
    highest = max(highs, default=units.HIGHEST_SETPOINT)
    if lowest >= highest:
        lowest, highest = units.LOWEST_SETPOINT, units.HIGHEST_SETPOINT
    return _degrees(lowest), _degrees(highest)


def _degrees(hundredths: float) -> float:
    return hundredths / 100
