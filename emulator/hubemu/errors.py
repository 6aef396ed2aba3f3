"""The errors that users of the emulator can catch."""

from collections.abc import Mapping
from typing import Any


class HubError(Exception):
    """Base of every error raised here. Its text is one line that names the cause."""


class HomeError(HubError):
    """A home description has a mistake."""


class NotSettled(HubError):
    """Work was still in flight when `settle` gave up."""


class WaitTimeout(HubError):
    """A device did not come to the state that `wait_for` was given."""


class SnapshotError(HubError):
    """A snapshot cannot be taken, read, written or used."""


class ToolError(HubError):
    """The hub refused a tool call. `code` says why, and `details` is the whole refusal."""

    def __init__(self, details: Mapping[str, Any]) -> None:
        super().__init__(details)
        self.details = details
        self.code: str = details["error"]
        self.message: str = details.get("message", "")

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class ProtocolError(HubError):
    """The hub answered with a JSON-RPC error, such as for an unknown tool."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} (JSON-RPC error {self.code})"
