"""As much ASN.1 DER as Matter's certificates need: one-byte tags and definite lengths."""

from ..errors import MatterError

INTEGER = 0x02
BIT_STRING = 0x03
OCTET_STRING = 0x04
OID = 0x06
UTF8_STRING = 0x0C
PRINTABLE_STRING = 0x13
IA5_STRING = 0x16
UTC_TIME = 0x17
GENERALIZED_TIME = 0x18
SEQUENCE = 0x30
SET = 0x31
# Add the number in brackets.
IMPLICIT = 0x80
EXPLICIT = 0xA0

TRUE = b"\x01\x01\xff"

_LONG_TAG = 0x1F
_LONG_LENGTH = 0x80


class DerError(MatterError):
    pass


def element(tag: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    size = len(content)
    if size < _LONG_LENGTH:
        return bytes((tag, size)) + content
    length = size.to_bytes((size.bit_length() + 7) // 8)
    return bytes((tag, _LONG_LENGTH | len(length))) + length + content


def sequence(*parts: bytes) -> bytes:
    return element(SEQUENCE, *parts)


def integer(number: int) -> bytes:
    """Of a number that is not negative."""
    return element(INTEGER, number.to_bytes(number.bit_length() // 8 + 1))


def bit_string(data: bytes, unused_bits: int = 0) -> bytes:
    return element(BIT_STRING, bytes((unused_bits,)), data)


def oid(dotted: str) -> bytes:
    first, second, *rest = map(int, dotted.split("."))
    content = bytearray()
    for arc in 40 * first + second, *rest:
        for shift in range((arc.bit_length() - 1) // 7 * 7, 0, -7):
            content.append(0x80 | arc >> shift & 0x7F)
        content.append(arc & 0x7F)
    return element(OID, bytes(content))


def content(encoded: bytes, tag: int) -> bytes:
    """What is inside the one element that `encoded` holds."""
    start, end = _bounds(encoded, 0)
    if encoded[0] != tag or end != len(encoded):
        raise DerError(f"expected one DER element with tag {tag:#04x}")
    return encoded[start:]


def members(encoded: bytes, tag: int = SEQUENCE, count: int | None = None) -> list[bytes]:
    """The elements inside a constructed one, each whole, as a signature would cover it."""
    inside = content(encoded, tag)
    found, at = [], 0
    while at < len(inside):
        end = _bounds(inside, at)[1]
        found.append(inside[at:end])
        at = end
    if count not in (None, len(found)):
        raise DerError(f"expected {count} DER elements, not {len(found)}")
    return found


def _bounds(data: bytes, at: int) -> tuple[int, int]:
    """Where the content of the element at an offset starts and ends."""
    start = at + 2
    if start > len(data) or data[at] & _LONG_TAG == _LONG_TAG or data[at + 1] == _LONG_LENGTH:
        raise DerError("a DER element has no usable tag and length")
    size = data[at + 1]
    if size > _LONG_LENGTH:
        start += size - _LONG_LENGTH
        size = int.from_bytes(data[at + 2 : start])
    if start + size > len(data):
        raise DerError("a DER element ends too early")
    return start, start + size
