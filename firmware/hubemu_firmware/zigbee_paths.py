"""Zigbee clusters, and the conversions between their values and normalised ones."""

from struct import pack

from . import conversions as convert
from . import matter_color
from .capability_model import Invoke, Store, Toggle, ZigbeePath
from .conversions import COOLING_SETPOINT, HEATING_SETPOINT, SYSTEM_MODE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .board import Attributes

_POWER_CONFIGURATION = 0x0001
_ON_OFF = 0x0006
_LEVEL = 0x0008
_MULTISTATE_INPUT = 0x0012
_DOOR_LOCK = 0x0101
_WINDOW_COVERING = 0x0102
_THERMOSTAT = 0x0201
FAN_CONTROL = 0x0202
_COLOR = 0x0300
_ILLUMINANCE = 0x0400
_TEMPERATURE = 0x0402
_HUMIDITY = 0x0405
_OCCUPANCY = 0x0406
_CARBON_DIOXIDE = 0x040D
_PM25 = 0x042A
IAS_ZONE = 0x0500
_METERING = 0x0702
_ELECTRICAL = 0x0B04

ZONE_TYPE = 0x0001
_ENHANCED_HUE = 0x4000
_SATURATION = 0x0001
_COLOR_CAPABILITIES = 0x400A
_MOTION_ZONE = 0x000D
_FAN_MODE, _FAN_SEQUENCE = 0x0000, 0x0001
_FAN_HIGH = 3
_ON_OR_AUTO = 4

_BOOL = 0x10
_MAP8 = 0x18
_MAP16 = 0x19
_UINT8 = 0x20
_UINT16 = 0x21
_UINT48 = 0x25
_INT16 = 0x29
_ENUM8 = 0x30
_FLOAT = 0x39

# No transition, then an options mask and override that ask for "execute if off".
_AT_ONCE_EVEN_IF_OFF = b"\x00\x00\x01\x01"
_GESTURES = {0: "hold", 1: "single", 2: "double", 3: "triple", 4: "long"}


class Way:
    """One of the paths that a field may take. Stored records hold its `name`.

    `fits` is given the cluster's attributes from the interview, which reads `asks` too.
    """

    def __init__(
        self,
        name: str,
        path: ZigbeePath,
        fits: "Callable[[Attributes], bool]" = lambda found: True,
        asks: "tuple[int, ...]" = (),
    ) -> None:
        self.name = name
        self.path = path
        self.fits = fits
        self.asks = asks


def ways_of(path: ZigbeePath) -> "tuple[Way, ...]":
    """The first that fits an endpoint counts."""
    return _WAYS.get(path) or (Way("", path),)


def _one(
    cluster: int,
    attribute: int,
    zcl_type: int,
    read: "Callable[[Any], Any]",
    write: "Invoke | Toggle | Store | None" = None,
) -> ZigbeePath:
    """A field that follows from one attribute."""
    return ZigbeePath(cluster, ((attribute, zcl_type),), convert.from_one(attribute, read), write)


def _scaled(cluster: int, attribute: int, zcl_type: int, multiplier: int) -> ZigbeePath:
    """A measurement whose multiplier and divisor are in two consecutive attributes."""

    def decode(heard: "Attributes") -> "Any":
        value = heard[attribute]
        if value is None:
            return None
        return value * (heard.get(multiplier) or 1) / (heard.get(multiplier + 1) or 1)

    return ZigbeePath(
        cluster, ((attribute, zcl_type),), decode, constants=(multiplier, multiplier + 1)
    )


def _press(command: int) -> ZigbeePath:
    return ZigbeePath(_WINDOW_COVERING, (), write=Invoke(command))


def _decode_color(heard: "Attributes") -> "dict[str, int] | None":
    hue, saturation = heard[_ENHANCED_HUE], heard[_SATURATION]
    if hue is None or saturation is None:
        return None
    return {"h": convert.hue_degrees(hue), "s": convert.percent(saturation)}


def _encode_color(color: "dict[str, float]") -> bytes:
    hue = convert.enhanced_hue(color["h"])
    return pack("<HB", hue, convert.level(color["s"])) + _AT_ONCE_EVEN_IF_OFF


def _color_way(name: str, path: ZigbeePath, capability: int) -> Way:
    """A lamp may have the attributes of a mode that it cannot show. Old ones do not say."""

    def fits(found: "Attributes") -> bool:
        bits = found.get(_COLOR_CAPABILITIES)
        return type(bits) is not int or bool(bits & capability)

    return Way(name, path, fits, (_COLOR_CAPABILITIES,))


def _fan_mode_way(read: "Callable[[int], Any]", mode_for: "Callable[[Any, int], int]") -> Way:
    """`mode_for` also gets the present mode. A furnace's blower has neither off nor speeds."""
    write = Store(lambda value, known: (_FAN_MODE, mode_for(value, known.get(_FAN_MODE) or 0)))
    path = _one(FAN_CONTROL, _FAN_MODE, _ENUM8, read, write)
    return Way(
        "mode", path, lambda found: found.get(_FAN_SEQUENCE) != _ON_OR_AUTO, (_FAN_SEQUENCE,)
    )


def _like(path: ZigbeePath) -> ZigbeePath:
    """The same place, for a field that has other ways besides."""
    return ZigbeePath(path.cluster, path.attributes, path.decode, path.write)


