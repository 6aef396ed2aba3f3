"""A rule as users write, import and export it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from hubemu.document import Item
from hubemu.errors import HubError
from hubemu.spelling import choose, folded

from ...adapter.jsonrpc import Json
from ...reading import flag
from ...remote_hub import find_device
from ..files import FORMAT_VERSION, json_document, read_document, required, versioned_fields
from ..home import Inventory, known_fields
from . import values
from .parts import read_conditions, read_part

MOST_TRIGGERS = 20
MOST_STEPS = 50

_KEYS = ("name", "description", "enabled", "mode", "triggers", "conditions", "steps")


def read_bundle(item: Item) -> Json:
    """The rule with every default filled in. Reading the result again gives the same."""
    given = versioned_fields(item, "rule", _KEYS)
    # A rule may have none of these, and its export says so.
    given = {
        name: each
        for name, each in given.items()
        if (name, each.value) not in (("triggers", []), ("conditions", []), ("description", ""))
    }

    def parts(kind: str, listed: Item, most: int) -> list[Json]:
        return values.several(listed, f"{kind}s", most, lambda each: read_part(kind, each))

    about, triggers = given.get("description"), given.get("triggers")
    return {
        "version": FORMAT_VERSION,
        "name": values.words(required(given, "name", item), "name", 120),
        "description": values.words(about, "description", 1000) if about else "",
        "enabled": flag(given["enabled"], "enabled") if "enabled" in given else True,
        "mode": given["mode"].choice("mode", ("single", "restart"))
        if "mode" in given
        else "single",
        "triggers": parts("trigger", triggers, MOST_TRIGGERS) if triggers else [],
        "conditions": read_conditions(given["conditions"]) if "conditions" in given else [],
        "steps": parts("step", required(given, "steps", item), MOST_STEPS),
    }


def bundle_from_json(bundle: Json) -> Json:
    return read_bundle(json_document(bundle, "bundle"))


def read_rule_files(paths: Iterable[Path]) -> dict[Path, Json]:
    bundles: dict[Path, Json] = {}
    first_with_name: dict[str, Path] = {}
    for path in paths:
        bundles[path] = read_bundle(read_document(path))
        if (first := first_with_name.setdefault(folded(bundles[path]["name"]), path)) != path:
            raise HubError(f"{path}: {first} has a rule of the same name.")
    return bundles


def tests_in(bundle: Json) -> Iterator[Json]:
    """The triggers, the conditions, and the conditions inside steps."""
    yield from bundle.get("triggers", ())
    yield from bundle.get("conditions", ())
    for step in bundle["steps"]:
        yield from step.get("check", ())


def write_of(step: Json) -> Json:
    """The `write` of an act step's action."""
    row = known_fields()[step["field"]]
    write = {member: row[member] for member in ("command", "capability", "key")}
    return write | ({"value": step["value"]} if "value" in step else {})


def misfit(bundle: Json, inventory: Inventory) -> str | None:
    """The first thing that the rule names and the home lacks."""
    try:
        for part in (*tests_in(bundle), *bundle["steps"]):
            if name := part.get("device") or part.get("act"):
                device = inventory.find(name) or find_device(name, inventory.devices)
                capability = known_fields()[part["field"]]["capability"]
                if capability not in device["capabilities"]:
                    has = ", ".join(device["capabilities"]) or "nothing"
                    return f"{device['name']} has no {capability}. It has {has}."
            elif "room" in part and not inventory.in_room(part["room"]):
                choose("room", part["room"], inventory.rooms)
    except HubError as error:
        return str(error)
    return None
