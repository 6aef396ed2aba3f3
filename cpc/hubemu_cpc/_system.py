"""The commands of endpoint 0: `command | command seq | length | property | value`."""

from struct import Struct
from typing import NamedTuple

SYSTEM_ENDPOINT = 0
SECURITY_ENDPOINT = 1

# The CPC release that an end reports, unless told otherwise, for each protocol version.
RELEASE_OF_PROTOCOL = {5: (4, 5, 0), 6: (4, 8, 0)}
OLD_PROTOCOL = 4  # only a primary speaks it

NOOP = 0
RESET = 1
GET = 2
SET = 3
IS = 6

LAST_STATUS = 0x00
PROTOCOL_VERSION = 0x01
CAPABILITIES = 0x02
CPC_VERSION = 0x03
APP_VERSION = 0x04
RX_CAPABILITY = 0x20
TX_CAPABILITY = 0x21
BITRATE = 0x40
MAX_BITRATE = 0x50
PRIMARY_VERSION = 0x60
BOOTLOADER_INFO = 0x200
REBOOT_MODE = 0x202
SECURITY_STATE = 0x301
ENDPOINT_ENCRYPTION = 0x700  # plus the endpoint
ENDPOINT_STATE = 0x1000  # plus the endpoint
ALL_ENDPOINT_STATES = 0x1100

STATUS_OK = 0
STATUS_UNIMPLEMENTED = 2
STATUS_BAD_ARGUMENT = 3
STATUS_BAD_STATE = 4
STATUS_UNKNOWN_PROPERTY = 13
STATUS_READ_ONLY = 21

RESET_POWER_ON = 112
RESET_SOFTWARE = 114
RESET_WATCHDOG = 120
RESET_CAUSES = range(RESET_POWER_ON, RESET_WATCHDOG + 1)

CAPABILITY_SECURITY = 0x01
CAPABILITY_FLOW_CONTROL = 0x08

NO_BOOTLOADER = 0
GECKO_BOOTLOADER = 3

REBOOT_TO_APPLICATION = 0
REBOOT_TO_BOOTLOADER = 1

FREED = 0
LISTENING = 1
CLOSED = 2
CONNECTING = 4
CONNECTED = 5
SHUTTING_DOWN = 6  # we are sending our last messages
SHUT_DOWN = 7  # we have sent them, and told the peer
REMOTE_SHUT_DOWN = 8  # the peer has finished, and we are sending our last messages
DISCONNECTED = 9

# Protocol 4 numbers its states differently, and does not tell listening from connected.
OLD_OPEN = 0
OLD_CLOSING = 2

U8 = Struct("<B")
U16 = Struct("<H")
U32 = Struct("<I")
TWO_U32 = Struct("<2I")
THREE_U32 = Struct("<3I")
_HEADER = Struct("<BBH")


class Command(NamedTuple):
    """A command or reply. `prop` is None for the kinds that name no property."""

    kind: int
    seq: int
    prop: int | None = None
    value: bytes = b""

    def encode(self) -> bytes:
        body = self.value if self.prop is None else U32.pack(self.prop) + self.value
        return _HEADER.pack(self.kind, self.seq, len(body)) + body

    def state_endpoint(self) -> int | None:
        """Return the endpoint whose state this is about, if it is about one."""
        if self.prop is not None and ENDPOINT_STATE <= self.prop < ALL_ENDPOINT_STATES:
            return self.prop - ENDPOINT_STATE
        return None

    def encryption_endpoint(self) -> int | None:
        """Return the endpoint whose encryption this is about, if it is about one."""
        endpoint = (self.prop or 0) - ENDPOINT_ENCRYPTION
        return endpoint if 0 <= endpoint <= 255 else None


def decode_command(payload: bytes) -> Command | None:
    """Return None if the payload is malformed."""
    if len(payload) < _HEADER.size:
        return None
    kind, seq, length = _HEADER.unpack_from(payload)
    body = payload[_HEADER.size :]
    if length != len(body):
        return None
    if kind not in (GET, SET, IS):
        return Command(kind, seq, None, body)
    if length < U32.size:
        return None
    return Command(kind, seq, U32.unpack_from(body)[0], body[U32.size :])


def state_command(kind: int, seq: int, endpoint: int, state: int) -> Command:
    return Command(kind, seq, ENDPOINT_STATE + endpoint, U8.pack(state))


def status_reply(seq: int, status: int) -> Command:
    return Command(IS, seq, LAST_STATUS, U32.pack(status))
