import marshal
from random import Random

import cbor2
import pytest

from hubemu.clock import MS, SECOND
from hubemu.matter.transport import NoAnswer
from hubemu.matter.transport.counters import MAX_COUNTER
from hubemu.matter.transport.session_table import MAX_ANSWERED
from hubemu.matter.transport.status_report import BUSY, STATUS_REPORT, decode_status

from .support import ANSWER, ASK, PROTOCOL, Pair, join, plug_in


def test_a_session_follows_its_peer_to_a_new_address():
    pair = Pair()
    moved = pair.wire.port("new")
    moved.on_datagram, pair.hub.send = pair.hub.receive, moved.send
    pair.wire.cut.add("hub")
    assert pair.ask(b"here") == b"here"
    assert pair.far.address == "new"


def test_dropping_fails_the_exchanges_and_sends_nothing():
    pair = Pair()
    dropped = []
    pair.hub.on_dropped.append(dropped.append)
    pair.wire.cut.add("device")

    async def drop_soon():
        await pair.hub.tasks.sleep(MS)
        pair.hub.drop(pair.near)

    pair.hub.tasks.spawn(drop_soon())
    for _ in range(2):
        with pytest.raises(NoAnswer, match="ended"):
            pair.ask(b"")
    assert (dropped, len(pair.wire.sent), pair.clock.now) == ([pair.near], 1, MS)


def test_what_is_sent_on_a_dropped_session_is_not_taken_for_acknowledged():
    pair = Pair()
    pair.hub.drop(pair.near)
    exchange = pair.hub.open(pair.near, PROTOCOL)
    exchange.send(ASK, b"")
    with pytest.raises(NoAnswer):
        pair.run(exchange.acknowledged())


def test_closing_a_session_ends_it_at_the_peer():
    pair = Pair()
    dropped = []
    pair.device.on_dropped.append(dropped.append)
    pair.hub.close_session(pair.near)
    pair.wire.settle()
    assert dropped == [pair.far]
    assert not pair.hub.sessions and not pair.device.sessions


def test_a_retired_session_gets_its_last_answer_across_and_takes_no_more():
    pair = Pair()
    dropped = []
    pair.device.on_dropped.append(dropped.append)

    async def last_words(exchange, message):
        pair.device.retire(exchange.session)
        assert pair.device.save()["secure"]["sessions"] == []
        await pair.echo(exchange, message)

    pair.device.listen(PROTOCOL, ASK, last_words)
    pair.lose(pair.device, 0)

    async def ask_twice():
        with pair.hub.open(pair.near, PROTOCOL) as other:
            with pair.hub.open(pair.near, PROTOCOL) as exchange:
                exchange.send(ASK, b"first")
                other.send(ASK, b"second")
                answer = await exchange.receive()
            with pytest.raises(NoAnswer, match="ended"):
                await other.receive()
        return answer.payload

    assert pair.run(ask_twice()) == b"first"
    assert (pair.asked, dropped) == ([b"first"], [pair.far])
    assert not pair.hub.sessions and not pair.device.sessions


def test_a_full_fabric_loses_its_least_recently_used_session():
    pair = Pair(sessions_per_fabric=2)
    _, other_fabric = join(pair.hub, pair.device, fabric_index=2)
    unused, _ = join(pair.hub, pair.device)
    pair.ask(b"")
    _, newest = join(pair.hub, pair.device)
    pair.wire.settle()
    assert list(pair.device.sessions) == [pair.far, other_fabric, newest]
    assert unused.dropped


def test_a_session_ends_before_its_counter_wraps():
    pair = Pair()
    near, _ = join(pair.hub, pair.device, counter=MAX_COUNTER - 1)
    assert pair.ask(b"last", near) == b"last"
    with pytest.raises(NoAnswer, match="ended"):
        pair.ask(b"too many", near)
    assert pair.asked == [b"last"]


@pytest.mark.parametrize("codec", [marshal, cbor2])
def test_a_copy_goes_on_like_the_original(codec):
    original, copy = Pair(), Pair()
    original.ask(b"before")
    replayed = original.wire.sent[0][2]
    copy.clock.run_until(original.clock.now)
    for name in "hub", "device":
        stack = plug_in(copy.wire, name)
        assert stack.random.getstate() == Random(name).getstate()
        stack.restore(codec.loads(codec.dumps(getattr(original, name).save())))
        stack.random.setstate(getattr(original, name).random.getstate())
        setattr(copy, name, stack)
    copy.device.listen(PROTOCOL, ASK, copy.echo)
    [copy.near] = copy.hub.sessions
    for pair in original, copy:
        pair.wire.sent.clear()
        pair.device.receive("hub", replayed)
        pair.lose(pair.hub, 0)
        pair.ask(b"after")
    assert copy.asked == [b"after"]
    assert (copy.wire.sent, copy.clock.now) == (original.wire.sent, original.clock.now)


def test_a_closed_stack_is_silent():
    pair = Pair()

    async def slowly(exchange, message):
        await pair.device.tasks.sleep(SECOND)
        exchange.send(ANSWER, b"")

    pair.device.listen(PROTOCOL, ASK, slowly)
    pair.device.on_dropped.append(pytest.fail)
    with pair.hub.open(pair.near, PROTOCOL) as exchange:
        exchange.send(ASK, b"")
    pair.clock.run_until(3 * MS)
    pair.device.close()
    pair.wire.settle()
    assert {source for source, _, _ in pair.wire.sent} == {"hub"}


def test_a_message_in_clear_reaches_no_secured_listener():
    pair = Pair()
    with pair.hub.open_unsecured("device") as exchange:
        exchange.protocol = PROTOCOL
        exchange.send(ASK, b"in clear")
        pair.run(exchange.acknowledged())
    assert pair.asked == []


def test_too_many_handshakes_are_told_busy_until_one_has_ended():
    pair = Pair()

    async def slowly(exchange, message):
        await pair.device.tasks.sleep(SECOND)
        exchange.send(ANSWER, b"")

    async def greet():
        with pair.hub.open_unsecured("device") as exchange:
            exchange.send(ASK, b"")
            return await exchange.receive()

    pair.device.listen(0, ASK, slowly, secured=False)
    for _ in range(MAX_ANSWERED):
        pair.hub.tasks.spawn(greet())
    refusal = pair.run(greet())
    assert (refusal.opcode, decode_status(refusal.payload)) == (STATUS_REPORT, BUSY)
    assert pair.run(greet()).opcode == ANSWER


def test_a_late_copy_of_a_greeting_starts_no_second_handshake():
    pair = Pair()
    pair.device.listen(0, ASK, pair.echo, secured=False)
    with pair.hub.open_unsecured("device") as exchange:
        exchange.send(ASK, b"hello")
        pair.run(exchange.acknowledged())
    pair.wire.settle()
    pair.device.receive("hub", pair.wire.sent[0][2])
    assert pair.asked == [b"hello"]
