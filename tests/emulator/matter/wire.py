"""A network for testing the Matter layers alone, which can lose, repeat and reorder datagrams."""

from random import Random

from hubemu.clock import MS, SECOND, Clock


class Wire:
    def __init__(self, clock=None, seed=0, trouble=0.0):
        """`trouble` is the share of datagrams lost, again repeated, and again held back."""
        self.clock = clock or Clock()
        self.trouble = trouble
        self.cut = set()  # Addresses that neither send nor hear.
        self.sent = []  # Source, destination and bytes.
        self.ports = {}
        self._random = Random(seed)
        self._timers = self.clock.timers("wire", lambda name, deliver: deliver())

    def port(self, address):
        self.ports[address] = WirePort(self, address)
        return self.ports[address]

    def settle(self):
        self.clock.settle(120 * SECOND)

    def run(self, tasks, coroutine):
        """Settle, and return what the coroutine returned or raise what it raised."""
        ends = []

        async def watch():
            try:
                ends.append((await coroutine, None))
            except Exception as error:
                ends.append((None, error))

        tasks.spawn(watch())
        self.settle()
        [(result, error)] = ends
        if error is not None:
            raise error
        return result

    def carry(self, source, destination, datagram):
        self.sent.append((source, destination, datagram))
        if self.cut & {source, destination} or destination not in self.ports or self._troubled():
            return
        for _ in range(1 + self._troubled()):
            delay = 2 * MS + (self._random.randrange(SECOND) if self._troubled() else 0)
            self._timers.post(
                "datagram", delay, lambda: self.ports[destination].on_datagram(source, datagram)
            )

    def show(self, record, source, listener):
        if not self.cut & {source, listener.address}:
            seen = record._replace(subtypes=(), addresses=(source,))
            self._timers.post("record", 2 * MS, lambda: listener.on_record(seen))

    def _troubled(self):
        return self._random.random() < self.trouble


class WirePort:
    def __init__(self, wire, address):
        self.address = address
        self.on_datagram = lambda address, datagram: None
        self.on_record = lambda record: None
        self.records = []
        self.outside = False
        self._wire = wire

    def send(self, address, datagram):
        self._wire.carry(self.address, address, datagram)

    def advertise(self, records, outside, announce=True):
        news = [record for record in records if record not in self.records]
        self.records, self.outside = list(records), outside
        for record in news if announce else ():
            for port in self._wire.ports.values():
                if port is not self and record.service == "_matter._tcp":
                    self._wire.show(record, self.address, port)

    def look_for(self, service, instance=None):
        for port in self._wire.ports.values():
            for record in port.records:
                if record.service == service and instance in (None, record.instance):
                    self._wire.show(record, port.address, self)
