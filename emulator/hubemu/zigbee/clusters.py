"""The clusters that emulated devices serve, as views of their bodies."""

import struct
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..home import conversions as units
from ..home.kinds import GESTURES
from . import groups, zcl
from .wire import unpack

if TYPE_CHECKING:
    from .node import Node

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
    read: Callable[["Node"], Any]
    write: Callable[["Node", Any], None] | None = None
    reportable: bool = True


class Cluster(NamedTuple):
    attributes: Mapping[int, Attribute]
    # Each may give the body of a response, which has the command's own number.
    commands: Mapping[int, Callable[["Node", bytes], bytes | None]] = {}


class Profile(NamedTuple):
    device_type: int
    clusters: Mapping[int, Cluster]


def _fixed(zcl_type: int, value: Any) -> Attribute:
    return Attribute(zcl_type, lambda node: value, reportable=False)


def _unreportable(attributes: Mapping[int, Attribute]) -> dict[int, Attribute]:
    return {number: each._replace(reportable=False) for number, each in attributes.items()}


def shows(
    zcl_type: int,
    capability: str,
    key: str,
    convert: Callable[[Any], Any],
    write: Callable[["Node", Any], None] | None = None,
) -> Attribute:
    def read(node: "Node") -> Any:
        value = node.body.reading(capability, key)
        return None if value is None else convert(value)

    return Attribute(zcl_type, read, write)


def _does(capability: str, key: str, value: Any = None) -> Callable[["Node", bytes], None]:
    return lambda node, payload: node.body.command(capability, key, value)


def _within(value: int | None, lowest: int, highest: int) -> int:
    if value is None or not lowest <= value <= highest:
        raise InvalidValue
    return value


def _on_off(capability: str) -> Cluster:
    def toggle(node: "Node", payload: bytes) -> None:
        node.body.command(capability, "power", not node.body.state[capability]["power"])

    return Cluster(
        {0x0000: shows(zcl.BOOL, capability, "power", int)},
        {
            0x00: _does(capability, "power", False),
            0x01: _does(capability, "power", True),
            0x02: toggle,
        },
    )


def _level(capability: str, key: str) -> Cluster:
    def move_with_on_off(node: "Node", payload: bytes) -> None:
        level = _within(unpack(_BYTE, payload)[0], 0, 254)
        node.body.command(capability, key, units.to_percent(level))

    current = shows(zcl.UINT8, capability, key, units.to_level)
    return Cluster({0x0000: current}, {0x04: move_with_on_off})


def _move_to_temperature(node: "Node", payload: bytes) -> None:
    mireds = min(max(unpack(_WORD, payload)[0], units.COLDEST_MIREDS), units.WARMEST_MIREDS)
    node.body.command("light", "colorTemp", units.to_kelvin(mireds))


def _move_to_color(command: int, full_circle: int) -> Callable[["Node", bytes], None]:
    def move(node: "Node", payload: bytes) -> None:
        hue, saturation = unpack(_HUE_AND_SATURATION[command], payload)
        degrees = units.to_degrees(_within(hue, 0, full_circle), full_circle)
        percent = units.to_percent(_within(saturation, 0, 254))
        node.body.command("light", "color", {"h": degrees, "s": percent})

    return move


def _go_to_lift(node: "Node", payload: bytes) -> None:
    closed = _within(unpack(_BYTE, payload)[0], 0, 100)
    node.body.command("cover", "position", 100 - closed)


def _write_setpoint(node: "Node", value: int | None) -> None:
    degrees = _within(value, units.LOWEST_SETPOINT, units.HIGHEST_SETPOINT) / 100
    node.body.command("thermostat", "setpoint", degrees)


def _write_mode(node: "Node", value: int | None) -> None:
    names = [name for name, number in units.SYSTEM_MODES.items() if number == value]
    if not names:
        raise InvalidValue
    node.body.command("thermostat", "mode", names[0])


def _fan_mode(node: "Node") -> int:
    fan = node.body.state["fan"]
    return max(1, units.to_fan_mode(fan["speed"])) if fan["power"] else 0


def _write_fan_mode(node: "Node", value: int | None) -> None:
    mode = _within(value, units.FAN_OFF, units.FAN_ON)
    if mode in (units.FAN_OFF, units.FAN_ON):
        node.body.command("fan", "power", mode == units.FAN_ON)
    else:
        node.body.command("fan", "speed", units.to_fan_speed(mode))


