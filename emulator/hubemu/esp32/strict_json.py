"""The board's JSON. A span is a `msgspec.Raw`: checked text from which nothing was built."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_check = msgspec.json.Decoder(msgspec.Raw).decode
_split = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_build_scalar = msgspec.json.Decoder(str | int | float | bool | None).decode


class StrictJson:
    def __init__(self) -> None:
        self.loads: Callable[..., Any] = msgspec.json.decode
        self.dumps: Callable[..., bytes] = msgspec.json.encode

    def scan(self, data: bytes, max_depth: int) -> msgspec.Raw:
        data.decode()  # msgspec skips over strings without checking their UTF-8.
        if data.count(b"{") + data.count(b"[") > max_depth and _depth(data) > max_depth:
            raise ValueError("nested too deeply")
        return _check(data)

    def members(self, span: Any) -> dict[str, Any] | None:
        try:
            return _split(span)
        except msgspec.ValidationError:
            return None

    def scalar(self, span: Any) -> str | int | float | bool | None:
        try:
            value: str | int | float | bool | None = _build_scalar(span)
        except msgspec.ValidationError:
            return None
        return value


def _depth(data: bytes) -> int:
    depth = deepest = 0
    for bracket in re.findall(rb"[][{}]", _STRING.sub(b"", data)):
        depth += 1 if bracket in b"[{" else -1
        deepest = max(deepest, depth)
    return deepest
