"""MCP's stdio transport: one message to a line."""

from collections.abc import Iterator
from typing import BinaryIO

from .relay import Relay, refuse_oversized

# Far more than a hub takes, since spaces and escapes may yet come out of a request.
MAX_LINE_BYTES = 65536


def serve(adapter: Relay, requests: BinaryIO, replies: BinaryIO) -> None:
    """Returns when `requests` ends."""
    while line := requests.readline(MAX_LINE_BYTES):
        if _is_cut_short(line):
            reply = refuse_oversized(_rest_of_line(line, requests))
        elif line := line.strip():
            reply = adapter.answer(line)
        else:
            continue
        if reply is not None:
            replies.write(reply + b"\n")
            replies.flush()


def _is_cut_short(piece: bytes) -> bool:
    return len(piece) == MAX_LINE_BYTES and not piece.endswith(b"\n")


def _rest_of_line(piece: bytes, requests: BinaryIO) -> Iterator[bytes]:
    yield piece
    while _is_cut_short(piece):
        piece = requests.readline(MAX_LINE_BYTES)
        yield piece
