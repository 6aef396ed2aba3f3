"""What ASH and HDLC-lite share: frames end in a flag, and reserved bytes are escaped."""

import re

FLAG = b"\x7e"
ESCAPE = b"\x7d"
XON_XOFF = b"\x11\x13"

_ESCAPED = re.compile(rb"\x7d+([^\x7d]?)")


def stuff(frame: bytes, reserved: bytes) -> bytes:
    """Escapes the escape byte, the flag and each of `reserved`."""
    for byte in ESCAPE + FLAG + reserved:
        if byte in frame:
            frame = frame.replace(bytes([byte]), ESCAPE + bytes([byte ^ 0x20]))
    return frame


def unstuff(stuffed: bytes) -> bytes:
    return _ESCAPED.sub(lambda match: bytes(byte ^ 0x20 for byte in match[1]), stuffed)


class FlagSplitter:
    """Cuts a stream at its flags. Of a run that is longer than `longest`, it keeps the end."""

    def __init__(self, longest: int) -> None:
        self._longest = longest
        self._partial = b""

    def feed(self, data: bytes) -> list[bytes]:
        *runs, partial = (self._partial + data).split(FLAG)
        self._partial = partial[-self._longest :]
        return [run[-self._longest :] for run in runs if run]
