import json
import socket
import time
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.catalogue import CatalogueError
from hubemu_tools.catalogue import replies
from tests.catalogue_support import ledger_server, made_up_lists, own_folder, page

__all__ = ["own_folder"]
pytestmark = pytest.mark.usefixtures("own_folder")

SURVEY_VENDORS = "- {specId: 7, name: Bücher}\n"
SURVEY_PRODUCTS = """\
- {vendorId: 7, productId: 1, productName: On, deviceTypeId: 266, partNumber: 0123,
   certifiedSoftwareVersions: [3]}
- {vendorId: 7, productId: 2, productName: Draft, deviceTypeId: 266, partNumber: ~}
"""


@pytest.fixture
def export(tmp_path):
    path = tmp_path / "export.json"
    path.write_text(json.dumps(made_up_lists()))
    return path


@pytest.fixture
def refused(hubctl, export, own_folder):
    """Runs an update that must fail and change nothing, and gives its complaint."""
    assert hubctl("catalogue", "update", export).status == 0
    before = (own_folder / "ledger.json").read_bytes()

    def run(*args):
        complaint = hubctl("catalogue", "update", *args).complaint()
        assert complaint.endswith("The catalogue is unchanged.\n")
        assert (own_folder / "ledger.json").read_bytes() == before
        assert hubctl("catalogue", "show", "acme p100").status == 0
        return complaint

    return run


def test_search_show_and_stats(hubctl):
    assert "IKEA E1757  FYRTUR roller blind" in hubctl("catalogue", "search", "ikea", "blind").out
    found = hubctl("catalogue", "search", "--capability", "cover", "--json").json()
    assert found == {"total": 1, "models": [hubctl("catalogue", "--json", "show", "e1757").json()]}
    assert found["models"][0]["zigbee"]["whiteLabelOf"] == ""
    assert "Not modelled: identify" in hubctl("catalogue", "show", "IKEA", "E1757").out
    assert "Did you mean 'IKEA E1757'" in hubctl("catalogue", "show", "ikea e1775").complaint()
    assert "No model matches. Did you mean" in hubctl("catalogue", "search", "e17577").err
    assert "From zigbee-herdsman-converters" in hubctl("catalogue").out
    assert hubctl("catalogue", "stats", "--json").json()["matter"]["source"] is None


def test_an_update_follows_the_pages(hubctl):
    with ledger_server(made_up_lists(), most_rows=2) as url:
        stats = hubctl("catalogue", "update", "--url", f"{url}/", "--json").json()
    assert (stats["models"], stats["matter"]["editions"]) == (5, 5)
    assert stats["matter"]["source"]["name"] == f"{url}/"
    assert "0x7002:0x0001: DoorLock" in hubctl("catalogue", "show", "turschloss").out


def test_names_from_the_ledger_cannot_steer_a_terminal(hubctl, export):
    export.write_text(export.read_text().replace("Washer", r"[red]\u001b[2J\u0000"))
    hubctl("catalogue", "update", export)
    for command in ("search", "show"):
        assert r"[red]\u001b[2J" in hubctl("catalogue", command, "wash 7").out


def _drip(handler, body):
    with suppress(OSError):
        handler.answer(200, b"", **{"Content-Length": 1000})
        for _ in range(1000):
            handler.wfile.write(b" ")
            time.sleep(0.05)
    return True


@pytest.mark.parametrize(
    ("meddle", "message"),
    [
        (lambda h, body: h.answer(500, b'{"code": 13, "message": "no\\nstore"}'), "500: no store"),
        (lambda h, body: h.answer(429, b"<html>"), "429: Too Many Requests"),
        (lambda h, body: h.answer(302, b"", Location="/elsewhere"), "moved to /elsewhere"),
        (lambda h, body: h.answer(200, b"<html>Sign in"), "is not JSON"),
        (lambda h, body: h.answer(200, b"{", **{"Content-Length": 9}), "cut short"),
        (lambda h, body: True, "closed connection"),
        (lambda h, body: body.clear(), "has no `certifiedModel`"),
        (lambda h, body: body.update(certifiedModel=[{"vid": []}]), "$.certifiedModel[0].vid"),
        (lambda h, body: body["pagination"].update(next_key="AAAAMg=="), "do not end"),
        (lambda h, body: body["pagination"].update(next_key=None), "4 of its 5 rows"),
    ],
)
def test_a_failure_on_a_late_page_leaves_the_old_data(refused, meddle, message):
    def late(handler, body):
        return "certified" in handler.path and "key" in handler.path and meddle(handler, body)

    with ledger_server(made_up_lists(), meddle=late) as url:
        assert message in refused("--url", url)


