"""Times a TLV decoder. Ours and the peer's both run in this loop, each in its own Python."""

from collections.abc import Callable
from time import process_time
from typing import Any


def time_decoding(
    decode: Callable[[bytes], Any], encode: Callable[[Any], bytes], data: bytes, count: int
) -> float | None:
    """The CPU seconds of `count` decodings, without their checks. None if one was wrong."""
    right = decode(data)
    if encode(right) != data:
        return None
    spent = 0.0
    for _ in range(count):
        began = process_time()
        value = decode(data)
        spent += process_time() - began
        if value != right:
            return None
    return spent
