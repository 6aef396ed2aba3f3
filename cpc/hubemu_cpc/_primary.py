"""The host's end: it resets the secondary, and asks for endpoints to be opened and closed."""

from collections import deque
from typing import Any

from . import _system as system
from ._channel import Channel
from ._end import End, check_range
from ._errors import CpcUsageError
from ._events import LinkDown, Listening, Ready, SecondaryInfo
from ._frames import POLL_FINAL, U_INFORMATION, U_POLL_FINAL, Deframer
from ._startup import REBOOT_US, RETRY_US, Startup, StartupFailed
from ._system import SYSTEM_ENDPOINT, U32, Command, decode_command, state_command

# Long enough for the secondary to resend a lost reply six times or more.
REPLY_US = 10_000_000


class Primary(End):
    """The host's end of a link. It is down until `start`.

    `protocol` picks the CPC release that it reports; it accepts a secondary of either version.
    """

    _ROLE = "primary"

    def __init__(
        self, protocol: int = 6, *, rx_capability: int = 256, max_queued: int = 256
    ) -> None:
        super().__init__(protocol, rx_capability, max_queued)
        self.info: SecondaryInfo | None = None  # None while the link is down or starting
        self._startup: Startup | None = None
        self._command_seq = 0
        # States to set, one at a time: the first is the one that awaits its reply.
        self._state_requests: deque[tuple[Channel, int]] = deque()

    @property
    def is_ready(self) -> bool:
        """Whether start-up is done and the link has not gone down since."""
        return self._running

    def start(self, now: int) -> None:
        """Drop all endpoints and reset the secondary. `Ready` or `LinkDown` follows."""
        self._stop()
        self._deframer = Deframer()
        self._startup = startup = Startup(self.protocol, self.rx_capability, self._command_seq)
        self._command_seq = (self._command_seq + len(startup.requests)) & 0xFF
        self._try_startup_request(startup, now)

    def connect(self, endpoint: int, now: int) -> None:
        """Ask for an endpoint, unless that is already done. `Connected` or `Closed` follows."""
        check_range("endpoint", endpoint, 1, 255)
        if not self._running:
            raise CpcUsageError("the link is not ready")
        channel = self._channels.get(endpoint)
        if channel is None:
            self._channels[endpoint] = channel = Channel(endpoint, system.CONNECTING)
            self._tell_state(channel, system.CONNECTED, now)
        elif channel.state > system.CONNECTED:
            raise CpcUsageError(f"endpoint {endpoint} is still shutting down")

    def _receive_unnumbered(self, control: int, payload: bytes, now: int) -> None:
        command = decode_command(payload)
        if command is None:
            return
        cause = _announced_reset(command) if control == U_INFORMATION else None
        startup = self._startup
        if startup is None:
            if cause is not None:
                self._go_down(f"the secondary reset (cause {cause})")
            return
        try:
            if cause is not None:
                moved_on = startup.take_announcement(cause)
            else:
                moved_on = control == U_POLL_FINAL and startup.take_reply(command)
        except StartupFailed as failure:
            self._go_down(f"start-up failed: {failure}")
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
            self.info = startup.info()
            self.max_message = self.info.rx_capability
            self._open_system_endpoint()
            self._events.append(Ready(self.info))

    def _try_startup_request(self, startup: Startup, now: int) -> None:
        try:
            request = startup.next_try()
        except StartupFailed as failure:
            self._go_down(f"start-up failed: {failure}")
        else:
            self._send_unnumbered(U_POLL_FINAL, request.encode())
            self._deadlines[SYSTEM_ENDPOINT] = now + RETRY_US

    def _expire(self, endpoint: int, now: int) -> None:
        # With no I-frame in flight, the timer of endpoint 0 times the answer to a request.
        if self._startup is not None:
            self._try_startup_request(self._startup, now)
        elif self._channels[endpoint].queue:
            super()._expire(endpoint, now)
        else:
            self._lose_system_endpoint("a command got no reply")

    def _tell_state(self, channel: Channel, state: int, now: int) -> None:
        self._state_requests.append((channel, state))
        if len(self._state_requests) == 1:
            self._send_state_request(now)

    def _send_state_request(self, now: int) -> None:
        channel, state = self._state_requests[0]
        request = state_command(system.SET, self._command_seq, channel.endpoint, state)
        self._enqueue(self._channels[SYSTEM_ENDPOINT], request.encode(), POLL_FINAL, now)

    def _command_acknowledged(self, payload: bytes, now: int) -> None:
        self._deadlines[SYSTEM_ENDPOINT] = now + REPLY_US

    def _receive_command(self, command: Command, poll_final: bool, now: int) -> None:
        if command.kind != system.IS:
            return
        endpoint = command.state_endpoint()
        state = command.value[0] if endpoint and len(command.value) == 1 else None
        if poll_final:
            awaits_reply = self._state_requests and not self._channels[SYSTEM_ENDPOINT].queue
            if awaits_reply and command.seq == self._command_seq:
                self._take_reply(state, now)
        elif endpoint and state is not None:
            self._take_notice(endpoint, state, now)

    def _take_reply(self, state: int | None, now: int) -> None:
        channel, requested = self._state_requests.popleft()
        self._command_seq = (self._command_seq + 1) & 0xFF
        del self._deadlines[SYSTEM_ENDPOINT]
        if self._state_requests:
            self._send_state_request(now)
        if channel.state == system.FREED:
            return
        if requested == system.CONNECTED:
            if state == system.CONNECTED:
                self._establish(channel)
            else:
                self._close(channel, "refused")
        elif state != system.REMOTE_SHUT_DOWN:
            self._close(channel, "shut down" if state == system.DISCONNECTED else "terminated")

    def _take_notice(self, endpoint: int, state: int, now: int) -> None:
        if state == system.LISTENING:
            self._events.append(Listening(endpoint))
            return
        channel = self._channels.get(endpoint)
        if channel is None or channel.state == system.CONNECTING:
            return  # It is about an earlier connection.
        if state == system.CLOSED:
            self._close(channel, "terminated")
        elif state == system.DISCONNECTED and channel.state == system.SHUT_DOWN:
            self._close(channel, "shut down")
        elif state == system.DISCONNECTED:
            channel.state = system.REMOTE_SHUT_DOWN
            if not channel.queue:
                self._finish_sending(channel, now)

    def _accept_early(self, channel: Channel) -> bool:
        return False

    def _finish_sending(self, channel: Channel, now: int) -> None:
        channel.state = system.SHUT_DOWN
        self._tell_state(channel, system.DISCONNECTED, now)

    def _lose_system_endpoint(self, reason: str) -> None:
        self._go_down(f"endpoint 0 failed: {reason}")

    def _go_down(self, reason: str) -> None:
        self._stop()
        self._events.append(LinkDown(reason))

    def _stop(self) -> None:
        super()._stop()
        self.info = self._startup = None
        self._state_requests.clear()

    def _save_role(self) -> dict[str, Any]:
        info = self.info and {**self.info._asdict(), "cpc_version": list(self.info.cpc_version)}
        return {"command_seq": self._command_seq, "info": info}

    def _restore_role(self, state: dict[str, Any]) -> None:
        self._command_seq = state["command_seq"]
        if info := state["info"]:
            self.info = SecondaryInfo(**info | {"cpc_version": tuple(info["cpc_version"])})


def _announced_reset(command: Command) -> int | None:
    if command.kind != system.IS or command.prop != system.LAST_STATUS:
        return None
    cause = int.from_bytes(command.value, "little")
    return cause if len(command.value) == U32.size and cause in system.RESET_CAUSES else None
