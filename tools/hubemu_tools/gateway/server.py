"""Runs a gateway: HTTP on one thread, and the rules on another."""

import asyncio
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from uvicorn.protocols.http.h11_impl import H11Protocol

from hubemu.private_file import write_private

from ..adapter.jsonrpc import encode
from ..loopback.server import http_server
from .gateway import Gateway
from .keyring import Keyring
from .voice_client import ACCESS_FILE, VoiceAccess
from .web import App

MOST_CONNECTIONS = 256
REQUEST_SECONDS = 10.0

_STOP_PATIENCE_SECONDS = 6


class _ImpatientHttp(H11Protocol):
    """Uvicorn waits for ever for a request, so clients that vanish would use up the connections."""

    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._timer = self.loop.call_later(REQUEST_SECONDS, self._drop_if_unfinished)
        super().connection_made(transport)

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(REQUEST_SECONDS, self._drop_if_unfinished)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _drop_if_unfinished(self) -> None:
        if self.cycle is None or self.cycle.more_body or self.cycle.response_complete:
            self.transport.close()


def reachable_host(listener: socket.socket) -> str:
    host: str = listener.getsockname()[0]
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


@contextmanager
def serving(
    gateway: Gateway,
    keyring: Keyring,
    listener: socket.socket,
    data: Path,
    on_failure: Callable[[], None],
) -> Iterator[None]:
    """If either thread fails, `on_failure` is called, and leaving raises the error."""
    access = VoiceAccess(reachable_host(listener), listener.getsockname()[1], secrets.token_hex(32))
    app = App(gateway, keyring, access.token)
    server = http_server(
        app,
        http=_ImpatientHttp,
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=_STOP_PATIENCE_SECONDS,
    )
    failures: list[Exception] = []

    async def serve_http() -> None:
        async with app.mcp.sessions.run():
            await server.serve([listener])

    def drive_rules() -> None:
        while not server.should_exit:
            gateway.engine.tick()
            gateway.engine.has_news.wait(gateway.settings.poll_interval)
            gateway.engine.has_news.clear()

    def start(work: Callable[[], None]) -> threading.Thread:
        def watched() -> None:
            try:
                work()
            except Exception as error:
                failures.append(error)
                on_failure()

        thread = threading.Thread(target=watched, name="gateway", daemon=True)
        thread.start()
        return thread

    write_private(data / ACCESS_FILE, encode(access))
    threads = [start(lambda: asyncio.run(serve_http())), start(drive_rules)]
    try:
        yield
    finally:
        (data / ACCESS_FILE).unlink(missing_ok=True)
        server.should_exit = True
        gateway.engine.has_news.set()
        for thread in threads:
            thread.join()
    if failures:
        raise failures[0]
