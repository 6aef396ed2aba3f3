from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.esp32.flash import otadata, partitions
from hubemu.esp32.flash.memory import Flash
from hubemu.esp32.flash.partitions import DEFAULT_FLASH_SIZE, FLASH_SIZES, BadTable, default_table

from .power_cuts import every_cut

TABLE = default_table()
OTADATA = partitions.find(TABLE, partitions.DATA, partitions.OTADATA)


@pytest.mark.parametrize("size", FLASH_SIZES)
def test_the_default_table_fits_each_size_of_flash(size):
    table = partitions.parse(partitions.encode(default_table(size)), size)
    assert table == default_table(size)
    assert [each.label for each in partitions.ota_slots(table)] == ["ota_0", "ota_1"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"offset": 0x10000}, "overlaps"),
        ({"offset": 0x8000}, "overlaps"),
        ({"size": 100}, "not aligned"),
        ({"size": 0}, "too small"),
        ({"size": DEFAULT_FLASH_SIZE}, "beyond the flash"),
    ],
)
def test_a_table_that_cannot_work_is_refused(change, message):
    data = partitions.encode([*TABLE[:-1], TABLE[-1]._replace(**change)])
    with pytest.raises(BadTable, match=message):
        partitions.parse(data, DEFAULT_FLASH_SIZE)


@given(st.integers(0, 7 * 32 - 1), st.integers(1, 255))
def test_no_changed_byte_gives_another_table(position, bits):
    data = bytearray(partitions.encode(TABLE))
    data[position] ^= bits
    with suppress(BadTable):
        assert partitions.parse(bytes(data), DEFAULT_FLASH_SIZE) == TABLE


def booted(flash):
    record = otadata.begin_boot(flash, OTADATA)
    return record and record.slot(2)


def test_the_first_record_has_the_crc_that_real_chips_show():
    flash = Flash(DEFAULT_FLASH_SIZE)
    otadata.select(flash, OTADATA, 0, 2)
    assert flash.read(OTADATA.offset + 28, 4) == (0x4743989A).to_bytes(4, "little")


@given(st.lists(st.tuples(st.integers(0, 1), st.booleans()), max_size=8))
def test_only_a_confirmed_slot_gets_a_second_boot(updates):
    flash, good = Flash(DEFAULT_FLASH_SIZE), None
    for slot, is_confirmed in updates:
        otadata.select(flash, OTADATA, slot, 2)
        assert booted(flash) == slot
        if is_confirmed:
            otadata.mark(flash, OTADATA, otadata.choose(flash, OTADATA), otadata.VALID)
            good = slot
        assert booted(flash) == good


def test_a_power_cut_in_a_change_of_slot_leaves_the_old_one():
    for cut in every_cut(at_least=6):
        flash = Flash(DEFAULT_FLASH_SIZE)
        otadata.select(flash, OTADATA, 0, 2, otadata.VALID)
        with cut.on(flash):
            otadata.select(flash, OTADATA, 1, 2)
            otadata.mark(flash, OTADATA, otadata.begin_boot(flash, OTADATA), otadata.VALID)
        booted(flash)
        assert booted(flash) == (0 if cut.happened else 1), cut
