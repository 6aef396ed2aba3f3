"""The IDs and names of the devices that a Matter node brings."""

from hashlib import sha256

_MAX_NAME_LENGTH = 120
# Controls, and the invisible marks that reorder or break a line.
_UNPRINTABLE = ((0x00, 0x1F), (0x7F, 0x9F), (0x200B, 0x200F), (0x2028, 0x202E), (0x2060, 0x2069))


def clean_name(text: object, suffix: str = "") -> str:
    """A device may say anything. Empty if it gives no name."""
    if not isinstance(text, str):
        return ""
    shown = "".join(
        " " if any(first <= ord(char) <= last for first, last in _UNPRINTABLE) else char
        for char in text[: _MAX_NAME_LENGTH - len(suffix)]
    ).strip(" ")
    return shown + suffix if shown else ""


def derived_id(node_device_id: str, identity: str) -> str:
    return as_uuid(sha256((node_device_id + "/" + identity).encode()).digest(), version=8)


def as_uuid(data: bytes, version: int) -> str:
    octets = bytearray(data[:16])
    octets[6] = octets[6] & 0x0F | version << 4
    octets[8] = octets[8] & 0x3F | 0x80
    digits = bytes(octets).hex()
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))
