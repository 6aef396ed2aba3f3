"""Who may call, and how work stays off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import msgspec

from .asgi import Receive, Request, Response, Scope, Send

T = TypeVar("T")


class LoopbackApp:
    """An ASGI application. Once `stopping` is done, it answers all that is still open."""

    def __init__(self, port: int, stopping: Future[None]) -> None:
        self._port = port
        self._stopping = stopping
        self._stopped: asyncio.Future[Any] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._stopped = self._stopped or asyncio.wrap_future(self._stopping)
        answering = asyncio.create_task(self._answer(Request(scope, receive)))
        await asyncio.wait([answering, self._stopped], return_when=asyncio.FIRST_COMPLETED)
        response = self._farewell() if answering.cancel() else answering.result()
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        raise NotImplementedError

    def _farewell(self) -> Response:
        raise NotImplementedError

    def _is_from_a_program(self, request: Request) -> bool:
        """A page in a browser can reach loopback too, under a name of its own or ours."""
        return not request.headers("origin") and self._is_from_no_other_site(request)

    def _is_from_no_other_site(self, request: Request) -> bool:
        """A program, or a page that we served."""
        host, origin = request.header("host"), request.headers("origin")
        hosts = (f"127.0.0.1:{self._port}", f"localhost:{self._port}")
        return host in hosts and origin in ([], [f"http://{host}"])


async def on_a_thread(work: Callable[[], T]) -> T:
    """One of its own: a pool could fill with waits, and is joined at exit."""
    outcome: Future[T] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=run, name="hubemu operation", daemon=True).start()
    return await asyncio.wrap_future(outcome)


def json_response(
    content: Any, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")
