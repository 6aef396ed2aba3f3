"""A blocking client for a hub's services, `alyt_mcp` by default. It never retries or reconnects."""

import contextlib
import selectors
import socket
from time import monotonic
from typing import Any, Self

from hubemu.errors import HubError
from hubemu.lan import messages
from hubemu.lan.calls import decode_reply, encode_call
from hubemu.lan.frames import MESSAGE_OVERHEAD, BadIndicator, FrameError, FrameReader
from hubemu.lan.handshake import WRONG_KEY, BadKey, ClientHandshake, Refusal, decode_key
from hubemu.lan.limits import DEFAULT_LIMITS
from hubemu.lan.noise import NoiseError
from hubemu.lan.protobuf import DecodeError, Message

__all__ = [
    "BadKey",
    "ConnectFailed",
    "LanClient",
    "NoFreeSlot",
    "NoService",
    "NotSent",
    "OutcomeUnknown",
    "RequestTooLarge",
    "WrongKey",
]

SERVICE = "alyt_mcp"
PROVE_AFTER_IDLE_SECONDS = 5.0

_READ_SIZE = 16384
_MAX_CALL = DEFAULT_LIMITS.inbound_frame - MESSAGE_OVERHEAD
_FAILURES = (OSError, FrameError, NoiseError, DecodeError)


class ConnectFailed(HubError):
    """There is no usable connection to the hub."""


class WrongKey(ConnectFailed):
    """The hub has another LAN key."""


class NoFreeSlot(ConnectFailed):
    """The hub hung up without a word, as it does when it has too many clients."""


class NoService(ConnectFailed):
    """The key is right, but the device does not offer the service."""


class NotSent(HubError):
    """Nothing of the request was written, so it is safe to send on a new connection."""


class RequestTooLarge(NotSent):
    """No hub would take the request. The connection is still good."""


class OutcomeUnknown(HubError):
    """The request was written but no result came back. The hub may have acted on it."""


