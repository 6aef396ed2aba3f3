"""The codes that let a controller commission a node: 11 or 21 digits, or the text of a QR code."""

from collections.abc import Mapping
from random import Random
from typing import NamedTuple

from .errors import MatterError

MAX_PASSCODE = 99_999_998
DISCRIMINATOR_BITS = 12
ON_NETWORK = 0x04

_TOO_EASY = (*range(11_111_111, MAX_PASSCODE, 11_111_111), 12_345_678, 87_654_321)
_QR_PREFIX = "MT:"
_MAX_TEXT = 4296  # What the largest QR code holds.
_BASE_38 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ-."
_BYTES_IN_CHARACTERS = {5: 3, 4: 2, 2: 1}
# Version, vendor, product, flow, ways to discover, discriminator, passcode and padding.
_QR_WIDTHS = (3, 16, 16, 2, 8, 12, 27, 4)
_QR_BYTES = 11
_HAS_PRODUCT = 4  # In a manual code's first digit.
_SEPARATORS = "-\N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}."
_VERHOEFF_STEP = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)


class BadSetupCode(MatterError):
    """Its text never repeats the code."""


class SetupCode(NamedTuple):
    passcode: int
    discriminator: int
    short: bool = False  # A manual code holds only the upper 4 of the discriminator's 12 bits.
    vendor: int = 0  # Zero if the code does not say, as is `product`.
    product: int = 0
    custom_flow: int = 0
    discovery: int = ON_NETWORK

    def __repr__(self) -> str:
        return f"<SetupCode for discriminator {self.discriminator}>"

    def matches(self, text: Mapping[str, str]) -> bool:
        """Whether a commissionable record's TXT keys are those of this node, ready to pair."""
        seen = text.get("D", "")
        if not (seen.isascii() and seen.isdigit() and len(seen) <= 4) or text.get("CM") == "0":
            return False
        ignored = 8 if self.short else 0
        return int(seen) >> ignored == self.discriminator >> ignored


def is_allowed(passcode: int) -> bool:
    return 1 <= passcode <= MAX_PASSCODE and passcode not in _TOO_EASY


def random_passcode(random: Random) -> int:
    while not is_allowed(passcode := random.randint(1, MAX_PASSCODE)):
        pass
    return passcode


def random_code(random: Random, vendor: int = 0, product: int = 0) -> SetupCode:
    passcode = random_passcode(random)
    return SetupCode(passcode, random.getrandbits(DISCRIMINATOR_BITS), False, vendor, product)


def parse(text: str) -> SetupCode:
    """Either form, as people type it: in any letter case, with spaces, and dashes among digits."""
    if len(text) > _MAX_TEXT:
        raise BadSetupCode("This is too long for a setup code.")
    text = "".join(text.split())
    if text[: len(_QR_PREFIX)].upper() == _QR_PREFIX:
        code = _parse_qr(text[len(_QR_PREFIX) :])
    else:
        code = _parse_manual("".join(each for each in text if each not in _SEPARATORS))
    _check(code)
    return code


def manual(code: SetupCode) -> str:
    """It has 21 digits only if the vendor has its own way to commission the product."""
    _check(code)
    first = code.discriminator >> 10 | (_HAS_PRODUCT if code.custom_flow else 0)
    second = (code.discriminator >> 8 & 3) << 14 | code.passcode & 0x3FFF
    digits = f"{first}{second:05}{code.passcode >> 14:04}"
    if code.custom_flow:
        digits += f"{code.vendor:05}{code.product:05}"
    return digits + _check_digit(digits)


