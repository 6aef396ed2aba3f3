"""Epochs, and the ledger that lets each effect ID be used once."""

from heapq import heappop, heappush

from .board import PSRAM, QUEUED
from .errors import Refusal, no_memory
from .schema import is_hex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .board import Board, Plain

EFFECT_ID_LENGTH = 42
LEDGER_TIMER = "ledger"

_LIFE_MS = 30_000
_WRAP_MS = 1 << 32
_ENTRY_BYTES = 96


class Epoch:
    """Names a stretch of time in which no value of the 32-bit counter occurs twice."""

    def __init__(self, board: "Board") -> None:
        self._board = board
        self._start_ms = self._rolled_ms = board.now_ms()
        self._name = board.random(8).hex()
        self._previous_name: str | None = None

    def current(self) -> str:
        wraps = (self._board.now_ms() - self._start_ms) // _WRAP_MS
        if wraps:
            self._start_ms += wraps * _WRAP_MS
            self._rolled_ms = self._start_ms
            self._previous_name = self._name if wraps == 1 else None
            self._name = self._board.random(8).hex()
        return self._name

    def stamp(self, result: "Plain") -> None:
        now = self._board.now_ms()
        result["epoch"] = self._name if 0 <= now - self._start_ms < _WRAP_MS else self.current()
        result["nowMonotonicMs"] = now % _WRAP_MS

    def expiry_ms(self, name: str, counter: int) -> int:
        """When an effect ID made at `counter` dies, on the 64-bit clock. It must be alive now."""
        current = self.current()
        now = self._board.now_ms()
        made_ms = now - (now - counter) % _WRAP_MS
        alive = now - made_ms <= _LIFE_MS
        if name != current:
            # An ID made just before the epoch rolled over still gets its full life.
            if not (name == self._previous_name and alive and made_ms < self._rolled_ms):
                raise Refusal(
                    "wrong_epoch",
                    "The hub has a new epoch, as after a reboot. Check the device's state, and"
                    " make a new effectId from this result only if the action is still needed.",
                )
        elif not alive:
            raise Refusal(
                "effect_expired",
                "The time in effectId is not within the last 30 seconds of hub time. Check the"
                " device's state, and make a new effectId only if the action is still needed.",
            )
        else:
            # An ID dated before the epoch began must not meet its time again before it ends.
            self._start_ms = min(self._start_ms, made_ms)
        return made_ms + _LIFE_MS


class _Entry:
    def __init__(self, expiry_ms: int, block: int) -> None:
        self.expiry_ms = expiry_ms
        self.block = block
        self.outcome = QUEUED


class Ledger:
    """Remembers each admitted ID for as long as it could be accepted."""

    def __init__(self, board: "Board", epoch: Epoch) -> None:
        self._board = board
        self._epoch = epoch
        self._entries: dict[str, _Entry] = {}
        self._by_expiry: list[tuple[int, str]] = []

    def admit(self, epoch: str, effect_id: str, act: "Callable[[], Any]") -> "Any":
        """Check an ID, then `act`. If that raises a Refusal, the ID stays unused."""
        entry = self._reserve(epoch, effect_id)
        self._board.trace_outcome(effect_id, QUEUED)
        try:
            result = act()
        except Refusal:
            self._board.heap.free(entry.block)
            raise
        self._entries[effect_id] = entry
        heappush(self._by_expiry, (entry.expiry_ms, effect_id))
        if self._by_expiry[0][1] == effect_id:
            self.sweep()
        return result

    def allows_sending(self, effect_id: str) -> bool:
        """A client that is told its ID has expired can count on nothing more being sent."""
        if not effect_id:
            return True  # LAN commands have none.
        entry = self._entries.get(effect_id)
        return entry is not None and self._board.now_ms() <= entry.expiry_ms

    def note(self, effect_id: str, outcome: str) -> None:
        self._board.trace_outcome(effect_id, outcome)
        entry = self._entries.get(effect_id)
        if entry is not None:
            entry.outcome = outcome

    def sweep(self) -> None:
        now = self._board.now_ms()
        while self._by_expiry and self._by_expiry[0][0] < now:
            self._board.heap.free(self._entries.pop(heappop(self._by_expiry)[1]).block)
        if self._by_expiry:
            self._board.set_timer(LEDGER_TIMER, self._by_expiry[0][0] + 1 - now, True)

    def _reserve(self, epoch: str, effect_id: str) -> _Entry:
        expiry_ms = self._epoch.expiry_ms(epoch, _parse_time(effect_id))
        if not effect_id.startswith(epoch):
            raise Refusal("wrong_epoch", "effectId is from another epoch. Make a new one.")
        first_use = self._entries.get(effect_id)
        if first_use is not None:
            raise Refusal(
                "effect_replayed",
                f"This effectId was admitted before. Its outcome so far is {first_use.outcome}."
                " Nothing was repeated. Read the device to see its state.",
                outcome=first_use.outcome,
            )
        if len(self._entries) >= self._board.settings["ledger_size"]:
            raise Refusal("busy", "Too many actions in the last 30 seconds. Wait, then try again.")
        block = self._board.heap.allocate(PSRAM, _ENTRY_BYTES)
        if block is None:
            raise no_memory()
        return _Entry(expiry_ms, block)


def _parse_time(effect_id: str) -> int:
    parts = effect_id.split(":")
    if [len(part) for part in parts] != [16, 8, 16] or not is_hex("".join(parts)):
        raise Refusal(
            "invalid_argument",
            "effectId must be epoch:time:random, in 16, 8 and 16 lower-case hex digits.",
        )
    return int(parts[1], 16)
