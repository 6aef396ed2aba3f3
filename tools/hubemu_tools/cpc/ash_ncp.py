"""The radio's end of ASH, without I/O. Times are in seconds.

It is silent until the host sends RST and its owner answers with `accept_reset`. From then on it
delivers each frame once and in order, until the next RST or until it fails.
"""

from collections import deque

from hubemu.framing import ash
from hubemu.framing.ash import NUMBER_MASK, NUMBER_SHIFT, Frame

WINDOW = 5
MOST_TIMEOUTS = 4
FIRST_TIMEOUT, SHORTEST_TIMEOUT, LONGEST_TIMEOUT = 1.6, 0.4, 3.2
NOT_READY_SECONDS = 1.0

_CALLBACK_BITS = 0x18  # of EZSP's control byte


def is_callback(ezsp_frame: bytes) -> bool:
    return bool(ezsp_frame[1] & _CALLBACK_BITS)


class AshNcp:
    def __init__(self) -> None:
        self.is_connected = False
        self.wants_reset = False
        self.damaged = 0
        self.error: int | None = None
        self._deframer = ash.Deframer()
        self._output = bytearray()
        self._clear()

    def _clear(self) -> None:
        self._expected = 0
        self._oldest_number = 0
        self._is_rejecting = False
        self._in_flight: deque[tuple[bytes, float]] = deque()  # with the time of sending
        self._responses: deque[bytes] = deque()
        self._waiting: deque[bytes] = deque()
        self._timeout = FIRST_TIMEOUT
        self._timeouts = 0
        self._not_ready_until: float | None = None

    @property
    def queued(self) -> int:
        """How many frames the host has yet to acknowledge."""
        return len(self._in_flight) + len(self._responses) + len(self._waiting)

    @property
    def deadline(self) -> float | None:
        resend_at = self._in_flight[0][1] + self._timeout if self._in_flight else None
        due = [each for each in (resend_at, self._not_ready_until) if each is not None]
        return min(due, default=None)

    def receive(self, data: bytes, now: float) -> list[bytes]:
        """Takes the host's bytes, cut anywhere, and gives its EZSP frames."""
        delivered: list[bytes] = []
        for frame in self._deframer.feed(data):
            if frame is None:
                self.damaged += 1
                self._reject()
            elif frame.control == ash.RST:
                self._stop(None)
                self.wants_reset = True
                delivered.clear()
            elif self.error is not None:
                self._say_state(ash.ERROR, self.error)
            elif self.is_connected and (message := self._take(frame, now)):
                delivered.append(message)
        self._transmit(now)
        return delivered

    def accept_reset(self) -> None:
        self._stop(None)
        self.wants_reset, self.is_connected = False, True
        self._say_state(ash.RSTACK, ash.RESET_SOFTWARE)

    def fail(self, code: int) -> None:
        """Tells the host that it has to reset."""
        if self.is_connected:
            self._stop(code)
            self._say_state(ash.ERROR, code)

    def send(self, frame: bytes, now: float) -> bool:
        """Returns whether the frame was taken."""
        if not self.is_connected or not ash.SHORTEST_DATA <= len(frame) <= ash.LONGEST_DATA:
            return False
        # A host that is not ready still gets its responses, ahead of the callbacks held back.
        overtakes = self._not_ready_until is not None and not is_callback(frame)
        (self._responses if overtakes else self._waiting).append(frame)
        self._transmit(now)
        return True

    def handle_timer(self, now: float) -> None:
        if self._not_ready_until is not None and now >= self._not_ready_until:
            self._not_ready_until = None
        if self._in_flight and now >= self._in_flight[0][1] + self._timeout:
            self._timeouts += 1
            self._timeout = min(2 * self._timeout, LONGEST_TIMEOUT)
            if self._timeouts > MOST_TIMEOUTS:
                self.fail(ash.ERROR_ACK_TIMEOUTS)
            else:
                self._resend(now)
        self._transmit(now)

    def data_to_send(self) -> bytes:
        data = bytes(self._output)
        self._output.clear()
        return data

    def _take(self, frame: Frame, now: float) -> bytes | None:
        control = frame.control
        if control > ash.RST or not self._take_ack(control & NUMBER_MASK, now):
            self._reject()
        elif control >= ash.ACK:
            self._take_readiness(not control & ash.NOT_READY, now)
            if control >= ash.NAK:
                self._resend(now)
        elif control >> NUMBER_SHIFT == self._expected:
            self._expected = (self._expected + 1) & NUMBER_MASK
            self._is_rejecting = False
            self._output += Frame(ash.ACK | self._expected).encode()
            return frame.data
        elif control & ash.RESENT:
            self._output += Frame(ash.ACK | self._expected).encode()
        else:
            self._reject()
        return None

    def _take_ack(self, number: int, now: float) -> bool:
        """Returns whether the number is one that the host can have reached."""
        count = (number - self._oldest_number) & NUMBER_MASK
        if count > len(self._in_flight):
            return False
        for _ in range(count):
            estimate = self._timeout * 7 / 8 + (now - self._in_flight.popleft()[1]) / 2
            self._timeout = max(SHORTEST_TIMEOUT, min(estimate, LONGEST_TIMEOUT))
            self._timeouts = 0
        self._oldest_number = number
        return True

    def _take_readiness(self, is_ready: bool, now: float) -> None:
        if not is_ready and self._not_ready_until is None:
            self._responses += (each for each in self._waiting if not is_callback(each))
            self._waiting = deque(filter(is_callback, self._waiting))
        self._not_ready_until = None if is_ready else now + NOT_READY_SECONDS

    def _transmit(self, now: float) -> None:
        while len(self._in_flight) < WINDOW:
            if self._responses:
                self._put(self._responses.popleft(), 0, now)
            elif self._waiting and self._not_ready_until is None:
                self._put(self._waiting.popleft(), 0, now)
            else:
                break

    def _resend(self, now: float) -> None:
        frames, self._in_flight = self._in_flight, deque()
        for frame, _ in frames:
            self._put(frame, ash.RESENT, now)

    def _put(self, frame: bytes, flags: int, now: float) -> None:
        number = (self._oldest_number + len(self._in_flight)) & NUMBER_MASK
        self._output += Frame(number << NUMBER_SHIFT | flags | self._expected, frame).encode()
        self._in_flight.append((frame, now))

    def _reject(self) -> None:
        if self.is_connected and not self._is_rejecting:
            self._is_rejecting = True
            self._output += Frame(ash.NAK | self._expected).encode()

    def _stop(self, error: int | None) -> None:
        self.is_connected, self.error = False, error
        self._output.clear()
        self._clear()

    def _say_state(self, control: int, code: int) -> None:
        self._output += ash.CANCEL + Frame(control, bytes([ash.VERSION, code])).encode()
