"""Carries one client's messages to a hub unchanged, across the hub's reboots."""

from collections.abc import Iterable
from typing import Any

import msgspec

from hubemu.errors import HubError, ProtocolError
from hubemu.mcp_client import INITIALIZED
from hubemu_firmware.errors import INTERNAL_ERROR, INVALID_REQUEST
from hubemu_firmware.limits import MAX_REQUEST_BYTES

from ..lan_client import NotSent, OutcomeUnknown
from .jsonrpc import NOT_JSON, Json, parse_request, reply_to
from .links import Link
from .outline import outline

NOT_DELIVERED = 1001
OUTCOME_UNKNOWN = -32000  # As the vendor's adapter has it, so that one client can handle both.

_TOO_LARGE = f"A request may have at most {MAX_REQUEST_BYTES} bytes. This one was not sent."


class NotDelivered(HubError):
    """The adapter gave up before it wrote any of the client's request."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(f"The request was not sent: {cause}")


class _Reply(msgspec.Struct, gc=False):
    id: Any = None
    result: msgspec.Raw = msgspec.Raw()
    error: Json | None = None


_decode_reply = msgspec.json.Decoder(_Reply).decode


class Relay:
    """Request in, reply out, for one client at a time. It knows no transport."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._initialize: bytes | None = None

    def answer(self, line: bytes) -> bytes | None:
        """The reply, with any failure as a JSON-RPC error. A notification gives None."""
        try:
            request = parse_request(line)
        except ProtocolError as error:
            return _refuse_unparsed([line], error)
        try:
            reply = self._deliver(line, request)
        except HubError as error:
            reply = reply_to(request, error=_error_body(error))
        return reply if "id" in request else None

    def exchange(self, line: bytes) -> bytes:
        """Like `answer`, for `McpClient`: a failure of the adapter's own is raised."""
        return self._deliver(line, parse_request(line))

    def _deliver(self, line: bytes, request: Json) -> bytes:
        try:
            return self._carry(line, request)
        except NotSent:
            self._reconnect()
        return self._carry(line, parse_request(line))

    def _carry(self, line: bytes, request: Json) -> bytes:
        """One attempt, which may change `request`. `NotSent` means the hub cannot have acted."""
        return self._send(line, request)

    def _send(self, line: bytes, request: Json) -> bytes:
        if len(line) > MAX_REQUEST_BYTES:
            raise ProtocolError(INVALID_REQUEST, _TOO_LARGE)
        data = self._link.exchange(line)
        if "id" not in request:
            return data
        try:
            reply = _decode_reply(data)
        except NOT_JSON:
            reply = _Reply()
        if reply.id is None and reply.error is not None:
            # The hub gave up before it read the id. Without one, the client would wait for ever.
            return reply_to(request, error=reply.error)
        if reply.id != request["id"] or not (reply.result or reply.error):
            raise OutcomeUnknown("the hub's reply is not to this request; the outcome is unknown")
        if request.get("method") == "initialize" and reply.result:
            self._initialize = line
        return data.replace(b"\n", b" ").replace(b"\r", b" ")

    def _reconnect(self) -> None:
        try:
            self._link.reopen()
            if self._initialize is not None:
                self._link.exchange(self._initialize)
                self._link.exchange(INITIALIZED)
        except HubError as error:
            self._link.close()
            raise NotDelivered(error) from None


def refuse_oversized(pieces: Iterable[bytes]) -> bytes | None:
    """The reply to a request that is too large to be held whole."""
    return _refuse_unparsed(pieces, ProtocolError(INVALID_REQUEST, _TOO_LARGE))


def _refuse_unparsed(pieces: Iterable[bytes], error: ProtocolError) -> bytes | None:
    try:
        request = parse_request(outline(pieces))
    except ProtocolError:
        return reply_to({}, error=_error_body(error))
    return reply_to(request, error=_error_body(error)) if "id" in request else None


def _error_body(error: HubError) -> Json:
    if isinstance(error, ProtocolError):
        return {"code": error.code, "message": error.message}
    if isinstance(error, OutcomeUnknown):
        return {"code": OUTCOME_UNKNOWN, "message": f"{error}. Do not repeat an action blindly."}
    was_not_sent = isinstance(error, NotSent | NotDelivered)
    return {"code": NOT_DELIVERED if was_not_sent else INTERNAL_ERROR, "message": str(error)}
