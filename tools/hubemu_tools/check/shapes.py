"""How the shapes of a hub's results differ from ours. Only names and types are compared."""

from collections.abc import Iterable, Iterator
from typing import Any

from .schemas import ABSENT, Difference, Show
from .survey import Call

_DEEPEST = 6
_MOST_FOR_A_TOOL = 60
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}

_STAMP = {"epoch": "string", "nowMonotonicMs": "number"}
_HEAP = dict.fromkeys(("total", "free", "minimumFree", "largestBlock"), "number")
_FIELD = {"capability": "string", "key": "string", "freshness": "string"}
_ADMISSION = {"effectId": "string", "status": "string"}
_DEVICE = dict.fromkeys(("deviceId", "name", "roomId?", "roomName?", "protocol"), "string")

# A name that ends in ? may be absent. "any" is not looked into.
SHAPES: dict[str, dict[str, Any]] = {
    "alyt.enumerate": {
        "version": "number",
        "total": "number",
        "devices": [_DEVICE | {"capabilities": ["string"]}],
        "nextOffset?": "number",
    },
    "alyt.read": {
        "deviceId": "string",
        "fields": [_FIELD | {"value?": "any", "unit?": "string", "ageMs?": "number"}],
        "nextOffset?": "number",
    },
    "alyt.events": {
        "events": [
            _FIELD | {"cursor": "number", "deviceId": "string", "value": "any", "ageMs": "number"}
        ],
        "cursor": "number",
        "more": "boolean",
    },
    "alyt.memory": {"internal": _HEAP, "psram": _HEAP},
    "alyt.action": _ADMISSION | {"physicalCompletion": "boolean"},
    "alyt.multi_action": {
        "results": [
            _ADMISSION
            | {"physicalCompletion?": "boolean", "error?": "string", "message?": "string"}
        ]
    },
}
_REFUSAL = {"error": "string", "message": "string", "outcome?": "string"}


def shape_differences(calls: Iterable[Call], show: Show) -> list[Difference]:
    """Every name of the hub's goes through `show`."""
    by_tool: dict[str, dict[tuple[str, str, str], None]] = {}
    for tool, result, body in calls:
        if result.get("isError"):
            found = list(_compare(_REFUSAL | _STAMP, body, "(refusal)", show))
        else:
            found = list(_compare(SHAPES[tool] | _STAMP, body, "", show))
            if "structuredContent" not in result:
                found.append(("(structuredContent)", "object", ABSENT))
        by_tool.setdefault(tool, {}).update(dict.fromkeys(found))
    return [
        Difference(tool, path.removeprefix("."), ours, theirs)
        for tool, rows in by_tool.items()
        for path, ours, theirs in list(rows)[:_MOST_FOR_A_TOOL]
    ]


def _compare(
    shape: Any, value: Any, path: str, show: Show, depth: int = 0
) -> Iterator[tuple[str, str, str]]:
    """`shape` is ABSENT below a member that we do not have, so that all of it is described."""
    if shape == "any" or depth > _DEEPEST:
        return
    ours, theirs = _type_of_shape(shape), _TYPES.get(type(value), "number")
    if ours != theirs:
        yield path, ours, theirs
        shape = ABSENT
    if isinstance(value, list):
        item_shape = shape if shape == ABSENT else shape[0]
        for item in value:
            yield from _compare(item_shape, item, f"{path}[]", show, depth + 1)
    elif isinstance(value, dict):
        members = {} if shape == ABSENT else shape
        for name, member in members.items():
            if not name.endswith("?") and name not in value:
                yield f"{path}.{name}", _type_of_shape(member), ABSENT
        for name, each in value.items():
            member = members.get(name, members.get(f"{name}?", ABSENT))
            yield from _compare(member, each, f"{path}.{show(name)}", show, depth + 1)


def _type_of_shape(shape: Any) -> str:
    return shape if isinstance(shape, str) else _TYPES[type(shape)]
