"""Frame layouts written as text: `name:code` for each field, with struct's codes.

The last field may be `counted` (a length byte, then that many bytes) or `rest`. A final `?` says
that some senders stop early, and what they leave out reads as zero.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from .wire import Malformed

Fields = dict[str, Any]


class Layout:
    __slots__ = ("counted", "fixed", "names", "shortest", "size", "tail", "values")

    def __init__(self, text: str) -> None:
        fields = [field.split(":") for field in text.removesuffix("?").split()]
        self.tail, self.counted = "", False
        if fields and fields[-1][1] in ("counted", "rest"):
            self.tail, kind = fields.pop()
            self.counted = kind == "counted"
        self.names = [name for name, _ in fields]
        self.values = _getter(self.names)
        self.fixed = struct.Struct("<" + "".join(code for _, code in fields))
        self.size = self.fixed.size
        self.shortest = self.size + self.counted
        if text.endswith("?"):
            # All but the last field, or the low byte of an only one.
            self.shortest = max(1, self.size - struct.calcsize("<" + fields[-1][1]))

    def encode(self, fields: Mapping[str, Any]) -> bytes:
        data = self.fixed.pack(*self.values(fields))
        if not self.tail:
            return data
        tail: bytes = fields[self.tail]
        return data + bytes((len(tail),)) + tail if self.counted else data + tail

    def decode(self, data: bytes, offset: int = 0) -> Fields:
        end = offset + self.size
        if len(data) < end + self.counted or (self.counted and len(data) <= end + data[end]):
            if self.counted or len(data) < offset + self.shortest:
                raise Malformed("truncated EZSP frame")
            data = data.ljust(end, b"\0")
        fields = dict(zip(self.names, self.fixed.unpack_from(data, offset)))  # noqa: B905 (slow)
        if self.tail:
            fields[self.tail] = data[end + 1 : end + 1 + data[end]] if self.counted else data[end:]
        return fields

    def blank(self) -> Fields:
        return self.decode(bytes(self.size + self.counted))


def _getter(names: list[str]) -> Callable[[Mapping[str, Any]], Sequence[Any]]:
    if len(names) > 1:
        return itemgetter(*names)
    return lambda fields: [fields[name] for name in names]
