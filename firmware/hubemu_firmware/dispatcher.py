"""MCP in both eras. Each request is routed on its own and answered at once.

A request is modern if its `_meta` names a protocol version, and then needs no earlier one.
Anything else is legacy, and needs `initialize` on the same connection first.
"""

from . import NAME, VERSION, resources
from .board import INTERNAL
from .envelope import CAPABILITIES_KEY, VERSION_KEY, EnvelopeReader, required
from .errors import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    LEGACY_RESOURCE_NOT_FOUND,
    METHOD_NOT_FOUND,
    UNSUPPORTED_VERSION,
    Refusal,
    RpcError,
    no_memory,
    quoted,
)
from .limits import MAX_RESPONSE_BYTES, fill_page
from .schema import check
from .tools import TOOLS, find_tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .app import App
    from .board import Plain, Span
    from .tools import Tool

MODERN_VERSION = "2026-07-28"
LEGACY_VERSIONS = ("2025-11-25", "2025-06-18")

_SERVER_INFO = {"name": NAME, "version": VERSION}
_RESULT_META = {"io.modelcontextprotocol/serverInfo": _SERVER_INFO}
_CAPABILITIES: "Plain" = {"tools": {}, "resources": {}}
_INSTRUCTIONS = (
    "Find devices with alyt.enumerate, and check a field's freshness before you trust its value."
    " An admitted action has not happened yet: confirm it with alyt.read or alyt.events."
    " Never repeat an action whose outcome is unknown."
)
# The LAN service must answer even a notification, and clients want JSON there.
_NO_REPLY = b"{}"
_HEAP_PER_ARGUMENT_BYTE = 4


