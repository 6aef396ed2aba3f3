"""Reads `{DEVICE: {capability.key: VALUE}}`, and says where a device differs from it."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from hubemu import Device, Hub
from hubemu.document import Item
from hubemu.home.kinds import Quantity, checked_value
from hubemu.home.registry import all_kinds

from .. import reading
from ..reading import Bounds


class Value(NamedTuple):
    device: str
    field: str
    value: Any


def by_device(item: Item, what: str, hub: Hub) -> Iterator[tuple[Device, Item, Item]]:
    """Each device, with the key and the value of each entry under it."""
    for name, entries in reading.some_entries(item, what):
        device = reading.device(name, hub)
        for key, value in reading.some_entries(entries, f"What is given for {device.name}"):
            yield device, key, value


def read_values(
    item: Item, what: str, hub: Hub, read: Callable[[Item, str, str], Any]
) -> Iterator[tuple[Item, Value]]:
    for device, key, given in by_device(item, what, hub):
        field = key.choice(f"{device.name} field", truth_of(device))
        yield given, Value(device.name, field, read(given, field, device.kind))


def truth_of(device: Device) -> dict[str, Any]:
    return {
        f"{capability}.{key}": value
        for capability, values in device.state.items()
        for key, value in values.items()
    }


def split(field: str) -> tuple[str, str]:
    capability, _, key = field.rpartition(".")
    return capability, key


def plain_value(item: Item, field: str, kind: str = "") -> Any:
    """`off` is text for a thermostat's mode, and false for a switch."""
    quantity = _quantity(field, kind)
    if item.value is not None and quantity and quantity.choices:
        return item.choice(field, quantity.choices)
    if item.is_mapping and quantity and isinstance(quantity.default, dict):
        parts = reading.fields_of(item, field, quantity.default)
        return {name: part.scalar(name) for name, part in parts.items()}
    return item.scalar(field)


def expected_value(item: Item, field: str, kind: str = "") -> Any:
    """One that the field could have, or None for no value, or the `Bounds` of a number."""
    # Of the fields that only Matter types have, each is an alarm.
    quantity = _quantity(field, kind) or Quantity(False)
    if item.is_mapping and type(quantity.default) in (int, float):
        return reading.bounds(item, field)
    value = plain_value(item, field, kind)
    if value is None:
        return None
    capability, key = split(field)
    settable = {capability: {key: quantity._replace(derived=False)}}
    with item.blamed():
        return checked_value(settable, capability, key, value)


def agrees(expected: Any, actual: Any) -> bool:
    if isinstance(expected, Bounds):
        return expected.hold(actual)
    if isinstance(expected, float) and isinstance(actual, int | float):
        return math.isclose(expected, actual, abs_tol=1e-9)
    return bool(expected == actual)


def differences(
    wanted: list[Value], hub: Hub, look: Callable[[Device], dict[str, Any]], wording: str
) -> Iterator[str]:
    for name, field, expected in wanted:
        actual = look(hub.device(name)).get(field)
        if not agrees(expected, actual):
            seen, hoped = reading.as_text(actual), reading.as_text(expected)
            yield f"{name}: {field} {wording} {seen}. Expected {hoped}."


def _quantity(field: str, kind: str) -> Quantity | None:
    """That of the device's own kind, or else of any: a Matter type has no kind."""
    capability, key = split(field)
    kinds = sorted(all_kinds(), key=lambda each: each.name != kind)
    found = (each.quantities.get(capability, {}).get(key) for each in kinds)
    return next(filter(None, found), None)
