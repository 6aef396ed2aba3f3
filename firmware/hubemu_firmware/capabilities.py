"""The capability table. It drives reads, actions, LAN entities, the resources and the paths."""

from . import bthome_paths as bthome
from . import matter_paths as matter
from . import zigbee_paths as zigbee
from .capability_model import Capability, Field
from .schema import record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Plain
    from .capability_model import BthomePaths, MatterPath


def _range(kind: str, minimum: int, maximum: int) -> "Plain":
    return {"type": kind, "minimum": minimum, "maximum": maximum}


def _choice(*names: str) -> "Plain":
    return {"type": "string", "enum": list(names)}


_BOOL = {"type": "boolean"}
_NUMBER = {"type": "number"}
_PERCENT = _range("integer", 0, 100)
COLOR = record({"h": _range("number", 0, 360), "s": _range("number", 0, 100)})


def _alarm(
    name: str,
    title: str,
    key: str,
    device_class: str,
    zone_type: int,
    paths: "tuple[MatterPath, ...]",
    objects: "BthomePaths",
) -> Capability:
    field = Field(key, _BOOL, zigbee.ZONE_ALARM, paths, device_class=device_class, bthome=objects)
    return Capability(name, title, (field,), zone_type=zone_type)


CAPABILITIES = (
    Capability(
        "light",
        "Light",
        (
            Field("power", _BOOL, zigbee.POWER, matter.LIGHT_POWER),
            Field("brightness", _PERCENT, zigbee.LEVEL, matter.LEVEL, "%"),
            Field(
                "colorTemp",
                _range("integer", 2000, 6500),
                zigbee.COLOR_TEMPERATURE,
                matter.COLOR_TEMPERATURE,
                "K",
            ),
            Field("color", COLOR, zigbee.COLOR, matter.COLOR),
            Field("white", _BOOL, zigbee.SHOWS_WHITE, matter.SHOWS_WHITE, internal=True),
        ),
        entity="light",
        device_types=(0x0100, 0x0101, 0x0102, 0x010C, 0x010D),
    ),
    Capability(
        "switch",
        "Switch",
        (Field("power", _BOOL, zigbee.POWER, matter.SWITCH_POWER),),
        entity="switch",
        device_types=(0x0000, 0x0002, 0x0003, 0x0009, 0x0051, 0x010A),
    ),
    Capability(
        "cover",
        "Cover",
        (
            Field("position", _PERCENT, zigbee.COVER_POSITION, matter.COVER_POSITION, "%"),
            Field("moving", _BOOL, zigbee.COVER_MOVING, matter.COVER_MOVING),
            Field("calibrated", _BOOL, zigbee.COVER_CALIBRATED, matter.COVER_CALIBRATED),
            Field("open", None, zigbee.COVER_OPEN, matter.COVER_OPEN),
            Field("close", None, zigbee.COVER_CLOSE, matter.COVER_CLOSE),
            Field("stop", None, zigbee.COVER_STOP, matter.COVER_STOP),
            Field("opening", _BOOL, zigbee.COVER_OPENING, matter.COVER_OPENING, internal=True),
        ),
        entity="cover",
    ),
    Capability(
        "thermostat",
        "Thermostat",
        (
            Field("setpoint", _range("number", 5, 35), zigbee.SETPOINT, matter.SETPOINT, "°C"),
            Field(
                "mode",
                _choice("auto", "cool", "heat", "off"),
                zigbee.THERMOSTAT_MODE,
                matter.THERMOSTAT_MODE,
            ),
            Field("temperature", _NUMBER, zigbee.LOCAL_TEMPERATURE, matter.LOCAL_TEMPERATURE, "°C"),
        ),
        entity="climate",
    ),
    Capability(
        "fan",
        "Fan",
        (
            Field("power", _BOOL, zigbee.FAN_POWER, matter.FAN_POWER),
            Field("speed", _PERCENT, zigbee.FAN_SPEED, matter.FAN_SPEED, "%"),
        ),
        entity="fan",
        cluster=zigbee.FAN_CONTROL,
    ),
    Capability(
        "lock", "Lock", (Field("locked", _BOOL, zigbee.LOCKED, matter.LOCKED),), entity="lock"
    ),
    Capability(
        "sensor.temperature",
        "Temperature",
        (
            Field(
                "value",
                _NUMBER,
                zigbee.TEMPERATURE,
                matter.TEMPERATURE,
                "°C",
                "temperature",
                1,
                bthome=bthome.TEMPERATURE,
            ),
        ),
    ),
    Capability(
        "sensor.humidity",
        "Humidity",
        (
            Field(
                "value",
                _NUMBER,
                zigbee.HUMIDITY,
                matter.HUMIDITY,
                "%",
                "humidity",
                bthome=bthome.HUMIDITY,
            ),
        ),
    ),
    Capability(
        "sensor.motion",
        "Motion",
        (
            Field(
                "detected",
                _BOOL,
                zigbee.OCCUPIED,
                matter.OCCUPIED,
                "",
                "motion",
                bthome=bthome.MOTION,
            ),
        ),
    ),
    Capability(
        "sensor.illuminance",
        "Illuminance",
        (Field("lux", _NUMBER, zigbee.LUX, matter.LUX, "lx", "illuminance", bthome=bthome.LUX),),
    ),
    _alarm(
        "sensor.contact", "Contact", "open", "opening", 0x0015, matter.CONTACT_OPEN, bthome.OPEN
    ),
    _alarm("sensor.leak", "Leak", "wet", "moisture", 0x002A, matter.WET, bthome.WET),
    _alarm("sensor.smoke", "Smoke", "alarm", "smoke", 0x0028, matter.SMOKE_ALARM, bthome.SMOKE),
    _alarm(
        "sensor.co",
        "Carbon monoxide",
        "alarm",
        "carbon_monoxide",
        0x002B,
        matter.CO_ALARM,
        bthome.CO,
    ),
    Capability(
        "sensor.air_quality",
        "Air quality",
        (
            Field(
                "co2", _NUMBER, zigbee.CO2, matter.CO2, "ppm", "carbon_dioxide", bthome=bthome.CO2
            ),
            Field(
                "pm25", _NUMBER, zigbee.PM25, matter.PM25, "µg/m³", "pm25", 1, bthome=bthome.PM25
            ),
        ),
    ),
    Capability(
        "energy",
        "Energy",
        (
            Field("power", _NUMBER, zigbee.ACTIVE_POWER, matter.ACTIVE_POWER, "W", "power", 1),
            Field("voltage", _NUMBER, zigbee.VOLTAGE, matter.VOLTAGE, "V", "voltage", 1),
            Field("current", _NUMBER, zigbee.CURRENT, matter.CURRENT, "A", "current", 3),
            Field("total", _NUMBER, zigbee.ENERGY_TOTAL, matter.ENERGY_TOTAL, "kWh", "energy", 3),
        ),
    ),
    Capability(
        "button",
        "Button",
        (
            Field(
                "gesture",
                _choice("single", "double", "triple", "long", "hold"),
                zigbee.GESTURE,
                matter.GESTURE,
                device_class="button",
                momentary=True,
                bthome=bthome.GESTURE,
            ),
        ),
    ),
    Capability(
        "battery",
        "Battery",
        (
            Field(
                "level",
                _PERCENT,
                zigbee.BATTERY,
                matter.BATTERY,
                "%",
                "battery",
                bthome=bthome.BATTERY,
            ),
        ),
    ),
)
