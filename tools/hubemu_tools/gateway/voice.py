"""The tools on the allow-list as Gemini function declarations, and their function calls."""

from collections.abc import Callable
from typing import Any

from hubemu.errors import HubError
from hubemu.mcp_client import tool_body

from ..adapter.jsonrpc import Json
from .calls import Calls
from .permissions import TOKENS, UNLOCK, Caller, Denied
from .registry import Tool
from .settings import Settings

NAME = "voice adapter"


class VoiceAdapter:
    """`settings` is asked each time, so a tool that leaves the list stops working at once."""

    def __init__(self, calls: Calls, settings: Callable[[], Settings]) -> None:
        self._calls = calls
        self._settings = settings

    def unknown_names(self) -> list[str]:
        return [name for name in self._settings().gemini_tools if not self._calls.tools.find(name)]

    def declarations(self) -> list[Json]:
        definitions = (tool.definition() for tool in self._allowed(self._settings()))
        return [declaration_of(each) for each in definitions if each is not None]

    async def call(self, name: str, arguments: Any) -> Json:
        """The `response` of a function response: `output`, or `error`. Raises `Denied`."""
        tool = self._calls.tools.find(name)
        try:
            settings = self._settings()
            if tool not in self._allowed(settings):
                raise HubError("This tool is not in mcp.gemini_tools.")
        except HubError as error:
            self._calls.audit.record("denied", NAME, tool.name if tool else None)
            raise Denied(f"Denied: {error}") from None
        tokens = frozenset(TOKENS) - (set() if settings.voice_may_unlock else {UNLOCK})
        result = await self._calls.call(Caller(NAME, tokens), name, arguments)
        return {"error" if result.get("isError") else "output": tool_body(result)}

    def _allowed(self, settings: Settings) -> list[Tool]:
        tools = map(self._calls.tools.find, settings.gemini_tools)
        return list(dict.fromkeys(tool for tool in tools if tool is not None))


def declaration_of(definition: Json) -> Json:
    declaration = {"name": definition["name"], "description": definition.get("description", "")}
    schema = definition.get("inputSchema", {})
    if not schema.get("properties"):
        return declaration
    try:
        return declaration | {"parameters": _gemini_schema(schema)}
    except (LookupError, TypeError, AttributeError):  # Another hub's, beyond Gemini's own kind.
        return declaration | {"parametersJsonSchema": schema}


def _gemini_schema(schema: Json) -> Json:
    """Gemini's subset of OpenAPI, which has no object of free form. That goes as JSON text."""
    if schema.get("type") == "object" and not schema.get("properties"):
        return {"type": "STRING", "description": f"A JSON object. {schema.get('description', '')}"}
    kept = ("description", "enum", "minimum", "maximum", "minItems", "maxItems", "required")
    converted = {name: schema[name] for name in kept if schema.get(name) not in (None, [])}
    if "anyOf" in schema:
        return converted | {"anyOf": [_gemini_schema(each) for each in schema["anyOf"]]}
    converted["type"] = schema["type"].upper()
    if "properties" in schema:
        members = schema["properties"].items()
        converted["properties"] = {name: _gemini_schema(each) for name, each in members}
    if "items" in schema:
        converted["items"] = _gemini_schema(schema["items"])
    return converted
