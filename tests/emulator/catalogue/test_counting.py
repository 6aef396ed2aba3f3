import pytest

from hubemu.catalogue import catalogue
from hubemu.catalogue.store import replace_ledger
from tests.catalogue_support import certificate, ledger_of, lists_of, product

pytestmark = pytest.mark.usefixtures("own_folder")

PLUG, LIGHT = 0x010A, 0x0100


def counted(lists):
    replace_ledger(ledger_of(lists))
    return catalogue()


def test_what_is_left_out():
    doubtful = [product(1, pid, PLUG, f"Plug {pid}") for pid in (2, 3, 4)]
    lists = lists_of(
        {1: "Acme", 0xFFF1: "Test", 0xFFF4: "Test"},
        [
            product(1, 1, PLUG, "Plug"),
            product(0xFFF1, 1, PLUG, "Plug"),
            product(0xFFF4, 1, PLUG, "Plug"),
            product(1, 5, PLUG, " - "),
            product(9, 1, PLUG, "Plug of a vendor without a name"),
            product(1, 6, 0x0016, "Root node"),
            product(1, 7, 0x0011, "Power source"),
            product(1, 8, 0xABCD, "Future"),
        ],
    )
    lists["model"] += doubtful
    lists["certifiedModel"] += [
        certificate(doubtful[0], value=False),
        certificate(doubtful[1], kind="zigbee"),
    ]
    stats = counted(lists).stats()
    assert (stats["models"], stats["matter"]["models"]) == (2, 1)
    assert stats["matter"]["leftOut"] == {
        "testVendor": 2,
        "uncertified": 3,
        "unnamed": 2,
        "utilityType": 2,
        "unknownType": 1,
    }


def test_editions_are_grouped_and_products_are_not():
    rows = [
        product(1, 1, PLUG, "Plug", "P110"),
        product(1, 2, PLUG, "plug", "p 110"),
        product(2, 1, PLUG, "Plug", "P110"),
        product(1, 3, PLUG, "Plug", "P120"),
        product(1, 4, PLUG, "Socket", "M30"),
        product(1, 5, LIGHT, "Bulb", "M30"),
        product(1, 6, LIGHT, "Acme Strip", "-"),
        product(1, 7, LIGHT, "Strip", "0001"),
    ]
    lists = lists_of({1: "Acme", 2: "ACME"}, rows)
    lists["certifiedModel"] += [certificate(rows[0], 7), certificate(rows[0], 9, value=False)]
    known = counted(lists)
    models = known.search(protocol="matter").models
    assert {model.name: len(model.matter) for model in models} == {
        "Acme P110": 3,
        "Acme P120": 1,
        "Acme Socket M30": 1,
        "Acme Bulb M30": 1,
        "Acme Strip": 2,
    }
    assert known.stats()["matter"]["brands"] == 1
    assert known.find("Acme P110").matter[0].software_version == 7


def test_a_model_of_both_protocols_counts_once():
    known = counted(lists_of({1: "Ikea"}, [product(1, 1, 0x0202, "Blind", "e1757")]))
    stats = known.stats()
    assert stats["zigbee"]["models"] == stats["matter"]["models"] == 1
    assert (stats["models"], stats["brands"], stats["overlaps"]) == (1, 1, 1)
    assert known.find("IKEA E1757", "matter").protocols == ("zigbee", "matter")