def _enroll(node: "Node", payload: bytes) -> None:
    node.memory["enrolled"] = unpack(_BYTE, payload)[0] == zcl.SUCCESS
    seconds = _SUPERVISION_S if node.memory["enrolled"] else zcl.STOP_REPORTING
    node.reporter.configure(zcl.IAS_ZONE, zcl.Reporting(zcl.ZONE_STATUS, zcl.MAP16, 0, seconds))


def _zone(zone_type: int, capability: str, key: str) -> Cluster:
    attributes = {
        0x0000: Attribute(zcl.ENUM8, lambda node: int(node.memory["enrolled"])),
        0x0001: _fixed(zcl.ENUM16, zone_type),
        zcl.ZONE_STATUS: shows(zcl.MAP16, capability, key, int),
        zcl.CIE_ADDRESS: Attribute(
            zcl.EUI64,
            lambda node: node.memory["cie_address"],
            lambda node, value: node.memory.update(cie_address=value),
        ),
    }
    return Cluster(_unreportable(attributes), {zcl.ZONE_ENROLL_RESPONSE: _enroll})


def _measurement(
    zcl_type: int, capability: str, key: str, convert: Callable[[Any], Any]
) -> Cluster:
    return Cluster({0x0000: shows(zcl_type, capability, key, convert)})


_IDENTITY = _unreportable(
    {
        0x0000: _fixed(zcl.UINT8, 8),
        0x0004: _fixed(zcl.STRING, "hubemu"),
        0x0005: Attribute(zcl.STRING, lambda node: node.body.kind),
        0x0007: Attribute(zcl.ENUM8, lambda node: 3 if node.sleepy else 1),
    }
)
_GROUPS = {zcl.GROUPS: Cluster({0x0000: _fixed(zcl.MAP8, 0)}, groups.COMMANDS)}
BATTERY = {0x0001: Cluster({0x0021: shows(zcl.UINT8, "battery", "level", units.times(2))})}
_SWITCH = _GROUPS | {0x0006: _on_off("switch")}
_DIMMABLE = _GROUPS | {0x0006: _on_off("light"), 0x0008: _level("light", "brightness")}
_COLOR_MODE = Attribute(zcl.ENUM8, lambda node: 0 if node.body.inner.get("shows_color") else 2)
_COLOR = Cluster(
    {
        0x0000: shows(zcl.UINT8, "light", "color", lambda color: units.to_hue(color["h"])),
        0x0001: shows(zcl.UINT8, "light", "color", lambda color: units.to_scale(color["s"])),
        0x0007: shows(zcl.UINT16, "light", "colorTemp", units.to_mireds),
        0x0008: _COLOR_MODE,
        0x4000: shows(
            zcl.UINT16, "light", "color", lambda color: units.to_enhanced_hue(color["h"])
        ),
        0x400A: _fixed(zcl.MAP16, 0b10011),
        0x400B: _fixed(zcl.UINT16, units.COLDEST_MIREDS),
        0x400C: _fixed(zcl.UINT16, units.WARMEST_MIREDS),
    },
    {
        0x06: _move_to_color(0x06, 254),
        0x0A: _move_to_temperature,
        0x43: _move_to_color(0x43, 2**16),
    },
)
_METERING = Cluster(
    {
        0x0000: shows(zcl.UINT48, "energy", "total", lambda kwh: round(kwh * 1000) % (2**48 - 1)),
        0x0300: _fixed(zcl.ENUM8, 0),
        0x0301: _fixed(zcl.UINT24, 1),
        0x0302: _fixed(zcl.UINT24, 1000),
    }
)
_ELECTRICAL = Cluster(
    {
        0x0000: _fixed(zcl.MAP32, 0b1001),
        0x0505: shows(zcl.UINT16, "energy", "voltage", units.times(10)),
        0x0508: shows(zcl.UINT16, "energy", "current", units.times(1000)),
        0x050B: shows(zcl.INT16, "energy", "power", units.times(10)),
        **{0x0600 + i: _fixed(zcl.UINT16, n) for i, n in enumerate((1, 10, 1, 1000, 1, 10))},
    }
)
_COVERING = Cluster(
    {
        0x0000: _fixed(zcl.ENUM8, 0),
        0x0007: shows(zcl.MAP8, "cover", "calibrated", lambda operational: 0b1010 | operational),
        0x0008: shows(zcl.UINT8, "cover", "position", lambda position: 100 - position),
        0x000A: Attribute(zcl.MAP8, lambda node: units.cover_motion(node.body)),
    },
    {
        0x00: _does("cover", "open"),
        0x01: _does("cover", "close"),
        0x02: _does("cover", "stop"),
        0x05: _go_to_lift,
    },
)
_LOCK = Cluster(
    {
        0x0000: Attribute(zcl.ENUM8, lambda node: units.lock_state(node.body)),
        0x0001: _fixed(zcl.ENUM8, 0),
        0x0002: _fixed(zcl.BOOL, 1),
    },
    {0x00: _does("lock", "locked", True), 0x01: _does("lock", "locked", False)},
)
_SETPOINT = shows(zcl.INT16, "thermostat", "setpoint", units.times(100), _write_setpoint)
_THERMOSTAT = Cluster(
    {
        0x0000: shows(zcl.INT16, "thermostat", "temperature", units.times(100)),
        0x0011: _SETPOINT,
        0x0012: _SETPOINT,
        0x0015: _fixed(zcl.INT16, units.LOWEST_SETPOINT),
        0x0016: _fixed(zcl.INT16, units.HIGHEST_SETPOINT),
        0x001B: _fixed(zcl.ENUM8, 4),
        0x001C: shows(zcl.ENUM8, "thermostat", "mode", units.SYSTEM_MODES.get, _write_mode),
    }
)
_FAN = Cluster(
    {0x0000: Attribute(zcl.ENUM8, _fan_mode, _write_fan_mode), 0x0001: _fixed(zcl.ENUM8, 0)}
)
_ILLUMINANCE = _measurement(zcl.UINT16, "sensor.illuminance", "lux", units.to_illuminance)
_CLIMATE = {
    0x0402: _measurement(zcl.INT16, "sensor.temperature", "value", units.times(100)),
    0x0405: _measurement(zcl.UINT16, "sensor.humidity", "value", units.times(100)),
}
_AIR_QUALITY = {
    0x040D: _measurement(zcl.FLOAT, "sensor.air_quality", "co2", lambda ppm: ppm / 1e6),
    0x042A: _measurement(zcl.FLOAT, "sensor.air_quality", "pm25", float),
}
_OCCUPANCY = _measurement(zcl.MAP8, "sensor.motion", "detected", int)
_GESTURE = Cluster({PRESENT_VALUE: shows(zcl.UINT16, "button", "gesture", GESTURES.index)})


