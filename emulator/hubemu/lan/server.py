"""The LAN API's server: accepts clients, and hands them states, events and log lines."""

import contextlib
import socket
from asyncio import AbstractEventLoop, TimerHandle
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from hubemu.lan import messages
from hubemu.lan.backend import Backend, Fields, HungUp, Session
from hubemu.lan.connection import Connection
from hubemu.lan.delay_line import Shaper
from hubemu.lan.endpoint import Endpoint, hang_up, reset
from hubemu.lan.entity_messages import ENTITY_TYPES
from hubemu.lan.handshake import ServerHandshake, check_key
from hubemu.lan.limits import DEFAULT_LIMITS, Limits

__all__ = ["Client", "LanServer", "Limits"]

_EVENT = ENTITY_TYPES["event"].state
_ACCEPT_RETRY_SECONDS = 1.0
_MAX_LOG_CHARACTERS = 8192
_LOG_STYLES = {  # letter and ANSI colour
    1: ("E", "1;31"),
    2: ("W", "0;33"),
    3: ("I", "0;32"),
    4: ("C", "0;35"),
    5: ("D", "0;36"),
    6: ("V", "0;37"),
    7: ("VV", "0;38"),
}


class Client(NamedTuple):
    """`name` is what it called itself in its hello, and `seconds` are real ones."""

    name: str
    address: str
    seconds: float
    calls: int
    follows_states: bool
    follows_logs: bool


