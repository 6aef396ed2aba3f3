from functools import reduce
from operator import xor

from hypothesis import given
from hypothesis import strategies as st

from hubemu.esp32.checksum import checksum
from hubemu.serial_port import slip

AWKWARD = st.lists(st.sampled_from(b"\xc0\xdb\xdc\xdd\x00a"), max_size=20).map(bytes)


def test_ends_and_escapes_are_escaped():
    assert slip.encode(b"\x01\xc0\xdb\xdc") == bytes.fromhex("c0 01 dbdc dbdd dc c0")


@given(AWKWARD, st.lists(AWKWARD.filter(bool), max_size=5), st.integers(1, 9))
def test_frames_arrive_after_any_noise_however_they_are_cut(noise, frames, step):
    decoder = slip.Decoder(20)
    decoder.feed(noise + slip.END)
    stream = b"".join(map(slip.encode, frames))
    pieces = (stream[start : start + step] for start in range(0, len(stream), step))
    assert [frame for piece in pieces for frame in decoder.feed(piece)] == frames


def test_a_bad_escape_loses_only_its_frame():
    assert slip.Decoder(9).feed(b"\xc0a\xdbb\xc0\xc0c\xdb\xc0\xc0ok\xc0") == [b"ok"]


def test_an_endless_frame_is_not_kept():
    decoder = slip.Decoder(8)
    for _ in range(100):
        assert decoder.feed(b"\xdb\xdc" * 500) == []
    assert len(decoder._partial) < 20
    assert decoder.feed(slip.encode(b"next")) == [b"next"]


@given(st.binary(max_size=70))
def test_the_checksum_is_a_seeded_xor(data):
    assert checksum(data) == reduce(xor, data, 0xEF)
