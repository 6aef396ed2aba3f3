import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import radio_trouble
from hubemu_cpc import Cause, encode_frame
from hubemu_tools.cpc.symptoms import LineWatch, SpinelWatch
from tests.tools.cpc.samples import RADIO_HEADER, counted

TRANSMIT = b"\x83\x03\x71" + counted(RADIO_HEADER) + b"\x0f"


@given(st.lists(st.binary(max_size=20), max_size=8), st.integers(1, 40), st.integers(0, 5))
def test_stray_bytes_are_counted_and_no_others(payloads, size, strays):
    frames = (encode_frame(5, number << 4, each) for number, each in enumerate(payloads))
    data = b"?" * strays + b"".join(frames)
    watch = LineWatch()
    for at in range(0, len(data), size):
        watch.take(False, data[at : at + size], 0)
    watch.take(False, encode_frame(12, 0, b"last"), 0)
    assert (watch.frames, watch.resent, watch.stray_bytes) == (len(payloads) + 1, 0, strays)


def test_frames_that_are_sent_again_and_again_mean_lost_acks():
    watch = LineWatch()
    for _ in range(3):
        watch.take(True, encode_frame(5, 0, b"same"), 0)
    assert watch.findings() == []
    watch.take(True, encode_frame(5, 0, b"same"), 0)
    assert watch.findings() == [radio_trouble.lost_acks()]


@pytest.mark.parametrize(
    ("result", "warnings"),
    [
        (b"\x83\x06\0\0\0\0" + counted(b"") + bytes(20), []),
        (b"\x83\x06\0\x11\0\0", []),
        (b"\x83\x06\0\0\0\0" + counted(b""), [radio_trouble.transmit_result(False)]),
        (b"\x84\x06\0\0", [radio_trouble.transmit_result(True)]),
    ],
    ids=["sent", "no ack", "no metadata", "another request's"],
)
def test_a_transmission_needs_its_result(result, warnings):
    watch = SpinelWatch((heard := []).append)
    watch.take(True, TRANSMIT, 0)
    watch.check(4)
    watch.take(False, result, 4)
    watch.check(6)
    watch.check(7)
    assert heard == warnings


@pytest.mark.parametrize(
    "cause", sorted(set(Cause) - {Cause.ALREADY_BOUND, Cause.WRONG_METHOD, Cause.DENIED})
)
def test_each_way_for_a_link_to_fail_has_a_likely_cause(cause):
    words = radio_trouble.link_down("COM3", "what happened (cause 120)", cause)
    assert words.count(". ") >= 1 and "\n" not in words
