"""The capability table. It drives reads, actions, LAN entities, the resources and the paths."""

from . import zigbee_paths as zigbee
from .capability_model import Capability, Field
from .schema import record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Plain


def _range(kind: str, minimum: int, maximum: int) -> "Plain":
    return {"type": kind, "minimum": minimum, "maximum": maximum}


def _choice(*names: str) -> "Plain":
    return {"type": "string", "enum": list(names)}


_BOOL = {"type": "boolean"}
_NUMBER = {"type": "number"}
_PERCENT = _range("integer", 0, 100)
COLOR = record({"h": _range("number", 0, 360), "s": _range("number", 0, 100)})


def _alarm(name: str, title: str, key: str, device_class: str, zone_type: int) -> Capability:
    field = Field(key, _BOOL, zigbee.ZONE_ALARM, device_class=device_class)
    return Capability(name, title, (field,), zone_type=zone_type)


CAPABILITIES = (
    Capability(
        "light",
        "Light",
        (
            Field("power", _BOOL, zigbee.POWER),
            Field("brightness", _PERCENT, zigbee.LEVEL, "%"),
            Field("colorTemp", _range("integer", 2000, 6500), zigbee.COLOR_TEMPERATURE, "K"),
            Field("color", COLOR, zigbee.COLOR),
            Field("white", _BOOL, zigbee.SHOWS_WHITE, internal=True),
        ),
        entity="light",
        device_types=(0x0100, 0x0101, 0x0102, 0x010C, 0x010D),
    ),
    Capability(
        "switch",
        "Switch",
        (Field("power", _BOOL, zigbee.POWER),),
        entity="switch",
        device_types=(0x0002, 0x0009, 0x0051, 0x010A),
    ),
    Capability(
        "cover",
        "Cover",
        (
            Field("position", _PERCENT, zigbee.COVER_POSITION, "%"),
            Field("moving", _BOOL, zigbee.COVER_MOVING),
            Field("calibrated", _BOOL, zigbee.COVER_CALIBRATED),
            Field("open", None, zigbee.COVER_OPEN),
            Field("close", None, zigbee.COVER_CLOSE),
            Field("stop", None, zigbee.COVER_STOP),
            Field("opening", _BOOL, zigbee.COVER_OPENING, internal=True),
        ),
        entity="cover",
    ),
    Capability(
        "thermostat",
        "Thermostat",
        (
            Field("setpoint", _range("number", 5, 35), zigbee.SETPOINT, "°C"),
            Field("mode", _choice("auto", "cool", "heat", "off"), zigbee.THERMOSTAT_MODE),
            Field("temperature", _NUMBER, zigbee.LOCAL_TEMPERATURE, "°C"),
        ),
        entity="climate",
    ),
    Capability(
        "fan",
        "Fan",
        (Field("power", _BOOL, zigbee.POWER), Field("speed", _PERCENT, zigbee.LEVEL, "%")),
        entity="fan",
        cluster=zigbee.FAN_CONTROL,
    ),
    Capability("lock", "Lock", (Field("locked", _BOOL, zigbee.LOCKED),), entity="lock"),
    Capability(
        "sensor.temperature",
        "Temperature",
        (Field("value", _NUMBER, zigbee.TEMPERATURE, "°C", "temperature", 1),),
    ),
    Capability(
        "sensor.humidity", "Humidity", (Field("value", _NUMBER, zigbee.HUMIDITY, "%", "humidity"),)
    ),
    Capability(
        "sensor.motion", "Motion", (Field("detected", _BOOL, zigbee.OCCUPIED, "", "motion"),)
    ),
    Capability(
        "sensor.illuminance",
        "Illuminance",
        (Field("lux", _NUMBER, zigbee.LUX, "lx", "illuminance"),),
    ),
    _alarm("sensor.contact", "Contact", "open", "opening", zone_type=0x0015),
    _alarm("sensor.leak", "Leak", "wet", "moisture", zone_type=0x002A),
    _alarm("sensor.smoke", "Smoke", "alarm", "smoke", zone_type=0x0028),
    _alarm("sensor.co", "Carbon monoxide", "alarm", "carbon_monoxide", zone_type=0x002B),
    Capability(
        "sensor.air_quality",
        "Air quality",
        (
            Field("co2", _NUMBER, zigbee.CO2, "ppm", "carbon_dioxide"),
            Field("pm25", _NUMBER, zigbee.PM25, "µg/m³", "pm25", 1),
        ),
    ),
    Capability(
        "energy",
        "Energy",
        (
            Field("power", _NUMBER, zigbee.ACTIVE_POWER, "W", "power", 1),
            Field("voltage", _NUMBER, zigbee.VOLTAGE, "V", "voltage", 1),
            Field("current", _NUMBER, zigbee.CURRENT, "A", "current", 3),
            Field("total", _NUMBER, zigbee.ENERGY_TOTAL, "kWh", "energy", 3),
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
                device_class="button",
                momentary=True,
            ),
        ),
    ),
    Capability("battery", "Battery", (Field("level", _PERCENT, zigbee.BATTERY, "%", "battery"),)),
)
