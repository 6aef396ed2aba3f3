"""Which OTA slot boots. Each of two sectors opens with a record, and the newest usable one wins.

A record is changed by erasing its sector, so a power cut can only leave the other one in force.
"""

import struct
from binascii import crc32
from typing import NamedTuple

from .memory import SECTOR, Flash
from .partitions import Partition

NEW, PENDING_VERIFY, VALID, INVALID, ABORTED = range(5)
UNDEFINED = 0xFFFFFFFF

_RECORD = struct.Struct("<I20sII")
_NO_SEQUENCE = 0xFFFFFFFF


class Record(NamedTuple):
    sector: int
    sequence: int
    state: int

    def slot(self, slots: int) -> int:
        return (self.sequence - 1) % slots


def read(flash: Flash, partition: Partition) -> list[Record]:
    """The intact records, newest first."""
    records = []
    for sector in range(2):
        data = flash.read(partition.offset + sector * SECTOR, _RECORD.size)
        sequence, _, state, crc = _RECORD.unpack(data)
        if sequence != _NO_SEQUENCE and crc == _crc(sequence):
            records.append(Record(sector, sequence, state))
    return sorted(records, key=lambda record: -record.sequence)


def choose(flash: Flash, partition: Partition) -> Record | None:
    """The record in force. With none, the factory image boots."""
    usable = (each for each in read(flash, partition) if each.state not in (INVALID, ABORTED))
    return next(usable, None)


def mark(flash: Flash, partition: Partition, record: Record, state: int) -> Record:
    offset = partition.offset + record.sector * SECTOR
    flash.erase(offset, SECTOR)
    flash.write(offset, _RECORD.pack(record.sequence, b"\xff" * 20, state, _crc(record.sequence)))
    return record._replace(state=state)


def select(flash: Flash, partition: Partition, slot: int, slots: int, state: int = NEW) -> Record:
    """Have `slot` boot next. The record now in force stays, to fall back on."""
    current = choose(flash, partition)
    newest = max((each.sequence for each in read(flash, partition)), default=0)
    sequence = newest + 1 + (slot - newest) % slots
    if sequence >= _NO_SEQUENCE:
        flash.erase(partition.offset, 2 * SECTOR)
        sequence = slot + 1
    sector = 0 if current is None else 1 - current.sector
    return mark(flash, partition, Record(sector, sequence, state), state)


def begin_boot(flash: Flash, partition: Partition) -> Record | None:
    """As `choose`, with rollback: a new image gets one boot in which to be confirmed."""
    for record in read(flash, partition):
        if record.state == PENDING_VERIFY:
            mark(flash, partition, record, ABORTED)
    chosen = choose(flash, partition)
    if chosen is not None and chosen.state == NEW:
        return mark(flash, partition, chosen, PENDING_VERIFY)
    return chosen


def _crc(sequence: int) -> int:
    return crc32(sequence.to_bytes(4, "little"), 0xFFFFFFFF)
