"""Matter clusters, and the conversions between their values and normalised ones."""

from . import conversions as convert
from . import matter_color as color
from .capability_model import Invoke, MatterPath, Store, Toggle
from .conversions import COOLING_SETPOINT, HEATING_SETPOINT, SYSTEM_MODE
from .matter_values import Boolean, Member, Signed, Single, Unsigned

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .board import Attributes
    from .matter_values import ValueType

    Paths = tuple[MatterPath, ...]

_ON_OFF = 0x0006
_LEVEL = 0x0008
POWER_SOURCE = 0x002F
BRIDGED_INFORMATION = 0x0039
_SWITCH = 0x003B
_BOOLEAN_STATE = 0x0045
_SMOKE_CO_ALARM = 0x005C
_ELECTRICAL_POWER = 0x0090
_ELECTRICAL_ENERGY = 0x0091
_DOOR_LOCK = 0x0101
_WINDOW_COVERING = 0x0102
_THERMOSTAT = 0x0201
_FAN_CONTROL = 0x0202
_COLOR = 0x0300
_ILLUMINANCE = 0x0400
_TEMPERATURE = 0x0402
_HUMIDITY = 0x0405
_OCCUPANCY = 0x0406
_CARBON_DIOXIDE = 0x040D
_PM25 = 0x042A

REACHABLE = 0x0011
_FAN_MODE = 0x0000
_PERCENT_SETTING = 0x0002
_PERCENT_CURRENT = 0x0003
_MEASURED_VALUE = 0x0000
_MEASUREMENT_UNIT = 0x0008

# On/Off, Level and Thermostat also serve appliances, speakers and water heaters.
_LIGHTS = (0x0100, 0x0101, 0x010B, 0x010C, 0x010D, 0x0110)
_SWITCHES = (0x0103, 0x010A, 0x010F)
_FANS = (0x002B, 0x002D, 0x007A)
_ROOM_THERMOSTATS = (0x0072, 0x0301)

BOOL = Boolean()
_PERCENT = Unsigned(100)
_PERCENT_100THS = Unsigned(10_000)
_UP_TO_254 = Unsigned(254)
_UINT8 = Unsigned(0xFF)
_UINT16 = Unsigned(0xFFFF)
_INT16 = Signed(16)
_INT64 = Signed(64)

_XY = ((color.X, Unsigned(color.XY_MAXIMUM)), (color.Y, Unsigned(color.XY_MAXIMUM)))
_ANY_COLOR = (
    (color.SATURATION, _UP_TO_254),
    (color.HUE, _UP_TO_254),
    (color.ENHANCED_HUE, _UINT16),
    (color.ENHANCED_MODE, _UINT8),
) + _XY
# No transition, then an options mask and override that ask for "execute if off".
_AT_ONCE_EVEN_IF_OFF = (0, 1, 1)
_FAN_HIGH = 3  # The one running mode that every fan has.
# By MeasurementUnit. Between parts and mass there is no conversion without the air's density.
_IN_PPM = {0: 1, 1: 1e-3, 2: 1e-6}
_IN_MICROGRAMS = {3: 1e3, 4: 1, 5: 1e-3}
_PRESS_COUNT = Member(1, _UINT8)
_PRESSES = {1: "single", 2: "double", 3: "triple"}


def _one(
    cluster: int,
    attribute: int,
    value_type: "ValueType",
    read: "Callable[[Any], Any]",
    **more: "Any",
) -> "Paths":
    """A field that follows from one attribute."""
    decode = convert.from_one(attribute, read)
    return (MatterPath(cluster, ((attribute, value_type),), decode, **more),)


def _power(device_types: "tuple[int, ...]") -> "Paths":
    switch = Toggle(on=0x01, off=0x00)
    return _one(_ON_OFF, 0x0000, BOOL, bool, write=switch, device_types=device_types)


def _at_once(*values: int) -> "dict[int, int]":
    return dict(enumerate(values + _AT_ONCE_EVEN_IF_OFF))


