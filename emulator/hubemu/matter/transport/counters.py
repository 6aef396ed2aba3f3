"""Message counters, and the window that tells a new message from one that was seen."""

from random import Random

MAX_COUNTER = 0xFFFF_FFFF
WINDOW = 32
_WINDOW_BITS = (2 << WINDOW) - 1


def first_counter(random: Random) -> int:
    return random.getrandbits(28) + 1


class ReplayWindow:
    """Of a secure session, whose counters never wrap. Bit n of `seen` stands for `highest` - n."""

    __slots__ = ("highest", "seen")

    def __init__(self, highest: int = 0, seen: int = 1) -> None:
        self.highest = highest
        self.seen = seen

    def is_new(self, counter: int) -> bool:
        behind = self.highest - counter
        return behind < 0 or (behind <= WINDOW and not self.seen >> behind & 1)

    def note(self, counter: int) -> None:
        """Of a counter that `is_new`."""
        ahead = counter - self.highest
        if ahead <= 0:
            self.seen |= 1 << -ahead
        else:
            self.seen = (self.seen << ahead | 1) & _WINDOW_BITS if ahead <= WINDOW else 1
            self.highest = counter


class UnsecuredWindow(ReplayWindow):
    """Counters wrap, and one from behind the window is new: its sender may have restarted."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(0, 0)

    def is_new(self, counter: int) -> bool:
        behind = (self.highest - counter) & MAX_COUNTER
        return behind > WINDOW or not self.seen >> behind & 1

    def note(self, counter: int) -> None:
        behind = (self.highest - counter) & MAX_COUNTER
        super().note(self.highest + (-behind if behind <= WINDOW else -behind & MAX_COUNTER))
        self.highest &= MAX_COUNTER
