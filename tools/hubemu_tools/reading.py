"""Reads the small parts of scenarios and of the gateway's files. Errors name the file and line."""

import json
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import click

from hubemu import Device, Hub, HubError
from hubemu.document import Item
from hubemu.spelling import folded, shown

from .options import duration

Fields = dict[str, Item]

_MAX_SECONDS = 10**9
_LONGEST_SHOWN = 300


class Bounds(NamedTuple):
    at_least: float = -math.inf
    at_most: float = math.inf

    def hold(self, value: Any) -> bool:
        return type(value) in (int, float) and self.at_least <= value <= self.at_most

    def __str__(self) -> str:
        if self.at_least == self.at_most:
            return f"{self.at_least}"
        limits = {"at least": self.at_least, "at most": self.at_most}
        return " and ".join(f"{word} {n}" for word, n in limits.items() if abs(n) != math.inf)


@contextmanager
def blamed(item: Item) -> Iterator[None]:
    """As `Item.blamed`, for any error of the hub's."""
    try:
        yield
    except HubError as error:
        raise item.error(str(error)) from None


def fields_of(item: Item, what: str, keys: Collection[str]) -> Fields:
    """A key with no value is refused, since leaving it out could make a scenario pass."""
    fields = item.fields(what, keys)
    for key, value in item.entries(what):
        if value.value is None:
            raise key.error(f"{key.value} has no value.")
    return fields


def some_entries(item: Item, what: str) -> list[tuple[Item, Item]]:
    entries = item.entries(what)
    if not entries:
        raise item.error(f"{what} is empty.")
    seen = set()
    for key, _ in entries:
        name = folded(key.text("A key"))
        if name in seen:
            raise key.error(f"{key.value} is given twice.")
        seen.add(name)
    return entries


def is_list(item: Item) -> bool:
    return isinstance(item.value, list) and not item.is_mapping


def one_or_more(item: Item, what: str) -> list[Item]:
    if item.value == []:
        raise item.error(f"{what} is empty.")
    return item.items(what) if is_list(item) else [item]


def flag(item: Item, what: str) -> bool:
    value = item.scalar(what)
    if not isinstance(value, bool):
        raise item.error(f"{what} is true or false, not {shown(value)}.")
    return value


def whole_number(item: Item, what: str, lowest: int = 0) -> int:
    value = item.scalar(what)
    if type(value) is not int or value < lowest:
        raise item.error(f"{what} is a whole number from {lowest}, not {shown(value)}.")
    return value


def seconds(item: Item, what: str) -> float:
    try:
        value = duration(item.text(what))
    except click.BadParameter as error:
        raise item.error(error.message) from None
    if value > _MAX_SECONDS:
        raise item.error(f"{what} is at most {_MAX_SECONDS} seconds.")
    return value


def bounds(item: Item, what: str) -> Bounds:
    limits = {}
    for name, given in fields_of(item, what, Bounds._fields).items():
        limits[name] = given.scalar(name)
        if not Bounds(-1e18, 1e18).hold(limits[name]):
            raise given.error(f"{name} is a plain number such as 21.5, not {shown(given.value)}.")
    found = Bounds(**limits)
    if not limits or found.at_least > found.at_most:
        raise item.error(f"{what} needs at_least, or an at_most that is no smaller, or both.")
    return found


def device(item: Item, hub: Hub) -> Device:
    name = item.text("device")
    with blamed(item):
        return hub.device(name)


def as_text(value: Any) -> str:
    """A value as a message shows it."""
    text = str(value) if isinstance(value, Bounds) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."
