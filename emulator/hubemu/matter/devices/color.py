"""Color Control. Transitions take no time, and the endless moves are not modelled."""

from collections.abc import Callable
from typing import Any

from ...home import conversions as units
from ...home.bodies import Body
from ...home.chromaticity import from_xy, to_xy
from ..im.status import FAILURE, StatusError
from .behaviour import Behaviour, Command, Fields, View, clamp, shows
from .facet import Facet
from .switching import already_still, executes, nonzero

_HUE_MODE, _XY_MODE, _TEMPERATURE_MODE, _ENHANCED_MODE = range(4)
_HUE, _ENHANCED_HUE, _SATURATION = "CurrentHue", "EnhancedCurrentHue", "CurrentSaturation"
_MIREDS = "ColorTemperatureMireds"
_CIRCLES = {_HUE: units.FULL_SCALE, _ENHANCED_HUE: units.ENHANCED_CIRCLE}
_LARGEST_XY = 0xFEFF
_STEP_UP = 1

# What a command wants the cluster's attributes to be.
_Goal = Callable[[Facet, Fields], dict[str, int]]


def color_with(body: Body, values: dict[str, int]) -> dict[str, int]:
    color = dict(body.state["light"]["color"])
    if "CurrentX" in values or "CurrentY" in values:
        x, y = to_xy(color)
        return from_xy(values.get("CurrentX", x), values.get("CurrentY", y))
    for attribute, value in values.items():
        if attribute == _SATURATION:
            color["s"] = units.to_percent(value)
        else:
            color["h"] = units.to_degrees(value, _CIRCLES[attribute])
    return color


def _of_color(attribute: str, convert: Callable[[Any], int]) -> View:
    return View(
        attribute,
        "light",
        "color",
        lambda facet: convert(facet.body.state["light"]["color"]),
        lambda body, value: {"color": color_with(body, {attribute: value})},
    )


def _mode(facet: Facet) -> int:
    if facet.has_feature("CT") and not facet.body.inner.get("shows_color"):
        return _TEMPERATURE_MODE
    return _HUE_MODE if facet.has_feature("HS") else _XY_MODE


def _moves(mode: int, goal: _Goal) -> Command:
    def command(facet: Facet, fields: Fields, caller: object) -> None:
        values = goal(facet, fields)
        if not values.keys() <= facet.views.keys():
            raise StatusError(FAILURE)
        if not executes(facet, fields):
            return
        if mode == _TEMPERATURE_MODE:
            facet.body.command("light", "colorTemp", units.to_kelvin(values[_MIREDS]))
        else:
            facet.body.command("light", "color", color_with(facet.body, values))
        plain_mode = _HUE_MODE if mode == _ENHANCED_MODE else mode
        facet.show(values | {"ColorMode": plain_mode, "EnhancedColorMode": mode})

    return command


def _given(**field_names: str) -> _Goal:
    return lambda facet, fields: {each: fields[name] for each, name in field_names.items()}


def _stepped(facet: Facet, fields: Fields, attribute: str) -> int:
    step = nonzero(fields["StepSize"])
    return int(facet.get(attribute)) + (step if fields["StepMode"] == _STEP_UP else -step)


def _step_hue(attribute: str, count: int) -> _Goal:
    return lambda facet, fields: {attribute: _stepped(facet, fields, attribute) % count}


def _step_saturation(facet: Facet, fields: Fields) -> dict[str, int]:
    return {_SATURATION: clamp(_stepped(facet, fields, _SATURATION), 0, units.FULL_SCALE)}


def _step_xy(facet: Facet, fields: Fields) -> dict[str, int]:
    nonzero(fields["StepX"] or fields["StepY"])
    return {
        f"Current{axis}": clamp(facet.get(f"Current{axis}") + fields[f"Step{axis}"], 0, _LARGEST_XY)
        for axis in "XY"
    }


def _within_reach(facet: Facet, mireds: int) -> dict[str, int]:
    limits = facet.get("ColorTempPhysicalMinMireds"), facet.get("ColorTempPhysicalMaxMireds")
    return {_MIREDS: clamp(clamp(mireds, *limits), units.COLDEST_MIREDS, units.WARMEST_MIREDS)}


def _step_temperature(facet: Facet, fields: Fields) -> dict[str, int]:
    lowest = fields["ColorTemperatureMinimumMireds"]
    highest = fields["ColorTemperatureMaximumMireds"] or units.WARMEST_MIREDS
    return _within_reach(facet, clamp(_stepped(facet, fields, _MIREDS), lowest, highest))


COLOR = Behaviour(
    [
        _of_color(_HUE, lambda color: units.to_hue(color["h"])),
        _of_color(_ENHANCED_HUE, lambda color: units.to_enhanced_hue(color["h"])),
        _of_color(_SATURATION, lambda color: units.to_scale(color["s"])),
        _of_color("CurrentX", lambda color: to_xy(color)[0]),
        _of_color("CurrentY", lambda color: to_xy(color)[1]),
        shows(
            _MIREDS,
            "light",
            "colorTemp",
            units.to_mireds,
            lambda mireds: units.to_kelvin(mireds) if 0 < mireds < 1000 else 0,
        ),
        *(
            View(attribute, "light", key, _mode)
            for attribute in ("ColorMode", "EnhancedColorMode")
            for key in ("color", "colorTemp")
        ),
    ],
    needs="light",
    commands={
        "MoveToHue": _moves(_HUE_MODE, _given(CurrentHue="Hue")),
        "StepHue": _moves(_HUE_MODE, _step_hue(_HUE, units.FULL_SCALE + 1)),
        "MoveToSaturation": _moves(_HUE_MODE, _given(CurrentSaturation="Saturation")),
        "StepSaturation": _moves(_HUE_MODE, _step_saturation),
        "MoveToHueAndSaturation": _moves(
            _HUE_MODE, _given(CurrentHue="Hue", CurrentSaturation="Saturation")
        ),
        "MoveToColor": _moves(_XY_MODE, _given(CurrentX="ColorX", CurrentY="ColorY")),
        "StepColor": _moves(_XY_MODE, _step_xy),
        "MoveToColorTemperature": _moves(
            _TEMPERATURE_MODE, lambda facet, fields: _within_reach(facet, fields[_MIREDS])
        ),
        "StepColorTemperature": _moves(_TEMPERATURE_MODE, _step_temperature),
        "EnhancedMoveToHue": _moves(_ENHANCED_MODE, _given(EnhancedCurrentHue="EnhancedHue")),
        "EnhancedStepHue": _moves(_ENHANCED_MODE, _step_hue(_ENHANCED_HUE, units.ENHANCED_CIRCLE)),
        "EnhancedMoveToHueAndSaturation": _moves(
            _ENHANCED_MODE, _given(EnhancedCurrentHue="EnhancedHue", CurrentSaturation="Saturation")
        ),
        "StopMoveStep": already_still,
    },
)
