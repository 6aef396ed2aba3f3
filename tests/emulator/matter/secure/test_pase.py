import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu.clock import MS, SECOND
from hubemu.matter.security import pase
from hubemu.matter.security.fields import Malformed
from hubemu.matter.security.handshake import TIME_LIMIT, Busy, Refused
from hubemu.matter.security.keys import BadKey, PrivateKey
from hubemu.matter.security.spake2p import _M, Prover, Verifier, _encode, _point
from hubemu.matter.transport import NoAnswer
from hubemu.matter.transport.status_report import INVALID_PARAMETER, STATUS_REPORT, decode_status
from hubemu_firmware import tlv

from .support import PASSCODE, Pair, Window

REQUEST = {1: bytes(32), 2: 9, 3: 0, 4: False}


class Commissioning(Pair):
    def __init__(self, seed=0, trouble=0.0):
        super().__init__(seed, trouble)
        self.window = Window()
        pase.serve(self.device, lambda address: self.window if address == "hub" else None)

    def connect(self, passcode=PASSCODE):
        return self.run(pase.initiate(self.hub, "device", passcode))

    async def saying(self, *payloads):
        """Play the initiator with these messages, and return the last answer."""
        with self.hub.open_unsecured("device") as exchange:
            opcodes = pase.PARAMETERS_REQUEST, pase.PAKE1, pase.PAKE3
            for opcode, payload in zip(opcodes, payloads, strict=False):
                exchange.send(opcode, payload if type(payload) is bytes else tlv.encode(payload))
                answer = await exchange.receive()
            return answer


def test_the_right_passcode_makes_a_session():
    pair = Commissioning()
    near = pair.connect()
    [far] = pair.window.sessions
    assert len(pair.wire.sent) == 7
    assert near.is_pase and far.is_pase and far.fabric_index == 0
    assert near.challenge == far.challenge and len(near.challenge) == 16
    assert pair.ask(b"hello", near) == b"hello"


def test_the_same_seed_gives_the_same_bytes():
    first, second = Commissioning(), Commissioning()
    first.connect()
    second.connect()
    assert first.wire.sent == second.wire.sent


def test_a_wrong_passcode_counts_as_a_failure_and_blocks_nobody():
    pair = Commissioning()
    with pytest.raises(pase.WrongPasscode):
        pair.connect(PASSCODE + 1)
    assert (pair.window.failures, pair.window.sessions) == (1, [])
    assert pair.clock.now < SECOND
    assert pair.connect().is_pase


def test_a_device_without_a_window_refuses():
    pair = Commissioning()
    pair.window = None
    with pytest.raises(Refused, match="not open"):
        pair.connect()


@pytest.mark.parametrize("replacement", [None, Window(PASSCODE + 1)])
def test_a_window_that_closes_during_the_handshake_lets_nobody_in(replacement):
    pair = Commissioning()

    async def close_soon():
        await pair.device.tasks.sleep(7 * MS)
        pair.window = replacement

    pair.device.tasks.spawn(close_soon())
    with pytest.raises(Refused):
        pair.connect()
    assert list(pair.device.sessions) == [pair.far]


def test_an_abandoned_handshake_keeps_others_out_until_it_times_out():
    pair = Commissioning()
    an_hour = {1: 3_600_000, 2: 3_600_000}
    pair.hub.tasks.spawn(pair.saying({**REQUEST, 5: an_hour}))
    with pytest.raises(Busy) as refusal:
        pair.connect()
    assert refusal.value.wait == SECOND
    pair.clock.run_until(TIME_LIMIT - SECOND)
    assert pair.window.failures == 0
    pair.clock.run_until(TIME_LIMIT + SECOND)
    assert pair.window.failures == 1
    assert pair.connect().is_pase


def test_an_initiator_that_has_the_parameters_is_not_sent_them():
    pair = Commissioning()
    answer = pair.run(pair.saying({**REQUEST, 4: True, 99: "unknown"}))
    assert sorted(tlv.decode(answer.payload)) == [1, 2, 3, 5]


@pytest.mark.parametrize(
    "payloads",
    [
        pytest.param([b"\x15"], id="not TLV"),
        pytest.param([{**REQUEST, 2: 0}], id="session 0"),
        pytest.param([{**REQUEST, 3: 1}], id="another passcode ID"),
        pytest.param([{**REQUEST, 1: bytes(31)}], id="short random"),
        pytest.param([REQUEST, {1: b"\x04" + bytes(64)}], id="infinity"),
        pytest.param([REQUEST, {1: _M[:-1] + b"\x00"}], id="off the curve"),
        pytest.param([REQUEST, {1: _M}, {1: bytes(32)}], id="wrong confirmation"),
    ],
)
def test_a_bad_message_is_refused(payloads):
    pair = Commissioning()
    answer = pair.run(pair.saying(*payloads))
    assert (answer.opcode, decode_status(answer.payload)) == (STATUS_REPORT, INVALID_PARAMETER)
    assert (pair.window.failures, pair.window.sessions) == (1, [])


@pytest.mark.parametrize(
    ("name", "value"),
    [("iterations", 999), ("iterations", 100_001), ("salt", bytes(15)), ("salt", bytes(33))],
)
def test_the_initiator_does_no_work_outside_the_limits(name, value):
    pair = Commissioning()
    setattr(pair.window, name, value)
    with pytest.raises(Malformed):
        pair.connect()


def test_a_share_that_is_only_the_mask_is_refused():
    window, random = Window(), Pair().hub.random
    mask = _encode(_point(_M) * int.from_bytes(window.verifier[:32]))
    with pytest.raises(BadKey, match="infinity"):
        Verifier(window.verifier, random).agree(b"", mask)
    prover = Prover(PASSCODE, window.salt, window.iterations, random)
    agreement = prover.agree(b"", PrivateKey.generate(random).public)
    assert repr(agreement.secret) not in repr(agreement)


@settings(max_examples=25)
@given(st.integers())
def test_a_bad_network_gives_one_working_session_or_no_answer(seed):
    pair = Commissioning(seed, trouble=0.25)
    try:
        near = pair.connect()
    except NoAnswer:
        near = None
    assert len(pair.window.sessions) + pair.window.failures <= 1
    pair.wire.trouble = 0
    assert pair.ask(b"hello", near or pair.connect()) == b"hello"
