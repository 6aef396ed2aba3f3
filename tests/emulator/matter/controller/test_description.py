import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.matter.controller.description import DISCOVERY, MAX_ENDPOINTS, describe
from hubemu.matter.controller.interest import Interest
from hubemu.matter.errors import MatterError
from hubemu.matter.im.client import Report
from hubemu.matter.im.paths import overlap
from hubemu.matter.im.status import FAILURE
from hubemu_firmware.tlv import Signed, encode

from .bench import BRIDGED, DESCRIPTOR, LEVEL, ON_OFF, SWITCH

VENDORS = 0xFFF1_FC00


def told(values):
    return [Report(*path, tlv=encode(value)) for path, value in values.items()]


def parents(parts):
    _, endpoints = describe(told({(each, DESCRIPTOR, 3): parts[each] for each in parts}))
    return {each["id"]: each["parent"] for each in endpoints}


def test_the_nearest_lister_is_the_parent():
    parts = {0: [1, 4, 9, 10, 11, 30], 1: [4, 9, 10, 11], 4: [], 9: [11], 10: [], 11: [10], 30: []}
    assert parents(parts) == {0: None, 1: 0, 4: 1, 9: 1, 10: 11, 11: 9, 30: 0}


@given(st.dictionaries(st.integers(0, 7), st.lists(st.integers(0, 9)), min_size=1))
def test_any_lists_make_a_tree(parts):
    found = parents(parts)
    for endpoint in parts:
        for _ in parts:
            endpoint = found.get(endpoint)
        assert not endpoint


def test_what_is_ill_typed_is_left_out_and_vendors_keep_their_ids():
    values = {
        (0, 0x28, 1): 7,
        (0, 0x28, 3): "Lamp",
        (3, DESCRIPTOR, 0): [{0: 0xFFF1_0001}, {1: 1}, "light", {0: 0x100, 1: 3}],
        (3, DESCRIPTOR, 1): [ON_OFF, VENDORS, "x", ON_OFF, Signed(8)],
        (3, DESCRIPTOR, 2): None,
        (3, BRIDGED, 5): b"Porch",
        (3, BRIDGED, 0x12): "abc",
        (3, ON_OFF, 0xFFFC): {},
        (3, ON_OFF, 0xFFFB): [0, 0xFFF1_0000, True],
        (3, ON_OFF, 0xFFFD): 6,
    }
    about, (_, endpoint) = describe([*told(values), Report(3, ON_OFF, 0xFFF9, FAILURE)])
    untold = dict.fromkeys(
        ["features", "revision", "attributes", "accepted", "generated", "events"]
    )
    assert about == {"product": "Lamp"}
    assert endpoint == {
        "id": 3,
        "parent": 0,
        "types": [[0xFFF1_0001, 0], [0x100, 3]],
        "clients": [],
        "parts": [],
        "uniqueId": "abc",
        "clusters": {
            ON_OFF: untold | {"attributes": [0, 0xFFF1_0000], "revision": 6},
            VENDORS: untold,
        },
    }


def test_silence_is_not_an_empty_node_and_a_flood_is_cut():
    with pytest.raises(MatterError, match="does not describe"):
        describe([Report(0, DESCRIPTOR, 0, FAILURE)])
    assert len(parents({each: [each + 1] for each in range(2000)})) == MAX_ENDPOINTS


_ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2**33) | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.integers(0, 1), inner),
    max_leaves=5,
)


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(DISCOVERY), _ANYTHING), min_size=1))
def test_any_answers_give_a_description_that_can_be_followed(answers):
    values = {(each, path[1] or ON_OFF, path[2]): value for each, path, value in answers}
    _, endpoints = describe(told(values))
    assert [each["id"] for each in endpoints] == sorted({path[0] for path in values})
    assert all(attributes for attributes, _ in Interest([], [], 1).covers(endpoints))


_ELEMENTS = st.tuples(st.sampled_from([ON_OFF, LEVEL, SWITCH, 0x2F]), st.integers(0, 2))


@given(
    st.dictionaries(st.integers(0, 4), st.sets(_ELEMENTS), min_size=1),
    st.sets(_ELEMENTS),
    st.sets(_ELEMENTS),
)
def test_each_cover_holds_all_that_is_wanted_and_the_last_has_three_paths(has, attributes, events):
    endpoints = []
    for number, elements in has.items():
        clusters = {DESCRIPTOR: {"attributes": None, "events": None}}
        for cluster, element in elements:
            listed = clusters.setdefault(cluster, {"attributes": [], "events": None})
            listed["attributes"].append(element)
        endpoints.append({"id": number, "clusters": clusters})
    covers = Interest(attributes, events, 1).covers(endpoints)
    assert sum(map(len, covers[-1])) <= 3
    assert (None, None, None) not in covers[0][0]
    for attribute_paths, event_paths in covers:
        for number, elements in has.items():
            for element in (attributes & elements) | {(DESCRIPTOR, 3)}:
                assert any(overlap((number, *element), path) for path in attribute_paths)
            for element in events & elements:
                assert any(overlap((number, *element), path) for path in event_paths)
