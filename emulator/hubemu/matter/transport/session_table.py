"""The sessions of one stack, and which of them gives way when there are too many."""

from collections.abc import Iterator
from random import Random
from typing import Any

from .counters import MAX_COUNTER, first_counter
from .session import Session, UnsecuredSession

SESSIONS_PER_FABRIC = 16
MAX_ANSWERED = 16
MAX_OPERATIONAL_NODE = 0xFFFF_FFEF_FFFF_FFFF
_MAX_ID = 0xFFFF


class SessionTable:
    """The secure sessions, by local ID. One may be dropped while they are iterated over."""

    def __init__(self, random: Random, per_fabric: int) -> None:
        self._random = random
        self._per_fabric = per_fabric
        self._by_id: dict[int, Session] = {}
        self._last_id = 0
        self.get = self._by_id.get

    def __iter__(self) -> Iterator[Session]:
        return iter(list(self._by_id.values()))

    def __len__(self) -> int:
        return len(self._by_id)

    def new_id(self) -> int:
        """They start anywhere, so that a node that has restarted does not reuse its last ones."""
        candidate = self._last_id or self._random.randint(1, _MAX_ID)
        while (candidate := candidate % _MAX_ID + 1) in self._by_id:
            pass
        self._last_id = candidate
        return candidate

    def in_the_way(self, new: Session) -> Session | None:
        """The one that has the same ID or, if the fabric is full, was heard from longest ago."""
        if new.id in self._by_id or len(self._by_id) < self._per_fabric:
            return self.get(new.id)
        rivals = [each for each in self if each.fabric_index == new.fabric_index]
        return min(rivals, key=lambda each: each.heard) if len(rivals) >= self._per_fabric else None

    def add(self, session: Session) -> None:
        self._by_id[session.id] = session

    def remove(self, session: Session) -> None:
        del self._by_id[session.id]

    def save(self) -> dict[str, Any]:
        sessions = [each.save() for each in self if not each.retired]
        return {"last_id": self._last_id, "sessions": sessions}

    def restore(self, saved: dict[str, Any]) -> None:
        self._last_id = saved["last_id"]
        for each in saved["sessions"]:
            self.add(Session.restored(each))


class UnsecuredTable:
    """Ours last as long as their handshake. Peers' stay on, so that a late copy starts no other."""

    def __init__(self, random: Random) -> None:
        self.counter = 0
        self._random = random
        self._initiated: dict[int, UnsecuredSession] = {}
        self._answered: dict[int, UnsecuredSession] = {}

    def __iter__(self) -> Iterator[UnsecuredSession]:
        return iter([*self._initiated.values(), *self._answered.values()])

    def initiate(self, address: str) -> UnsecuredSession:
        node = self._random.randint(1, MAX_OPERATIONAL_NODE)
        session = self._initiated[node] = UnsecuredSession(address, node, True, self._count)
        return session

    def find(
        self, address: str, source: int | None, destination: int | None
    ) -> UnsecuredSession | None:
        """One that we do not hold is made up, which is enough to acknowledge or refuse."""
        if destination is None and source is not None:
            known = self._answered.get(source)
            return known or UnsecuredSession(address, source, False, self._count)
        if source is None and destination is not None:
            known = self._initiated.get(destination)
            return known or UnsecuredSession(address, destination, True, self._count)
        return None

    def is_full(self) -> bool:
        return len(self._answered) >= MAX_ANSWERED

    def oldest_finished(self) -> UnsecuredSession | None:
        for session in self._answered.values():
            if all(exchange.closed for exchange in session.exchanges.values()):
                return session
        return None

    def add_answered(self, session: UnsecuredSession) -> None:
        self._answered[session.initiator_node] = session

    def remove(self, session: UnsecuredSession) -> None:
        table = self._initiated if session.is_initiator else self._answered
        table.pop(session.initiator_node, None)

    def _count(self) -> int:
        self.counter = (self.counter or first_counter(self._random)) % MAX_COUNTER + 1
        return self.counter