class LanClient:
    """One connection, for one thread at a time. `timeout` bounds the set-up and each exchange."""

    def __init__(
        self, host: str, port: int, key: str, timeout: float = 10.0, service: str = SERVICE
    ) -> None:
        handshake = ClientHandshake(decode_key(key))
        self._hub = f"the hub at {host}:{port}"
        self._timeout = timeout
        self._service = service
        self._deadline = monotonic() + timeout
        self._heard_at = 0.0
        self._call_id = 0
        self._frames = FrameReader()
        self._socket = self._connect(host, port)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._closed = False
        try:
            self._write(handshake.opening)
            self._read_frame()  # the server's name and MAC
            self._channel = handshake.finish(self._read_frame())
            self.device_info, self.services = self._introduce()
        except (Refusal, *_FAILURES) as error:
            self._drop()
            raise self._connect_error(error) from None
        except BaseException:
            self._drop()
            raise

    def exchange(self, request: bytes, service: str | None = None) -> bytes:
        """Call one of `services` and return its reply. Raises NotSent or OutcomeUnknown."""
        self._call_id = call_id = self._call_id % 0xFFFFFFFF + 1
        call = encode_call(self.services[service or self._service], call_id, request)
        if len(call) > _MAX_CALL:
            raise RequestTooLarge(f"a request of {len(request)} bytes does not fit in a frame")
        if self._closed:
            raise NotSent(f"the connection to {self._hub} is closed; the request was not sent")
        try:
            self._prove_alive()
        except _FAILURES as error:
            self._drop()
            raise NotSent(f"{self._explain(error)}; the request was not sent") from None
        try:
            self._deadline = monotonic() + self._timeout
            self._send(messages.CALL, call)
            answered = None
            while answered != call_id:
                answered, data, failure = decode_reply(self._wait_for(messages.REPLY))
        except _FAILURES as error:
            self._drop()
            raise OutcomeUnknown(f"{self._explain(error)}; the outcome is unknown") from None
        if failure is not None:
            raise OutcomeUnknown(f"{self._hub} failed with {failure!r}; the outcome is unknown")
        return data

    def close(self) -> None:
        if not self._closed:
            with contextlib.suppress(OSError):
                self._socket.send(self._channel.seal(messages.DISCONNECT_REQUEST.id, b""))
            self._drop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, host: str, port: int) -> socket.socket:
        if not 0 < port <= 0xFFFF:
            raise ConnectFailed(f"cannot reach {self._hub}: a port is a number from 1 to 65535")
        try:
            sock = socket.create_connection((host, port), self._timeout)
        except ConnectionRefusedError:
            raise ConnectFailed(f"{self._hub} refused the connection; is it running?") from None
        except (OSError, ValueError) as error:
            raise ConnectFailed(f"cannot reach {self._hub}: {error}") from None
        with contextlib.suppress(OSError):  # some systems refuse once the peer has reset
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        sock.setblocking(False)
        return sock

    def _introduce(self) -> tuple[dict[str, Any], dict[str, int]]:
        """Log in, and return the device info and each service's key."""
        hello = messages.HELLO_REQUEST.encode({"client_info": "hubemu", **messages.API_VERSION})
        self._write(
            self._channel.seal(messages.HELLO_REQUEST.id, hello)
            + self._channel.seal(messages.DEVICE_INFO_REQUEST.id, b"")
            + self._channel.seal(messages.LIST_REQUEST.id, b"")
        )
        info = messages.DEVICE_INFO_RESPONSE.decode(self._wait_for(messages.DEVICE_INFO_RESPONSE))
        keys = {}
        # Read to the end: a hub drops replies while its socket is full of listings.
        type_id = None
        while type_id != messages.LIST_DONE.id:
            type_id, body = self._open(self._read_frame())
            if type_id == messages.SERVICE_LISTING.id:
                service = messages.SERVICE_LISTING.decode(body)
                keys[service["name"]] = service["key"]
        if self._service not in keys:
            raise NoService(f"{self._hub} has no {self._service} service")
        return info, keys

    def _prove_alive(self) -> None:
        """Handle what came while nobody was reading, and after a pause get a sign of life."""
        now = monotonic()
        self._deadline = now + self._timeout
        was_idle = now - self._heard_at > PROVE_AFTER_IDLE_SECONDS
        while True:
            while (sealed := self._frames.read()) is not None:
                self._open(sealed)
            if not self._receive(wait=False):
                break
        if was_idle:
            self._send(messages.PING_REQUEST)
            self._wait_for(messages.PING_RESPONSE)

    def _wait_for(self, message: Message) -> bytes:
        while True:
            type_id, body = self._open(self._read_frame())
            if type_id == message.id:
                return body

    def _open(self, sealed: bytes) -> tuple[int, bytes]:
        """Decrypt a message, and answer it if the hub expects that."""
        type_id, body = self._channel.open(sealed)
        if type_id == messages.PING_REQUEST.id:
            self._send(messages.PING_RESPONSE)
        elif type_id == messages.DISCONNECT_REQUEST.id:
            self._send(messages.DISCONNECT_RESPONSE)
            raise ConnectionAbortedError
        return type_id, body

    def _read_frame(self) -> bytes:
        while (body := self._frames.read()) is None:
            self._receive(wait=True)
        return body

    def _receive(self, *, wait: bool) -> bool:
        """Read from the socket once, and return whether anything came."""
        time_left = self._time_left()
        if not self._selector.select(time_left if wait else 0):
            return False
        try:
            data = self._socket.recv(_READ_SIZE)
        except BlockingIOError:
            return False
        if not data:
            raise ConnectionAbortedError
        self._frames.feed(data)
        self._heard_at = monotonic()
        return True

    def _send(self, message: Message, body: bytes = b"") -> None:
        self._write(self._channel.seal(message.id, body))

    def _write(self, data: bytes) -> None:
        try:
            count = self._socket.send(data)
        except BlockingIOError:
            count = 0
        if count < len(data):
            self._socket.settimeout(self._time_left())
            self._socket.sendall(data[count:])
            self._socket.setblocking(False)

    def _time_left(self) -> float:
        time_left = self._deadline - monotonic()
        if time_left <= 0:
            raise TimeoutError
        return time_left

    def _drop(self) -> None:
        self._closed = True
        self._selector.close()
        self._socket.close()

    def _connect_error(self, error: Exception) -> ConnectFailed:
        if isinstance(error, Refusal):
            if str(error) == WRONG_KEY:
                return WrongKey(f"{self._hub} has a different LAN key")
            return ConnectFailed(f"{self._hub} refused the handshake with {str(error)!r}")
        if isinstance(error, ConnectionError) and not self._heard_at:
            return NoFreeSlot(f"{self._hub} hung up at once; it may have no free connection slot")
        if isinstance(error, BadIndicator) and error.is_plaintext:
            return ConnectFailed(f"{self._hub} speaks plaintext, not the encrypted LAN API")
        return ConnectFailed(self._explain(error))

    def _explain(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"{self._hub} did not answer within {self._timeout:g} s"
        if isinstance(error, ConnectionError):
            return f"{self._hub} closed the connection"
        if isinstance(error, OSError):
            return f"the connection to {self._hub} failed: {error}"
        return f"{self._hub} broke the LAN protocol: {error}"
