import marshal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu.clock import MS, SECOND
from hubemu.matter.errors import MatterError
from hubemu.matter.security import Fabric, case
from hubemu.matter.security.certificates import CertificateError
from hubemu.matter.security.handshake import NoSharedRoot, Refused
from hubemu.matter.transport import NoAnswer
from hubemu.matter.transport.status_report import INVALID_PARAMETER, decode_status
from hubemu_firmware import tlv

from .support import Authority, Pair, read

HUB, DEVICE = 0x1122334455667788, 2


class Members(Pair):
    def __init__(self, seed=0, trouble=0.0):
        super().__init__(seed, trouble)
        self.authority = Authority()
        self.ours = self.authority.fabric(HUB)
        self.theirs = [Authority(1).fabric(DEVICE), self.authority.fabric(DEVICE, index=2)]
        case.serve(self.device, lambda: self.theirs)

    def connect(self, node=DEVICE):
        return self.run(case.initiate(self.hub, "device", self.ours, node))

    def greet(self, more):
        return self.run(self.greeting(more))

    async def greeting(self, more):
        """The answer to a Sigma1 with more fields."""
        random = bytes(32)
        sigma1 = {1: random, 2: 9, 3: self.ours.destination_id(random, DEVICE)}
        with self.hub.open_unsecured("device") as exchange:
            exchange.send(case.SIGMA1, tlv.encode({**sigma1, 4: self.ours.key.public, **more}))
            return await exchange.receive()


def with_credentials(fabric, noc, key):
    """One that claims the place of `fabric`, and shows something else."""
    impostor = Fabric.from_plain(fabric.to_plain())
    assert impostor.node_id == fabric.node_id
    impostor.noc, impostor.key = noc, key
    return impostor


@pytest.mark.parametrize("ours_intermediate", [False, True])
@pytest.mark.parametrize("theirs_intermediate", [False, True])
def test_members_of_a_fabric_learn_who_the_other_is(ours_intermediate, theirs_intermediate):
    pair = Members()
    pair.ours = pair.authority.fabric(HUB, cats=[0xABCD0002], intermediate=ours_intermediate)
    pair.theirs[1] = pair.authority.fabric(DEVICE, intermediate=theirs_intermediate, index=2)
    near = pair.connect()
    far = pair.device.sessions.get(near.peer_id)
    assert len(pair.wire.sent) == 5
    assert (near.fabric_index, near.peer_node, near.peer_cats) == (1, DEVICE, ())
    assert (far.fabric_index, far.peer_node, far.peer_cats) == (2, HUB, (0xABCD0002,))
    assert not near.is_pase and near.challenge == far.challenge
    assert pair.ask(b"hello", near) == b"hello"


def test_a_fabric_survives_being_stored():
    pair = Members()
    pair.ours = Fabric.from_plain(marshal.loads(marshal.dumps(pair.ours.to_plain())))
    assert pair.connect().peer_node == DEVICE


def test_another_node_or_epoch_key_finds_no_shared_root():
    pair = Members()
    with pytest.raises(NoSharedRoot):
        pair.connect(DEVICE + 1)
    pair.ours = Fabric.from_plain({**pair.ours.to_plain(), "epoch_key": bytes(16)})
    with pytest.raises(NoSharedRoot):
        pair.connect()


def impostors(authority, node):
    stranger = Authority(1).fabric(node)
    neighbour = authority.fabric(node, fabric_id=0xBAD)
    return {
        "another issuer": (stranger.noc, stranger.key),
        "another fabric": (neighbour.noc, neighbour.key),
        "does not hold": (authority.fabric(node).noc, stranger.key),
    }


FAULTS = ["another issuer", "another fabric", "does not hold"]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_responder_refuses_an_impostor(fault):
    pair = Members()
    pair.ours = with_credentials(pair.ours, *impostors(pair.authority, HUB)[fault])
    with pytest.raises(Refused):
        pair.connect()
    assert list(pair.device.sessions) == [pair.far]


@pytest.mark.parametrize("fault", [*FAULTS, "another node"])
def test_the_initiator_refuses_an_impostor(fault):
    pair = Members()
    other = pair.authority.fabric(DEVICE + 1)
    shown = impostors(pair.authority, DEVICE).get(fault, (other.noc, other.key))
    pair.theirs[1] = with_credentials(pair.theirs[1], *shown)
    with pytest.raises(CertificateError, match=fault):
        pair.connect()
    assert list(pair.hub.sessions) == [pair.near]
    assert pair.clock.now < SECOND


def test_a_fabric_that_is_replaced_during_the_handshake_gets_no_session():
    pair = Members()

    async def replace_soon():
        await pair.device.tasks.sleep(3 * MS)
        pair.theirs[1] = Authority(2).fabric(DEVICE, index=2)

    pair.device.tasks.spawn(replace_soon())
    with pytest.raises(Refused):
        pair.connect()
    assert list(pair.device.sessions) == [pair.far]


def test_a_request_to_resume_gets_a_full_handshake():
    assert Members().greet({6: bytes(16), 7: bytes(16)}).opcode == case.SIGMA2


@pytest.mark.parametrize("more", [{6: bytes(16)}, {4: b"\x04" + bytes(64)}, {2: 1 << 16}, {5: 1}])
def test_a_bad_sigma1_is_refused(more):
    assert decode_status(Members().greet(more).payload) == INVALID_PARAMETER


def test_the_responder_resends_at_the_pace_that_the_initiator_asks_for():
    pair = Members()
    pair.lose(pair.device, 0)
    pair.hub.tasks.spawn(pair.greeting({5: {2: 3000, 77: b"unknown"}}))

    def sigma2_was_sent():
        return any(read(None, each[2])[3].opcode == case.SIGMA2 for each in pair.wire.sent)

    pair.clock.run_until(3300 * MS)
    assert not sigma2_was_sent()
    pair.clock.run_until(4200 * MS)
    assert sigma2_was_sent()


@pytest.mark.parametrize("more", [{}, {6: bytes(16)}])
def test_settling_does_not_wait_for_a_stranger_who_asks_for_a_slow_pace_and_leaves(more):
    pair = Members()
    pair.hub.tasks.spawn(pair.greeting({5: {1: 3_600_000, 2: 3_600_000}, **more}))
    pair.hub.close()
    pair.wire.settle()
    assert [source for source, _, _ in pair.wire.sent] == ["hub", "device"]
    assert pair.clock.now < 10 * MS


@settings(max_examples=50)
@given(st.integers(0, 3), st.integers(0), st.integers(1, 255))
def test_a_changed_byte_never_gives_a_session_that_only_one_side_can_use(step, position, change):
    pair = Members()
    carry = pair.wire.carry

    def spoil(source, destination, datagram):
        spoiled = bytearray(datagram)
        if len(pair.wire.sent) == step:
            spoiled[position % len(spoiled)] ^= change
        carry(source, destination, bytes(spoiled))

    pair.wire.carry = spoil
    try:
        near = pair.connect()
    except MatterError:
        pair.wire.carry = carry
        near = pair.connect()
    assert pair.ask(b"hello", near) == b"hello"


@settings(max_examples=25)
@given(st.integers())
def test_a_bad_network_gives_one_working_session_or_no_answer(seed):
    pair = Members(seed, trouble=0.25)
    try:
        near = pair.connect()
    except NoAnswer:
        near = None
    assert len(pair.device.sessions) <= 2
    pair.wire.trouble = 0
    assert pair.ask(b"hello", near or pair.connect()) == b"hello"