class Dispatcher:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._json = app.board.json
        self._envelopes = EnvelopeReader(self._json)
        self._serves_modern = app.board.settings["mcp"] == "current"
        self._initialised: set[int] = set()

    def handle(self, connection: int, data: bytes) -> bytes:
        envelope, mistake = self._envelopes.read(data)
        reply: Plain = {"jsonrpc": "2.0"}
        if "id" in envelope:
            reply["id"] = envelope["id"]
        elif mistake is None:
            return _NO_REPLY
        try:
            if mistake is not None:
                raise mistake
            reply["result"] = self._route(
                connection, envelope["method"], envelope.get("params", {})
            )
        except RpcError as error:
            reply["error"] = error.body
        encoded = self._json.dumps(reply)
        if len(encoded) > MAX_RESPONSE_BYTES:
            reply.pop("result", None)
            reply["error"] = {"code": INTERNAL_ERROR, "message": "The result is too large."}
            encoded = self._json.dumps(reply)
        return encoded

    def forget(self, connection: int) -> None:
        self._initialised.discard(connection)

    def _route(self, connection: int, method: str, params: "Plain") -> "Plain":
        meta = params.get("_meta", {})
        modern = self._serves_modern and (VERSION_KEY in meta or method == "server/discover")
        if modern and (meta.get(VERSION_KEY) != MODERN_VERSION or CAPABILITIES_KEY not in meta):
            _refuse_modern_meta(meta)
        handler = (MODERN_METHODS if modern else LEGACY_METHODS).get(method)
        if handler is None:
            raise RpcError(METHOD_NOT_FOUND, f"There is no method {quoted(method)}.")
        if not (modern or connection in self._initialised or method in ("initialize", "ping")):
            raise RpcError(INVALID_PARAMS, "This connection is not initialised. Send initialize.")
        result = handler(self, params, modern)
        if modern:
            result["resultType"] = "complete"
            result["_meta"] = _RESULT_META
            if method != "tools/call":
                # New firmware may arrive at any moment, so nothing may be cached.
                result["ttlMs"] = 0
                result["cacheScope"] = "private"
        elif method == "initialize":
            self._initialised.add(connection)
        return result

    def discover(self, params: "Plain", modern: bool) -> "Plain":
        return {
            "supportedVersions": [MODERN_VERSION] + list(LEGACY_VERSIONS),
            "capabilities": _CAPABILITIES,
            "instructions": _INSTRUCTIONS,
        }

    def initialize(self, params: "Plain", modern: bool) -> "Plain":
        wanted = required(params, "protocolVersion")
        required(params, "capabilities")
        required(params, "clientInfo")
        return {
            "protocolVersion": wanted if wanted in LEGACY_VERSIONS else LEGACY_VERSIONS[0],
            "capabilities": _CAPABILITIES,
            "serverInfo": _SERVER_INFO,
            "instructions": _INSTRUCTIONS,
        }

    def ping(self, params: "Plain", modern: bool) -> "Plain":
        return {}

    def list_tools(self, params: "Plain", modern: bool) -> "Plain":
        # All would fit in one page. Two catch the client that ignores paging.
        definitions = [tool.definition() for tool in TOOLS]
        return self._list(params, "tools", definitions, (len(TOOLS) + 1) // 2)

    def list_resources(self, params: "Plain", modern: bool) -> "Plain":
        listing = resources.listing()
        return self._list(params, "resources", listing, len(listing))

    def list_templates(self, params: "Plain", modern: bool) -> "Plain":
        return self._list(params, "resourceTemplates", [], 0)

    def read_resource(self, params: "Plain", modern: bool) -> "Plain":
        uri = required(params, "uri")
        content = resources.read(uri)
        if content is None:
            code = INVALID_PARAMS if modern else LEGACY_RESOURCE_NOT_FOUND
            raise RpcError(code, "There is no such resource.", {"uri": uri})
        text = self._json.dumps(content).decode()
        return {"contents": [{"uri": uri, "mimeType": resources.MIME_TYPE, "text": text}]}

    def call_tool(self, params: "Plain", modern: bool) -> "Plain":
        name = required(params, "name")
        tool = find_tool(name)
        if tool is None:
            raise RpcError(INVALID_PARAMS, f"There is no tool {quoted(name)}.")
        try:
            body, refused = self._run(tool, params.get("arguments")), False
        except Refusal as refusal:
            body, refused = refusal.body, True
        self._app.epoch.stamp(body)
        encoded = self._json.dumps(body)
        content = [{"type": "text", "text": encoded.decode()}]
        if refused:
            return {"content": content, "isError": True}
        return {"content": content, "structuredContent": self._json.verbatim(encoded)}

    def _run(self, tool: "Tool", span: "Span | None") -> "Plain":
        heap = self._app.board.heap
        block = None
        if tool.needs_heap:
            size = MAX_RESPONSE_BYTES + (0 if span is None else _HEAP_PER_ARGUMENT_BYTE * len(span))
            block = heap.allocate(INTERNAL, size)
            if block is None:
                raise no_memory()
        try:
            return tool.run(self._app, check(tool.schema, self._arguments(span), "arguments"))
        finally:
            if block is not None:
                heap.free(block)

    def _arguments(self, span: "Span | None") -> object:
        try:
            arguments = {} if span is None else self._json.loads(span)
        except ValueError:
            raise Refusal("invalid_argument", "A number in arguments is too large.") from None
        if type(arguments) is not dict:
            raise RpcError(INVALID_PARAMS, "arguments must be an object.")
        return arguments

    def _list(self, params: "Plain", name: str, items: "list[Plain]", most: int) -> "Plain":
        start = 0
        cursor = params.get("cursor")
        if cursor is not None:
            if cursor not in [f"{name}:{index}" for index in range(1, len(items))]:
                raise RpcError(INVALID_PARAMS, "This cursor is not one that the hub gave out.")
            start = int(cursor[len(name) + 1 :])
        page, _ = fill_page(self._json, items[start : start + most], twice=False)
        result: Plain = {name: page}
        if start + len(page) < len(items):
            result["nextCursor"] = f"{name}:{start + len(page)}"
        return result


def _refuse_modern_meta(meta: "Plain") -> None:
    version = required(meta, VERSION_KEY)
    if version != MODERN_VERSION:
        raise RpcError(
            UNSUPPORTED_VERSION,
            "Only the listed version can be named in _meta. Older ones start with initialize.",
            {"supported": [MODERN_VERSION], "requested": version},
        )
    required(meta, CAPABILITIES_KEY)


_SHARED_METHODS = {
    "tools/list": Dispatcher.list_tools,
    "tools/call": Dispatcher.call_tool,
    "resources/list": Dispatcher.list_resources,
    "resources/read": Dispatcher.read_resource,
    "resources/templates/list": Dispatcher.list_templates,
}
MODERN_METHODS = _SHARED_METHODS | {"server/discover": Dispatcher.discover}
LEGACY_METHODS = _SHARED_METHODS | {"initialize": Dispatcher.initialize, "ping": Dispatcher.ping}
