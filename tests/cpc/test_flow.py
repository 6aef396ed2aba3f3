"""Back-pressure, and noticing a line that has died."""

import pytest

from hubemu_cpc import Cause, Closed, CpcQueueFull, LinkDown, Primary, Writable
from tests.cpc.helpers import ECHO, KEY, Pair, connected, cut, encrypted

SECOND = 1_000_000


def run_for(pair, seconds):
    end = pair.now + seconds * SECOND
    while pair.now < end and pair.step():
        pass


@pytest.mark.parametrize("make", [Pair, encrypted])
@pytest.mark.parametrize("role", ["primary", "secondary"])
def test_a_paused_endpoint_holds_its_sender_back_and_no_other(role, make):
    pair = make(endpoints=(5, ECHO)).start().connect()
    receiver = getattr(pair, role)
    sender = pair.secondary if role == "primary" else pair.primary
    messages = [b"%d" % number for number in range(20)]
    receiver.pause(ECHO)
    for message in messages:
        sender.send(ECHO, message, pair.now)
        sender.send(5, message, pair.now)
    run_for(pair, 45)
    assert (pair.messages(receiver, 5), pair.messages(receiver, ECHO)) == (messages, [])
    pair.transfer(sender)
    resumed = pair.now
    receiver.resume(ECHO)
    pair.settle()
    assert pair.messages(receiver, ECHO) == messages
    assert pair.now - resumed < 50_000


def test_an_endless_pause_closes_the_endpoint():
    pair = connected()
    pair.secondary.pause(ECHO)
    pair.primary.send(ECHO, b"x", pair.now)
    pair.settle()
    assert pair.events(pair.primary) == [(Closed, ECHO, "not acknowledged after 20 resends")]
    assert 60 * SECOND < pair.now < 90 * SECOND


def test_a_full_queue_says_when_it_has_room():
    pair = connected(primary=Primary(max_queued=4))
    with pytest.raises(CpcQueueFull):
        for _ in range(5):
            pair.primary.send(ECHO, b"x", pair.now)
    while not (events := pair.events(pair.primary)):
        pair.step()
    assert (events, pair.primary.queued(ECHO)) == ([(Writable, ECHO)], 2)


@pytest.mark.parametrize("is_encrypted", [False, True])
def test_keep_alive_finds_a_line_that_dies_while_idle(is_encrypted):
    secondary = encrypted(rekey_after=16).secondary if is_encrypted else None
    primary = Primary(keys=[KEY] * is_encrypted, keep_alive_us=SECOND, rekey_after=16)
    pair = Pair(primary=primary, secondary=secondary)
    pair.secondary.boot(0)
    primary.start(0)
    run_for(pair, 60)
    assert (len(pair.events(primary)), primary.is_ready) == (1, True)
    pair.use_line(cut)
    died = pair.now
    while not (events := pair.events(primary)):
        pair.step()
    assert (events[0][0], events[0][2]) == (LinkDown, Cause.SILENT)
    assert pair.now - died <= 7 * SECOND
    assert primary.deadline is None
