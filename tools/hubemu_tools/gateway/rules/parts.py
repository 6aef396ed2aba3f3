"""The triggers, conditions and steps. One table drives their reading and their metadata.

Once read, a part is a dict whose first key names its type.
"""

from collections.abc import Callable
from typing import NamedTuple

from hubemu.document import Item
from hubemu.spelling import folded

from ...adapter.jsonrpc import Json
from ...reading import Fields, fields_of, flag
from ..files import required
from ..home import PRESS, known_fields
from . import values

SEVERITIES = ("info", "warning", "critical")
TIMEOUT = "timeout"
MOST_CONDITIONS = 20

_ALARMS = ("sensor.leak.wet", "sensor.smoke.alarm", "sensor.co.alarm")
_TEST = ("field", "is", "above", "below")


class PartType(NamedTuple):
    read: Callable[[Fields, Item], Json]
    options: tuple[str, ...]
    description: str
    example: Json


def type_of(part: Json) -> str:
    return next(iter(part))


def read_part(kind: str, item: Item) -> Json:
    types = PARTS[kind]
    what = "condition" if kind == "filter" else kind
    every_key = [*types, *(option for each in types.values() for option in each.options)]
    given = fields_of(item, what, list(dict.fromkeys(every_key)))
    names = [name for name in types if name in given]
    if len(names) != 1:
        raise item.error(f"A {what} has exactly one of {', '.join(types)}.")
    part_type = types[names[0]]
    return part_type.read(fields_of(item, names[0], (names[0], *part_type.options)), item)


def read_conditions(item: Item) -> list[Json]:
    return values.several(
        item, "conditions", MOST_CONDITIONS, lambda each: read_part("filter", each)
    )


def _test(given: Fields, item: Item) -> Json:
    readable = [name for name, row in known_fields().items() if "schema" in row]
    field = required(given, "field", item).choice("field", readable)
    schema = known_fields()[field]["schema"]
    test: Json = {"device": values.words(given["device"], "device"), "field": field}
    limits = {
        name: values.number(given[name], name) for name in ("above", "below") if name in given
    }
    if ("is" in given) == bool(limits):
        raise item.error("Give either is, or above, below or both.")
    if "is" in given:
        return test | {"is": values.field_value(given["is"], field, schema)}
    if schema["type"] not in ("number", "integer"):
        raise item.error(f"{field} is no number, so it takes is.")
    if len(limits) == 2 and limits["above"] >= limits["below"]:
        raise item.error("No value is both above and below that. Use two entries.")
    return test | limits


def _observation(given: Fields, item: Item) -> Json:
    trigger = _test(given, item)
    if trigger["field"] == PRESS:
        if "for" in given or "if_already" in given:
            raise item.error("A press does not last, so it takes neither for nor if_already.")
        return trigger
    if "for" in given:
        trigger["for"] = values.seconds(given["for"], "for")
    is_alarm = trigger["field"] in _ALARMS and trigger["is"]
    wish = given.get("if_already")
    return trigger | {"if_already": flag(wish, "if_already") if wish else is_alarm}


def _at(given: Fields, item: Item) -> Json:
    days = {"days": values.days(given["days"])} if "days" in given else {}
    return {"at": values.time_of_day(given["at"])} | days


def _every(given: Fields, item: Item) -> Json:
    return {"every": values.seconds(given["every"], "every", least=5)}


def _room(given: Fields, item: Item) -> Json:
    occupancy = required(given, "is", item).choice("occupancy", ("occupied", "empty"))
    return {"room": values.words(given["room"], "room"), "is": occupancy}


def _between(given: Fields, item: Item) -> Json:
    times = values.several(given["between"], "between", 2, values.time_of_day)
    if len(set(times)) != 2:
        raise item.error("between has two different times, such as [22:00, 06:30].")
    return {"between": times}


def _days(given: Fields, item: Item) -> Json:
    return {"days": values.days(given["days"])}


def _act(given: Fields, item: Item) -> Json:
    writable = [name for name, row in known_fields().items() if "command" in row]
    field = required(given, "field", item).choice("writable field", writable)
    step = {"act": values.words(given["act"], "act"), "field": field}
    schema = known_fields()[field].get("schema")
    if schema is not None:
        return step | {"value": values.field_value(required(given, "value", item), field, schema)}
    if "value" in given:
        raise item.error(f"{field} takes no value.")
    return step


