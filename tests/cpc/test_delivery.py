import random
from itertools import pairwise

import pytest

from hubemu_cpc import Closed, CpcQueueFull, CpcUsageError, Message, Primary, encode_frame
from tests.cpc.helpers import ECHO, bytewise, clean, connected, frames_from, noisy, typed


def exchange(line, seed):
    pair = connected(endpoints=[5, 12])
    pair.use_line(line)
    dice = random.Random(seed)
    sent = {
        (end, endpoint): [b"", bytes(256), *(dice.randbytes(dice.randrange(60)) for _ in range(60))]
        for end in pair.lines
        for endpoint in pair.endpoints
    }
    for (end, endpoint), messages in sent.items():
        for message in messages:
            end.send(endpoint, message, pair.now)
    pair.settle()
    for endpoint in pair.endpoints:
        assert pair.messages(pair.secondary, endpoint) == sent[pair.primary, endpoint]
        assert pair.messages(pair.primary, endpoint) == sent[pair.secondary, endpoint]


@pytest.mark.parametrize("line", [clean, bytewise])
def test_messages_arrive_once_and_in_order(line):
    exchange(line, seed=0)


@pytest.mark.parametrize("seed", range(20))
def test_messages_arrive_once_and_in_order_on_a_noisy_line(seed):
    exchange(noisy(seed), seed)


def test_only_one_message_is_in_flight():
    pair = connected()
    pair.primary.send(ECHO, b"one", pair.now)
    pair.primary.send(ECHO, b"two", pair.now)
    assert frames_from(pair.primary) == [(ECHO, 0x00, b"one")]
    pair.primary.receive(encode_frame(ECHO, 0x85), pair.now)
    assert pair.primary.queued(ECHO) == 2
    pair.primary.receive(encode_frame(ECHO, 0x81), pair.now)
    assert frames_from(pair.primary) == [(ECHO, 0x10, b"two")]
    assert pair.primary.queued(ECHO) == 1


def test_resends_back_off_and_then_fail_the_endpoint():
    primary = connected().primary
    primary.send(ECHO, b"hello", 0)
    assert primary.handle_timer(99_999) == []
    times, events = [0], []
    while not events:
        assert frames_from(primary) == [(ECHO, 0, b"hello")]
        times.append(primary.deadline)
        events = primary.handle_timer(primary.deadline)
    pauses_ms = [(later - earlier) // 1000 for earlier, later in pairwise(times)]
    assert pauses_ms == [100, 200, 400, 800, 1600, 3200, 5000, 5000, 5000, 5000, 5000]
    assert typed(events) == [(Closed, ECHO, "not acknowledged after 10 resends")]
    assert primary.queued(ECHO) == 0


@pytest.mark.parametrize("round_trip", [1_000, 300_000])
def test_timeout_follows_the_round_trip(round_trip):
    primary, now = connected().primary, 0
    for number in range(1, 100):
        primary.send(ECHO, b"x", now)
        timeout = primary.deadline - now
        now += round_trip
        while primary.deadline < now:
            primary.handle_timer(primary.deadline)
        primary.receive(encode_frame(ECHO, 0x80 | number % 8), now)
    assert timeout == pytest.approx(round_trip + 20_000, abs=100)


def rejected(reason):
    """Return the primary and its events, once a frame with seq 7 is rejected."""
    pair = connected()
    for _ in range(7):
        pair.primary.send(ECHO, b"", pair.now)
    pair.settle()
    pair.primary.send(ECHO, b"x", pair.now)
    pair.primary.data_to_send()
    reject = encode_frame(ECHO, 0x97 if reason < 4 else 0x90, bytes([reason]))
    return pair.primary, pair.primary.receive(reject, pair.now)


@pytest.mark.parametrize(("reason", "resent"), [(1, [(ECHO, 0x70, b"x")]), (2, []), (3, [])])
def test_only_a_checksum_reject_is_answered_at_once(reason, resent):
    primary, events = rejected(reason)
    assert (events, frames_from(primary), primary.queued(ECHO)) == ([], resent, 1)


@pytest.mark.parametrize(("reason", "text"), [(4, "security"), (5, "unreachable"), (6, "error")])
def test_fatal_rejects_close_the_endpoint(reason, text):
    assert typed(rejected(reason)[1]) == [(Closed, ECHO, f"rejected: {text}")]


def test_frame_beyond_the_stated_capability_is_rejected():
    pair = connected()
    assert pair.secondary.receive(encode_frame(ECHO, 0, bytes(257)), pair.now) == []
    assert frames_from(pair.secondary) == [(ECHO, 0x90, b"\x03")]


def test_queued_message_is_a_copy():
    pair, buffer = connected(), bytearray(b"kept")
    pair.primary.send(ECHO, b"", pair.now)
    pair.primary.send(ECHO, buffer, pair.now)
    buffer.clear()
    pair.settle()
    assert pair.events(pair.secondary)[-1] == (Message, ECHO, b"kept")


def test_send_refuses_what_it_cannot_deliver():
    primary = connected(primary=Primary(max_queued=2)).primary
    for endpoint in (0, 91):
        with pytest.raises(CpcUsageError, match="not connected"):
            primary.send(endpoint, b"x", 0)
    with pytest.raises(CpcUsageError, match="257 bytes"):
        primary.send(ECHO, bytes(257), 0)
    primary.send(ECHO, b"1", 0)
    primary.send(ECHO, b"2", 0)
    with pytest.raises(CpcQueueFull):
        primary.send(ECHO, b"3", 0)


def test_duplicate_is_acknowledged_and_a_gap_is_rejected():
    pair = connected()
    stream = encode_frame(ECHO, 0x00, b"one") * 2 + encode_frame(ECHO, 0x20, b"three")
    assert typed(pair.secondary.receive(stream, pair.now)) == [(Message, ECHO, b"one")]
    assert frames_from(pair.secondary) == [(ECHO, 0x81, b"")] * 2 + [(ECHO, 0x91, b"\x02")]
