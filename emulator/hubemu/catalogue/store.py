"""The catalogue's files.

`ledger.json` is what `update` fetched. It is replaced whole or not at all, and by nothing else.
An index is named after all that went into it, and is never changed, so that processes and releases
share the folder without locks. Where none can be written, it is kept in memory.
"""

import os
import sqlite3
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import msgspec

from ..bounded_file import read_bounded
from ..config import CONFIG_VARIABLE, user_data_folder
from ..private_file import write_private
from .errors import CatalogueError
from .ledger import Ledger, stored_ledger
from .lookup import Catalogue

_PACKAGE = Path(__file__).parent
ZIGBEE_TABLE = _PACKAGE / "zigbee.jsonl"
_MATTER_TYPES = _PACKAGE.parent / "matter/model/table.jsonl"
_INDEXES_KEPT = 3
MAX_LEDGER_MIB = 256


def ledger_path() -> Path:
    if config := os.environ.get(CONFIG_VARIABLE):
        folder = Path(config).expanduser().absolute()
    else:
        folder = user_data_folder()
    return folder / "catalogue/ledger.json"


def catalogue() -> Catalogue:
    """The user's catalogue, as it is now."""
    path = ledger_path()
    try:
        status = path.stat()
    except OSError:  # Also in a container, whose user may be shut out of the home folder.
        return _opened(path, None)
    return _opened(path, (status.st_ino, status.st_mtime_ns, status.st_size))


def replace_ledger(ledger: Ledger) -> None:
    """Store it, unless it has no model that counts."""
    from .index import built

    path, data = ledger_path(), msgspec.json.encode(ledger)
    database = built(ZIGBEE_TABLE.read_bytes(), ledger)
    fresh = Catalogue(database, _revision(data), "the index")
    if not fresh.stats()["matter"]["models"]:
        raise CatalogueError(f"{ledger.source} has no certified, named Matter product.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_private(path, data)
    except OSError as error:
        raise CatalogueError(f"Cannot write {path}: {error.strerror}.") from None
    _keep(database, _index_path(path, fresh.revision))


@lru_cache(maxsize=2)
def _opened(path: Path, version: tuple[int, ...] | None) -> Catalogue:
    try:
        data = read_bounded(path, MAX_LEDGER_MIB) if version else b"no ledger"
    except OSError as error:
        raise CatalogueError(f"Cannot read {path}: {error.strerror}.") from None
    revision = _revision(data)
    index = _index_path(path, revision)
    # One that is missing or cut short is built again.
    with suppress(sqlite3.Error, CatalogueError):
        address = f"{index.as_uri()}?mode=ro&immutable=1"
        database = sqlite3.connect(address, uri=True, check_same_thread=False)
        return Catalogue(database, revision, str(index))
    from .index import built

    database = built(ZIGBEE_TABLE.read_bytes(), stored_ledger(data, path) if version else None)
    _keep(database, index)
    return Catalogue(database, revision, str(index))


def _revision(ledger: bytes) -> str:
    """It covers this package's code too, since that holds the rules and the schema."""
    digest = sha256(ledger)
    for source in (ZIGBEE_TABLE, _MATTER_TYPES, *sorted(_PACKAGE.glob("*.py"))):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _index_path(ledger: Path, revision: str) -> Path:
    return ledger.with_name(f"index-{revision}.sqlite")


def _keep(database: sqlite3.Connection, index: Path) -> None:
    with suppress(OSError):
        index.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_private(index, database.serialize())
        by_age = sorted(index.parent.glob("index-*.sqlite"), key=lambda each: each.stat().st_mtime)
        for old in by_age[:-_INDEXES_KEPT]:
            old.unlink()
