"""Ledgers for tests, and a local server that pages them as the ledger's REST API does."""

import json
from base64 import b64decode, b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import msgspec
import pytest

from hubemu.catalogue import catalogue, store
from hubemu.catalogue.ledger import Ledger
from hubemu_tools.catalogue import saved
from tests.interop.peers import TEST_DATA, require

LISTS = {
    "/dcl/model/models": "model",
    "/dcl/vendorinfo/vendors": "vendorInfo",
    "/dcl/compliance/certified-models": "certifiedModel",
}


def product(vid, pid, device_type, name, part_number=""):
    row = {"vid": vid, "pid": pid, "deviceTypeId": device_type, "productName": name}
    return row | {"productLabel": name, "partNumber": part_number, "commissioningCustomFlow": 0}


def certificate(row, version=1, value=True, kind="matter"):
    ids = {"vid": row["vid"], "pid": row["pid"], "softwareVersion": version}
    return ids | {"certificationType": kind, "value": value}


def lists_of(vendors, products):
    """A ledger in which every product is certified."""
    return {
        "vendorInfo": [{"vendorID": vid, "vendorName": name} for vid, name in vendors.items()],
        "model": products,
        "certifiedModel": [certificate(row) for row in products],
    }


def made_up_lists():
    products = [
        product(0x7001, 1, 0x010A, "Smart Plug", "P-100"),
        product(0x7001, 2, 0x010A, "Smart Plug", "P-100"),
        product(0x7001, 3, 0x010D, "Glow Bulb", "-"),
        product(0x7001, 4, 0x0073, "Washer", "WASH-7"),
        product(0x7002, 1, 0x000A, "Türschloss", "LK-1"),
    ]
    return lists_of({0x7001: "Acme", 0x7002: "Müller Söhne"}, products)


def ledger_of(lists):
    return msgspec.convert({"source": "a test", "fetched": "2026-01-01T00:00:00Z", **lists}, Ledger)


def _use(name, make_lists, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.getbasetemp() / name
    monkeypatch.setenv("HUBEMU_CONFIG", str(folder))
    if not folder.exists():
        store.replace_ledger(ledger_of(make_lists()))
    return catalogue()


@pytest.fixture
def made_up_ledger(tmp_path_factory, monkeypatch):
    """The catalogue, with a few Matter products. Tests share it, so none may update it."""
    return _use("made-up-ledger", made_up_lists, tmp_path_factory, monkeypatch)


@pytest.fixture
def real_ledger(tmp_path_factory, monkeypatch):
    """The same with the outside export of the real ledger, for interop tests."""
    export = require(TEST_DATA / "dcl")
    return _use(
        "real-ledger",
        lambda: msgspec.to_builtins(saved.read([export])),
        tmp_path_factory,
        monkeypatch,
    )


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """An empty catalogue folder, and a Zigbee table of one blind, which is quick to index."""
    heading, *rows = store.ZIGBEE_TABLE.read_bytes().splitlines(keepends=True)
    table = tmp_path / "zigbee.jsonl"
    table.write_bytes(heading + next(row for row in rows if b'"model":"E1757"' in row))
    monkeypatch.setattr(store, "ZIGBEE_TABLE", table)
    monkeypatch.setenv("HUBEMU_CONFIG", str(tmp_path / "config #1?"))
    return store.ledger_path().parent


def page(lists, target, most_rows):
    """The status and body for a request. Keys are bytes that a URL must escape."""
    url = urlsplit(target)
    query = dict(parse_qsl(url.query))
    if url.path not in LISTS:
        return 501, {"code": 12, "message": "Not Implemented", "details": []}
    rows, key = lists[LISTS[url.path]], query.get("pagination.key")
    try:
        start = int(b64decode(key, validate=True)[3:]) if key else 0
    except ValueError:
        return 400, {"code": 3, "message": "illegal base64 data", "details": []}
    end = start + min(int(query.get("pagination.limit", 100)), most_rows)
    is_counted = not key and query.get("pagination.count_total") == "true"
    pagination = {
        "next_key": b64encode(b"\xfb\xef\xff%d" % end).decode() if end < len(rows) else None,
        "total": str(len(rows) if is_counted else 0),
    }
    return 200, {LISTS[url.path]: rows[start:end], "pagination": pagination}


@contextmanager
def ledger_server(lists, most_rows=2, meddle=lambda handler, body: None):
    """Gives its URL. `meddle` may change a body, or answer in its place and return True."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = page(lists, self.path, most_rows)
            if not meddle(self, body):
                self.answer(status, json.dumps(body).encode())

        def answer(self, status, data, **headers):
            self.send_response(status)
            for name, value in ({"Content-Length": len(data)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)
            return True

        def log_message(self, *_):
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
