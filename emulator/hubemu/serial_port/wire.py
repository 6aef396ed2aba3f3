"""One end of the serial port, on the loop's thread. It never blocks: as a UART does, it drops."""

import re
import socket
from asyncio import AbstractEventLoop
from collections.abc import Callable
from contextlib import suppress

# Room for a whole window of a flash read, with each byte escaped.
MOST_UNSENT = 640 * 1024
MOST_UNSENT_TEXT = 64 * 1024
# Text that has waited this long had no reader, and the next one should not take it for news.
STALE_SECONDS = 2.0

_READ_BYTES = 32 * 1024
_HTTP_REQUEST = re.compile(rb"[A-Z]{3,7} /")


class Wire:
    def __init__(self, loop: AbstractEventLoop, descriptor: int) -> None:
        self.on_data: Callable[[bytes], None] = lambda data: None
        self.on_hang_up: Callable[[], None] = lambda: None
        self.is_loading = False
        self._loop = loop
        self._descriptor = descriptor
        self._is_open = True
        self._unsent = bytearray()
        self._moved_at = 0.0

    def listen(self) -> None:
        if self._is_open:
            self._loop.add_reader(self._descriptor, self._receive)

    def pause(self) -> None:
        if self._is_open:
            self._loop.remove_reader(self._descriptor)

    def start_loading(self) -> None:
        """From here on the wire carries frames, and no text."""
        self.is_loading = True
        self._unsent.clear()

    def stop_loading(self) -> None:
        self.is_loading = False

    def send_text(self, text: bytes) -> None:
        if not self.is_loading:
            self._drop_stale_text()
            self.send(text, MOST_UNSENT_TEXT)

    def replace_text(self, text: bytes) -> None:
        """In place of all that is still unsent."""
        self._unsent.clear()
        self.send(text)

    def send(self, data: bytes, most_unsent: int = MOST_UNSENT) -> None:
        was_idle = not self._unsent
        if self._is_open and data and (was_idle or len(self._unsent) + len(data) <= most_unsent):
            self._unsent += data
            if was_idle:
                self._moved_at = self._loop.time()
                self._flush()

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._loop.remove_reader(self._descriptor)
            self._loop.remove_writer(self._descriptor)
            self._release()

    def _receive(self) -> None:
        try:
            data = self._read(_READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self.on_data(data)
        else:
            self._unsent.clear()
            self._lose_client()
            self.on_hang_up()

    def _flush(self) -> None:
        self._drop_stale_text()
        try:
            if self._unsent:
                del self._unsent[: self._write(self._unsent)]
                self._moved_at = self._loop.time()
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # The reader finds out why.
        if self._unsent:
            self._loop.add_writer(self._descriptor, self._flush)
        else:
            self._loop.remove_writer(self._descriptor)

    def _drop_stale_text(self) -> None:
        if not self.is_loading and self._loop.time() - self._moved_at > STALE_SECONDS:
            self._unsent.clear()

    def _read(self, size: int) -> bytes:
        raise NotImplementedError

    def _write(self, data: bytearray) -> int:
        raise NotImplementedError

    def _lose_client(self) -> None:
        raise NotImplementedError

    def _release(self) -> None:
        raise NotImplementedError


class SocketWire(Wire):
    def __init__(self, loop: AbstractEventLoop, sock: socket.socket) -> None:
        super().__init__(loop, sock.fileno())
        self._socket = sock
        self._is_new = True
        sock.setblocking(False)
        with suppress(OSError):  # Some systems refuse once the peer has reset.
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def _read(self, size: int) -> bytes:
        data = self._socket.recv(size)
        is_new, self._is_new = self._is_new, False
        # Any web page can have a browser post frames to a port on loopback.
        return b"" if is_new and _HTTP_REQUEST.match(data) else data

    def _write(self, data: bytearray) -> int:
        return self._socket.send(data)

    def _lose_client(self) -> None:
        self.close()

    def _release(self) -> None:
        self._socket.close()
