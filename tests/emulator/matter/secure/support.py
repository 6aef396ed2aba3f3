from random import Random

from hubemu.matter.security import Fabric
from hubemu.matter.security.certificates import ICAC_ID, issue_noc, issue_root, sign
from hubemu.matter.security.keys import PrivateKey, key_id
from hubemu.matter.security.pase import make_verifier
from hubemu.matter.transport import Session, Stack
from hubemu.matter.transport.message import decode_body, decode_header
from hubemu_firmware import tlv
from tests.emulator.matter.wire import Wire

PROTOCOL = 1
ASK, ANSWER = 2, 5
PASSCODE = 20202021
ISSUER, SUBJECT, PUBLIC_KEY, EXTENSIONS = 3, 6, 9, 10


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


class Authority:
    """A root, and the fabrics that it makes."""

    def __init__(self, seed=0):
        self.random = Random(seed)
        self.key = PrivateKey.generate(self.random)
        self.rcac = issue_root(self.key)
        self.epoch_key = self.random.randbytes(16)
        self.intermediate_key = PrivateKey.generate(self.random)
        public = self.intermediate_key.public
        self.icac = reissue(
            self.rcac, self.key, {SUBJECT: [(ICAC_ID, 7)], PUBLIC_KEY: public}, {4: key_id(public)}
        )

    def fabric(self, node_id, fabric_id=0xFAB, cats=(), intermediate=False, index=1):
        key = PrivateKey.generate(self.random)
        issuer = (self.icac, self.intermediate_key) if intermediate else (self.rcac, self.key)
        noc = issue_noc(*issuer, key.public, fabric_id, node_id, cats)
        return Fabric(
            index, self.rcac, self.icac if intermediate else None, noc, key, self.epoch_key
        )


def reissue(certificate, issuer_key, fields=(), extensions=()):
    """With other fields and extensions, by tag, and a good signature. None takes one away."""
    plain = tlv.decode(certificate)
    for tag, value in dict(fields).items():
        plain[tag] = tlv.Members(value) if tag in (ISSUER, SUBJECT) else value
    merged = dict(plain[EXTENSIONS].pairs) | dict(extensions)
    plain[EXTENSIONS] = tlv.Members([each for each in merged.items() if each[1] is not None])
    return sign(plain, issuer_key)


class Window:
    def __init__(self, passcode=PASSCODE, salt=bytes(range(16)), iterations=1000):
        self.verifier = make_verifier(passcode, salt, iterations)
        self.salt, self.iterations = salt, iterations
        self.sessions, self.failures = [], 0

    def succeeded(self, session):
        self.sessions.append(session)

    def failed(self):
        self.failures += 1
