"""Brings a new body into the state in which the real product was observed."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ...errors import HomeError
from ...home.kinds import State
from .color import color_with
from .facet import Facet
from .fitting import Fitting
from .layout import Layout

Observed = dict[str, Any]  # By attribute.

_XY_MODE, _TEMPERATURE_MODE, _ENHANCED_MODE = 1, 2, 3
_COOLING = 3
_MIREDS = "ColorTemperatureMireds"
# A cover starts at rest, wherever it was going.
_OF_MOTION = ("OperationalStatus", "TargetPositionLiftPercent100ths")


def seed(fittings: list[Fitting], layout: Layout, described: State) -> None:
    """`fittings` show one body. What the home has `described` of it goes before what was observed.

    An attribute whose value the body cannot hold says it all the same, until the body changes.
    """
    body = fittings[0].body
    observations = [
        (facet, _observed(facet, layout.places[fitting.number].values[facet.plan.id]))
        for fitting in fittings
        for facet in fitting.facets.values()
    ]
    # A load depends on the switch, and setting a load or a speed moves the switch.
    switches = [pair for pair in observations if pair[0].plan.name == "OnOff"]
    for facet, observed in (*switches, *observations, *switches):
        if facet.plan.name == "ColorControl":
            _take_color(facet, observed)
        else:
            _take(facet, observed, _settling(facet, observed))
    for facet, observed in observations:
        for attribute, value in observed.items():
            view = facet.views[attribute]
            if view.key not in described.get(view.capability, ()):
                facet.keep(attribute, value)
    for capability, values in sorted(described.items()):
        for key, value in sorted(values.items()):
            body.set(capability, key, value)


def _observed(facet: Facet, values: Any) -> Observed:
    numbers = {name: facet.plan.attribute(name).id for name in facet.views}
    return {
        name: values[number]
        for name, number in numbers.items()
        if number in values and name not in _OF_MOTION
    }


def _settling(facet: Facet, observed: Observed) -> list[str]:
    """Of several attributes for one value, the last one counts."""
    cools = observed.get("SystemMode") == _COOLING
    last = (
        "OccupiedCoolingSetpoint" if cools else "OccupiedHeatingSetpoint",
        "CurrentPositionLiftPercent100ths",
        "PercentSetting",
    )
    return sorted(observed, key=lambda attribute: attribute in last)


def _take(facet: Facet, observed: Observed, attributes: Iterable[str]) -> None:
    for attribute in attributes:
        view = facet.views[attribute]
        if view.read(facet) != observed[attribute]:
            with suppress(HomeError):
                for key, value in view.checked(facet.body, observed[attribute]).items():
                    facet.body.set(view.capability, key, value)


def _take_color(facet: Facet, observed: Observed) -> None:
    """Only the attributes of the mode that the light is in are up to date."""
    mode, body = observed.get("EnhancedColorMode", observed.get("ColorMode")), facet.body
    _take(facet, observed, observed.keys() & {_MIREDS})
    by_xy = mode == _XY_MODE or "CurrentHue" not in observed
    hue = "EnhancedCurrentHue" if mode == _ENHANCED_MODE else "CurrentHue"
    names = ("CurrentX", "CurrentY") if by_xy else (hue, "CurrentSaturation")
    if color := {name: observed[name] for name in names if name in observed}:
        body.set("light", "color", color_with(body, color))
    if mode == _TEMPERATURE_MODE and _MIREDS in facet.views:
        body.set("light", "colorTemp", body.state["light"]["colorTemp"])
