"""One LAN connection to the hub, through the adapter, which renews it when it is lost."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hubemu.errors import ProtocolError
from hubemu.mcp_client import McpClient

from ..adapter.jsonrpc import Json
from ..adapter.links import Link
from ..adapter.relay import NotDelivered
from ..adapter.translator import Translator, Vet
from ..lan_client import NotSent, OutcomeUnknown

TIMEOUT_SECONDS = 5.0
NO_ANSWER = (NotSent, NotDelivered, OutcomeUnknown)


class HubLine:
    def __init__(self, link: Link, known_only: bool) -> None:
        self._adapter = Translator(link, known_only=known_only)
        self._client = McpClient(self._adapter.exchange)
        self._lock = threading.Lock()

    def call(self, tool: str, arguments: Json, vet: Vet | None = None) -> Json:
        """The decoded result. Raises `ToolError` for a refusal."""
        with self._turn(vet):
            return self._client.call(tool, arguments)

    def relay(self, tool: str, arguments: Any, vet: Vet) -> Json:
        """The MCP result as it came."""
        with self._turn(vet):
            return self._client.request("tools/call", name=tool, arguments=arguments)

    def list_tools(self) -> list[Json]:
        with self._turn(None):
            return self._client.list_tools()

    @contextmanager
    def _turn(self, vet: Vet | None) -> Iterator[None]:
        with self._lock:
            self._adapter.vet = vet
            try:
                yield
            except (ProtocolError, NotDelivered):
                # The hub may be back with firmware of the other protocol era.
                self._client = McpClient(self._adapter.exchange)
                raise
