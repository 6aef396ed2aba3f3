"""The ASGI application. No path answers without a key."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

import msgspec

from hubemu.errors import HubError, ProtocolError

from ..adapter.jsonrpc import NOT_JSON, parse_request, reply_to
from ..loopback.app import json_response
from ..loopback.asgi import Receive, Request, Response, Scope, Send
from . import page, voice
from .admission import Allowance, Rejected, check_place, is_loopback, key_in, read_body
from .gateway import Gateway
from .keyring import Keyring
from .mcp_endpoint import FORBIDDEN, McpEndpoint
from .permissions import READ, Caller, Denied, needing
from .voice_client import CALL_PATH, TOOLS_PATH

MCP_PATH = "/mcp"
PAGE_PATH = "/"

_METHODS = {MCP_PATH: "POST", PAGE_PATH: "GET", TOOLS_PATH: "GET", CALL_PATH: "POST"}
_RECORDED_REJECTIONS_PER_SECOND = 10


class _FunctionCall(msgspec.Struct):
    name: str
    args: Any = None
    id: str | None = None


class App:
    def __init__(self, gateway: Gateway, keyring: Keyring, voice_token: str) -> None:
        self.mcp = McpEndpoint(gateway.calls)
        self._gateway = gateway
        self._audit = gateway.calls.audit
        self._keyring = keyring
        self._voice_keyring = Keyring({voice_token: Caller(voice.NAME, frozenset())})
        rate = gateway.settings.calls_per_second
        self._allowances: dict[Caller, Allowance] = defaultdict(lambda: Allowance(rate))
        self._rejections = Allowance(_RECORDED_REJECTIONS_PER_SECOND)
        self._unrecorded: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, caller, body = Request(scope, receive), None, b""
        try:
            check_place(request, self._gateway.settings.allowed_hosts)
            body = await read_body(request)  # Clients show an error only if it has their id.
            caller = self._identify(request)
            self._admit(request, caller)
            if scope["path"] == MCP_PATH:
                await self.mcp.answer(caller, body, scope, receive, send)
                return
            response = await self._answer(scope["path"], caller, body)
        except Rejected as rejection:
            self._record(rejection, request, caller)
            response = _error(rejection.status, rejection, body, rejection.headers)
        except HubError as error:
            response = _error(FORBIDDEN if isinstance(error, Denied) else 500, error, body)
        await response(scope, receive, send)

    def _identify(self, request: Request) -> Caller:
        path = request.scope["path"]
        key = key_in(request, from_browser=path == PAGE_PATH)
        if path in (TOOLS_PATH, CALL_PATH):
            peer = request.peer or ""
            is_near = is_loopback(peer) or peer == request.scope["server"][0]
            caller = self._voice_keyring.holder(key) if is_near else None
        else:
            caller = self._keyring.holder(key)
        if caller is not None:
            return caller
        if path == PAGE_PATH:
            challenge = 'Basic realm="hubemu gateway", charset="UTF-8"'
            raise Rejected(401, "Give a key as the password.", WWW_Authenticate=challenge)
        hint = "Send it in X-API-Key, or as Authorization: Bearer."
        raise Rejected(401, f"The key is missing or wrong. {hint}")

    def _admit(self, request: Request, caller: Caller) -> None:
        if not self._allowances[caller].take():
            raise Rejected(429, "This key is over calls_per_second.", Retry_After="1")
        method = _METHODS.get(request.scope["path"])
        if method is None:
            raise Rejected(404, f"There is no such path. MCP is at {MCP_PATH}.")
        if request.method != method:
            raise Rejected(405, f"This path takes {method}.", Allow=method)

    async def _answer(self, path: str, caller: Caller, body: bytes) -> Response:
        if path == TOOLS_PATH:
            return json_response({"functionDeclarations": self._gateway.voice.declarations()})
        if path == CALL_PATH:
            return await self._function_response(body)
        self._audit.record("allowed" if READ in caller.tokens else "denied", caller.name, "page")
        caller.require(needing(READ))
        html = page.render(self._gateway.home, self._gateway.rules)
        return Response(html.encode(), 200, page.HEADERS, "text/html")

    async def _function_response(self, body: bytes) -> Response:
        try:
            call = msgspec.json.decode(body, type=_FunctionCall)
        except NOT_JSON:
            raise Rejected(400, "A function call is JSON with name, args and perhaps id.") from None
        try:
            status, response = 200, await self._gateway.voice.call(call.name, call.args or {})
        except (Denied, ProtocolError) as denial:
            status, response = FORBIDDEN, {"error": {"error": "denied", "message": str(denial)}}
        call_id = {} if call.id is None else {"id": call.id}
        return json_response(call_id | {"name": call.name, "response": response}, status)

    def _record(self, rejection: Rejected, request: Request, caller: Caller | None) -> None:
        """A flood is counted, so that it cannot push the calls that matter out of the log."""
        if not self._rejections.take():
            self._unrecorded[str(rejection.status)] += 1
            return
        details: dict[str, Any] = {
            "status": rejection.status,
            "reason": str(rejection),
            "from": request.peer,
        }
        if self._unrecorded:
            details["others_since_last"], self._unrecorded = self._unrecorded, Counter()
        with suppress(HubError):
            self._audit.record("rejected", caller.name if caller else None, None, **details)


def _error(
    status: int, error: HubError, body: bytes, headers: dict[str, str] | None = None
) -> Response:
    """A JSON-RPC error whose code is the HTTP status."""
    request = {}
    with suppress(ProtocolError):
        request = parse_request(body)
    data = {"data": {"missing": error.missing}} if isinstance(error, Denied) else {}
    reply = reply_to(request, error={"code": status, "message": str(error)} | data)
    if status == 401:
        headers = {"WWW-Authenticate": "Bearer"} | (headers or {})
    return Response(reply, status, headers, "application/json")
