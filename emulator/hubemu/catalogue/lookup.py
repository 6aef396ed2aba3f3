"""Questions to the catalogue: one model by name, or many by words."""

import re
import sqlite3
from collections.abc import Sequence
from itertools import chain
from threading import Lock
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ..spelling import choose, shown
from .errors import CatalogueError, UnknownModel
from .records import PROTOCOLS, Model, ids_text
from .words import prefix_query, spelled, squeezed

MAX_TEXT = 400
_SUGGESTIONS = 5
_IDS = re.compile(r"(0x[0-9a-f]{1,4}|[0-9]{1,5}):(0x[0-9a-f]{1,4}|[0-9]{1,5})")
_decode = msgspec.json.Decoder(Model).decode


class Page(NamedTuple):
    total: int
    models: list[Model]


class Catalogue:
    """One state of the data. Any thread may use it. `revision` changes whenever the data does."""

    def __init__(self, database: sqlite3.Connection, revision: str, where: str) -> None:
        self._database = database
        self._where = where
        self._lock = Lock()
        self.revision = revision
        (self._stats,) = self._column("SELECT stats FROM summary")

    def __del__(self) -> None:
        self._database.close()

    def stats(self) -> dict[str, Any]:
        return {**msgspec.json.decode(self._stats), "revision": self.revision}

    def brands(self, protocol: str | None = None) -> list[str]:
        return self._column(
            "SELECT min(brand) FROM models WHERE instr(protocols, ?) GROUP BY brand_key",
            _protocol(protocol),
        )

    def search(
        self,
        text: str = "",
        *,
        protocol: str | None = None,
        brand: str | None = None,
        capability: str | None = None,
        limit: int | None = 20,
        offset: int = 0,
    ) -> Page:
        """Models that have every word. Exact names come first, then matches in the name."""
        if len(text) > MAX_TEXT:
            raise CatalogueError(f"A search has at most {MAX_TEXT} characters.")
        if offset < 0 or (limit is not None and limit < 0):
            raise CatalogueError("A search's limit and offset cannot be negative.")
        filters = {"brand": squeezed(brand)} if brand else {}
        if capability:
            filters["capability"] = choose("capability", capability, self.stats()["capabilities"])
        if protocol:
            filters["protocol"] = _protocol(protocol)
        tiers = self._matches(text) if text.strip() else [range(self.stats()["models"])]
        found = {*tiers[0], *tiers[-1]}
        for each in filters.items():
            listed = self._column("SELECT ids FROM filters WHERE kind = ? AND key = ?", *each)
            found = found.intersection(msgspec.json.decode(listed[0]) if listed else ())
        end = len(found) if limit is None else offset + limit
        ordered: dict[int, None] = {}
        for number in filter(found.__contains__, chain(*tiers)):
            if len(ordered) >= end:
                break
            ordered[number] = None
        return Page(len(found), self._models([*ordered][offset:]))

    def find(self, name: str, protocol: str | None = None) -> Model:
        """The one model that `name` means. It never guesses between several."""
        if len(name) > MAX_TEXT:
            raise UnknownModel(f"Unknown model {shown(name)}. No name is that long.")
        ids = _matter_ids(name)
        query = """
            SELECT rank, id, name, protocols FROM names JOIN models USING (id)
            WHERE key = ? AND instr(protocols, ?) ORDER BY rank, id
        """
        rows = self._rows(query, squeezed(ids or name), _protocol(protocol))
        if not rows:
            what = f"{protocol.title()} model" if protocol else "model"
            raise UnknownModel(f"Unknown {what} {shown(name)}. {self.advice(name, protocol)}")
        best = _best(rows, name)
        # Fetching the Matter models must not take a short name away from a model that ships.
        shipped = _best([row for row in rows if "zigbee" in row[3]], name)
        if len(shipped) == 1 and best[0][0] > 0:
            best = shipped
        if len(best) > 1:
            choices = _listed([row[2] for row in best], len(best))
            raise UnknownModel(f"{shown(name)} fits {len(best)} models. Choose from {choices}.")
        (model,) = self._models([best[0][1]])
        named = tuple(edition for edition in model.matter if edition.ids == ids)
        return replace(model, matter=named or model.matter)

    def advice(self, name: str, protocol: str | None = None) -> str:
        """What to tell a user whose `name` found nothing."""
        protocol = _protocol(protocol)
        total, models = self.search(name, protocol=protocol, limit=_SUGGESTIONS)
        if models and name.strip():
            text = f"Did you mean {_listed([model.name for model in models], total)}?"
        elif name.strip() and (others := self.search(name, limit=1).models):
            text = f"{others[0].name!r} is a {others[0].protocols[0].title()} model."
        elif names := self._with_brand_respelled(name, protocol) or self._close_names(
            name, protocol
        ):
            text = f"Did you mean {_listed(names, len(names))}?"
        else:
            text = "Try `hubctl catalogue search` with fewer words."
        if protocol != "zigbee" and not self.stats()["matter"]["models"]:
            text += " For Matter models, run `hubctl catalogue update` first."
        return text

    def _matches(self, text: str) -> list[Sequence[int]]:
        """Exact names, matches in the name, and matches anywhere, which include the second."""
        key = squeezed(_matter_ids(text) or text)
        if not key:
            return [()]
        exact = self._column("SELECT id FROM names WHERE key = ? AND rank < 4 ORDER BY rank", key)
        select = "SELECT json_group_array(rowid) FROM words WHERE words MATCH ?"
        query = prefix_query(text)
        return [exact, *(self._numbers(select, each) for each in (f"name: ({query})", query))]

    def _with_brand_respelled(self, name: str, protocol: str) -> list[str]:
        from difflib import get_close_matches

        first, _, rest = name.strip().partition(" ")
        brands = {squeezed(each) for each in self.brands(protocol)}
        close = get_close_matches(squeezed(first), sorted(brands), n=1, cutoff=0.8)
        if not close or close == [squeezed(first)]:
            return []
        found = self.search(rest, brand=close[0], protocol=protocol, limit=3)
        return [model.name for model in found.models]

    def _close_names(self, name: str, protocol: str) -> list[str]:
        from difflib import get_close_matches

        query = """
            SELECT key, name FROM names JOIN models USING (id)
            WHERE rank IN (0, 2) AND instr(protocols, ?)
        """
        by_key = dict(self._rows(query, protocol))
        close = get_close_matches(squeezed(name), by_key, n=3, cutoff=0.75)
        return list(dict.fromkeys(by_key[key] for key in close))

    def _models(self, numbers: Sequence[int]) -> list[Model]:
        query = "SELECT record FROM json_each(?) JOIN records ON records.id = value ORDER BY key"
        records = self._column(query, msgspec.json.encode(numbers).decode())
        return [_decode(record) for record in records]

    def _numbers(self, query: str, *values: object) -> list[int]:
        """They come as one JSON array, since a row for each would take most of a search's time."""
        return sorted(msgspec.json.decode(self._column(query, *values)[0]))

    def _column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self._rows(query, *values)]

    def _rows(self, query: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise CatalogueError(
                f"Cannot read {self._where}: {error}. It is only an index, so delete it."
            ) from None


def _best(rows: list[Any], name: str) -> list[Any]:
    """Those of the first rank. Among brands and models, punctuation may then decide."""
    best = [row for row in rows if row[0] == rows[0][0]]
    exact = [row for row in best if row[0] <= 2 and spelled(row[2]).endswith(spelled(name))]
    return exact or best


def _protocol(given: str | None) -> str:
    return choose("protocol", given, PROTOCOLS) if given else ""


def _matter_ids(name: str) -> str | None:
    match = _IDS.fullmatch(spelled(name))
    return match and ids_text(*(int(each, 16 if "x" in each else 10) for each in match.groups()))


def _listed(names: list[str], total: int) -> str:
    text = ", ".join(map(repr, names[:_SUGGESTIONS]))
    return f"{text} or {total - _SUGGESTIONS} more" if total > _SUGGESTIONS else text
