"""Where an endpoint's client connects: one at a time, on a loopback socket or a pty."""

import socket
from asyncio import AbstractEventLoop
from typing import Any, Protocol

from hubemu.serial_port.address import parse_tcp
from hubemu.serial_port.listener import Listener
from hubemu.serial_port.wire import SocketWire, Wire

# A client that reconnects may be here before the end of its old connection is.
_HANDOVER_SECONDS = 0.2


class Owner(Protocol):
    def client_came(self) -> None: ...
    def client_left(self) -> None: ...
    def client_refused(self) -> None: ...
    def client_sent(self, data: bytes) -> None: ...
    def client_caught_up(self) -> None: ...


class PacedWire(Wire):
    """Tells how far its client is behind, so that its owner need not let it drop anything."""

    owner: Owner

    @property
    def unsent(self) -> int:
        return len(self._unsent)

    def _flush(self) -> None:
        super()._flush()
        if not self._unsent:
            self.owner.client_caught_up()


class ClientPort:
    def __init__(self, loop: AbstractEventLoop, owner: Owner) -> None:
        self.wire: PacedWire | None = None  # while there is a client
        self._loop = loop
        self._owner = owner

    @property
    def address(self) -> dict[str, Any]:
        """`serial` is what a client opens."""
        raise NotImplementedError

    def look_for_client(self) -> None:
        """Notices a client that has only just come."""

    def close(self) -> None:
        raise NotImplementedError

    def _serve(self, wire: PacedWire) -> None:
        self.wire = wire
        wire.owner = self._owner
        wire.on_data, wire.on_hang_up = self._owner.client_sent, self._hang_up
        wire.start_loading()
        wire.listen()
        self._owner.client_came()

    def _hang_up(self) -> None:
        self.wire = None
        self._owner.client_left()


class _Socket(PacedWire, SocketWire):
    pass


class SocketPort(ClientPort):
    def __init__(self, loop: AbstractEventLoop, owner: Owner, port: int) -> None:
        super().__init__(loop, owner)
        self._listener = Listener(loop, f"tcp://:{port}", self._admit)
        self._listener.watch()

    @property
    def address(self) -> dict[str, Any]:
        host, port = parse_tcp(self._listener.url)
        return {"serial": self._listener.url, "host": host, "port": port}

    def close(self) -> None:
        self._listener.close()
        if self.wire is not None:
            self.wire.close()

    def _admit(self, client: socket.socket, may_wait: bool = True) -> None:
        if self.wire is None:
            self._serve(_Socket(self._loop, client))
        elif may_wait:
            self._loop.call_later(_HANDOVER_SECONDS, self._admit, client, False)
        else:
            client.close()
            self._owner.client_refused()
