"""A small MCP client over any function that exchanges one request for one reply."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from . import __version__
from .errors import HubError, ProtocolError, ToolError

MODERN_VERSION = "2026-07-28"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
MODERN_META = {VERSION_KEY: MODERN_VERSION, "io.modelcontextprotocol/clientCapabilities": {}}
INITIALIZED = b'{"jsonrpc":"2.0","method":"notifications/initialized"}'

_CLIENT_INFO = {"name": "hubemu", "version": __version__}
_MAX_PAGES = 100
_decode = msgspec.json.Decoder().decode

Result = dict[str, Any]


class McpClient:
    """Speaks the modern revision if the hub does, and else opens a legacy session."""

    def __init__(self, exchange: Callable[[bytes], bytes]) -> None:
        self._exchange = exchange
        self._common_params: Result | None = None
        self._last_id = 0

    def request(self, method: str, **params: Any) -> Result:
        if self._common_params is None:
            self._common_params = self._negotiate()
        return self._send(method, params | self._common_params)

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Result:
        """The tool's decoded result. Raises ToolError for a refusal."""
        result = self.request("tools/call", name=tool, arguments=arguments)
        body = tool_body(result)
        if result.get("isError"):
            raise ToolError(body if "error" in body else {"error": "refused", "message": body})
        return body

    def list_tools(self) -> list[Result]:
        return all_pages(lambda params: self.request("tools/list", **params), "tools")

    def _negotiate(self) -> Result:
        try:
            found = self._send("server/discover", {"_meta": MODERN_META})
            if MODERN_VERSION in found.get("supportedVersions", ()):
                return {"_meta": MODERN_META}
        except ProtocolError:
            pass
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _CLIENT_INFO}
        self._send("initialize", hello)
        self._exchange(INITIALIZED)
        return {}

    def _send(self, method: str, params: Result) -> Result:
        self._last_id += 1
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        try:
            encoded = msgspec.json.encode(request)
        except (TypeError, ValueError) as error:
            raise HubError(f"The arguments are not JSON: {error}") from None
        answer = self._exchange(encoded)
        try:
            reply = _decode(answer)
            if "error" in reply:
                raise ProtocolError(reply["error"]["code"], reply["error"]["message"])
            return dict(reply["result"])
        except (ValueError, LookupError, TypeError):
            raise HubError(f"The hub's answer to {method} is not JSON-RPC.") from None


def all_pages(fetch: Callable[[Result], Result], member: str) -> list[Result]:
    """Follow `nextCursor`. `fetch` gets the paging parameters and returns a list result."""
    items: list[Result] = []
    params: Result = {}
    for _ in range(_MAX_PAGES):
        page = fetch(params)
        items += page.get(member, [])
        if page.get("nextCursor") is None:
            return items
        params = {"cursor": page["nextCursor"]}
    raise HubError(f"The hub's list of {member} has more than {_MAX_PAGES} pages.")


def tool_body(result: Result) -> Result:
    """The JSON object in a tool's result. Other text comes back under `text`."""
    body = result.get("structuredContent")
    if isinstance(body, dict):
        return body
    text = "".join(part.get("text", "") for part in result.get("content", ()))
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except ValueError:
        return {"text": text}


def effect_identity(facts: Mapping[str, Any], random: bytes) -> dict[str, str]:
    """`epoch` and a new `effectId`, from any recent tool result and eight random bytes."""
    epoch, now_ms = facts.get("epoch"), facts.get("nowMonotonicMs")
    if not isinstance(epoch, str) or type(now_ms) is not int:
        raise HubError("The hub's results lack epoch or nowMonotonicMs, which an effect ID needs.")
    return {"epoch": epoch, "effectId": f"{epoch}:{now_ms:08x}:{random.hex()}"}
