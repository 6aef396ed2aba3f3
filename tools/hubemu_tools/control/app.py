"""The HTTP side of the control API: who may call, and how results and errors travel."""

from collections.abc import Awaitable, Callable
from hmac import compare_digest
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from hubemu import Hub, HubError

from .operations import OPERATIONS, Operation

MAX_BODY_BYTES = 64 * 1024


def make_app(hub: Hub, token: str, port: int) -> Starlette:
    hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    def endpoint(operation: type[Operation]) -> Callable[[Request], Awaitable[Response]]:
        async def handle(request: Request) -> Response:
            # A page in a browser can reach loopback too, under a name of its own or ours.
            if request.headers.get("host") not in hosts or "origin" in request.headers:
                return _json({"error": "Only programs on this machine may call."}, 403)
            given = request.headers.get("authorization", "").encode()
            if not compare_digest(given, f"Bearer {token}".encode()):
                return _json({"error": "This needs the token that `hubctl env` prints."}, 401)
            body = b""
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    return _json({"error": f"A request has at most {MAX_BODY_BYTES} bytes."}, 413)
            try:
                call = msgspec.json.decode(body or b"{}", type=operation)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                return _json({"error": f"Bad request: {error}."}, 400)
            try:
                return _json(await run_in_threadpool(call.run, hub), 200)
            except HubError as error:
                return _json({"error": str(error)}, 422)

        return handle

    routes = [
        Route(f"/{path}", endpoint(each), methods=["POST"]) for path, each in OPERATIONS.items()
    ]
    return Starlette(routes=routes)


def _json(content: Any, status: int) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")
