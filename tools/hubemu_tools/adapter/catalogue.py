"""A hub's tools: their two spellings, and which of them have the schema that we know."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from hubemu.esp32.loader import stock_image

from .effects import EFFECT_MEMBERS, may_act, takes_effect
from .jsonrpc import Json

# The hub's name for a tool, its known schema, and whether a call may need effect IDs.
Callee = tuple[str, Json | None, bool]

_LEAVE_OUT = {
    "epoch": "Best left out. If given, the action is refused once the hub has rebooted.",
    "effectId": "Best left out: a new one is made as the action is sent, and returned."
    " Give an earlier one only to send that same action again, without doing it twice.",
}


def portable_name(name: str) -> str:
    """Some clients reject a whole server over one dot in a tool's name."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64]


class Catalogue:
    def __init__(self, tools: list[Json], rename: bool) -> None:
        self._shown_names: dict[str, str] = {tool["name"]: tool["name"] for tool in tools}
        self._hub_names = dict(self._shown_names)
        for name in self._shown_names:
            alias = portable_name(name)
            if self._hub_names.setdefault(alias, name) == name and rename:
                self._shown_names[name] = alias
        ours = our_schemas()
        self._known_schemas = {
            name: ours[name]
            for tool in tools
            if (name := tool["name"]) in ours
            and essence_of(tool.get("inputSchema")) == essence_of(ours[name])
        }
        self.by_any_name = {each: self._callee(name) for each, name in self._hub_names.items()}

    def hub_name(self, name: str) -> str:
        return self._hub_names.get(name, name)

    def known_schema(self, hub_name: str) -> Json | None:
        """None unless the hub's schema is ours: only then do we know what arguments mean."""
        return self._known_schemas.get(hub_name)

    def respell(self, text: str) -> str:
        """The text, with tools named as the client sees them."""
        return re.sub(
            r"[\w-]+(?:\.[\w-]+)+", lambda word: self._shown_names.get(word[0], word[0]), text
        )

    def present(self, tool: Json) -> Json:
        """A tool's definition as the client gets it."""
        shown = tool | {"name": self._shown_names.get(tool["name"], tool["name"])}
        if isinstance(tool.get("description"), str):
            shown["description"] = self.respell(tool["description"])
        if tool["name"] in self._known_schemas:
            shown["inputSchema"] = self._portable(tool["inputSchema"])
        return shown

    def _callee(self, name: str) -> Callee:
        schema = self._known_schemas.get(name)
        return name, schema, schema is not None and may_act(schema)

    def _portable(self, schema: Json) -> Json:
        schema = _map_subschemas(schema, self._portable)
        if isinstance(schema.get("description"), str):
            schema["description"] = self.respell(schema["description"])
        if takes_effect(schema):
            schema["required"] = [name for name in schema["required"] if name not in EFFECT_MEMBERS]
            for name in EFFECT_MEMBERS:
                schema["properties"][name]["description"] = _LEAVE_OUT[name]
        return schema


@cache
def assumed_catalogue(rename: bool) -> Catalogue:
    """Our own tools' names and no schemas, for as long as a hub has not listed its tools."""
    return Catalogue([{"name": name} for name in our_schemas()], rename)


@cache
def our_schemas() -> dict[str, Json]:
    return {tool["name"]: tool["inputSchema"] for tool in stock_image().tools()}


def essence_of(schema: Any) -> Any:
    """A schema without its prose, and with its sets in order."""
    if not isinstance(schema, dict):
        return schema
    essence = _map_subschemas(schema, essence_of)
    essence.pop("description", None)
    for keyword in ("required", "enum"):
        if isinstance(essence.get(keyword), list):
            essence[keyword] = sorted(essence[keyword], key=repr)
    return essence


def _map_subschemas(schema: Json, change: Callable[[Any], Any]) -> Json:
    copy = dict(schema)
    if isinstance(schema.get("properties"), dict):
        copy["properties"] = {name: change(each) for name, each in schema["properties"].items()}
    if isinstance(schema.get("anyOf"), list):
        copy["anyOf"] = [change(each) for each in schema["anyOf"]]
    if "items" in schema:
        copy["items"] = change(schema["items"])
    return copy
