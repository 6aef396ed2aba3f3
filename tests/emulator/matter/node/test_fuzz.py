"""Real messages of a whole node's life, with one part spoiled before it is encrypted."""

import marshal
from contextlib import suppress
from random import Random

import pytest

from hubemu.matter.errors import MatterError
from hubemu.matter.transport import MAX_PAYLOAD, Exchange
from hubemu_firmware import tlv

from .bench import NODE_ID, Bench
from .test_fabrics import entry, write_keys
from .test_fail_safe import set_country, update_noc

ODD = [None, True, "", "é" * 40, b"", bytes(97), 1.5, -1, [], [None], {}, {0: 0}, tlv.Members([])]
ODD += [0, 1, 2, 254, 255, 0xFFFF, 2**32 - 1, 2**64 - 1]


def spoil(random, value):
    """Goes into certificates and signed elements too, which are TLV inside octets."""
    if not random.randrange(12):
        return random.choice(ODD)
    if type(value) is bytes and value:
        with suppress(tlv.TlvError):
            return tlv.encode(spoil(random, tlv.decode(value)))
        at = random.randrange(len(value))
        return value[:at] + random.randbytes(random.choice([0, 1, 1, 1, 2])) + value[at + 1 :]
    if type(value) not in (dict, list, tlv.Members) or not value:
        return random.choice([each for each in ODD if type(each) is type(value)] or ODD)
    if type(value) is tlv.Members:
        pairs = list(value.pairs)
    else:
        pairs = list(value.items() if type(value) is dict else enumerate(value))
    if pairs:
        # The larger a member, the more there is in it to go wrong.
        [at] = random.choices(range(len(pairs)), [len(tlv.encode(each)) for _, each in pairs])
        tag, member = pairs[at]
        pairs[at : at + 1] = [(tag, spoil(random, member))] * random.choice([0, 2, *[1] * 10])
    if type(value) is list:
        return [member for _, member in pairs]
    return dict(pairs) if type(value) is dict else tlv.Members(pairs)


def life(bench, owner):
    guest = bench.admin()
    yield lambda: guest.commission(owner.open_window().passcode)
    if guest.session:
        yield lambda: write_keys(guest, 1, (bytes(16), 1), (bytes(16), 2))
        yield lambda: guest.write(0x3F, "GroupKeyMap", [{"GroupId": 4, "GroupKeySetId": 1}])
        yield lambda: guest.invoke(0x3F, "KeySetRead", GroupKeySetId=1)
        yield lambda: guest.write(0x1F, "Acl", [entry(), entry(1, subjects=[4], Cluster=6)])
        yield lambda: guest.credentials("SetVidVerificationStatement", VendorId=9, Vvsc=b"v")
        yield lambda: guest.write(0x28, "NodeLabel", "Lamp")
        yield guest.arm
        yield lambda: set_country(guest, "FR")
        yield lambda: update_noc(guest, NODE_ID)
        yield guest.case
        yield guest.complete


def live_with_spoiled_messages(seed, monkeypatch):
    random, send, bench = Random(seed), Exchange.send, Bench()
    owner = bench.owner()
    before = marshal.loads(marshal.dumps(bench.memory["fabrics"][1]))

    def send_spoiled(exchange, opcode, payload):
        if not random.randrange(20):
            payload = spoil(random, payload)
            payload = payload if type(payload) is bytes else tlv.encode(payload)
        send(exchange, opcode, payload[:MAX_PAYLOAD])

    with monkeypatch.context() as patch:
        patch.setattr(Exchange, "send", send_spoiled)
        for step in life(bench, owner):
            with suppress(MatterError):
                step()
    bench.advance(1000)
    assert not any(session.exchanges or session.is_pase for session in bench.node.stack.sessions)
    bench.power_cycle()
    assert bench.memory["fabrics"][1] == before
    owner.case()
    reports = owner.run(owner.client.read(owner.session, [(0, None, None)], fabric_filtered=False))
    assert [each for each in reports if each.status] == []


@pytest.mark.parametrize("seed", range(25))
def test_nothing_escapes_and_another_fabric_is_untouched(seed, monkeypatch):
    live_with_spoiled_messages(seed, monkeypatch)
