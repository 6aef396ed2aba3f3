"""The board's JSON. A span is a `msgspec.Raw`: checked text from which nothing was built."""

import re
from collections.abc import Callable
from typing import Any, TypedDict

import msgspec

from hubemu_firmware.board import SPAN, TEXT, TEXT_OR_INTEGER

Shape = dict[str, Any]

_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_OBJECT, _ARRAY = b"{["
_LEAF_TYPES = {TEXT: str, TEXT_OR_INTEGER: str | int, SPAN: msgspec.Raw}
_decode = msgspec.json.Decoder().decode
_check_grammar = msgspec.json.Decoder(msgspec.Raw).decode
# By the shape's repr. Making one is too slow to do for each fresh hub.
_decoders: dict[str, Callable[[bytes], Any]] = {}


class StrictJson:
    def __init__(self) -> None:
        self.loads: Callable[..., Any] = _decode
        self.dumps: Callable[..., bytes] = msgspec.json.encode
        self.verbatim: Callable[..., msgspec.Raw] = msgspec.Raw

    def picker(self, shape: Shape, max_depth: int) -> Callable[[bytes], dict[str, Any] | None]:
        if repr(shape) not in _decoders:
            _decoders[repr(shape)] = msgspec.json.Decoder(_type_of(shape)).decode
        decode = _decoders[repr(shape)]

        def pick(data: bytes) -> dict[str, Any] | None:
            data.decode()  # msgspec skips over strings without checking their UTF-8.
            openings = data.count(_OBJECT) + (_ARRAY in data and data.count(_ARRAY))
            if openings > max_depth and _depth(data) > max_depth:
                raise ValueError("nested too deeply")
            try:
                picked: dict[str, Any] = decode(data)
            except msgspec.ValidationError:
                _check_grammar(data)
                return None
            return picked

        return pick


def _type_of(shape: Shape | str) -> Any:
    if isinstance(shape, str):
        return _LEAF_TYPES[shape]
    make_type: Any = TypedDict
    return make_type("Picked", {name: _type_of(each) for name, each in shape.items()}, total=False)


def _depth(data: bytes) -> int:
    depth = deepest = 0
    for bracket in re.findall(rb"[][{}]", _STRING.sub(b"", data)):
        depth += 1 if bracket in b"[{" else -1
        deepest = max(deepest, depth)
    return deepest
