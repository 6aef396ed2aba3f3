import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.matter.transport.counters import MAX_COUNTER, WINDOW, ReplayWindow, UnsecuredWindow
from hubemu.matter.transport.message import Message, decode_body, decode_header
from hubemu.matter.transport.status_report import ESTABLISHED, decode_status

from .support import Pair


def test_extensions_are_skipped():
    header = bytes.fromhex("05 3412 20 04030201 0100000000000000 0200000000000000 0300 aabbcc")
    assert decode_header(header + b"body") == (0x1234, 0x01020304, 1, 2, len(header))
    body = bytes.fromhex("1f 09 0700 f1ff 0200 05000000 0200 aabb") + b"payload"
    assert decode_body(body) == (0x1F, 7, 5, Message(0xFFF10002, 9, b"payload"))


@pytest.mark.parametrize(
    "header",
    [
        pytest.param("10 0100 00 01000000", id="another version"),
        pytest.param("02 0100 00 01000000 0100", id="to a group"),
        pytest.param("03 0100 00 01000000", id="reserved destination"),
        pytest.param("00 0100 01 01000000", id="group session"),
        pytest.param("00 0100 40 01000000", id="control"),
        pytest.param("00 0100 80 01000000", id="privacy"),
        pytest.param("00 0100 20 01000000 ff00", id="extension past the end"),
        pytest.param("00 0100 00 01000000" + "00" * 1193, id="1,233 bytes"),
    ],
)
def test_other_messages_are_dropped(header):
    assert decode_header(bytes.fromhex(header) + bytes(32)) is None


def test_a_failure_is_never_read_as_success():
    assert decode_status(bytes(8)) == ESTABLISHED
    assert decode_status(bytes.fromhex("0100 00000000 0000")) is None
    assert decode_status(bytes.fromhex("0000 02000000 0000")) is None


def test_a_message_does_not_show_its_payload():
    assert "1234" not in repr(Message(1, 8, b"1234"))


@given(st.lists(st.integers(1, 3 * WINDOW)))
def test_the_window_takes_each_recent_counter_once(counters):
    window, taken = ReplayWindow(), {0}
    for counter in counters:
        expected = counter not in taken and counter >= max(taken) - WINDOW
        assert window.is_new(counter) == expected
        if expected:
            window.note(counter)
            taken.add(counter)


def test_counters_in_clear_may_wrap_or_start_again():
    window = UnsecuredWindow()
    for counter in MAX_COUNTER - 1, 1, MAX_COUNTER, 0:
        assert window.is_new(counter)
        window.note(counter)
    assert not any(map(window.is_new, [MAX_COUNTER - 1, MAX_COUNTER, 0, 1]))
    window.note(5000)
    assert window.is_new(1)


@given(st.integers(0), st.integers(1, 255))
def test_a_changed_byte_makes_a_message_worthless(position, change):
    pair = Pair()
    pair.wire.cut.add("device")
    pair.hub.tasks.spawn(pair.asking(b"open the door"))
    datagram = bytearray(pair.wire.sent[0][2])
    datagram[position % len(datagram)] ^= change
    pair.device.receive("elsewhere", bytes(datagram))
    assert (pair.asked, len(pair.wire.sent), pair.far.address) == ([], 1, "hub")


@given(st.lists(st.tuples(st.sampled_from(["bare", "in clear", "sealed"]), st.binary(max_size=24))))
def test_no_bytes_upset_a_stack(datagrams):
    pair = Pair()
    for sort, data in datagrams:
        if sort == "in clear":
            data = bytes.fromhex("04 0000 00") + bytes(12) + data
        elif sort == "sealed":
            data = pair.near.wrap(pair.near.next_counter(), data)
        pair.device.receive("hub", data)
    assert pair.ask(b"still there") == b"still there"
