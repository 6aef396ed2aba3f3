"""The four frames that open a connection, from either side.

    client: hello (usually empty)       server: 01 name 00 MAC 00
    client: 00 and Noise message 1      server: 00 and Noise message 2

In place of either of its frames the server may send a refusal, 01 and a text, and close.
"""

import binascii

from hubemu.errors import HubError
from hubemu.lan.frames import BadIndicator, Channel, FrameReader, FrameTooLong, frame
from hubemu.lan.noise import KEY_SIZE, BadTag, Handshake, NoiseError

WRONG_KEY = "Handshake MAC failure"  # clients match this text exactly


class BadKey(HubError):
    """A LAN key is malformed."""


class Refusal(Exception):
    """The server will not finish the handshake. The text is the one on the wire."""

    def to_frame(self) -> bytes:
        return frame(b"\1" + str(self).encode())


def check_key(key: bytes) -> bytes:
    if len(key) != KEY_SIZE:
        raise BadKey(f"the LAN key must be {KEY_SIZE} bytes in base64 (44 characters)")
    if not any(key):
        raise BadKey("the LAN key must not be all zeros, which is reserved")
    return key


def decode_key(text: str) -> bytes:
    try:
        key = binascii.a2b_base64(text.strip(), strict_mode=True)
    except ValueError:
        key = b""
    return check_key(key)


def _prologue(client_hello: bytes) -> bytes:
    return b"NoiseAPIInit" + len(client_hello).to_bytes(2, "big") + client_hello


class ServerHandshake:
    """Call `step` until `channel` is set."""

    def __init__(self, key: bytes, name: str, mac: bytes, frame_limit: int) -> None:
        self._key = key
        self._hello = frame(b"\1%b\0%b\0" % (name.encode(), mac.hex().encode()))
        self._frame_limit = frame_limit
        self._client_hello: bytes | None = None
        self.channel: Channel | None = None

    def step(self, frames: FrameReader) -> bytes | None:
        """Return the answer to the next frame, or None until that is whole. Raises Refusal."""
        try:
            body = frames.read(self._frame_limit)
            return None if body is None else self._answer(body)
        except BadIndicator:
            raise Refusal("Bad indicator byte") from None
        except FrameTooLong:
            raise Refusal("Bad handshake packet len") from None
        except BadTag:
            raise Refusal(WRONG_KEY) from None
        except NoiseError:
            raise Refusal("Handshake error") from None

    def _answer(self, body: bytes) -> bytes:
        if self._client_hello is None:
            self._client_hello = body
            return self._hello
        if not body:
            raise Refusal("Empty handshake message")
        if body[0] != 0:
            raise Refusal("Bad handshake error byte")
        noise = Handshake(self._key, _prologue(self._client_hello), initiator=False)
        noise.read(body[1:])
        answer = frame(b"\0" + noise.write())
        self.channel = Channel(*noise.split())
        return answer


class ClientHandshake:
    """Send `opening`, read past the server's hello, and give its next frame to `finish`."""

    def __init__(self, key: bytes, client_hello: bytes = b"") -> None:
        self._noise = Handshake(key, _prologue(client_hello), initiator=True)
        self.opening = frame(client_hello) + frame(b"\0" + self._noise.write())

    def finish(self, body: bytes) -> Channel:
        if body[:1] != b"\0":
            raise Refusal(body[1:].decode(errors="replace"))
        self._noise.read(body[1:])
        return Channel(*self._noise.split())