def test_servers_that_are_slow_absent_empty_or_too_big(refused, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ledger_server(made_up_lists(), meddle=_drip) as url:
        assert "took over 0.2 s" in refused("--url", url, "--timeout", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert "refused" in refused("--url", url)
        silent.listen()
        assert "took over 0.1 s" in refused("--url", url, "--timeout", 0.1)
    with ledger_server(made_up_lists() | {"model": []}) as url:
        assert "no certified, named Matter product" in refused("--url", url)
    with ledger_server(made_up_lists()) as url:
        assert "501: Not Implemented" in refused("--url", f"{url}/api")
        for address in ("", url[7:], url.replace("//", "//me:secret@"), f"{url}?key=secret"):
            assert "--url is http" in (complaint := refused("--url", address))
            assert "secret" not in complaint
        monkeypatch.setattr(replies, "MAX_ROWS", 5)
        assert "more than 5 rows" in refused("--url", url)
        monkeypatch.setattr(replies, "MAX_BYTES", 100)
        assert "sent over" in refused("--url", url)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_exports_however_they_were_saved(hubctl, tmp_path, encoding):
    files = {
        "a/all.json": json.dumps(made_up_lists(), ensure_ascii=False, indent=1),
        "b/products.YAML": SURVEY_PRODUCTS,
        "b/vendors.yml": SURVEY_VENDORS,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert hubctl("catalogue", "update", tmp_path / "a", tmp_path / "b").status == 0
    assert hubctl("catalogue", "show", "lk1").out.startswith("Müller Söhne LK-1: Türschloss")
    assert hubctl("catalogue", "show", "7:1").out.startswith("Bücher 0123: On")
    assert hubctl("catalogue", "show", "7:2").status == 1


def test_the_stored_file_is_an_export(hubctl, export, own_folder):
    first = hubctl("catalogue", "update", export, "--json").json()
    again = hubctl("catalogue", "update", own_folder / "ledger.json", "--json").json()
    assert again["matter"]["editions"] == first["matter"]["editions"] == 5


def test_saved_pages_must_all_be_there(hubctl, refused, tmp_path):
    def save(route, query="pagination.count_total=true", most_rows=100):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        path.write_text(json.dumps(page(made_up_lists(), f"{route}?{query}", most_rows)[1]))
        return path

    others = [save("/dcl/vendorinfo/vendors"), save("/dcl/compliance/certified-models")]
    first = save("/dcl/model/models", most_rows=2)
    middle = save("/dcl/model/models", "pagination.key=AAAAMg==", most_rows=2)
    last = save("/dcl/model/models", "pagination.key=AAAANA==", most_rows=2)
    assert "Add the reply of /dcl/model/models" in refused(*others)
    assert "only some of the pages" in refused(*others, first, middle)
    assert "only some of the pages" in refused(*others, first, last)
    assert hubctl("catalogue", "update", *others, last, first, middle).status == 0


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.json", b"", "is not JSON"),
        ("a.json", b"[]", "Expected `object`"),
        ("a.json", b"{}", "none of the ledger's lists"),
        ("a.json", b'{"format": 2}', "newer hubemu"),
        ("a.json", b'{"model": "\xfc"}', "not UTF-8"),
        ("a.json", rb'{"vendorInfo": [{"vendorID": 1, "vendorName": "\ud800"}]}', "not UTF-8"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.yaml", b"- {productId: 1}", "a.yaml:1: The row has no 'vendorId'"),
        ("a.yaml", b"\n- {specId: one}", "a.yaml:2: Expected `int`"),
        ("a.yaml", b"version: 1", "is a list"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_exports(refused, tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    assert message in refused(tmp_path / name)


_KEYS = st.sampled_from(["model", "vendorInfo", "pagination", "total", "next_key", "vid", "pid"])
_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner),
)


@given(_JSON)
def test_any_reply_is_read_whole_or_refused(document):
    with suppress(CatalogueError):
        reply = replies.parsed(json.dumps(document).encode(), "It")
        assert reply.lists.count() == sum(reply.counts.values())
