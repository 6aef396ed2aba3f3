from binascii import crc_hqx

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu_cpc import MAX_PAYLOAD, Deframer, encode_frame

PING = (5, 0x12, b"ping")


def header(length):
    fields = b"\x14\x05" + length.to_bytes(2, "little") + b"\x00"
    return fields + crc_hqx(fields, 0).to_bytes(2, "little")


def test_layout():
    frame = encode_frame(0, 0xC4, bytes.fromhex("0200040003000000"))
    assert frame == bytes.fromhex("14000a00c455d3 0200040003000000 db12")


@given(
    st.lists(st.tuples(st.integers(0, 255), st.integers(0, 255), st.binary())), st.integers(1, 40)
)
def test_frames_survive_any_cutting(frames, size):
    stream = b"".join(encode_frame(*frame) for frame in frames)
    deframer = Deframer()
    chunks = [stream[at : at + size] for at in range(0, len(stream), size)]
    assert [frame for chunk in chunks for frame in deframer.feed(chunk, 0)] == frames


@pytest.mark.parametrize(
    "noise", [b"\r", b"\x14", b"\x14" * 50, header(9)[:6], header(1), header(MAX_PAYLOAD + 3)]
)
def test_noise_is_skipped(noise):
    assert Deframer().feed((noise + encode_frame(*PING)) * 2, 0) == [PING, PING]


def test_longest_frame():
    frame = (5, 0, bytes(MAX_PAYLOAD))
    assert Deframer().feed(encode_frame(*frame), 0) == [frame]


def test_bad_payload_is_reported():
    corrupt = encode_frame(*PING).replace(b"ping", b"pong")
    assert Deframer().feed(corrupt + encode_frame(*PING), 0) == [(5, 0x12, None), PING]


def test_stray_long_header_is_dropped_after_a_pause():
    deframer = Deframer()
    assert deframer.feed(header(4000) + encode_frame(*PING), 0) == []
    assert deframer.feed(b"", 40_000) == []
    assert deframer.feed(encode_frame(*PING), 60_000) == [PING]


def test_slow_frame_is_kept_while_its_bytes_keep_coming():
    deframer = Deframer()
    found = [deframer.feed(bytes([b]), at * 40_000) for at, b in enumerate(encode_frame(*PING))]
    assert found[-1] == [PING]


@pytest.mark.parametrize("buffer", [bytearray, memoryview])
def test_payload_is_bytes_whatever_was_fed(buffer):
    [(_, _, payload)] = Deframer().feed(buffer(encode_frame(*PING)), 0)
    assert type(payload) is bytes


@pytest.mark.parametrize("lost", [1, 6])
@pytest.mark.parametrize("cut_at", [20, 28, 29, 30, 35])
def test_a_frame_that_lost_bytes_does_not_take_the_next_with_it(lost, cut_at):
    quoting = encode_frame(5, 0, encode_frame(6, 0x81) + b"and more text")
    stream = quoting[:16] + quoting[16 + lost :] + encode_frame(7, 0, b"next")
    deframer = Deframer()
    frames = deframer.feed(stream[:cut_at], 0) + deframer.feed(stream[cut_at:], 0)
    assert frames == [(5, 0, None), (7, 0, b"next")]
