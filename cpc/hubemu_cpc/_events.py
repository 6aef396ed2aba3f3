"""What an end reports. Events are tuples, so tell them apart by type and not with `==`."""

from typing import NamedTuple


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


class Listening(NamedTuple):
    """Primary: the secondary has begun to listen on an endpoint."""

    endpoint: int


class ResetRequested(NamedTuple):
    """Secondary: every endpoint is gone, and nothing more happens until `boot`."""

    to_bootloader: bool


Event = Message | Connected | Closed | Ready | LinkDown | Listening | ResetRequested
