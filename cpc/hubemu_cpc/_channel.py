"""What an end remembers about one endpoint: its state, counters, queue and round-trip time."""

from collections import deque

from ._encryption import Counters

FIRST_TIMEOUT_US = 100_000
MAX_TIMEOUT_US = 5_000_000
MIN_VARIANCE_US = 5_000


class Channel:
    """The window is 1: the head of `queue` is in flight as `seq`, and the rest wait."""

    __slots__ = (
        "ack",
        "counters",
        "distrusted",
        "endpoint",
        "held",
        "overflowed",
        "paused",
        "queue",
        "resends",
        "round_trip",
        "sealed",
        "sent_at",
        "seq",
        "stalls",
        "state",
        "timeout",
        "turned_away",
        "variance",
    )

    def __init__(
        self,
        endpoint: int,
        state: int,
        seq: int = 0,
        ack: int = 0,
        round_trip: int = 0,
        variance: int = 0,
        timeout: int = FIRST_TIMEOUT_US,
        paused: int = False,
    ) -> None:
        self.endpoint = endpoint
        self.state = state
        self.seq = seq
        self.ack = ack
        self.round_trip = round_trip
        self.variance = variance
        self.timeout = timeout
        self.queue: deque[tuple[bytes, int]] = deque()  # payload and poll/final bit
        self.resends = 0
        self.sent_at = 0
        self.paused = paused
        self.turned_away = False  # a message came while paused
        self.stalls = 0  # how often the peer had no room for the head
        self.overflowed = False  # a `Writable` event is owed
        self.counters: Counters | None = None  # None unless encrypted
        self.sealed: bytes | None = None  # the head as sent, so that a resend takes no new nonce
        self.held = False  # the head waits for a session, and is not in flight
        self.distrusted = False  # the peer could not decrypt the head

    def save(self) -> list[int]:
        """Return the arguments that rebuild this channel, given that its queue is empty."""
        counters = [self.endpoint, self.state, self.seq, self.ack]
        timing = [self.round_trip, self.variance, self.timeout]
        return counters + timing + ([True] if self.paused else [])

    def measure(self, round_trip: int) -> None:
        # Unlike in TCP, the first sample is smoothed too: that is how the SDK's resends are timed.
        error = round_trip - self.round_trip
        self.round_trip += error >> 3
        variance = self.variance + ((abs(error) - self.variance) >> 2)
        self.variance = variance if variance > MIN_VARIANCE_US else MIN_VARIANCE_US
        timeout = self.round_trip + 4 * self.variance
        self.timeout = timeout if timeout < MAX_TIMEOUT_US else MAX_TIMEOUT_US

    def back_off(self) -> None:
        self.timeout = min(2 * self.timeout, MAX_TIMEOUT_US)
