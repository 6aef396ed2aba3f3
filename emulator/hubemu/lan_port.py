"""Joins the LAN server, which lives on the loop's thread, to the ESP32 behind its gate."""

import socket
import threading
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from .errors import HubError
from .esp32.chip import Esp32
from .esp32.crash import FirmwareCrashed
from .esp32.flash.partitions import FACTORY
from .gate import Gate
from .identity import Identity
from .lan.backend import Fields, HungUp, NoReply
from .lan.ota_service import OTA_SERVICE
from .lan.server import LanServer
from .loop import LoopThread
from .mcp_client import McpClient

if TYPE_CHECKING:
    from .esp32.ota import Updater

_MAX_WAITING_MESSAGES = 4096
# Enough for any burst that a test sends. A client that never stops must not stop time.
_MAX_DRAIN_PASSES = 1000

Serve = Callable[[bytes], bytes]
# Stands between clients and the chip. It passes a request on, or raises `NoReply`.
Meddler = Callable[[Serve, bytes], bytes]


class _Session:
    def __init__(
        self, gate: Gate, serve: Serve, update: Serve, hang_up: Callable[[], None]
    ) -> None:
        self._gate = gate
        self._serve = serve
        self._update = update
        self._hang_up = hang_up

    def call(self, service: str, request: bytes) -> bytes:
        with self._gate:
            try:
                return self._update(request) if service == OTA_SERVICE else self._serve(request)
            except NoReply as error:
                lost = error  # The gate would take it for a failure of the hub.
        raise lost

    def close(self) -> None:
        with self._gate:
            self._hang_up()


