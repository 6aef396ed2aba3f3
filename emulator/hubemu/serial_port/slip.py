"""SLIP, the framing of the serial loader."""

END = b"\xc0"

_ESCAPE = b"\xdb"
_ESCAPED_END = b"\xdb\xdc"
_ESCAPED_ESCAPE = b"\xdb\xdd"


def encode(frame: bytes) -> bytes:
    return END + frame.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(END, _ESCAPED_END) + END


def unescape(body: bytes) -> bytes | None:
    """What stood between two ends, or None if it has a bad escape."""
    if body.count(_ESCAPE) != body.count(_ESCAPED_END) + body.count(_ESCAPED_ESCAPE):
        return None
    return body.replace(_ESCAPED_END, END).replace(_ESCAPED_ESCAPE, _ESCAPE)


class Decoder:
    """Any run of bytes before an end is a frame, so half a frame never spoils the next one."""

    def __init__(self, longest: int) -> None:
        self._longest = longest
        self._partial = b""

    def feed(self, data: bytes) -> list[bytes]:
        """Leaves out frames that are empty, too long or badly escaped."""
        *bodies, rest = (self._partial + data).split(END)
        # Enough to stay too long, even if each byte was escaped.
        self._partial = rest[: 2 * self._longest + 1]
        frames = (unescape(body) for body in bodies)
        return [frame for frame in frames if frame and len(frame) <= self._longest]
