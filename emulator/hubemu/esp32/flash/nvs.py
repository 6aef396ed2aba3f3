"""Typed keys in namespaces, in Espressif's NVS format. A power cut loses only the value in flight.

Mounting reads every value once, so that no later operation has to search.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from .memory import Flash
from .nvs_log import Items, Log, NvsError, NvsFull
from .nvs_page import BLOB_INDEX, CHUNK, ENTRY, MAX_PAYLOAD, NO_CHUNK, OLD_BLOB, STRING
from .partitions import Partition

__all__ = ["MAX_BLOB_BYTES", "TYPES", "Entry", "Nvs", "NvsError", "NvsFull", "Value"]

Value = int | str | bytes

_SIGNED = 0x10
_INTEGERS = {f"u{8 * size}": size for size in (1, 2, 4, 8)}
_INTEGERS |= {f"i{8 * size}": _SIGNED | size for size in (1, 2, 4, 8)}
_INTEGER_TYPES = {code: name for name, code in _INTEGERS.items()}
TYPES = (*_INTEGERS, "string", "blob")

_MAX_NAME_BYTES = 15
_NAMESPACES = 0  # The namespace in which each other one has its number.
_MAX_NAMESPACE = 254
_MAX_CHUNKS = 127
_OTHER_CHUNKS = 128  # A blob's old and new chunks are numbered from 0 and from here, in turn.
_INDEX = struct.Struct("<IBB")
MAX_BLOB_BYTES = _MAX_CHUNKS * MAX_PAYLOAD

# Type, value, and a blob's chunk indexes.
_Held = tuple[str, Value, range]
_NO_CHUNKS = range(0)


class Entry(NamedTuple):
    namespace: str
    key: str
    type: str
    value: Value

    def __repr__(self) -> str:
        return f"<Entry {self.namespace}/{self.key}, {self.type}>"


class Nvs:
    """Mounts the partition, which may write to it. Mount again after anything else has.

    `refusal` is the latest error for lack of room.
    """

    refusal: NvsFull | None = None

    def __init__(self, flash: Flash, partition: Partition) -> None:
        self._log = Log(flash, partition)
        self._spaces: dict[int, dict[str, _Held]] = {_NAMESPACES: {}}
        self._load(self._log.mount())

    def copy(self, flash: Flash) -> "Nvs":
        """For a copy of the flash. Reads nothing."""
        copy = Nvs.__new__(Nvs)
        copy._log = self._log.copy(flash)
        copy._spaces = {number: space.copy() for number, space in self._spaces.items()}
        return copy

    def usage(self) -> tuple[int, int]:
        """Entries of 32 bytes: those in use, and all but the spare page's."""
        return self._log.used_entries, self._log.total_entries

    def namespaces(self) -> list[str]:
        return sorted(self._spaces[_NAMESPACES])

    def keys(self, namespace: str, kind: str | None = None) -> list[str]:
        space = self._spaces.get(self._number(namespace), {})
        return sorted([key for key, held in space.items() if kind is None or held[0] == kind])

    def entries(self) -> Iterator[Entry]:
        for namespace in self.namespaces():
            for key, held in sorted(self._spaces.get(self._number(namespace), {}).items()):
                yield Entry(namespace, key, held[0], held[1])

    def get(self, namespace: str, key: str) -> Value | None:
        held = self._spaces.get(self._number(namespace), {}).get(key)
        return None if held is None else held[1]

    def set(self, namespace: str, key: str, kind: str, value: Value) -> None:
        """`kind` is one of `TYPES`. Storing what is there already writes nothing."""
        _check_name(namespace)
        _check_name(key)
        content = _encode(kind, value)
        try:
            if self._number(namespace) < 0:
                self._add_namespace(namespace)
            self._set(self._number(namespace), key, kind, value, content)
        except NvsFull as error:
            self.refusal = NvsFull(*error.args)
            raise

    def erase(self, namespace: str, key: str) -> None:
        """Works in a full partition too."""
        number = self._number(namespace)
        held = self._spaces.get(number, {}).pop(key, None)
        if held is not None:
            self._drop(number, _raw(key), (NO_CHUNK, *held[2]))

    def _number(self, namespace: str) -> int:
        held = self._spaces[_NAMESPACES].get(namespace)
        return -1 if held is None else int(held[1])

    def _add_namespace(self, namespace: str) -> None:
        taken = {held[1] for held in self._spaces[_NAMESPACES].values()} | set(self._spaces)
        number = next((n for n in range(1, _MAX_NAMESPACE + 1) if n not in taken), None)
        if number is None:
            raise NvsFull(f"NVS has at most {_MAX_NAMESPACE} namespaces.")
        self._set(_NAMESPACES, namespace, "u8", number, bytes((number,)))

    def _set(self, number: int, key: str, kind: str, value: Value, content: bytes) -> None:
        space, raw_key = self._spaces.setdefault(number, {}), _raw(key)
        old = space.get(key)
        if old is not None and old[:2] == (kind, value):
            return
        old_chunks, chunks = _NO_CHUNKS if old is None else old[2], _NO_CHUNKS
        if kind == "blob":
            first = _OTHER_CHUNKS if old_chunks and old_chunks[0] == 0 else 0
            chunks = self._put_blob(number, raw_key, content, first)
        else:
            self._log.put((number, raw_key, NO_CHUNK), _INTEGERS.get(kind, STRING), content)
        space[key] = (kind, value, chunks)
        self._drop(number, raw_key, old_chunks)

    def _put_blob(self, number: int, key: bytes, content: bytes, first: int) -> range:
        """The index comes last: until it is written, the old value stands."""
        count = done = 0
        try:
            while done < len(content) or not count:
                # A chunk may be small only if whole pages could still take the rest.
                least = max(1, len(content) - done - (_MAX_CHUNKS - count - 1) * MAX_PAYLOAD)
                size = (self._log.make_room(1 + -(-least // ENTRY)) - 1) * ENTRY
                self._log.put((number, key, first + count), CHUNK, content[done : done + size])
                count, done = count + 1, done + size
            index = _INDEX.pack(len(content), count, first)
            self._log.put((number, key, NO_CHUNK), BLOB_INDEX, index)
        except NvsFull:
            self._drop(number, key, range(first, first + count))
            raise
        return range(first, first + count)

    def _drop(self, number: int, key: bytes, chunks: range | tuple[int, ...]) -> None:
        for chunk in chunks:
            self._log.drop((number, key, chunk))

    def _load(self, items: Items) -> None:
        unclaimed = dict.fromkeys(items)
        for (number, key, chunk), (code, content) in items.items():
            held = _decode(items, number, key, code, content) if chunk == NO_CHUNK else None
            if (
                key
                and held is not None
                and (number != _NAMESPACES or (held[0] == "u8" and held[1]))
            ):
                self._spaces.setdefault(number, {})[_text(key)] = held
                for each in (NO_CHUNK, *held[2]):
                    del unclaimed[number, key, each]
        for name in unclaimed:
            self._log.drop(name)


def _decode(items: Items, number: int, key: bytes, code: int, content: bytes) -> _Held | None:
    if code == BLOB_INDEX:
        size, count, first = _INDEX.unpack_from(content)
        chunks = range(first, first + count)
        parts = [items.get((number, key, chunk), (None, b"")) for chunk in chunks]
        value = b"".join(part for _, part in parts)
        is_whole = len(value) == size and all(kind == CHUNK for kind, _ in parts)
        return ("blob", value, chunks) if is_whole and first in (0, _OTHER_CHUNKS) else None
    if code == OLD_BLOB:
        return "blob", content, _NO_CHUNKS
    if code == STRING:
        return "string", _text(content.removesuffix(b"\0")), _NO_CHUNKS
    if code in _INTEGER_TYPES:
        integer = int.from_bytes(content[: code & 0xF], "little", signed=bool(code & _SIGNED))
        return _INTEGER_TYPES[code], integer, _NO_CHUNKS
    return None


def _encode(kind: str, value: Value) -> bytes:
    if kind in _INTEGERS and type(value) is int:
        code = _INTEGERS[kind]
        try:
            return value.to_bytes(code & 0xF, "little", signed=bool(code & _SIGNED))
        except OverflowError:
            raise NvsError(f"The number does not fit in NVS's type {kind}.") from None
    if kind == "string" and isinstance(value, str):
        content, limit = _raw(value) + b"\0", MAX_PAYLOAD
    elif kind == "blob" and isinstance(value, bytes):
        content, limit = value, MAX_BLOB_BYTES
    else:
        raise NvsError(f"NVS cannot store {type(value).__name__} as {kind!r}.")
    if len(content) > limit:
        raise NvsError(f"A {kind} in NVS has at most {limit} bytes, not {len(content)}.")
    return content


def _check_name(name: str) -> None:
    if not 0 < len(_raw(name)) <= _MAX_NAME_BYTES or "\0" in name:
        raise NvsError(f"A name in NVS has 1 to {_MAX_NAME_BYTES} bytes and no NUL: {name!r}")


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")
