"""Listens at once, and loads the HTTP stack only when the first client comes."""

import selectors
import socket
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Self

from hubemu.lan.listen import listen

if TYPE_CHECKING:
    import uvicorn

    from .asgi import ASGIApp

_STOP_PATIENCE_SECONDS = 2


def http_server(app: "ASGIApp", **options: Any) -> "uvicorn.Server":
    """Plain HTTP that logs no request and believes no proxy's headers."""
    import uvicorn

    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # It would show a key that a client put in the query.
        proxy_headers=False,
        server_header=False,
        **options,
    )
    return uvicorn.Server(config)


class LazyServer:
    """It serves from a thread of its own, so a subclass calls this `__init__` last."""

    def __init__(self, name: str, listeners: Sequence[socket.socket]) -> None:
        self._listeners = list(listeners)
        self._stop_heard, self._stop_told = socket.socketpair()
        self._server: uvicorn.Server | None = None
        self._stopping: Future[None] = Future()
        self._thread = threading.Thread(target=self._serve, name=f"hubemu {name}", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._stopping.done():
            return
        self._stopping.set_result(None)
        if self._server is not None:
            self._server.should_exit = True
        self._stop_told.close()
        self._thread.join(_STOP_PATIENCE_SECONDS)
        for each in (*self._listeners, self._stop_heard):
            each.close()

    def _app(self, stopping: Future[None]) -> "ASGIApp":
        raise NotImplementedError

    def _serve(self) -> None:
        with selectors.DefaultSelector() as waiting:
            for each in (*self._listeners, self._stop_heard):
                waiting.register(each, selectors.EVENT_READ)
            waiting.select()
        if self._stopping.done():
            return
        self._server = http_server(self._app(self._stopping))
        if not self._stopping.done():
            self._server.run(self._listeners)


class LoopbackServer(LazyServer):
    """On one port."""

    def __init__(self, name: str, port: int = 0) -> None:
        listener = listen("127.0.0.1", port)
        self.port: int = listener.getsockname()[1]
        super().__init__(name, [listener])
