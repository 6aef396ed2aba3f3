"""The steps that change the house, the hub or the time.

Each reader checks its step on a rehearsal hub, and does there whatever later steps may refer to.
"""

from collections.abc import Callable
from copy import deepcopy
from operator import methodcaller
from typing import Any

from hubemu import Hub, ToolError
from hubemu.document import Item
from hubemu.faults.table import COUNT, FAULTS
from hubemu.home.description import DEVICE_KEYS, as_document, load_home, only_one
from hubemu.lan.backend import NoReply

from .. import reading
from ..adapter.catalogue import our_schemas
from ..adapter.effects import find_actions
from ..assignments import parse_write
from ..capabilities import writable_fields
from ..reading import Fields, blamed
from .device_values import Value, by_device, plain_value, read_values, split, truth_of
from .stage import Action, Json, Stage, Stopped
from .tool_calls import REFUSALS, has_part, read_arguments, read_pattern, read_tool


def read_set(item: Item, options: Fields, rehearsal: Hub) -> Action:
    values = []
    for given, value in read_values(item, "set", rehearsal, plain_value):
        with blamed(given):
            _set(rehearsal, value)
        values.append(value)

    def set_all(stage: Stage) -> None:
        for value in values:
            _set(stage.hub, value)

    return set_all


def _set(hub: Hub, change: Value) -> None:
    capability, key = split(change.field)
    hub.device(change.device).set(capability, **{key: change.value})


def read_add(item: Item, options: Fields, rehearsal: Hub) -> Action:
    devices = (Item("devices", item.where, True), Item([item], item.where, True))
    home = load_home(Item([devices], item.where, True, is_mapping=True))
    only_one(item, home.devices)
    [entry] = as_document(home)["devices"]
    # The rest would be the defaults of another home than the hub's.
    given = {"name", "replica", *item.fields("device", DEVICE_KEYS)}
    keys = {key: value for key, value in entry.items() if key in given}
    return _rehearsed(item, rehearsal, lambda hub: hub.add_device(**keys))


def read_move(item: Item, options: Fields, rehearsal: Hub) -> Action:
    name = reading.device(item, rehearsal).name
    if "room" not in options:
        raise item.error("move needs a `room:` below it.")
    room = options["room"].text("room")
    return _rehearsed(
        options["room"], rehearsal, lambda hub: hub.move_device(hub.device(name), room)
    )


def read_remove(item: Item, options: Fields, rehearsal: Hub) -> Action:
    name = reading.device(item, rehearsal).name
    return _rehearsed(item, rehearsal, lambda hub: hub.remove_device(hub.device(name)))


def _rehearsed(item: Item, rehearsal: Hub, change: Callable[[Hub], object]) -> Action:
    with blamed(item):
        change(rehearsal)
    return lambda stage: change(stage.hub)


def fault_keys(item: Item) -> tuple[str, ...]:
    row = FAULTS[item.choice("fault", FAULTS)]
    return ("device", "seconds", "count", *(option.name for option in row.options))


def read_fault(item: Item, options: Fields, rehearsal: Hub) -> Action:
    name, device = fault_and_device(item, options, rehearsal)
    values = {key: given.scalar(key) for key, given in options.items() if key != "device"}
    if "seconds" in options:
        values["seconds"] = reading.seconds(options["seconds"], "seconds")
    if "tool" in options:
        values["tool"] = read_tool(options["tool"])
    for option in (COUNT, *FAULTS[name].options):
        if option.name in options:
            with blamed(options[option.name]):
                option.checked(values[option.name])
    with blamed(item):
        rehearsal.fault(name, device, **values).end()
        rehearsal.settle()
    return lambda stage: stage.hub.fault(name, device, **values)


def fault_and_device(item: Item, options: Fields, hub: Hub) -> tuple[str, str | None]:
    device = reading.device(options["device"], hub).name if "device" in options else None
    return item.choice("fault", FAULTS), device


def hub_method(name: str, takes_seconds: bool = False) -> Callable[[Item, Fields, Hub], Action]:
    def read(item: Item, options: Fields, rehearsal: Hub) -> Action:
        if not takes_seconds and item.value is not None:
            raise item.error(f"{name} takes no value. Write `- {name}`.")
        call = methodcaller(name, *([reading.seconds(item, name)] if takes_seconds else []))
        return lambda stage: call(stage.hub)

    return read


def read_act(item: Item, options: Fields, rehearsal: Hub) -> Action:
    actions = []
    for device, key, given in by_device(item, "act", rehearsal):
        readings = [
            dict(zip(("capability", "key"), split(f), strict=True)) for f in truth_of(device)
        ]
        assignment = key.value
        if given.value is not None:
            value = plain_value(given, _known_spelling(key.value, truth_of(device)), device.kind)
            assignment += f"={value if isinstance(value, str) else reading.as_text(value)}"
        with blamed(key):
            actions.append(
                {
                    "deviceId": device.id,
                    "write": parse_write(assignment, readings, writable_fields()),
                }
            )
    calls = [_calling("alyt.action", action, options) for action in actions]
    return lambda stage: [call(stage) for call in calls]


def _known_spelling(field: str, known: dict[str, Any]) -> str:
    return next((each for each in known if each.lower() == field.lower()), field)


def read_call(item: Item, options: Fields, rehearsal: Hub) -> Action:
    tool = read_tool(item)
    arguments = {}
    if "arguments" in options:
        options["arguments"].entries("arguments")
        arguments = read_arguments(options["arguments"], our_schemas()[tool], rehearsal)
    if "error" not in options:
        for name in our_schemas()[tool].get("required", ()):
            if name not in (*arguments, "epoch", "effectId"):
                raise item.error(f"{tool} needs {name} among its `arguments:`.")
    return _calling(tool, arguments, options)


def _calling(tool: str, given: Json, options: Fields) -> Action:
    error = None
    if "error" in options:
        error = options["error"].choice("error", (*REFUSALS, "outcome_unknown"))
    pattern = read_pattern(options["result"]) if "result" in options else {}

    def call(stage: Stage) -> None:
        arguments = deepcopy(given)
        for action in find_actions(our_schemas()[tool], arguments):
            action.update(stage.hub.new_effect() | action)
        try:
            result = stage.hub.call(tool, **arguments)
        except NoReply:
            if error != "outcome_unknown":
                raise
            result = {}
        except ToolError as refusal:
            if refusal.code != error:
                raise Stopped(f"The hub refused {tool} with {refusal}") from None
            result = dict(refusal.details)
        else:
            if error is not None:
                raise Stopped(f"The hub took {tool}. Expected the error {error}.")
        if not has_part(result, pattern):
            raise Stopped(f"{tool} gave another result: {reading.as_text(result)}")

    return call
