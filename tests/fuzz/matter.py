"""Matter: TLV, messages on a session, commissioning, and certificates."""

from contextlib import suppress
from functools import cache
from itertools import count
from unittest.mock import patch

from hubemu.clock import SECOND
from hubemu.matter import setup_code
from hubemu.matter.attestation.certificates import verify_any
from hubemu.matter.attestation.declaration import Declaration
from hubemu.matter.attestation.verification import Chain
from hubemu.matter.errors import MatterError
from hubemu.matter.im import wire
from hubemu.matter.security import certificates, chain, der, x509
from hubemu.matter.transport import MAX_PAYLOAD, Exchange, message
from hubemu_firmware import tlv
from tests.emulator.matter.im.support import MOVE_TO_LEVEL, ON_OFF, Rig, values
from tests.emulator.matter.im.test_fuzz import SAMPLES
from tests.emulator.matter.node.bench import Bench, credentials
from tests.emulator.matter.secure.support import Authority

from .inputs import pick, script, steps

_IN_CLEAR, _SEALED, _ON_EXCHANGE, _AS_ANSWER = range(4)
_QUESTIONS = (
    (wire.READ_REQUEST, wire.REPORT_DATA, lambda rig: rig.read(ON_OFF)),
    (wire.WRITE_REQUEST, wire.WRITE_RESPONSE, lambda rig: rig.write(ON_OFF, True)),
    (wire.INVOKE_REQUEST, wire.INVOKE_RESPONSE, lambda rig: rig.invoke(MOVE_TO_LEVEL)),
    (wire.SUBSCRIBE_REQUEST, wire.REPORT_DATA, lambda rig: rig.subscribe(ON_OFF)),
)


def elements(data):
    """What decodes has one shortest encoding, which decodes to the same."""
    try:
        value = tlv.decode(data)
    except tlv.TlvError:
        return
    shortest = tlv.encode(value)
    assert len(shortest) <= len(data)
    assert tlv.encode(tlv.decode(shortest)) == shortest


def element_seeds():
    yield from map(tlv.encode, SAMPLES.values())
    numbers = [tlv.Signed(-300), 2**40, 1.5, tlv.Single(2.5), None, "é", bytes(300)]
    yield tlv.encode({1: numbers, (None, 70000): True, (0, 1): [], (0xFFF10001, 2): {}})


def messages(data):
    """After any messages to either end, each ends its exchanges, and a new session works."""
    rig = Rig()
    rig.subscribe(ON_OFF)
    ends = (rig.hub, rig.session, rig.device), (rig.device, rig.far, rig.hub)
    for selector, body in steps(data)[:8]:
        how, (sender, session, receiver) = selector & 3, pick(ends, selector >> 2)
        opcode, payload = body[0] if body else 0, body[1 : 1 + MAX_PAYLOAD]
        if how == _IN_CLEAR:
            receiver.receive(sender.timers.label, body)
        elif how == _SEALED:
            receiver.receive(sender.timers.label, session.wrap(session.next_counter(), body))
        elif how == _ON_EXCHANGE:
            with suppress(MatterError), sender.open(session, wire.PROTOCOL) as exchange:
                exchange.send(opcode, payload)
        else:
            return _answer_with(rig, pick(_QUESTIONS, selector >> 2), opcode, payload)
        rig.advance(SECOND // 10)
    rig.advance(70 * SECOND)
    assert not rig.far.exchanges and not rig.session.exchanges
    session, _ = rig.connect(node=0)
    assert list(values(rig.read(ON_OFF, session=session))) == [ON_OFF]
    return None


def message_seeds():
    for opcode, fields in SAMPLES.items():
        payload = tlv.encode(fields)
        body = message.encode_body(5, 77, None, wire.PROTOCOL, opcode, payload)
        for to_hub in (0, 4):
            yield script((_ON_EXCHANGE | to_hub, bytes([opcode]) + payload))
            yield script((_SEALED | to_hub, body))
        yield script((_IN_CLEAR, message.encode_header(0, 1, source=5) + body))
    for number, (_, answer, _) in enumerate(_QUESTIONS):
        yield script((_AS_ANSWER | number << 2, bytes([answer]) + tlv.encode(SAMPLES[answer])))


def commissioning(data):
    """Each step replaces one message, by its number. It fails cleanly, and leaves no session."""
    bench, _ = _commission(dict(steps(data)))
    bench.advance(1000)
    assert not any(each.exchanges or each.is_pase for each in bench.node.stack.sessions)


def commissioning_seeds():
    _, sent = _commission({})
    return [script(step) for step in enumerate(sent)]


def credentials_of_nodes(data):
    """Only what its issuer signed verifies. What is well formed has an X.509 form."""
    for selector, body in steps(data):
        with suppress(MatterError, tlv.TlvError):
            pick(_credentials(), selector)[0](body)


def credential_seeds():
    return [script((number, seed)) for number, (_, seed) in enumerate(_credentials())]


def _answer_with(rig, question, opcode, payload):
    asked, _, ask = question
    rig.impersonate(asked, (opcode, payload))
    with suppress(MatterError):
        ask(rig)
    rig.advance(70 * SECOND)
    assert not rig.session.exchanges


def _commission(replacements):
    bench, send, numbers, sent = Bench(), Exchange.send, count(), []

    def send_instead(exchange, opcode, payload):
        sent.append(payload)
        send(exchange, opcode, replacements.get(next(numbers), payload)[:MAX_PAYLOAD])

    with patch.object(Exchange, "send", send_instead), suppress(MatterError):
        bench.owner()
    return bench, sent


@cache
def _credentials():
    """Each reader, with what it takes."""
    authority, maker = Authority(), credentials()
    fabric = authority.fabric(5, cats=(0x10001,), intermediate=True)
    noc, icac, rcac = fabric.noc, fabric.icac, fabric.rcac

    def as_received(body):
        certificate = certificates.Certificate(body)
        assert x509.split_signature(certificate.to_der())[0] == certificate.signed_part()
        chain.verify_chain(body, icac, rcac)
        assert certificate.signed_part() == certificates.Certificate(noc).signed_part()

    def signed(body, key):
        certificates.Certificate(body)
        return certificates.sign(tlv.decode(body), key)

    def as_dac(body):
        assert Chain(body, maker.pai, [maker.paa]).dac.public_key in maker.dac

    def as_code(body):
        code = setup_code.parse(body.decode(errors="replace"))
        assert setup_code.parse(setup_code.manual(code)).passcode == code.passcode

    code = setup_code.random_code(authority.random, 0xFFF1, 0x8001)
    return (
        (as_received, noc),
        (
            lambda body: chain.verify_chain(signed(body, authority.intermediate_key), icac, rcac),
            noc,
        ),
        (lambda body: chain.verify_chain(noc, signed(body, authority.key), rcac), icac),
        (lambda body: chain.verify_root(signed(body, authority.key)), rcac),
        (x509.check_csr, x509.make_csr(authority.key)),
        (der.members, maker.dac),
        (as_dac, maker.dac),
        (lambda body: verify_any(maker.dac, body, [maker.paa]), maker.pai),
        (lambda body: verify_any(maker.dac, maker.pai, [body]), maker.paa),
        (Declaration, maker.declaration),
        (as_code, setup_code.qr(code).encode()),
        (as_code, setup_code.manual(code).encode()),
    )
