"""The host's end, less security: it resets the secondary, and has endpoints opened and closed."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _system as system
from ._channel import Channel
from ._end import End
from ._errors import CpcUsageError, check_range
from ._events import Cause, LinkDown, Listening, Offered, Ready, SecondaryInfo
from ._frames import POLL_FINAL, U_INFORMATION, U_POLL_FINAL, Deframer
from ._startup import REBOOT_US, RETRY_US, Startup, StartupFailed
from ._system import GET, SET, SYSTEM_ENDPOINT, U8, U32, Command, decode_command

# Long enough for the secondary to resend a lost reply six times or more.
REPLY_US = 10_000_000
MAX_SILENT_INTERVALS = 5

REPLY_TIMER = 256
KEEP_ALIVE_TIMER = 257

# Is given the value and the time. The value is None if the secondary answered with a status.
OnReply = Callable[[bytes | None, int], None]


class Request(NamedTuple):
    kind: int
    prop: int | None = None
    value: bytes = b""
    on_reply: OnReply | None = None


class PlainPrimary(End):
    _ROLE = "primary"

    def __init__(
        self, protocol: int, rx_capability: int, max_queued: int, keep_alive_us: int | None
    ) -> None:
        super().__init__(protocol, rx_capability, max_queued)
        if keep_alive_us is not None:
            check_range("keep_alive_us", keep_alive_us, 1_000, 3_600_000_000)
        self.info: SecondaryInfo | None = None  # None while the link is down or starting
        self.last_reset_cause: int | None = None
        self._heard: SecondaryInfo | None = None  # known before a session is up
        self._keep_alive_us = keep_alive_us
        self._silent_intervals = 0
        self._startup: Startup | None = None
        self._command_seq = 0
        self._requests: deque[Request] = deque()  # The first is the one that awaits its reply.

    @property
    def is_ready(self) -> bool:
        """Whether start-up is done and the link has not gone down since."""
        return self.info is not None

    def stop(self) -> None:
        """Drop all endpoints and timers, with no event and no word to the secondary."""
        self._stop()

    def connect(self, endpoint: int, now: int) -> None:
        """Ask for an endpoint, unless that is already done. `Connected` or `Closed` follows."""
        check_range("endpoint", endpoint, self._first_endpoint, 255)
        self._check_ready()
        channel = self._channels.get(endpoint)
        if channel is None:
            self._open(endpoint, now)
        elif channel.state > system.CONNECTED:
            raise CpcUsageError(f"endpoint {endpoint} is still shutting down")

    def list_endpoints(self, now: int) -> None:
        """Ask which endpoints the secondary has. `Offered` follows."""
        self._check_ready()

        def take(states: bytes | None, now: int) -> None:
            nibbles = [state for byte in states or b"" for state in (byte & 15, byte >> 4)]
            usable = self._usable_states()
            found = [n for n, state in enumerate(nibbles) if state in usable]
            self._events.append(Offered(tuple(filter(self._is_callers, found))))

        self._ask(Request(GET, system.ALL_ENDPOINT_STATES, b"", take), now)

    def _check_ready(self) -> None:
        if self.info is None:
            raise CpcUsageError("the link is not ready")

    @property
    def _is_old(self) -> bool:
        return self._heard is not None and self._heard.protocol == system.OLD_PROTOCOL

    def _usable_states(self) -> tuple[int, ...]:
        if self._is_old:
            return (system.OLD_OPEN,)
        return (system.LISTENING, system.CONNECTING, system.CONNECTED)

    def _reset_secondary(self, now: int) -> None:
        self._stop()
        self._deframer = Deframer()
        self._startup = startup = Startup(self.protocol, self.rx_capability, self._command_seq)
        self._command_seq = (startup.requests[-1].seq + 1) & 0xFF
        self._try_startup_request(startup, now)

    def _receive_unnumbered(self, control: int, payload: bytes, now: int) -> None:
        command = decode_command(payload)
        if command is None:
            return
        cause = _announced_reset(command) if control == U_INFORMATION else None
        if cause is not None:
            self.last_reset_cause = cause
        startup = self._startup
        if startup is None:
            if cause is not None:
                self._go_down(f"the secondary reset (cause {cause})", Cause.RESET)
            return
        try:
            if cause is not None:
                moved_on = startup.take_announcement(cause)
            else:
                moved_on = control == U_POLL_FINAL and startup.take_reply(command)
        except StartupFailed as failure:
            self._go_down(str(failure), failure.cause)
        else:
            if moved_on:
                self._continue_startup(startup, now)

    def _continue_startup(self, startup: Startup, now: int) -> None:
        if startup.rebooting:
            self._deadlines[SYSTEM_ENDPOINT] = now + REBOOT_US
        elif startup.requests:
            self._try_startup_request(startup, now)
        else:
            self._startup = None
            self._heard = startup.info()
            self.max_message = self._heard.rx_capability
            self._open_system_endpoint()
            if self._keep_alive_us is not None:
                self._deadlines[KEEP_ALIVE_TIMER] = now + self._keep_alive_us
            self._finish_startup(self._heard, now)

    def _finish_startup(self, info: SecondaryInfo, now: int) -> None:
        self.info = info
        self._events.append(Ready(info))

    def _try_startup_request(self, startup: Startup, now: int) -> None:
        try:
            request = startup.next_try()
        except StartupFailed as failure:
            self._go_down(str(failure), failure.cause)
        else:
            self._send_unnumbered(U_POLL_FINAL, request.encode())
            self._deadlines[SYSTEM_ENDPOINT] = now + RETRY_US

    def _expire(self, endpoint: int, now: int) -> None:
        if self._startup is not None:
            self._try_startup_request(self._startup, now)
        elif endpoint == REPLY_TIMER:
            self._lose_system_endpoint("a command got no reply", Cause.SILENT)
        elif endpoint == KEEP_ALIVE_TIMER:
            self._keep_alive(now)
        else:
            super()._expire(endpoint, now)

    def _keep_alive(self, now: int) -> None:
        assert self._keep_alive_us is not None
        self._deadlines[KEEP_ALIVE_TIMER] = now + self._keep_alive_us
        if SYSTEM_ENDPOINT in self._deadlines:
            self._silent_intervals += 1
            if self._silent_intervals == MAX_SILENT_INTERVALS:
                self._lose_system_endpoint("the secondary has gone silent", Cause.SILENT)
        elif self.is_ready and not self._requests:
            self._ask(Request(system.NOOP), now)

    def _ask(self, request: Request, now: int) -> None:
        self._requests.append(request)
        if len(self._requests) == 1:
            self._send_request(now)

    def _send_request(self, now: int) -> None:
        kind, prop, value, _ = self._requests[0]
        command = Command(kind, self._command_seq, prop, value)
        self._enqueue(self._channels[SYSTEM_ENDPOINT], command.encode(), POLL_FINAL, now)

    def _command_acknowledged(self, payload: bytes, now: int) -> None:
        self._silent_intervals = 0
        if self._awaits_reply():
            self._deadlines[REPLY_TIMER] = now + REPLY_US

    def _awaits_reply(self) -> bool:
        return bool(self._requests) and not self._channels[SYSTEM_ENDPOINT].queue

    def _receive_command(self, command: Command, poll_final: bool, now: int) -> None:
        if poll_final:
            if command.seq == self._command_seq and self._awaits_reply():
                self._take_reply(command, now)
        elif command.kind == system.IS and len(command.value) == 1:
            endpoint = command.state_endpoint()
            if endpoint:
                self._take_notice(endpoint, command.value[0], now)

    def _take_reply(self, reply: Command, now: int) -> None:
        request = self._requests.popleft()
        self._command_seq = (self._command_seq + 1) & 0xFF
        del self._deadlines[REPLY_TIMER]
        if self._requests:
            self._send_request(now)
        if request.on_reply is not None:
            request.on_reply(reply.value if reply.prop == request.prop else None, now)

    def _ask_about(self, channel: Channel, request: Request, now: int) -> None:
        """Ask about an endpoint, and drop the reply if that connection is gone by then."""

        def take(value: bytes | None, now: int) -> None:
            if channel.state != system.FREED and request.on_reply is not None:
                request.on_reply(value, now)

        assert request.prop is not None
        self._ask(Request(request.kind, request.prop + channel.endpoint, request.value, take), now)

    def _open(self, endpoint: int, now: int) -> None:
        self._channels[endpoint] = channel = Channel(endpoint, system.CONNECTING)

        def take_state(state: bytes | None, now: int) -> None:
            if state and state[0] in self._usable_states():
                self._prepare_connection(channel, now)
            else:
                self._close(channel, "refused")

        if self._is_old or self._encryption is not None:
            self._ask_about(channel, Request(GET, system.ENDPOINT_STATE, b"", take_state), now)
        else:
            self._prepare_connection(channel, now)

    def _prepare_connection(self, channel: Channel, now: int) -> None:
        self._tell_state(channel, system.CONNECTED, now)

    def _tell_state(self, channel: Channel, state: int, now: int) -> None:
        def take(value: bytes | None, now: int) -> None:
            # Protocol 4 replies with no value, and cannot refuse.
            granted = U8.pack(state) if self._is_old and value == b"" else value
            if state != system.CONNECTED:
                if granted != U8.pack(system.REMOTE_SHUT_DOWN):
                    is_orderly = granted == U8.pack(system.DISCONNECTED)
                    self._close(channel, "shut down" if is_orderly else "terminated")
            elif granted == U8.pack(system.CONNECTED):
                self._take_connection(channel, now)
            else:
                self._close(channel, "refused")

        old_state = system.OLD_OPEN if state == system.CONNECTED else system.OLD_CLOSING
        value = U8.pack(old_state if self._is_old else state)
        self._ask_about(channel, Request(SET, system.ENDPOINT_STATE, value, take), now)

    def _take_connection(self, channel: Channel, now: int) -> None:
        self._establish(channel)

    def _take_notice(self, endpoint: int, state: int, now: int) -> None:
        channel = self._channels.get(endpoint)
        is_current = channel is not None and channel.state != system.CONNECTING
        if self._is_old:
            if state == system.OLD_CLOSING:  # The secondary frees it only once we agree.
                closing = U8.pack(system.OLD_CLOSING)
                self._ask(Request(SET, system.ENDPOINT_STATE + endpoint, closing), now)
                if channel is not None:
                    self._close(channel, "terminated" if is_current else "refused")
        elif state == system.LISTENING:
            if self.is_ready and self._is_callers(endpoint):
                self._events.append(Listening(endpoint))
        elif channel is None or not is_current:
            return  # It is about an earlier connection.
        elif state == system.CLOSED:
            self._close(channel, "terminated")
        elif state == system.DISCONNECTED and channel.state == system.SHUT_DOWN:
            self._close(channel, "shut down")
        elif state == system.DISCONNECTED:
            channel.state = system.REMOTE_SHUT_DOWN
            if not channel.queue:
                self._finish_sending(channel, now)

    def _accept_early(self, channel: Channel) -> bool:
        return False

    def _receive_unconnected(self, endpoint: int) -> None:
        # A secondary of protocol 4 does not wait for us to connect. It will resend.
        if not (self._is_old and endpoint in self._channels):
            super()._receive_unconnected(endpoint)

    def _finish_sending(self, channel: Channel, now: int) -> None:
        channel.state = system.SHUT_DOWN
        self._tell_state(channel, system.DISCONNECTED, now)

    def _lose_system_endpoint(self, reason: str, cause: Cause) -> None:
        self._go_down(f"endpoint 0 failed: {reason}", cause)

    def _go_down(self, reason: str, cause: Cause) -> None:
        self._events.append(LinkDown(reason, cause, self._heard))
        self._stop()

    def _stop(self) -> None:
        for channel in self._channels.values():
            channel.state = system.FREED
        super()._stop()
        self.info = self._heard = self._startup = None
        self._silent_intervals = 0
        self._requests.clear()

    def _save_role(self) -> dict[str, Any]:
        info = self.info and {**self.info._asdict(), "cpc_version": list(self.info.cpc_version)}
        return {"command_seq": self._command_seq, "info": info}

    def _restore_role(self, state: dict[str, Any]) -> None:
        self._command_seq = state["command_seq"]
        if info := state["info"]:
            self.info = SecondaryInfo(**info | {"cpc_version": tuple(info["cpc_version"])})
            self._heard = self.info


def _announced_reset(command: Command) -> int | None:
    if command.kind != system.IS or command.prop != system.LAST_STATUS:
        return None
    cause = int.from_bytes(command.value, "little")
    return cause if len(command.value) == U32.size and cause in system.RESET_CAUSES else None