def qr(code: SetupCode) -> str:
    _check(code)
    if code.short:
        raise BadSetupCode("A manual code holds too little to make a QR code from.")
    fields = (code.vendor, code.product, code.custom_flow, code.discovery, code.discriminator)
    bits = 0
    for value, width in reversed(
        list(zip((0, *fields, code.passcode, 0), _QR_WIDTHS, strict=True))
    ):
        bits = bits << width | value
    characters = []
    for length in (5, 5, 5, 4):
        bits, chunk = divmod(bits, 1 << 24)
        characters += [_BASE_38[chunk // 38**place % 38] for place in range(length)]
    return _QR_PREFIX + "".join(characters)


def _check(code: SetupCode) -> None:
    if not is_allowed(code.passcode):
        raise BadSetupCode("The setup code holds a passcode that Matter forbids.")
    if code.discriminator >> DISCRIMINATOR_BITS or (code.vendor | code.product) >> 16:
        raise BadSetupCode("The setup code's discriminator, vendor or product is out of range.")


def _parse_manual(digits: str) -> SetupCode:
    if not (digits.isascii() and digits.isdigit()):
        raise BadSetupCode(f"A setup code has 11 or 21 digits, or starts with {_QR_PREFIX!r}.")
    if len(digits) not in (11, 21):
        hint = " A passcode alone is not enough." if len(digits) == 8 else ""
        raise BadSetupCode(f"A setup code has 11 or 21 digits, not {len(digits)}.{hint}")
    if _check_digit(digits[:-1]) != digits[-1]:
        raise BadSetupCode("The setup code's check digit does not fit: a digit is mistyped.")
    first, second = int(digits[0]), int(digits[1:6])
    if first >= 8:
        raise BadSetupCode("The setup code is of a later version than this hub reads.")
    if bool(first & _HAS_PRODUCT) != (len(digits) == 21):
        raise BadSetupCode("The setup code's first digit does not fit its length.")
    if second >> 16:
        raise BadSetupCode("The setup code's digits are out of range.")
    passcode = int(digits[6:10]) << 14 | second & 0x3FFF
    code = SetupCode(passcode, (first & 3) << 10 | second >> 14 << 8, short=True)
    if len(digits) == 11:
        return code
    return code._replace(vendor=int(digits[10:15]), product=int(digits[15:20]), custom_flow=2)


def _parse_qr(text: str) -> SetupCode:
    if "*" in text:
        raise BadSetupCode("The QR code is for several devices. Give each part between '*' alone.")
    data = _from_base_38(text)
    if len(data) < _QR_BYTES:
        raise BadSetupCode("The QR code's text is cut short.")
    # What follows the fixed part, such as a serial number, is not needed to pair.
    bits = int.from_bytes(data[:_QR_BYTES], "little")
    fields = []
    for width in _QR_WIDTHS:
        bits, value = divmod(bits, 1 << width)
        fields.append(value)
    version, vendor, product, flow, discovery, discriminator, passcode, padding = fields
    if version:
        raise BadSetupCode("The setup code is of a later version than this hub reads.")
    if padding:
        raise BadSetupCode("The QR code's text is mistyped.")
    return SetupCode(passcode, discriminator, False, vendor, product, flow, discovery)


def _from_base_38(text: str) -> bytes:
    if not text.isascii() or not set(text.upper()) <= set(_BASE_38):
        raise BadSetupCode("A QR code's text has only letters, digits, '-' and '.' after 'MT:'.")
    data = b""
    for start in range(0, len(text), 5):
        chunk = text[start : start + 5].upper()
        value = sum(_BASE_38.index(each) * 38**place for place, each in enumerate(chunk))
        size = _BYTES_IN_CHARACTERS.get(len(chunk))
        if size is None or value >> 8 * size:
            raise BadSetupCode("The QR code's text is mistyped or cut short.")
        data += value.to_bytes(size, "little")
    return data


def _check_digit(digits: str) -> str:
    """Verhoeff's: 0 to 4 are a pentagon's rotations, and 5 to 9 its reflections."""
    total = 0
    for place, character in enumerate(reversed(digits), 1):
        digit = int(character)
        for _ in range(place % 8):
            digit = _VERHOEFF_STEP[digit]
        turn = total + digit if total < 5 else total - digit
        total = turn % 5 + (5 if (total < 5) != (digit < 5) else 0)
    return str(-total % 5 if total < 5 else total)