def profile(device_type: int, *parts: Mapping[int, Cluster]) -> Profile:
    clusters = {0x0000: Cluster(_IDENTITY)}
    for part in parts:
        clusters.update(part)
    return Profile(device_type, dict(sorted(clusters.items())))


PROFILES = {
    "light": profile(0x0101, _DIMMABLE),
    "color-light": profile(0x010D, _DIMMABLE, {0x0300: _COLOR}),
    "switch": profile(0x0002, _SWITCH),
    "plug": profile(0x0051, _SWITCH, {0x0702: _METERING, 0x0B04: _ELECTRICAL}),
    "cover": profile(0x0202, _GROUPS, {0x0102: _COVERING}),
    "lock": profile(0x000A, BATTERY, {DOOR_LOCK: _LOCK}),
    "thermostat": profile(0x0301, {0x0201: _THERMOSTAT}),
    "fan": profile(
        0x0003, _GROUPS, {0x0006: _on_off("fan"), 0x0008: _level("fan", "speed"), 0x0202: _FAN}
    ),
    "contact": profile(0x0402, BATTERY, {zcl.IAS_ZONE: _zone(0x15, "sensor.contact", "open")}),
    "motion": profile(0x0107, BATTERY, {0x0400: _ILLUMINANCE, 0x0406: _OCCUPANCY}),
    "climate": profile(0x0302, BATTERY, _CLIMATE),
    "leak": profile(0x0402, BATTERY, {zcl.IAS_ZONE: _zone(0x2A, "sensor.leak", "wet")}),
    "smoke": profile(0x0402, BATTERY, {zcl.IAS_ZONE: _zone(0x28, "sensor.smoke", "alarm")}),
    "air-quality": profile(0x000C, _AIR_QUALITY),
    "button": profile(0x000C, BATTERY, {MULTISTATE_INPUT: _GESTURE}),
}
