"""Joins the LAN server, which lives on the loop's thread, to the ESP32 behind its gate."""

import socket
import threading
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .errors import HubError
from .esp32.chip import Esp32
from .gate import Gate
from .identity import Identity
from .lan.backend import Fields
from .lan.server import LanServer
from .loop import LoopThread
from .mcp_client import McpClient

_MAX_WAITING_MESSAGES = 4096
# Enough for any burst that a test sends. A client that never stops must not stop time.
_MAX_DRAIN_PASSES = 1000


class _Session:
    def __init__(self, gate: Gate, esp32: Esp32, connection: int) -> None:
        self._gate = gate
        self._esp32 = esp32
        self._connection = connection

    def call(self, service: str, request: bytes) -> bytes:
        with self._gate:
            return self._esp32.mcp_request(self._connection, request)

    def close(self) -> None:
        with self._gate:
            self._esp32.hang_up(self._connection)


class LanPort:
    """The server's backend, the chip's outlet, and the connections of clients in this process."""

    client: McpClient
    _gate: Gate
    _esp32: Esp32

    def __init__(self, loop: LoopThread, identity: Identity) -> None:
        self.server = LanServer(
            loop.loop, self, key=identity.key, name=identity.name, mac=identity.mac
        )
        self._loop = loop
        self.identity = identity
        self._outbound_lock = threading.Lock()
        self._changed: dict[int, None] = {}
        self._messages: deque[Callable[[], None]] = deque(maxlen=_MAX_WAITING_MESSAGES)

    def serve(self, gate: Gate, esp32: Esp32, listener: socket.socket) -> None:
        self._gate = gate
        self.attach(esp32)
        self._loop.post(partial(self.server.serve, listener))

    def attach(self, esp32: Esp32) -> None:
        """Only while no LAN client is connected."""
        self._esp32 = esp32
        self.connect_locally()

    def connect_locally(self) -> None:
        """After each boot."""
        self._raw_connection = self._esp32.new_connection()
        self.client = McpClient(partial(self._exchange, self._esp32.new_connection()))

    def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return self.client.call(tool, arguments)

    def exchange(self, request: bytes) -> bytes:
        with self._gate:
            return self._exchange(self._raw_connection, request)

    def drain(self) -> None:
        """Handle what clients have already sent, so that sending, then moving time, is no race."""
        if self.server.connections and not self._loop.is_current():
            # The first pass reads the sockets only after it has run our call.
            self._loop.call(lambda: None)
            for _ in range(_MAX_DRAIN_PASSES):
                if not self._loop.call(lambda: self.server.busy):
                    break

    def open_session(self) -> _Session | None:
        with self._gate:
            connection = self._esp32.accept()
        return None if connection is None else _Session(self._gate, self._esp32, connection)

    def device_info(self) -> Fields:
        with self._gate:
            return self.identity.device_info() | self._esp32.firmware.device_info()

    def services(self) -> Sequence[str]:
        with self._gate:
            return self._esp32.firmware.services()

    def entities(self) -> Sequence[tuple[str, Fields]]:
        with self._gate:
            return self._esp32.firmware.entities()

    def entity_state(self, key: int) -> tuple[str, Fields] | None:
        with self._gate:
            return self._esp32.firmware.entity_state(key)

    def entity_command(self, entity_type: str, command: Fields) -> None:
        with self._gate:
            self._esp32.firmware.entity_command(entity_type, dict(command))

    def state_changed(self, key: int) -> None:
        if self.server.state_subscribers:
            with self._outbound_lock:
                self._plan_flush()
                self._changed[key] = None

    def event(self, fields: dict[str, Any]) -> None:
        if self.server.state_subscribers:
            self._queue(partial(self.server.event, fields))

    def log(self, level: int, tag: str, text: str) -> None:
        if self.server.log_subscribers:
            self._queue(partial(self.server.log, level, tag, text))

    def _exchange(self, connection: int, request: bytes) -> bytes:
        if not self._esp32.firmware.services():
            raise HubError("This hub's firmware has no alyt_mcp service.")
        return self._esp32.mcp_request(connection, request)

    def _queue(self, send: Callable[[], None]) -> None:
        with self._outbound_lock:
            self._plan_flush()
            self._messages.append(send)

    def _plan_flush(self) -> None:
        if not self._changed and not self._messages:
            self._loop.post(self._flush)

    def _flush(self) -> None:
        with self._outbound_lock:
            changed, self._changed = self._changed, {}
            messages = list(self._messages)
            self._messages.clear()
        for key in changed:
            self.server.state_changed(key)
        for send in messages:
            send()
