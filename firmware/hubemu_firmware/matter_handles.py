"""The handles of `alyt.matter`: each is one request, and the reports that wait for its client."""

from .board import ACKNOWLEDGED, PSRAM
from .errors import Refusal, no_memory
from .limits import fill_page
from .matter_naming import clean_name
from .matter_policy import HIDDEN_CLUSTERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from .board import Board, MatterReport, Plain
    from .inventory import Device, Inventory
    from .matter_commands import MatterCommands

HANDLE = "handle"
SLOTS = 4
PART_BYTES = 1536
IDLE_S = 120

_PENDING = "pending"
_ACTIVE = "active"
_DONE = "done"
_FAILED = "failed"

_BUFFER_BYTES = 32 * 1024
_ENTRY_BYTES = 64


class _Handle:
    def __init__(self, slot: int, generation: int, device: "Device", block: int) -> None:
        self.slot = slot
        self.generation = generation
        self.ticket = f"{HANDLE}:{generation}"
        self.device_id = device.id
        self.endpoint = device.record["endpoint"]
        self.block = block
        self.state = _PENDING
        self.subscribes = False
        self.effect_id = ""
        self.ending: Plain = {}
        # A report, and where in its value this part starts. Offsets count entries from the first.
        self.entries: list[tuple[MatterReport, int]] = []
        self.first_offset = 0
        self.next_offset = 0
        self.room = _BUFFER_BYTES
        self.dropped = 0

    @property
    def running(self) -> bool:
        return self.state in (_PENDING, _ACTIVE)

    def identity(self) -> "Plain":
        result: Plain = {"slot": self.slot, "generation": self.generation, "state": self.state}
        if self.effect_id:
            result["effectId"] = self.effect_id
            result["physicalCompletion"] = False
        return result

    def keep(self, report: "MatterReport") -> None:
        size = len(report[5] or b"")
        starts = range(0, size or 1, PART_BYTES)
        cost = size + _ENTRY_BYTES * len(starts)
        if cost > self.room:
            self.dropped += 1
            return
        self.room -= cost
        for start in starts:
            self.entries.append((report, start))

    def release_before(self, offset: int) -> None:
        count = offset - self.first_offset
        if not 0 <= count <= len(self.entries):
            last = self.first_offset + len(self.entries)
            raise Refusal("invalid_argument", f"offset must be {self.first_offset} to {last} now.")
        for report, start in self.entries[:count]:
            self.room += _ENTRY_BYTES + min(PART_BYTES, len(report[5] or b"") - start)
        self.entries = self.entries[count:]
        self.first_offset = offset

    def rows(self) -> "Iterator[Plain]":
        for (_, cluster, element, status, cluster_status, data, number), start in self.entries:
            row: Plain = {"cluster": cluster, "element": element}
            if data is None:
                row["status"] = status
            if cluster_status is not None:
                row["clusterStatus"] = cluster_status
            if number is not None:
                row["eventNumber"] = str(number)
            if data is not None:
                row["tlv"] = data[start : start + PART_BYTES].hex()
                if len(data) > PART_BYTES:
                    row["partOffset"], row["totalBytes"] = start, len(data)
            yield row


