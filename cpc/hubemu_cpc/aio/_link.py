"""A primary driven over a serial line and by the loop's timer."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, Self, TypeVar

from .._errors import CpcError, CpcUsageError
from .._events import (
    BindFailed,
    Cause,
    Closed,
    Connected,
    Event,
    LinkDown,
    Message,
    Offered,
    Ready,
    SecondaryInfo,
    Unbound,
    Writable,
)
from .._frames import MAX_PAYLOAD
from .._primary import Primary
from ._line import SerialLine
from ._stream import Stream

KEEP_ALIVE_US = 1_000_000
RETRY_SECONDS = 2.0

EventT = TypeVar("EventT", bound=Event)


class CpcLinkError(CpcError):
    """The link went down while it was awaited."""

    def __init__(self, down: LinkDown) -> None:
        super().__init__(down.reason)
        self.down = down


class SerialLink:
    """With `recover`, a link that has been up starts over by itself after each `LinkDown`."""

    def __init__(
        self,
        url: str,
        primary: Primary | None = None,
        *,
        baudrate: int = 115200,
        rtscts: bool = False,
        on_event: Callable[[Event], None] | None = None,
        on_bytes: Callable[[bool, bytes], None] | None = None,
        recover: bool = True,
    ) -> None:
        self.primary = primary or Primary(rx_capability=MAX_PAYLOAD, keep_alive_us=KEEP_ALIVE_US)
        self.line = SerialLine(
            url,
            self._receive,
            baudrate=baudrate,
            rtscts=rtscts,
            on_lost=self._lose_port,
            on_reopened=self._start,
            reopen=recover,
        )
        self._on_event = on_event
        self._on_bytes = on_bytes
        self._recovers = recover
        self._retry_delay: float | None = None  # None until the link has been up
        self._retry: asyncio.TimerHandle | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = 0
        self._waiters: dict[asyncio.Future[Any], tuple[type, ...]] = {}
        self._streams: dict[int, Stream] = {}

    async def __aenter__(self) -> Self:
        await self.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @staticmethod
    def now() -> int:
        """The time to give to the primary's calls."""
        return time.monotonic_ns() // 1000

    async def open(self) -> SecondaryInfo:
        """Open the port and start the link. If that fails, the port is closed again."""
        await self.line.open()
        try:
            return await self.restart()
        except BaseException:
            await self.close()
            raise

    async def restart(self) -> SecondaryInfo:
        """Reset the secondary, which ends every endpoint."""
        if not self.line.is_open:
            raise CpcLinkError(LinkDown("the port is not open", Cause.PORT_LOST))
        self._start()
        return (await self.wait_for(Ready)).info

    async def close(self) -> None:
        self._retry_delay = None
        self.primary.stop()
        for timer in (self._timer, self._retry):
            if timer is not None:
                timer.cancel()
        self._timer = self._retry = None
        self._end_all(LinkDown("the link was closed", Cause.PORT_LOST))
        await self.line.close()

    async def connect(self, endpoint: int) -> Stream:
        if (earlier := self._streams.get(endpoint)) and earlier.is_open:
            raise CpcUsageError(f"endpoint {endpoint} is in use")
        self.primary.connect(endpoint, self.now())
        self._streams[endpoint] = stream = Stream(self, endpoint)
        self.flush()
        try:
            await stream.connected()
        except asyncio.CancelledError:
            stream.close()
            raise
        return stream

    async def list_endpoints(self) -> tuple[int, ...]:
        while True:
            self.primary.list_endpoints(self.now())
            self.flush()
            # A restart drops the question, with no `LinkDown`.
            answer: asyncio.Future[Offered | Ready] = self.wait_for(Offered, Ready)
            if isinstance(event := await answer, Offered):
                return event.endpoints

    def wait_for(self, *types: type[EventT]) -> asyncio.Future[EventT]:
        """The next event of one of these types, or `CpcLinkError` if a `LinkDown` comes first."""
        future: asyncio.Future[EventT] = asyncio.get_running_loop().create_future()
        self._waiters[future] = types
        future.add_done_callback(self._waiters.pop)
        return future

    def flush(self) -> None:
        """Send what the primary has to say, and set its timer. Call it after using `primary`."""
        if data := self.primary.data_to_send():
            if self._on_bytes is not None:
                self._on_bytes(True, data)
            self.line.write(data)
        due = self.primary.deadline
        # The deadline moves with each frame. A timer that is early costs less than a new one.
        if due is not None and (self._timer is None or due < self._timer_due):
            if self._timer is not None:
                self._timer.cancel()
            self._timer_due = due
            delay = (due - self.now()) / 1e6
            self._timer = asyncio.get_running_loop().call_later(delay, self._expire)

    def _start(self) -> None:
        if self._retry is not None:
            self._retry.cancel()
        self._end_streams("the link was restarted")
        if self.line.is_open:
            self.primary.start(self.now())
            self.flush()

    def _receive(self, data: bytes) -> None:
        if self._on_bytes is not None:
            self._on_bytes(False, data)
        self._handle(self.primary.receive(data, self.now()))

    def _expire(self) -> None:
        self._timer = None
        self._handle(self.primary.handle_timer(self.now()))

    def _lose_port(self, reason: str) -> None:
        down = LinkDown(f"the port is gone: {reason}", Cause.PORT_LOST, self.primary.info)
        self.primary.stop()
        self._handle([down])

    def _handle(self, events: list[Event]) -> None:
        for event in events:
            self._note(event)
            try:
                if self._on_event is not None:
                    self._on_event(event)
            except Exception as error:  # The events behind it have been acknowledged too.
                context = {"message": "Exception in on_event", "exception": error}
                asyncio.get_running_loop().call_exception_handler(context)
        self.flush()

    def _note(self, event: Event) -> None:
        for future, types in self._waiters.items():
            if isinstance(event, types) and not future.done():
                future.set_result(event)
        if isinstance(event, Message | Connected | Writable | Closed):
            stream = self._streams.get(event.endpoint)
            if stream is None or not stream.is_open:
                return
            if isinstance(event, Message):
                stream.deliver(event.data)
            elif isinstance(event, Closed):
                stream.end(event.reason)
            else:
                stream.wake()
        elif isinstance(event, Ready):
            self._retry_delay = 0
            self._end_streams("the link was restarted")  # perhaps by a call on `primary`
        elif isinstance(event, Unbound | BindFailed):
            self._end_streams("the link was stopped")
        elif isinstance(event, LinkDown):
            self._end_all(event)
            self._plan_retry()

    def _plan_retry(self) -> None:
        if self._recovers and self._retry_delay is not None and self.line.is_open:
            if self._retry is not None:
                self._retry.cancel()
            self._retry = asyncio.get_running_loop().call_later(self._retry_delay, self._start)
            self._retry_delay = RETRY_SECONDS

    def _end_all(self, down: LinkDown) -> None:
        self._end_streams(down.reason)
        for future in self._waiters:
            if not future.done():
                future.set_exception(CpcLinkError(down))

    def _end_streams(self, reason: str) -> None:
        for stream in self._streams.values():
            stream.end(reason)
