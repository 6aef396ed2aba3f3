import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hubemu.catalogue import CatalogueError, UnknownModel, catalogue, index, store
from tests.catalogue_support import ledger_of, made_up_lists


def reopened():
    """As a new process finds it."""
    store._opened.cache_clear()
    return catalogue()


@pytest.fixture
def updated(own_folder):
    store.replace_ledger(ledger_of(made_up_lists()))
    return own_folder


def test_an_update_reaches_a_process_that_has_it_open(own_folder):
    before = catalogue()
    with pytest.raises(UnknownModel, match="run `hubctl catalogue update`"):
        before.find("Acme P-100")
    store.replace_ledger(ledger_of(made_up_lists()))
    assert catalogue().find("Acme P-100").matter
    assert catalogue().revision != before.revision
    assert before.find("IKEA E1757").zigbee


def test_the_index_is_built_once(updated, monkeypatch):
    monkeypatch.delattr(index, "built")
    assert reopened().find("Acme P-100").matter


def test_an_upgrade_keeps_what_was_fetched_and_few_indexes(updated):
    for release in range(5):
        table = store.ZIGBEE_TABLE.read_bytes().replace(b'"E1757', b'"E1757%d' % release)
        store.ZIGBEE_TABLE.write_bytes(table)
        assert reopened().find("Acme P-100").matter
    assert catalogue().find("IKEA E175743210").zigbee
    assert len(list(updated.glob("*.sqlite"))) == 3


def test_format_1_opens(own_folder):
    own_folder.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("ledger-format-1.json"), own_folder / "ledger.json")
    assert catalogue().find("Müller Söhne LK-1").matter[0].device_type == 0x000A


@pytest.mark.parametrize(
    ("data", "message"),
    [(b'{"format": 2, "model": 5}', "newer hubemu"), (b'{"format"', "damaged"), (b"", "damaged")],
)
def test_a_ledger_that_cannot_be_read_is_left_alone(updated, data, message):
    (updated / "ledger.json").write_bytes(data)
    with pytest.raises(CatalogueError, match=message):
        catalogue()
    assert (updated / "ledger.json").read_bytes() == data


@pytest.mark.parametrize("keep", [0, 10, 4096, -4096])
def test_an_index_that_is_cut_short_is_built_again(updated, keep):
    (path,) = updated.glob("*.sqlite")
    whole = path.read_bytes()
    path.write_bytes(whole[:keep])
    assert reopened().search("acme").total == 3
    assert path.stat().st_size == len(whole)


def test_a_read_only_folder(updated, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    next(updated.glob("*.sqlite")).unlink()
    monkeypatch.setattr(store, "write_private", refuse)  # Modes do not stop root.
    assert reopened().find("Acme P-100").matter
    with pytest.raises(CatalogueError, match=r"Cannot write .* Read-only"):
        store.replace_ledger(ledger_of(made_up_lists()))


def test_a_folder_that_cannot_be_made(own_folder):
    own_folder.parent.touch()
    assert catalogue().find("IKEA E1757").zigbee


def test_an_interrupted_write_leaves_the_old_data(updated, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = {path: path.read_bytes() for path in updated.iterdir()}
    lists = made_up_lists()
    del lists["model"][:3]
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        store.replace_ledger(ledger_of(lists))
    assert {path: path.read_bytes() for path in updated.iterdir()} == before


def test_first_uses_at_once(own_folder):
    with ThreadPoolExecutor(8) as pool:
        found = set(pool.map(lambda _: reopened().find("E1757").name, range(32)))
    assert (found, len(list(own_folder.iterdir()))) == ({"IKEA E1757"}, 1)
