"""The Interaction Model's messages, and the blocks that both roles build them from.

A message is a TLV structure, handled as a dict by tag. Unknown tags are ignored.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from hubemu_firmware.tlv import Members, Raw, TlvError, decode, encode

from ..errors import MatterError
from ..transport import MAX_PAYLOAD, Exchange, Message
from .status import SUCCESS, StatusError, name_of

PROTOCOL = 1

STATUS_RESPONSE = 1
READ_REQUEST = 2
SUBSCRIBE_REQUEST = 3
SUBSCRIBE_RESPONSE = 4
REPORT_DATA = 5
WRITE_REQUEST = 6
WRITE_RESPONSE = 7
INVOKE_REQUEST = 8
INVOKE_RESPONSE = 9
TIMED_REQUEST = 10

REVISION = 12
_REVISION_TAG = 0xFF

# What is left for blocks in the fullest envelope, that of a subscription's report.
ROOM = MAX_PAYLOAD - 24
# A report wraps each data block in a structure of its own.
_BLOCK_ROOM = ROOM - 3

# The tag of each kind of path's endpoint. Cluster and element follow it, and the node precedes it.
ATTRIBUTE = 2
EVENT = 1
COMMAND = 0
_COMPRESSED = 0
_LIST_INDEX = 5
_URGENT = 4
APPEND = (_LIST_INDEX, None)
URGENT = (_URGENT, True)

ARRAY = 0x16

# Endpoint, cluster and element. None is a wildcard.
Path = tuple[int | None, int | None, int | None]
ConcretePath = tuple[int, int, int]
Fields = dict[Any, Any]


class Malformed(MatterError):
    def __init__(self, problem: str) -> None:
        super().__init__(f"A Matter message is malformed: {problem}")


def build(fields: Fields) -> bytes:
    fields[_REVISION_TAG] = REVISION
    return encode(fields)


def parse(payload: bytes) -> Fields:
    try:
        return structure(decode(payload))
    except TlvError as error:
        raise Malformed(str(error)) from None


def send_status(exchange: Exchange, status: int) -> None:
    exchange.send(STATUS_RESPONSE, build({0: status}))


def expect(message: Message, opcode: int) -> Fields:
    """Raises `StatusError` if the peer sent a refusal instead."""
    if message.protocol == PROTOCOL and message.opcode in (opcode, STATUS_RESPONSE):
        fields = parse(message.payload)
        if message.opcode == STATUS_RESPONSE and number(fields, 0, 8) != SUCCESS:
            raise StatusError(fields[0])
        if message.opcode == opcode:
            return fields
    raise Malformed("it is not the one that was due")


def expect_from_client(message: Message, opcode: int) -> Fields:
    """For a server, where a `StatusError` is an answer to give. A client's refusal takes none."""
    try:
        return expect(message, opcode)
    except StatusError as error:
        raise MatterError(f"The client gave up with {name_of(error.status)}") from None


def structure(value: object) -> Fields:
    if type(value) is not dict:
        raise Malformed("a structure is missing")
    return value


def tagged_list(value: object) -> Fields:
    if type(value) is not Members:
        raise Malformed("a path is missing")
    return dict(value.pairs)


def blocks_in(fields: Fields, tag: int, required: bool = False) -> list[Any]:
    value = fields.get(tag, None if required else [])
    if type(value) is not list:
        raise Malformed(f"field {tag} is not an array")
    return value


def flag(fields: Fields, tag: int, required: bool = False) -> bool:
    value = fields.get(tag, None if required else False)
    if type(value) is not bool:
        raise Malformed(f"field {tag} is not a boolean")
    return value


def number(fields: Fields, tag: int, bits: int) -> int:
    value = fields.get(tag)
    if type(value) is not int or value >> bits:
        raise Malformed(f"field {tag} is not an unsigned integer of {bits} bits")
    return value


def optional_number(fields: Fields, tag: int, bits: int) -> int | None:
    return number(fields, tag, bits) if tag in fields else None


