"""What both roles do alike: deliver each message once and in order, and close endpoints.

The roles differ only in what they say on endpoint 0, which the abstract methods leave to them.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from ._channel import Channel
from ._errors import CpcQueueFull, CpcUsageError
from ._events import Closed, Connected, Event, Message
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
    SHUTTING_DOWN,
    SYSTEM_ENDPOINT,
    U8,
    Command,
    decode_command,
)

MAX_RESENDS = 10
MAX_UNSENT_BYTES = 65_536
MAX_UNACKNOWLEDGED_REPLIES = 512

_FATAL_REJECTS = {
    REJECT_SECURITY: "rejected: security",
    REJECT_UNREACHABLE: "rejected: unreachable",
    REJECT_OTHER: "rejected: error",
}


def check_range(name: str, value: int, lowest: int, highest: int) -> None:
    if not isinstance(value, int) or not lowest <= value <= highest:
        raise CpcUsageError(f"{name} must be from {lowest} to {highest}, not {value!r}")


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
        self._deadlines: dict[int, int] = {}  # by endpoint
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
        events, self._events = self._events, []
        return events

    @property
    def deadline(self) -> int | None:
        """When `handle_timer` is next due, or None if the link is idle."""
        return min(self._deadlines.values()) if self._deadlines else None

    def handle_timer(self, now: int) -> list[Event]:
        """Do whatever is due by `now`. An early call does nothing."""
        for endpoint in list(self._deadlines):
            deadline = self._deadlines.get(endpoint)
            if deadline is not None and deadline <= now:
                self._expire(endpoint, now)
        events, self._events = self._events, []
        return events

    def data_to_send(self) -> bytes:
        """Return the bytes to put on the line, and forget them."""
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
            raise CpcQueueFull(f"endpoint {endpoint} has {self.max_queued} messages queued")
        self._enqueue(channel, data if type(data) is bytes else bytes(data), 0, now)

    def queued(self, endpoint: int) -> int:
        """Return how many messages the peer has yet to acknowledge."""
        channel = self._channels.get(endpoint)
        return len(channel.queue) if channel else 0

    def is_connected(self, endpoint: int) -> bool:
        """Return whether `send` may be called. False as soon as a shutdown begins."""
        channel = self._channels.get(endpoint)
        return channel is not None and channel.state == CONNECTED and endpoint != SYSTEM_ENDPOINT

    def terminate(self, endpoint: int, now: int) -> None:
        """Close at once, dropping queued messages. Only the peer gets a `Closed` event."""
        check_range("endpoint", endpoint, 1, 255)
        channel = self._channels.get(endpoint)
        if channel is None:
            return
        peer_knows_it = channel.state != LISTENING
        self._free(channel)
        if peer_knows_it:
            self._tell_state(channel, CLOSED, now)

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
                self._reject(endpoint, 0, REJECT_UNREACHABLE)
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
        elif (
            len(channel.queue) >= MAX_UNACKNOWLEDGED_REPLIES
            if endpoint == SYSTEM_ENDPOINT
            else len(payload) > self.rx_capability
        ):
            self._reject(endpoint, channel.ack, REJECT_OUT_OF_MEMORY)
        else:
            channel.ack = following
            self._output += encode_header(endpoint, 0, S_ACK | following)
            if endpoint != SYSTEM_ENDPOINT:
                self._events.append(Message(endpoint, payload))
            elif command := decode_command(payload):
                self._receive_command(command, bool(control & POLL_FINAL), now)

    def _receive_supervisory(self, endpoint: int, control: int, payload: bytes, now: int) -> None:
        channel = self._channels.get(endpoint)
        if channel is None or not channel.queue:
            return
        kind = control & S_TYPE_MASK
        if kind == S_ACK:
            self._take_ack(channel, control, now)
        elif kind == S_REJECT and len(payload) == 1:
            reason = payload[0]
            # These come first because their ack is always 0, which would confirm seq 7.
            if reason in _FATAL_REJECTS:
                self._fail(channel, _FATAL_REJECTS[reason], now)
            elif not self._take_ack(channel, control, now) and reason == REJECT_CHECKSUM:
                self._resend(channel, now)

    def _take_ack(self, channel: Channel, control: int, now: int) -> bool:
        """Move on to the next message if `control` confirms the one in flight."""
        following = (channel.seq + 1) & SEQ_MASK
        if control & SEQ_MASK != following:
            return False
        if channel.resends:
            channel.resends = 0  # No sample: the ack could be for any of the copies.
        else:
            channel.measure(now - channel.sent_at)
        channel.seq = following
        payload, _ = channel.queue.popleft()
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
        control = channel.seq << SEQ_SHIFT | poll_final | channel.ack
        self._output += encode_frame(channel.endpoint, control, payload)
        channel.sent_at = now
        self._deadlines[channel.endpoint] = now + channel.timeout

    def _expire(self, endpoint: int, now: int) -> None:
        channel = self._channels[endpoint]
        channel.back_off()
        self._resend(channel, now)

    def _resend(self, channel: Channel, now: int) -> None:
        if channel.resends == MAX_RESENDS:
            self._fail(channel, f"not acknowledged after {MAX_RESENDS} resends", now)
        else:
            channel.resends += 1
            self._transmit(channel, now)

    def _reject(self, endpoint: int, ack: int, reason: int) -> None:
        self._output += encode_frame(endpoint, S_REJECT | ack, U8.pack(reason))

    def _send_unnumbered(self, control: int, payload: bytes = b"") -> None:
        self._output += encode_frame(SYSTEM_ENDPOINT, control, payload)

    def _connected_channel(self, endpoint: int) -> Channel:
        channel = self._channels.get(endpoint)
        if channel is None or channel.state != CONNECTED or endpoint == SYSTEM_ENDPOINT:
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

    def _fail(self, channel: Channel, reason: str, now: int) -> None:
        if channel.endpoint == SYSTEM_ENDPOINT:
            self._lose_system_endpoint(reason)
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
    def _lose_system_endpoint(self, reason: str) -> None:
        """Endpoint 0 has failed."""

    @abstractmethod
    def _save_role(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore_role(self, state: dict[str, Any]) -> None: ...
