"""Adapts a strict hub to the MCP clients and models that people really use."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from hubemu.errors import HubError, ProtocolError
from hubemu.mcp_client import MODERN_META, VERSION_KEY, all_pages, tool_body
from hubemu_firmware.errors import INVALID_REQUEST

from ..lan_client import NotSent, OutcomeUnknown
from . import effects
from .catalogue import Catalogue, assumed_catalogue
from .jsonrpc import NOT_JSON, Json, decode, encode, reply_to
from .links import Link
from .relay import NotDelivered, Relay
from .repair import BLANKS, repair

_LIST_MEMBERS = {
    "tools/list": "tools",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}
_ODD_SHAPE = (*NOT_JSON, LookupError, TypeError, AttributeError)

# Gets the hub's name for a tool, its schema if that is ours, and the arguments as they will go.
Vet = Callable[[str, Json | None, Any], None]


class UnknownSchema(HubError):
    """The hub's tool does not take the arguments that we would build."""

    def __init__(self, tool: str) -> None:
        super().__init__(
            f"This hub's schema for {tool} is not the one that hubctl knows, so hubctl will not"
            " guess its arguments. `hubctl check` shows how it differs."
        )


class _HubSaidNo(HubError):
    """The hub answered one of the adapter's own requests with a JSON-RPC error."""

    def __init__(self, body: Json) -> None:
        super().__init__(body.get("message"))
        self.body = body


