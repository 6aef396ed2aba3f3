import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.catalogue import CatalogueError, Identity, Key, UnknownModel, catalogue, store
from hubemu.catalogue.matter_types import CAPABILITIES_OF_TYPE
from hubemu.errors import HomeError
from hubemu.esp32.loader import stock_image
from tests.catalogue_support import ledger_of, lists_of, product


def names(page):
    return [model.name for model in page.models]


@pytest.mark.parametrize(
    "typed",
    [
        "IKEA E1757",
        " ikea\u00a0 e1757 ",
        "IkeaE1757",
        "Ikéa: E-1757",
        "e 1757",
        "\uff29\uff2b\uff25\uff21 E1757",
        "FYRTUR block-out roller blind",
    ],
)
def test_the_blind_however_it_is_typed(made_up_ledger, typed):
    assert made_up_ledger.find(typed).name == "IKEA E1757"
    assert names(made_up_ledger.search(typed))[0] == "IKEA E1757"


@pytest.mark.parametrize("typed", ["muller sohne lk1", "MU\u0308LLER SÖHNE LK-1", "turschloss"])
def test_accents_in_the_data(made_up_ledger, typed):
    assert made_up_ledger.find(typed).name == "Müller Söhne LK-1"


def test_the_facts_of_known_products(made_up_ledger):
    blind = made_up_ledger.find("IKEA E1757")
    assert blind.zigbee.identities == (Identity(model="FYRTUR block-out roller blind"),)
    assert (blind.zigbee.power, set(blind.capabilities)) == ("battery", {"cover", "battery"})
    (bulb,) = made_up_ledger.find("IKEA LED1545G12").zigbee.parts
    assert bulb.capabilities["light"]["colorTemp"] == Key(limits=(2203, 4000))
    copy = made_up_ledger.find("Zemismart TB26-2").zigbee
    assert copy.white_label_of == "Tuya TS0002"
    assert copy.identities == (Identity("_TZ3000_ywubfuvt", "TS0002"),)
    assert [(part.endpoint, part.name) for part in copy.parts] == [(1, "l1"), (2, "l2")]
    assert "countdown" in copy.unmodelled


def test_every_model_is_found_by_its_name_and_has_only_keys_of_the_hub(made_up_ledger):
    known = {
        capability["capability"]: {field["key"] for field in capability["fields"]}
        for capability in stock_image().paths()["capabilities"]
    }
    models = made_up_ledger.search(limit=None).models
    assert len(models) == made_up_ledger.stats()["models"] > 5000
    for model in models:
        assert made_up_ledger.find(model.name) == model
        assert all(set(keys) <= known[name] for name, keys in model.capabilities.items())


@pytest.mark.parametrize("device_type", CAPABILITIES_OF_TYPE, ids=hex)
@pytest.mark.one_in(4)
def test_a_matter_type_has_the_capabilities_that_a_hub_finds(hub_factory, device_type):
    hub = hub_factory({"version": 1, "devices": [{"name": "A", "matter_type": device_type}]})
    found = {
        name for each in hub.call("alyt.enumerate")["devices"] for name in each["capabilities"]
    }
    assert found == CAPABILITIES_OF_TYPE[device_type].keys()


def test_punctuation_counts_where_it_alone_tells_models_apart(made_up_ledger):
    assert made_up_ledger.find("iluminize 5110.40").model == "5110.40"
    assert made_up_ledger.find("iluminize 511.040").model == "511.040"
    assert made_up_ledger.find("511.040").model == "511.040"


@pytest.mark.parametrize("typed", ["E1757", "FYRTUR roller blind, block-out"])
def test_fetching_the_ledger_takes_no_name_from_a_model_that_ships(own_folder, typed):
    assert catalogue().find(typed).name == "IKEA E1757"
    store.replace_ledger(ledger_of(lists_of({7: "Acme"}, [product(7, 1, 0x0202, typed)])))
    assert catalogue().find(typed).name == "IKEA E1757"
    assert catalogue().find(typed, "matter") == catalogue().find(f"Acme {typed}")


@pytest.mark.parametrize(
    ("typed", "protocol", "message"),
    [
        ("iluminize 511040", None, "fits 2 models. Choose from 'Iluminize 511.040', "),
        ("TS0601", None, r"or \d+ more\.$"),
        ("IKEA E17577", None, "Did you mean 'IKEA E1757'"),
        ("phillips hue go", None, "Did you mean 'Philips 7146060PH'"),
        ("fyrtur", None, "Did you mean 'IKEA E1757'"),
        ("IKEA E1757", "matter", "is a Zigbee model"),
        ("", None, "Unknown model ''"),
        ("x" * 10**6, None, "No name is that long"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_name_that_is_not_one_model(made_up_ledger, typed, protocol, message):
    with pytest.raises(UnknownModel, match=message):
        made_up_ledger.find(typed, protocol)


@pytest.mark.parametrize("ids", ["0x7001:0x0002", "0X7001 : 2", "28673:2"])
def test_matter_ids_choose_an_edition(made_up_ledger, ids):
    assert [each.product_id for each in made_up_ledger.find("Acme P-100").matter] == [1, 2]
    assert [each.product_id for each in made_up_ledger.find(ids).matter] == [2]


def test_words_match_from_their_start_in_any_order(made_up_ledger):
    for typed in ("blind ikea", "blockout", "fyrt 1757", "ikea cover", "ikea blinds"):
        assert "IKEA E1757" in names(made_up_ledger.search(typed))
    assert "IKEA E1757" not in names(made_up_ledger.search("ikea lock"))
    assert "SONOFF ZBMINI" in names(made_up_ledger.search("sonoff switches", limit=None))
    assert "Acme P-100" not in names(made_up_ledger.search("acme plus"))


def test_filters_and_pages(made_up_ledger):
    search = made_up_ledger.search
    assert names(search("plug", protocol="Matter")) == ["Acme P-100"]
    assert names(search(brand="muller-sohne", capability="LOCK")) == ["Müller Söhne LK-1"]
    assert made_up_ledger.brands("matter") == ["Acme", "Müller Söhne"]
    whole = search("plug", limit=None)
    pages = [search("plug", limit=50, offset=start) for start in range(0, whole.total, 50)]
    assert [model for page in pages for model in page.models] == whole.models
    assert {page.total for page in pages} == {len(whole.models)}
    with pytest.raises(HomeError, match="Did you mean 'cover'"):
        search(capability="covers")
    with pytest.raises(CatalogueError, match="at most 400"):
        search("a" * 401)


def test_text_is_never_query_syntax(made_up_ledger):
    search = made_up_ledger.search
    assert names(search('"fyrtur* ^(e1757')) == ["IKEA E1757"]
    assert search("fyrtur OR acme").total == search("name:fyrtur").total == search("*").total == 0
    pieces = (
        st.sampled_from([*"\"'*^:(){}+-%_\0\ud800", " NEAR ", " NOT ", "ikea", "灯"]) | st.text()
    )

    @given(st.lists(pieces, max_size=6).map("".join))
    def check(text):
        page = search(text[:400])
        assert len(page.models) == min(page.total, 20)

    check()
    with pytest.raises(UnknownModel):
        made_up_ledger.find('\0"\ud800')


def test_threads_share_it(made_up_ledger):
    with ThreadPoolExecutor(8) as pool:
        totals = set(pool.map(lambda _: made_up_ledger.search("plug").total, range(100)))
    assert totals == {made_up_ledger.search("plug").total}


def test_a_home_without_models_loads_no_catalogue():
    code = "import sys, hubemu; hubemu.Hub().close(); print('hubemu.catalogue' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"
