"""Checks a value against the part of JSON Schema that our tables use."""

from .errors import Refusal, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .board import Plain

_PYTHON_TYPES = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "number": (int, float),
    "integer": (int, float),
}


def record(properties: "Plain", optional: "tuple[str, ...]" = ()) -> "Plain":
    """The schema of an object with exactly these members."""
    return {
        "type": "object",
        "properties": properties,
        "required": sorted(name for name in properties if name not in optional),
        "additionalProperties": False,
    }


def text(description: str) -> "Plain":
    return {"type": "string", "description": description}


def count(description: str, maximum: int = 0xFFFFFFFF, minimum: int = 0) -> "Plain":
    return {"type": "integer", "minimum": minimum, "maximum": maximum, "description": description}


def is_hex(digits: str) -> bool:
    """Lower-case digits only. `int` and `fromhex` also take signs, spaces or underscores."""
    return not digits.strip("0123456789abcdef")


def describe(schema: "Plain") -> str:
    """What a schema allows, in a few words."""
    if "anyOf" in schema:
        return " or ".join(describe(option) for option in schema["anyOf"])
    if "enum" in schema:
        return "one of " + ", ".join(schema["enum"])
    kind: str = schema["type"]
    if "minimum" in schema:
        return f"{kind} {schema['minimum']} to {schema['maximum']}"
    if "minItems" in schema:
        return f"array of {schema['minItems']} to {schema['maxItems']} items"
    if kind == "object":
        members = schema["properties"]
        return (
            "{" + ", ".join(f"{name}: {describe(members[name])}" for name in sorted(members)) + "}"
        )
    return kind


def check(schema: "Plain", value: "Any", where: str) -> "Any":
    """Return the value, with 5.0 turned into 5 where an integer is due.

    The items of an array are left to the caller, who may want to refuse them one by one.
    """
    kind = schema.get("type")
    if kind is None:
        for option in schema["anyOf"]:
            if type(value) in _PYTHON_TYPES[option["type"]]:
                return check(option, value, where)
    elif type(value) in _PYTHON_TYPES[kind] and ("enum" not in schema or value in schema["enum"]):
        if kind == "string":
            return value
        if kind == "object":
            return _check_members(schema, value, where)
        if not (
            ("minimum" in schema and not schema["minimum"] <= value <= schema["maximum"])
            or ("minItems" in schema and not schema["minItems"] <= len(value) <= schema["maxItems"])
            or (kind == "integer" and value != int(value))
        ):
            return int(value) if kind == "integer" else value
    raise _invalid(schema, where)


def _check_members(schema: "Plain", value: "Plain", where: str) -> "Plain":
    properties = schema["properties"]
    checked = {}
    # Sorted, since MicroPython's dicts have no order and the first mistake is the one named.
    for name in sorted(value):
        if name not in properties:
            known = ", ".join(sorted(properties)) or "nothing"
            raise Refusal("invalid_argument", f"{where} takes {known}, but not {quoted(name)}.")
        checked[name] = check(properties[name], value[name], where + "." + name)
    for name in schema["required"]:
        if name not in value:
            raise Refusal("invalid_argument", f"{where}.{name} is missing.")
    return checked


def _invalid(schema: "Plain", where: str) -> Refusal:
    return Refusal("invalid_argument", f"{where} must be {describe(schema)}.")
