"""Builds the SQLite database. It holds nothing that cannot be built again from the sources."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from .counting import counted, model_number
from .errors import CatalogueError
from .ledger import Ledger
from .records import Model
from .words import squeezed, tails

_SCHEMA = """
CREATE TABLE summary (stats BLOB);
CREATE TABLE records (id INTEGER PRIMARY KEY, record BLOB);
CREATE TABLE models (id INTEGER PRIMARY KEY, name TEXT, brand TEXT, brand_key TEXT, protocols TEXT);
CREATE TABLE filters (kind TEXT, key TEXT, ids BLOB, PRIMARY KEY (kind, key));
CREATE TABLE names (key TEXT, rank INTEGER, id INTEGER, PRIMARY KEY (key, rank, id)) WITHOUT ROWID;
CREATE VIRTUAL TABLE words USING fts5(
    name, other, content='', tokenize='ascii', detail='column', prefix='1'
);
"""
_SHORTEST_PIECE = 5


def built(zigbee_table: bytes, ledger: Ledger | None) -> sqlite3.Connection:
    """A database in memory."""
    models, stats = counted(zigbee_table, ledger)
    database = sqlite3.connect(":memory:", check_same_thread=False)
    try:
        database.executescript(_SCHEMA)
    except sqlite3.OperationalError as error:
        raise CatalogueError(
            f"The catalogue needs a Python whose SQLite has FTS5: {error}."
        ) from None
    with database:
        database.execute("INSERT INTO summary VALUES (?)", [msgspec.json.encode(stats)])
        for number, model in enumerate(models):
            _insert(database, number, model)
        database.executemany("INSERT INTO filters VALUES (?, ?, ?)", _filters(models))
        database.execute("INSERT INTO words (words) VALUES ('optimize')")
    return database


def _insert(database: sqlite3.Connection, number: int, model: Model) -> None:
    about = model.name, model.brand, squeezed(model.brand), " ".join(model.protocols)
    database.execute("INSERT INTO records VALUES (?, ?)", (number, msgspec.json.encode(model)))
    database.execute("INSERT INTO models VALUES (?, ?, ?, ?, ?)", (number, *about))
    names = {(squeezed(name), rank, number) for rank, name in _names(model)}
    database.executemany("INSERT INTO names VALUES (?, ?, ?)", (row for row in names if row[0]))
    other = {tail for text in _other_texts(model) for tail in tails(text)}
    database.execute(
        "INSERT INTO words (rowid, name, other) VALUES (?, ?, ?)",
        (number, " ".join(tails(f"{model.name} {model.description}")), " ".join(other)),
    )


def _filters(models: list[Model]) -> list[tuple[str, str, bytes]]:
    """Each has the numbers of the models that pass it, so that no search scans them all."""
    passing = defaultdict(list)
    for number, model in enumerate(models):
        passing["brand", squeezed(model.brand)].append(number)
        for kind, keys in (("protocol", model.protocols), ("capability", model.capabilities)):
            for key in keys:
                passing[kind, key].append(number)
    return [(*each, msgspec.json.encode(numbers)) for each, numbers in passing.items()]


def _names(model: Model) -> Iterator[tuple[int, str]]:
    """What a user may call it. A name of lower rank wins over another model's of higher rank."""
    yield 0, model.name
    # Some of the source's models are several, as in "E1603/E1702/E1708".
    pieces = [piece for piece in model.model.split("/") if len(piece) >= _SHORTEST_PIECE]
    numbers = {model.model, *pieces, *filter(None, map(model_number, model.matter))}
    products = {model.description, *(edition.product_name for edition in model.matter)}
    identities = model.zigbee.identities if model.zigbee else ()
    for brand in {model.brand, model.brand.split()[0]}:
        yield from ((1, f"{brand} {number}") for number in numbers)
        yield from ((3, f"{brand} {product}") for product in products)
    yield from ((2, number) for number in numbers)
    yield from ((4, product) for product in products)
    for identity in identities:
        yield 5, f"{identity.manufacturer or model.brand} {identity.model}"
        yield 5, identity.model
    yield from ((0, edition.ids) for edition in model.matter)


def _other_texts(model: Model) -> Iterator[str]:
    yield from model.capabilities
    yield from model.protocols
    for identity in model.zigbee.identities if model.zigbee else ():
        yield from (identity.manufacturer, identity.model)
    for each in model.matter:
        yield from (each.product_name, each.product_label, each.part_number, each.type_name)
