"""The one MCP client that drives every server: a request at a time, with each reply checked."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from hubemu.mcp_client import MODERN_META, Result, all_pages

from .errors import BenchFailed


class ToolCall(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    is_right: Callable[[Result], bool]


class Driver:
    def __init__(self, server: str, exchange: Callable[[bytes], bytes], call: ToolCall) -> None:
        self._server = server
        self._exchange = exchange
        self._call = call
        self._params = {"name": call.tool, "arguments": call.arguments}
        self._last_id = 0

    def introduce(self) -> None:
        """Open as real clients do, and from then on spell the tool as the server lists it."""
        self._request("server/discover", {})
        for tool in all_pages(lambda params: self._request("tools/list", params), "tools"):
            if tool["name"] == self._call.tool.replace(".", "_"):
                self._params["name"] = tool["name"]

    def call(self) -> None:
        result = self._request("tools/call", self._params)
        try:
            right = not result.get("isError") and self._call.is_right(result)
        except (LookupError, TypeError):
            right = False
        if not right:
            raise self._wrong(self._call.tool, msgspec.json.encode(result))

    def _request(self, method: str, params: Result) -> Result:
        self._last_id += 1
        params = {**params, "_meta": MODERN_META}
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        answer = self._exchange(msgspec.json.encode(request))
        try:
            reply = msgspec.json.decode(answer)
            result: Result = reply["result"]
            # Only the modern revision has resultType, so no server can fall back unnoticed.
            if reply["id"] == self._last_id and result["resultType"] == "complete":
                return result
        except (ValueError, LookupError, TypeError):
            pass
        raise self._wrong(method, answer)

    def _wrong(self, asked: str, answer: bytes) -> BenchFailed:
        text = answer.decode(errors="replace").strip()[:300]
        return BenchFailed(f"{self._server} gave a wrong reply to {asked}: {text}")
