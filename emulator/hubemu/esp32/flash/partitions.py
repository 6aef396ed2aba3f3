"""The partition table at 0x8000: rows of 32 bytes, then their MD5."""

import struct
from collections.abc import Iterable
from hashlib import md5
from typing import NamedTuple

from ...errors import HubError
from .memory import SECTOR, Flash

TABLE_OFFSET = 0x8000
TABLE_BYTES = 0xC00
APP_ALIGNMENT = 0x10000

MIB = 2**20
FLASH_SIZES = (4 * MIB, 8 * MIB, 16 * MIB, 32 * MIB)
DEFAULT_FLASH_SIZE = 16 * MIB

APP, DATA = 0, 1
FACTORY, OTA_0 = 0, 0x10  # Subtypes of APP.
OTADATA, PHY, NVS = 0, 1, 2  # Subtypes of DATA.

_OTA_SLOTS = 16
_ROW = struct.Struct("<2sBBII16sI")
_ROW_MAGIC = b"\xaa\x50"
_DIGEST_MAGIC = b"\xeb\xeb" + b"\xff" * 14


class BadTable(HubError):
    """The flash has no partition table that can be used."""


class Partition(NamedTuple):
    label: str
    type: int
    subtype: int
    offset: int
    size: int


Table = tuple[Partition, ...]


def default_table(flash_size: int = DEFAULT_FLASH_SIZE) -> Table:
    """NVS takes a quarter of the flash, and so does not fit in its usual place at 0x9000."""
    slot = flash_size * 3 // 16
    return (
        Partition("otadata", DATA, OTADATA, 0xD000, 2 * SECTOR),
        Partition("phy_init", DATA, PHY, 0xF000, SECTOR),
        Partition("factory", APP, FACTORY, APP_ALIGNMENT, slot),
        Partition("ota_0", APP, OTA_0, APP_ALIGNMENT + slot, slot),
        Partition("ota_1", APP, OTA_0 + 1, APP_ALIGNMENT + 2 * slot, slot),
        Partition("nvs", DATA, NVS, APP_ALIGNMENT + 3 * slot, flash_size // 4),
    )


def encode(table: Iterable[Partition]) -> bytes:
    rows = b"".join(
        _ROW.pack(_ROW_MAGIC, kind, subtype, offset, size, label.encode(), 0)
        for label, kind, subtype, offset, size in table
    )
    return (rows + _digest_row(rows)).ljust(TABLE_BYTES, b"\xff")


def decode(flash: Flash) -> Table:
    return parse(flash.read(TABLE_OFFSET, TABLE_BYTES), flash.size)


def parse(data: bytes, flash_size: int) -> Table:
    """As the bootloader does, this takes a table without an MD5."""
    table = []
    for start in range(0, min(len(data), TABLE_BYTES) - _ROW.size + 1, _ROW.size):
        magic, kind, subtype, offset, size, label, _ = _ROW.unpack_from(data, start)
        if magic == _ROW_MAGIC:
            name = label.partition(b"\0")[0].decode(errors="replace")
            table.append(Partition(name, kind, subtype, offset, size))
        elif not table:
            raise BadTable(f"There is no partition table at {TABLE_OFFSET:#x}.")
        elif magic == b"\xff\xff" or data.startswith(_digest_row(data[:start]), start):
            _check(table, flash_size)
            return tuple(table)
        else:
            raise BadTable("The partition table is damaged: its MD5 does not match.")
    raise BadTable("The partition table has no end.")


def find(table: Iterable[Partition], kind: int, subtype: int) -> Partition | None:
    return next((each for each in table if (each.type, each.subtype) == (kind, subtype)), None)


def ota_slots(table: Iterable[Partition]) -> list[Partition]:
    slots = (each for each in table if each.type == APP and 0 <= each.subtype - OTA_0 < _OTA_SLOTS)
    return sorted(slots, key=lambda each: each.subtype)


def _digest_row(rows: bytes) -> bytes:
    return _DIGEST_MAGIC + md5(rows, usedforsecurity=False).digest()


def _check(table: list[Partition], flash_size: int) -> None:
    end = TABLE_OFFSET + SECTOR
    for label, kind, subtype, offset, size in sorted(table, key=lambda each: each.offset):
        if offset % (APP_ALIGNMENT if kind == APP else SECTOR) or size % SECTOR:
            raise BadTable(f"The partition {label!r} is not aligned.")
        if offset < end:
            raise BadTable(f"The partition {label!r} overlaps what comes before it.")
        if size < (2 if (kind, subtype) == (DATA, OTADATA) else 1) * SECTOR:
            raise BadTable(f"The partition {label!r} is too small.")
        end = offset + size
        if end > flash_size:
            raise BadTable(f"The partition {label!r} ends beyond the flash, at {end:#x}.")
