"""The serial line between the ESP32 and the MG24, and a CPC end attached to it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from hubemu_cpc import CpcError, End, Event, Message

from .causes import Causes
from .clock import SECOND, Clock
from .link import FROM_HUB, TO_HUB, Direction, Link

if TYPE_CHECKING:
    from .real_radio.port import RadioPort

BITRATE = 460_800
# CPC does not fragment, so both ends make room for a 1,280-byte IPv6 packet in a Spinel frame.
LONGEST_MESSAGE = 1_312
_BYTE_TIME = 10 * SECOND  # At one baud, with its start and stop bits.
# An end times a frame from when it hands it over. The frame's own time on the line, and that of one
# ahead of its acknowledgement, must not look like a loss.
_LINE_ALLOWANCE = 2 * LONGEST_MESSAGE * _BYTE_TIME // BITRATE

EndT = TypeVar("EndT", bound=End)


class Uart:
    def __init__(self, clock: Clock) -> None:
        self.link = Link()
        self.outside: RadioPort | None = None  # A real board, in place of the model.
        self.receivers: dict[Direction, Callable[[bytes], None]] = {}
        # Of messages on their way. One may wait in a queue, and leave during another's turn.
        self.causes = Causes()
        self._clock = clock
        self._timers = clock.timers("uart", self.arrive)
        self._free_at = {FROM_HUB: 0, TO_HUB: 0}

    def write(self, direction: Direction, data: bytes) -> None:
        if self.outside is not None:
            self.outside.write(b"".join(self.link.carry(direction, data)))
            return
        now = self._clock.now
        delay = len(data) * _BYTE_TIME // BITRATE
        if (queued := self._free_at[direction] - now) > 0:
            delay += queued
        self._free_at[direction] = now + delay
        self._timers.post(direction, delay, data)

    def arrive(self, direction: Any, data: bytes) -> None:
        for arriving in self.link.carry(direction, data):
            self.receivers[direction](arriving)


class CpcPort(Generic[EndT]):
    """Drives a CPC end from the UART and the clock. Call `flush` after using `end`."""

    def __init__(
        self,
        end: EndT,
        uart: Uart,
        clock: Clock,
        sends: Direction,
        on_event: Callable[[Event], None],
    ) -> None:
        self.end = end
        self.background = False
        self._uart = uart
        self._clock = clock
        self._sends = sends
        self._on_event = on_event
        self._deadline: int | None = None
        self._timers = clock.timers(f"cpc {sends}", self._expire)
        self._hears: Direction = TO_HUB if sends == FROM_HUB else FROM_HUB
        self.open()

    def open(self) -> None:
        self._uart.receivers[self._hears] = self._receive

    def close(self) -> None:
        """Hear nothing, and resend nothing."""
        self._uart.receivers[self._hears] = lambda data: None
        self._deadline = None
        self._timers.clear()

    def send(self, endpoint: int, data: bytes) -> None:
        """Lost if the endpoint is gone, of which its user will hear, or has no buffer left."""
        clock = self._clock
        try:
            self.end.send(endpoint, data, clock.now)
        except CpcError:
            pass
        else:
            clock.note("cpc", self._sends, endpoint, data)
            if clock.cause is not None:
                self._uart.causes.keep(data, clock.cause)
        self.flush()

    def flush(self) -> None:
        end = self.end
        if data := end.data_to_send():
            self._uart.write(self._sends, data)
        deadline = end.deadline
        if deadline != self._deadline:
            self._deadline = deadline
            if deadline is None:
                self._timers.cancel("resend")
            else:
                delay = deadline + _LINE_ALLOWANCE - self._clock.now
                self._timers.set("resend", delay, self.background)

    def _receive(self, data: bytes) -> None:
        for event in self.end.receive(data, self._clock.now):
            if isinstance(event, Message):
                self._clock.cause = self._uart.causes.pop(event.data, None)
            self._on_event(event)
        self.flush()

    def _expire(self, name: str, payload: None) -> None:
        self._deadline = None
        self._clock.note("cpc timeout", self._sends)
        for event in self.end.handle_timer(self._clock.now):
            self._on_event(event)
        self.flush()
