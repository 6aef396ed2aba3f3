import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.esp32.flash.memory import BLANK, SECTOR, Flash, FlashError

SIZE = 4 * SECTOR
IMAGE = bytes(range(256)) * 20

writes = st.tuples(st.integers(0, SIZE - 64), st.binary(max_size=64))
erases = st.tuples(st.integers(0, 2).map(lambda n: n * SECTOR), st.sampled_from([SECTOR, 8192]))


@given(st.lists(writes | erases), st.booleans())
def test_it_is_an_array_in_which_writes_only_clear_bits(steps, is_backed):
    flash, model = Flash(SIZE), bytearray(b"\xff" * SIZE)
    if is_backed:
        flash.back(SECTOR, 2 * SECTOR, lambda: IMAGE)
        model[SECTOR : SECTOR + len(IMAGE)] = IMAGE
    copy, start = flash.copy(), bytes(model)
    for offset, what in steps:
        if isinstance(what, int):
            flash.erase(offset, what)
            model[offset : offset + what] = b"\xff" * what
        else:
            flash.write(offset, what)
            for at, byte in enumerate(what, offset):
                model[at] &= byte
        assert flash.read(offset + 1, 60) == model[offset + 1 : offset + 61]
    assert flash.read(0, SIZE) == model
    assert Flash.restore(flash.save(), lambda: IMAGE).read(0, SIZE) == model
    assert BLANK not in flash.written(0, SIZE).values()
    assert copy.read(0, SIZE) == start


def test_backed_bytes_are_neither_made_nor_saved_until_they_are_changed():
    flash = Flash(SIZE)
    flash.back(0, 2 * SECTOR, pytest.fail)
    flash.write(2 * SECTOR, b"data")
    restored = Flash.restore(flash.copy().save(), lambda: b"newer")
    assert (restored.read(0, 6), restored.read(2 * SECTOR, 4)) == (b"newer\xff", b"data")
    restored.write(5, b"!")
    assert not restored.is_backed(0)
    assert restored.save()["sectors"][0] == b"newer!"
    flash.erase(0, SIZE)
    assert flash.save() == Flash(SIZE).save()


@pytest.mark.parametrize(
    "misuse",
    [
        lambda flash: flash.read(-1, 1),
        lambda flash: flash.write(SIZE - 1, b"ab"),
        lambda flash: flash.erase(1, SECTOR),
        lambda flash: flash.erase(0, 100),
        lambda flash: flash.erase(SIZE, SECTOR),
    ],
)
def test_a_bad_address_changes_nothing(misuse):
    flash = Flash(SIZE)
    with pytest.raises(FlashError):
        misuse(flash)
    assert flash.changes == 0
