from contextlib import suppress
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.esp32.flash import nvs_page
from hubemu.esp32.flash.memory import SECTOR, Flash
from hubemu.esp32.flash.nvs import MAX_BLOB_BYTES, Nvs, NvsError, NvsFull
from hubemu.esp32.flash.partitions import DATA, NVS, Partition

from .power_cuts import Cut, every_cut


def blank(pages=4):
    return Flash(pages * SECTOR)


def mount(flash):
    return Nvs(flash, Partition("nvs", DATA, NVS, 0, flash.size))


def content(nvs):
    return {(each.namespace, each.key): (each.type, each.value) for each in nvs.entries()}


def perform(nvs, model, place, typed):
    """The model changes only once NVS has returned."""
    if typed is None:
        nvs.erase(*place)
        model.pop(place, None)
    else:
        with suppress(NvsFull):
            nvs.set(*place, *typed)
            model[place] = typed


def integers(bits):
    unsigned = st.tuples(st.just(f"u{bits}"), st.integers(0, 2**bits - 1))
    half = 2 ** (bits - 1)
    return unsigned | st.tuples(st.just(f"i{bits}"), st.integers(-half, half - 1))


sizes = st.sampled_from([0, 1, 31, 32, 33, 700, 1500, 3999])
places = st.tuples(st.sampled_from(["a", "other"]), st.sampled_from(["x", "é", "fifteen-letters"]))
values = st.one_of(
    st.sampled_from([8, 16, 32, 64]).flatmap(integers),
    st.tuples(st.just("string"), sizes.map(lambda size: "s" * size)),
    st.tuples(st.just("blob"), sizes.map(lambda size: b"\xff" * size)),
    st.tuples(st.just("blob"), st.integers(0, 6000).map(lambda n: Random(n).randbytes(n))),
    st.none(),
)
cuts = st.builds(Cut, st.integers(0, 25), st.booleans())


@given(st.lists(st.tuples(places, values, cuts, cuts), min_size=10, max_size=40))
def test_it_is_a_dict_in_which_a_power_cut_loses_only_the_value_in_flight(steps):
    flash, model = blank(), {}
    nvs = mount(flash)
    for place, typed, cut, cut_in_mounting in steps:
        with cut.on(flash):
            perform(nvs, model, place, typed)
        if cut.happened:
            with cut_in_mounting.on(flash):
                mount(flash)
            nvs = mount(flash)
            if content(nvs).get(place) == typed:
                model = {key: value for key, value in (model | {place: typed}).items() if value}
        assert content(nvs) == model
        other = flash.copy()
        again = mount(other)
        assert (content(again), again.usage(), other.changes) == (model, nvs.usage(), 0)


def crowded():
    """Each page in use holds something that counts, so the next one takes a compaction."""
    flash, model = blank(3), {}
    nvs = mount(flash)
    for index in range(20):
        perform(nvs, model, ("a", f"kept {index}"), ("blob", bytes([index]) * 40))
        perform(nvs, model, ("a", "busy"), ("blob", bytes([index]) * 170))
    return flash, model


def test_a_compaction_survives_a_cut_anywhere_and_another_while_it_is_being_finished():
    original, model = crowded()
    place, typed = ("a", "busy"), ("blob", bytes(range(250)) * 6)
    interrupted = 0
    for cut in every_cut(at_least=40):
        flash = original.copy()
        with cut.on(flash):
            mount(flash).set(*place, *typed)
        is_freeing = any(page[0] == 0xF8 for page in flash.written(0, flash.size).values())
        interrupted += is_freeing
        for second in every_cut(at_least=0) if cut.number % 16 == 0 else [Cut(10**6)]:
            again = flash.copy()
            with second.on(again):
                mount(again)
            nvs = mount(again)
            assert content(nvs) in (model, model | {place: typed}), (cut, second)
            nvs.set(*place, *typed)
            assert content(mount(again)) == model | {place: typed}
    assert interrupted > 40


