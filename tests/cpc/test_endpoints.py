import pytest

from hubemu_cpc import (
    Closed,
    Connected,
    CpcUsageError,
    LinkDown,
    Listening,
    Message,
    encode_frame,
)
from hubemu_cpc._system import NOOP, SET, Command
from tests.cpc.helpers import ECHO, Pair, ask, bytewise, clean, connected, cut, noisy


@pytest.fixture(params=["clean", "bytewise", *range(10)])
def pair(request):
    """A connected pair on each kind of line."""
    pair = connected()
    pair.use_line({"clean": clean, "bytewise": bytewise}.get(request.param) or noisy(request.param))
    return pair


def test_refused_until_the_secondary_listens(pair):
    pair.primary.connect(5, pair.now)
    pair.settle()
    pair.secondary.listen(5, pair.now)
    pair.settle()
    pair.primary.connect(5, pair.now)
    pair.primary.connect(5, pair.now)
    pair.settle()
    assert pair.events(pair.primary) == [(Closed, 5, "refused"), (Listening, 5), (Connected, 5)]
    assert pair.events(pair.secondary) == [(Connected, 5)]


@pytest.mark.parametrize("role", ["primary", "secondary"])
def test_terminate_and_connect_again(pair, role):
    end = getattr(pair, role)
    [peer] = set(pair.lines) - {end}
    end.send(ECHO, b"moves the sequence on", pair.now)
    pair.settle()
    pair.events(peer)
    end.terminate(ECHO, pair.now)
    pair.settle()
    assert pair.events(end) == []
    assert pair.events(peer) == [(Closed, ECHO, "terminated")]
    pair.secondary.listen(ECHO, pair.now)
    pair.connect()
    end.send(ECHO, b"again", pair.now)
    pair.settle()
    assert pair.events(peer) == [(Message, ECHO, b"again")]


@pytest.mark.parametrize("roles", [["primary"], ["secondary"], ["primary", "secondary"]])
@pytest.mark.parametrize("counts", [(0, 0), (1, 20), (20, 1)])
def test_shutdown_delivers_both_queues(pair, roles, counts):
    for end, count in zip(pair.lines, counts, strict=True):
        for number in range(count):
            end.send(ECHO, bytes([number]), pair.now)
    for role in roles:
        getattr(pair, role).shutdown(ECHO, pair.now)
        assert not getattr(pair, role).is_connected(ECHO)
    pair.settle()
    for end, count in zip(pair.lines, reversed(counts), strict=True):
        messages = [(Message, ECHO, bytes([number])) for number in range(count)]
        assert pair.events(end) == [*messages, (Closed, ECHO, "shut down")]


def test_data_stands_in_for_the_lost_ack_of_a_connect():
    pair = Pair().start()
    pair.events(pair.secondary)
    pair.primary.connect(ECHO, pair.now)
    pair.transfer(pair.primary)
    pair.transfer(pair.secondary)
    pair.primary.data_to_send()
    assert not pair.secondary.is_connected(ECHO)
    pair.primary.send(ECHO, b"first", pair.now)
    pair.settle()
    assert pair.events(pair.secondary) == [(Connected, ECHO), (Message, ECHO, b"first")]


def test_terminate_while_connecting():
    pair = Pair().start()
    pair.events(pair.primary)
    pair.primary.connect(ECHO, pair.now)
    pair.primary.terminate(ECHO, pair.now)
    pair.settle()
    assert pair.events(pair.primary) == []
    assert pair.events(pair.secondary)[-1] == (Closed, ECHO, "terminated")


def test_old_close_does_not_end_a_new_connection():
    pair = connected()
    pair.secondary.terminate(ECHO, pair.now)
    pair.secondary.listen(ECHO, pair.now)
    pair.primary.terminate(ECHO, pair.now)
    pair.connect()


def test_second_connect_ends_the_first():
    secondary = connected().secondary
    assert ask(secondary, SET, 0x1000 + ECHO, b"\x05").value == b"\x02"
    assert not secondary.is_connected(ECHO)


def test_peer_hears_of_a_failed_endpoint():
    pair = connected()
    pair.lines[pair.secondary] = lambda data: [] if b"doomed" in data else [data]
    pair.secondary.send(ECHO, b"doomed", pair.now)
    pair.settle()
    assert pair.events(pair.secondary) == [(Closed, ECHO, "not acknowledged after 10 resends")]
    assert pair.events(pair.primary) == [(Closed, ECHO, "terminated")]


def test_restart_recovers_from_a_cut_line():
    pair = connected()
    pair.use_line(cut)
    for end in pair.lines:
        end.send(ECHO, b"lost", pair.now)
    pair.settle()
    assert [event[0] for event in pair.events(pair.primary)] == [Closed, LinkDown]
    pair.use_line(clean)
    pair.primary.start(pair.now)
    pair.settle()
    pair.connect()


def with_failed_system_endpoint():
    pair = connected()
    pair.use_line(cut)
    pair.secondary.listen(5, pair.now)
    pair.settle()
    pair.use_line(clean)
    return pair


def test_primary_finds_out_that_endpoint_0_failed_at_the_other_end():
    pair = with_failed_system_endpoint()
    pair.primary.connect(5, pair.now)
    pair.settle()
    [down] = pair.events(pair.primary)
    assert down[:3] == (LinkDown, "endpoint 0 failed: rejected: unreachable", "rejected")


def test_sequence_reset_revives_endpoint_0():
    secondary = with_failed_system_endpoint().secondary
    assert ask(secondary, NOOP) == Command(NOOP, 7)
    assert secondary.is_connected(ECHO)


def test_command_that_is_acknowledged_but_never_answered():
    primary = Pair().start().primary
    primary.connect(ECHO, 0)
    primary.receive(encode_frame(0, 0x81), 0)
    [event] = primary.handle_timer(primary.deadline)
    assert event[:2] == ("endpoint 0 failed: a command got no reply", "silent")
    assert primary.deadline is None


@pytest.mark.parametrize("endpoint", [-1, 0, 256])
def test_endpoint_numbers_are_checked(endpoint):
    pair = connected()
    for call in (pair.primary.connect, pair.primary.terminate, pair.secondary.listen):
        with pytest.raises(CpcUsageError, match="from 1 to 255"):
            call(endpoint, 0)
