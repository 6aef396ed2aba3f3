"""The frames of ASH version 2, which carries EZSP on a plain UART."""

from binascii import crc_hqx
from typing import NamedTuple

from .stuffing import FLAG, XON_XOFF, FlagSplitter, stuff, unstuff

VERSION = 2
CANCEL = b"\x1a"
_SUBSTITUTE = b"\x18"

# Control byte. A DATA frame is 0nnnRaaa, an ACK 100xWaaa and a NAK 101xWaaa.
NUMBER_SHIFT = 4
NUMBER_MASK = 0x07
RESENT = NOT_READY = 0x08
ACK, NAK, RST, RSTACK, ERROR = 0x80, 0xA0, 0xC0, 0xC1, 0xC2

RESET_SOFTWARE = 0x0B
ERROR_ACK_TIMEOUTS = 0x51
ERROR_OF_CHIP = 0x80

SHORTEST_DATA = 3
LONGEST_DATA = 256  # The specification stops at 128, and today's stacks go past it.

_CRC_SIZE = 2
_DATA_SIZES = {RST: 0, RSTACK: 2, ERROR: 2}


def _pseudo_random_bytes() -> bytes:
    sequence = [0x42]
    while len(sequence) < LONGEST_DATA:
        sequence.append(sequence[-1] >> 1 ^ 0xB8 * (sequence[-1] & 1))
    return bytes(sequence)


_MASK = _pseudo_random_bytes()


class Frame(NamedTuple):
    control: int
    data: bytes = b""

    def encode(self) -> bytes:
        body = bytes([self.control]) + (_randomize(self.data) if self.control < ACK else self.data)
        return stuff(body + _crc(body), XON_XOFF + _SUBSTITUTE + CANCEL) + FLAG


class Deframer:
    def __init__(self) -> None:
        # Every byte escaped, and as much again for XON and XOFF.
        self._splitter = FlagSplitter(4 * (1 + LONGEST_DATA + _CRC_SIZE))

    def feed(self, data: bytes) -> list[Frame | None]:
        """Gives None for each damaged frame."""
        runs = (run.rpartition(CANCEL)[2] for run in self._splitter.feed(data))
        frames = (run.translate(None, XON_XOFF) for run in runs)
        # A host sends 0xFF between frames to wake a sleeping radio.
        return [_decode(frame) for each in frames if (frame := each.lstrip(b"\xff"))]


def _decode(stuffed: bytes) -> Frame | None:
    frame = unstuff(stuffed)
    body = frame[:-_CRC_SIZE]
    if _SUBSTITUTE in stuffed or not body or frame[-_CRC_SIZE:] != _crc(body):
        return None
    control, data = body[0], body[1:]
    if control < ACK:
        fits = SHORTEST_DATA <= len(data) <= LONGEST_DATA
        return Frame(control, _randomize(data)) if fits else None
    size = 0 if control < RST else _DATA_SIZES.get(control)
    return Frame(control, data) if len(data) == size else None


def _randomize(data: bytes) -> bytes:
    size = len(data)
    return (int.from_bytes(data) ^ int.from_bytes(_MASK[:size])).to_bytes(size)


def _crc(body: bytes) -> bytes:
    return crc_hqx(body, 0xFFFF).to_bytes(_CRC_SIZE)
