"""The radio's end, less security: it answers the primary's commands, and offers endpoints."""

from typing import Any

from . import _system as system
from ._channel import Channel
from ._end import End
from ._errors import CpcUsageError, check_range
from ._events import Cause, ResetRequested
from ._frames import (
    MAX_PAYLOAD,
    POLL_FINAL,
    U_INFORMATION,
    U_POLL_FINAL,
    U_RESET_SEQUENCE,
    U_RESET_SEQUENCE_ACK,
    Deframer,
)
from ._system import (
    GET,
    IS,
    SET,
    SYSTEM_ENDPOINT,
    THREE_U32,
    U8,
    U16,
    U32,
    Command,
    decode_command,
    state_command,
    status_reply,
)

MAX_APP_VERSION_BYTES = 200

_MAX_U32 = 0xFFFFFFFF
_NO_BOOTLOADER = THREE_U32.pack(system.NO_BOOTLOADER, _MAX_U32, _MAX_U32)
_SETTABLE_IN_U_FRAMES = (system.TX_CAPABILITY, system.PRIMARY_VERSION, system.REBOOT_MODE)


class PlainSecondary(End):
    _ROLE = "secondary"

    def __init__(
        self,
        protocol: int,
        cpc_version: tuple[int, int, int] | None,
        app_version: str,
        bitrate: int,
        capabilities: int,
        rx_capability: int,
        max_queued: int,
        bootloader_version: int | None,
    ) -> None:
        super().__init__(protocol, rx_capability, max_queued)
        cpc_version = cpc_version or system.RELEASE_OF_PROTOCOL[protocol]
        if len(cpc_version) != 3:
            raise CpcUsageError(f"cpc_version must be three numbers, not {cpc_version!r}")
        for number in cpc_version:
            check_range("each part of cpc_version", number, 0, _MAX_U32)
        check_range("bitrate", bitrate, 0, _MAX_U32)
        app_text = app_version.encode()
        check_range("the length of app_version", len(app_text), 0, MAX_APP_VERSION_BYTES)
        bootloader = _NO_BOOTLOADER
        if bootloader_version is not None:
            check_range("bootloader_version", bootloader_version, 0, _MAX_U32)
            bootloader = THREE_U32.pack(system.GECKO_BOOTLOADER, bootloader_version, 0)
        self.cpc_version = tuple(cpc_version)
        self._constants = {
            system.PROTOCOL_VERSION: U8.pack(protocol),
            system.CAPABILITIES: U32.pack(capabilities),
            system.CPC_VERSION: THREE_U32.pack(*cpc_version),
            system.APP_VERSION: app_text + b"\0",
            system.RX_CAPABILITY: U16.pack(rx_capability),
            system.BITRATE: U32.pack(bitrate),
            system.MAX_BITRATE: U32.pack(bitrate),
            system.BOOTLOADER_INFO: bootloader,
        }
        self._reset_cause = system.RESET_POWER_ON
        self._reboot_mode = system.REBOOT_TO_APPLICATION
        self._startup_done = False

    def boot(self, now: int, cause: int = system.RESET_POWER_ON) -> None:
        """Forget everything, listening endpoints included, and announce the reset."""
        check_range("cause", cause, system.RESET_CAUSES[0], system.RESET_CAUSES[-1])
        self._stop()
        self._deframer = Deframer()
        self.max_message = MAX_PAYLOAD
        self._reset_cause = cause
        self._reboot_mode = system.REBOOT_TO_APPLICATION
        self._startup_done = False
        self._open_system_endpoint()
        self._send_unnumbered(U_INFORMATION, status_reply(0, cause).encode())

    def listen(self, endpoint: int, now: int) -> None:
        """Accept one connection. Does nothing if the endpoint is in use or a reset is pending."""
        check_range("endpoint", endpoint, self._first_endpoint, 255)
        if self._running and endpoint not in self._channels:
            self._channels[endpoint] = channel = Channel(endpoint, system.LISTENING)
            if self._startup_done:
                self._tell_state(channel, system.LISTENING, now)

    def _receive_unnumbered(self, control: int, payload: bytes, now: int) -> None:
        if not self._running:
            return
        if control == U_RESET_SEQUENCE:
            self._lose_system_endpoint("its sequence was reset", Cause.RESET)
            self._open_system_endpoint()
            self._send_unnumbered(U_RESET_SEQUENCE_ACK)
            return
        command = decode_command(payload) if control == U_POLL_FINAL else None
        if command is None:
            return
        if command.kind == system.RESET:
            reply = Command(system.RESET, command.seq, None, U32.pack(system.STATUS_OK))
            self._send_unnumbered(U_POLL_FINAL, reply.encode())
            self._stop()
            self._events.append(ResetRequested(self._reboot_mode == system.REBOOT_TO_BOOTLOADER))
        elif (command.kind == GET and command.prop in self._constants) or (
            command.kind == SET and command.prop in _SETTABLE_IN_U_FRAMES
        ):
            self._send_unnumbered(U_POLL_FINAL, self._answer(command).encode())

    def _receive_command(self, command: Command, poll_final: bool, now: int) -> None:
        if poll_final:
            reply = self._answer(command).encode()
            self._enqueue(self._channels[SYSTEM_ENDPOINT], reply, POLL_FINAL, now)

    def _answer(self, command: Command) -> Command:
        if command.kind == system.NOOP:
            return Command(system.NOOP, command.seq)
        if command.kind not in (GET, SET):
            return status_reply(command.seq, system.STATUS_UNIMPLEMENTED)
        result = self._get(command) if command.kind == GET else self._set(command)
        if isinstance(result, int):
            return status_reply(command.seq, result)
        if command.prop == system.APP_VERSION:
            self._startup_done = True
        return Command(IS, command.seq, command.prop, result)

    def _get(self, command: Command) -> bytes | int:
        """Return the property's value, or an error status."""
        prop = command.prop
        if prop in self._constants:
            return self._constants[prop]
        if prop == system.LAST_STATUS:
            return U32.pack(self._reset_cause)
        if prop == system.REBOOT_MODE:
            return U32.pack(self._reboot_mode)
        if prop == system.ALL_ENDPOINT_STATES:
            states = bytearray(128)
            for number, open_channel in self._channels.items():
                states[number // 2] |= open_channel.state << 4 * (number % 2)
            return bytes(states)
        if (endpoint := command.state_endpoint()) is not None:
            channel = self._channels.get(endpoint)
            return U8.pack(channel.state if channel else system.FREED)
        return system.STATUS_UNKNOWN_PROPERTY

    def _set(self, command: Command) -> bytes | int:
        """Return the value to reply with, or an error status."""
        prop, value = command.prop, command.value
        if prop == system.TX_CAPABILITY:
            if len(value) < U16.size:
                return system.STATUS_BAD_ARGUMENT
            # The SDK's primary appends two bytes of junk.
            self.max_message = min(U16.unpack_from(value)[0], MAX_PAYLOAD)
            return value[: U16.size]
        if prop == system.PRIMARY_VERSION:
            return b""
        if prop == system.REBOOT_MODE:
            mode = int.from_bytes(value, "little")
            if len(value) != U32.size or mode > system.REBOOT_TO_BOOTLOADER:
                return system.STATUS_BAD_ARGUMENT
            self._reboot_mode = mode
            return value
        if endpoint := command.state_endpoint():
            if len(value) != 1:
                return system.STATUS_BAD_ARGUMENT
            if value[0] not in (system.CONNECTED, system.CLOSED, system.DISCONNECTED):
                return system.STATUS_BAD_ARGUMENT
            return U8.pack(self._change_state(endpoint, value[0]))
        known = isinstance(self._get(command), bytes)
        return system.STATUS_READ_ONLY if known else system.STATUS_UNKNOWN_PROPERTY

    def _change_state(self, endpoint: int, requested: int) -> int:
        """Return the state to reply with."""
        channel = self._channels.get(endpoint)
        if channel is None:
            return system.CLOSED
        if channel.state == system.LISTENING:
            if requested != system.CONNECTED:
                return system.CLOSED  # It is about an earlier connection.
            channel.state = system.CONNECTING
            return system.CONNECTED
        if requested != system.DISCONNECTED:
            # A second connect lands here too: the primary has forgotten the first.
            self._close(channel, "terminated")
            return system.CLOSED
        if channel.queue:
            channel.state = system.REMOTE_SHUT_DOWN
            return system.REMOTE_SHUT_DOWN
        self._close(channel, "shut down")
        return system.DISCONNECTED

    def _command_acknowledged(self, payload: bytes, now: int) -> None:
        reply = decode_command(payload)
        if reply and reply.value == U8.pack(system.CONNECTED):
            endpoint = reply.state_endpoint()
            if endpoint in self._channels:
                self._establish(self._channels[endpoint])

    def _accept_early(self, channel: Channel) -> bool:
        # Data proves that the primary has our reply, even if its ack was lost.
        self._establish(channel)
        return channel.state == system.CONNECTED

    def _tell_state(self, channel: Channel, state: int, now: int) -> None:
        if system_channel := self._channels.get(SYSTEM_ENDPOINT):
            notice = state_command(IS, 0, channel.endpoint, state)
            self._enqueue(system_channel, notice.encode(), 0, now)

    def _finish_sending(self, channel: Channel, now: int) -> None:
        self._tell_state(channel, system.DISCONNECTED, now)
        if channel.state == system.REMOTE_SHUT_DOWN:
            self._close(channel, "shut down")
        else:
            channel.state = system.SHUT_DOWN

    def _lose_system_endpoint(self, reason: str, cause: Cause) -> None:
        # Connected endpoints carry on, but a handshake cannot end without endpoint 0.
        for channel in list(self._channels.values()):
            if channel.endpoint == SYSTEM_ENDPOINT:
                self._free(channel)
            elif channel.state in (system.CONNECTING, system.SHUT_DOWN):
                self._close(channel, f"endpoint 0 failed: {reason}")

    def _save_role(self) -> dict[str, Any]:
        return {
            "reset_cause": self._reset_cause,
            "reboot_mode": self._reboot_mode,
            "startup_done": self._startup_done,
        }

    def _restore_role(self, state: dict[str, Any]) -> None:
        self._reset_cause = state["reset_cause"]
        self._reboot_mode = state["reboot_mode"]
        self._startup_done = state["startup_done"]
