"""How a hub's input schemas differ from ours, argument by argument."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..adapter.catalogue import essence_of, our_schemas
from ..adapter.jsonrpc import Json

Show = Callable[[str], str]

ABSENT = "absent"
_DEEPEST = 8
_STRUCTURE = ("description", "properties", "items", "anyOf")
_BOUNDS = ("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")


class Difference(NamedTuple):
    tool: str
    path: str
    ours: str
    theirs: str


def schema_differences(tools: dict[str, Json], show: Show) -> list[Difference]:
    """Every word of the hub's goes through `show`."""
    ours = our_schemas()
    found = []
    for name in {**ours, **tools}:
        theirs = tools[name].get("inputSchema", {}) if name in tools else None
        rows = list(_compare(ours.get(name), theirs, show))
        if not rows and essence_of(ours.get(name)) != essence_of(theirs):
            rows = [("(arguments)", "-", "written another way")]
        found += [Difference(show(name), *row) for row in rows]
    return found


def _compare(ours: Any, theirs: Any, show: Show) -> Iterator[tuple[str, str, str]]:
    left, right = dict(_flatten(ours, ())), dict(_flatten(theirs, ()))
    for path in left | right:
        a, b = left.get(path), right.get(path)
        if a is not None and b is not None:
            changed = [
                word for word in a | b if (word in a, a.get(word)) != (word in b, b.get(word))
            ]
            if not changed:
                continue
            a, b = ({word: side[word] for word in changed if word in side} for side in (a, b))
        where = "".join(step if step[0] != "." else "." + show(step[1:]) for step in path)
        yield where.removeprefix(".") or "(arguments)", _describe(a, str), _describe(b, show)


def _flatten(
    schema: Any, path: tuple[str, ...], required: bool | None = None
) -> Iterator[tuple[tuple[str, ...], Json]]:
    """Each argument's own keywords. Its parent's `required` becomes one of them."""
    if schema is None or len(path) > _DEEPEST:
        return
    schema = schema if isinstance(schema, dict) else {"schema": schema}
    own = {word: value for word, value in schema.items() if word not in _STRUCTURE}
    needed = own.pop("required", None)
    if isinstance(own.get("enum"), list):
        own["enum"] = sorted(own["enum"], key=repr)
    if required is not None:
        own["required"] = required
    yield path, own
    if isinstance(schema.get("properties"), dict):
        for name, member in schema["properties"].items():
            is_needed = isinstance(needed, list) and name in needed
            yield from _flatten(member, (*path, f".{name}"), is_needed)
    yield from _flatten(schema.get("items"), (*path, "[]"))
    if isinstance(schema.get("anyOf"), list):
        for number, option in enumerate(schema["anyOf"], 1):
            yield from _flatten(option, (*path, f"|{number}"))


def _describe(keywords: Json | None, show: Show) -> str:
    if keywords is None:
        return ABSENT
    parts = [f"{show(word)}: {_value(word, value, show)}" for word, value in keywords.items()]
    return ", ".join(parts) or "-"


def _value(keyword: str, value: Any, show: Show) -> str:
    if keyword in ("type", "enum") and isinstance(value, list):
        return "/".join(show(each if isinstance(each, str) else repr(each)) for each in value)
    if keyword == "type" and isinstance(value, str):
        return show(value)
    is_switch = keyword in ("required", "additionalProperties") and type(value) is bool
    if is_switch or (keyword in _BOUNDS and type(value) in (int, float)):
        return json.dumps(value)
    # As JSON it is no plain word, so a default or an example is never taken for a public one.
    return show(f"`{json.dumps(value, ensure_ascii=False)[:120]}`")
