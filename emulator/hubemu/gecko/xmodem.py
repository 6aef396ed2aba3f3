"""XMODEM with a CRC: `01 | number | 255 - number | 128 bytes | CRC`."""

from binascii import crc_hqx
from collections.abc import Iterator

START = b"\x01"
END = b"\x04"
ACK = b"\x06"
AGAIN = b"\x15"
CANCEL = b"\x18"
READY = b"C"

DATA_BYTES = 128
BLOCK_BYTES = DATA_BYTES + 5


def encode(number: int, data: bytes) -> bytes:
    number %= 256
    data = data.ljust(DATA_BYTES, b"\xff")
    return START + bytes((number, 255 - number)) + data + crc_hqx(data, 0).to_bytes(2)


def decode(block: bytes) -> tuple[int, bytes] | None:
    """The number and the data, or None if the block is damaged."""
    number, data = block[1], block[3:-2]
    return (number, data) if encode(number, data) == block else None


def blocks_of(file: bytes) -> Iterator[bytes]:
    for number, at in enumerate(range(0, len(file), DATA_BYTES), 1):
        yield encode(number, file[at : at + DATA_BYTES])