class LanPort:
    """The server's backend, the chip's outlet, and the connections of clients in this process."""

    _gate: Gate
    _esp32: Esp32

    def __init__(self, loop: LoopThread, identity: Identity) -> None:
        self.server = LanServer(
            loop.loop, self, key=identity.key, name=identity.name, mac=identity.mac
        )
        self.server.earlier_log = self._earlier_log
        self._loop = loop
        self.identity = identity
        self.meddlers: list[Meddler] = []
        # While there are any, clients are turned away, and the first is told.
        self.on_turned_away: list[Callable[[], None]] = []
        self.on_key_change: Callable[[], None] = lambda: None
        self._keys = [identity.key]
        self._known_to_serve: object = None
        # Resets that the loop has yet to carry out. Until then, the clients are not served.
        self._resets_due = 0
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
        self._updater: Updater | None = None
        esp32.on_boot.append(self._watch_probation)
        self._watch_probation()
        esp32.on_stop += (self.reset_clients, self.connect_locally)
        self.connect_locally()

    def connect_locally(self) -> None:
        """For each boot."""
        self._raw_connection = self._esp32.new_connection()
        self._caller = McpClient(partial(self._call_tool, self._esp32.new_connection()))
        self.client = McpClient(partial(self._ask_quietly, self._esp32.new_connection()))

    def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return self._caller.call(tool, arguments)

    def facts(self) -> dict[str, Any]:
        """The epoch and the time. No LAN fault hits this, and no trace shows it."""
        return self.client.call("alyt.memory", {})

    def exchange(self, request: bytes) -> bytes:
        with self._gate:
            self._require_service()
            try:
                return self._serve(self._raw_connection, request)
            except HungUp:
                self._esp32.hang_up(self._raw_connection)
                raise

    def reset_clients(self) -> None:
        """Inside the gate: drop them all, with no goodbye."""

        def on_loop() -> None:
            # Not the gate: waiting for one busy hub would hold up all the others.
            with self._outbound_lock:
                self._resets_due -= 1
            self.server.use_key(self.identity.key)
            self.server.reset_all()

        with self._outbound_lock:
            self._resets_due += 1
        self._loop.post(on_loop)

    def add_key(self, key: bytes) -> None:
        """Inside the gate. Of those that have not been withdrawn, the latest is in force."""
        self._keys.append(key)
        self._use_latest_key()

    def withdraw_key(self, key: bytes) -> None:
        self._keys.remove(key)
        self._use_latest_key()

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
            if self._esp32.powered:
                return self._accept()
        raise HungUp("The hub has no power.")

    def device_info(self) -> Fields:
        with self._gate:
            return self.identity.device_info() | self._esp32.firmware.device_info()

    def services(self) -> Sequence[str]:
        with self._gate:
            return [*self._esp32.firmware.services(), OTA_SERVICE]

    def entities(self) -> Sequence[tuple[str, Fields]]:
        with self._gate:
            return self._esp32.firmware.entities()

    def entity_state(self, key: int) -> tuple[str, Fields] | None:
        with self._gate:
            return self._esp32.firmware.entity_state(key)

    def entity_command(self, entity_type: str, command: Fields) -> None:
        with self._gate:
            if not self._resets_due:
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

    def _accept(self) -> _Session | None:
        if self.on_turned_away:
            self.on_turned_away[0]()
            return None
        esp32 = self._esp32
        connection = esp32.accept()
        if connection is None:
            return None
        serve = partial(self._serve_client, connection)
        update = partial(self._serve_update, connection)
        return _Session(self._gate, serve, update, partial(self._hang_up, esp32, connection))

    def _hang_up(self, esp32: Esp32, connection: int) -> None:
        if self._updater is not None:
            self._updater.hang_up(connection)
        esp32.hang_up(connection)

    def _load_updater(self) -> "Updater":
        """Most hubs never need one."""
        if self._updater is None:
            from .esp32.ota import Updater

            self._updater = Updater(self._esp32)
            self._esp32.on_stop.append(self._updater.stopped)
        return self._updater

    def _watch_probation(self) -> None:
        running = self._esp32.running
        if running is not None and running.partition.subtype != FACTORY:
            self._load_updater().booted()

    def _serve_update(self, connection: int, request: bytes) -> bytes:
        if self._resets_due:
            raise NoReply("The connection is about to be reset.")
        updater = self._load_updater()
        reply = updater.handle(connection, request)
        if updater.restart_due:
            self._loop.post(self._restart_for_update)  # By then, the reply has been written.
        return reply

    def _restart_for_update(self) -> None:
        if self._updater is not None and self._updater.restart_due:
            self.server.disconnect_all()
            with self._gate:
                self._updater.restart()

    def _earlier_log(self) -> list[tuple[int, str, str]]:
        with self._gate:
            return self._esp32.console.recent_log()

    def _use_latest_key(self) -> None:
        if self.identity.key is not self._keys[-1]:
            self.identity.key = self._keys[-1]
            self.reset_clients()
            self.on_key_change()

    def _require_service(self) -> None:
        """The firmware of each boot is asked once, as it is for a LAN connection."""
        esp32 = self._esp32
        if esp32.running is None or esp32.firmware is not self._known_to_serve:
            esp32.require_power()
            if not esp32.firmware.services():
                raise HubError("This hub's firmware has no alyt_mcp service.")
            self._known_to_serve = esp32.firmware

    def _ask_quietly(self, connection: int, request: bytes) -> bytes:
        self._require_service()
        return self._esp32.firmware.mcp_request(connection, request)

    def _call_tool(self, connection: int, request: bytes) -> bytes:
        """What opens the session is not the user's doing."""
        if request.find(b'"method":"tools/call"') < 0:
            return self._ask_quietly(connection, request)
        self._require_service()
        return self._serve(connection, request)

    def _serve_client(self, connection: int, request: bytes) -> bytes:
        if self._resets_due:
            raise NoReply("The connection is about to be reset.")
        try:
            return self._serve(connection, request)
        except FirmwareCrashed as error:
            # The reset that is due ends the connection, once it has had the traceback.
            raise NoReply(str(error)) from None

    def _serve(self, connection: int, request: bytes) -> bytes:
        if not self.meddlers:
            return self._esp32.mcp_request(connection, request)
        serve: Serve = partial(self._esp32.mcp_request, connection)
        for meddler in self.meddlers:
            serve = partial(meddler, serve)
        return serve(request)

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
