"""Internal RAM and PSRAM as first-fit heaps. They hand out addresses and hold no bytes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager

from hubemu_firmware.board import INTERNAL, PSRAM

_ALIGNMENT = 8


class _Pool:
    __slots__ = ("free", "minimum_free", "sizes", "starts", "total")

    def __init__(self, base: int, total: int) -> None:
        self.total = self.free = self.minimum_free = total
        # The free stretches, in order of address.
        self.starts = [base]
        self.sizes = [total]

    def take(self, size: int) -> int | None:
        for index, room in enumerate(self.sizes):
            if room >= size:
                address = self.starts[index]
                if room == size:
                    del self.starts[index], self.sizes[index]
                else:
                    self.starts[index] += size
                    self.sizes[index] -= size
                self.free -= size
                if self.free < self.minimum_free:
                    self.minimum_free = self.free
                return address
        return None

    def take_at(self, address: int, size: int) -> None:
        index = bisect_right(self.starts, address) - 1
        start, end = self.starts[index], self.starts[index] + self.sizes[index]
        sides = ((start, address), (address + size, end))
        self.starts[index : index + 1] = [low for low, high in sides if low < high]
        self.sizes[index : index + 1] = [high - low for low, high in sides if low < high]
        self.free -= size
        self.minimum_free = min(self.minimum_free, self.free)

    def give(self, address: int, size: int) -> None:
        self.free += size
        starts, sizes = self.starts, self.sizes
        index = bisect_left(starts, address)
        if index < len(starts) and starts[index] == address + size:
            starts[index] = address
            sizes[index] += size
        else:
            starts.insert(index, address)
            sizes.insert(index, size)
        if index and starts[index - 1] + sizes[index - 1] == address:
            sizes[index - 1] += sizes[index]
            del starts[index], sizes[index]


class Heap:
    def __init__(self, internal_bytes: int, psram_bytes: int) -> None:
        self._pools = {
            INTERNAL: _Pool(0, internal_bytes),
            PSRAM: _Pool(internal_bytes, psram_bytes),
        }
        self._blocks: dict[int, tuple[_Pool, int]] = {}

    def allocate(self, pool: str, size: int) -> int | None:
        size = size + -size % _ALIGNMENT if size > 0 else _ALIGNMENT
        source = self._pools[pool]
        address = source.take(size)
        if address is not None:
            self._blocks[address] = (source, size)
        return address

    def stretches(self, pool: str) -> list[tuple[int, int]]:
        """The address and size of each free one."""
        source = self._pools[pool]
        return list(zip(source.starts, source.sizes, strict=True))

    def allocate_at(self, pool: str, address: int, size: int) -> int:
        """The block must lie within one free stretch."""
        source = self._pools[pool]
        source.take_at(address, size)
        self._blocks[address] = (source, size)
        return address

    def free(self, block: int) -> None:
        pool, size = self._blocks.pop(block)
        pool.give(block, size)

    @contextmanager
    def unmeasured(self) -> Iterator[None]:
        """What is taken and given back in this block leaves `minimumFree` as it was."""
        before = [(pool, pool.minimum_free) for pool in self._pools.values()]
        try:
            yield
        finally:
            for pool, minimum in before:
                pool.minimum_free = min(minimum, pool.free)

    def stats(self, pool: str) -> dict[str, int]:
        source = self._pools[pool]
        return {
            "total": source.total,
            "free": source.free,
            "minimumFree": source.minimum_free,
            "largestBlock": max(source.sizes, default=0),
        }
