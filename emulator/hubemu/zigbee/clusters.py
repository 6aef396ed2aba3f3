"""The clusters that emulated devices serve, as views of their bodies."""

import struct
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..home import conversions as units
from ..home.kinds import GESTURES
from . import groups, zcl
from .wire import HOME_AUTOMATION_PROFILE, unpack

if TYPE_CHECKING:
    from .application import Application

MULTISTATE_INPUT, PRESENT_VALUE = 0x0012, 0x0055
DOOR_LOCK = 0x0101

# An enrolled zone tells its status this often, as well as on each change.
_SUPERVISION_S = 3600
_BYTE = struct.Struct("<B")
_WORD = struct.Struct("<H")
_HUE_AND_SATURATION = {0x06: struct.Struct("<BB"), 0x43: struct.Struct("<HB")}


class InvalidValue(Exception):
    pass


class Attribute(NamedTuple):
    type: int
    read: Callable[["Application"], Any]
    write: Callable[["Application", Any], None] | None = None
    reportable: bool = True


class Cluster(NamedTuple):
    attributes: Mapping[int, Attribute]
    # Each may give the body of a response, which has the command's own number.
    commands: Mapping[int, Callable[["Application", bytes], bytes | None]] = {}
    # Those of the attributes that a request with a manufacturer code reaches, if it takes any.
    vendors: frozenset[int] | None = None


class Profile(NamedTuple):
    device_type: int
    clusters: Mapping[int, Cluster]
    clients: Mapping[int, Cluster] = {}
    profile_id: int = HOME_AUTOMATION_PROFILE


def fixed(zcl_type: int, value: Any) -> Attribute:
    return Attribute(zcl_type, lambda app: value, reportable=False)


def _unreportable(attributes: Mapping[int, Attribute]) -> dict[int, Attribute]:
    return {number: each._replace(reportable=False) for number, each in attributes.items()}


def shows(
    zcl_type: int,
    capability: str,
    key: str,
    convert: Callable[[Any], Any],
    write: Callable[["Application", Any], None] | None = None,
) -> Attribute:
    def read(app: "Application") -> Any:
        value = app.body.reading(capability, key)
        return None if value is None else convert(value)

    return Attribute(zcl_type, read, write)


def _does(capability: str, key: str, value: Any = None) -> Callable[["Application", bytes], None]:
    return lambda app, payload: app.body.command(capability, key, value)


def within(value: int | None, lowest: int, highest: int) -> int:
    if value is None or not lowest <= value <= highest:
        raise InvalidValue
    return value


def on_off(capability: str) -> Cluster:
    def toggle(app: "Application", payload: bytes) -> None:
        app.body.command(capability, "power", not app.body.state[capability]["power"])

    return Cluster(
        {0x0000: shows(zcl.BOOL, capability, "power", int)},
        {
            0x00: _does(capability, "power", False),
            0x01: _does(capability, "power", True),
            0x02: toggle,
        },
    )


def level_of(capability: str, key: str) -> Cluster:
    def percent(payload: bytes) -> int:
        return units.to_percent(within(unpack(_BYTE, payload)[0], 0, 254))

    def move(app: "Application", payload: bytes) -> None:
        app.body.adjust(capability, key, percent(payload))

    def move_with_on_off(app: "Application", payload: bytes) -> None:
        app.body.command(capability, key, percent(payload))

    current = shows(zcl.UINT8, capability, key, units.to_level)
    return Cluster({0x0000: current}, {0x00: move, 0x04: move_with_on_off})


def _move_to_temperature(app: "Application", payload: bytes) -> None:
    warmest, coldest = map(units.to_mireds, app.body.quantities["light"]["colorTemp"].limits)
    mireds = min(max(unpack(_WORD, payload)[0], coldest), warmest)
    app.body.command("light", "colorTemp", units.to_kelvin(mireds))


def _move_to_color(command: int, full_circle: int) -> Callable[["Application", bytes], None]:
    def move(app: "Application", payload: bytes) -> None:
        hue, saturation = unpack(_HUE_AND_SATURATION[command], payload)
        degrees = units.to_degrees(within(hue, 0, full_circle), full_circle)
        percent = units.to_percent(within(saturation, 0, 254))
        app.body.command("light", "color", {"h": degrees, "s": percent})

    return move


def _go_to_lift(app: "Application", payload: bytes) -> None:
    closed = within(unpack(_BYTE, payload)[0], 0, 100)
    app.body.command("cover", "position", 100 - closed)


def _write_setpoint(app: "Application", value: int | None) -> None:
    lowest, highest = map(units.times(100), app.body.quantities["thermostat"]["setpoint"].limits)
    degrees = within(value, lowest, highest) / 100
    app.body.command("thermostat", "setpoint", degrees)


