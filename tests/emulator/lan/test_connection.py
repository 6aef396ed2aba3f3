"""The sans-IO core: its timing, its share of each loop pass, and arbitrary input."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.lan import messages
from hubemu.lan.calls import encode_call
from hubemu.lan.connection import Connection
from hubemu.lan.entity_messages import COMMANDS
from hubemu.lan.frames import MAX_FRAME, FrameReader, frame
from hubemu.lan.handshake import ClientHandshake, ServerHandshake
from hubemu.lan.limits import Limits
from tests.emulator.lan.strategies import damaged
from tests.emulator.lan.support import KEY, MAC, MCP, NAME, FakeBackend

LIMITS = Limits()
PING, PONG = messages.PING_REQUEST.id, messages.PING_RESPONSE.id


class Pair:
    """A connection and its client, joined in memory."""

    def __init__(self, stage="hello", sensors=0):
        self.backend = FakeBackend()
        self.backend.add_sensors(sensors)
        self.connection = Connection(
            self.backend,
            self.backend.open_session(),
            ServerHandshake(KEY, NAME, MAC, LIMITS.handshake_frame),
            name=NAME,
            limits=LIMITS,
            now=0,
            on_subscription=lambda: None,
        )
        if stage != "accepted":
            handshake = ClientHandshake(KEY)
            self.feed(handshake.opening)
            self.channel = handshake.finish(self.read_frames()[1])
        if stage == "hello":
            self.send(messages.HELLO_REQUEST.id)
            self.read()

    def feed(self, data, now=0):
        self.connection.receive(data)
        self.connection.take_turn(now)

    def send(self, *type_ids, now=0):
        self.feed(b"".join(self.channel.seal(type_id, b"") for type_id in type_ids), now)

    def read_frames(self):
        frames = FrameReader()
        frames.feed(bytes(self.connection.output))
        self.connection.wrote(len(self.connection.output))
        return list(iter(frames.read, None))

    def read(self):
        return [self.channel.open(body)[0] for body in self.read_frames()]


def test_pings_do_not_extend_the_time_to_hello():
    pair = Pair("encrypted")
    pair.send(PING, now=59)
    assert pair.connection.check_time(59) == 60
    assert not pair.connection.finished
    pair.connection.check_time(60)
    assert pair.connection.finished


def test_one_ping_after_a_minute_of_silence_and_the_end_at_150_seconds():
    pair = Pair()
    pair.send(PONG, now=10)
    history, now = [], 60
    while not pair.connection.finished:
        following = pair.connection.check_time(now)
        history.append((now, pair.read()))
        now = following
    assert history == [(60, []), (70, [PING]), (130, []), (160, [])]


def test_an_answered_ping_is_followed_by_another():
    pair = Pair()
    due = pair.connection.check_time(60)
    pair.send(PONG, now=61)
    assert pair.connection.check_time(due) == 121
    pair.connection.check_time(121)
    assert pair.read() == [PING, PING]


def test_ten_messages_a_turn():
    pair = Pair()
    pair.send(*[PING] * 25)
    turns = [len(pair.read())]
    while pair.connection.has_backlog:
        pair.connection.take_turn(0)
        turns.append(len(pair.read()))
    assert turns == [10, 10, 5]


def test_a_large_answer_ends_the_turn():
    pair = Pair()
    pair.backend.info["devices"] = [{"name": "x" * 30}] * 2000
    pair.send(*[messages.DEVICE_INFO_REQUEST.id] * 3)
    assert len(pair.read()) == 1
    assert pair.connection.has_backlog


@pytest.mark.parametrize(
    ("state", "per_write"), [({"key": 1}, 34), ({"key": 1, "effect": "x" * 70}, 13)]
)
def test_a_batch_is_34_messages_or_1390_bytes(state, per_write):
    pair = Pair(sensors=100)
    pair.backend.states = dict.fromkeys(pair.backend.states, ("light", state))
    pair.send(messages.SUBSCRIBE_STATES.id)
    assert len(pair.connection.output) <= 1390
    assert len(pair.read()) == per_write


def test_a_byte_at_a_time():
    pair = Pair("accepted")
    handshake = ClientHandshake(KEY)
    for byte in handshake.opening:
        pair.feed(bytes([byte]))
    pair.channel = handshake.finish(pair.read_frames()[1])
    for byte in pair.channel.seal(1, b"") + pair.channel.seal(42, encode_call(MCP, 1, b"a")):
        pair.feed(bytes([byte]))
    assert pair.read() == [2, 131]


def test_the_indicator_is_judged_after_three_bytes():
    pair = Pair("accepted")
    pair.feed(b"\0\0")
    assert not pair.connection.finished
    pair.feed(b"\1")
    assert pair.connection.finished


def feed_within_bounds(pair, data):
    connection = pair.connection
    pair.feed(data)
    while connection.has_backlog:
        connection.take_turn(0)
    assert len(connection.output) < 2 * MAX_FRAME
    assert connection.finished or connection._frames.buffered < 3 + LIMITS.inbound_frame


chunks = st.one_of(
    st.binary(),
    st.binary(max_size=140).map(frame),
    st.binary(min_size=48, max_size=48).map(lambda noise: frame(b"\0" + noise)),
    st.sampled_from([b"\1\x80\0", b"\1\xff\xff", bytes(16384)]),
)


@given(st.sampled_from(["accepted", "encrypted", "hello"]), st.lists(chunks))
def test_no_bytes_without_the_key_reach_the_hub(stage, stream):
    pair = Pair(stage)
    for chunk in stream:
        if not pair.connection.finished:
            feed_within_bounds(pair, chunk)
    assert pair.backend.calls == pair.backend.commands == []
    assert len(pair.read_frames()) <= (2 if stage == "accepted" else 0)


calls = st.builds(encode_call, st.just(MCP), st.integers(0, 300), st.binary(max_size=8))
type_ids = st.sampled_from([1, 7, 9, 11, 20, 28, 42, 124, 149, *COMMANDS]) | st.integers(7, 0xFFFF)
any_message = st.tuples(type_ids, st.binary()) | st.tuples(
    st.just(messages.CALL.id), damaged(calls)
)


@given(st.lists(any_message))
def test_no_message_but_a_disconnect_ends_a_session(sent):
    pair = Pair(sensors=50)
    for message in sent:
        feed_within_bounds(pair, pair.channel.seal(*message))
        pair.read()
    pair.send(PING)
    assert PONG in pair.read()


@given(st.lists(any_message, min_size=12))
def test_a_client_that_never_reads_holds_little(sent):
    pair = Pair(sensors=500)
    pair.send(messages.LIST_REQUEST.id)
    for message in sent:
        pair.connection.wrote(0)
        if not pair.connection.finished:
            feed_within_bounds(pair, pair.channel.seal(*message))
    assert len(pair.read()) <= LIMITS.batch_messages + LIMITS.queue_messages
