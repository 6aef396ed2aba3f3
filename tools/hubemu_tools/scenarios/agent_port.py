"""Where an agent's MCP connections end: an adapter in this process, on the hub's LAN API.

So the key never leaves the process, and each call is seen as the agent made it.
"""

import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Protocol

from hubemu import Hub, HubError, ProtocolError
from hubemu.mcp_client import tool_body

from ..adapter.jsonrpc import decode, parse_request
from ..adapter.links import LanLink
from ..adapter.relay import NOT_DELIVERED, OUTCOME_UNKNOWN, Relay
from ..adapter.stdio import serve
from ..adapter.translator import Translator
from .stage import AgentDidNotRun, Call
from .tool_calls import hub_spelling

ADAPTERS = {"raw": Relay, "lenient": Translator}

_RECONNECT_SECONDS = 3.0
_POLL_SECONDS = 0.01
_ADAPTER_ERRORS = {OUTCOME_UNKNOWN: "outcome_unknown", NOT_DELIVERED: "not_sent"}


class Watcher(Protocol):
    def before(self, tool: str) -> None:
        """The call has not reached the hub."""

    def after(self, call: Call) -> None:
        """Its reply has not reached the agent."""


class AgentPort:
    """`server` is its entry in an `mcpServers` file. Only its owner may enter `folder`."""

    def __init__(self, hub: Hub, adapter: str, folder: Path, watcher: Watcher) -> None:
        path = str(folder / "mcp")
        script = str(Path(__file__).with_name("stdio_pipe.py"))
        self.server = {"command": sys.executable, "args": ["-I", script, path]}
        self.problems: set[str] = set()
        self._address = (hub.host, hub.port, hub.key)
        self._adapter = ADAPTERS[adapter]
        self._watcher = watcher
        self._turn = threading.Lock()
        self._connections: set[socket.socket] = set()
        self._is_closed = False
        try:
            self._listener = _listen(path, self._serve)
        except OSError as error:
            raise AgentDidNotRun(f"Cannot listen at {path}: {error}. Try another TMPDIR.") from None
        threading.Thread(target=self._listener.serve_forever, args=[_POLL_SECONDS]).start()

    def locate(self) -> tuple[str, int, str]:
        return self._address

    def close(self) -> None:
        self._is_closed = True
        self._listener.shutdown()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._listener.server_close()

    def _serve(self, connection: socket.socket, *_: object) -> Any:
        self._connections.add(connection)
        try:
            if not self._is_closed:
                with (
                    closing(LanLink(self, _RECONNECT_SECONDS)) as link,
                    connection.makefile("rb") as requests,
                    connection.makefile("wb") as replies,
                ):
                    adapter = _Watched(link, self._adapter(link), self._watcher, self._turn)
                    serve(adapter, requests, replies)
        except HubError as error:
            self.problems.add(f"Its adapter could not start: {error}.")
        except OSError:
            pass  # The agent has gone.
        finally:
            self._connections.discard(connection)


class _Watched(Relay):
    """The calls of all connections take turns, so that they have one order."""

    def __init__(
        self, link: LanLink, adapter: Relay, watcher: Watcher, turn: threading.Lock
    ) -> None:
        super().__init__(link)
        self._adapter = adapter
        self._watcher = watcher
        self._turn = turn

    def answer(self, line: bytes) -> bytes | None:
        call = _call_in(line)
        if call is None:
            return self._adapter.answer(line)
        with self._turn:
            self._watcher.before(call.tool)
            reply = self._adapter.answer(line)
            assert reply is not None
            self._watcher.after(call._replace(error=_error_in(reply)))
        return reply


def _call_in(line: bytes) -> Call | None:
    try:
        request = parse_request(line)
    except ProtocolError:
        return None
    params = request.get("params")
    if request.get("method") != "tools/call" or "id" not in request or type(params) is not dict:
        return None
    arguments = params.get("arguments")
    tool = hub_spelling(str(params.get("name")))
    return Call(tool, arguments if type(arguments) is dict else {}, None)


def _error_in(data: bytes) -> str | None:
    reply = decode(data)
    if "error" in reply:
        return _ADAPTER_ERRORS.get(reply["error"]["code"], "protocol_error")
    return tool_body(reply["result"]).get("error") if reply["result"].get("isError") else None


def _listen(path: str, serve: Callable[..., Any]) -> socketserver.BaseServer:
    if sys.platform == "win32":
        raise NotImplementedError("Windows has no Unix sockets.")
    return socketserver.ThreadingUnixStreamServer(path, serve)
