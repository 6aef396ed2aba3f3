"""Service calls and their replies: the hot path, so the usual layouts bypass the tables."""

from hubemu.lan.messages import CALL, REPLY
from hubemu.lan.protobuf import read_varint, varint


def service_key(name: str) -> int:
    """FNV-1 of the name."""
    key = 0x811C9DC5
    for byte in name.encode():
        key = (key * 0x01000193 & 0xFFFFFFFF) ^ byte
    return key


def encode_call(key: int, call_id: int, request: bytes) -> bytes:
    argument = b"\x22%b%b" % (varint(len(request)), request)
    return b"\x0d%b\x12%b%b\x18%b\x20\x01" % (
        key.to_bytes(4, "little"),
        varint(len(argument)),
        argument,
        varint(call_id),
    )


def decode_call(body: bytes) -> tuple[int, int, bytes | None]:
    """Return the key, the call id and the argument: None unless there is exactly one."""
    if body[:1] == b"\x0d" and body[5:6] == b"\x12":
        size, at = read_varint(body, 6)
        end = at + size
        if size and body[at : at + 1] == b"\x22" and body[end : end + 1] == b"\x18":
            size, at = read_varint(body, at + 1)
            call_id, rest = read_varint(body, end + 1)
            if at + size == end and body[rest:] == b"\x20\x01":
                return int.from_bytes(body[1:5], "little"), call_id & 0xFFFFFFFF, body[at:end]
    call = CALL.decode(body)
    arguments = call["args"]
    return call["key"], call["call_id"], arguments[0]["string_"] if len(arguments) == 1 else None


def encode_reply(call_id: int, data: bytes) -> bytes:
    return b"\x08%b\x10\x01\x22%b%b" % (varint(call_id), varint(len(data)), data)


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
