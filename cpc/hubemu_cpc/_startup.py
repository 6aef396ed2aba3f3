"""The primary's start-up dialogue.

The order is that of the SDK's microcontroller primary, but the protocol version is asked for
before anything is set that protocol 4 would leave unanswered.
"""

from itertools import count

from . import _system as system
from ._events import Cause, SecondaryInfo
from ._frames import MAX_PAYLOAD, U_POLL_FINAL, encode_frame
from ._system import GET, IS, RESET, SET, SYSTEM_ENDPOINT, THREE_U32, U16, U32, Command

MAX_TRIES = 10
RETRY_US = 200_000
REBOOT_US = 2_000_000

_NOT_IN_OLD_PROTOCOL = (system.TX_CAPABILITY, system.PRIMARY_VERSION)
_ANSWER_SIZES = {
    system.REBOOT_MODE: U32.size,
    system.RX_CAPABILITY: U16.size,
    system.PROTOCOL_VERSION: 1,
    system.CAPABILITIES: U32.size,
    system.BOOTLOADER_INFO: THREE_U32.size,
    system.CPC_VERSION: THREE_U32.size,
    system.MAX_BITRATE: U32.size,
}


def holds_menu_choice(command: Command) -> bool:
    """Whether a Gecko bootloader would find its "upload" or "run" in this command's U-frame."""
    frame = encode_frame(SYSTEM_ENDPOINT, U_POLL_FINAL, command.encode())
    return b"1" in frame or b"2" in frame


class StartupFailed(Exception):
    """The secondary cannot be used. The primary turns this into `LinkDown`."""

    def __init__(self, reason: str, cause: Cause = Cause.BAD_ANSWER) -> None:
        super().__init__(f"start-up failed: {reason}")
        self.cause = cause


class Startup:
    """Knows which request is next and what its answer means. The primary sends and times."""

    def __init__(self, protocol: int, rx_capability: int, first_seq: int) -> None:
        steps: list[tuple[int, int | None, bytes]] = [
            (SET, system.REBOOT_MODE, U32.pack(system.REBOOT_TO_APPLICATION)),
            (RESET, None, b""),
            (GET, system.RX_CAPABILITY, b""),
            (GET, system.PROTOCOL_VERSION, b""),
            (SET, system.TX_CAPABILITY, U16.pack(rx_capability)),
            (GET, system.CAPABILITIES, b""),
            (GET, system.BOOTLOADER_INFO, b""),
            (GET, system.CPC_VERSION, b""),
            (SET, system.PRIMARY_VERSION, bytes([*system.RELEASE_OF_PROTOCOL[protocol], 0])),
            (GET, system.MAX_BITRATE, b""),
            (GET, system.APP_VERSION, b""),  # Last: it tells the secondary that start-up is over.
        ]
        for first in count(first_seq):
            self.requests = [
                Command(kind, seq & 0xFF, prop, value)
                for seq, (kind, prop, value) in enumerate(steps, first)
            ]
            # Until a reset is announced, a bootloader may be what listens.
            if not any(map(holds_menu_choice, self.requests[:2])):
                break
        self.rebooting = False
        self._tries = 0
        self._reset_cause: int | None = None
        self._answers: dict[int, bytes] = {}

    def next_try(self) -> Command:
        """Return the request to send now, for the first time or again."""
        if self.rebooting:
            raise StartupFailed(
                "the secondary did not come back from its reset", Cause.NO_ANNOUNCEMENT
            )
        if self._tries == MAX_TRIES:
            raise StartupFailed(f"no answer to {self._describe_request()}", Cause.NO_ANSWER)
        self._tries += 1
        return self.requests[0]

    def take_announcement(self, cause: int) -> bool:
        """Return whether the dialogue has moved on."""
        if self._reset_cause is not None:
            raise StartupFailed(f"the secondary reset again (cause {cause})", Cause.RESET)
        if self.requests[0].kind != RESET:
            return False  # It was powered on together with us.
        self._reset_cause = cause
        self.rebooting = False
        self._advance()
        return True

    def take_reply(self, reply: Command) -> bool:
        """Return whether the dialogue has moved on."""
        request = self.requests[0]
        expected_kind = RESET if request.kind == RESET else IS
        if self.rebooting or reply.seq != request.seq or reply.kind != expected_kind:
            return False
        if request.prop is None:
            if reply.value != U32.pack(system.STATUS_OK):
                raise StartupFailed("the secondary refused to reset")
            self.rebooting = True
            return True
        size = len(reply.value)
        if reply.prop != request.prop or size != _ANSWER_SIZES.get(request.prop, size):
            raise StartupFailed(f"bad answer to {self._describe_request()}")
        if request.prop == system.PROTOCOL_VERSION:
            self._take_protocol(reply.value[0])
        self._answers[request.prop] = reply.value
        self._advance()
        return True

    def info(self) -> SecondaryInfo:
        answers = self._answers
        assert self._reset_cause is not None
        bootloader_type, bootloader_version, _ = THREE_U32.unpack(answers[system.BOOTLOADER_INFO])
        return SecondaryInfo(
            protocol=answers[system.PROTOCOL_VERSION][0],
            cpc_version=THREE_U32.unpack(answers[system.CPC_VERSION]),
            app_version=answers[system.APP_VERSION].partition(b"\0")[0].decode(errors="replace"),
            rx_capability=min(U16.unpack(answers[system.RX_CAPABILITY])[0], MAX_PAYLOAD),
            flow_control=bool(answers[system.CAPABILITIES][0] & system.CAPABILITY_FLOW_CONTROL),
            max_bitrate=U32.unpack(answers[system.MAX_BITRATE])[0],
            bootloader_type=bootloader_type,
            reset_cause=self._reset_cause,
            security=bool(answers[system.CAPABILITIES][0] & system.CAPABILITY_SECURITY),
            bootloader_version=bootloader_version if bootloader_type else None,
        )

    def _take_protocol(self, protocol: int) -> None:
        if protocol == system.OLD_PROTOCOL:
            self.requests = [r for r in self.requests if r.prop not in _NOT_IN_OLD_PROTOCOL]
        elif protocol not in system.RELEASE_OF_PROTOCOL:
            reason = f"the secondary speaks protocol {protocol}, not 4, 5 or 6"
            raise StartupFailed(reason, Cause.PROTOCOL_MISMATCH)

    def _advance(self) -> None:
        del self.requests[0]
        self._tries = 0

    def _describe_request(self) -> str:
        prop = self.requests[0].prop
        return "the reset command" if prop is None else f"the request for property {prop:#x}"
