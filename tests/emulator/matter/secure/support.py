from random import Random

from hubemu.matter.transport import Session, Stack
from hubemu.matter.transport.message import decode_body, decode_header
from tests.emulator.matter.wire import Wire

PROTOCOL = 1
ASK, ANSWER = 2, 5


def plug_in(wire, address, **options):
    port = wire.port(address)
    stack = Stack(wire.clock, address, address, Random(address), port.send, **options)
    port.on_datagram = stack.receive
    return stack


def join(initiator, responder, fabric_index=1, counter=1):
    """Both ends of a session, without the handshake. A stack's address is its label."""
    keys = initiator.random.randbytes(48)
    ours, theirs = initiator.sessions.new_id(), responder.sessions.new_id()
    near = Session(ours, theirs, responder.timers.label, keys, True, counter)
    far = Session(theirs, ours, initiator.timers.label, keys, False, counter)
    near.fabric_index = far.fabric_index = fabric_index
    initiator.add(near)
    responder.add(far)
    return near, far


class Pair:
    """A hub, and a device that echoes what it is asked."""

    def __init__(self, seed=0, trouble=0.0, **options):
        self.wire = Wire(seed=seed, trouble=trouble)
        self.clock = self.wire.clock
        self.hub = plug_in(self.wire, "hub")
        self.device = plug_in(self.wire, "device", **options)
        self.near, self.far = join(self.hub, self.device)
        self.asked = []
        self.device.listen(PROTOCOL, ASK, self.echo)

    async def echo(self, exchange, message):
        self.asked.append(message.payload)
        exchange.send(ANSWER, message.payload)

    async def asking(self, payload, session=None):
        with self.hub.open(session or self.near, PROTOCOL) as exchange:
            exchange.send(ASK, payload)
            return (await exchange.receive()).payload

    def ask(self, payload, session=None):
        return self.run(self.asking(payload, session))

    def run(self, coroutine):
        return self.wire.run(self.hub.tasks, coroutine)

    def lose(self, stack, *numbers):
        """Lose these of the datagrams that a stack sends from now on, counted from 0."""
        send, count = stack.send, iter(range(1 << 30))
        stack.send = lambda *datagram: None if next(count) in numbers else send(*datagram)

    def opcodes(self):
        return [
            (source, read(self.far if source == "hub" else self.near, datagram)[3].opcode)
            for source, _, datagram in self.wire.sent
        ]


def read(session, datagram):
    """Flags, exchange ID, ack and message. Without a session, the datagram is in clear."""
    size = decode_header(datagram)[4]
    header, rest = datagram[:size], datagram[size:]
    return decode_body(session.unwrap(header, rest) if session else rest)
