"""What a node or the controller is plugged into.

An address is `wifi:<EUI-64>` or `thread:<EUI-64>` inside the process, and `udp:[host]:port` on a
real network. Nothing is delivered during a call.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

COMMISSIONABLE = "_matterc._udp"
OPERATIONAL = "_matter._tcp"
UDP = "udp:"


class Record(NamedTuple):
    """A DNS-SD record. Whoever advertises it leaves `addresses` to the network."""

    service: str
    instance: str
    subtypes: tuple[str, ...]  # Such as "_L3840". Those of a record that was seen are not known.
    text: dict[str, str]
    addresses: tuple[str, ...] = ()  # Best first.


class Port(Protocol):
    """Its user sets the two callbacks."""

    on_datagram: Callable[[str, bytes], None]
    on_record: Callable[[Record], None]

    def send(self, address: str, datagram: bytes) -> None:
        """What cannot be sent is lost."""

    def advertise(self, records: Sequence[Record], outside: bool, announce: bool = True) -> None:
        """Replace this port's records. `outside` shows them on the real network too, if any.

        A copy of a running node does not `announce` them: nothing has happened to it.
        """

    def look_for(self, service: str, instance: str | None = None) -> None:
        """Ask once. Answers go to `on_record`, as do operational records that are announced."""


class OutsidePort(Protocol):
    """A UDP socket and its mDNS records. Called, and calls back, inside the hub's gate."""

    def send(self, address: str, datagram: bytes) -> None: ...

    def advertise(self, records: Sequence[Record]) -> None:
        """Replace the records, and announce them."""

    def look_for(self, service: str, instance: str | None) -> None: ...
    def close(self) -> None: ...


class Outside(Protocol):
    """A real network."""

    def open_port(
        self,
        name: str,
        on_datagram: Callable[[str, bytes], None],
        on_record: Callable[[Record], None] | None,
    ) -> OutsidePort:
        """`name` is 16 hex digits that last as long as the device, for its host name."""