def _color(name: str, features: int, command: int, encode: "Callable[[Any], Any]") -> "Paths":
    attributes, decode = (_XY, color.decode_xy) if name == "xy" else (_ANY_COLOR, color.decode)
    write = Invoke(command, lambda value: _at_once(*encode(value)))
    return (MatterPath(_COLOR, attributes, decode, write, features, _LIGHTS, name=name),)


def _press(command: int) -> "Paths":
    return (MatterPath(_WINDOW_COVERING, write=Invoke(command)),)


def _thermostat(attribute: int, value_type: "ValueType", read: "Any", **more: "Any") -> "Paths":
    return _one(_THERMOSTAT, attribute, value_type, read, device_types=_ROOM_THERMOSTATS, **more)


def _only_setpoint(name: str, feature: int, attribute: int) -> "Paths":
    write = Store(lambda degrees, expected: (attribute, round(degrees * 100)))
    return _thermostat(
        attribute, _INT16, convert.hundredths, write=write, features=feature, name=name
    )


def _encode_fan_power(on: bool, expected: "Attributes") -> "tuple[int, int]":
    return _FAN_MODE, (expected.get(_FAN_MODE) or _FAN_HIGH) if on else 0


def _decode_fan_speed(heard: "Attributes") -> "Any":
    """The setting is null while the fan chooses its own speed."""
    setting = heard[_PERCENT_SETTING]
    return heard[_PERCENT_CURRENT] if setting is None else setting


def _concentration(
    cluster: int, factors: "dict[int, float]", read: "Callable[[float], Any]"
) -> "Paths":
    def decode(heard: "Attributes") -> "Any":
        value, factor = heard[_MEASURED_VALUE], factors.get(heard[_MEASUREMENT_UNIT])
        return None if value is None or factor is None else read(value * factor)

    attributes = ((_MEASURED_VALUE, Single()), (_MEASUREMENT_UNIT, _UINT8))
    return (MatterPath(cluster, attributes, decode, features=0x01),)


def _thousandths(attribute: int, name: str = "") -> "Paths":
    return _one(_ELECTRICAL_POWER, attribute, _INT64, lambda value: value / 1000, name=name)


def _button(name: str, features: int, event: int, read: "Callable[[Any], Any]") -> "Paths":
    """`event` is the last that this sort of switch sends for a short press."""
    events = {0x02: lambda fields: "hold", 0x04: lambda fields: "long", event: read}
    return (MatterPath(_SWITCH, features=features, events=events, name=name),)


LIGHT_POWER = _power(_LIGHTS)
SWITCH_POWER = _power(_SWITCHES)
# Levels start at 1, to which a light switches off.
LEVEL = _one(
    _LEVEL,
    0x0000,
    _UP_TO_254,
    convert.percent,
    write=Invoke(0x04, lambda percent: _at_once(max(1, convert.level(percent)))),
    device_types=_LIGHTS,
)
COLOR_TEMPERATURE = _one(
    _COLOR,
    0x0007,
    _UINT16,
    convert.kelvin,
    write=Invoke(0x0A, lambda kelvin: _at_once(convert.mireds(kelvin))),
    features=0x10,
    device_types=_LIGHTS,
)
COLOR = (
    _color("enhanced", 0x03, 0x43, color.as_enhanced_hue)
    + _color("hue", 0x01, 0x06, color.as_hue)
    + _color("xy", 0x08, 0x07, color.as_xy)
)
SHOWS_WHITE = _one(_COLOR, 0x0008, _UINT8, convert.shows_white, device_types=_LIGHTS)

# Matter counts how far a cover is closed.
COVER_POSITION = _one(
    _WINDOW_COVERING,
    0x000E,
    _PERCENT_100THS,
    lambda closed: 100 - round(closed / 100),
    write=Invoke(0x05, lambda position: {0: (100 - position) * 100}),
    features=0x05,
)
COVER_OPEN = _press(0x00)
COVER_CLOSE = _press(0x01)
COVER_STOP = _press(0x02)
COVER_MOVING = _one(_WINDOW_COVERING, 0x000A, _UINT8, convert.is_moving)
COVER_OPENING = _one(_WINDOW_COVERING, 0x000A, _UINT8, convert.is_opening)
COVER_CALIBRATED = _one(_WINDOW_COVERING, 0x0007, _UINT8, convert.lowest_bit)

