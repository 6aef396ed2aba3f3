"""The HTTP side of the control API: who may call, and how results and errors travel."""

import asyncio
import threading
import traceback
from concurrent.futures import Future
from hmac import compare_digest
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from hubemu import Hub, HubError

from . import openapi
from .errors import FAILURES, BadRequest, Refused, describe
from .operations import Operation, find

MAX_LONG_OPERATIONS = 64


class App:
    """An ASGI application. Once `stopping` is done, it answers all that is still open."""

    def __init__(self, hub: Hub, token: str, port: int, stopping: Future[None]) -> None:
        self._hub = hub
        self._authorization = f"Bearer {token}".encode()
        self._port = port
        self._stopping = stopping
        self._stopped: asyncio.Future[Any] | None = None
        self._long_operations = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._stopped = self._stopped or asyncio.wrap_future(self._stopping)
        answering = asyncio.create_task(self._answer(Request(scope, receive)))
        await asyncio.wait([answering, self._stopped], return_when=asyncio.FIRST_COMPLETED)
        if answering.cancel():
            response = _failure(Refused("stopping", "The hub is shutting down."))
        else:
            response = answering.result()
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        try:
            self._admit(request)
            path = request.scope["path"]
            operation = None if path == openapi.PATH else find(path.removeprefix("/"))
            method = "GET" if operation is None else "POST"
            if request.method != method:
                refusal = Refused("wrong_method", f"This path takes {method}.")
                return _failure(refusal, {"Allow": method})
            if operation is None:
                return _json(openapi.description(self._port))
            return _json(await self._run(await _read(request, operation)))
        except HubError as error:
            return _failure(error)
        except Exception:
            traceback.print_exc()
            return _failure(Refused("internal_error", "hubemu failed. See `hubctl run`'s output."))

    def _admit(self, request: Request) -> None:
        # A page in a browser can reach loopback too, under a name of its own or ours.
        hosts = (f"127.0.0.1:{self._port}", f"localhost:{self._port}")
        if request.headers.get("host") not in hosts or "origin" in request.headers:
            raise Refused("forbidden", "Only programs on this machine may call.")
        given = request.headers.get("authorization", "").encode()
        if not compare_digest(given, self._authorization):
            raise Refused("unauthorized", "This needs the token that `hubctl env` prints.")

    async def _run(self, call: Operation) -> object:
        """On a thread of its own: a pool could fill with waits, and is joined at exit."""
        if call.can_take_long and self._long_operations >= MAX_LONG_OPERATIONS:
            raise Refused("busy", f"{MAX_LONG_OPERATIONS} long operations are under way already.")
        outcome: Future[object] = Future()

        def work() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(call.run(self._hub))
                except Exception as error:
                    outcome.set_exception(error)

        self._long_operations += call.can_take_long
        try:
            threading.Thread(target=work, name="hubemu operation", daemon=True).start()
            return await asyncio.wrap_future(outcome)
        finally:
            self._long_operations -= call.can_take_long


async def _read(request: Request, operation: type[Operation]) -> Operation:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > operation.max_bytes:
                raise Refused("too_large", f"This request has at most {operation.max_bytes} bytes.")
        return msgspec.json.decode(body or b"{}", type=operation)
    except (msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect) as error:
        raise BadRequest(f"Bad request: {error}.") from None


def _failure(error: HubError, headers: dict[str, str] | None = None) -> Response:
    body = describe(error)
    if body["error"] == "unauthorized":
        headers = {"WWW-Authenticate": "Bearer"}
    return _json(body, FAILURES[body["error"]].status, headers)


def _json(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")