def _write_mode(app: "Application", value: int | None) -> None:
    choices = app.body.quantities["thermostat"]["mode"].choices
    names = [name for name in choices if units.SYSTEM_MODES[name] == value]
    if not names:
        raise InvalidValue
    app.body.command("thermostat", "mode", names[0])


def _fan_mode(app: "Application") -> int:
    fan = app.body.state["fan"]
    return max(1, units.to_fan_mode(fan["speed"])) if fan["power"] else 0


def _write_fan_mode(app: "Application", value: int | None) -> None:
    mode = within(value, units.FAN_OFF, units.FAN_ON)
    if mode in (units.FAN_OFF, units.FAN_ON):
        app.body.command("fan", "power", mode == units.FAN_ON)
    else:
        app.body.command("fan", "speed", units.to_fan_speed(mode))


def _enroll(app: "Application", payload: bytes) -> None:
    app.memory["enrolled"] = unpack(_BYTE, payload)[0] == zcl.SUCCESS
    seconds = _SUPERVISION_S if app.memory["enrolled"] else zcl.STOP_REPORTING
    app.reporter.configure(zcl.IAS_ZONE, zcl.Reporting(zcl.ZONE_STATUS, zcl.MAP16, 0, seconds))


def alarm_zone(zone_type: int, capability: str, key: str) -> Cluster:
    attributes = {
        0x0000: Attribute(zcl.ENUM8, lambda app: int(app.memory["enrolled"])),
        0x0001: fixed(zcl.ENUM16, zone_type),
        zcl.ZONE_STATUS: shows(zcl.MAP16, capability, key, int),
        zcl.CIE_ADDRESS: Attribute(
            zcl.EUI64,
            lambda app: app.memory["cie_address"],
            lambda app, value: app.memory.update(cie_address=value),
        ),
    }
    return Cluster(_unreportable(attributes), {zcl.ZONE_ENROLL_RESPONSE: _enroll})


def _measurement(
    zcl_type: int, capability: str, key: str, convert: Callable[[Any], Any]
) -> Cluster:
    return Cluster({0x0000: shows(zcl_type, capability, key, convert)})


