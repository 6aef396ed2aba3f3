"""No bytes, in any state, make an end raise, hoard memory or stay out of use."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu_cpc import Closed, Listening, Message, Primary, ResetRequested, encode_frame
from hubemu_cpc._end import MAX_UNACKNOWLEDGED_REPLIES, MAX_UNSENT_BYTES
from hubemu_cpc._frames import MAX_FRAME
from hubemu_cpc._security import encode_message
from hubemu_cpc._system import NOOP, Command
from tests.cpc.helpers import ECHO, Pair, connected, encrypted

any_byte = st.integers(0, 255)
properties = [0, 1, 2, 3, 4, 0x20, 0x21, 0x50, 0x60, 0x200, 0x202, 0x1000, 0x1100]
commands = st.builds(
    Command,
    kind=st.sampled_from([0, 1, 2, 3, 6, 6, 9]),
    seq=st.integers(0, 13),
    prop=st.just(0x1000 + ECHO) | st.sampled_from([None, *properties]),
    value=st.sampled_from([b"\1", b"\2", b"\5", b"\x08", b"\x09", bytes(4), b"\x72\0\0\0"])
    | st.binary(max_size=13),
).map(Command.encode)
frames = st.builds(
    encode_frame,
    endpoint=st.sampled_from([0, ECHO]) | any_byte,
    control=st.sampled_from([0xC0, 0xC4, 0xF1, 0x81, 0x82, 0x90]) | any_byte,
    payload=commands | st.binary(max_size=300) | st.integers(0, 7).map(lambda n: bytes([n])),
)
cut_frames = st.builds(lambda frame, size: frame[:size], frames, st.integers(1, 20))
# A pair of low control bits and a payload, which is given the seq that the end expects.
in_sequence = st.tuples(st.integers(0, 15), commands)
attacks = st.lists(
    st.tuples(st.binary() | frames | cut_frames | in_sequence, st.sampled_from([0, 10**5, 10**7])),
    max_size=25,
)


def life(pair):
    """Take a pair through its whole life, pausing after every transfer."""
    primary, secondary = pair.primary, pair.secondary
    for act in (
        lambda: (secondary.boot(pair.now), primary.start(pair.now)),
        lambda: primary.connect(ECHO, pair.now),
        lambda: (
            [secondary.send(ECHO, b"data", pair.now) for _ in range(4)],
            primary.send(ECHO, b"data", pair.now),
            primary.shutdown(ECHO, pair.now),
        ),
    ):
        yield
        act()
        while pair.transfer(primary):
            yield
            pair.transfer(secondary)
            yield


def react(end, event, now):
    """Answer an event as an application would."""
    if isinstance(event, Message) and end.is_connected(event.endpoint):
        end.send(event.endpoint, event.data[: end.max_message], now)
    elif isinstance(event, ResetRequested):
        end.boot(now)
    elif isinstance(event, Closed) and not isinstance(end, Primary):
        end.listen(event.endpoint, now)
    elif isinstance(event, Listening) and end.is_ready and event.endpoint not in end._channels:
        end.connect(event.endpoint, now)


STAGES = len(list(life(Pair())))


@pytest.mark.parametrize("role", ["primary", "secondary"])
@given(stage=st.integers(0, STAGES - 1) | st.integers(22, STAGES - 1), attacks=attacks)
def test_any_bytes_in_any_state(role, stage, attacks):
    pair = Pair()
    steps = life(pair)
    for _ in range(stage + 1):
        next(steps)
    end = getattr(pair, role)
    for data, pause in attacks:
        if isinstance(data, tuple):
            expected = end._channels[0].ack if 0 in end._channels else 0
            data = encode_frame(0, expected << 4 | data[0], data[1])
        pair.now += pause
        for event in end.handle_timer(pair.now) + end.receive(data, pair.now):
            react(end, event, pair.now)
        assert len(end._deframer._partial) < MAX_FRAME
        assert end.deadline is None or end.deadline > pair.now
    pair.settle()
    pair.now += 1_000_000
    pair.start().connect()


security_messages = st.builds(
    encode_message,
    st.sampled_from([1, 2, 3, 4, 5, 0x8001, 0x8003, 0x8004, 0x8005]),
    st.sampled_from([0, 1, 4, 16, 32, 36, 64, 68]).flatmap(
        lambda size: st.just(bytes(size)) | st.binary(min_size=size, max_size=size)
    ),
)


@pytest.mark.parametrize("role", ["primary", "secondary"])
@given(
    steps=st.integers(10, 40),
    attacks=st.lists(st.tuples(st.integers(0, 15), security_messages | commands | frames)),
)
def test_any_bytes_on_an_encrypted_link(role, steps, attacks):
    pair = encrypted(rekey_after=8)
    pair.secondary.boot(0)
    pair.primary.start(0)
    for _ in range(steps):
        if not pair.step() and pair.primary.is_connected(ECHO):
            pair.primary.send(ECHO, b"data", pair.now)
        elif pair.primary.is_ready:
            pair.primary.connect(ECHO, pair.now)
    end = getattr(pair, role)
    for bits, data in attacks:
        channel = end._channels.get(bits % 3 % 2)
        if channel and data[0] != 0x14:
            data = encode_frame(channel.endpoint, channel.ack << 4 | bits, data)
        for event in end.receive(data, pair.now):
            react(end, event, pair.now)
    pair.settle()
    pair.now += 1_000_000
    pair.start().connect()


def test_output_is_bounded_when_nobody_drains_it():
    secondary = connected().secondary
    secondary.receive(encode_frame(77, 0, b"x") * 20_000, 0)
    assert MAX_UNSENT_BYTES < len(secondary.data_to_send()) < MAX_UNSENT_BYTES + MAX_FRAME


def test_replies_are_bounded_when_nobody_acknowledges_them():
    secondary = Pair().start().secondary
    for seq in range(2 * MAX_UNACKNOWLEDGED_REPLIES):
        secondary.receive(encode_frame(0, seq % 8 << 4 | 0x08, Command(NOOP, 0).encode()), 0)
    assert secondary.queued(0) == MAX_UNACKNOWLEDGED_REPLIES


def test_endless_checksum_rejects_do_not_cause_endless_resends():
    primary = connected().primary
    primary.send(ECHO, b"payload", 0)
    primary.receive(encode_frame(ECHO, 0x90, b"\x01") * 100, 0)
    assert primary.data_to_send().count(b"payload") == 11
