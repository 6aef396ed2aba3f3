"""Finds a key, or either end of one, in the forms in which bytes are written down."""

import base64
import re

_PIECE = 10
_SEPARATORS = re.compile(rb"0x|\\x|[\s:,-]")


def found_in(data, secrets):
    """The names of those that are there. `secrets` has any number under each name."""
    digits = _SEPARATORS.sub(b"", data.lower())
    return {
        name
        for name, values in secrets.items()
        for secret in values
        for piece in _ends(secret)
        if piece.hex().encode() in digits or any(form in data for form in _forms(piece))
    }


def _ends(secret):
    """Zigbee's keys are often written backwards. A text holds fewer bits, so more of it counts."""
    assert len(secret) >= 16
    size = 2 * _PIECE if secret.isascii() else _PIECE
    return secret[:size], secret[-size:], secret[::-1][:size]


def _forms(piece):
    yield piece
    yield repr(b'"' + piece)[3:-1].encode()
    yield repr(piece)[2:-1].encode()
    for separator in (", ", ","):
        yield separator.join(map(str, piece)).encode()
    # In a longer base64 text it may start at any of three places in a group.
    for skipped in range(3):
        whole_groups = piece[skipped:][: (len(piece) - skipped) // 3 * 3]
        yield base64.b64encode(whole_groups)
        yield base64.urlsafe_b64encode(whole_groups)
