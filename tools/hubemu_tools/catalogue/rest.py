"""Reads the three lists from a node of the ledger, page by page."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from time import monotonic
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from hubemu import __version__
from hubemu.catalogue import CatalogueError
from hubemu.catalogue.ledger import Lists

from . import replies
from .replies import ROUTES, Reply

PAGE_ROWS = 1000
_MAX_PAGES = 5000  # For each list. Enough for the most rows, at the ledger's default of 100 a page.


class _NoRedirects(HTTPRedirectHandler):
    """Only the address that the user named is asked."""

    def redirect_request(self, *_: object) -> None:
        return None


def fetch(url: str, timeout: float, progress: Callable[[str, int], None]) -> Lists:
    """`timeout` is for each page."""
    client, lists = _Client(url, timeout), Lists()
    for name in ROUTES:
        rows = 0
        for reply in client.pages(name):
            replies.gather(lists, reply.lists, url)
            rows += reply.counts[name]
        progress(name, rows)
    return lists


class _Client:
    def __init__(self, url: str, timeout: float) -> None:
        self._base = _checked(url)
        self._timeout = timeout
        self._bytes = 0
        self._opener = build_opener(_NoRedirects)

    def pages(self, name: str) -> Iterator[Reply]:
        url = self._base + ROUTES[name]
        position = {"pagination.count_total": "true"}
        keys: set[str] = set()
        rows = total = 0
        while True:
            data = self._get(url, urlencode({"pagination.limit": PAGE_ROWS, **position}))
            reply = replies.parsed(data, f"The reply of {url}")
            if name not in reply.counts:
                raise CatalogueError(f"The reply of {url} has no `{name}`. Is that a ledger?")
            yield reply
            rows, total = rows + reply.counts[name], total or reply.total
            if not reply.next_key:
                break
            if reply.next_key in keys or len(keys) == _MAX_PAGES:
                raise CatalogueError(f"The pages of {url} do not end.")
            keys.add(reply.next_key)
            position = {"pagination.key": reply.next_key}
        if rows < total:
            raise CatalogueError(f"{url} sent {rows:,} of its {total:,} rows. Try again.")

    def _get(self, url: str, query: str) -> bytes:
        headers = {"Accept": "application/json", "User-Agent": f"hubemu/{__version__}"}
        deadline = monotonic() + self._timeout
        try:
            request = Request(f"{url}?{query}", headers=headers)
            with self._opener.open(request, timeout=self._timeout) as response:
                return self._body(response, deadline)
        except HTTPError as error:
            with error:
                raise CatalogueError(f"{url} answered {error.code}: {_reason(error)}") from None
        except (OSError, HTTPException, ValueError) as error:
            cause = error.reason if isinstance(error, URLError) else error
            if isinstance(cause, TimeoutError):
                raise CatalogueError(f"{url} took over {self._timeout:g} s to answer.") from None
            raise CatalogueError(f"Cannot read {url}: {cause}.") from None

    def _body(self, response: HTTPResponse, deadline: float) -> bytes:
        body = bytearray()
        while chunk := response.read1(2**16):
            body += chunk
            self._bytes += len(chunk)
            if self._bytes > replies.MAX_BYTES:
                raise CatalogueError(f"{self._base} sent over {replies.MAX_BYTES >> 20} MiB.")
            if monotonic() > deadline:
                raise TimeoutError
        if response.length:
            raise ConnectionError("the reply was cut short")
        return bytes(body)


def _checked(url: str) -> str:
    """The address is stored and shown, so it may hold no password or token."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        is_plain = "@" not in parts.netloc and not parts.query and not parts.fragment
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain:
            return parts.geturl().rstrip("/")
    raise CatalogueError("--url is http(s)://HOST[:PORT][/PATH], with no user name or query.")


def _reason(error: HTTPError) -> str:
    if location := error.headers.get("Location"):
        return f"it has moved to {location[:200]}. If you trust that, give it as --url."
    # The ledger's own errors are {code, message, details}. A proxy's may be anything.
    with suppress(OSError, HTTPException, ValueError, LookupError, TypeError, RecursionError):
        return f"{json.loads(error.read(4096))['message']:.200}."
    return f"{error.reason}."