def data_in(fields: Fields, tag: int) -> Any:
    if tag not in fields:
        raise Malformed("a block has no data")
    return fields[tag]


def path_block(kind: int, path: Path, mark: tuple[int, Any] | None = None) -> Members:
    pairs = [(tag, part) for tag, part in enumerate(path, kind) if part is not None]
    return Members([*pairs, mark] if mark else pairs)


def path_in(kind: int, fields: Fields) -> Path:
    return (
        optional_number(fields, kind, 16),
        optional_number(fields, kind + 1, 32),
        optional_number(fields, kind + 2, 32),
    )


def node_in(kind: int, fields: Fields) -> int | None:
    return optional_number(fields, kind - 1, 64)


def concrete(path: Path) -> ConcretePath:
    endpoint, cluster, element = path
    if endpoint is None or cluster is None or element is None:
        raise Malformed("a path has a wildcard where none may be")
    return endpoint, cluster, element


def is_append(fields: Fields) -> bool:
    if fields.get(_LIST_INDEX) is not None:
        raise Malformed("a list is only ever replaced or appended to")
    return _LIST_INDEX in fields


def is_urgent(fields: Fields) -> bool:
    return flag(fields, _URGENT)


class AttributePaths:
    """Reads one action's attribute paths, where a compressed one borrows from the last full one."""

    __slots__ = ("_full",)

    def __init__(self) -> None:
        self._full: Fields = {}

    def expand(self, block: object) -> Fields:
        fields = tagged_list(block)
        if not flag(fields, _COMPRESSED):
            self._full = fields
            return fields
        borrowed = {tag: self._full[tag] for tag in range(1, _LIST_INDEX) if tag in self._full}
        return borrowed | fields


def status_block(path: Members, status: int, cluster_status: int | None = None) -> Fields:
    """The status of an attribute, an event or a command."""
    return {0: path, 1: {0: status} if cluster_status is None else {0: status, 1: cluster_status}}


def status_in(block: Fields) -> tuple[int, int | None]:
    status = structure(block.get(1))
    return number(status, 0, 8), optional_number(status, 1, 8)


def data_blocks(
    path: ConcretePath, tlv: bytes, version: int | None = None, head: int = 0
) -> list[bytes] | None:
    """The data blocks for an attribute's value, or None if it cannot be made to fit.

    A list too long for one is a replacement, with up to `head` bytes of entries, and then appends.
    """
    whole = _data_block(path_block(ATTRIBUTE, path), tlv, version)
    if len(whole) <= _BLOCK_ROOM:
        return [whole]
    if tlv[0] != ARRAY:
        return None
    entries = [encode(entry) for entry in decode(tlv)]
    first = sum(size <= head for size in accumulate(map(len, entries)))
    replacement = encode([Raw(entry) for entry in entries[:first]])
    append = path_block(ATTRIBUTE, path, APPEND)
    blocks = [_data_block(path_block(ATTRIBUTE, path), replacement, version)]
    blocks += [_data_block(append, entry, version) for entry in entries[first:]]
    return blocks if max(map(len, blocks)) <= _BLOCK_ROOM else None


def _data_block(path: Members, tlv: bytes, version: int | None) -> bytes:
    block = {1: path, 2: Raw(tlv)}
    return encode(block if version is None else {0: version, **block})


def chunks(blocks: Iterable[tuple[int, bytes]], spare: int = 0) -> Iterator[tuple[Fields, bool]]:
    """Share encoded blocks, each with the tag of its array, among messages. There is at least one.

    Gives the arrays of each, and whether more follow. No block may be longer than `ROOM`.
    `spare` bytes are left unused for each block.
    """
    arrays: Fields = {}
    room = ROOM
    for tag, block in blocks:
        if len(block) > room:
            yield arrays, True
            arrays, room = {}, ROOM
        arrays.setdefault(tag, []).append(Raw(block))
        room -= len(block) + spare
    yield arrays, False
