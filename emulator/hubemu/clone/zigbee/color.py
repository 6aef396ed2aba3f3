"""The Color cluster of a real lamp, which has any of four ways to be told its colour."""

import struct
from typing import TYPE_CHECKING

from ...home import conversions as units
from ...home.chromaticity import from_xy, to_xy
from ...zigbee import clusters, zcl
from ...zigbee.clusters import Attribute, Cluster, shows, within
from ...zigbee.interview import modern_type
from ...zigbee.wire import unpack
from .anatomy import Anatomy

if TYPE_CHECKING:
    from ...zigbee.application import Application

COLOR = 0x0300
CAPABILITIES, COLDEST, WARMEST = 0x400A, 0x400B, 0x400C
BY_HUE, BY_ENHANCED_HUE, BY_XY, BY_TEMPERATURE = 0x01, 0x02, 0x08, 0x10
ANY_MIREDS = range(25, 1001)

_HUE, _SATURATION, _X, _Y, _MIREDS, _MODE = 0x0000, 0x0001, 0x0003, 0x0004, 0x0007, 0x0008
_ENHANCED_HUE, _ENHANCED_MODE = 0x4000, 0x4001
_HUE_MODE, _XY_MODE, _TEMPERATURE_MODE = 0, 1, 2
_MOVE_TO_XY = 0x07
_LAST_COORDINATE = 0xFEFF
_XY = struct.Struct("<HH")
# By capability, its attributes and its command.
_WAYS = {
    BY_HUE: ((_HUE, _SATURATION), 0x06),
    BY_ENHANCED_HUE: ((_ENHANCED_HUE, _SATURATION), 0x43),
    BY_XY: ((_X, _Y), _MOVE_TO_XY),
}
_BY_DEVICE_TYPE = {0x0102: BY_XY, 0x010C: BY_TEMPERATURE, 0x010D: BY_XY | BY_TEMPERATURE}


def add_color(found: Anatomy) -> None:
    able = int(found.seen(COLOR, CAPABILITIES) or _likely_capabilities(found))
    if not found.was_seen(COLOR, CAPABILITIES):
        found.show(COLOR, CAPABILITIES, clusters.fixed(zcl.MAP16, able))
    has_color = bool(able & (BY_HUE | BY_ENHANCED_HUE | BY_XY))
    mode = found.seen(COLOR, _MODE, _TEMPERATURE_MODE if able & BY_TEMPERATURE else _XY_MODE)
    if able & BY_TEMPERATURE:
        _add_temperature(found)
    if has_color:
        found.add("light", "color", _color_in(found, mode))
        found.inner["shows_color"] = mode != _TEMPERATURE_MODE or not able & BY_TEMPERATURE
    for way, (attributes, command) in _WAYS.items():
        if able & way:
            for each in attributes:
                found.show(COLOR, each, _EVERY_WAY.attributes[each], "light", "color")
            found.obey(COLOR, _EVERY_WAY, [command])
    keys = [each for each in ("color", "colorTemp") if each in found.quantities["light"]]
    view = Attribute(zcl.ENUM8, lambda app: _mode(app, able))
    found.show(COLOR, _MODE, view, "light", *keys)
    if found.was_seen(COLOR, _ENHANCED_MODE):
        found.show(COLOR, _ENHANCED_MODE, view, "light", *keys)


def _likely_capabilities(found: Anatomy) -> int:
    """Older lamps do not say."""
    device_type = modern_type(found.endpoint.profile, found.endpoint.device_type)
    telling = {BY_HUE: _HUE, BY_ENHANCED_HUE: _ENHANCED_HUE, BY_TEMPERATURE: _MIREDS}
    seen = sum(way for way, each in telling.items() if found.was_seen(COLOR, each))
    return _BY_DEVICE_TYPE.get(device_type, BY_XY) | seen


def _add_temperature(found: Anatomy) -> None:
    coldest, warmest = found.seen(COLOR, COLDEST), found.seen(COLOR, WARMEST)
    if coldest not in ANY_MIREDS or warmest not in ANY_MIREDS or coldest > warmest:
        coldest, warmest = units.COLDEST_MIREDS, units.WARMEST_MIREDS
    found.measure(
        COLOR,
        _MIREDS,
        _EVERY_WAY.attributes[_MIREDS],
        ("light", "colorTemp"),
        lambda mireds: units.to_kelvin(mireds) if mireds in ANY_MIREDS else None,
        limits=(units.to_kelvin(warmest), units.to_kelvin(coldest)),
    )
    found.obey(COLOR, _EVERY_WAY, [0x0A])


def _color_in(found: Anatomy, mode: int) -> dict[str, int] | None:
    """Only the attributes of the mode that the lamp is in are up to date."""
    x, y, saturation = (found.seen(COLOR, each) for each in (_X, _Y, _SATURATION))
    hue, circle = found.seen(COLOR, _ENHANCED_HUE), units.ENHANCED_CIRCLE
    if hue is None:
        hue, circle = found.seen(COLOR, _HUE), units.FULL_SCALE
    has_hue = hue is not None and saturation is not None
    if x is not None and y and (mode == _XY_MODE or not has_hue):
        return from_xy(x, y)
    return (
        {"h": units.to_degrees(hue, circle), "s": units.to_percent(saturation)} if has_hue else None
    )


def _mode(app: "Application", able: int) -> int:
    if not app.body.inner.get("shows_color"):
        return _TEMPERATURE_MODE
    is_by_xy = app.memory.get("color_by_xy") == app.body.state["light"]["color"]
    return _HUE_MODE if able & (BY_HUE | BY_ENHANCED_HUE) and not is_by_xy else _XY_MODE


def _move_to_xy(app: "Application", payload: bytes) -> None:
    x, y = unpack(_XY, payload)
    color = from_xy(within(x, 0, _LAST_COORDINATE), within(y, 0, _LAST_COORDINATE))
    app.memory["color_by_xy"] = dict(color)
    app.body.command("light", "color", color)


_EVERY_WAY = Cluster(
    {
        **clusters.COLOR.attributes,
        _X: shows(zcl.UINT16, "light", "color", lambda color: to_xy(color)[0]),
        _Y: shows(zcl.UINT16, "light", "color", lambda color: to_xy(color)[1]),
    },
    {**clusters.COLOR.commands, _MOVE_TO_XY: _move_to_xy},
)