def test_a_full_partition_refuses_keeps_the_old_value_and_recovers():
    flash = blank(3)
    nvs = mount(flash)
    with pytest.raises(NvsFull, match="storage is full: NVS has 12 KiB"):
        for index in range(1000):
            nvs.set("a", str(index), "u32", index)
    assert nvs.usage() == (252, 252)
    nvs.erase("a", "1"), nvs.erase("a", "2"), nvs.erase("a", "200")
    before = content(nvs)
    with pytest.raises(NvsFull):
        nvs.set("a", "0", "blob", bytes(100))
    assert content(nvs) == content(mount(flash.copy())) == before
    for index in range(300):
        nvs.set("a", "0", "u32", index)
    assert mount(flash).get("a", "0") == 299


def test_the_largest_blob_can_be_stored_and_replaced():
    flash = blank(260)
    nvs = mount(flash)
    for seed in range(3):
        blob = Random(seed).randbytes(MAX_BLOB_BYTES)
        nvs.set("a", "big", "blob", blob)
        assert mount(flash.copy()).get("a", "big") == blob


def test_a_payload_is_never_taken_for_an_item():
    forged = nvs_page.item((1, b"forged", nvs_page.NO_CHUNK), 1, b"\x07")
    for cut in every_cut():
        flash = blank()
        nvs = mount(flash)
        with cut.on(flash):
            nvs.set("a", "x", "blob", forged * 20)
            nvs.erase("a", "x")
        assert mount(flash).get("a", "forged") is None


@pytest.mark.parametrize("damaged", [b"second", b"BBBB"])
def test_a_bad_crc_costs_only_its_value(damaged):
    flash = blank()
    nvs = mount(flash)
    for key, value in (("first", b"AAAA"), ("second", b"BBBB"), ("third", b"CCCC")):
        nvs.set("a", key, "blob", value)
    flash.write(flash.read(0, SECTOR).index(damaged), b"\0")
    assert mount(flash).keys("a") == ["first", "third"]


@given(st.lists(st.tuples(st.integers(0, 3 * SECTOR - 40), st.binary(max_size=40)), max_size=8))
def test_damage_never_raises_and_never_changes_a_value(scribbles):
    flash, model = crowded()
    for offset, data in scribbles:
        flash.write(offset, data)
    nvs = mount(flash)
    assert content(nvs).items() <= model.items()
    nvs.set("b", "new", "string", "fine")
    assert mount(flash).get("b", "new") == "fine"


def test_a_partition_of_noise_is_empty_and_usable():
    flash = blank()
    flash.write(0, Random(1).randbytes(flash.size))
    mount(flash).set("a", "x", "blob", bytes(5000))
    assert content(mount(flash)) == {("a", "x"): ("blob", bytes(5000))}


def test_a_copy_goes_on_like_the_original_and_like_a_fresh_mount():
    flash, _ = crowded()
    nvs, copied, mounted = mount(flash), flash.copy(), flash.copy()
    for each in (nvs.copy(copied), nvs, mount(mounted)):
        for index in range(50):
            each.set("a", "busy", "blob", bytes([index]) * 300)
    assert flash.save() == copied.save() == mounted.save()


def test_the_work_of_an_operation_does_not_grow_with_what_is_stored():
    def operations(stored):
        flash = blank(200)
        nvs = mount(flash)
        for index in range(stored):
            nvs.set("a", str(index), "blob", bytes(100))
        before = flash.changes
        for index in range(200):
            nvs.set("a", "0", "blob", bytes([index]) * 101)
        flash.read = flash.written = None
        assert nvs.get("a", "1") == bytes(100)
        return flash.changes - before

    assert operations(3000) <= 1.05 * operations(2)


@pytest.mark.parametrize(
    "arguments",
    [
        ("a", "sixteen--letters", "u8", 1),
        ("", "x", "u8", 1),
        ("a", "x\0", "u8", 1),
        ("a", "x", "u8", 256),
        ("a", "x", "u8", -1),
        ("a", "x", "f32", 1),
        ("a", "x", "blob", "text"),
        ("a", "x", "string", "s" * 4000),
        ("a", "x", "blob", bytes(MAX_BLOB_BYTES + 1)),
    ],
    ids=lambda arguments: repr(arguments)[:40],
)
def test_what_the_format_cannot_hold_is_refused(arguments):
    flash = blank()
    with pytest.raises(NvsError):
        mount(flash).set(*arguments)
    assert flash.changes == 0
