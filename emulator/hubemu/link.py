"""The hooks that every link has: one to watch its traffic and one to damage it."""

from collections.abc import Callable
from typing import Literal

Direction = Literal["from-hub", "to-hub"]
FROM_HUB: Direction = "from-hub"
TO_HUB: Direction = "to-hub"


class Link:
    """Hooks run inside the hub, perhaps on its thread, and must not call it.

    `fault` returns the bytes that arrive, None to lose them, or a list to repeat or reorder.
    `trace` then sees what arrives.
    """

    __slots__ = ("fault", "trace")

    def __init__(self) -> None:
        self.fault: Callable[[Direction, bytes], bytes | list[bytes] | None] | None = None
        self.trace: Callable[[Direction, bytes], None] | None = None

    def cut(self) -> None:
        """Lose everything, in both directions."""
        self.fault = lambda direction, data: None

    def mend(self) -> None:
        self.fault = None

    def carry(self, direction: Direction, data: bytes) -> list[bytes]:
        result = data if self.fault is None else self.fault(direction, data)
        arriving = [] if result is None else result if isinstance(result, list) else [result]
        if self.trace is not None:
            for each in arriving:
                self.trace(direction, each)
        return arriving
