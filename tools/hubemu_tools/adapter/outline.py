"""Finds the id of a request that is too large to hold, or too broken to parse."""

import re
from collections.abc import Iterable, Iterator

_TOKEN = re.compile(rb'\\.?|["[\]{}]|[^\\"[\]{}]+', re.DOTALL)
_MAX_STRING_BYTES = 1024
_MAX_OUTLINE_BYTES = 8192


def outline(pieces: Iterable[bytes]) -> bytes:
    """The top level of a JSON text, with null for each nested value and each long string.

    It reads all the pieces, in bounded memory: some clients write the id last.
    """
    kept = bytearray()
    string: bytearray | None = None
    depth = 0
    for token in _tokens(pieces):
        if len(kept) > _MAX_OUTLINE_BYTES:
            continue
        if string is not None:
            if len(string) <= _MAX_STRING_BYTES:
                string += token
            if token == b'"':
                if depth <= 1:
                    kept += string if len(string) <= _MAX_STRING_BYTES else b"null"
                string = None
        elif token == b'"':
            string = bytearray(token)
        elif token in (b"{", b"["):
            depth += 1
            if depth <= 2:
                kept += token if depth == 1 else b"null"
        else:
            if depth <= 1:
                kept += token.strip()
            if token in (b"}", b"]"):
                depth -= 1
    return bytes(kept)


def _tokens(pieces: Iterable[bytes]) -> Iterator[bytes]:
    unfinished_escape = b""
    for piece in pieces:
        tokens = _TOKEN.findall(unfinished_escape + piece)
        unfinished_escape = tokens.pop() if tokens[-1:] == [b"\\"] else b""
        yield from tokens
