"""The framings that mark where a message ends, and do no more.

Each reader takes bytes that are cut anywhere, and gives messages, with None for each damaged one.
"""

from binascii import crc_hqx
from typing import ClassVar

from .stuffing import FLAG, XON_XOFF, FlagSplitter, stuff, unstuff

LONGEST_MESSAGE = 4096

_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_FCS_SIZE = 2
# By type: the size of the header with its type byte, and the bytes and bits of its length field.
_H4_HEADERS = {
    1: (4, 1, 0xFF),
    2: (5, 2, 0xFFFF),
    3: (4, 1, 0xFF),
    4: (3, 1, 0xFF),
    5: (5, 2, 0x3FFF),
}


class Framing:
    name: ClassVar[str]

    @staticmethod
    def encode(message: bytes) -> bytes:
        raise NotImplementedError

    def feed(self, data: bytes) -> list[bytes | None]:
        raise NotImplementedError


class HdlcLite(Framing):
    name = "hdlc-lite"

    def __init__(self) -> None:
        self._splitter = FlagSplitter(2 * (LONGEST_MESSAGE + _FCS_SIZE))

    @staticmethod
    def encode(message: bytes) -> bytes:
        return FLAG + stuff(message + _fcs(message), XON_XOFF + b"\xf8") + FLAG

    def feed(self, data: bytes) -> list[bytes | None]:
        frames = map(unstuff, self._splitter.feed(data))
        parts = ((frame[:-_FCS_SIZE], frame[-_FCS_SIZE:]) for frame in frames)
        return [message if message and fcs == _fcs(message) else None for message, fcs in parts]


class _Counted(Framing):
    """A header says how long each packet is."""

    _PREFIX_SIZE: ClassVar[int]

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[bytes | None]:
        buffer = self._buffer
        buffer += data
        messages: list[bytes | None] = []
        while buffer:
            size = self.packet_size(buffer)
            if size is None:
                del buffer[0]
                if messages[-1:] != [None]:
                    messages.append(None)
            elif size <= len(buffer):
                messages.append(bytes(buffer[self._PREFIX_SIZE : size]))
                del buffer[:size]
            else:
                break
        return messages

    @staticmethod
    def packet_size(start: bytes | bytearray) -> int | None:
        """More than there is, if the header is not all there. None if no packet starts so."""
        raise NotImplementedError


class H4(_Counted):
    name = "h4"
    _PREFIX_SIZE = 0  # CPC carries the type byte too.

    @staticmethod
    def encode(message: bytes) -> bytes:
        return message

    @staticmethod
    def packet_size(start: bytes | bytearray) -> int | None:
        if not start or start[0] not in _H4_HEADERS:
            return None
        header, width, bits = _H4_HEADERS[start[0]]
        return header + (int.from_bytes(start[header - width : header], "little") & bits)


class LengthPrefixed(_Counted):
    name = "length-prefixed"
    _PREFIX_SIZE = 2

    @staticmethod
    def encode(message: bytes) -> bytes:
        return len(message).to_bytes(2, "little") + message

    @staticmethod
    def packet_size(start: bytes | bytearray) -> int | None:
        return 2 + int.from_bytes(start[:2], "little")


def _fcs(message: bytes) -> bytes:
    """CRC-16/X-25 is the mirror image of the one CRC-16 that Python computes in C."""
    crc = crc_hqx(message.translate(_MIRRORED), 0xFFFF) ^ 0xFFFF
    return crc.to_bytes(_FCS_SIZE).translate(_MIRRORED)
