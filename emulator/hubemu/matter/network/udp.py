"""A real network: UDP sockets and mDNS, on one interface of this machine.

Datagrams are sent on the caller's thread and read on the shared loop. mDNS has zeroconf's thread,
which is only ever posted to, and which posts to the loop in turn. So nobody waits inside the gate.
"""

import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from ...errors import HubError
from ...gate import Gate
from ...loop import LoopThread
from .port import Record
from .udp_interface import Interface, address_of

# The smallest IPv6 MTU, which bounds a Matter message.
_MAX_DATAGRAM = 1280


def check_interface(name: str) -> None:
    """Raises the `HubError` that `UdpNetwork` would for this name."""
    Interface(name)


class UdpNetwork:
    """Creating and closing it block briefly, and must happen outside the gate."""

    def __init__(self, interface: str, loop: LoopThread, gate: Gate) -> None:
        self.interface = Interface(interface)
        self.loop = loop
        self.gate = gate
        self.ports: dict[UdpPort, bool] = {}
        self._closed = False
        self._open_socket().close()  # A refusal is better heard now than at the first datagram.

        from .mdns import Mdns

        self.mdns = Mdns(self.interface, lambda record: loop.post(partial(self._see, record)))

    def open_port(
        self,
        name: str,
        on_datagram: Callable[[str, bytes], None],
        on_record: Callable[[Record], None] | None,
    ) -> "UdpPort":
        port = UdpPort(self, self._open_socket(), name, on_datagram, on_record)
        if self._closed:
            port.close()
        return port

    def close(self) -> None:
        """Say goodbye on mDNS, and end every socket and zeroconf's thread."""
        if not self._closed:
            self._closed = True
            for port in list(self.ports):
                port.close()
            self.loop.call(lambda: None)  # The ports have posted the closing of their sockets.
            self.mdns.close()

    def _open_socket(self) -> socket.socket:
        try:
            return self.interface.open_socket()
        except OSError as error:
            raise HubError(f"Cannot open a socket on {self.interface.name}: {error}") from None

    def _see(self, record: Record) -> None:
        with self.gate:
            for port in list(self.ports):
                if port.on_record is not None:
                    port.on_record(record)


class UdpPort:
    """Once closed, it does nothing."""

    def __init__(
        self,
        network: UdpNetwork,
        sock: socket.socket,
        name: str,
        on_datagram: Callable[[str, bytes], None],
        on_record: Callable[[Record], None] | None,
    ) -> None:
        self.number: int = sock.getsockname()[1]
        self.on_record = on_record
        self._network = network
        self._socket = sock
        self._name = name
        self._on_datagram = on_datagram
        network.loop.post(partial(network.loop.loop.add_reader, sock, self._read))
        network.ports[self] = True

    @property
    def _is_open(self) -> bool:
        return self in self._network.ports

    def send(self, address: str, datagram: bytes) -> None:
        if self._is_open:
            with suppress(OSError, OverflowError, ValueError):
                self._socket.sendto(datagram, self._network.interface.destination(address))

    def advertise(self, records: Sequence[Record]) -> None:
        if self._is_open:
            self._network.mdns.advertise(self._name, self.number, records)

    def look_for(self, service: str, instance: str | None) -> None:
        if self._is_open:
            self._network.mdns.look_for(service, instance)

    def close(self) -> None:
        # In one step, since the network closes its ports from outside the gate.
        if self._network.ports.pop(self, False):
            self._network.mdns.advertise(self._name, self.number, ())
            self._network.loop.post(self._release)

    def _release(self) -> None:
        self._network.loop.loop.remove_reader(self._socket)
        self._socket.close()

    def _read(self) -> None:
        try:
            datagram, (host, port, *_) = self._socket.recvfrom(_MAX_DATAGRAM + 1)
        except OSError:
            return
        if len(datagram) <= _MAX_DATAGRAM:
            with self._network.gate:
                if self._is_open:
                    self._on_datagram(address_of(host, port), datagram)
