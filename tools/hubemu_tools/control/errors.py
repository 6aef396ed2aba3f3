"""How a request can fail: each code, its HTTP status and its meaning."""

from typing import Any, NamedTuple

import hubemu
from hubemu import HubError


class Refused(HubError):
    """A failure of the control API's own, or one that a client was told of."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class BadRequest(Refused):
    def __init__(self, message: str) -> None:
        super().__init__("bad_request", message)


class UnknownOperation(Refused):
    def __init__(self, message: str) -> None:
        super().__init__("unknown_operation", message)


class Failure(NamedTuple):
    status: int
    meaning: str
    raised_as: str | None = None  # The name of the error in `hubemu`.


FAILURES = {
    "bad_request": Failure(400, "The body is not JSON of the operation's shape"),
    "unauthorized": Failure(401, "The token is missing or wrong"),
    "forbidden": Failure(403, "Another `Host` or `Origin`, or a path closed to the dashboard"),
    "unknown_operation": Failure(404, "There is no such path"),
    "not_found": Failure(404, "The home has no such job or endpoint"),
    "wrong_method": Failure(405, "The path takes another method"),
    "conflict": Failure(409, "A job is not in a state for this"),
    "too_large": Failure(413, "The body is over the operation's limit"),
    "tool_error": Failure(422, "The hub refused a tool call, as `details` says", "ToolError"),
    "protocol_error": Failure(422, "The hub gave the JSON-RPC error in `details`", "ProtocolError"),
    "home_error": Failure(422, "A name or a value is wrong", "HomeError"),
    "matter_error": Failure(422, "A Matter peer refused or was silent", "MatterError"),
    "snapshot_error": Failure(422, "A snapshot cannot be taken or used", "SnapshotError"),
    "not_settled": Failure(422, "Work is still in flight after 120 seconds", "NotSettled"),
    "wait_timeout": Failure(422, "The device did not reach the values in time", "WaitTimeout"),
    "no_reply": Failure(422, "A staged fault lost the call or its reply", "NoReply"),
    "hub_error": Failure(422, "The hub cannot do this, for another reason", "HubError"),
    "internal_error": Failure(500, "A bug in hubemu. `hubctl run` prints the traceback"),
    "busy": Failure(503, "Too many long operations are under way"),
    "stopping": Failure(503, "The hub is shutting down"),
}


def describe(error: HubError) -> dict[str, Any]:
    """The body of a failure."""
    body: dict[str, Any] = {"error": _code_of(error), "message": str(error)}
    if isinstance(error, hubemu.ToolError):
        body["details"] = dict(error.details)
    elif isinstance(error, hubemu.ProtocolError):
        body["details"] = {"code": error.code, "message": error.message}
    return body


def _code_of(error: HubError) -> str:
    if isinstance(error, Refused):
        return error.code
    codes = {failure.raised_as: code for code, failure in FAILURES.items()}
    return next(codes[each.__name__] for each in type(error).__mro__ if each.__name__ in codes)
