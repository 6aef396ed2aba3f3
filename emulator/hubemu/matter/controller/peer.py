"""One node of the fabric: where it is, the session with it, and our subscriptions there."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from ...clock import SECOND
from ..errors import MatterError
from ..im.client import Path, Report, Subscription
from ..im.status import PATHS_EXHAUSTED, RESOURCE_EXHAUSTED, StatusError
from ..network.port import UDP, Record
from ..root_ids import BASIC_INFORMATION
from ..security import case
from ..security.handshake import NoSharedRoot
from ..tasks import Signal, Task
from ..transport import NoAnswer, Session
from ..transport.timing import Timing, advertised_timing
from .commissioner import patiently
from .equipment import Equipment
from .finder import MAX_ADDRESSES
from .waiting import within

T = TypeVar("T")

# What the standard has every device take in one read.
GUARANTEED_READ_PATHS = 9
EXHAUSTED = (PATHS_EXHAUSTED, RESOURCE_EXHAUSTED)

_HANDSHAKE_TIME = 45 * SECOND
_CHECK_INTERVALS = 4  # Time for three transmissions.
_DATA_MODEL_REVISION = (0, BASIC_INFORMATION, 0)


class Unreachable(MatterError):
    """An attempt that `began` then made no session. If `disowned`, the node has left the fabric."""

    def __init__(self, cause: MatterError, began: int) -> None:
        self.began = began
        self.disowned = isinstance(cause, NoSharedRoot)
        if self.disowned:
            super().__init__("The device is no longer on the hub's fabric.")
        else:
            super().__init__(f"The device cannot be reached: {cause}")


def record_of(session: Session) -> dict[str, Any]:
    return {"address": session.address, "timing": list(session.timing)}


class Peer:
    def __init__(self, equipment: Equipment, node: str, record: dict[str, Any]) -> None:
        self.node = node
        self.address: str = record["address"]
        self.session: Session | None = None
        self.doubted_at = -1
        self.subscriptions: dict[str, Subscription] = {}  # By ticket.
        self.on_session: Callable[[], None] = lambda: None
        self._equipment = equipment
        self._timing = Timing(*record["timing"])
        self._announced: Sequence[str] = ()
        self._looking = False
        self._connected: Signal[Session] | None = None
        self._connecting: Task | None = None

    @property
    def is_outside(self) -> bool:
        return self.address.startswith(UDP)

    def doubt(self) -> None:
        """Unless the node is heard first, check the session before it is next used."""
        self.doubted_at = self._equipment.clock.now

    def see(self, record: Record) -> bool:
        """Whether the record is news: this node's own, and not just the answer to our query."""
        if self.is_outside:
            self._announced = [each for each in record.addresses if each.startswith(UDP)]
            self._timing = advertised_timing(record.text)
            return not self._looking
        return self.address in record.addresses

    async def ask(
        self,
        work: Callable[[Session], Awaitable[T]],
        may_repeat: Callable[[], bool] = lambda: False,
    ) -> T:
        """A session on which no answer comes is ended. The work may then have one more."""
        session = await self._connect()
        try:
            return await work(session)
        except NoAnswer:
            self.hang_up(session)
            if not may_repeat():
                raise
        return await self.ask(work)

    async def read(
        self, session: Session, paths: Sequence[Path], events: bool, since: int | None = None
    ) -> list[Report]:
        """In as many reads as the node needs."""
        reports: list[Report] = []
        read, size, at = self._equipment.client.read, GUARANTEED_READ_PATHS, 0
        while some := paths[at : at + size]:
            attribute_paths, event_paths = ((), some) if events else (some, ())
            try:
                reports += await read(session, attribute_paths, event_paths, since, True)
                at += size
            except StatusError as error:
                if error.status not in EXHAUSTED or len(some) == 1:
                    raise
                size = len(some) // 2
        return reports

    async def subscribe(
        self,
        session: Session,
        ticket: str,
        attributes: Sequence[Path],
        events: Sequence[Path],
        since: int | None,
        interval_s: int,
    ) -> list[Report]:
        """While we hold no subscription, any that the node has for us is left over and may go."""
        with await self._equipment.locks.take(self.node):
            self.unsubscribe(ticket)
            keep = bool(self.subscriptions)
            self.subscriptions[ticket], reports = await self._equipment.client.subscribe(
                session, attributes, events, since, interval_s, keep, ticket, background=True
            )
        return reports

    def unsubscribe(self, ticket: str) -> None:
        if subscription := self.subscriptions.pop(ticket, None):
            self._equipment.client.cancel(subscription)

    def hang_up(self, session: Session | None) -> None:
        """The node is told, so that it carries out nothing that is still on its way."""
        if session is not None and not session.dropped:
            self._equipment.stack.close_session(session)

    def close(self) -> None:
        if self._connecting is not None:
            self._connecting.cancel()
        self.hang_up(self.session)

    async def _connect(self) -> Session:
        if session := self._trusted_session():
            return session
        connected = self._connected
        if connected is None or connected.done:
            connected = self._connected = Signal()
            self._connecting = self._equipment.tasks.spawn(self._make_session(connected))
        return await connected

    def _trusted_session(self) -> Session | None:
        session = self.session
        if session is None or session.dropped or session.heard <= self.doubted_at:
            return None
        return session

    async def _make_session(self, connected: Signal[Session]) -> None:
        began = self._equipment.clock.now
        if session := await self._check_session():
            connected.set(session)
            return
        try:
            session = await self._reach()
        except MatterError as error:
            connected.fail(Unreachable(error, began))
            return
        self.session, self.doubted_at = session, -1
        self._remember(session)
        connected.set(session)
        self.on_session()

    async def _check_session(self) -> Session | None:
        """A node that has restarted ignores its old session, so only silence shows it."""
        session, equipment = self.session, self._equipment
        if session is None or session.dropped:
            return None
        doubted_at = self.doubted_at
        patience = _CHECK_INTERVALS * max(session.timing.idle, session.timing.active)
        with suppress(MatterError):
            read = self.read(session, [_DATA_MODEL_REVISION], events=False)
            await within(equipment.tasks, min(patience, _HANDSHAKE_TIME), read)
        if session.heard > doubted_at and not session.dropped:
            return session
        self.hang_up(session)
        return None

    async def _reach(self) -> Session:
        try:
            return await self._shake_hands()
        except MatterError:
            if not self.is_outside:
                raise
            self._looking = True
            if await self._equipment.finder.look_up(self._equipment.instance_name(self.node)):
                return await self._shake_hands()
            raise
        finally:
            self._looking = False

    async def _shake_hands(self) -> Session:
        """Anyone can announce an address, so the one that last worked is always tried too."""
        announced = self._announced
        first = [self.address] if self.address in announced else []
        *earlier, last = dict.fromkeys((*first, *announced[:MAX_ADDRESSES], self.address))
        for address in earlier:
            with suppress(MatterError):
                return await self._shake_hands_at(address)
        return await self._shake_hands_at(last)

    async def _shake_hands_at(self, address: str) -> Session:
        stack, fabric = self._equipment.stack, self._equipment.authority.fabric
        node = int(self.node, 16)
        handshake = partial(case.initiate, stack, address, fabric, node, True, self._timing)
        return await within(stack.tasks, _HANDSHAKE_TIME, patiently(stack, handshake, True))

    def _remember(self, session: Session) -> None:
        self.address, self._timing = session.address, session.timing
        records, record = self._equipment.records, record_of(session)
        if records.node(self.node) not in (None, record):
            with suppress(MatterError):  # With no room to note it, the node is found again.
                records.put_node(self.node, record)
