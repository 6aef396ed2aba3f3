"""Holds a socket's output back, and lets it go late or in pieces, but always in order."""

import socket
from asyncio import AbstractEventLoop, TimerHandle
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

# Beyond this, the connection is blocked as it would be by a full socket.
_MAX_BYTES = 256 * 1024
_RETRY_SECONDS = 0.01


class Shape(NamedTuple):
    """Real seconds before the first byte, the most bytes in a write, and seconds between writes."""

    delay: float = 0.0
    size: int = _MAX_BYTES
    pause: float = 0.0


# Is told how many replies to service calls are among the bytes that it shapes.
Shaper = Callable[[int], Shape]


class DelayLine:
    def __init__(
        self, loop: AbstractEventLoop, sock: socket.socket, on_room: Callable[[], None]
    ) -> None:
        self.held = 0
        self._loop = loop
        self._socket = sock
        self._on_room = on_room
        self._parcels: deque[tuple[float, memoryview, Shape]] = deque()
        self._written = 0  # Of the first parcel.
        self._timer: TimerHandle | None = None

    @property
    def is_full(self) -> bool:
        return self.held >= _MAX_BYTES

    def add(self, data: bytes, shapes: Sequence[Shape]) -> None:
        delays, sizes, pauses = zip(Shape(), *shapes, strict=True)
        shape = Shape(sum(delays), min(sizes), max(pauses))
        self._parcels.append((self._loop.time() + shape.delay, memoryview(data), shape))
        self.held += len(data)
        if self._timer is None:
            self._plan(0)

    def close(self) -> bytes:
        """What it still held."""
        if self._timer is not None:
            self._timer.cancel()
        return b"".join(data for _, data, _ in self._parcels)[self._written :]

    def _plan(self, pause: float) -> None:
        due = max(self._parcels[0][0], self._loop.time() + pause)
        self._timer = self._loop.call_at(due, self._write_piece)

    def _write_piece(self) -> None:
        _, data, shape = self._parcels[0]
        start, pause = self._written, shape.pause
        # Pieces grow from one byte, so that a frame's header is split too.
        size = shape.size if shape.size == _MAX_BYTES else min(start + 1, shape.size)
        try:
            count = self._socket.send(data[start : start + size])
        except BlockingIOError:
            count, pause = 0, _RETRY_SECONDS
        except OSError:
            count = len(data) - start  # The peer has gone, as the socket's reader will find.
        self.held -= count
        self._written += count
        if self._written == len(data):
            self._parcels.popleft()
            self._written = 0
        self._timer = None
        if self._parcels:
            self._plan(pause)
        if not self.is_full:
            self._on_room()
