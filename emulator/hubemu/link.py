"""The hooks that every link has: one to watch its traffic and one to damage it."""

from collections.abc import Callable, Sequence
from typing import Literal

Direction = Literal["from-hub", "to-hub"]
FROM_HUB: Direction = "from-hub"
TO_HUB: Direction = "to-hub"

Damage = Callable[["Link", Direction, bytes], list[bytes]]


class Link:
    """Hooks run inside the hub, perhaps on its thread, and must not call it.

    `fault` returns the bytes that arrive, None to lose them, or a list to repeat or reorder.
    `trace` then sees what arrives. Between the two act the faults that the hub has staged: the
    link's own `damage` and `delays`, and the damage that it shares with all others of its `medium`.
    """

    __slots__ = ("_held_until", "damage", "delays", "fault", "medium", "outages", "trace")

    def __init__(self) -> None:
        self.fault: Callable[[Direction, bytes], bytes | list[bytes] | None] | None = None
        self.trace: Callable[[Direction, bytes], None] | None = None
        self.damage: list[Damage] = []
        self.medium: Sequence[Damage] = ()
        self.delays: list[Callable[[Direction], int]] = []
        self.outages = 0
        self._held_until = {FROM_HUB: 0, TO_HUB: 0}

    def cut(self) -> None:
        """Lose everything, in both directions."""
        self.fault = lambda direction, data: None

    def mend(self) -> None:
        self.fault = None

    def arrival(self, direction: Direction, due: int) -> int:
        """When something arrives that would otherwise be `due`. It overtakes nothing delayed."""
        if self.delays and (delay := sum(each(direction) for each in tuple(self.delays))):
            self._held_until[direction] = max(due + delay, self._held_until[direction])
        held_until = self._held_until[direction]
        return due if due > held_until else held_until

    def carry(self, direction: Direction, data: bytes) -> list[bytes]:
        arriving = [data]
        if self.fault is not None:
            result = self.fault(direction, data)
            arriving = [] if result is None else result if isinstance(result, list) else [result]
        if self.damage or self.medium:
            arriving = self._damaged(direction, arriving)
        if self.trace is not None:
            for each in arriving:
                self.trace(direction, each)
        return arriving

    def _damaged(self, direction: Direction, arriving: list[bytes]) -> list[bytes]:
        for damage in (*self.damage, *self.medium):
            arriving = [left for each in arriving for left in damage(self, direction, each)]
        return arriving
