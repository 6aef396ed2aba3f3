"""What the parts of a world note as they run. Noting is cheap: `trace` puts it into words."""

from collections import OrderedDict, deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from hubemu_firmware.board import QUEUED

if TYPE_CHECKING:
    from .home.entry import DeviceEntry

KEPT = 10_000

# Time, the ID of the effect that caused it, sort, and details as the part gave them.
Note = tuple[int, str | None, str, tuple[Any, ...]]


class Attempt:
    """One use of an effect ID. `error` is the code with which the hub refused it."""

    __slots__ = ("acts", "device_id", "effect_id", "error", "outcome", "request", "time")

    def __init__(
        self, time: int, effect_id: str, device_id: str, request: dict[str, Any], error: str | None
    ) -> None:
        self.time = time
        self.effect_id = effect_id
        self.device_id = device_id
        self.request = request
        self.error = error
        self.outcome = QUEUED if error is None else None
        self.acts: list[Note] = []  # What the device did because of it.


class Journal:
    def __init__(self) -> None:
        self.notes: deque[Note] = deque(maxlen=KEPT)
        self.count = 0
        self.attempts: deque[Attempt] = deque(maxlen=KEPT)
        self.admitted: OrderedDict[str, Attempt] = OrderedDict()
        self.former_devices: OrderedDict[str, DeviceEntry] = OrderedDict()

    def remember(self, entries: "Iterable[DeviceEntry]") -> None:
        """Of devices that leave the house, so that their notes can still be given names."""
        for entry in entries:
            self.former_devices[entry.id] = entry
        while len(self.former_devices) > KEPT:
            self.former_devices.popitem(last=False)

    def restart(self, old_time: int, new_time: int) -> None:
        """Go on under another clock, which shows `new_time` when the old one shows `old_time`."""
        shift = new_time - old_time

        def shifted(note: Note) -> Note:
            return (note[0] + shift, *note[1:])

        self.notes = deque(map(shifted, self.notes), KEPT)
        for attempt in self.attempts:
            attempt.time += shift
            attempt.acts = list(map(shifted, attempt.acts))

    def add_attempt(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        if attempt.error is None:
            self.admitted[attempt.effect_id] = attempt
            if len(self.admitted) > KEPT:
                self.admitted.popitem(last=False)
