"""What every route has in common: the scope of a request, the hub behind it, and paging."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple, TypeVar
from uuid import UUID

import msgspec

from .errors import Refusal
from .server import Ask

Json = dict[str, Any]
T = TypeVar("T")

PAGE_SIZE = 50
MAX_PAGE_SIZE = 200


class Scoped(msgspec.Struct, rename="camel", kw_only=True):
    """As in the vendor's SDK, some routes take only the tenant."""

    tenant_id: UUID
    property_id: UUID | None = None


class InHome(Scoped, kw_only=True):
    property_id: UUID


class OnHub(InHome, kw_only=True):
    hub_device_id: UUID


class Paged(Scoped, kw_only=True):
    limit: Annotated[int, msgspec.Meta(ge=1, le=MAX_PAGE_SIZE)] = PAGE_SIZE
    cursor: str = ""


class PagedInHome(Paged, kw_only=True):
    property_id: UUID


class Call(NamedTuple):
    """`home` is the result of `cloud/home`."""

    ask: Ask
    home: Json

    @property
    def place(self) -> Json:
        return {"tenantId": self.home["tenantId"], "propertyId": self.home["propertyId"]}

    def date(self, seconds: float) -> str:
        when = datetime.fromtimestamp(self.home["began"] + seconds, UTC)
        return when.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def dates(self, created: float = 0, updated: float = 0) -> Json:
        return {"createdAt": self.date(created), "updatedAt": self.date(updated)}


def page_of(
    asked: Paged, rows: Iterable[Json], key: str, shown: Callable[[list[Json]], list[Json]]
) -> Json:
    """By name, then `key`. A cursor holds the last of those, so edits skip and repeat nothing."""

    def place(row: Json) -> tuple[str, str]:
        return row["name"].casefold(), row[key]

    after = position_in(asked.cursor, tuple[str, str]) if asked.cursor else ("", "")
    rest = sorted((row for row in rows if place(row) > after), key=place)
    page = rest[: asked.limit]
    cursor = cursor_at(place(page[-1])) if len(rest) > len(page) else None
    return {"items": shown(page), "nextCursor": cursor}


def cursor_at(position: object) -> str:
    return urlsafe_b64encode(msgspec.json.encode(position)).rstrip(b"=").decode()


def position_in(cursor: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(urlsafe_b64decode(cursor + "=="), type=shape)
    except (ValueError, msgspec.DecodeError):
        raise Refusal("bad_request", "That is no nextCursor of this list.") from None
