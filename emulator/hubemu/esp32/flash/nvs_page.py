"""One NVS page: a header, two bits of state for each entry, and 126 entries of 32 bytes.

An item is one entry, or for a string or a blob's chunk also the entries that hold its payload.
"""

import struct
from binascii import crc32
from collections.abc import Iterator

ENTRY = 32
ENTRIES = 126
FIRST_ENTRY = 64
MAX_PAYLOAD = (ENTRIES - 1) * ENTRY

# Each state clears one more bit, so a page moves on without an erase.
ACTIVE, FULL, FREEING, CORRUPT = 0xFFFFFFFE, 0xFFFFFFFC, 0xFFFFFFF8, 0xFFFFFFF0
WRITTEN, ERASED = 0b10, 0b00

STRING, OLD_BLOB, CHUNK, BLOB_INDEX = 0x21, 0x41, 0x42, 0x48
NO_CHUNK = 0xFF

# Namespace, key and chunk index. Of two items with one name, the later counts.
Name = tuple[int, bytes, int]

_BITMAP = 32
_VERSIONS = (0xFE, 0xFF)
_HEADER = struct.Struct("<IIB19xI")
_ITEM = struct.Struct("<BBBBI16s8s")
_PAYLOAD = struct.Struct("<HHI")
_WITH_PAYLOAD = (STRING, OLD_BLOB, CHUNK)


def header(sequence: int) -> bytes:
    checked = struct.pack("<IB", sequence, _VERSIONS[0]).ljust(24, b"\xff")
    return state_word(ACTIVE) + checked + _crc(checked).to_bytes(4, "little")


def state_word(state: int) -> bytes:
    return state.to_bytes(4, "little")


def read_header(page: bytes) -> tuple[int, int] | None:
    """The sequence number and state of a page that is in use."""
    state, sequence, version, crc = _HEADER.unpack_from(page)
    in_use = state in (ACTIVE, FULL, FREEING) and version in _VERSIONS
    return (sequence, state) if in_use and crc == _crc(page[4:28]) else None


def marking(slot: int, count: int, state: int) -> tuple[int, bytes]:
    """Where in the page to write what, to give these entries the state."""
    first, size = slot // 4, (slot + count + 3) // 4 - slot // 4
    cleared = _repeated(state ^ 0b11, count) << 2 * (slot % 4)
    return _BITMAP + first, (cleared ^ (1 << 8 * size) - 1).to_bytes(size, "little")


def item(name: Name, kind: int, content: bytes) -> bytes:
    namespace, key, chunk = name
    payload = b""
    if kind in _WITH_PAYLOAD:
        payload = content + b"\xff" * (-len(content) % ENTRY)
        content = _PAYLOAD.pack(len(content), 0xFFFF, _crc(content))
    start = bytes((namespace, kind, 1 + len(payload) // ENTRY, chunk))
    rest = key.ljust(16, b"\0") + content.ljust(8, b"\xff")
    return start + _crc(start + rest).to_bytes(4, "little") + rest + payload


def scan(page: bytes) -> Iterator[tuple[int, int, Name | None, int, bytes]]:
    """Slot, span, name, type and content of what is marked as written. Damage has no name."""
    states = int.from_bytes(page[_BITMAP:FIRST_ENTRY], "little")
    written = states >> 1 & ~states & _repeated(1, ENTRIES)
    while written:
        slot = (written & -written).bit_length() // 2
        start = FIRST_ENTRY + slot * ENTRY
        namespace, kind, span, chunk, crc, key, content = _ITEM.unpack_from(page, start)
        intact = crc == _crc(page[start : start + 4] + page[start + 8 : start + ENTRY])
        if not intact or not 1 <= span <= ENTRIES - slot:
            intact, span = False, 1
        elif kind in _WITH_PAYLOAD:
            size, _, crc = _PAYLOAD.unpack(content)
            content = page[start + ENTRY : start + ENTRY + size]
            intact = size <= (span - 1) * ENTRY and crc == _crc(content)
        whole = _repeated(1, span) << 2 * slot
        intact = intact and written & whole == whole
        written &= ~whole
        name = (namespace, key[:15].partition(b"\0")[0], chunk)
        yield slot, span, name if intact else None, kind, content


def extent(page: bytes) -> tuple[int, int]:
    """How many entries are marked, and how many are touched. A power cut can leave more touched."""
    cleared = ~int.from_bytes(page[_BITMAP:FIRST_ENTRY], "little") & _repeated(0b11, ENTRIES)
    touched = -(-len(page[FIRST_ENTRY:].rstrip(b"\xff")) // ENTRY)
    return (cleared.bit_length() + 1) // 2, touched


def _repeated(bits: int, count: int) -> int:
    return ((1 << 2 * count) - 1) // 3 * bits


def _crc(data: bytes) -> int:
    return crc32(data, 0xFFFFFFFF)
