"""Checks the quantities that a user gives a kind, and finds them by name."""

import math
import re
from collections.abc import Mapping
from typing import Any

from ..errors import HomeError
from ..home.kinds import Quantities, Quantity, checked_value
from ..spelling import choose, shown

_KEY = r"[a-z][A-Za-z0-9_]{0,31}"
_CAPABILITY = rf"{_KEY}(\.{_KEY})?"


def checked_quantities(given: object) -> Quantities:
    """From `{"capability.key": Quantity}`."""
    if not isinstance(given, Mapping) or not given:
        raise HomeError('Its quantities are a dict such as {"valve.open": Quantity(False)}.')
    quantities: Quantities = {}
    for field, quantity in given.items():
        if not isinstance(field, str) or not re.fullmatch(rf"{_CAPABILITY}\.{_KEY}", field):
            raise HomeError(f"{shown(field)} is not a capability.key, such as valve.open.")
        capability, _, key = field.rpartition(".")
        if capability == "battery":
            raise HomeError(f"Give battery=True in place of {field}.")
        if not isinstance(quantity, Quantity):
            raise HomeError(f"{field} is a Quantity, such as Quantity(0), not {shown(quantity)}.")
        quantities.setdefault(capability, {})[key] = _checked(capability, key, quantity)
    return quantities


def find_field(quantities: Quantities, field: object) -> tuple[str, str]:
    names = [f"{capability}.{key}" for capability, by_key in quantities.items() for key in by_key]
    capability, _, key = choose("quantity", field, names).rpartition(".")
    return capability, key


def own_value(quantity: Quantity, capability: str, key: str, value: Any) -> Any:
    """As `checked_value`, for the device itself, which also sets what is derived."""
    settable = {capability: {key: quantity._replace(derived=False)}}
    return checked_value(settable, capability, key, value)


def _checked(capability: str, key: str, quantity: Quantity) -> Quantity:
    field, (default, limits, choices) = f"{capability}.{key}", quantity[:3]
    if not isinstance(choices, tuple | list) or not all(isinstance(each, str) for each in choices):
        raise HomeError(f"The choices of {field} are a tuple of names.")
    if not (isinstance(default, str) if choices else isinstance(default, int | float)):
        raise HomeError(
            f"The default of {field} is a bool, a number or one of its choices,"
            f" not {shown(default)}."
        )
    if not (
        isinstance(limits, tuple | list)
        and len(limits) == 2
        and all(isinstance(each, int | float) and math.isfinite(each) for each in limits)
    ):
        raise HomeError(f"The limits of {field} are two numbers, the lowest and the highest.")
    quantity = quantity._replace(limits=(limits[0], limits[1]), choices=tuple(choices))
    return quantity._replace(default=own_value(quantity, capability, key, default))
