"""The pages of an NVS partition as a log of named items, which survives a power cut anywhere.

Items are appended to the one active page, and the item replaced is marked as erased afterwards.
One page stays spare. When no other is free, the emptiest page's items move into it.
"""

from ...errors import HubError
from . import nvs_page
from .memory import BLANK, SECTOR, Flash
from .nvs_page import ACTIVE, CORRUPT, ENTRIES, ENTRY, ERASED, FIRST_ENTRY, FREEING, FULL, Name
from .partitions import Partition

Items = dict[Name, tuple[int, bytes]]

_LAST_SEQUENCE = 0xFFFFFFFF


class NvsError(HubError):
    """A name or a value does not suit NVS."""


class NvsFull(NvsError):
    """There is no room for a value. What was stored before is unchanged."""


class Log:
    """Call `mount` first. A page is known by its offset in the flash."""

    def __init__(self, flash: Flash, partition: Partition) -> None:
        self._flash = flash
        self._partition = partition
        self._pages = range(partition.offset, partition.offset + partition.size, SECTOR)
        self._places: dict[Name, tuple[int, int, int]] = {}  # Page, slot and span.
        self._live: dict[int, int] = {}  # Entries that count, for each page in use, oldest first.
        self._freeing: tuple[int, ...] = ()
        self._active: int | None = None
        self._next_slot = ENTRIES
        self._sequence = 0

    def copy(self, flash: Flash) -> "Log":
        copy = Log(flash, self._partition)
        copy._places, copy._live = self._places.copy(), self._live.copy()
        copy._active, copy._next_slot = self._active, self._next_slot
        copy._sequence, copy._freeing = self._sequence, self._freeing
        return copy

    @property
    def used_entries(self) -> int:
        return sum(self._live.values())

    @property
    def total_entries(self) -> int:
        return (len(self._pages) - 1) * ENTRIES

    def mount(self) -> Items:
        """Mends what a power cut left. A page that is not NVS is free, and erased when needed."""
        sectors = self._flash.written(self._partition.offset, self._partition.size)
        headers = ((nvs_page.read_header(data), page) for page, data in sectors.items())
        found = sorted((*header, page) for header, page in headers if header)
        self._freeing = tuple(page for _, state, page in found if state == FREEING)
        if self._freeing and found[-1][1] == ACTIVE:
            # The copying starts again, as a torn copy may have taken room that the rest needs.
            self._wipe(found.pop()[2])
        if found:
            self._sequence = found[-1][0] + 1
            if found[-1][1] == ACTIVE:
                self._resume(found[-1][2], sectors[found[-1][2]])
        items: Items = {}
        for _, _, page in found:
            self._load(page, sectors[page], items)
        for page in [page for page, live in self._live.items() if not live]:
            if page != self._active:
                self._release(page)
        self._finish_freeing()
        return items

    def make_room(self, entries: int) -> int:
        """Gives how many entries the active page has left, which is at least as many."""
        self._finish_freeing()
        if ENTRIES - self._next_slot < entries:
            free = len(self._pages) - len(self._live)
            emptiest = None if free > 1 else min(self._live, key=self._live.__getitem__, default=0)
            if emptiest is not None and (
                not free or ENTRIES - self._live.get(emptiest, ENTRIES) < entries
            ):
                raise self.full()
            self._turn_page(emptiest)
        return ENTRIES - self._next_slot

    def full(self) -> NvsFull:
        return NvsFull(f"The hub's storage is full: NVS has {self._partition.size // 1024} KiB.")

    def put(self, name: Name, kind: int, content: bytes) -> None:
        item = nvs_page.item(name, kind, content)
        self.make_room(len(item) // ENTRY)
        replaced = self._places.get(name)
        self._append(name, item)
        if replaced is not None:
            self._discard(*replaced)

    def drop(self, name: Name) -> None:
        if name in self._places:
            self._discard(*self._places.pop(name))

    def _finish_freeing(self) -> None:
        """Before any write: the next mount takes a page that follows these for a torn copy."""
        if self._freeing and len(self._live) < len(self._pages):
            for page in [page for page in self._freeing if page in self._live]:
                self._turn_page(page)
            self._freeing = ()

    def _resume(self, page: int, data: bytes) -> None:
        marked, touched = nvs_page.extent(data)
        self._active, self._next_slot = page, max(marked, touched)
        if touched > marked:
            self._mark(page, marked, touched - marked, ERASED)

    def _load(self, page: int, data: bytes, items: Items) -> None:
        self._live[page] = 0
        for slot, span, name, kind, content in nvs_page.scan(data):
            if name is None:
                self._mark_erased(page, slot, span)
                if page == self._active:
                    self._next_slot = max(self._next_slot, slot + span)
            else:
                self._live[page] += span
                self.drop(name)
                self._places[name], items[name] = (page, slot, span), (kind, content)

    def _append(self, name: Name, item: bytes) -> None:
        page, slot, span = self._active, self._next_slot, len(item) // ENTRY
        assert page is not None
        self._flash.write(page + FIRST_ENTRY + slot * ENTRY, item)
        self._mark(page, slot, span, nvs_page.WRITTEN)
        self._next_slot += span
        self._live[page] += span
        self._places[name] = (page, slot, span)

    def _discard(self, page: int, slot: int, span: int) -> None:
        self._mark_erased(page, slot, span)
        self._live[page] -= span
        if not self._live[page] and page != self._active:
            self._release(page)

    def _turn_page(self, emptied: int | None) -> None:
        """Start a new page, with the items of `emptied`."""
        last, pages = self._active, self._pages
        if last is not None:
            self._flash.write(last, nvs_page.state_word(FULL))
        if emptied is not None:
            self._flash.write(emptied, nvs_page.state_word(FREEING))
        start = 0 if last is None else pages.index(last)
        in_turn = (pages[(start + step) % len(pages)] for step in range(len(pages)))
        page = next(each for each in in_turn if each not in self._live)
        if self._flash.read(page, SECTOR) != BLANK:
            self._flash.erase(page, SECTOR)
        self._flash.write(page, nvs_page.header(min(self._sequence, _LAST_SEQUENCE)))
        self._sequence += 1
        self._active, self._next_slot, self._live[page] = page, 0, 0
        if emptied is not None:
            self._move_out_of(emptied)
        if last is not None and self._live.get(last) == 0:
            self._release(last)

    def _move_out_of(self, page: int) -> None:
        data = self._flash.read(page, SECTOR)
        for slot, span, name, _, _ in nvs_page.scan(data):
            if name is not None:
                start = FIRST_ENTRY + slot * ENTRY
                self._append(name, data[start : start + span * ENTRY])
        self._release(page)

    def _release(self, page: int) -> None:
        self._wipe(page)
        del self._live[page]

    def _wipe(self, page: int) -> None:
        # Half erased, it must not pass for a page in use.
        self._flash.write(page, nvs_page.state_word(CORRUPT))
        self._flash.erase(page, SECTOR)

    def _mark_erased(self, page: int, slot: int, span: int) -> None:
        # Payload first: without its first entry, it could be read as items.
        if span > 1:
            self._mark(page, slot + 1, span - 1, ERASED)
        self._mark(page, slot, 1, ERASED)

    def _mark(self, page: int, slot: int, count: int, state: int) -> None:
        offset, bits = nvs_page.marking(slot, count, state)
        self._flash.write(page + offset, bits)
