"""The two ways in which the hub says no."""

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
UNSUPPORTED_VERSION = -32022
LEGACY_RESOURCE_NOT_FOUND = -32002

_QUOTED_LENGTH = 48

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Plain


class RpcError(Exception):
    """The request itself is wrong. Becomes a JSON-RPC error."""

    def __init__(self, code: int, message: str, data: "Plain | None" = None) -> None:
        super().__init__(message)
        self.body: Plain = {"code": code, "message": message}
        if data is not None:
            self.body["data"] = data


class Refusal(Exception):
    """A tool will not do this. Becomes a result with `isError`; the message says how to recover."""

    def __init__(self, code: str, message: str, **more: str) -> None:
        super().__init__(message)
        self.body: Plain = {"error": code, "message": message}
        self.body.update(more)


def no_memory() -> Refusal:
    return Refusal("busy", "The hub is short of memory and did nothing. Try again shortly.")


def quoted(text: str) -> str:
    """Show a client's text in a message, at a size that no escaping can blow up."""
    shown = "".join(
        char if " " <= char <= "~" and char not in '"\\' else "?" for char in text[:_QUOTED_LENGTH]
    )
    return "'" + shown + ("...'" if len(text) > _QUOTED_LENGTH else "'")
