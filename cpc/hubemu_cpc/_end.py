"""What both roles do alike: deliver each message once and in order, and close endpoints.

The roles differ only in what they say on endpoint 0, which the abstract methods leave to them.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from ._channel import Channel
from ._encryption import Counters, Encryption
from ._errors import CpcQueueFull, CpcUsageError, check_range
from ._events import Cause, Closed, Connected, Event, Message, Writable
from ._frames import (
    MAX_PAYLOAD,
    POLL_FINAL,
    REJECT_CHECKSUM,
    REJECT_OTHER,
    REJECT_OUT_OF_MEMORY,
    REJECT_SECURITY,
    REJECT_SEQUENCE,
    REJECT_UNREACHABLE,
    S_ACK,
    S_REJECT,
    S_TYPE_MASK,
    SEQ_MASK,
    SEQ_SHIFT,
    TAG_SIZE,
    U_INFORMATION,
    Deframer,
    encode_frame,
    encode_header,
)
from ._system import (
    CLOSED,
    CONNECTED,
    CONNECTING,
    FREED,
    LISTENING,
    RELEASE_OF_PROTOCOL,
    SECURITY_ENDPOINT,
    SHUTTING_DOWN,
    SYSTEM_ENDPOINT,
    U8,
    Command,
    decode_command,
)

MAX_RESENDS = 10
MAX_STALLS = 10  # further resends for a peer that has no room: about a minute in all
MAX_UNSENT_BYTES = 65_536
MAX_UNACKNOWLEDGED_REPLIES = 512

_FATAL_REJECTS = {
    REJECT_SECURITY: "rejected: security",
    REJECT_UNREACHABLE: "rejected: unreachable",
    REJECT_OTHER: "rejected: error",
}


class End(ABC):
    """One end of a CPC link: a `Primary` or a `Secondary`."""

    _ROLE: ClassVar[str]

    def __init__(self, protocol: int, rx_capability: int, max_queued: int) -> None:
        if protocol not in RELEASE_OF_PROTOCOL:
            raise CpcUsageError(f"protocol must be 5 or 6, not {protocol!r}")
        check_range("rx_capability", rx_capability, 1, MAX_PAYLOAD)
        check_range("max_queued", max_queued, 1, 65_535)
        self.protocol = protocol
        self.rx_capability = rx_capability
        self.max_queued = max_queued
        self.max_message = MAX_PAYLOAD  # the peer's limit, once it has stated one
        self._running = False
        self._deframer = Deframer()
        self._channels: dict[int, Channel] = {}
        self._deadlines: dict[int, int] = {}  # by endpoint; above 255 are a role's own timers
        self._encryption: Encryption | None = None
        self._first_endpoint = 1  # those below are not the caller's
        self._output = bytearray()
        self._events: list[Event] = []

    def receive(self, data: bytes, now: int) -> list[Event]:
        """Take bytes from the line, cut anywhere."""
        for endpoint, control, payload in self._deframer.feed(data, now):
            if len(self._output) > MAX_UNSENT_BYTES:
                break  # As in an overrun UART; the peer resends what matters.
            if control < S_ACK:
                self._receive_information(endpoint, control, payload, now)
            elif payload is None:
                continue
            elif control < U_INFORMATION:
                self._receive_supervisory(endpoint, control, payload, now)
            elif endpoint == SYSTEM_ENDPOINT:
                self._receive_unnumbered(control, payload, now)
        if self._encryption is not None:
            self._tend_session(now)
        events, self._events = self._events, []
        return events

    @property
    def deadline(self) -> int | None:
        """When `handle_timer` is next due, or None if the link is idle."""
        soonest = None
        for deadline in self._deadlines.values():  # For one or two, much faster than min().
            if soonest is None or deadline < soonest:
                soonest = deadline
        return soonest

    def handle_timer(self, now: int) -> list[Event]:
        """Do whatever is due by `now`. An early call does nothing."""
        for endpoint in list(self._deadlines):
            deadline = self._deadlines.get(endpoint)
            if deadline is not None and deadline <= now:
                self._expire(endpoint, now)
        if self._encryption is not None:
            self._tend_session(now)
        events, self._events = self._events, []
        return events

    def data_to_send(self) -> bytes:
        """Return the bytes to put on the line, and forget them."""
        if not self._output:
            return b""
        data = bytes(self._output)
        self._output.clear()
        return data

    def send(self, endpoint: int, data: bytes, now: int) -> None:
        """Queue one message. Raises `CpcQueueFull` if `max_queued` are unacknowledged."""
        channel = self._connected_channel(endpoint)
        if len(data) > self.max_message:
            raise CpcUsageError(
                f"the message has {len(data)} bytes, and the peer takes {self.max_message}"
            )
        if len(channel.queue) >= self.max_queued:
            channel.overflowed = True
            raise CpcQueueFull(f"endpoint {endpoint} has {self.max_queued} messages queued")
        self._enqueue(channel, data if type(data) is bytes else bytes(data), 0, now)

    def queued(self, endpoint: int) -> int:
        """Return how many messages the peer has yet to acknowledge."""
        channel = self._channels.get(endpoint)
        return len(channel.queue) if channel else 0

    def is_connected(self, endpoint: int) -> bool:
        """Return whether `send` may be called. False as soon as a shutdown begins."""
        channel = self._channels.get(endpoint)
        return channel is not None and channel.state == CONNECTED and self._is_callers(endpoint)

    def pause(self, endpoint: int) -> None:
        """Turn messages away, so that they wait in the peer's queue, until `resume`."""
        if self._is_callers(endpoint) and (channel := self._channels.get(endpoint)):
            channel.paused = True

    def resume(self, endpoint: int) -> None:
        """Take messages again."""
        if channel := self._channels.get(endpoint):
            if channel.turned_away:  # Only this reject makes the peer resend at once.
                self._reject(endpoint, channel.ack, REJECT_CHECKSUM)
            channel.paused = channel.turned_away = False

    def terminate(self, endpoint: int, now: int) -> None:
        """Close at once, dropping queued messages. Only the peer gets a `Closed` event."""
        check_range("endpoint", endpoint, self._first_endpoint, 255)
        channel = self._channels.get(endpoint)
        if channel is None:
            return
        peer_knows_it = channel.state != LISTENING
        self._free(channel)
        if peer_knows_it:
            self._tell_state(channel, CLOSED, now)
        if self._encryption is not None:
            self._tend_session(now)

    def shutdown(self, endpoint: int, now: int) -> None:
        """Close once both ends have delivered their queues. Both then get a `Closed` event."""
        channel = self._connected_channel(endpoint)
        channel.state = SHUTTING_DOWN
        if not channel.queue:
            self._finish_sending(channel, now)

    def save(self) -> dict[str, Any]:
        """Return the state of an idle end as plain data, without the constructor's settings."""
        if self._deadlines or self._output:
            raise CpcUsageError("cannot save while frames are in flight")
        if self._encryption is not None and self._encryption.session is not None:
            raise CpcUsageError("cannot save an encrypted session: a copy would repeat its nonces")
        return {
            "role": self._ROLE,
            "running": self._running,
            "max_message": self.max_message,
            "channels": [channel.save() for channel in self._channels.values()],
            **self._save_role(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Continue from what `save` returned, on a new end with the same settings."""
        try:
            if state["role"] != self._ROLE:
                raise ValueError(f"the role is {state['role']}")
            self._running = state["running"]
            self.max_message = state["max_message"]
            self._channels = {saved[0]: Channel(*saved) for saved in state["channels"]}
            self._restore_role(state)
        except (LookupError, TypeError, ValueError) as error:
            raise CpcUsageError(f"not the saved state of a {self._ROLE}: {error}") from None

    def _receive_information(
        self, endpoint: int, control: int, payload: bytes | None, now: int
    ) -> None:
        channel = self._channels.get(endpoint)
        if channel is None or (channel.state < CONNECTED and not self._accept_early(channel)):
            if self._running:
                self._receive_unconnected(endpoint)
            return
        if channel.queue:
            self._take_ack(channel, control, now)
            if channel.state == FREED:
                return
        seq = control >> SEQ_SHIFT
        following = (seq + 1) & SEQ_MASK
        if payload is None:
            self._reject(endpoint, channel.ack, REJECT_CHECKSUM)
        elif following == channel.ack:  # A duplicate: our ack was lost or late.
            self._output += encode_header(endpoint, 0, S_ACK | following)
        elif seq != channel.ack:
            self._reject(endpoint, channel.ack, REJECT_SEQUENCE)
        elif channel.paused or (
            len(payload) > self.rx_capability + (TAG_SIZE if channel.counters else 0)
            if endpoint >= self._first_endpoint
            else len(channel.queue) >= MAX_UNACKNOWLEDGED_REPLIES
        ):
            channel.turned_away = bool(channel.paused)
            self._reject(endpoint, channel.ack, REJECT_OUT_OF_MEMORY)
        else:
            if channel.counters is not None and payload:
                payload = self._unseal(channel, channel.counters, control, payload)
                if payload is None:
                    return
            channel.ack = following
            self._output += encode_header(endpoint, 0, S_ACK | following)
            if endpoint >= self._first_endpoint:
                self._events.append(Message(endpoint, payload))
            elif endpoint == SECURITY_ENDPOINT:
                self._receive_security(payload, now)
            elif command := decode_command(payload):
                self._receive_command(command, bool(control & POLL_FINAL), now)

    def _receive_unconnected(self, endpoint: int) -> None:
        self._reject(endpoint, 0, REJECT_UNREACHABLE)

    def _unseal(
        self, channel: Channel, counters: Counters, control: int, payload: bytes
    ) -> bytes | None:
        assert self._encryption is not None
        data = self._encryption.unseal(counters, control & ~SEQ_MASK, payload)
        if data is None:
            self._reject(channel.endpoint, channel.ack, REJECT_SECURITY)
        return data

    def _receive_supervisory(self, endpoint: int, control: int, payload: bytes, now: int) -> None:
        channel = self._channels.get(endpoint)
        if channel is None or not channel.queue or channel.held:
            return
        kind = control & S_TYPE_MASK
        if kind == S_ACK:
            self._take_ack(channel, control, now)
        elif kind == S_REJECT and len(payload) == 1:
            reason = payload[0]
            # These come first because their ack may be a mere 0, which would confirm seq 7.
            if reason == REJECT_SECURITY and channel.sealed is not None:
                self._take_distrust(channel, now)
            elif reason in _FATAL_REJECTS:
                self._fail(channel, _FATAL_REJECTS[reason], Cause.REJECTED, now)
            elif self._take_ack(channel, control, now):
                return
            elif reason == REJECT_CHECKSUM:
                self._resend(channel, now)
            elif reason == REJECT_OUT_OF_MEMORY and channel.stalls < MAX_STALLS:
                channel.stalls += 1

    def _take_distrust(self, channel: Channel, now: int) -> None:
        """The peer could not decrypt a frame. Once, that may be damage which the CRC missed."""
        if channel.distrusted:
            self._fail(channel, _FATAL_REJECTS[REJECT_SECURITY], Cause.REJECTED, now)
        else:
            channel.distrusted = True
            self._resend(channel, now)

    def _take_ack(self, channel: Channel, control: int, now: int) -> bool:
        """Move on to the next message if `control` confirms the one in flight."""
        following = (channel.seq + 1) & SEQ_MASK
        if control & SEQ_MASK != following or channel.held:
            return False
        if channel.resends:
            # No sample: the ack could be for any of the copies.
            channel.resends = channel.stalls = 0
            channel.distrusted = False
        else:
            channel.measure(now - channel.sent_at)
        channel.seq = following
        channel.sealed = None
        payload, _ = channel.queue.popleft()
        if channel.overflowed and len(channel.queue) <= self.max_queued // 2:
            channel.overflowed = False
            self._events.append(Writable(channel.endpoint))
        if channel.queue:
            self._transmit(channel, now)
        else:
            del self._deadlines[channel.endpoint]
            if channel.state != CONNECTED:
                self._finish_sending(channel, now)
        if channel.endpoint == SYSTEM_ENDPOINT:
            self._command_acknowledged(payload, now)
        return True

    def _enqueue(self, channel: Channel, payload: bytes, poll_final: int, now: int) -> None:
        channel.queue.append((payload, poll_final))
        if len(channel.queue) == 1:
            self._transmit(channel, now)

    def _transmit(self, channel: Channel, now: int) -> None:
        payload, poll_final = channel.queue[0]
        control = channel.seq << SEQ_SHIFT | poll_final
        if channel.counters is not None and payload:
            if channel.sealed is None:
                assert self._encryption is not None
                channel.held = not self._may_seal(channel)
                if channel.held:
                    self._deadlines.pop(channel.endpoint, None)
                    return
                channel.sealed = self._encryption.seal(channel.counters, control, payload)
            payload = channel.sealed
        self._output += encode_frame(channel.endpoint, control | channel.ack, payload)
        channel.sent_at = now
        self._deadlines[channel.endpoint] = now + channel.timeout

    def _release_held(self, now: int) -> None:
        for channel in self._channels.values():
            if channel.held:
                self._transmit(channel, now)

    def _expire(self, endpoint: int, now: int) -> None:
        channel = self._channels[endpoint]
        channel.back_off()
        self._resend(channel, now)

    def _resend(self, channel: Channel, now: int) -> None:
        if channel.resends >= MAX_RESENDS + channel.stalls:
            reason = f"not acknowledged after {channel.resends} resends"
            self._fail(channel, reason, Cause.SILENT, now)
        else:
            channel.resends += 1
            self._transmit(channel, now)

    def _reject(self, endpoint: int, ack: int, reason: int) -> None:
        self._output += encode_frame(endpoint, S_REJECT | ack, U8.pack(reason))

    def _send_unnumbered(self, control: int, payload: bytes = b"") -> None:
        self._output += encode_frame(SYSTEM_ENDPOINT, control, payload)

    def _is_callers(self, endpoint: int) -> bool:
        return endpoint >= self._first_endpoint

    def _connected_channel(self, endpoint: int) -> Channel:
        channel = self._channels.get(endpoint)
        if channel is None or channel.state != CONNECTED or endpoint < self._first_endpoint:
            raise CpcUsageError(f"endpoint {endpoint} is not connected")
        return channel

    def _open_system_endpoint(self) -> None:
        self._running = True
        self._channels[SYSTEM_ENDPOINT] = Channel(SYSTEM_ENDPOINT, CONNECTED)
        self._deadlines.pop(SYSTEM_ENDPOINT, None)

    def _establish(self, channel: Channel) -> None:
        if channel.state == CONNECTING:
            channel.state = CONNECTED
            self._events.append(Connected(channel.endpoint))

    def _fail(self, channel: Channel, reason: str, cause: Cause, now: int) -> None:
        if channel.endpoint == SYSTEM_ENDPOINT:
            self._lose_system_endpoint(reason, cause)
        else:
            self._close(channel, reason)
            self._tell_state(channel, CLOSED, now)

    def _close(self, channel: Channel, reason: str) -> None:
        self._free(channel)
        self._events.append(Closed(channel.endpoint, reason))

    def _free(self, channel: Channel) -> None:
        channel.state = FREED
        del self._channels[channel.endpoint]
        self._deadlines.pop(channel.endpoint, None)

    def _stop(self) -> None:
        """Drop every endpoint and timer. Bytes that wait for `data_to_send` stay."""
        self._running = False
        self._channels.clear()
        self._deadlines.clear()
        self._encryption = None

    @abstractmethod
    def _receive_unnumbered(self, control: int, payload: bytes, now: int) -> None:
        """Handle a U-frame."""

    @abstractmethod
    def _receive_command(self, command: Command, poll_final: bool, now: int) -> None:
        """Handle a new I-frame of endpoint 0."""

    @abstractmethod
    def _command_acknowledged(self, payload: bytes, now: int) -> None:
        """The peer has confirmed an I-frame of endpoint 0."""

    @abstractmethod
    def _accept_early(self, channel: Channel) -> bool:
        """Return whether data on an endpoint that is not yet connected is taken."""

    @abstractmethod
    def _tell_state(self, channel: Channel, state: int, now: int) -> None:
        """Let the peer know of an endpoint's new state."""

    @abstractmethod
    def _finish_sending(self, channel: Channel, now: int) -> None:
        """The queue of an endpoint that is shutting down has run empty."""

    @abstractmethod
    def _lose_system_endpoint(self, reason: str, cause: Cause) -> None:
        """Endpoint 0 has failed."""

    @abstractmethod
    def _receive_security(self, payload: bytes, now: int) -> None:
        """Handle a new message of endpoint 1, on a link with security."""

    @abstractmethod
    def _may_seal(self, channel: Channel) -> bool:
        """Return whether the session takes a new message. If not, `_release_held` must follow."""

    @abstractmethod
    def _tend_session(self, now: int) -> None:
        """Take the next step towards a new session, if one is due."""

    @abstractmethod
    def _save_role(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore_role(self, state: dict[str, Any]) -> None: ...