SETPOINT = (
    (
        MatterPath(
            _THERMOSTAT,
            ((HEATING_SETPOINT, _INT16), (COOLING_SETPOINT, _INT16), (SYSTEM_MODE, _UINT8)),
            convert.decode_setpoint,
            Store(convert.encode_setpoint),
            features=0x03,
            device_types=_ROOM_THERMOSTATS,
        ),
    )
    + _only_setpoint("heat", 0x01, HEATING_SETPOINT)
    + _only_setpoint("cool", 0x02, COOLING_SETPOINT)
)
THERMOSTAT_MODE = _thermostat(
    SYSTEM_MODE, _UINT8, convert.mode_name, write=Store(convert.encode_mode)
)
LOCAL_TEMPERATURE = _thermostat(0x0000, _INT16, convert.hundredths)

FAN_POWER = _power(_FANS) + _one(
    _FAN_CONTROL, _FAN_MODE, _UINT8, bool, write=Store(_encode_fan_power), name="mode"
)
FAN_SPEED = (
    MatterPath(
        _FAN_CONTROL,
        ((_PERCENT_SETTING, _PERCENT), (_PERCENT_CURRENT, _PERCENT)),
        _decode_fan_speed,
        Store(lambda percent, expected: (_PERCENT_SETTING, percent)),
        needs_power=True,
    ),
)

LOCKED = _one(
    _DOOR_LOCK, 0x0000, Unsigned(3), convert.is_locked, write=Toggle(on=0x00, off=0x01), timed=True
)

TEMPERATURE = _one(_TEMPERATURE, _MEASURED_VALUE, _INT16, convert.hundredths)
HUMIDITY = _one(_HUMIDITY, _MEASURED_VALUE, _PERCENT_100THS, convert.hundredths)
LUX = _one(_ILLUMINANCE, _MEASURED_VALUE, Unsigned(0xFFFE), convert.lux)
OCCUPIED = _one(_OCCUPANCY, 0x0000, _UINT8, convert.lowest_bit)
# True is "in contact", so closed, on the one, and "leak detected" on the other.
CONTACT_OPEN = _one(_BOOLEAN_STATE, 0x0000, BOOL, lambda shut: not shut, device_types=(0x0015,))
WET = _one(_BOOLEAN_STATE, 0x0000, BOOL, bool, device_types=(0x0043,))
# Normal, warning or critical.
SMOKE_ALARM = _one(_SMOKE_CO_ALARM, 0x0001, Unsigned(2), bool, features=0x01)
CO_ALARM = _one(_SMOKE_CO_ALARM, 0x0002, Unsigned(2), bool, features=0x02)
CO2 = _concentration(_CARBON_DIOXIDE, _IN_PPM, lambda ppm: round(ppm) if 0 <= ppm <= 1e6 else None)
PM25 = _concentration(_PM25, _IN_MICROGRAMS, convert.fine_dust)
BATTERY = _one(POWER_SOURCE, 0x000C, Unsigned(200), convert.battery_level, features=0x02)
GESTURE = (
    _button("multi", 0x12, 0x06, lambda fields: _PRESSES.get(_PRESS_COUNT.plain(fields)))
    + _button("release", 0x06, 0x03, lambda fields: "single")
    + _button("press", 0x02, 0x01, lambda fields: "single")
)

ACTIVE_POWER = _thousandths(0x0008)
VOLTAGE = _thousandths(0x0004) + _thousandths(0x000B, "rms")
CURRENT = _thousandths(0x0005) + _thousandths(0x000C, "rms")
ENERGY_TOTAL = _one(
    _ELECTRICAL_ENERGY,
    0x0001,
    Member(0, _INT64),
    lambda milliwatt_hours: round(milliwatt_hours / 1000) / 1000,
    features=0x05,
)
