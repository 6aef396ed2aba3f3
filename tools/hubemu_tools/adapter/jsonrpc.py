"""JSON-RPC envelopes, as far as an adapter must understand them."""

from typing import Any

import msgspec

from hubemu.errors import ProtocolError
from hubemu_firmware.errors import INVALID_REQUEST, PARSE_ERROR

Json = dict[str, Any]

# Compact, and leaves non-ASCII text as it is, so a request never grows by being re-encoded.
encode = msgspec.json.encode
decode = msgspec.json.Decoder().decode

NOT_JSON = (ValueError, RecursionError)


def parse_request(line: bytes) -> Json:
    """An object that has a valid `id`, or none. The hub judges the rest."""
    try:
        request = decode(line)
    except NOT_JSON:
        raise ProtocolError(PARSE_ERROR, "The request is not UTF-8 JSON.") from None
    if type(request) is not dict:
        raise ProtocolError(INVALID_REQUEST, "A request is one JSON object. Batches are refused.")
    if type(request.get("id", 0)) not in (int, str):
        raise ProtocolError(INVALID_REQUEST, "id must be a string or an integer.")
    return request


def reply_to(request: Json, **outcome: object) -> bytes:
    """`outcome` is `result` or `error`. An unknown id is left out, since MCP forbids null."""
    request_id = {"id": request["id"]} if "id" in request else {}
    return encode({"jsonrpc": "2.0", **request_id, **outcome})
