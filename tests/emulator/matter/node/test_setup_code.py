from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.matter.setup_code import (
    MAX_PASSCODE,
    BadSetupCode,
    SetupCode,
    is_allowed,
    manual,
    parse,
    qr,
    random_passcode,
)

# The code that the standard's sample devices use.
SAMPLE = SetupCode(20202021, 3840, vendor=0xFFF1, product=0x8001)
ids = st.integers(0, 0xFFFF)
codes = st.builds(
    SetupCode,
    st.integers(1, MAX_PASSCODE).filter(is_allowed),
    st.integers(0, 4095),
    st.just(False),
    ids,
    ids,
    st.integers(0, 2),
    st.integers(0, 255),
)


def test_the_sample_code_is_written_as_on_its_label():
    assert manual(SAMPLE) == "34970112332"
    assert qr(SAMPLE) == "MT:-24J0AFN00KA0648G00"


@pytest.mark.parametrize(
    "typed",
    ["3497-011-2332", " 3497 011 2332\n", "3497\N{EN DASH}011\N{NO-BREAK SPACE}2332"],
)
def test_digits_may_be_grouped(typed):
    assert parse(typed) == SetupCode(20202021, 3840, short=True)


@pytest.mark.parametrize("typed", ["mt:-24j0afn00ka0648g00", " Mt: -24J0 AFN00 KA064 8G00 "])
def test_a_qr_text_may_have_any_case_and_spaces(typed):
    assert parse(typed) == SAMPLE


@given(codes)
def test_each_form_gives_back_what_it_holds(code):
    assert parse(qr(code)) == code
    back = parse(manual(code))
    assert (back.passcode, back.discriminator) == (code.passcode, code.discriminator & 0xF00)
    assert (back.vendor, back.product) == (code[3:5] if code.custom_flow else (0, 0))


@given(codes, st.data())
def test_one_wrong_digit_or_two_swapped_ones_are_caught(code, data):
    right = manual(code)
    at = data.draw(st.integers(0, len(right) - 2))
    changed = right[:at] + data.draw(st.sampled_from("0123456789")) + right[at + 1 :]
    swapped = right[:at] + right[at + 1] + right[at] + right[at + 2 :]
    for wrong in {changed, swapped} - {right}:
        with pytest.raises(BadSetupCode, match="check digit"):
            parse(wrong)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "11 or 21 digits, or starts with 'MT:'"),
        ("3497O112332", "11 or 21 digits, or starts with 'MT:'"),
        ("\N{SUPERSCRIPT TWO}" * 11, "11 or 21 digits, or starts with 'MT:'"),
        ("20202021", "not 8. A passcode alone"),
        ("9" * 5000, "too long"),
        ("MT:-24J0AFN00KA064", "cut short"),
        ("MT:-24J0AFN00KA0648G0", "cut short"),
        ("MT:.....AFN00KA0648G00", "mistyped"),
        ("MT:-24J0AFN00KA0648G0_", "only letters"),
        ("MT:.24J0AFN00KA0648G00", "later version"),
        ("MT:-24J0AFN000000000000", "cut short|forbids"),
        ("MT:-24J0AFN00KA0648G00*-24J0AFN00KA0648G00", "several devices"),
    ],
)
def test_a_mistake_is_named_without_repeating_the_code(text, cause):
    with pytest.raises(BadSetupCode, match=cause) as refusal:
        parse(text)
    assert not text or text[-7:] not in str(refusal.value)


@given(st.text() | st.from_regex(r"[0-9]{11}|[0-9]{21}|MT:[0-9A-Z.-]{0,30}", fullmatch=True))
def test_any_text_gives_a_usable_code_or_a_refusal(text):
    try:
        code = parse(text)
    except BadSetupCode:
        return
    assert parse(manual(code)).passcode == code.passcode


@pytest.mark.parametrize("passcode", [0, 11111111, 88888888, 99999999, 12345678, 87654321, 10**8])
def test_forbidden_passcodes_are_neither_written_nor_drawn(passcode):
    for write in (manual, qr):
        with pytest.raises(BadSetupCode, match="forbids"):
            write(SetupCode(passcode, 0))
    random, draws = Random(), iter([passcode, 7])
    random.randint = lambda low, high: next(draws)
    assert random_passcode(random) == 7


def test_a_short_discriminator_matches_by_its_upper_bits():
    short = parse(manual(SAMPLE))
    assert short.matches({"D": "3841", "CM": "1"})
    assert SAMPLE.matches({"D": "3840", "CM": "2"})
    assert not SAMPLE.matches({"D": "3841", "CM": "1"})
    for text in ({"D": "3839"}, {"D": "3840", "CM": "0"}, {"D": "x"}, {}):
        assert not short.matches(text)


def test_the_passcode_is_not_in_the_repr():
    assert "20202021" not in repr(SAMPLE)
