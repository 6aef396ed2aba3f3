"""Service calls and their replies: the hot path, so the usual layouts bypass the tables."""

import re
from functools import lru_cache

from hubemu.lan.messages import CALL, REPLY
from hubemu.lan.protobuf import read_varint, varint

_VARINT = rb"[\x80-\xff]{0,2}[\x00-\x7f]"
_size = lru_cache(maxsize=256)(varint)
_USUAL_CALL = re.compile(rb"\x0d....\x12%b\x22%b" % (_VARINT, _VARINT), re.DOTALL).match


def service_key(name: str) -> int:
    """FNV-1 of the name."""
    key = 0x811C9DC5
    for byte in name.encode():
        key = (key * 0x01000193 & 0xFFFFFFFF) ^ byte
    return key


def encode_call(key: int, call_id: int, request: bytes) -> bytes:
    return b"%b%b\x18%b\x20\x01" % (_call_head(key, len(request)), request, varint(call_id))


@lru_cache(maxsize=256)
def _call_head(key: int, size: int) -> bytes:
    argument = b"\x22" + varint(size)
    return b"\x0d%b\x12%b%b" % (key.to_bytes(4, "little"), varint(len(argument) + size), argument)


def decode_call(body: bytes) -> tuple[int, int, bytes | None]:
    """Return the key, the call id and the argument: None unless there is exactly one."""
    if usual := _USUAL_CALL(body):
        at = usual.end()
        key, size = _read_call_head(body[:at])
        end = at + size
        if key is not None and body[end : end + 1] == b"\x18":
            call_id, rest = read_varint(body, end + 1)
            if body[rest:] == b"\x20\x01":
                return key, call_id & 0xFFFFFFFF, body[at:end]
    call = CALL.decode(body)
    arguments = call["args"]
    return call["key"], call["call_id"], arguments[0]["string_"] if len(arguments) == 1 else None


@lru_cache(maxsize=256)
def _read_call_head(head: bytes) -> tuple[int | None, int]:
    """The key and the argument's size. No key if the argument has more than its string."""
    whole, at = read_varint(head, 6)
    size, _ = read_varint(head, at + 1)
    is_usual = at + whole == len(head) + size
    return int.from_bytes(head[1:5], "little") if is_usual else None, size


def encode_reply(call_id: int, data: bytes) -> bytes:
    return b"\x08%b\x10\x01\x22%b%b" % (varint(call_id), _size(len(data)), data)


def decode_reply(body: bytes) -> tuple[int, bytes, str | None]:
    """Return the call id, the data and the error message: None if the call succeeded."""
    if body[:1] == b"\x08":
        call_id, at = read_varint(body, 1)
        if body[at : at + 3] == b"\x10\x01\x22":
            size, at = read_varint(body, at + 3)
            if at + size == len(body):
                return call_id & 0xFFFFFFFF, body[at:], None
    reply = REPLY.decode(body)
    error = None if reply["success"] else reply["error_message"]
    return reply["call_id"], reply["response_data"], error
