"""A request and a response over ASGI. uvicorn speaks the HTTP.

Not Starlette's: it installs AnyIO, whose plugin adds about 100 ms to every pytest run of a user.
"""

from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from typing import Any

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
ASGIApp = Callable[[Scope, Receive, Send], Awaitable[None]]


class ClientDisconnect(Exception):
    """The client hung up before the end of its request."""


class Request:
    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.scope = scope
        self.method: str = scope["method"]
        self.peer: str | None = scope["client"][0] if scope.get("client") else None
        self._receive = receive

    def headers(self, name: str) -> list[str]:
        """`name` is in lower case."""
        wanted = name.encode()
        return [value.decode("latin-1") for key, value in self.scope["headers"] if key == wanted]

    def header(self, name: str) -> str:
        """The first of that name, or empty."""
        return next(iter(self.headers(name)), "")

    async def body(self, max_bytes: int) -> bytes | None:
        """None if it is too large."""
        body = bytearray()
        while (message := await self._receive())["type"] == "http.request":
            body += message.get("body", b"")
            if len(body) > max_bytes:
                return None
            if not message.get("more_body"):
                return bytes(body)
        raise ClientDisconnect


class Response:
    def __init__(
        self,
        body: bytes = b"",
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        media_type: str = "text/plain",
    ) -> None:
        charset = "; charset=utf-8" if media_type.startswith("text/") else ""
        self.headers = {"Content-Type": media_type + charset, "Content-Length": str(len(body))}
        self.headers |= headers or {}
        self._body = body
        self._status = status

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [(name.lower().encode(), value.encode()) for name, value in self.headers.items()]
        await send({"type": "http.response.start", "status": self._status, "headers": headers})
        await send({"type": "http.response.body", "body": self._body})
