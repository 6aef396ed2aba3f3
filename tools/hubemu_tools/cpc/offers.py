"""One endpoint as the bridge offers it: messages pass between the radio and one client.

Each side sets the other's pace. Nothing is kept for a client or a radio that is away, since a
command that arrives minutes late may do harm.
"""

from asyncio import TimerHandle
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from hubemu_cpc import CpcQueueFull, CpcUsageError

from . import endpoints
from .client_ports import ClientPort
from .translators import Translator

if TYPE_CHECKING:
    from .bridge import Bridge

MOST_UNSENT = 32 * 1024
RECONNECT_SECONDS = 0.25
MOST_QUIET_REFUSALS = 12


class Offer:
    def __init__(
        self,
        bridge: "Bridge",
        endpoint: int,
        new_translator: type[Translator],
        open_port: Callable[["Offer"], ClientPort],
    ) -> None:
        self.endpoint = endpoint
        self.name = endpoints.name_of(endpoint)
        self.framing = new_translator.framing_name
        self.is_connected = False
        self.to_radio = self.from_radio = self.dropped = 0
        self._bridge = bridge
        self._loop = bridge.loop
        self._new_translator = new_translator
        self._translator = new_translator()
        self._backlog: deque[bytes] = deque()
        self._is_reading = True
        self._is_receiving = True
        self._is_awaited = True  # It was closed on purpose, and is back in a moment.
        self._has_client_begun = False
        self._was_interrupted = False
        self._refusals = 0
        self._reconnecting: TimerHandle | None = None
        self.port = open_port(self)

    @property
    def has_client(self) -> bool:
        if self.port.wire is None:
            self.port.look_for_client()
        return self.port.wire is not None

    def connect(self) -> None:
        if self._reconnecting is not None:
            self._reconnecting.cancel()
        if self._bridge.primary.is_ready:
            with suppress(CpcUsageError):  # It is shutting down, and `closed` follows.
                self._bridge.primary.connect(self.endpoint, self._bridge.now())
            self._bridge.flush()

    def radio_booted(self) -> None:
        self.connect()

    def closed(self, reason: str) -> None:
        self._refusals += 1
        if self.is_connected or self._refusals == MOST_QUIET_REFUSALS:
            self._bridge.watcher.warn(f"{self.name}: the endpoint closed ({reason}). Reopening it.")
            self.disconnected()
        # Before protocol 5, a radio does not say when it listens again.
        self._reconnecting = self._loop.call_later(RECONNECT_SECONDS, self.connect)

    def connected(self, reset_cause: int) -> None:
        self.is_connected = self._is_receiving = True
        self._is_awaited = False
        self._refusals = 0
        if self._was_interrupted:
            self._translator.radio_back(reset_cause)
        self._was_interrupted = False
        self._move()

    def disconnected(self, is_awaited: bool = False) -> None:
        self._was_interrupted = self._has_client_begun
        self._translator.radio_lost()
        self.is_connected, self._is_awaited = False, is_awaited
        self._drop_backlog()
        self._move()

    def radio_sent(self, message: bytes) -> None:
        has_client = self.has_client
        for frame in self._translator.frames_in(message):
            if frame is None:
                self._drop("the radio sent a damaged message")
                continue
            self.from_radio += 1
            if not (has_client and self._translator.to_client(frame, self._loop.time())):
                self.dropped += 1
            self._move()
            self._bridge.watcher.frame(self.endpoint, False, frame)

    def radio_caught_up(self) -> None:
        self._move()

    def client_came(self) -> None:
        self._is_reading = True
        self._bridge.watcher.news(f"{self.name}: a client came.")
        self._move()

    def client_left(self) -> None:
        self._translator = self._new_translator()
        self._has_client_begun = self._was_interrupted = False
        self._bridge.watcher.news(f"{self.name}: the client left.")
        self._move()

    def client_refused(self) -> None:
        self._bridge.watcher.warn(f"{self.name}: a second client was turned away.")

    def client_sent(self, data: bytes) -> None:
        for message in self._translator.from_client(data, self._loop.time()):
            if message is None:
                self._drop(f"the client sent bytes that are not {self.framing}")
            elif self.is_connected or self._is_awaited:
                self._backlog.append(message)
            else:
                self._was_interrupted = self._has_client_begun = True
                self._drop("the client sent while the radio was away")
        self._move()

    def client_caught_up(self) -> None:
        if not (self._is_reading and self._is_receiving):
            self._loop.call_soon(self._move)

    def close(self) -> None:
        self.port.close()

    def _move(self) -> None:
        """Passes on what can be passed on, and holds back whichever side is ahead."""
        self._send_backlog()
        data = self._translator.data_to_send()
        if (wire := self.port.wire) is not None:
            wire.send(data)
            # A client that reads nothing must not heap up our own answers either.
            may_read = not self._backlog and wire.unsent <= 4 * MOST_UNSENT
            if may_read != self._is_reading:
                self._is_reading = may_read
                wire.listen() if may_read else wire.pause()
        self._pace_radio()

    def _send_backlog(self) -> None:
        primary = self._bridge.primary
        sent = []
        while self._backlog and self.is_connected and primary.is_connected(self.endpoint):
            message = self._backlog[0]
            if not 0 < len(message) <= primary.max_message:
                self._drop(f"the radio takes only messages of 1 to {primary.max_message} bytes")
            else:
                try:
                    primary.send(self.endpoint, message, self._bridge.now())
                except CpcQueueFull:
                    break
                sent.append(message)
            self._backlog.popleft()
        if sent:
            self._bridge.flush()
        for message in sent:
            self._passed_to_radio(message)

    def _passed_to_radio(self, message: bytes) -> None:
        self.to_radio += 1
        self._has_client_begun = self.port.wire is not None
        self._bridge.watcher.frame(self.endpoint, True, message)

    def _is_client_behind(self) -> bool:
        return self.port.wire is not None and self.port.wire.unsent > MOST_UNSENT

    def _pace_radio(self) -> None:
        primary = self._bridge.primary
        is_behind = self._is_client_behind()
        if is_behind == self._is_receiving and primary.is_connected(self.endpoint):
            self._is_receiving = not is_behind
            (primary.pause if is_behind else primary.resume)(self.endpoint)
            self._bridge.flush()

    def _drop_backlog(self) -> None:
        self.dropped += len(self._backlog)
        self._backlog.clear()

    def _drop(self, why: str) -> None:
        self.dropped += 1
        self._bridge.watcher.warn(f"{self.name}: dropped, because {why}.")
