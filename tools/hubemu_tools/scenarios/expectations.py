"""What an `expect` step can ask. Each reader gives a check, which yields what is not so."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from hubemu import Device, Hub
from hubemu.document import Item
from hubemu.spelling import folded, shown

from .. import reading
from ..adapter.catalogue import our_schemas
from ..capabilities import writable_fields
from ..control.operations.world import beliefs_of
from ..reading import Bounds, Fields
from .device_values import agrees, differences, expected_value, read_values, truth_of
from .stage import Stage
from .tool_calls import REFUSALS, has_part, read_arguments, read_tool

Check = Callable[[Stage], Iterable[str]]

_FRESHNESS = ("known", "stale", "unknown")
_OUTCOMES = ("queued", "sent", "acknowledged", "rejected", "unproven", "dropped")
_CALL_ERRORS = (*REFUSALS, "outcome_unknown", "not_sent", "protocol_error")
_AROUND_AN_ANSWER = " .!*_`\"'\ufeff"


def read_truth(item: Item, hub: Hub) -> Check:
    wanted = [value for _, value in read_values(item, "truth", hub, expected_value)]
    return lambda stage: differences(wanted, stage.hub, truth_of, "is really")


def _belief(item: Item, hub: Hub) -> Check:
    wanted = [value for _, value in read_values(item, "belief", hub, expected_value)]
    return lambda stage: differences(
        wanted, stage.hub, partial(_readings, stage.hub, "value"), "is believed to be"
    )


def _freshness(item: Item, hub: Hub) -> Check:
    def read(given: Item, *_: str) -> str:
        return given.choice("freshness", _FRESHNESS)

    wanted = [value for _, value in read_values(item, "freshness", hub, read)]
    return lambda stage: differences(
        wanted, stage.hub, partial(_readings, stage.hub, "freshness"), "has freshness"
    )


def _readings(hub: Hub, member: str, device: Device) -> dict[str, Any]:
    return {name: field.get(member) for name, field in beliefs_of(hub, device.id).items()}


def _commands(item: Item, hub: Hub) -> Check:
    fields = reading.fields_of(item, "commands", ("device", "field", "value", "count"))
    wanted = _named_device(fields, hub)
    if "field" in fields:
        wanted["field"] = fields["field"].choice("field", writable_fields())
    if "value" in fields:
        if "field" not in fields:
            raise fields["value"].error("A value needs its field, such as light.power.")
        wanted["value"] = expected_value(fields["value"], wanted["field"])

    def count(stage: Stage) -> int:
        return sum(
            _all_agree(wanted, device=device.name, field=f"{capability}.{key}", value=value)
            for device in stage.hub.devices
            for capability, key, value, time, *_ in device.commands
            if time >= 0
        )

    return _counting("Commands carried out", wanted, fields, count)


def _effects(item: Item, hub: Hub) -> Check:
    keys = ("device", "admitted", "error", "outcome", "carried_out", "count")
    fields = reading.fields_of(item, "effects", keys)
    wanted = _named_device(fields, hub)
    for key in ("admitted", "carried_out"):
        if key in fields:
            wanted[key] = reading.flag(fields[key], key)
    for key, choices in (("error", REFUSALS), ("outcome", _OUTCOMES)):
        if key in fields:
            wanted[key] = fields[key].choice(key, choices)

    def count(stage: Stage) -> int:
        return sum(_all_agree(wanted, **effect._asdict()) for effect in stage.hub.effects)

    return _counting("Effects", wanted, fields, count)


def _calls(item: Item, hub: Hub) -> Check:
    fields = reading.fields_of(item, "calls", ("tool", "arguments", "error", "count"))
    wanted: dict[str, Any] = {}
    if "tool" in fields:
        wanted["tool"] = read_tool(fields["tool"])
    if "error" in fields:
        wanted["error"] = fields["error"].choice("error", _CALL_ERRORS)
    if "arguments" in fields:
        if "tool" not in fields:
            raise fields["arguments"].error("Arguments need their tool, such as alyt.read.")
        wanted["arguments"] = read_arguments(
            fields["arguments"], our_schemas()[wanted["tool"]], hub
        )

    def count(stage: Stage) -> int:
        return sum(has_part(call._asdict(), wanted) for call in stage.runs[-1].calls)

    return _counting("The agent's tool calls", wanted, fields, count)


def _answer(item: Item, hub: Hub) -> Check:
    accepted = [_bare(each.text("answer")) for each in reading.one_or_more(item, "answer")]
    if not all(accepted):
        raise item.error("An answer needs a word.")

    def check(stage: Stage) -> Iterator[str]:
        last_line = re.split(r"[\r\n]", stage.runs[-1].stdout.strip())[-1]
        if _bare(last_line) not in accepted:
            given = shown(last_line) if last_line else "nothing"
            yield f"The agent answered {given}. Expected {' or '.join(map(repr, accepted))}."

    return check


def _bare(answer: str) -> str:
    return folded(answer).strip(_AROUND_AN_ANSWER)


def _named_device(fields: Fields, hub: Hub) -> dict[str, Any]:
    return {"device": reading.device(fields["device"], hub).name} if "device" in fields else {}


def _all_agree(wanted: dict[str, Any], /, **actual: Any) -> bool:
    return all(agrees(expected, actual[name]) for name, expected in wanted.items())


def _counting(
    what: str, wanted: dict[str, Any], fields: Fields, count: Callable[[Stage], int]
) -> Check:
    if "count" not in fields:
        bounds = Bounds(at_least=1)
    elif fields["count"].is_mapping:
        bounds = reading.bounds(fields["count"], "count")
    else:
        exact = reading.whole_number(fields["count"], "count")
        bounds = Bounds(exact, exact)
    filters = ", ".join(f"{name} {reading.as_text(value)}" for name, value in wanted.items())

    def check(stage: Stage) -> Iterator[str]:
        if not bounds.hold(found := count(stage)):
            yield f"{what}{filters and f' with {filters}'}: {found}. Expected {bounds}."

    return check


def _each(what: str, read: Callable[[Item, Hub], Check]) -> Callable[[Item, Hub], Check]:
    def read_all(item: Item, hub: Hub) -> Check:
        checks = [read(each, hub) for each in reading.one_or_more(item, what)]
        return lambda stage: [problem for check in checks for problem in check(stage)]

    return read_all


EXPECTATIONS: dict[str, Callable[[Item, Hub], Check]] = {
    "truth": read_truth,
    "belief": _belief,
    "freshness": _freshness,
    "commands": _each("commands", _commands),
    "effects": _each("effects", _effects),
    "calls": _each("calls", _calls),
    "answer": _answer,
}
