"""Judges conditions. Only a known reading can pass."""

from typing import Any

from ...adapter.jsonrpc import Json
from ..home import Home
from ..household_clock import HouseholdClock
from .parts import type_of
from .values import WEEKDAYS


def passes(test: Json, value: Any) -> bool:
    if "is" in test:
        return bool(value == test["is"])
    return (
        type(value) in (int, float)
        and ("above" not in test or value > test["above"])
        and ("below" not in test or value < test["below"])
    )


def first_unmet(conditions: list[Json], home: Home, clock: HouseholdClock) -> str | None:
    """What stands in the way, in words."""
    return next(filter(None, (_unmet(each, home, clock) for each in conditions)), None)


def _unmet(condition: Json, home: Home, clock: HouseholdClock) -> str | None:
    match type_of(condition):
        case "device":
            name, field = condition["device"], condition["field"]
            value = home.known_value(home.inventory.find(name), field)
            if value is None:
                return f"{name} has no fresh {field}."
            return None if passes(condition, value) else f"{reading_text(condition, value)}."
        case "room":
            occupancy = home.occupancy(condition["room"])
            return None if occupancy == condition["is"] else f"{condition['room']} is {occupancy}."
        case "between":
            (start, end), now = condition["between"], f"{clock.local():%H:%M}"
            is_inside = start <= now < end if start < end else not end <= now < start
            return None if is_inside else f"It is {now}."
        case _:
            today = WEEKDAYS[clock.local().weekday()]
            return None if today in condition["days"] else f"It is {today}."


def reading_text(test: Json, value: Any) -> str:
    shown = str(value).lower() if isinstance(value, bool) else value
    return f"{test['device']}: {test['field']} is {shown}"
