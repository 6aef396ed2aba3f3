"""Takes the clients of a serial port on TCP."""

import socket
from asyncio import AbstractEventLoop
from collections.abc import Callable

from ..lan.listen import listen
from .address import parse_tcp, socket_url

_RETRY_SECONDS = 1.0


class Listener:
    """It claims its address at once. `watch` and `close` are for the loop's thread."""

    def __init__(
        self, loop: AbstractEventLoop, address: str, admit: Callable[[socket.socket], None]
    ) -> None:
        self._loop = loop
        self._admit = admit
        self._socket = listen(*parse_tcp(address))
        self._socket.setblocking(False)
        self._is_open = True
        host, port = self._socket.getsockname()[:2]
        self.url = socket_url(host, port)
        self.address = f"{address.rpartition(':')[0]}:{port}"  # To listen there again.

    def watch(self) -> None:
        if self._is_open:
            self._loop.add_reader(self._socket.fileno(), self._accept)

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._loop.remove_reader(self._socket.fileno())
            self._socket.close()

    def _accept(self) -> None:
        try:
            client, _ = self._socket.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError:
            # Out of descriptors, say. The listener stays readable, so the loop would spin.
            self._loop.remove_reader(self._socket.fileno())
            self._loop.call_later(_RETRY_SECONDS, self.watch)
            return
        self._admit(client)
