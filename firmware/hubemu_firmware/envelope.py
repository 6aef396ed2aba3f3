"""Takes a JSON-RPC request apart without building its arguments."""

from .board import SPAN, TEXT, TEXT_OR_INTEGER
from .errors import INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR, RpcError
from .limits import MAX_DEPTH, MAX_ID_BYTES, MAX_REQUEST_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .board import Json, Plain

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"

_ID: "Plain" = {"id": TEXT_OR_INTEGER}
_HEAD = _ID | {"jsonrpc": TEXT, "method": TEXT}
# Every parameter of every method. Of an object given as {}, only the presence counts.
_PARAMS: "Plain" = {
    "_meta": {VERSION_KEY: TEXT, CAPABILITIES_KEY: {}},
    "name": TEXT,
    "arguments": SPAN,
    "cursor": TEXT,
    "uri": TEXT,
    "protocolVersion": TEXT,
    "capabilities": {},
    "clientInfo": {},
}


class EnvelopeReader:
    def __init__(self, json: "Json") -> None:
        self._json = json
        self._pick = json.picker(_HEAD | {"params": _PARAMS}, MAX_DEPTH)

    def read(self, data: bytes) -> "tuple[Plain, RpcError | None]":
        """The members that could be read, and what is wrong, if anything.

        With nothing wrong and no `id`, it is a notification.
        """
        if len(data) > MAX_REQUEST_BYTES:
            return {}, _invalid(f"A request may have at most {MAX_REQUEST_BYTES} bytes.")
        try:
            envelope, mistake = self._pick(data), None
        except ValueError:
            message = f"The request is not UTF-8 JSON nested at most {MAX_DEPTH} deep."
            return {}, RpcError(PARSE_ERROR, message)
        if envelope is None:
            envelope = self._pick_only(_HEAD, data) or self._pick_only(_ID, data)
            if envelope is None:
                return {}, _invalid(
                    "A request is one JSON object, whose id is a string or an integer."
                    " Batches are refused."
                )
            mistake = self._params_mistake(data) if "id" in envelope else None
        if len(self._json.dumps(envelope.get("id"))) > MAX_ID_BYTES:
            return {}, _invalid(f"An id may have at most {MAX_ID_BYTES} bytes.")
        if envelope.get("jsonrpc") != "2.0" or "method" not in envelope:
            mistake = _invalid("A request needs jsonrpc '2.0' and a method name.")
        return envelope, mistake

    def _pick_only(self, shape: "Plain", data: bytes) -> "Plain | None":
        return self._json.picker(shape, MAX_DEPTH)(data)

    def _params_mistake(self, data: bytes) -> RpcError:
        if self._pick_only({"params": {}}, data) is not None:
            for name in sorted(_PARAMS):
                if self._pick_only({"params": {name: _PARAMS[name]}}, data) is None:
                    return RpcError(INVALID_PARAMS, f"{name} must be {_describe(_PARAMS[name])}.")
        return RpcError(INVALID_PARAMS, "params must be an object.")


def required(params: "Plain", name: str) -> "Any":
    if name not in params:
        raise RpcError(INVALID_PARAMS, f"{name} is missing.")
    return params[name]


def _describe(shape: "Plain | str") -> str:
    if isinstance(shape, str):
        return "a string"
    members = [f"{name} is {_describe(shape[name])}" for name in sorted(shape)]
    return "an object" + (" in which " + " and ".join(members) if members else "")


def _invalid(message: str) -> RpcError:
    return RpcError(INVALID_REQUEST, message)
