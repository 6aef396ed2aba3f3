"""The counters that make up nonces, and when they call for a new session.

No counter travels with a frame, so both ends count alike: for each endpoint and direction, once for
each message. A counter outlives its connection, and goes back only together with a new key.
"""

from collections import deque
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ._session import Session

REKEY_AFTER = 1 << 29
MIN_REKEY_AFTER = 8
FIRST_TO_KEEP_COUNTERS = (4, 5, 0)  # Earlier releases restart them with each connection.
# A counter that starts below this is due for a new session before it reaches the direction bit.
MAX_FIRST_COUNTER = (1 << 31) - REKEY_AFTER - 8

_MAX_EARLIER_SESSIONS = 4096  # With a low `rekey_after`, one frame can wait through many.
# When an endpoint closes, the peer has one frame in flight at most. The SDK may seal a second, as
# it can take our reject for an ack.
_MAX_UNSEEN = 2


class _Earlier(NamedTuple):
    session: "Session"
    received: int
    restarts: int


class Counters:
    __slots__ = ("earlier", "endpoint", "received", "sent")

    def __init__(self, endpoint: int) -> None:
        self.endpoint = endpoint
        self.sent = 0
        self.received = 0
        # A frame that is in flight when the session changes is resent as it was.
        self.earlier: deque[_Earlier] = deque(maxlen=_MAX_EARLIER_SESSIONS)

    def set(self, sent: int, received: int) -> None:
        self.sent, self.received = sent, received
        self.earlier.clear()


class Encryption:
    def __init__(self, protocol: int, rekey_after: int) -> None:
        self.session: Session | None = None
        self.due = False  # nothing more may be sealed in this session
        self._counts_all_together = protocol >= 6
        self._rekey_after = rekey_after
        self._counters: dict[int, Counters] = {}
        self._total = 0
        self._restarts = 0
        self._before_restart: tuple[int, list[tuple[Counters, int, int]]] = (0, [])

    def counters(self, endpoint: int) -> Counters:
        return self._counters.setdefault(endpoint, Counters(endpoint))

    def seal(self, counters: Counters, control: int, data: bytes) -> bytes:
        assert self.session is not None
        sealed = self.session.seal(counters.endpoint, counters.sent, control, data)
        counters.sent += 1
        self._count(counters.sent)
        return sealed

    def unseal(self, counters: Counters, control: int, sealed: bytes) -> bytes | None:
        if self.session is None:
            return None
        data = self.session.unseal(counters.endpoint, counters.received, control, sealed)
        restarts = self._restarts
        if data is None:
            for earlier in reversed(counters.earlier):
                data = earlier.session.unseal(counters.endpoint, earlier.received, control, sealed)
                if data is not None:
                    restarts = earlier.restarts
                    break
            else:
                return None
        counters.earlier.clear()
        if restarts == self._restarts:
            counters.received += 1
            self._count(counters.received)
        return data

    def skip_unseen(self, counters: Counters) -> None:
        """Pass over what the peer may have sealed for a connection that is gone."""
        for _ in range(_MAX_UNSEEN):
            counters.received += 1
            self._count(counters.received)

    def renew(self, session: "Session") -> None:
        if self.session is not None:
            for counters in self._counters.values():
                counters.earlier.append(_Earlier(self.session, counters.received, self._restarts))
        self.session = session
        self.due = False

    def restart_counters(self) -> None:
        """Only straight after `renew`."""
        everyone = self._counters.values()
        self._before_restart = (self._total, [(c, c.sent, c.received) for c in everyone])
        self._total = 0
        self._restarts += 1
        for counters in everyone:
            counters.sent = counters.received = 0

    def undo_restart(self) -> bool:
        """The peer counts on. Return whether the counters have room for that."""
        self._total, saved = self._before_restart
        self._restarts -= 1
        for counters, sent, received in saved:
            counters.sent, counters.received = max(sent, counters.sent), received
        return all(max(sent, received) <= MAX_FIRST_COUNTER for _, sent, received in saved)

    def _count(self, counter: int) -> None:
        self._total += 1
        if (self._total if self._counts_all_together else counter) % self._rekey_after == 0:
            self.due = True
