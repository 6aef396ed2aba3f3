"""What the LAN server needs from the hub behind it.

Messages cross this boundary as dicts whose keys are the field names of ESPHome's `api.proto`.
An entity `type` is one of binary_sensor, sensor, switch, light, cover, lock, climate, event, fan.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from hubemu.errors import HubError

Fields = Mapping[str, Any]


class NoReply(HubError):
    """A call got no reply, so its caller cannot know whether the hub acted on it."""


class HungUp(NoReply):
    """The connection ended before the reply."""


class Session(Protocol):
    """The hub's side of one client connection."""

    def call(self, service: str, request: bytes) -> bytes:
        """Run a service on its string argument, still undecoded, and return the JSON reply.

        It may raise `NoReply` instead, which is no failure of the backend.
        """

    def close(self) -> None:
        """Give back the connection's memory."""


class Backend(Protocol):
    """Called on the event loop's thread only. No method waits."""

    def open_session(self) -> Session | None:
        """Return None when the hub has no memory for another connection.

        Raise `HungUp` to have it reset.
        """

    def device_info(self) -> Fields:
        """The fields of DeviceInfoResponse."""

    def services(self) -> Sequence[str]:
        """Names of the services. Each takes one string argument, `request`, and answers."""

    def entities(self) -> Sequence[tuple[str, Fields]]:
        """Each entity's type and listing. The same object is returned until the list changes."""

    def entity_state(self, key: int) -> tuple[str, Fields] | None:
        """An entity's type and state message, or None while there is nothing to tell."""

    def entity_command(self, entity_type: str, command: Fields) -> None:
        """Pass on a command. Every field of the message is present, absent ones as zero."""