def _wait(given: Fields, item: Item) -> Json:
    return {"wait": values.seconds(given["wait"], "wait")}


def _check(given: Fields, item: Item) -> Json:
    return {"check": read_conditions(given["check"])}


def _prompt(given: Fields, item: Item) -> Json:
    choices = ["yes", "no"]
    if listed := given.get("choices"):
        choices = values.several(
            listed, "choices", 10, lambda one: values.words(one, "A choice", 40)
        )
    if len({folded(each) for each in (*choices, TIMEOUT)}) <= len(choices):
        raise item.error(f"Choices differ from each other, and from {TIMEOUT}.")
    continue_on, answers = choices[:1], [*choices, TIMEOUT]
    if listed := given.get("continue_on"):
        continue_on = values.several(
            listed, "continue_on", 11, lambda one: one.choice("answer", answers)
        )
    return {
        "prompt": values.words(given["prompt"], "prompt", 500),
        "choices": choices,
        "continue_on": continue_on,
        TIMEOUT: values.seconds(given[TIMEOUT], TIMEOUT, least=1) if TIMEOUT in given else 300,
    }


def _signal(given: Fields, item: Item) -> Json:
    severity = given["severity"].choice("severity", SEVERITIES) if "severity" in given else "info"
    room = {"room": values.words(given["room"], "room")} if "room" in given else {}
    return {"signal": values.words(given["signal"], "signal", 500), "severity": severity} | room


PARTS = {
    "trigger": {
        "device": PartType(
            _observation,
            (*_TEST, "for", "if_already"),
            "Fires when a known reading passes the test and the known one before did not, or at a"
            " button's press. for: it must pass that long. if_already: a first reading that passes"
            " fires too, which is the default for leak, smoke and CO alarms only.",
            {"device": "Sink leak sensor", "field": "sensor.leak.wet", "is": True},
        ),
        "at": PartType(
            _at,
            ("days",),
            "Fires at a time of day in the household's timezone.",
            {"at": "07:30", "days": ["monday", "friday"]},
        ),
        "every": PartType(_every, (), "Fires at an interval of 5s or more.", {"every": "15m"}),
    },
    "filter": {
        "device": PartType(
            _test,
            _TEST,
            "A condition on a reading. One that is stale or unknown never passes.",
            {"device": "Bedroom climate", "field": "sensor.temperature.value", "below": 18},
        ),
        "room": PartType(
            _room,
            ("is",),
            "The room is occupied, or empty. An unknown room is neither.",
            {"room": "Hall", "is": "empty"},
        ),
        "between": PartType(
            _between,
            (),
            "The local time is from the first to just before the second, across midnight too.",
            {"between": ["22:00", "06:30"]},
        ),
        "days": PartType(_days, (), "Today is one of these.", {"days": ["saturday", "sunday"]}),
    },
    "step": {
        "act": PartType(
            _act,
            ("field", "value"),
            "Sends a device one action, as alyt_action does. The run goes on if it fails.",
            {"act": "Coffee maker", "field": "switch.power", "value": False},
        ),
        "wait": PartType(_wait, (), "Pauses the run, for up to 31d.", {"wait": "5m"}),
        "check": PartType(
            _check,
            (),
            "Stops the run unless all these filters pass.",
            {"check": [{"room": "Hall", "is": "empty"}]},
        ),
        "prompt": PartType(
            _prompt,
            ("choices", "continue_on", TIMEOUT),
            "Asks the resident, and stops the run unless the answer is in continue_on, by default"
            " the first choice. No answer within timeout (5m) is the answer timeout.",
            {"prompt": "Are you well?", "choices": ["yes", "no"], "continue_on": ["no", TIMEOUT]},
        ),
        "signal": PartType(
            _signal,
            ("severity", "room"),
            "Adds to the signals feed. severity is info, warning or critical. room is by default"
            " that of the device that fired the rule.",
            {"signal": "Water under the sink", "severity": "critical"},
        ),
    },
}


def metadata() -> list[Json]:
    parts = [
        {"kind": kind, "name": name, "description": part.description}
        | {"options": list(part.options), "example": part.example}
        for kind, types in PARTS.items()
        for name, part in types.items()
    ]
    feed = "Where signals and prompts go. get_signals_feed reads it."
    return [*parts, {"kind": "channel", "name": "signals_feed", "description": feed}]
