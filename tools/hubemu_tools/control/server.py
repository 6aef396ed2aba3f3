"""Listens at once, and loads the HTTP stack only when the first client comes."""

import secrets
import select
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hubemu.lan.listen import listen
from hubemu.state_folder import ControlAccess, StateFolder

if TYPE_CHECKING:
    import uvicorn

    from hubemu import Hub

_STOP_PATIENCE_SECONDS = 2


class ControlServer:
    def __init__(self, hub: "Hub") -> None:
        self.token = secrets.token_urlsafe(32)
        self._hub = hub
        self._listener = listen("127.0.0.1", 0)
        self.port: int = self._listener.getsockname()[1]
        self._stop_heard, self._stop_told = socket.socketpair()
        self._server: uvicorn.Server | None = None
        self._stopping: Future[None] = Future()
        self._thread = threading.Thread(target=self._serve, name="hubemu control", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set_result(None)
        if self._server is not None:
            self._server.should_exit = True
        self._stop_told.close()
        self._thread.join(_STOP_PATIENCE_SECONDS)
        self._listener.close()
        self._stop_heard.close()

    def _serve(self) -> None:
        select.select([self._listener, self._stop_heard], [], [])
        if self._stopping.done():
            return
        import uvicorn

        from .app import App

        app = App(self._hub, self.token, self.port, self._stopping)
        config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, access_log=False)
        self._server = uvicorn.Server(config)
        if not self._stopping.done():
            self._server.run([self._listener])


@contextmanager
def serving(hub: "Hub", state: Path) -> Iterator[ControlAccess]:
    """Serves the control API, and tells other commands of it through the hub's state folder."""
    with ControlServer(hub) as server:
        access = ControlAccess(server.port, server.token)
        StateFolder(state).publish_control(access)
        yield access
