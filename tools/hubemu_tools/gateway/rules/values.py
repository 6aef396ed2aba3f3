"""Reads the single values of a rule. Each comes back in one spelling, as plain JSON."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeVar

from hubemu.document import Item
from hubemu.spelling import shown
from hubemu_firmware.errors import Refusal
from hubemu_firmware.schema import check

from ... import reading
from ...adapter.jsonrpc import Json
from ...adapter.repair import repair

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_LONGEST_SECONDS = 31 * 86400

Part = TypeVar("Part")


def words(item: Item, what: str, longest: int = 200) -> str:
    text = item.text(what).strip()
    if not 0 < len(text) <= longest:
        raise item.error(f"{what} has 1 to {longest} characters.")
    return text


def several(item: Item, what: str, most: int, read: Callable[[Item], Part]) -> list[Part]:
    items = reading.one_or_more(item, what)
    if len(items) > most:
        raise item.error(f"{what} has at most {most} entries.")
    return [read(each) for each in items]


def number(item: Item, what: str) -> float:
    value: float = repair({"type": "number"}, item.scalar(what))
    if not reading.Bounds(-1e18, 1e18).hold(value):
        raise item.error(f"{what} is a plain number such as 21.5, not {shown(item.value)}.")
    return value


def seconds(item: Item, what: str, least: float = 0) -> float:
    value = reading.seconds(item, what) if isinstance(item.value, str) else number(item, what)
    if not least <= value <= _LONGEST_SECONDS:
        raise item.error(f"{what} is from {least:g}s to 31d.")
    return int(value) if value == int(value) else value


def time_of_day(item: Item) -> str:
    text = item.text("A time of day").strip()
    match = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?", text)
    if match is None:
        raise item.error(f"A time of day is from 00:00 to 23:59, not {shown(text)}.")
    return f"{int(match[1]):02}:{match[2]}"


def days(item: Item) -> list[str]:
    names = {name: day for day in WEEKDAYS for name in (day, day[:3])}
    given = several(item, "days", 7, lambda each: names[each.choice("day", names)])
    return [day for day in WEEKDAYS if day in given]


def field_value(item: Item, field: str, schema: Json) -> Any:
    value: Any
    if schema["type"] == "object":
        members = reading.fields_of(item, field, schema["properties"])
        value = {name: number(each, name) for name, each in members.items()}
    elif "enum" in schema:
        value = item.choice(field, schema["enum"])
    else:
        value = repair(schema, item.scalar(field))
    if isinstance(value, float) and not math.isfinite(value):
        value = None
    try:
        return check(schema, value, field)
    except Refusal as refusal:
        raise item.error(refusal.body["message"]) from None
