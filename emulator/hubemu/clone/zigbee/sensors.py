"""The clusters of a real endpoint that sense or meter something."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...home.kinds import GESTURES
from ...zigbee import clusters, zcl
from ...zigbee.clusters import MULTISTATE_INPUT, PRESENT_VALUE, Cluster, shows
from .anatomy import Anatomy

POWER_CONFIGURATION, BATTERY_LEVEL = 0x0001, 0x0021
METERING, ELECTRICAL = 0x0702, 0x0B04
ZONE_TYPE = 0x0001
ZONES = {
    0x000D: ("sensor.motion", "detected"),
    0x0015: ("sensor.contact", "open"),
    0x0028: ("sensor.smoke", "alarm"),
    0x002A: ("sensor.leak", "wet"),
    0x002B: ("sensor.co", "alarm"),
}
_ALARM_BITS = 0b11
_INT24, _DEMAND = 0x2A, 0x0400

# By cluster, the quantity that its first attribute shows, and how it follows from that.
MEASUREMENTS: dict[int, tuple[tuple[str, str], Callable[[Any], Any]]] = {
    0x0400: (("sensor.illuminance", "lux"), lambda log: log and 10 ** ((log - 1) / 10_000)),
    0x0402: (("sensor.temperature", "value"), lambda hundredths: hundredths / 100),
    0x0405: (("sensor.humidity", "value"), lambda hundredths: hundredths / 100),
    0x0406: (("sensor.motion", "detected"), lambda bits: bool(int(bits) & 1)),
    0x040D: (("sensor.air_quality", "co2"), lambda fraction: fraction * 1e6),
    0x042A: (("sensor.air_quality", "pm25"), float),
}
_VIEWS: dict[int, Cluster] = {
    0x0400: clusters.ILLUMINANCE,
    0x0406: clusters.OCCUPANCY,
    **clusters.CLIMATE,
    **clusters.AIR_QUALITY,
}


class Dial(NamedTuple):
    """An attribute that shows an energy key. Its divisor's ID follows that of its `multiplier`."""

    key: str
    cluster: int
    attribute: int
    type: int
    multiplier: int
    unit: int = 1


DIALS = (
    Dial("power", ELECTRICAL, 0x050B, zcl.INT16, 0x0604),
    Dial("voltage", ELECTRICAL, 0x0505, zcl.UINT16, 0x0600),
    Dial("current", ELECTRICAL, 0x0508, zcl.UINT16, 0x0602),
    Dial("total", METERING, 0x0000, zcl.UINT48, 0x0301),
)
_DEMAND_DIAL = Dial("power", METERING, _DEMAND, _INT24, 0x0301, unit=1000)


def add_sensors(found: Anatomy) -> None:
    _add_meter(found)
    if zcl.IAS_ZONE in found.endpoint.servers:
        _add_zone(found)
    for cluster, (field, convert) in MEASUREMENTS.items():
        if found.may_have(cluster, 0):
            found.measure(cluster, 0, _VIEWS[cluster].attributes[0], field, convert)
    _add_button(found)
    battery = (POWER_CONFIGURATION, BATTERY_LEVEL)
    if found.was_seen(*battery) or (found.on_battery and found.may_have(*battery)):
        view = clusters.BATTERY[POWER_CONFIGURATION].attributes[BATTERY_LEVEL]
        found.measure(*battery, view, ("battery", "level"), lambda halves: min(100, halves // 2))


def _add_button(found: Anatomy) -> None:
    """Some sensors list a multistate input that they never use."""
    where, named = (MULTISTATE_INPUT, PRESENT_VALUE), found.endpoint.gestures
    if found.may_have(*where) and (named or found.was_seen(*where) or not found.quantities):
        gestures = tuple(each for each in GESTURES if each in (named or GESTURES))
        found.add("button", "gesture", choices=gestures)
        found.show(*where, clusters.GESTURE.attributes[PRESENT_VALUE], "button", "gesture")


def _add_zone(found: Anatomy) -> None:
    """A zone of any type can be enrolled."""
    field = ZONES.get(found.seen(zcl.IAS_ZONE, ZONE_TYPE))
    zone = clusters.alarm_zone(0, *(field or ("", "")))
    found.obey(zcl.IAS_ZONE, zone)
    for each in (0x0000, zcl.CIE_ADDRESS):
        found.show(zcl.IAS_ZONE, each, zone.attributes[each])
    status = int(found.seen(zcl.IAS_ZONE, zcl.ZONE_STATUS, 0)) & 0xFFFF
    if field is None:
        found.show(zcl.IAS_ZONE, zcl.ZONE_STATUS, clusters.fixed(zcl.MAP16, status))
        return
    others = status & ~_ALARM_BITS
    view = shows(zcl.MAP16, *field, lambda alarm: others | alarm)._replace(reportable=False)
    found.measure(zcl.IAS_ZONE, zcl.ZONE_STATUS, view, field, lambda _: bool(status & _ALARM_BITS))


def _add_meter(found: Anatomy) -> None:
    """It has the dials that were seen, or all that it may have if none was."""
    dials = [each for each in (*DIALS, _DEMAND_DIAL) if found.was_seen(*each[1:3])]
    dials = dials or [each for each in DIALS if found.may_have(*each[1:3])]
    if not dials:
        return
    values: dict[str, float] = {}
    for dial in reversed(dials):
        step = _step(found, dial)
        if (count := found.seen(*dial[1:3])) is not None:
            values[dial.key] = round(count * step, 9)
        found.show(*dial[1:3], _dial_view(dial, step), "energy", dial.key)
    wider = {"power": {"limits": (-1e9, 1e9)}, "voltage": {"limits": (0.001, 1e6)}}
    for key in ("power", "voltage", "current", "total"):
        found.add("energy", key, values.get(key), **wider.get(key, {}))
    if (power := found.at_first()["energy"]["power"]) > 0:
        found.inner["load"] = power


def _step(found: Anatomy, dial: Dial) -> float:
    multiplier, divisor = (found.seen(dial.cluster, dial.multiplier + n) or 1 for n in (0, 1))
    return float(dial.unit * multiplier / divisor)


def _dial_view(dial: Dial, step: float) -> clusters.Attribute:
    """It stops at the ends of its scale."""
    scale = zcl.integer_range(dial.type)
    assert scale is not None
    lowest, highest = (scale[1], scale[-1]) if scale[0] else (0, scale[-2])
    return shows(
        dial.type, "energy", dial.key, lambda value: min(max(round(value / step), lowest), highest)
    )