class LanServer:
    """Create it and read its counters on any thread. Call its methods on the loop's thread.

    The loop must support `add_reader`: on Windows, use a `SelectorEventLoop`. An exception from
    the backend closes the connection that met it and goes on to the loop's exception handler.
    """

    def __init__(
        self,
        loop: AbstractEventLoop,
        backend: Backend,
        *,
        key: bytes,
        name: str,
        mac: bytes,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        self.connections = 0
        self.state_subscribers = 0
        self.log_subscribers = 0
        self.busy = False  # input has been read, and waits for its connection's next turn
        self.shapers: list[Shaper] = []  # any thread may change it
        # For a subscriber that sets `dump_config`, since none can be connected during a boot.
        self.earlier_log: Callable[[], Iterable[tuple[int, str, str]]] = tuple

        self._loop = loop
        self._backend = backend
        self._name = name
        self._limits = limits
        self._mac = mac
        self.use_key(key)
        self._listener: socket.socket | None = None
        self._sessions: dict[Endpoint, Session] = {}
        self._addresses: dict[Endpoint, str] = {}
        self._changed: dict[int, None] = {}
        self._batch_timer: TimerHandle | None = None
        self._accept_timer: TimerHandle | None = None

    def serve(self, sock: socket.socket) -> None:
        """Start accepting on a listening socket, which the server then owns."""
        if self._listener is not None:
            raise RuntimeError("the server is already listening")
        sock.setblocking(False)
        self._listener = sock
        self._watch(sock)

    def use_key(self, key: bytes) -> None:
        """For the connections that follow."""
        self._new_handshake = partial(
            ServerHandshake, check_key(key), self._name, self._mac, self._limits.handshake_frame
        )

    def clients(self) -> list[Client]:
        now = self._loop.time()
        connections = {each.connection: address for each, address in self._addresses.items()}
        return [
            Client(
                each.client_name,
                address,
                now - each.opened_at,
                each.calls,
                each.wants_states,
                each.log_level > 0,
            )
            for each, address in connections.items()
        ]

    def state_changed(self, key: int) -> None:
        """Send an entity's state with the next batch, as the backend then gives it."""
        if self.state_subscribers:
            self._changed[key] = None
            if self._batch_timer is None:
                self._batch_timer = self._loop.call_later(self._limits.batch_delay, self._batch)

    def event(self, fields: Fields) -> None:
        body = _EVENT.encode(fields)
        for endpoint in list(self._sessions):
            if endpoint.connection.wants_states:
                endpoint.connection.send(_EVENT, body)
                endpoint.flush()

    def log(self, level: int, tag: str, text: str) -> None:
        """Send a line to those who asked for its level, from 1 (error) to 7 (very verbose)."""
        if not self.log_subscribers:
            return
        body = _log_message(level, tag, text)
        for endpoint in list(self._sessions):
            if level <= endpoint.connection.log_level:
                endpoint.connection.send_unless_blocked(messages.LOG_LINE, body)
                endpoint.flush()

    def disconnect_all(self) -> None:
        """Say goodbye to every client and close its session, as at a reboot."""
        with contextlib.ExitStack() as closing:  # closes them all even if one session raises
            for endpoint in self._sessions:
                endpoint.connection.send(messages.DISCONNECT_REQUEST)
                closing.callback(endpoint.close)

    def reset_all(self) -> None:
        """End every connection with no goodbye. What was not yet sent is lost."""
        with contextlib.ExitStack() as closing:
            for endpoint in self._sessions:
                closing.callback(endpoint.close, abruptly=True)

    def close(self) -> None:
        if self._accept_timer:
            self._accept_timer.cancel()
        if self._listener is not None:
            self._loop.remove_reader(self._listener.fileno())
            self._listener.close()
            self._listener = None
        self.disconnect_all()

    def _watch(self, listener: socket.socket) -> None:
        self._loop.add_reader(listener.fileno(), self._accept, listener)

    def _accept(self, listener: socket.socket) -> None:
        try:
            sock, peer = listener.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError:
            # Out of descriptors, say. The listener stays readable, so the loop would spin.
            self._loop.remove_reader(listener.fileno())
            self._accept_timer = self._loop.call_later(_ACCEPT_RETRY_SECONDS, self._watch, listener)
            raise
        sock.setblocking(False)
        session, turn_away = None, hang_up
        try:
            if self.connections < self._limits.connections:
                session = self._backend.open_session()
        except HungUp:
            turn_away = reset
        finally:
            if session is None:
                turn_away(sock)
        if session is not None:
            self._admit(sock, session, f"{peer[0]}:{peer[1]}")

    def _admit(self, sock: socket.socket, session: Session, address: str) -> None:
        with contextlib.suppress(OSError):  # some systems refuse once the peer has reset
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        connection = Connection(
            self._backend,
            session,
            self._new_handshake(),
            name=self._name,
            limits=self._limits,
            now=self._loop.time(),
            on_subscription=self._subscribed,
        )
        endpoint = Endpoint(
            self._loop,
            sock,
            connection,
            shapers=self.shapers,
            on_pause=self._recount,
            on_close=self._release,
        )
        self._sessions[endpoint] = session
        self._addresses[endpoint] = address
        self._recount()

    def _release(self, endpoint: Endpoint) -> None:
        session = self._sessions.pop(endpoint)
        del self._addresses[endpoint]
        try:
            session.close()
        finally:
            self._recount()

    def _subscribed(self) -> None:
        self._recount()
        for connection in [endpoint.connection for endpoint in self._sessions]:
            if connection.wants_earlier_log:
                connection.wants_earlier_log = False
                for line in self.earlier_log():
                    if line[0] <= connection.log_level:
                        connection.send_unless_blocked(messages.LOG_LINE, _log_message(*line))

    def _recount(self) -> None:
        connections = [endpoint.connection for endpoint in self._sessions]
        self.connections = len(connections)
        self.state_subscribers = sum(connection.wants_states for connection in connections)
        self.log_subscribers = sum(connection.log_level > 0 for connection in connections)
        self.busy = any(endpoint.paused for endpoint in self._sessions)
        if self._batch_timer and not self.state_subscribers:
            self._batch_timer.cancel()
            self._batch_timer = None
            self._changed.clear()

    def _batch(self) -> None:
        changed, self._changed = self._changed, {}
        self._batch_timer = None
        for endpoint in list(self._sessions):
            if endpoint.connection.wants_states:
                endpoint.connection.queue_states(changed)
                endpoint.flush()


def _log_message(level: int, tag: str, text: str) -> bytes:
    letter, colour = _LOG_STYLES[level]
    line = f"[{letter}][{tag}]: {text}"[:_MAX_LOG_CHARACTERS]
    coloured = f"\033[{colour}m{line}\033[0m".encode(errors="replace")
    return messages.LOG_LINE.encode({"level": level, "message": coloured})
