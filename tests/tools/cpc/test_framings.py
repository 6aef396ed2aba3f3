import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.framing import ash
from hubemu.framing.framings import H4, HdlcLite, LengthPrefixed
from hubemu_tools.cpc.spinel_frames import unbatch

AWKWARD = st.sampled_from(list(b"\x7e\x7d\x11\x13\x18\x1a\xf8\xff\x5e\x5d\0")) | st.integers(0, 255)


def awkward(shortest, longest=40):
    return st.lists(AWKWARD, min_size=shortest, max_size=longest).map(bytes)


HCI = st.one_of(
    awkward(0).map(lambda body: b"\x01\x03\x0c" + bytes([len(body)]) + body),
    st.binary(max_size=400).map(lambda body: b"\x02\x01\x20" + LengthPrefixed.encode(body)),
    awkward(0).map(lambda body: b"\x04\x3e" + bytes([len(body)]) + body),
    awkward(0).map(lambda body: b"\x05\x01\x20" + bytes([len(body), 0x40]) + body),
)
ASH = st.builds(ash.Frame, st.integers(0, 0x7F), awkward(3)) | st.builds(
    ash.Frame, st.integers(0x80, 0xC0), st.just(b"")
)
KINDS = {
    "ash": (ash.Deframer, ash.Frame.encode, ASH),
    "hdlc-lite": (HdlcLite, HdlcLite.encode, awkward(1)),
    "h4": (H4, H4.encode, HCI),
    "length-prefixed": (LengthPrefixed, LengthPrefixed.encode, awkward(0)),
}


def read(reader, data, size):
    return [each for at in range(0, len(data), size) for each in reader.feed(data[at : at + size])]


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data(), size=st.integers(1, 50))
def test_messages_come_through_however_the_bytes_are_cut(kind, data, size):
    reader, encode, messages = KINDS[kind]
    sent = data.draw(st.lists(messages, max_size=3))
    assert read(reader(), b"".join(map(encode, sent)), size) == sent


@pytest.mark.parametrize("kind", ["ash", "hdlc-lite"])
@given(data=st.data(), junk=awkward(0))
def test_a_flag_ends_any_junk(kind, data, junk):
    reader, encode, messages = KINDS[kind]
    message = data.draw(messages)
    assert reader().feed(junk + b"\x7e" + encode(message))[-1] == message


@pytest.mark.parametrize("kind", ["ash", "hdlc-lite"])
def test_no_flipped_bit_gives_another_message(kind):
    reader, encode, _ = KINDS[kind]
    message = ash.Frame(0x25, b"hello") if kind == "ash" else b"hello"
    good = encode(message)
    for bit in range(8 * len(good)):
        damaged = (int.from_bytes(good) ^ 1 << bit).to_bytes(len(good))
        assert not any(reader().feed(damaged))


@pytest.mark.parametrize("kind", ["ash", "hdlc-lite"])
def test_bytes_without_a_flag_are_not_kept(kind):
    reader = KINDS[kind][0]()
    for _ in range(100):
        assert reader.feed(b"a" * 10_000) == []
    assert len(reader._splitter._partial) < 10_000
    assert reader.feed(b"\x7e") == [None]


def test_the_examples_of_the_ash_specification():
    assert ash.Frame(ash.RST).encode().hex() == "c038bc7e"
    assert ash.Frame(ash.RSTACK, b"\x02\x02").encode().hex() == "c102029b7b7e"
    assert ash.Frame(0x25, b"\0\0\0\x02").encode().hex() == "254221a856a6097e"


def test_ash_heeds_its_reserved_bytes():
    good = ash.Frame(0x81).encode()
    assert ash.Deframer().feed(b"junk\x1a" + good) == [ash.Frame(0x81)]
    assert ash.Deframer().feed(b"\xff" + good[:1] + b"\x11\x13" + good[1:]) == [ash.Frame(0x81)]
    assert ash.Deframer().feed(b"\x18" + good) == [None]


def test_h4_skips_what_starts_no_packet():
    assert H4().feed(b"\0\xff\x09\x01\x03\x0c\0") == [None, b"\x01\x03\x0c\0"]


@given(st.lists(awkward(1), max_size=4))
def test_a_batch_of_spinel_frames_is_taken_apart(frames):
    batch = b"".join(len(each).to_bytes(2) + each for each in frames)
    assert unbatch(batch) == frames
    assert unbatch(batch + b"\0\x09cut") == [*frames, None]


def test_a_bare_spinel_frame_is_no_batch():
    assert unbatch(b"\x91\x06\x00\x00") == [b"\x91\x06\x00\x00"]
