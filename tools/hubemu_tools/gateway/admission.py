"""Who may send a request at all: its Host and Origin, its key, its rate and its size."""

import ipaddress
import time
from base64 import b64decode
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from hubemu.errors import HubError

from ..loopback.asgi import ClientDisconnect, Request

MAX_BODY_BYTES = 64 * 1024


class Rejected(HubError):
    """An HTTP status, with a reason in our own words: it is also written to the audit log."""

    def __init__(self, status: int, message: str, **headers: str) -> None:
        super().__init__(message)
        self.status = status
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}


class Allowance:
    """A token bucket that holds two seconds' worth."""

    def __init__(self, per_second: float, now: Callable[[], float] = time.monotonic) -> None:
        self._per_second = per_second
        self._now = now
        self._left = 2.0 * per_second
        self._counted_at = now()

    def take(self) -> bool:
        now = self._now()
        earned = (now - self._counted_at) * self._per_second
        self._left, self._counted_at = min(self._left + earned, 2 * self._per_second), now
        if self._left < 1:
            return False
        self._left -= 1
        return True


def check_place(request: Request, allowed_hosts: Collection[str]) -> None:
    """A page of another site can reach us under a name of its own, but not under an address."""
    host = request.header("host").lower()
    name = _name_in(host)
    if name != "localhost" and name not in allowed_hosts and address_of(name) is None:
        raise Rejected(403, "This Host is not localhost, an IP address or one of allowed_hosts.")
    for origin in request.headers("origin"):
        if origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Rejected(403, "Pages of another Origin may not call.")
    if request.scope["query_string"]:
        hint = "Send the key in X-API-Key, or as Authorization: Bearer."
        raise Rejected(401, f"A URL here has no query, and never a key. {hint}")


def key_in(request: Request, from_browser: bool) -> str:
    """Empty unless there is exactly one. Browsers repeat Basic unasked, so it is for the page."""
    keys = {each.strip() for each in request.headers("x-api-key")}
    for header in request.headers("authorization"):
        scheme, _, credentials = header.strip().partition(" ")
        if scheme.lower() == "bearer":
            keys.add(credentials.strip())
        elif scheme.lower() == "basic" and from_browser:
            with suppress(ValueError):
                keys.add(b64decode(credentials).decode().partition(":")[2].strip())
    return keys.pop() if len(keys) == 1 else ""


async def read_body(request: Request) -> bytes:
    try:
        body = await request.body(MAX_BODY_BYTES)
    except ClientDisconnect:
        raise Rejected(400, "The request was cut short.") from None
    if body is None:
        raise Rejected(413, f"A request has at most {MAX_BODY_BYTES} bytes.")
    return body


def is_loopback(host: str) -> bool:
    address = address_of(host)
    return address is not None and address.is_loopback


@lru_cache(64)
def address_of(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _name_in(host: str) -> str:
    try:
        return "" if set(host) & set("@/?#") else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