_IDENTITY = _unreportable(
    {
        0x0000: fixed(zcl.UINT8, 8),
        0x0004: fixed(zcl.STRING, "hubemu"),
        0x0005: Attribute(zcl.STRING, lambda app: app.body.kind),
        0x0007: Attribute(zcl.ENUM8, lambda app: 3 if app.node.sleepy else 1),
    }
)
GROUPS = {zcl.GROUPS: Cluster({0x0000: fixed(zcl.MAP8, 0)}, groups.COMMANDS)}
BATTERY = {0x0001: Cluster({0x0021: shows(zcl.UINT8, "battery", "level", units.times(2))})}
_SWITCH = GROUPS | {0x0006: on_off("switch")}
_DIMMABLE = GROUPS | {0x0006: on_off("light"), 0x0008: level_of("light", "brightness")}
_COLOR_MODE = Attribute(zcl.ENUM8, lambda app: 0 if app.body.inner.get("shows_color") else 2)
COLOR = Cluster(
    {
        0x0000: shows(zcl.UINT8, "light", "color", lambda color: units.to_hue(color["h"])),
        0x0001: shows(zcl.UINT8, "light", "color", lambda color: units.to_scale(color["s"])),
        0x0007: shows(zcl.UINT16, "light", "colorTemp", units.to_mireds),
        0x0008: _COLOR_MODE,
        0x4000: shows(
            zcl.UINT16, "light", "color", lambda color: units.to_enhanced_hue(color["h"])
        ),
        0x400A: fixed(zcl.MAP16, 0b10011),
        0x400B: fixed(zcl.UINT16, units.COLDEST_MIREDS),
        0x400C: fixed(zcl.UINT16, units.WARMEST_MIREDS),
    },
    {
        0x06: _move_to_color(0x06, 254),
        0x0A: _move_to_temperature,
        0x43: _move_to_color(0x43, 2**16),
    },
)
METERING = Cluster(
    {
        0x0000: shows(zcl.UINT48, "energy", "total", lambda kwh: round(kwh * 1000) % (2**48 - 1)),
        0x0300: fixed(zcl.ENUM8, 0),
        0x0301: fixed(zcl.UINT24, 1),
        0x0302: fixed(zcl.UINT24, 1000),
    }
)
ELECTRICAL = Cluster(
    {
        0x0000: fixed(zcl.MAP32, 0b1001),
        0x0505: shows(zcl.UINT16, "energy", "voltage", units.times(10)),
        0x0508: shows(zcl.UINT16, "energy", "current", units.times(1000)),
        0x050B: shows(zcl.INT16, "energy", "power", units.times(10)),
        **{0x0600 + i: fixed(zcl.UINT16, n) for i, n in enumerate((1, 10, 1, 1000, 1, 10))},
    }
)
COVERING = Cluster(
    {
        0x0000: fixed(zcl.ENUM8, 0),
        0x0007: shows(zcl.MAP8, "cover", "calibrated", lambda operational: 0b1010 | operational),
        0x0008: shows(zcl.UINT8, "cover", "position", lambda position: 100 - position),
        0x000A: Attribute(zcl.MAP8, lambda app: units.cover_motion(app.body)),
    },
    {
        0x00: _does("cover", "open"),
        0x01: _does("cover", "close"),
        0x02: _does("cover", "stop"),
        0x05: _go_to_lift,
    },
)
LOCK = Cluster(
    {
        0x0000: Attribute(zcl.ENUM8, lambda app: units.lock_state(app.body)),
        0x0001: fixed(zcl.ENUM8, 0),
        0x0002: fixed(zcl.BOOL, 1),
    },
    {0x00: _does("lock", "locked", True), 0x01: _does("lock", "locked", False)},
)
_SETPOINT = shows(zcl.INT16, "thermostat", "setpoint", units.times(100), _write_setpoint)
THERMOSTAT = Cluster(
    {
        0x0000: shows(zcl.INT16, "thermostat", "temperature", units.times(100)),
        0x0011: _SETPOINT,
        0x0012: _SETPOINT,
        0x0015: fixed(zcl.INT16, units.LOWEST_SETPOINT),
        0x0016: fixed(zcl.INT16, units.HIGHEST_SETPOINT),
        0x001B: fixed(zcl.ENUM8, 4),
        0x001C: shows(zcl.ENUM8, "thermostat", "mode", units.SYSTEM_MODES.get, _write_mode),
    }
)
FAN = Cluster(
    {0x0000: Attribute(zcl.ENUM8, _fan_mode, _write_fan_mode), 0x0001: fixed(zcl.ENUM8, 0)}
)
ILLUMINANCE = _measurement(zcl.UINT16, "sensor.illuminance", "lux", units.to_illuminance)
CLIMATE = {
    0x0402: _measurement(zcl.INT16, "sensor.temperature", "value", units.times(100)),
    0x0405: _measurement(zcl.UINT16, "sensor.humidity", "value", units.times(100)),
}
AIR_QUALITY = {
    0x040D: _measurement(zcl.FLOAT, "sensor.air_quality", "co2", lambda ppm: ppm / 1e6),
    0x042A: _measurement(zcl.FLOAT, "sensor.air_quality", "pm25", float),
}
OCCUPANCY = _measurement(zcl.MAP8, "sensor.motion", "detected", int)
GESTURE = Cluster({PRESENT_VALUE: shows(zcl.UINT16, "button", "gesture", GESTURES.index)})


def profile(device_type: int, *parts: Mapping[int, Cluster]) -> Profile:
    clusters = {0x0000: Cluster(_IDENTITY)}
    for part in parts:
        clusters.update(part)
    return Profile(device_type, dict(sorted(clusters.items())))


PROFILES = {
    "light": profile(0x0101, _DIMMABLE),
    "color-light": profile(0x010D, _DIMMABLE, {0x0300: COLOR}),
    "switch": profile(0x0002, _SWITCH),
    "plug": profile(0x0051, _SWITCH, {0x0702: METERING, 0x0B04: ELECTRICAL}),
    "cover": profile(0x0202, GROUPS, {0x0102: COVERING}),
    "lock": profile(0x000A, BATTERY, {DOOR_LOCK: LOCK}),
    "thermostat": profile(0x0301, {0x0201: THERMOSTAT}),
    "fan": profile(
        0x0003, GROUPS, {0x0006: on_off("fan"), 0x0008: level_of("fan", "speed"), 0x0202: FAN}
    ),
    "contact": profile(0x0402, BATTERY, {zcl.IAS_ZONE: alarm_zone(0x15, "sensor.contact", "open")}),
    "motion": profile(0x0107, BATTERY, {0x0400: ILLUMINANCE, 0x0406: OCCUPANCY}),
    "climate": profile(0x0302, BATTERY, CLIMATE),
    "leak": profile(0x0402, BATTERY, {zcl.IAS_ZONE: alarm_zone(0x2A, "sensor.leak", "wet")}),
    "smoke": profile(0x0402, BATTERY, {zcl.IAS_ZONE: alarm_zone(0x28, "sensor.smoke", "alarm")}),
    "air-quality": profile(0x000C, AIR_QUALITY),
    "button": profile(0x000C, BATTERY, {MULTISTATE_INPUT: GESTURE}),
}
