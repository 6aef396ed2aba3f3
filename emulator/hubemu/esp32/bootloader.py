"""Chooses the app to run from the partition table and otadata, and checks it."""

from typing import NamedTuple

from hubemu_firmware.board import LOG_ERROR, LOG_INFO, LOG_WARNING

from ..firmware_image.errors import BadImage
from .console import Log
from .flash import otadata, partitions
from .flash.memory import Flash
from .flash.partitions import APP, DATA, FACTORY, MIB, OTADATA, Partition, Table
from .loader import Image, stock_image, trusted_image

_HEAD_BYTES = 32
_BLANK_HEAD = b"\xff" * _HEAD_BYTES


class Running(NamedTuple):
    partition: Partition
    image: Image


class Bootloader:
    """A `given` folder is the choice of this hub's user, so its image needs no signature here."""

    def __init__(self, flash: Flash, given: Image, log: Log) -> None:
        self.loaded: Image | None = None  # The latest, whether or not it still runs.
        self._flash = flash
        self._given = given
        self._log = log

    def load(self) -> Running:
        """Raises `BadTable`, or `BadImage` with what is wrong with the first choice."""
        self._log(LOG_INFO, "boot", f"SPI Flash Size : {self._flash.size // MIB}MB")
        table = partitions.decode(self._flash)
        self._log(LOG_INFO, "boot", "Partition Table:")
        for number, (label, kind, subtype, offset, size) in enumerate(table):
            row = f"{number:2} {label:16} {kind:02x} {subtype:02x} {offset:08x} {size:08x}"
            self._log(LOG_INFO, "boot", row)
        records = partitions.find(table, DATA, OTADATA)
        slots = partitions.ota_slots(table)
        chosen = self._choose(records, slots) if records and slots else None
        problems = []
        for partition in self._candidates(table, records, slots):
            try:
                image = self.check(partition)
            except BadImage as error:
                self._log(LOG_ERROR, "esp_image", f"{partition.label}: {error}")
                is_blank = self._flash.read(partition.offset, _HEAD_BYTES) == _BLANK_HEAD
                problems += [] if is_blank else [f"{partition.label}: {error}"]
                if records and chosen and chosen.state == otadata.PENDING_VERIFY:
                    chosen = otadata.mark(self._flash, records, chosen, otadata.INVALID)
            else:
                where = f"{partition.label} at offset {partition.offset:#x}"
                self._log(LOG_INFO, "boot", f"Loaded app from partition {where}")
                self.loaded = image
                return Running(partition, image)
        raise BadImage(problems[0] if problems else "No partition holds an app.")

    def check(self, partition: Partition) -> Image:
        if self._flash.is_backed(partition.offset):
            return stock_image() if self._given.is_signed else self._given
        from ..firmware_image.format import measure

        size = measure(self._flash.read(partition.offset, _HEAD_BYTES))
        if size > partition.size:
            raise BadImage(f"The image's {size} bytes do not fit in its partition.")
        data = self._flash.read(partition.offset, size)
        if not self._given.is_signed and data == self._given.data:
            return self._given
        return trusted_image(data)

    def _choose(self, records: Partition, slots: list[Partition]) -> otadata.Record | None:
        for record in otadata.read(self._flash, records):
            if record.state == otadata.PENDING_VERIFY:
                label = slots[record.slot(len(slots))].label
                self._log(LOG_WARNING, "boot", f"{label} was not confirmed. Rolling back")
        return otadata.begin_boot(self._flash, records)

    def _candidates(
        self, table: Table, records: Partition | None, slots: list[Partition]
    ) -> list[Partition]:
        """Those that otadata names, the factory app, then any slot that was not rolled back."""
        states: dict[Partition, int] = {}
        for record in otadata.read(self._flash, records) if records and slots else ():
            states.setdefault(slots[record.slot(len(slots))], record.state)
        order = dict.fromkeys([*states, partitions.find(table, APP, FACTORY), *slots])
        rejected = (otadata.INVALID, otadata.ABORTED)
        return [each for each in order if each and states.get(each) not in rejected]