class Handles:
    def __init__(self, board: "Board", inventory: "Inventory", commands: "MatterCommands") -> None:
        self._board = board
        self._inventory = inventory
        self._commands = commands
        self._slots: list[_Handle | None] = [None] * SLOTS
        self._by_ticket: dict[str, _Handle] = {}
        self._generation: int | None = None

    def start(
        self,
        device: "Device",
        request: "Callable[[str], bool]",
        subscribes: bool = False,
        effect_id: str = "",
    ) -> "Plain":
        """`request` is given a ticket, and says whether the controller had memory for it."""
        if None not in self._slots:
            raise Refusal(
                "busy",
                f"All {SLOTS} handles are in use. Collect or cancel one, or wait up to {IDLE_S}"
                " seconds for an idle one to expire.",
            )
        block = self._board.heap.allocate(PSRAM, _BUFFER_BYTES)
        if block is None:
            raise no_memory()
        handle = _Handle(self._slots.index(None), self._next_generation(), device, block)
        if not request(handle.ticket):
            self._board.heap.free(block)
            raise no_memory()
        handle.subscribes, handle.effect_id = subscribes, effect_id
        self._slots[handle.slot] = self._by_ticket[handle.ticket] = handle
        self._touch(handle)
        return handle.identity()

    def collect(self, slot: int, generation: int, offset: "int | None") -> "Plain":
        """A page stays until the one after it is asked for, so that it can be asked for again."""
        handle = self._find(slot, generation)
        device = self._inventory.get(handle.device_id)
        if device is not None and not self._inventory.in_this_home(device):
            self._free(handle)
            raise Refusal("wrong_home", "This handle's device is no longer in the hub's home.")
        handle.release_before(handle.next_offset if offset is None else offset)
        page, more = fill_page(self._board.json, handle.rows(), twice=True)
        handle.next_offset = handle.first_offset + len(page)
        result = handle.identity()
        result.update(handle.ending)
        result["offset"] = handle.first_offset
        result["reports"] = page
        result["dropped"] = handle.dropped
        if more:
            result["nextOffset"] = handle.next_offset
        if more or handle.running:
            self._touch(handle)
        else:
            self._free(handle)
        return result

    def cancel(self, slot: int, generation: int) -> "Plain":
        handle = self._find(slot, generation)
        self._free(handle)
        return handle.identity() | handle.ending | {"state": "cancelled"}

    def expire(self, slot: int) -> None:
        handle = self._slots[slot]
        if handle is not None:
            self._free(handle)

    def device_gone(self, device_id: str) -> None:
        for handle in self._slots:
            if handle is not None and handle.device_id == device_id and handle.running:
                self._stop(handle)
                handle.ending["message"] = "The device has been removed."

    def receive(self, ticket: str, reports: "list[MatterReport]") -> None:
        handle = self._by_ticket.get(ticket)
        if handle is None and not self._commands.is_pending(ticket):
            self._board.matter.cancel(ticket)  # A subscription of the hub that this one copies.
        if handle is None or not handle.running:
            return
        if handle.subscribes:
            handle.state = _ACTIVE
        for report in reports:
            if report[0] == handle.endpoint and report[1] not in HIDDEN_CLUSTERS:
                handle.keep(report)

    def finished(self, ticket: str, outcome: str, result: "Plain") -> None:
        handle = self._by_ticket.get(ticket)
        if handle is None or not handle.running:
            return
        handle.state = _DONE if outcome == ACKNOWLEDGED else _FAILED
        if handle.effect_id:
            handle.ending["outcome"] = outcome
        if "error" in result:
            handle.ending["message"] = clean_name(result["error"])

    def _find(self, slot: int, generation: int) -> _Handle:
        handle = self._slots[slot]
        if handle is None or handle.generation != generation:
            raise Refusal(
                "stale_handle",
                "This handle was collected to its end, cancelled, idle too long or made before a"
                " reboot. Start a read again. For a write or invoke, check the device first.",
            )
        return handle

    def _next_generation(self) -> int:
        # From a random start, so that a handle from before a reboot is not taken for a new one.
        if self._generation is None:
            self._generation = int.from_bytes(self._board.random(4), "big")
        self._generation = (self._generation + 1) & 0x3FFFFFFF
        return self._generation

    def _touch(self, handle: _Handle) -> None:
        self._board.set_timer(f"{HANDLE}:{handle.slot}", IDLE_S * 1000, True)

    def _stop(self, handle: _Handle) -> None:
        handle.state = _FAILED
        if handle.effect_id:
            handle.ending["outcome"] = self._commands.withdraw(handle.ticket)
        else:
            self._board.matter.cancel(handle.ticket)

    def _free(self, handle: _Handle) -> None:
        if handle.running:
            self._stop(handle)
        self._slots[handle.slot] = None
        del self._by_ticket[handle.ticket]
        self._board.heap.free(handle.block)
