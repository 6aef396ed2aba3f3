"""A reply of the ledger's REST API, whether it has just arrived or was saved to a file."""

import json
from typing import NamedTuple

import msgspec

from hubemu.catalogue import CatalogueError
from hubemu.catalogue.ledger import Lists
from hubemu.catalogue.store import MAX_LEDGER_MIB

# The ledger of 2026 has about 5,000 products.
MAX_BYTES = MAX_LEDGER_MIB << 20
MAX_ROWS = 500_000
_OTHER_CONTAINERS = 100

# The name of each list in a reply, and its route.
ROUTES = {
    "vendorInfo": "/dcl/vendorinfo/vendors",
    "model": "/dcl/model/models",
    "certifiedModel": "/dcl/compliance/certified-models",
}


class _Pagination(msgspec.Struct):
    next_key: str | None = None
    total: int = 0  # The ledger sends it as text, and counts only for a first page.


class _Body(Lists, kw_only=True):
    pagination: _Pagination | None = None
    format: int = 0  # Only our own stored file has one.


class Reply(NamedTuple):
    lists: Lists
    counts: dict[str, int]  # Of the lists that it has, empty ones too.
    next_key: str | None
    total: int
    format: int


def parsed(data: bytes, source: str) -> Reply:
    # Decoded, rows take many times their size, so they are roughly counted first.
    if data.count(b"{") + data.count(b"[") > 2 * MAX_ROWS + _OTHER_CONTAINERS:
        raise _too_many_rows(source)
    try:
        document = json.loads(data)
        body = msgspec.convert(document, _Body, strict=False)
        msgspec.json.encode(body)  # JSON can spell half of a surrogate pair, which is not text.
    except msgspec.ValidationError as error:
        raise CatalogueError(f"{source} is not in the ledger's format: {error}.") from None
    except UnicodeError as error:
        raise CatalogueError(f"{source} is not UTF-8 text: {error}.") from None
    except ValueError as error:
        raise CatalogueError(f"{source} is not JSON: {error}.") from None
    except RecursionError:
        raise CatalogueError(f"{source} is nested too deeply.") from None
    counts = {name: len(document[name]) for name in ROUTES if name in document}
    pagination = body.pagination or _Pagination()
    return Reply(body, counts, pagination.next_key, pagination.total, body.format)


def gather(lists: Lists, more: Lists, source: str) -> None:
    lists.extend(more)
    if lists.count() > MAX_ROWS:
        raise _too_many_rows(source)


def _too_many_rows(source: str) -> CatalogueError:
    return CatalogueError(f"{source} has more than {MAX_ROWS:,} rows.")
