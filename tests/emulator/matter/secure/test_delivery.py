from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.clock import MS, SECOND
from hubemu.matter.errors import MatterError
from hubemu.matter.transport import MAX_PAYLOAD, NoAnswer
from hubemu.matter.transport.exchange import MAX_UNREAD
from hubemu.matter.transport.message import RELIABLE, STANDALONE_ACK, encode_body
from hubemu.matter.transport.stack import MAX_EXCHANGES
from hubemu.matter.transport.timing import DEFAULT_TIMING, Timing, advertised_timing

from .support import ANSWER, ASK, PROTOCOL, Pair, read


def test_a_question_takes_three_datagrams_and_no_waiting():
    pair = Pair()
    assert pair.ask(b"secret") == b"secret"
    assert pair.opcodes() == [("hub", ASK), ("device", ANSWER), ("hub", STANDALONE_ACK)]
    assert pair.clock.now == 6 * MS
    assert not any(b"secret" in datagram for _, _, datagram in pair.wire.sent)
    assert not pair.near.exchanges and not pair.far.exchanges


def test_the_largest_payload_fills_a_datagram():
    pair = Pair()
    assert len(pair.ask(bytes(MAX_PAYLOAD))) == MAX_PAYLOAD
    assert max(len(datagram) for _, _, datagram in pair.wire.sent) == 1232
    with pytest.raises(MatterError, match="too many"):
        pair.ask(bytes(MAX_PAYLOAD + 1))


@pytest.mark.parametrize(
    ("silence", "timing", "interval"),
    [
        (0, DEFAULT_TIMING, 300 * MS),
        (5 * SECOND, DEFAULT_TIMING, 500 * MS),
        (5 * SECOND, Timing(idle=4 * SECOND), 4 * SECOND),
    ],
)
def test_a_silent_peer_gets_five_equal_datagrams_at_its_own_pace(silence, timing, interval):
    pair = Pair()
    pair.near.timing = timing._replace(threshold=timing.threshold + (not silence) * SECOND)
    pair.clock.run_until(silence)
    sent = []
    pair.hub.send = lambda address, datagram: sent.append((pair.clock.now, datagram))
    with pytest.raises(NoAnswer):
        pair.ask(b"")
    assert len({datagram for _, datagram in sent}) == 1
    gaps = [b - a for a, b in pairwise([*(time for time, _ in sent), pair.clock.now])]
    for gap, factor in zip(gaps, [1.1, 1.1, 1.76, 2.816, 4.5056], strict=True):
        assert interval * factor <= gap <= interval * factor * 1.25


def test_an_answer_is_awaited_through_the_last_try_of_both_sides():
    pair = Pair()
    pair.near.timing = pair.far.timing = Timing(threshold=0)
    pair.lose(pair.hub, 0, 1, 2, 3)
    pair.lose(pair.device, 1, 2, 3, 4)

    async def slowly(exchange, message):
        await pair.device.tasks.sleep(4 * SECOND)
        exchange.send(ANSWER, b"late")

    pair.device.listen(PROTOCOL, ASK, slowly)
    assert pair.ask(b"") == b"late"
    assert pair.clock.now > 10 * SECOND


def test_a_slow_answer_is_acknowledged_first_and_carries_the_ack_again():
    pair = Pair()

    async def slowly(exchange, message):
        await pair.device.tasks.sleep(250 * MS)
        exchange.send(ANSWER, b"")

    pair.device.listen(PROTOCOL, ASK, slowly)
    pair.ask(b"")
    assert pair.opcodes()[1:3] == [("device", STANDALONE_ACK), ("device", ANSWER)]
    assert [read(pair.near, datagram)[2] for _, _, datagram in pair.wire.sent[1:3]] == [1, 1]


def test_a_repeated_question_is_acknowledged_and_not_carried_out_again():
    pair = Pair()
    pair.ask(b"once")
    question = pair.wire.sent[0][2]
    pair.device.receive("elsewhere", question)
    assert pair.asked == [b"once"]
    _, destination, datagram = pair.wire.sent[-1]
    _, _, ack, message = read(pair.near, datagram)
    assert (destination, ack, message.opcode) == ("hub", 1, STANDALONE_ACK)


def test_a_lost_last_ack_is_made_good_after_the_exchange_has_closed():
    pair = Pair()
    pair.lose(pair.hub, 1)
    pair.ask(b"")
    assert pair.opcodes()[1:] == [("device", ANSWER), ("device", ANSWER), ("hub", STANDALONE_ACK)]


def test_an_answer_that_overtakes_the_ack_is_delivered_and_the_next_message_waits():
    pair = Pair()
    pair.wire.cut.add("device")
    exchange = pair.hub.open(pair.near, PROTOCOL)
    exchange.send(ASK, b"first")

    def from_device(counter, flags, ack, protocol, opcode):
        body = encode_body(flags, exchange.id, ack, protocol, opcode, b"")
        pair.hub.receive("device", pair.far.wrap(counter, body))

    from_device(8, RELIABLE, None, PROTOCOL, ANSWER)
    assert [message.opcode for message in exchange.unread] == [ANSWER]
    exchange.send(ASK, b"second")
    assert len(pair.wire.sent) == 1
    from_device(7, 0, 1, 0, STANDALONE_ACK)
    _, _, ack, message = read(pair.far, pair.wire.sent[-1][2])
    assert (ack, message.payload) == (8, b"second")


