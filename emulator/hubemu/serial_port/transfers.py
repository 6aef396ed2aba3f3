"""A write or a read of flash that takes several frames."""

import hashlib
import zlib

from ..esp32.flash.memory import Flash
from . import protocol


class Refusal(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


class Upload:
    """Never writes, or inflates, more than the `size` that was announced."""

    def __init__(self, flash: Flash, offset: int, size: int, compressed: bool) -> None:
        self.compressed = compressed
        self._flash = flash
        self._offset = offset
        self._end = offset + size
        self._sequence = 0
        self._inflater = zlib.decompressobj()

    def take(self, sequence: int, block: bytes) -> None:
        if sequence == self._sequence - 1:
            return  # Sent again, since our reply was lost.
        if sequence != self._sequence:
            raise Refusal(protocol.INVALID_MESSAGE)
        room = self._end - self._offset
        # The last plain block is padded.
        data = self._inflate(block, room) if self.compressed else block[:room]
        if data:
            self._flash.write(self._offset, data)
        self._offset += len(data)
        self._sequence += 1

    def _inflate(self, block: bytes, room: int) -> bytes:
        if self._inflater.eof:
            raise Refusal(protocol.DEFLATE_ERROR)
        try:
            data = self._inflater.decompress(block, room + 1)
        except zlib.error:
            raise Refusal(protocol.DEFLATE_ERROR) from None
        if len(data) > room:
            self._end = self._offset
            self._inflater = zlib.decompressobj()  # The old one holds the rest of the block.
            raise Refusal(protocol.DEFLATE_ERROR)
        return data


class Download:
    """Bare frames of data, at most a window ahead of the client's running total, then their MD5."""

    def __init__(self, flash: Flash, offset: int, size: int, block: int, window: int) -> None:
        self.finished = False
        self._flash = flash
        self._offset = offset
        self._size = size
        self._block = block
        self._ahead = block * min(window, protocol.READ_WINDOW)
        self._sent = 0
        self._digest = hashlib.md5(usedforsecurity=False)

    def frames_after(self, received: int) -> list[bytes]:
        if received == self._size == self._sent:
            self.finished = True
            return [self._digest.digest()]
        frames = []
        limit = min(self._size, min(received, self._sent) + self._ahead)
        while self._sent < limit:
            size = min(self._block, self._size - self._sent)
            frames.append(self._flash.read(self._offset + self._sent, size))
            self._digest.update(frames[-1])
            self._sent += size
        return frames
