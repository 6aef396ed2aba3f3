import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.framing import ash
from hubemu.framing.ash import ACK, ERROR, NAK, NOT_READY, RESENT, RST, RSTACK, Frame
from hubemu_tools.cpc.ash_ncp import WINDOW, AshNcp

RESPONSE, CALLBACK = b"\0\x80\x01", b"\0\x90\x01"


def connected():
    ncp = AshNcp()
    ncp.receive(Frame(RST).encode(), 0)
    assert ncp.wants_reset and not ncp.data_to_send()
    ncp.accept_reset()
    assert said(ncp) == [(RSTACK, b"\x02\x0b")]
    return ncp


def said(ncp):
    return ash.Deframer().feed(ncp.data_to_send())


def hear(ncp, control, data=b"", now=0):
    return ncp.receive(Frame(control, data).encode(), now)


def test_it_is_silent_before_a_reset():
    ncp = AshNcp()
    assert hear(ncp, 0, b"abc") == [] and not ncp.send(RESPONSE, 0)
    assert said(ncp) == []


def test_a_copy_is_acknowledged_and_not_delivered():
    ncp = connected()
    assert hear(ncp, 0, b"abc") == [b"abc"]
    assert hear(ncp, RESENT, b"abc") == []
    assert said(ncp) == [(ACK | 1, b"")] * 2


def test_a_gap_gets_one_nak_until_it_is_filled():
    ncp = connected()
    assert hear(ncp, 0x10, b"two") + hear(ncp, 0x20, b"three") + ncp.receive(b"junk~", 0) == []
    assert said(ncp) == [(NAK, b"")]
    assert hear(ncp, RESENT, b"one") + hear(ncp, 0x20, b"three") == [b"one"]
    assert said(ncp) == [(ACK | 1, b""), (NAK | 1, b"")]


def test_a_nak_brings_the_rest_of_the_window_again():
    ncp = connected()
    for number in range(7):
        ncp.send(RESPONSE + bytes([number]), 0)
    assert len(said(ncp)) == WINDOW
    hear(ncp, NAK | 3)
    controls = [0x30 | RESENT, 0x40 | RESENT, 0x50, 0x60]
    assert said(ncp) == [(each, RESPONSE + bytes([each >> 4])) for each in controls]


def test_an_ack_for_what_was_never_sent_confirms_nothing():
    ncp = connected()
    ncp.send(RESPONSE, 0)
    hear(ncp, ACK | 4)
    assert ncp.queued == 1 and said(ncp)[-1] == (NAK, b"")


def test_a_host_that_is_not_ready_gets_responses_and_no_callbacks():
    ncp = connected()
    hear(ncp, ACK | NOT_READY)
    ncp.send(CALLBACK, 0)
    ncp.send(RESPONSE, 0)
    assert said(ncp) == [(0x00, RESPONSE)]
    ncp.handle_timer(ncp.deadline)
    assert said(ncp) == [(0x10, CALLBACK)]


def test_a_host_that_never_acknowledges_gets_an_error_until_it_resets():
    ncp = connected()
    ncp.send(RESPONSE, 0)
    times = []
    while ncp.deadline is not None:
        times.append(ncp.deadline)
        said(ncp)
        ncp.handle_timer(ncp.deadline)
    assert times == pytest.approx([1.6, 4.8, 8.0, 11.2, 14.4])
    assert hear(ncp, 0, b"abc") == []
    assert said(ncp) == [(ERROR, b"\x02\x51")] * 2
    hear(ncp, RST)
    ncp.accept_reset()
    assert hear(ncp, 0, b"abc") == [b"abc"]


@given(st.lists(st.booleans(), max_size=40), st.integers(1, 30))
def test_two_ends_deliver_once_and_in_order_over_a_line_that_damages(fates, count):
    ends = (connected(), connected())  # Once connected, the protocol is the same both ways.
    messages = [RESPONSE + bytes([number]) for number in range(count)]
    for end in ends:
        for message in messages:
            end.send(message, 0)
    fates, got, now = iter(fates), ([], []), 0
    while all(end.is_connected for end in ends) and any(end.queued for end in ends):
        outputs = [said(end) for end in ends]
        for frames, other, delivered in zip(outputs, ends[::-1], got, strict=True):
            for frame in frames:
                delivered += other.receive(b"x" * next(fates, False) + frame.encode(), now)
        if not any(outputs):
            now = min(end.deadline for end in ends if end.deadline)
            for end in ends:
                end.handle_timer(now)
    for delivered in got:
        assert delivered == messages[: len(delivered)]
        assert len(delivered) == count or any(end.error for end in ends)


@given(st.lists(st.builds(Frame, st.integers(0, 255), st.sampled_from([b"", b"ab", b"abc"]))))
def test_a_reset_mends_whatever_came_before(frames):
    ncp = connected()
    for frame in frames:
        ncp.send(CALLBACK, 0)
        ncp.receive(frame.encode(), 0)
    hear(ncp, RST)
    ncp.accept_reset()
    assert hear(ncp, 0, b"abc") == [b"abc"]
    assert [frame.control for frame in said(ncp)] == [RSTACK, ACK | 1]
