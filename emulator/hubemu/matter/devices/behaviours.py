"""Every modelled behaviour, by cluster. Any other command is answered with FAILURE."""

from .. import model
from . import appliances, sensors, switching
from .button import BUTTON
from .color import COLOR
from .cover import COVER
from .fan import FAN
from .initial_values import MODES, OPERATIONAL_STATES
from .lock import LOCK
from .thermostat import THERMOSTAT

BEHAVIOURS = {
    "Identify": switching.IDENTIFY,
    "OnOff": switching.ON_OFF,
    "LevelControl": switching.LEVEL,
    "ColorControl": COLOR,
    "WindowCovering": COVER,
    "DoorLock": LOCK,
    "Thermostat": THERMOSTAT,
    "FanControl": FAN,
    "Switch": BUTTON,
    "BooleanState": sensors.BOOLEAN_STATE,
    "OccupancySensing": sensors.OCCUPANCY,
    "IlluminanceMeasurement": sensors.ILLUMINANCE,
    "TemperatureMeasurement": sensors.TEMPERATURE,
    "RelativeHumidityMeasurement": sensors.HUMIDITY,
    "SmokeCoAlarm": sensors.SMOKE_CO_ALARM,
    "AirQuality": sensors.AIR_QUALITY,
    "CarbonDioxideConcentrationMeasurement": sensors.CO2,
    "Pm25ConcentrationMeasurement": sensors.PM25,
    "PowerSource": sensors.POWER_SOURCE,
    "ElectricalPowerMeasurement": sensors.POWER,
    "ElectricalEnergyMeasurement": sensors.ENERGY,
    "TemperatureControl": appliances.TEMPERATURE_CONTROL,
    "ModeSelect": appliances.MODE_SELECT,
    **dict.fromkeys(MODES, appliances.MODE),
    "RvcRunMode": appliances.RUN_MODE,
    **dict.fromkeys(OPERATIONAL_STATES, appliances.OPERATIONAL_STATE),
}


def modelled_commands() -> dict[str, list[str]]:
    """The commands that have an effect on an application endpoint, by cluster."""
    table = {}
    for cluster, behaviour in BEHAVIOURS.items():
        commands = model.cluster(cluster).commands.values()
        allowed = [each.name for each in commands if each.conformance.text != "X"]
        if names := [name for name in allowed if name in behaviour.commands]:
            table[cluster] = names
    return table