POWER = _one(_ON_OFF, 0x0000, _BOOL, bool, Toggle(on=0x01, off=0x00))
LEVEL = _one(
    _LEVEL,
    0x0000,
    _UINT8,
    convert.percent,
    Invoke(0x04, lambda percent: pack("<BH", convert.level(percent), 0)),
)
FAN_POWER, FAN_SPEED = _like(POWER), _like(LEVEL)
COLOR_TEMPERATURE = _one(
    _COLOR,
    0x0007,
    _UINT16,
    convert.kelvin,
    Invoke(0x0A, lambda kelvin: pack("<H", convert.mireds(kelvin)) + _AT_ONCE_EVEN_IF_OFF),
)
COLOR = ZigbeePath(
    _COLOR,
    ((_ENHANCED_HUE, _UINT16), (_SATURATION, _UINT8)),
    _decode_color,
    Invoke(0x43, _encode_color),
)
_HUE_COLOR = ZigbeePath(
    _COLOR,
    ((matter_color.HUE, _UINT8), (_SATURATION, _UINT8)),
    lambda heard: matter_color.decode(
        {each: heard[each] for each in (matter_color.HUE, _SATURATION)}
    ),
    Invoke(0x06, lambda color: pack("<BB", *matter_color.as_hue(color)) + _AT_ONCE_EVEN_IF_OFF),
)
_XY_COLOR = ZigbeePath(
    _COLOR,
    ((matter_color.X, _UINT16), (matter_color.Y, _UINT16)),
    matter_color.decode_xy,
    Invoke(0x07, lambda color: pack("<HH", *matter_color.as_xy(color)) + _AT_ONCE_EVEN_IF_OFF),
)
SHOWS_WHITE = _one(_COLOR, 0x0008, _ENUM8, convert.shows_white)

# Zigbee counts how far a cover is closed.
COVER_POSITION = _one(
    _WINDOW_COVERING,
    0x0008,
    _UINT8,
    lambda closed: 100 - closed if closed <= 100 else None,
    Invoke(0x05, lambda position: pack("B", 100 - position)),
)
COVER_OPEN = _press(0x00)
COVER_CLOSE = _press(0x01)
COVER_STOP = _press(0x02)
COVER_MOVING = _one(_WINDOW_COVERING, 0x000A, _MAP8, convert.is_moving)
COVER_OPENING = _one(_WINDOW_COVERING, 0x000A, _MAP8, convert.is_opening)
COVER_CALIBRATED = _one(_WINDOW_COVERING, 0x0007, _MAP8, convert.lowest_bit)

SETPOINT = ZigbeePath(
    _THERMOSTAT,
    ((HEATING_SETPOINT, _INT16), (COOLING_SETPOINT, _INT16), (SYSTEM_MODE, _ENUM8)),
    convert.decode_setpoint,
    Store(convert.encode_setpoint),
)
THERMOSTAT_MODE = _one(
    _THERMOSTAT, SYSTEM_MODE, _ENUM8, convert.mode_name, Store(convert.encode_mode)
)
LOCAL_TEMPERATURE = _one(_THERMOSTAT, 0x0000, _INT16, convert.hundredths)

LOCKED = _one(_DOOR_LOCK, 0x0000, _ENUM8, convert.is_locked, Toggle(on=0x00, off=0x01))

TEMPERATURE = _one(_TEMPERATURE, 0x0000, _INT16, convert.hundredths)
HUMIDITY = _one(_HUMIDITY, 0x0000, _UINT16, convert.hundredths)
LUX = _one(_ILLUMINANCE, 0x0000, _UINT16, convert.lux)
OCCUPIED = _one(_OCCUPANCY, 0x0000, _MAP8, convert.lowest_bit)
ZONE_ALARM = _one(IAS_ZONE, 0x0002, _MAP16, lambda status: status & 3 != 0)
CO2 = _one(
    _CARBON_DIOXIDE,
    0x0000,
    _FLOAT,
    lambda part: round(part * 1_000_000) if 0 <= part <= 1 else None,
)
PM25 = _one(_PM25, 0x0000, _FLOAT, convert.fine_dust)
BATTERY = _one(_POWER_CONFIGURATION, 0x0021, _UINT8, convert.battery_level)
GESTURE = _one(_MULTISTATE_INPUT, 0x0055, _UINT16, _GESTURES.get)

ACTIVE_POWER = _scaled(_ELECTRICAL, 0x050B, _INT16, multiplier=0x0604)
VOLTAGE = _scaled(_ELECTRICAL, 0x0505, _UINT16, multiplier=0x0600)
CURRENT = _scaled(_ELECTRICAL, 0x0508, _UINT16, multiplier=0x0602)
ENERGY_TOTAL = _scaled(_METERING, 0x0000, _UINT48, multiplier=0x0301)

_WAYS = {
    COLOR: (
        _color_way("", COLOR, 0x02),
        _color_way("hue", _HUE_COLOR, 0x01),
        _color_way("xy", _XY_COLOR, 0x08),
    ),
    COLOR_TEMPERATURE: (_color_way("", COLOR_TEMPERATURE, 0x10),),
    FAN_POWER: (
        Way("", FAN_POWER),
        _fan_mode_way(bool, lambda on, mode: (mode or _FAN_HIGH) if on else 0),
    ),
    FAN_SPEED: (
        Way("", FAN_SPEED),
        # The modes above high, such as auto, do not tell the speed.
        _fan_mode_way(
            lambda mode: mode * 100 // _FAN_HIGH if mode <= _FAN_HIGH else None,
            lambda percent, _: (percent * _FAN_HIGH + 99) // 100,
        ),
    ),
    OCCUPIED: (
        Way("", OCCUPIED),
        Way("zone", ZONE_ALARM, lambda found: found.get(ZONE_TYPE) == _MOTION_ZONE),
    ),
}
