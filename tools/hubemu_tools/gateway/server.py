"""Runs a gateway: HTTP on one thread, and the rules on another."""

import asyncio
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from hubemu.private_file import write_private

from ..adapter.jsonrpc import encode
from .gateway import Gateway
from .keyring import Keyring
from .voice_client import ACCESS_FILE, VoiceAccess
from .web import App

MOST_CONNECTIONS = 256

_STOP_PATIENCE_SECONDS = 6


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
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # It would show a key that a client put in the query.
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=_STOP_PATIENCE_SECONDS,
    )
    server = uvicorn.Server(config)
    # Connections inherit this. Else each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    failures: list[Exception] = []

    async def serve_http() -> None:
        async with app.mcp.sessions.run():
            await server.serve([listener])

    def drive_rules() -> None:
        while not server.should_exit:
            gateway.engine.has_news.clear()
            gateway.engine.tick()
            gateway.engine.has_news.wait(gateway.settings.poll_interval)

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
