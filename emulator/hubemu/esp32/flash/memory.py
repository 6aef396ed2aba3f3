"""NOR flash: erasing sets a sector to FF, and writing only clears bits.

Only sectors that hold something take memory. Each is immutable bytes, so copies share them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...errors import HubError

SECTOR = 4096
BLANK = b"\xff" * SECTOR

Source = Callable[[], bytes]


class FlashError(HubError):
    """An address is outside the flash, or an erase is not of whole sectors."""


class Operation(NamedTuple):
    """A write of `data`, or without any an erase."""

    offset: int
    size: int
    data: bytes | None

    def __repr__(self) -> str:
        return f"<{'erase' if self.data is None else 'write'} of {self.size} at {self.offset:#x}>"


class Flash:
    """`before` hears of each operation first, and prevents it by raising.

    `sync` returns once the content would outlive this process, and raises `HubError` if it cannot.
    Call it before telling anyone that something is stored. A copy has none of the hooks.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.changes = 0
        self.before: Callable[[Operation], None] | None = None
        self.on_change: Callable[[], None] | None = None
        self.sync: Callable[[], None] = lambda: None
        self._sectors: dict[int, bytes] = {}
        self._backed: dict[int, tuple[int, Source]] = {}

    def read(self, offset: int, size: int) -> bytes:
        self._check(offset, size)
        start = offset % SECTOR
        data = b"".join(map(self._sector, range(offset - start, offset + size, SECTOR)))
        return data[start : start + size]

    def write(self, offset: int, data: bytes) -> None:
        self._check(offset, len(data))
        self._perform(Operation(offset, len(data), bytes(data)))

    def erase(self, offset: int, size: int) -> None:
        self._check_sectors(offset, size)
        self._perform(Operation(offset, size, None))

    def apply(self, operation: Operation) -> None:
        """With no hook and no alignment: also what a power cut leaves of an operation."""
        offset, size, data = operation
        if not size:
            return
        self.changes += 1
        if self.on_change is not None:
            self.on_change()
        self._unback(operation)
        end = offset + size
        for base in range(offset - offset % SECTOR, end, SECTOR):
            old = self._sectors.get(base, BLANK)
            low, high = max(offset - base, 0), min(end - base, SECTOR)
            if data is not None:
                part = data[base + low - offset : base + high - offset]
                part = (int.from_bytes(old[low:high]) & int.from_bytes(part)).to_bytes(high - low)
                self._keep(base, old[:low] + part + old[high:])
            elif old is not BLANK:
                self._keep(base, old[:low] + BLANK[low:high] + old[high:])

    def back(self, offset: int, size: int, source: Source) -> None:
        """Let a region hold the bytes of `source`, which is called only when they are read.

        They are never saved. The first change to the region turns them into ordinary content.
        """
        self._check_sectors(offset, size)
        self.apply(Operation(offset, size, None))
        self._backed[offset] = (size, source)

    def rebind(self, source: Source) -> None:
        """Give every backed region another source."""
        self._backed = {offset: (size, source) for offset, (size, _) in self._backed.items()}

    def is_backed(self, offset: int) -> bool:
        """Whether an unchanged backed region starts here."""
        return offset in self._backed

    def written(self, offset: int, size: int) -> dict[int, bytes]:
        """The sectors of a region that are neither blank nor backed, by offset."""
        end = offset + size
        return {base: data for base, data in self._sectors.items() if offset <= base < end}

    def copy(self) -> "Flash":
        copy = Flash(self.size)
        copy._sectors, copy._backed = self._sectors.copy(), self._backed.copy()
        return copy

    def save(self) -> dict[str, Any]:
        sectors = sorted(self._sectors.items())
        return {
            "size": self.size,
            "sectors": {base: data.rstrip(b"\xff") for base, data in sectors},
            "backed": [[offset, size] for offset, (size, _) in sorted(self._backed.items())],
        }

    @staticmethod
    def restore(saved: dict[str, Any], source: Source) -> "Flash":
        """Each backed region gets `source`. Raises ValueError for what `save` cannot have given."""
        flash = Flash(saved["size"])
        try:
            for base, data in saved["sectors"].items():
                flash._check_sectors(base, SECTOR)
                if type(base) is not int or type(data) is not bytes or len(data) > SECTOR:
                    raise ValueError("not a sector")
                flash._keep(base, data.ljust(SECTOR, b"\xff"))
            for offset, size in saved["backed"]:
                flash.back(offset, size, source)
        except FlashError as error:
            raise ValueError(str(error)) from None
        return flash

    def _perform(self, operation: Operation) -> None:
        if self.before is not None and operation.size:
            self.before(operation)
        self.apply(operation)

    def _sector(self, base: int) -> bytes:
        for offset, (size, source) in self._backed.items():
            if offset <= base < offset + size:
                return source()[base - offset : base - offset + SECTOR].ljust(SECTOR, b"\xff")
        return self._sectors.get(base, BLANK)

    def _keep(self, base: int, data: bytes) -> None:
        if data == BLANK:
            self._sectors.pop(base, None)
        else:
            self._sectors[base] = data

    def _unback(self, operation: Operation) -> None:
        start, end = operation.offset, operation.offset + operation.size
        for offset, (size, _) in list(self._backed.items()):
            if start < offset + size and offset < end:
                if operation.data is not None or start > offset or end < offset + size:
                    for base in range(offset, offset + size, SECTOR):
                        self._keep(base, self._sector(base))
                del self._backed[offset]

    def _check(self, offset: int, size: int) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise FlashError(
                f"{size} bytes at {offset:#x} are outside the flash, which ends at {self.size:#x}."
            )

    def _check_sectors(self, offset: int, size: int) -> None:
        self._check(offset, size)
        if offset % SECTOR or size % SECTOR:
            raise FlashError(f"{size} bytes at {offset:#x} are not whole sectors of {SECTOR}.")
