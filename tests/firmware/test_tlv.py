import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu_firmware.tlv import MAX_DEPTH, Members, Raw, Signed, Single, TlvError, decode, encode

_U32 = st.integers(0, 2**32 - 1)
TAGS = st.integers(0, 255) | st.tuples(st.none() | _U32, _U32)
_SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(0, 2**64 - 1)
    | st.integers(-(2**63), 2**63 - 1).map(Signed)
    | st.floats(allow_nan=False)
    | st.floats(allow_nan=False, width=32).map(Single)
    | st.text()
    | st.binary(max_size=300)
)


def values(tags=TAGS):
    def containers(inner):
        pairs = st.lists(st.tuples(st.none() | tags, inner))
        return st.lists(inner) | st.dictionaries(tags, inner) | pairs.map(Members)

    return st.recursive(_SCALARS, containers, max_leaves=12)


@given(values())
def test_any_value_comes_back(value):
    assert decode(encode(value)) == value


@given(values(), st.data())
def test_every_cut_or_extended_element_is_refused(value, data):
    encoded = encode(value)
    for damaged in (encoded[: data.draw(st.integers(0, len(encoded) - 1))], encoded + b"\x14"):
        with pytest.raises(TlvError):
            decode(damaged)


@given(st.binary(max_size=40) | st.lists(st.integers(0, 0x38), max_size=40).map(bytes))
def test_any_bytes_are_refused_or_mean_something_stable(data):
    try:
        value = decode(data)
    except TlvError:
        return
    assert encode(decode(encode(value))) == encode(value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("072a00000000000000", 42),
        ("03efffffffffffffff", Signed(-17)),
        ("0f010000000000000061", "a"),
        ("120100000061", b"a"),
        ("15680100000018", {(0, 1): False}),
    ],
)
def test_wider_forms_than_needed_are_read(text, value):
    assert decode(bytes.fromhex(text)) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "exactly one"),
        ("18", "exactly one"),
        ("19", "starts no element"),
        ("15380118", "starts no element"),
        ("240105", "no tag"),
        ("1624010518", "no tag"),
        ("15040518", "need tags"),
        ("1524010524010618", "each its own"),
        ("0c01ff", "UTF-8"),
        ("13ffffffffffffffff00", "too early"),
        ("16" * 5000, "deeper"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(TlvError, match=cause):
        decode(bytes.fromhex(text))


def test_both_directions_have_the_same_depth_limit():
    deepest = decode(b"\x16" * MAX_DEPTH + b"\x18" * MAX_DEPTH)
    assert len(encode(deepest)) == 2 * MAX_DEPTH
    with pytest.raises(TlvError, match="deeper"):
        encode([deepest])


@pytest.mark.parametrize("value", [2**64, Signed(2**63), -(2**63) - 1, {256: 1}, {None: 1}, {1}])
def test_what_tlv_cannot_hold_is_refused(value):
    with pytest.raises(TlvError):
        encode(value)


@pytest.mark.parametrize("value", ["1234\ud800", Single(1e39)])
def test_what_python_cannot_pack_is_refused_and_not_quoted(value):
    with pytest.raises(TlvError) as refusal:
        encode({0: value})
    assert "1234" not in repr(refusal.value)


def test_a_structure_is_written_in_tag_order_and_raw_elements_take_their_tag():
    assert encode({2: Raw(b"\x05\x01\x00"), 1: -1}).hex() == "152001ff2502010018"
