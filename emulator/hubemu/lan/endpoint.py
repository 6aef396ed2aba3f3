"""Joins one accepted socket to its `Connection` and to the event loop.

The socket is watched directly. An asyncio transport would take a task to set up and a later loop
pass to close, and a hub must be able to reboot or stop between two lines of a test.
"""

import contextlib
import socket
import struct
import sys
from asyncio import AbstractEventLoop, Handle
from collections.abc import Callable, Sequence

from hubemu.lan.connection import Connection
from hubemu.lan.delay_line import DelayLine, Shaper

_READ_SIZE = 16384
_NO_LINGER = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)


def hang_up(sock: socket.socket) -> None:
    """Close so that the peer sees the end of the stream. Unread input would make it a reset."""
    with sock, contextlib.suppress(OSError):
        sock.shutdown(socket.SHUT_WR)
        sock.recv(4 * _READ_SIZE)


def reset(sock: socket.socket) -> None:
    """Close so that the peer sees a reset."""
    with sock, contextlib.suppress(OSError):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)


class Endpoint:
    def __init__(
        self,
        loop: AbstractEventLoop,
        sock: socket.socket,
        connection: Connection,
        *,
        shapers: Sequence[Shaper],
        on_pause: Callable[[], None],
        on_close: Callable[["Endpoint"], None],
    ) -> None:
        self.connection = connection
        self.paused = False
        self._loop = loop
        self._socket = sock
        self._fd = sock.fileno()
        self._shapers = shapers
        self._line = DelayLine(loop, sock, self._on_room)
        self._on_pause = on_pause
        self._on_close = on_close
        self._closed = False
        self._next_turn: Handle | None = None
        self._timer = loop.call_at(connection.check_time(loop.time()), self._check_time)
        loop.add_reader(self._fd, self._readable)

    def flush(self) -> None:
        """Write what the connection has to say, and arrange for whatever it needs next."""
        connection = self.connection
        if connection.finished:
            self.close()
            return
        if connection.has_backlog != self.paused:
            self._set_paused(connection.has_backlog)
        if connection.output and not connection.blocked:
            self._write()
            self._await_room()
        if self._next_turn is None and not self._closed and (self.paused or connection.has_batch):
            self._next_turn = self._loop.call_soon(self._resume)

    def close(self, abruptly: bool = False) -> None:
        if self._closed:
            return
        self._closed = self.connection.finished = True
        self._loop.remove_reader(self._fd)
        self._loop.remove_writer(self._fd)
        self._timer.cancel()
        if self._next_turn:
            self._next_turn.cancel()
        unsent = self._line.close() + self.connection.output
        try:
            # First, so that a client that sees the end also finds its slot free.
            self._on_close(self)
        finally:
            if abruptly:
                reset(self._socket)
            else:
                with contextlib.suppress(OSError):
                    self._socket.send(unsent)
                hang_up(self._socket)

    def _readable(self) -> None:
        try:
            data = self._socket.recv(_READ_SIZE)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self.connection.receive(data)
            self._take_turn()
        else:
            self.close()

    def _writable(self) -> None:
        self._write()
        if not self.connection.blocked and not self._closed:
            self._loop.remove_writer(self._fd)
            self.flush()

    def _await_room(self) -> None:
        if self.connection.blocked and not self._line.held and not self._closed:
            self._loop.add_writer(self._fd, self._writable)

    def _on_room(self) -> None:
        if self.connection.blocked:
            self._write()
            self._await_room()
            self.flush()

    def _resume(self) -> None:
        self._next_turn = None
        self._take_turn()

    def _take_turn(self) -> None:
        try:
            self.connection.take_turn(self._loop.time())
        except BaseException:
            self.close()
            raise
        self.flush()

    def _write(self) -> None:
        connection = self.connection
        if self._line.is_full:
            connection.wrote(0)
            return
        replies, connection.new_replies = connection.new_replies, 0
        if self._shapers or self._line.held:
            shapes = [shaper(replies) for shaper in tuple(self._shapers)]
            self._line.add(bytes(connection.output), shapes)
            connection.wrote(len(connection.output))
            return
        try:
            count = self._socket.send(self.connection.output)
        except BlockingIOError:
            count = 0
        except OSError:
            self.close()
            return
        self.connection.wrote(count)

    def _set_paused(self, paused: bool) -> None:
        self.paused = paused
        if paused:
            self._loop.remove_reader(self._fd)
        else:
            self._loop.add_reader(self._fd, self._readable)
        self._on_pause()

    def _check_time(self) -> None:
        deadline = self.connection.check_time(self._loop.time())
        self._timer = self._loop.call_at(deadline, self._check_time)
        self.flush()
