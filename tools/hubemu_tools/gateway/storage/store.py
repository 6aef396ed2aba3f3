"""The database. Its user holds one lock around it, and writes only inside `transaction`."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from hubemu.errors import HubError
from hubemu.spelling import folded

from .records import ACTIVE, Event, Rule, Run, Signal, Watch

FORMAT_VERSION = 1
KEPT_ROWS = 10_000

_TABLES = {Rule: "rules", Run: "runs", Signal: "signals", Event: "events"}
# What a record can be looked up by. These columns hold folded text.
_COLUMNS: dict[type, tuple[str, ...]] = {
    Rule: (),
    Run: ("status", "rule_name"),
    Signal: ("source", "severity", "room_name"),
    Event: ("status", "rule_name"),
}
_SCHEMA = f"""
BEGIN;
CREATE TABLE rules (id INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT);
CREATE TABLE watches (rule_id INTEGER, trigger TEXT, record TEXT, PRIMARY KEY (rule_id, trigger));
CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, status TEXT, rule_name TEXT, record TEXT);
CREATE TABLE signals (
    id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT, severity TEXT, room_name TEXT, record TEXT
);
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, status TEXT, rule_name TEXT, record TEXT
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

Record = TypeVar("Record", Rule, Run, Signal, Event)
WatchKey = tuple[int, str]


class StorageError(HubError):
    """The database cannot be read or written."""


class Store:
    def __init__(self, path: Path, kept_rows: int = KEPT_ROWS) -> None:
        self._path = path
        self._kept_rows = kept_rows
        self._failure: StorageError | None = None
        with self._errors():
            path.touch(mode=0o600)
            self._db = sqlite3.connect(path, check_same_thread=False)
            try:
                self._prepare()
            except BaseException:
                self._db.close()
                raise

    def close(self) -> None:
        self._db.close()

    def check_health(self) -> None:
        if self._failure is not None:
            raise self._failure

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """On disk when it ends. After one failure memory may be ahead, so all later ones fail."""
        self.check_health()
        try:
            with self._errors(), self._db:
                yield
        except StorageError as error:
            self._failure = error
            raise

    def save(self, record: Rule | Run | Signal | Event) -> None:
        """A new record gets its ID, and pushes the oldest out of a log that is full."""
        table, columns = _TABLES[type(record)], _COLUMNS[type(record)]
        values = [folded(getattr(record, column) or "") for column in columns]
        cursor = self._db.execute(
            f"REPLACE INTO {table} ({', '.join(('id', *columns, 'record'))})"
            f" VALUES (?, {'?, ' * len(columns)}?)",
            [record.id or None, *values, _text(record)],
        )
        if not record.id:
            record.id = cursor.lastrowid or 0
            if columns:
                spared = f" AND status NOT IN {ACTIVE}" if table == "runs" else ""
                oldest = record.id - self._kept_rows
                self._db.execute(f"DELETE FROM {table} WHERE id <= ?{spared}", [oldest])

    def newest(
        self, kind: type[Record], limit: int = -1, **wanted: Collection[str] | None
    ) -> list[Record]:
        """Those whose columns each have one of the wanted values."""
        filters: Mapping[str, Collection[str]] = {
            column: values for column in _COLUMNS[kind] if (values := wanted.get(column))
        }
        tests = [f"{name} IN ({', '.join('?' * len(each))})" for name, each in filters.items()]
        with self._errors():
            rows = self._db.execute(
                f"SELECT id, record FROM {_TABLES[kind]} WHERE {' AND '.join(tests) or 1}"
                " ORDER BY id DESC LIMIT ?",
                [*(folded(value) for each in filters.values() for value in each), limit],
            )
            return [
                msgspec.structs.replace(msgspec.json.decode(text, type=kind), id=row_id)
                for row_id, text in rows
            ]

    def delete_rule(self, rule_id: int) -> None:
        self._db.execute("DELETE FROM rules WHERE id = ?", [rule_id])
        self._db.execute("DELETE FROM watches WHERE rule_id = ?", [rule_id])

    def watches(self) -> dict[WatchKey, Watch]:
        with self._errors():
            rows = self._db.execute("SELECT rule_id, trigger, record FROM watches")
            return {(rule, key): msgspec.json.decode(text, type=Watch) for rule, key, text in rows}

    def save_watch(self, key: WatchKey, watch: Watch) -> None:
        self._db.execute("REPLACE INTO watches VALUES (?, ?, ?)", [*key, _text(watch)])

    def delete_watch(self, key: WatchKey) -> None:
        self._db.execute("DELETE FROM watches WHERE rule_id = ? AND trigger = ?", key)

    def _prepare(self) -> None:
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise StorageError(f"{self._path} has format {version}, from a newer hubemu.")
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = FULL")
        if version == 0:
            self._db.executescript(_SCHEMA)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            raise StorageError(f"Cannot use {self._path}: {error}.") from None


def _text(record: Any) -> str:
    return msgspec.json.encode(record).decode()
