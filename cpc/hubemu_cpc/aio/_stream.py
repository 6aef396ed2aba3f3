"""One endpoint as an object to await, which holds back whichever side is faster."""

import asyncio
from collections import deque
from typing import TYPE_CHECKING

from .._errors import CpcError, CpcQueueFull

if TYPE_CHECKING:
    from ._link import SerialLink

MAX_UNREAD = 256


class CpcClosed(CpcError):
    """The endpoint was refused, or is gone."""

    def __init__(self, endpoint: int, reason: str) -> None:
        super().__init__(f"endpoint {endpoint} is closed: {reason}")
        self.reason = reason


class Stream:
    """One connection of an endpoint. After a `LinkDown`, connect again for a new one."""

    def __init__(self, link: "SerialLink", endpoint: int) -> None:
        self.endpoint = endpoint
        self._link = link
        self._unread: deque[bytes] = deque()
        self._ended: str | None = None
        self._changed = asyncio.Event()

    async def send(self, data: bytes) -> None:
        """Queue a message, once there is room."""
        link = self._link
        while True:
            await self.connected()
            try:
                link.primary.send(self.endpoint, data, link.now())
            except CpcQueueFull:
                await self._change()
            else:
                link.flush()
                return

    async def receive(self) -> bytes:
        """Return the next message. Those that came before the end are still given."""
        while not self._unread:
            self._check_open()
            await self._change()
        if len(self._unread) == MAX_UNREAD // 2 and self._ended is None:
            self._link.primary.resume(self.endpoint)
            self._link.flush()
        return self._unread.popleft()

    async def shutdown(self) -> None:
        """Close once all that was sent has been delivered."""
        await self.connected()
        self._link.primary.shutdown(self.endpoint, self._link.now())
        self._link.flush()
        while self._ended is None:
            await self._change()
        if self._ended != "shut down":
            self._check_open()

    def close(self) -> None:
        """Close at once, dropping what is queued."""
        if self._ended is None:
            self.end("terminated")
            self._link.primary.terminate(self.endpoint, self._link.now())
            self._link.flush()

    @property
    def is_open(self) -> bool:
        return self._ended is None

    async def connected(self) -> None:
        self._check_open()
        while not self._link.primary.is_connected(self.endpoint):
            await self._change()
            self._check_open()

    def deliver(self, data: bytes) -> None:
        self._unread.append(data)
        if len(self._unread) >= MAX_UNREAD:
            self._link.primary.pause(self.endpoint)
        self.wake()

    def end(self, reason: str) -> None:
        self._ended = self._ended or reason
        self.wake()

    def wake(self) -> None:
        self._changed.set()

    def _check_open(self) -> None:
        if self._ended is not None:
            raise CpcClosed(self.endpoint, self._ended)

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()
