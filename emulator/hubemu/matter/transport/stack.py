"""One node's end of the network: takes each datagram to its session and exchange."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from random import Random
from typing import Any

from ...clock import Clock
from ..errors import MatterError
from ..tasks import Tasks
from .counters import MAX_COUNTER
from .exchange import MAX_UNREAD, Exchange
from .message import (
    FROM_INITIATOR,
    RELIABLE,
    SECURE_CHANNEL,
    STANDALONE_ACK,
    Body,
    Message,
    decode_body,
    decode_header,
    encode_body,
)
from .session import Session, UnsecuredSession
from .session_table import SESSIONS_PER_FABRIC, SessionTable, UnsecuredTable
from .status_report import BUSY, CLOSE_SESSION, STATUS_REPORT, decode_status, encode_status
from .timing import DEFAULT_TIMING, Timing

# Those that the peer opened, on one session.
MAX_EXCHANGES = 32

Handler = Callable[[Exchange, Message], Coroutine[Any, Any, None]]

_SESSION_ENDED = "the session has ended"


class Stack:
    """Draws nothing from `random` until it is used, so that a copy stays in step."""

    def __init__(
        self,
        clock: Clock,
        owner: str,
        label: str,
        random: Random,
        send: Callable[[str, bytes], None],
        sessions_per_fabric: int = SESSIONS_PER_FABRIC,
    ) -> None:
        self.clock = clock
        self._owner = owner
        self.random = random
        self.send = send
        self.tasks = Tasks(clock, f"{owner}/tasks", label)
        self.timers = clock.timers(f"{owner}/exchanges", _on_timer, label)
        self.sessions = SessionTable(random, sessions_per_fabric)
        self.on_dropped: list[Callable[[Session], None]] = []
        self._unsecured = UnsecuredTable(random)
        self._handlers: dict[tuple[int, int, bool], Handler] = {}
        self._last_exchange: int | None = None

    def listen(self, protocol: int, opcode: int, handler: Handler, secured: bool = True) -> None:
        """Run `handler` for each exchange that a peer opens with this message, then close it.

        A `MatterError` that it lets out ends only the exchange.
        """
        self._handlers[protocol, opcode, secured] = handler

    def open(self, session: Session, protocol: int, background: bool = False) -> Exchange:
        exchange = Exchange(self, session, self._new_exchange_id(session), True, protocol)
        exchange.background = background
        if session.retired:
            exchange.fail(_SESSION_ENDED)
        return exchange

    def open_unsecured(
        self, address: str, background: bool = False, timing: Timing = DEFAULT_TIMING
    ) -> Exchange:
        """An exchange in clear, for a handshake."""
        session = self._unsecured.initiate(address)
        session.timing = timing
        return self.open(session, SECURE_CHANNEL, background)

    def add(self, session: Session) -> None:
        """Take on a session that a handshake has made."""
        while (other := self.sessions.in_the_way(session)) is not None:
            self.close_session(other)
        session.heard = self.clock.now
        self.sessions.add(session)

    def drop(self, session: Session) -> None:
        """Forget a session and fail its exchanges. The peer is not told."""
        if session.dropped:
            return
        session.dropped = True
        if isinstance(session, UnsecuredSession):
            self._unsecured.remove(session)
        else:
            self.sessions.remove(session)
        self._announce_end(session)
        for exchange in list(session.exchanges.values()):
            exchange.fail(_SESSION_ENDED)

    def drop_all(self) -> None:
        for session in (*self.sessions, *self._unsecured):
            self.drop(session)

    def close_session(self, session: Session) -> None:
        """Tell the peer, once, and drop the session."""
        self.send_once(session, self._new_exchange_id(session), True, None, CLOSE_SESSION)
        self.drop(session)

    def retire(self, session: Session) -> None:
        """Close a session once its last answers have arrived.

        From now on it delivers nothing and opens no exchange, and `on_dropped` hears at once.
        """
        self._announce_end(session)
        if not session.exchanges:
            self.close_session(session)

    def receive(self, address: str, datagram: bytes) -> None:
        header = decode_header(datagram)
        if header is None:
            return
        session_id, counter, source, destination, size = header
        if session_id:
            session = self.sessions.get(session_id)
        else:
            session = self._unsecured.find(address, source, destination)
        if session is None:
            return
        clear = session.unwrap(datagram[:size], datagram[size:])
        body = decode_body(clear) if clear else None
        if body is None:
            return
        is_new = session.window.is_new(counter)
        self.clock.note("matter", self._owner, address, counter, body, is_new)
        if is_new:
            # Only a new message shows where the peer is: anyone can repeat an old one.
            if session_id:
                session.address = address
            session.heard = self.clock.now
            self._deliver(session, counter, body)
        elif body[0] & RELIABLE:
            self.send_once(session, body[1], not body[0] & FROM_INITIATOR, counter)

    def save(self) -> dict[str, Any]:
        return {
            "secure": self.sessions.save(),
            "unsecured_counter": self._unsecured.counter,
            "last_exchange": self._last_exchange,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.sessions.restore(saved["secure"])
        self._unsecured.counter = saved["unsecured_counter"]
        self._last_exchange = saved["last_exchange"]

    def close(self) -> None:
        """As when the power goes: nothing is sent, and nobody is told."""
        self.send = lambda address, datagram: None
        self._handlers.clear()
        self.on_dropped.clear()
        self.tasks.close()
        for session in (*self.sessions, *self._unsecured):
            session.exchanges.clear()
            self.drop(session)
        self.timers.clear()

    def next_counter(self, session: Session) -> int | None:
        """None once the session has ended. It ends before a counter, and so a nonce, repeats."""
        counter = session.next_counter()
        if counter > MAX_COUNTER:
            self.drop(session)
        return None if session.dropped else counter

    def send_once(
        self,
        session: Session,
        exchange_id: int,
        is_initiator: bool,
        ack: int | None,
        status: int | None = None,
    ) -> None:
        """A standalone acknowledgement, or a StatusReport that asks for none."""
        counter = self.next_counter(session)
        if counter is None:
            return
        opcode, payload = STANDALONE_ACK, b""
        if status is not None:
            opcode, payload = STATUS_REPORT, encode_status(status)
        flags = FROM_INITIATOR if is_initiator else 0
        body = encode_body(flags, exchange_id, ack, SECURE_CHANNEL, opcode, payload)
        self.send(session.address, session.wrap(counter, body))

    def release(self, exchange: Exchange) -> None:
        """Forget an exchange that has nothing left to send."""
        session, key = exchange.session, (exchange.id, exchange.is_initiator)
        if session.exchanges.get(key) is exchange:
            del session.exchanges[key]
            if not session.id and session.is_initiator:
                self.drop(session)
            elif session.retired and not session.dropped and not session.exchanges:
                self.close_session(session)

    def _new_exchange_id(self, session: Session) -> int:
        id = self.random.getrandbits(16) if self._last_exchange is None else self._last_exchange
        while (id := (id + 1) & 0xFFFF, True) in session.exchanges:
            pass
        self._last_exchange = id
        return id

    def _announce_end(self, session: Session) -> None:
        if not session.retired:
            session.retired = True
            for listener in list(self.on_dropped) if session.id else ():
                listener(session)

    def _deliver(self, session: Session, counter: int, body: Body) -> None:
        """A message that there is no room for is left unnoted, so that it counts when resent."""
        flags, exchange_id, ack, message = body
        protocol, opcode, payload = message
        ours = not flags & FROM_INITIATOR
        reliable = bool(flags & RELIABLE)
        is_ack = protocol == SECURE_CHANNEL and opcode == STANDALONE_ACK
        is_status = protocol == SECURE_CHANNEL and opcode == STATUS_REPORT
        ends_session = is_status and session.id and decode_status(payload) == CLOSE_SESSION
        exchange = None if ends_session else session.exchanges.get((exchange_id, ours))

        if exchange is not None:
            if len(exchange.unread) >= MAX_UNREAD and not (is_ack or exchange.closed):
                return
            session.window.note(counter)
            exchange.hear(counter, reliable, ack, None if is_ack or session.retired else message)
        elif not ours and (handler := self._handlers.get((protocol, opcode, session.id != 0))):
            if not self._make_room(session):
                if not session.id:
                    self.send_once(session, exchange_id, False, counter if reliable else None, BUSY)
                return
            session.window.note(counter)
            exchange = Exchange(self, session, exchange_id, False, protocol)
            # A stranger sets the pace of a handshake and may leave, so `settle` does not wait.
            exchange.background = not session.id
            exchange.hear(counter, reliable, None, None)
            self.tasks.spawn(_answer(handler, exchange, message))
        else:
            session.window.note(counter)
            if reliable:
                self.send_once(session, exchange_id, ours, counter)
            if ends_session:
                self.drop(session)
            return
        if exchange.owes_ack:
            exchange.acknowledge_soon()

    def _make_room(self, session: Session) -> bool:
        """For an exchange that the peer opens. One that only awaits its last ack gives way."""
        if isinstance(session, UnsecuredSession):
            return self._make_room_for_handshake(session)
        if session.retired:
            return False
        if len(session.exchanges) < MAX_EXCHANGES:
            return True
        theirs = [each for each in session.exchanges.values() if not each.is_initiator]
        if len(theirs) < MAX_EXCHANGES:
            return True
        for exchange in theirs:
            if exchange.closed:
                exchange.fail("the peer has too many exchanges")
                return True
        return False

    def _make_room_for_handshake(self, session: UnsecuredSession) -> bool:
        if session.is_initiator or not all(each.closed for each in session.exchanges.values()):
            return False
        for exchange in list(session.exchanges.values()):
            exchange.fail("the peer began again")
        self._unsecured.remove(session)
        if self._unsecured.is_full():
            finished = self._unsecured.oldest_finished()
            if finished is None:
                return False
            self.drop(finished)
        self._unsecured.add_answered(session)
        return True


async def _answer(handler: Handler, exchange: Exchange, message: Message) -> None:
    with exchange, suppress(MatterError):
        await handler(exchange, message)


def _on_timer(name: str, exchange: Exchange) -> None:
    exchange.on_timer(name)
