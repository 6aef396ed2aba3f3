"""Ports of the real network with nothing behind them."""

from contextlib import closing, contextmanager

from hubemu.clock import Clock
from hubemu.gate import Gate
from hubemu.loop import shared_loop
from hubemu.matter.network.udp import UdpNetwork


@contextmanager
def network_on(interface):
    gate = Gate(Clock(), shared_loop(), running=False)
    with closing(UdpNetwork(interface, shared_loop(), gate)) as network:
        yield network
    gate.raise_failure()


class Plug:
    """Keeps what its port hears, and calls the port inside the gate."""

    def __init__(self, network, name="00124B0000000001"):
        self.datagrams, self.records = [], []
        self._gate = network.gate
        with self._gate:
            self._port = network.open_port(name, self._hear, self.records.append)
        self.number = self._port.number

    def __getattr__(self, method):
        def call(*arguments):
            with self._gate:
                getattr(self._port, method)(*arguments)

        return call

    def _hear(self, address, datagram):
        self.datagrams.append((address, datagram))
