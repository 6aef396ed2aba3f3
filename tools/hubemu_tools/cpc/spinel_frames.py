"""Spinel as a bridge meets it: on any interface, and from a raw radio too."""

from hubemu.thread import spinel

RESET_TO_BOOTLOADER = 3
CHANNEL = 0x21
RESET_STATUSES = range(112, 128)

_FLAG_BITS, _FLAG = 0xC0, 0x80
_INTERFACE_BITS = 0x30


def decode(data: bytes) -> spinel.Frame | None:
    """A multi-PAN radio has up to four interfaces."""
    return spinel.decode(bytes([data[0] & ~_INTERFACE_BITS]) + data[1:]) if data else None


def status_frame(header: int, status: int) -> bytes:
    return bytes([header, spinel.IS, spinel.LAST_STATUS, status])


def tells_of_reset(data: bytes) -> bool:
    is_status = data[1:3] == bytes([spinel.IS, spinel.LAST_STATUS])
    return is_status and len(data) == 4 and data[3] in RESET_STATUSES


def unbatch(message: bytes) -> list[bytes | None]:
    """The frames of a message from the radio, with None for a remainder that is none.

    No length has a header's top bit set, so a frame that comes bare is told from a batch.
    """
    if message and message[0] & _FLAG_BITS == _FLAG:
        return [message]
    frames: list[bytes | None] = []
    at = 0
    while at < len(message):
        start = at + 2
        at = start + int.from_bytes(message[at:start], "big")
        frames.append(message[start:at] if start < at <= len(message) else None)
    return frames
