"""What an end reports. Events are tuples, so tell them apart by type and not with `==`."""

from enum import StrEnum, auto
from typing import NamedTuple


class Cause(StrEnum):
    """Why a link is down or a binding failed, for programs. The event's `reason` is for people."""

    NO_ANSWER = auto()
    NO_ANNOUNCEMENT = auto()
    BAD_ANSWER = auto()
    PROTOCOL_MISMATCH = auto()
    RESET = auto()
    SILENT = auto()
    REJECTED = auto()
    NOT_BOUND = auto()
    NO_KEY = auto()
    WRONG_KEY = auto()
    NOT_ENCRYPTED = auto()
    SESSION_FAILED = auto()
    PORT_LOST = auto()
    ALREADY_BOUND = auto()
    WRONG_METHOD = auto()
    DENIED = auto()


class SecondaryInfo(NamedTuple):
    """What the secondary said about itself during start-up."""

    protocol: int
    cpc_version: tuple[int, int, int]
    app_version: str
    rx_capability: int
    flow_control: bool
    max_bitrate: int
    bootloader_type: int
    reset_cause: int
    security: bool = False
    bootloader_version: int | None = None


class Message(NamedTuple):
    """One message from the peer, already acknowledged."""

    endpoint: int
    data: bytes


class Connected(NamedTuple):
    """The endpoint now carries messages."""

    endpoint: int


class Closed(NamedTuple):
    """The endpoint is gone, and so are the messages queued on it."""

    endpoint: int
    reason: str


class Ready(NamedTuple):
    """Primary: start-up is done, and endpoints can be connected."""

    info: SecondaryInfo


class LinkDown(NamedTuple):
    """Primary: every endpoint is gone, and nothing more happens until `start`."""

    reason: str
    cause: Cause
    info: SecondaryInfo | None = None  # if start-up got that far


class Listening(NamedTuple):
    """Primary: the secondary has begun to listen on an endpoint."""

    endpoint: int


class ResetRequested(NamedTuple):
    """Secondary: every endpoint is gone, and nothing more happens until `boot`."""

    to_bootloader: bool


class Writable(NamedTuple):
    """A queue that raised `CpcQueueFull` is half empty again."""

    endpoint: int


class Offered(NamedTuple):
    """Primary: the endpoints on which the secondary listens or is connected."""

    endpoints: tuple[int, ...]


class Bound(NamedTuple):
    """The secondary holds this binding key from now on. Store it before doing anything else."""

    key: bytes

    def __repr__(self) -> str:
        return "Bound(key=...)"


class Unbound(NamedTuple):
    """The secondary has erased its binding key."""


class BindFailed(NamedTuple):
    """Primary: `bind` or `unbind` was refused. Nothing more happens until `start`."""

    reason: str
    cause: Cause


Event = (
    Message
    | Connected
    | Closed
    | Writable
    | Ready
    | LinkDown
    | Listening
    | Offered
    | ResetRequested
    | Bound
    | Unbound
    | BindFailed
)
