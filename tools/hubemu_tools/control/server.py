"""Serves the control API of one hub or of many."""

import secrets
import socket
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from hubemu.errors import HubError
from hubemu.lan.listen import listen
from hubemu.state_folder import ControlAccess, DashboardAccess, StateFolder

from ..loopback.server import LazyServer

if TYPE_CHECKING:
    from hubemu import Hub

    from ..loopback.asgi import ASGIApp, Receive, Scope, Send


class ControlServer(LazyServer):
    """One thread serves all the hubs. Each has its own port and token, as `accesses` gives them.

    With a folder for each, browsers that have signed in find the next run too.
    """

    def __init__(self, *hubs: "Hub", folders: Sequence[StateFolder] = ()) -> None:
        self.accesses: list[ControlAccess] = []
        self._served = []
        with ExitStack() as sockets:
            listeners = []
            for hub, folder in zip_longest(hubs, folders):
                listener, kept = _listen_where_browsers_look(folder)
                listeners.append(sockets.enter_context(listener))
                access = ControlAccess(listener.getsockname()[1], secrets.token_urlsafe(32))
                self.accesses.append(access)
                self._served.append((hub, access, kept, folder))
            super().__init__("control", listeners)
            sockets.pop_all()

    def _app(self, stopping: Future[None]) -> "ASGIApp":
        from ..dashboard.sign_in import SignIn
        from .app import App

        apps = {
            port: App(hub, token, port, stopping, SignIn(port, kept, folder))
            for hub, (port, token), kept, folder in self._served
        }

        async def app(scope: "Scope", receive: "Receive", send: "Send") -> None:
            await apps[scope["server"][1]](scope, receive, send)

        return app


def _listen_where_browsers_look(
    folder: StateFolder | None,
) -> tuple[socket.socket, DashboardAccess | None]:
    # If the port is taken or the file is damaged, browsers only have to sign in again.
    with suppress(HubError):
        if folder is not None and (kept := folder.dashboard_access()):
            return listen("127.0.0.1", kept.port), kept
    return listen("127.0.0.1", 0), None


@contextmanager
def serving_all(hubs: "Mapping[Path, Hub]") -> Iterator[list[ControlAccess]]:
    """Serves the control API, and tells other commands of it through each hub's state folder."""
    folders = [StateFolder(state) for state in hubs]
    with ControlServer(*hubs.values(), folders=folders) as server:
        for folder, access in zip(folders, server.accesses, strict=True):
            folder.publish_control(access)
        yield server.accesses


@contextmanager
def serving(hub: "Hub", state: Path) -> Iterator[ControlAccess]:
    with serving_all({state: hub}) as (access,):
        yield access
