"""Takes a JSON-RPC request apart without building its arguments."""

from .errors import INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR, RpcError
from .limits import MAX_DEPTH, MAX_ID_BYTES, MAX_REQUEST_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Json, Span


class Members:
    """A JSON object whose members are built only when asked for."""

    def __init__(self, json: "Json", spans: "dict[str, Span]") -> None:
        self._json = json
        self.spans = spans

    def scalar(self, name: str) -> "str | int | float | bool | None":
        span = self.spans.get(name)
        return None if span is None else self._json.scalar(span)

    def text(self, name: str) -> str:
        value = self.scalar(name)
        if not isinstance(value, str):
            raise RpcError(INVALID_PARAMS, f"{name} must be a string.")
        return value

    def child(self, name: str, required: bool = False) -> "Members":
        span = self.spans.get(name)
        spans = None if span is None else self._json.members(span)
        if spans is None and (required or span is not None):
            raise RpcError(INVALID_PARAMS, f"{name} must be an object.")
        return Members(self._json, spans or {})


def open_envelope(json: "Json", data: bytes) -> Members:
    if len(data) > MAX_REQUEST_BYTES:
        raise RpcError(INVALID_REQUEST, f"A request may have at most {MAX_REQUEST_BYTES} bytes.")
    try:
        spans = json.members(json.scan(data, MAX_DEPTH))
    except ValueError:
        raise RpcError(
            PARSE_ERROR, f"The request is not UTF-8 JSON nested at most {MAX_DEPTH} deep."
        ) from None
    if spans is None:
        raise RpcError(INVALID_REQUEST, "A request is one JSON object. Batches are refused.")
    return Members(json, spans)


def read_id(envelope: Members) -> "str | int | None":
    """None marks a notification."""
    span = envelope.spans.get("id")
    if span is None:
        return None
    value = envelope.scalar("id") if len(span) <= MAX_ID_BYTES else None
    if type(value) is str or type(value) is int:
        return value
    raise RpcError(
        INVALID_REQUEST, f"id must be a string or an integer of at most {MAX_ID_BYTES} bytes."
    )


def read_method(envelope: Members) -> str:
    method = envelope.scalar("method")
    if envelope.scalar("jsonrpc") != "2.0" or not isinstance(method, str):
        raise RpcError(INVALID_REQUEST, "A request needs jsonrpc '2.0' and a method name.")
    return method
