"""The clusters that only tell: measurements, alarms, batteries and meters."""

from collections.abc import Callable
from operator import not_

from ...clock import SECOND
from ...home import conversions as units
from .behaviour import Behaviour, View, over, shows
from .facet import Facet

_CRITICAL = 2
_ALARMS = {"SmokeState": ("sensor.smoke", "SmokeAlarm"), "CoState": ("sensor.co", "CoAlarm")}
_UNKNOWN_AIR, _GOOD_AIR, _POOR_AIR = 0, 1, 4
_POOR_AIR_FROM = {"co2": 1000, "pm25": 35}
_LOW_BATTERY, _CRITICAL_BATTERY = 20, 10
_ENERGY_REPORT_EVERY = 300 * SECOND


def _tells(attribute: str, event: str) -> Callable[[Facet, list[str]], None]:
    def after_change(facet: Facet, changed: list[str]) -> None:
        if attribute in changed:
            facet.emit(event, **{attribute: facet.get(attribute)})

    return after_change


def _hundredths(capability: str) -> Behaviour:
    return Behaviour([shows("MeasuredValue", capability, "value", units.times(100), over(100))])


def _concentration(key: str) -> Behaviour:
    return Behaviour([shows("MeasuredValue", "sensor.air_quality", key, float, float)])


def _to_lux(measured: int) -> float:
    return 10 ** ((measured - 1) / 10_000) if measured else 0


def _air_quality(facet: Facet) -> int:
    body, capability = facet.body, "sensor.air_quality"
    values = ((key, body.reading(capability, key)) for key in body.state[capability])
    poor = [value >= _POOR_AIR_FROM[key] for key, value in values if value is not None]
    return _POOR_AIR if any(poor) else _GOOD_AIR if poor else _UNKNOWN_AIR


def _expressed_alarm(facet: Facet) -> int:
    state = facet.body.state
    for number, (capability, _) in enumerate(_ALARMS.values(), 1):
        if capability in state and state[capability]["alarm"]:
            return number
    return 0


def _tell_alarm(facet: Facet, changed: list[str]) -> None:
    for attribute, (_, event) in _ALARMS.items():
        if attribute in changed and facet.get(attribute):
            facet.emit(event, AlarmSeverityLevel=facet.get(attribute))
    if "ExpressedState" in changed and not facet.get("ExpressedState"):
        facet.emit("AllClear")


def _charge_level(facet: Facet) -> int:
    level = facet.body.reading("battery", "level")
    return 0 if level is None else int(level < _LOW_BATTERY) + int(level < _CRITICAL_BATTERY)


def _plan_energy_report(facet: Facet) -> None:
    facet.wake_in(_ENERGY_REPORT_EVERY if facet.body.state["energy"]["power"] else None)


def _report_energy(facet: Facet) -> None:
    if not facet.views:
        return
    facet.server.changed("CumulativeEnergyImported")
    if (imported := facet.get("CumulativeEnergyImported")) is not None:
        facet.emit("CumulativeEnergyMeasured", EnergyImported=imported)
    _plan_energy_report(facet)


TEMPERATURE = _hundredths("sensor.temperature")
HUMIDITY = _hundredths("sensor.humidity")
CO2 = _concentration("co2")
PM25 = _concentration("pm25")
ILLUMINANCE = Behaviour(
    [shows("MeasuredValue", "sensor.illuminance", "lux", units.to_illuminance, _to_lux)]
)
AIR_QUALITY = Behaviour(
    [View("AirQuality", "sensor.air_quality", key, _air_quality) for key in _POOR_AIR_FROM]
)
OCCUPANCY = Behaviour(
    [shows("Occupancy", "sensor.motion", "detected", int, bool)],
    after_change=_tells("Occupancy", "OccupancyChanged"),
)
BOOLEAN_STATE = Behaviour(
    [
        shows("StateValue", "sensor.contact", "open", not_, not_),
        shows("StateValue", "sensor.leak", "wet", bool, bool),
    ],
    after_change=_tells("StateValue", "StateChange"),
)
SMOKE_CO_ALARM = Behaviour(
    [
        view
        for attribute, (capability, _) in _ALARMS.items()
        for view in (
            shows(attribute, capability, "alarm", units.times(_CRITICAL), bool),
            View("ExpressedState", capability, "alarm", _expressed_alarm),
        )
    ],
    after_change=_tell_alarm,
)
POWER_SOURCE = Behaviour(
    [
        shows("BatPercentRemaining", "battery", "level", units.times(2), over(2)),
        View("BatChargeLevel", "battery", "level", _charge_level),
    ]
)
POWER = Behaviour(
    [
        shows("ActivePower", "energy", "power", units.times(1000), over(1000)),
        shows("Voltage", "energy", "voltage", units.times(1000), over(1000)),
        shows("ActiveCurrent", "energy", "current", units.times(1000)),
    ]
)
ENERGY = Behaviour(
    [
        shows(
            "CumulativeEnergyImported",
            "energy",
            "total",
            lambda kwh: {"Energy": round(kwh * 1e6)},
            lambda measurement: measurement["Energy"] / 1e6,
            drifts=True,
        )
    ],
    needs="energy",
    on_start=_plan_energy_report,
    after_change=lambda facet, changed: _report_energy(facet),
    on_timer=_report_energy,
)
