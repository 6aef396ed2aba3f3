"""When MRP resends, and how long an answer may take."""

from collections.abc import Mapping
from typing import NamedTuple

from ...clock import MS, SECOND

MAX_TRANSMISSIONS = 5
ACK_DELAY = 200 * MS
PROCESSING_TIME = 5 * SECOND
JITTER = 0.25

_MARGIN = 1.1
_GROWTH = 1.6
# What the peer's interval is multiplied by, after each transmission.
BACKOFF = tuple(_MARGIN * _GROWTH ** max(0, sent - 1) for sent in range(MAX_TRANSMISSIONS))
_LONGEST_BACKOFF = sum(BACKOFF) * (1 + JITTER)

_MAX_INTERVAL_MS = 3_600_000
_MAX_THRESHOLD_MS = 0xFFFF


class Timing(NamedTuple):
    """How soon a node listens when idle and when active, and how long it stays active."""

    idle: int = 500 * MS
    active: int = 300 * MS
    threshold: int = 4 * SECOND

    @property
    def delivery_time(self) -> int:
        """The longest that a sender keeps trying to reach this node."""
        return int(max(self.idle, self.active) * _LONGEST_BACKOFF)

    def updated(self, idle_ms: object, active_ms: object, threshold_ms: object) -> "Timing":
        """With those of a peer's figures that are present and within the standard's limits."""
        return Timing(
            _duration(idle_ms, _MAX_INTERVAL_MS, self.idle),
            _duration(active_ms, _MAX_INTERVAL_MS, self.active),
            _duration(threshold_ms, _MAX_THRESHOLD_MS, self.threshold),
        )


# Also what our own nodes ask for.
DEFAULT_TIMING = Timing()


def advertised_timing(text: Mapping[str, str]) -> Timing:
    """From a DNS-SD record. A sleepy device misses a handshake that is resent any faster."""
    figures = (text.get(key, "") for key in ("SII", "SAI", "SAT"))
    return DEFAULT_TIMING.updated(*(int(each) if each.isdecimal() else None for each in figures))


def _duration(milliseconds: object, limit: int, fallback: int) -> int:
    if type(milliseconds) is int and 0 < milliseconds <= limit:
        return milliseconds * MS
    return fallback
