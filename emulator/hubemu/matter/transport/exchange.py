"""One conversation on a session, made reliable by MRP.

Each side has at most one message unacknowledged, and holds back any more. That keeps the messages
of an exchange in order, whatever the network does.
"""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Self

from ..errors import MatterError
from ..tasks import Signal, TimedOut
from .message import FROM_INITIATOR, MAX_PAYLOAD, RELIABLE, Message, encode_body
from .session import Session
from .timing import ACK_DELAY, BACKOFF, JITTER, MAX_TRANSMISSIONS

if TYPE_CHECKING:
    from .stack import Stack

MAX_UNREAD = 4

_RESEND = "resending"
_ACKNOWLEDGE = "acknowledging"


class NoAnswer(MatterError):
    """The peer fell silent, or the session ended. What was sent may or may not have arrived."""


class Exchange:
    """With `background` set, `settle` does not wait for the timers that it starts."""

    __slots__ = (
        "_ack",
        "_ack_timer",
        "_counter",
        "_datagram",
        "_failure",
        "_held",
        "_news",
        "_resend_timer",
        "_stack",
        "_transmissions",
        "_unsent",
        "background",
        "closed",
        "id",
        "is_initiator",
        "owes_ack",
        "protocol",
        "session",
        "unread",
    )

    def __init__(
        self, stack: "Stack", session: Session, id: int, is_initiator: bool, protocol: int
    ) -> None:
        self.session = session
        self.id = id
        self.is_initiator = is_initiator
        self.protocol = protocol
        self.background = False
        self.closed = False
        self.owes_ack = False
        self.unread: list[Message] = []
        self._stack = stack
        self._failure = ""
        self._unsent = False
        self._news: Signal[None] | None = None
        self._ack: int | None = None
        self._ack_timer: Hashable = None
        # Of the message that awaits its acknowledgement.
        self._counter: int | None = None
        self._datagram = b""
        self._transmissions = 0
        self._resend_timer: Hashable = None
        self._held: list[tuple[int, bytes]] = []
        session.exchanges[id, is_initiator] = self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def send(self, opcode: int, payload: bytes) -> None:
        """If it cannot be delivered, `receive` and `acknowledged` say so."""
        if len(payload) > MAX_PAYLOAD:
            raise MatterError(f"{len(payload)} bytes are too many for one message ({MAX_PAYLOAD})")
        assert not self.closed
        if self._failure:
            self._unsent = True
        elif self._counter is None:
            self._start(opcode, payload)
        else:
            self._held.append((opcode, payload))

    async def receive(self, timeout: int | None = None) -> Message:
        """The peer's next message. The default timeout allows for both sides' resending."""
        stack = self._stack
        if timeout is None:
            timeout = self.session.response_timeout
        deadline = stack.clock.now + timeout
        while not self.unread:
            try:
                await stack.tasks.wait(self._await(), deadline - stack.clock.now, self.background)
            except TimedOut:
                raise NoAnswer("the peer did not answer in time") from None
        return self.unread.pop(0)

    async def acknowledged(self) -> None:
        """Wait until all that was sent has arrived."""
        while self._counter is not None or self._unsent:
            await self._await()

    def close(self) -> None:
        """Acknowledge at once. What is still unacknowledged goes on being resent."""
        self.closed = True
        if self.owes_ack:
            self._send_ack()
        if self._counter is None:
            self._stack.release(self)

    def hear(self, counter: int, reliable: bool, ack: int | None, message: Message | None) -> None:
        """Take in a new message, or with None a standalone acknowledgement."""
        if reliable:
            if self.owes_ack:
                self._send_ack()
            self._ack = counter
            self.owes_ack = True
        if message is not None and not self.closed:
            self.unread.append(message)
        if ack is not None and ack == self._counter:
            self._counter = None
            self._stack.timers.cancel(self._resend_timer)
            if self._held:
                self._start(*self._held.pop(0))
        if self.closed:
            self.close()
        self._wake()

    def acknowledge_soon(self) -> None:
        """For when the reader had its turn, and sent nothing that could carry the ack."""
        if self._ack_timer is None:
            timers = self._stack.timers
            self._ack_timer = timers.post(_ACKNOWLEDGE, ACK_DELAY, self, self.background)

    def fail(self, reason: str) -> None:
        self._failure = reason
        self._stack.timers.cancel(self._resend_timer)
        self._held.clear()
        if self.owes_ack:
            self._send_ack()
        self._stack.release(self)
        self._wake()

    def on_timer(self, name: str) -> None:
        if name == _ACKNOWLEDGE:
            self._send_ack()
        elif self._transmissions < MAX_TRANSMISSIONS:
            self._transmit()
        else:
            self.fail("the peer did not answer")

    def _start(self, opcode: int, payload: bytes) -> None:
        counter = self._stack.next_counter(self.session)
        if counter is None:
            self._unsent = True
            return
        # The last ack rides along even if it was sent alone, since that one may have been lost.
        flags = RELIABLE | FROM_INITIATOR if self.is_initiator else RELIABLE
        body = encode_body(flags, self.id, self._ack, self.protocol, opcode, payload)
        self._settle_ack()
        self._counter = counter
        self._datagram = self.session.wrap(counter, body)
        self._transmissions = 0
        self._transmit()

    def _transmit(self) -> None:
        stack, session = self._stack, self.session
        idle, active, threshold = session.timing
        interval = active if stack.clock.now - session.heard < threshold else idle
        delay = interval * BACKOFF[self._transmissions] * (1 + JITTER * stack.random.random())
        self._transmissions += 1
        self._resend_timer = stack.timers.post(_RESEND, int(delay), self, self.background)
        stack.send(session.address, self._datagram)

    def _send_ack(self) -> None:
        self._settle_ack()
        self._stack.send_once(self.session, self.id, self.is_initiator, self._ack)

    def _settle_ack(self) -> None:
        self.owes_ack = False
        if self._ack_timer is not None:
            self._stack.timers.cancel(self._ack_timer)
            self._ack_timer = None

    def _await(self) -> Signal[None]:
        if self._failure:
            raise NoAnswer(self._failure)
        if self._news is None or self._news.done:
            self._news = Signal()
        return self._news

    def _wake(self) -> None:
        if self._news is not None:
            self._news.set(None)