class Translator(Relay):
    """`rename` shows tools with underscores; calls may use either spelling regardless.

    A call to a tool whose schema is not ours passes unchanged, or with `known_only` is refused.
    `vet` sees each call just before it is sent, also after a reconnection, and may raise.
    """

    def __init__(self, link: Link, rename: bool = True, known_only: bool = False) -> None:
        super().__init__(link)
        self._rename = rename
        self._known_only = known_only
        self.vet: Vet | None = None
        self._catalogue: Catalogue | None = None
        self._own_requests = 0

    def _reconnect(self) -> None:
        self._catalogue = None
        super()._reconnect()

    def _carry(self, line: bytes, request: Json) -> bytes:
        method, params = request.get("method"), request.get("params")
        if params is None:
            request.pop("params", None)
            params = {}
        elif type(params) is not dict:
            return self._pass(request)
        for option in ("cursor", "_meta"):
            if option in params and params[option] in BLANKS:
                del params[option]
        if "id" not in request or request.get("jsonrpc") != "2.0" or type(method) is not str:
            return self._pass(request)
        if method == "tools/call" and type(params.get("name")) is str:
            return self._call(request, params)
        if method in _LIST_MEMBERS:
            return self._list(request, params)
        return self._reword(self._pass(request), {})

    def _pass(self, request: Json) -> bytes:
        try:
            line = encode(request)
        except RecursionError:
            raise ProtocolError(INVALID_REQUEST, "The request is nested too deeply.") from None
        return self._send(line, request)

    def _call(self, request: Json, params: Json) -> bytes:
        try:
            schema, actions = self._prepare(params)
        except (NotSent, UnknownSchema):
            raise
        except HubError as error:
            raise NotDelivered(error) from None
        if self.vet is not None:
            self.vet(params["name"], schema, params.get("arguments"))
        if schema is None or not actions:
            reply = self._pass(request)
            # As in "isError" and "error". Among so many quotes, searching backwards is faster.
            may_name_tools = reply.rfind(b'rror"') >= 0
            return self._reword(reply, {}) if may_name_tools else reply
        sent = effects.receipt(schema, actions)
        try:
            return self._reword(self._pass(request), sent)
        except OutcomeUnknown as error:
            result = {"content": _as_text(effects.unknown_outcome(error, sent)), "isError": True}
            return reply_to(request, result=result | _result_type(params))

    def _prepare(self, params: Json) -> tuple[Json | None, list[Json]]:
        """Makes the parameters fit to send. Gives the schema if it is ours, and the actions."""
        catalogue = self._catalogue or self._load_catalogue(params)
        name = params["name"]
        name, schema, may_act = catalogue.by_any_name.get(name) or (name, None, False)
        params["name"] = name
        if schema is None:
            if self._known_only:
                raise UnknownSchema(name)
            return None, []
        arguments = params.get("arguments")
        arguments = params["arguments"] = {} if arguments in BLANKS else repair(schema, arguments)
        actions = effects.find_actions(schema, arguments) if may_act else []
        if actions:
            effects.complete(actions, partial(self._read_facts, params))
        return schema, actions

    def _load_catalogue(self, params: Json) -> Catalogue:
        try:
            self._merge_pages("tools/list", _era_of(params))
        except _HubSaidNo:
            if self._known_only:
                raise
            # Such as before `initialize`. The hub will tell the client so itself.
        return self._best_catalogue()

    def _best_catalogue(self) -> Catalogue:
        return self._catalogue or assumed_catalogue(self._rename)

    def _read_facts(self, params: Json) -> Json:
        call = {"name": "alyt.memory", "arguments": {}}
        result = self._ask("tools/call", call | _era_of(params))
        try:
            return tool_body(result)
        except _ODD_SHAPE:
            return {}

    def _list(self, request: Json, params: Json) -> bytes:
        try:
            result = self._merge_pages(request["method"], params)
        except _HubSaidNo as refusal:
            return reply_to(request, error=refusal.body)
        if request["method"] == "tools/list":
            result["tools"] = [self._best_catalogue().present(tool) for tool in result["tools"]]
        return reply_to(request, result=result)

    def _merge_pages(self, method: str, params: Json) -> Json:
        """A whole list of tools also becomes the catalogue."""
        member, last_page = _LIST_MEMBERS[method], {}

        def fetch(paging: Json) -> Json:
            nonlocal last_page
            last_page = self._ask(method, params | paging)
            return last_page

        try:
            items = msgspec.convert(all_pages(fetch, member), list[Json])
            if member == "tools":
                msgspec.convert([tool["name"] for tool in items], list[str])
                if "cursor" not in params:
                    self._catalogue = Catalogue(items, self._rename)
        except _ODD_SHAPE:
            raise HubError(f"The hub's answer to {method} is not a list of {member}.") from None
        last_page.pop("nextCursor", None)
        return last_page | {member: items}

    def _ask(self, method: str, params: Json) -> Json:
        self._own_requests += 1
        own_id = f"hubctl-{self._own_requests}"
        data = self._pass({"jsonrpc": "2.0", "id": own_id, "method": method, "params": params})
        try:
            reply = decode(data)
            if reply.get("error"):
                raise _HubSaidNo(reply["error"])
            return dict(reply["result"])
        except _ODD_SHAPE:
            raise HubError(f"The hub's answer to {method} is not JSON-RPC.") from None

    def _reword(self, data: bytes, sent: Json) -> bytes:
        """Respell the tools that a reply names, and add the effect IDs that it leaves out."""
        try:
            reply = decode(data)
            if reply.get("error"):
                self._respell(reply["error"], "message")
                if sent:
                    reply["error"].setdefault("data", sent)
            elif "content" in reply["result"]:
                self._reword_tool_result(reply["result"], sent)
            else:
                self._respell(reply["result"], "instructions")
            return encode(reply)
        except _ODD_SHAPE:
            return data

    def _reword_tool_result(self, result: Json, sent: Json) -> None:
        body = tool_body(result)
        if list(body) == ["text"]:
            for part in result["content"] if result.get("isError") else ():
                self._respell(part, "text")
            result["content"] += _as_text(sent) if sent else []
            return
        before = encode(body)
        for part in (body, *body.get("results", ())):
            self._respell(part, "message")
        for name, value in sent.items():
            body.setdefault(name, value)
        if encode(body) != before:
            result["content"] = _as_text(body)

    def _respell(self, holder: Json, member: str) -> None:
        if type(holder.get(member)) is str:
            holder[member] = self._best_catalogue().respell(holder[member])


def _era_of(params: Json) -> Json:
    """Parameters that put a request of our own in the same protocol revision as the client's."""
    meta: Any = params.get("_meta")
    if type(meta) is not dict or VERSION_KEY not in meta:
        return {}
    return {"_meta": {key: meta[key] for key in MODERN_META if key in meta}}


def _result_type(params: Json) -> Json:
    return {"resultType": "complete"} if _era_of(params) else {}


def _as_text(body: Json) -> list[Json]:
    return [{"type": "text", "text": encode(body).decode()}]
