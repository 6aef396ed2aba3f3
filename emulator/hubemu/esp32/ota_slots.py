"""An update's work on flash. Each step is ordered so that a power cut leaves an image to boot."""

from ..errors import HubError
from ..firmware_image import BadImage, verify
from .chip import Esp32
from .flash import otadata, partitions
from .flash.memory import SECTOR
from .flash.partitions import APP, DATA, FACTORY, OTADATA, BadTable, Partition


class Refused(HubError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Slots:
    """The OTA slots and otadata as they are now."""

    def __init__(self, esp32: Esp32) -> None:
        self._esp32 = esp32
        self._flash = esp32.flash
        try:
            self._table = partitions.decode(self._flash)
        except BadTable as error:
            raise Refused("no_slot", f"{error} Flash the hub over its serial port.") from None
        self._slots = partitions.ota_slots(self._table)
        records = partitions.find(self._table, DATA, OTADATA)
        if records is None or not self._slots:
            raise Refused("no_slot", "The partition table has no OTA slot, or no otadata.")
        self._records = records
        if esp32.running is not None:
            self._running: Partition | None = esp32.running.partition
        else:  # The slot that should be running stands in, so that it can be rolled back.
            chosen = otadata.choose(self._flash, records)
            self._running = chosen and self._slot_of(chosen)

    @property
    def is_pending(self) -> bool:
        record = self._running_record()
        return record is not None and record.state == otadata.PENDING_VERIFY

    def idle(self) -> Partition:
        for slot in self._slots:
            if slot != self._running:
                return slot
        raise Refused("no_slot", "The only OTA slot is the one that runs.")

    def boot_next(self, slot: Partition, first_byte: bytes) -> None:
        """Without its first byte an image cannot boot, so that comes once it is on probation."""
        chosen = otadata.choose(self._flash, self._records)
        if chosen is not None and self._slot_of(chosen) == slot:
            # It did not boot, and must not push out the record of what did.
            self._mark(chosen, otadata.INVALID)
        number = self._slots.index(slot)
        record = otadata.select(self._flash, self._records, number, len(self._slots))
        self._flash.write(slot.offset, first_byte)
        self._store(record, undo=otadata.INVALID)

    def confirm(self) -> None:
        record = self._running_record()
        if record is not None and record.state == otadata.PENDING_VERIFY:
            self._store(self._mark(record, otadata.VALID), undo=record.state)

    def reject(self) -> None:
        record = self._running_record()
        if record is None or not (self.is_pending or self._has_fallback()):
            raise Refused("no_fallback", "The hub has no earlier image to go back to.")
        self._store(self._mark(record, otadata.INVALID), undo=record.state)

    def _running_record(self) -> otadata.Record | None:
        record = otadata.choose(self._flash, self._records)
        return record if record and self._slot_of(record) == self._running else None

    def _has_fallback(self) -> bool:
        earlier = [
            self._slot_of(record)
            for record in otadata.read(self._flash, self._records)
            if record.state not in (otadata.INVALID, otadata.ABORTED)
        ]
        earlier += filter(None, [partitions.find(self._table, APP, FACTORY)])
        return any(self._can_boot(each) for each in earlier if each != self._running)

    def _can_boot(self, partition: Partition) -> bool:
        try:
            self._esp32.bootloader.check(partition)
        except BadImage:
            return False
        return True

    def _slot_of(self, record: otadata.Record) -> Partition:
        return self._slots[record.slot(len(self._slots))]

    def _mark(self, record: otadata.Record, state: int) -> otadata.Record:
        return otadata.mark(self._flash, self._records, record, state)

    def _store(self, record: otadata.Record, undo: int) -> None:
        try:
            self._flash.sync()
        except HubError as error:
            self._mark(record, undo)
            raise Refused("not_stored", str(error)) from None


class Upload:
    """An image on its way into a slot."""

    def __init__(self, esp32: Esp32, slot: Partition, size: int) -> None:
        if size > slot.size:
            raise Refused("too_large", f"{slot.label} holds {slot.size} bytes, not {size}.")
        self.slot = slot
        self.size = size
        self.received = 0
        self.first_byte = b""
        self._flash = esp32.flash
        self.erase()

    def erase(self) -> None:
        self._flash.erase(self.slot.offset, self.size + -self.size % SECTOR)

    def write(self, data: bytes) -> None:
        if not self.received:
            self.first_byte, data = data[:1], data[1:]
            self.received = 1
        self._flash.write(self.slot.offset + self.received, data)
        self.received += len(data)

    def check(self) -> str:
        """What is in the flash counts. Returns the hash of the image's sources."""
        data = self.first_byte + self._flash.read(self.slot.offset + 1, self.size - 1)
        try:
            return verify(data).sha256
        except BadImage as error:
            raise Refused("bad_image", str(error)) from None
