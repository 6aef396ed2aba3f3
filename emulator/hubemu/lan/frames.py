"""Framing: `01`, a 16-bit length and a body. After the handshake each body is one message."""

import struct

from hubemu.lan.noise import TAG_SIZE, Cipher

_FRAME_HEADER = struct.Struct(">BH")
_MESSAGE_HEADER = struct.Struct(">HH")
_INDICATOR = 1

MAX_FRAME = 0xFFFF
MESSAGE_OVERHEAD = _MESSAGE_HEADER.size + TAG_SIZE
MAX_MESSAGE = MAX_FRAME - MESSAGE_OVERHEAD
WIRE_OVERHEAD = _FRAME_HEADER.size + MESSAGE_OVERHEAD


class FrameError(Exception):
    """The peer broke the framing."""


class BadIndicator(FrameError):
    def __init__(self, indicator: int) -> None:
        super().__init__(f"a frame starts with {indicator:#04x}")
        self.is_plaintext = indicator == 0


class FrameTooLong(FrameError):
    pass


def frame(body: bytes) -> bytes:
    return _FRAME_HEADER.pack(_INDICATOR, len(body)) + body


class FrameReader:
    """Cuts a byte stream into frame bodies."""

    def __init__(self) -> None:
        self._data = b""
        self._at = 0
        self.buffered = 0

    def feed(self, data: bytes) -> None:
        self._data = self._data[self._at :] + data if self.buffered else data
        self._at = 0
        self.buffered += len(data)

    def read(self, limit: int = MAX_FRAME) -> bytes | None:
        """Return the next body, or None until it is whole. A bad header raises at once."""
        if self.buffered < 3:
            return None
        indicator, size = _FRAME_HEADER.unpack_from(self._data, self._at)
        if indicator != _INDICATOR:
            raise BadIndicator(indicator)
        if size > limit:
            raise FrameTooLong(f"a frame has {size} bytes, over the limit of {limit}")
        if (left := self.buffered - 3 - size) < 0:
            return None
        self.buffered = left
        end = self._at = self._at + 3 + size
        return self._data[end - size : end]


class Channel:
    """Turns messages into encrypted frames and back. Every sealed frame must be sent, in order."""

    def __init__(self, sending: Cipher, receiving: Cipher) -> None:
        self._encrypt = sending.encrypt
        self._decrypt = receiving.decrypt

    def seal(self, type_id: int, body: bytes) -> bytes:
        return frame(self._encrypt(_MESSAGE_HEADER.pack(type_id, len(body)) + body))

    def open(self, frame_body: bytes) -> tuple[int, bytes]:
        plaintext = self._decrypt(frame_body)
        if len(plaintext) < 4:
            raise FrameError("a message has no header")
        type_id, size = _MESSAGE_HEADER.unpack_from(plaintext)
        if size > len(plaintext) - 4:
            raise FrameError("a message is longer than its frame")
        return type_id, plaintext[4 : 4 + size]
