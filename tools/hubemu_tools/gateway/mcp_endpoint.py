"""`POST /mcp` on the official SDK, which speaks both protocol eras.

A call is authorised in the SDK's handler, on the name and arguments that the SDK has parsed and
that then run. The SDK sends a handler's error as 200, so a denial's status is changed on its way.
"""

from dataclasses import dataclass
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult

from hubemu import __version__
from hubemu.errors import HubError, ProtocolError
from hubemu_firmware.errors import INTERNAL_ERROR

from ..adapter.jsonrpc import NOT_JSON, Json, decode
from ..loopback.asgi import Message, Receive, Scope, Send
from .admission import Rejected
from .calls import Calls
from .permissions import Caller, Denied

FORBIDDEN = 403
MOST_IN_BATCH = 32

_EXCHANGE = "hubemu.exchange"
_NO_BATCHES = "MCP has no batches. Send each request by itself."
_INSTRUCTIONS = (
    "A home, behind permissions. Every tool is listed, and a call that your key may not make is"
    " denied without running. A reading that is stale or unknown proves nothing."
)


@dataclass
class _Exchange:
    caller: Caller
    reached_a_tool: bool = False
    was_denied: bool = False


class McpEndpoint:
    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        server: Server[Any] = Server(
            "hubemu-gateway",
            version=__version__,
            instructions=_INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            # No schema has x-mcp-header. Without this, the SDK lists the tools for every call.
            get_tool_input_schema=lambda name: None,
        )
        server.middleware.clear()  # Tracing, which costs a tenth of a call and goes nowhere.
        self.sessions = StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    async def answer(
        self, caller: Caller, body: bytes, scope: Scope, receive: Receive, send: Send
    ) -> None:
        if body.lstrip().startswith(b"["):
            self._refuse_batch(caller, body)
        exchange = scope[_EXCHANGE] = _Exchange(caller)
        unread = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_status(message: Message) -> None:
            if message["type"] == "http.response.start":
                if exchange.was_denied:
                    message = {**message, "status": FORBIDDEN}
                elif not exchange.reached_a_tool:
                    self._record_stray_call(caller, body)
            await send(message)

        await self.sessions.handle_request(scope, receive_again, send_with_status)

    async def _list_tools(self, context: ServerRequestContext[Any], params: Any) -> ListToolsResult:
        return ListToolsResult.model_validate({"tools": await self._calls.definitions()})

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: CallToolRequestParams
    ) -> CallToolResult:
        assert context.request is not None
        exchange: _Exchange = context.request.scope[_EXCHANGE]
        exchange.reached_a_tool = True
        try:
            result = await self._calls.call(exchange.caller, params.name, params.arguments or {})
        except Denied as denial:
            exchange.was_denied = True
            raise MCPError(FORBIDDEN, str(denial), {"missing": list(denial.missing)}) from None
        except ProtocolError as error:
            raise MCPError(error.code, error.message) from None
        except HubError as error:
            raise MCPError(INTERNAL_ERROR, str(error)) from None
        return CallToolResult.model_validate(result)

    def _refuse_batch(self, caller: Caller, body: bytes) -> None:
        """MCP has no batches any more, so none runs. One with a denied call says so."""
        requests, denials = _requests_in(body), []
        if len(requests) > MOST_IN_BATCH:
            raise Rejected(400, _NO_BATCHES)
        for params in _calls_among(requests):
            tool = self._calls.tools.find(params.get("name"))
            try:
                if tool is not None:
                    self._calls.check(caller, tool, params.get("arguments"))
                self._calls.audit.record("invalid", caller.name, tool.name if tool else None)
            except Denied as denial:
                denials.append(denial)
        if denials:
            raise Denied(f"{denials[0]} Nothing in the batch has run.", denials[0].missing)
        raise Rejected(400, _NO_BATCHES)

    def _record_stray_call(self, caller: Caller, body: bytes) -> None:
        """One that the SDK turned away, or took for a notification."""
        for params in _calls_among(_requests_in(body)):
            tool = self._calls.tools.find(params.get("name"))
            self._calls.audit.record("invalid", caller.name, tool.name if tool else None)


def _requests_in(body: bytes) -> list[Any]:
    try:
        parsed = decode(body)
    except NOT_JSON:
        return []
    return parsed if isinstance(parsed, list) else [parsed]


def _calls_among(requests: list[Any]) -> list[Json]:
    return [
        each["params"] if isinstance(each.get("params"), dict) else {}
        for each in requests
        if isinstance(each, dict) and each.get("method") == "tools/call"
    ]
