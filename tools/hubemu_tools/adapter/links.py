"""The ways in which an adapter reaches a hub."""

import time
from typing import TYPE_CHECKING, Protocol

from hubemu.errors import HubError

from ..lan_client import LanClient, OutcomeUnknown, WrongKey
from ..target import Target

if TYPE_CHECKING:
    from hubemu import Hub

_RETRY_SECONDS = 0.1


class Link(Protocol):
    def exchange(self, request: bytes) -> bytes:
        """Raises `NotSent` or `OutcomeUnknown`. After `close`, it is `NotSent` until `reopen`."""

    def reopen(self) -> None:
        """Replace the connection. The new one has no session, and may lead to other firmware."""

    def close(self) -> None: ...


class LanLink:
    """Connects at once or fails. Later it waits up to `patience` seconds for a hub to return."""

    def __init__(self, target: Target, patience: float = 0, timeout: float = 10.0) -> None:
        self._target = target
        self._patience = patience
        self._timeout = timeout
        self._client = LanClient(*target.locate(), timeout)

    def exchange(self, request: bytes) -> bytes:
        return self._client.exchange(request)

    def reopen(self) -> None:
        self.close()
        deadline = time.monotonic() + self._patience
        while True:
            try:
                self._client = LanClient(*self._target.locate(), self._timeout)
                return
            except HubError as error:
                if isinstance(error, WrongKey) or time.monotonic() >= deadline:
                    raise
            time.sleep(_RETRY_SECONDS)

    def close(self) -> None:
        self._client.close()


class EmbeddedLink:
    """Owns a hub in this process."""

    def __init__(self, hub: "Hub") -> None:
        self._hub = hub

    def exchange(self, request: bytes) -> bytes:
        try:
            return self._hub.exchange(request)
        except HubError as error:
            raise OutcomeUnknown(str(error)) from error

    def reopen(self) -> None:
        """There is no connection to lose."""

    def close(self) -> None:
        self._hub.close()