def test_a_message_that_nobody_listens_for_is_acknowledged_and_gets_no_answer():
    pair = Pair()

    async def ask():
        with pair.hub.open(pair.near, PROTOCOL) as exchange:
            exchange.send(0x77, b"")
            await exchange.acknowledged()
            await exchange.receive(SECOND)

    with pytest.raises(NoAnswer, match="in time"):
        pair.run(ask())
    assert pair.clock.now == SECOND + 4 * MS


def test_settling_does_not_wait_for_a_background_exchange():
    pair = Pair()
    pair.wire.cut.add("device")
    with pair.hub.open(pair.near, PROTOCOL, background=True) as exchange:
        exchange.send(ASK, b"")
    pair.wire.settle()
    assert pair.clock.now == 0
    pair.clock.run_until(10 * SECOND)
    assert len(pair.wire.sent) == 5


def test_a_burst_of_questions_is_answered_though_it_exceeds_the_bound():
    pair = Pair()
    for number in range(3 * MAX_EXCHANGES):
        pair.hub.tasks.spawn(pair.asking(bytes([number])))
    pair.clock.run_until(2 * MS)
    assert len(pair.far.exchanges) == MAX_EXCHANGES
    assert len(pair.asked) == 3 * MAX_EXCHANGES


def test_an_exchange_beyond_the_bound_is_taken_when_it_is_resent():
    pair = Pair()

    async def slowly(exchange, message):
        await pair.device.tasks.sleep(100 * MS)
        await pair.echo(exchange, message)

    pair.device.listen(PROTOCOL, ASK, slowly)
    for number in range(MAX_EXCHANGES):
        pair.hub.tasks.spawn(pair.asking(bytes([number])))
    pair.lose(pair.hub, *range(1, MAX_EXCHANGES + 1))
    pair.hub.tasks.spawn(pair.asking(b"extra"))
    pair.clock.run_until(300 * MS)
    assert b"extra" not in pair.asked
    pair.wire.settle()
    assert pair.asked.count(b"extra") == 1


def test_a_peer_cannot_pile_up_unread_messages():
    pair = Pair()
    held = []

    async def deaf(exchange, message):
        held.append(exchange)
        await pair.device.tasks.sleep(60 * SECOND)

    async def flood():
        with pair.hub.open(pair.near, PROTOCOL) as exchange:
            for _ in range(20):
                exchange.send(ASK, b"")
            await exchange.acknowledged()

    pair.device.listen(PROTOCOL, ASK, deaf)
    with pytest.raises(NoAnswer):
        pair.run(flood())
    assert len(held[0].unread) == MAX_UNREAD


@given(st.integers(), st.sampled_from([0.2, 0.4]), st.lists(st.integers(1, 4), max_size=3))
def test_each_message_arrives_once_and_in_order_or_its_sender_hears(seed, trouble, lengths):
    pair = Pair(seed, trouble)
    arrived = {stream: [] for stream in range(len(lengths))}
    echoed = {stream: [] for stream in arrived}
    gave_up = set()

    async def take(exchange, message):
        while True:
            stream, number = message.payload
            arrived[stream].append(number)
            exchange.send(ANSWER, bytes([number]))
            if number == lengths[stream] - 1:
                return
            try:
                message = await exchange.receive()
            except NoAnswer:
                gave_up.add(stream)
                return

    async def give(stream):
        with pair.hub.open(pair.near, PROTOCOL) as exchange:
            for number in range(lengths[stream]):
                exchange.send(ANSWER if number else ASK, bytes([stream, number]))
            try:
                await exchange.acknowledged()
                for _ in range(lengths[stream]):
                    echoed[stream] += (await exchange.receive()).payload
            except NoAnswer:
                gave_up.add(stream)

    pair.device.listen(PROTOCOL, ASK, take)
    for stream in arrived:
        pair.hub.tasks.spawn(give(stream))
    pair.wire.settle()
    for stream, length in enumerate(lengths):
        for numbers in arrived[stream], echoed[stream]:
            assert numbers == list(range(len(numbers)))
            assert len(numbers) == length or stream in gave_up
    assert not pair.near.exchanges and not pair.far.exchanges


def test_most_questions_get_through_a_bad_network_and_none_twice():
    pair = Pair(trouble=0.2)
    answered = 0
    for number in range(200):
        try:
            answered += pair.ask(bytes([number])) == bytes([number])
        except NoAnswer:
            continue
    assert answered >= 195
    assert len(set(pair.asked)) == len(pair.asked)


def test_advertised_timing_takes_only_figures_within_the_limits():
    text = {"SII": "5000", "SAI": "3600001", "SAT": "soon"}
    assert advertised_timing(text) == DEFAULT_TIMING._replace(idle=5 * SECOND)
