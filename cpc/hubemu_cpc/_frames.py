"""Frames: `14 | endpoint | length | control | header CRC | payload | payload CRC`."""

from binascii import crc_hqx
from functools import lru_cache
from struct import Struct

FLAG = 0x14
HEADER_SIZE = 7
CRC_SIZE = 2
TAG_SIZE = 8  # ends the payload of an encrypted frame
MAX_FRAME = 4096
MAX_PAYLOAD = MAX_FRAME - HEADER_SIZE - CRC_SIZE

# Control byte. An I-frame is 0sssPaaa, an S-frame 10tt0aaa and a U-frame 11xxxxxx.
SEQ_SHIFT = 4
SEQ_MASK = 0x07
POLL_FINAL = 0x08
S_ACK = 0x80
S_REJECT = 0x90
S_TYPE_MASK = 0xF0
U_INFORMATION = 0xC0
U_POLL_FINAL = 0xC4
U_RESET_SEQUENCE = 0xF1
U_RESET_SEQUENCE_ACK = 0xCE

REJECT_CHECKSUM = 1
REJECT_SEQUENCE = 2
REJECT_OUT_OF_MEMORY = 3
REJECT_SECURITY = 4
REJECT_UNREACHABLE = 5
REJECT_OTHER = 6

# Above the 16 ms for which USB serial adapters hold bytes back, and below the pause between
# start-up tries, so that a stray header cannot swallow the next try.
MAX_PAUSE_IN_FRAME_US = 50_000

_HEADER = Struct("<BBHBH")
_CHECKED_HEADER = Struct("<BBHB")
_CRC = Struct("<H")

Frame = tuple[int, int, bytes | None]


@lru_cache(maxsize=1024)
def encode_header(endpoint: int, length: int, control: int) -> bytes:
    fields = _CHECKED_HEADER.pack(FLAG, endpoint, length, control)
    return fields + _CRC.pack(crc_hqx(fields, 0))


@lru_cache(maxsize=1024)
def _decode_header(header: bytes) -> tuple[int, int, int] | None:
    _, endpoint, length, control, crc = _HEADER.unpack(header)
    is_possible = length == 0 or CRC_SIZE <= length <= MAX_PAYLOAD + CRC_SIZE
    is_intact = crc == crc_hqx(header[:-CRC_SIZE], 0)
    return (endpoint, length, control) if is_possible and is_intact else None


def encode_frame(endpoint: int, control: int, payload: bytes = b"") -> bytes:
    """Return a frame as it goes on the wire."""
    if not payload:
        return encode_header(endpoint, 0, control)
    header = encode_header(endpoint, len(payload) + CRC_SIZE, control)
    return header + payload + _CRC.pack(crc_hqx(payload, 0))


class Deframer:
    """Finds the frames in a stream of bytes, and skips whatever lies between them."""

    __slots__ = ("_last_heard", "_needed", "_partial")

    def __init__(self) -> None:
        self._partial = bytearray()
        self._needed = 0
        self._last_heard = 0

    def feed(self, data: bytes, now: int) -> list[Frame]:
        """Return `(endpoint, control, payload)` for each frame that `data` completes.

        The payload is None if its CRC is wrong.
        """
        frames: list[Frame] = []
        partial = self._partial
        if partial and data:
            if now - self._last_heard <= MAX_PAUSE_IN_FRAME_US:
                partial += data
                if len(partial) < self._needed:
                    self._last_heard = now
                    return frames
                data = bytes(partial)
            partial.clear()
        if type(data) is not bytes:
            data = bytes(data)

        size = len(data)
        start = data.find(FLAG)
        while start >= 0:
            end = body = start + HEADER_SIZE
            if body <= size:
                fields = _decode_header(data[start:body])
                if fields is None:
                    start = data.find(FLAG, start + 1)
                    continue
                endpoint, length, control = fields
                end += length
            if end > size:
                partial += data[start:]
                self._needed = end - start
                self._last_heard = now
                break
            if end == body:
                frames.append((endpoint, control, b""))
            else:
                payload = data[body : end - CRC_SIZE]
                if crc_hqx(payload, 0) == data[end - 2] | data[end - 1] << 8:
                    frames.append((endpoint, control, payload))
                else:
                    frames.append((endpoint, control, None))
                    # If it lost bytes, it has eaten into the next frame. Look no further back than
                    # that, or a frame that is quoted in its payload would be taken for real.
                    end = max(body, end - HEADER_SIZE + 1)
            if end == size:
                break
            start = data.find(FLAG, end)
        return frames
