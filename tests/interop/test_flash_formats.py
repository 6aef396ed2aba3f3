"""NVS against Espressif's generator; the partition table and otadata against esp-idf-defs."""

import csv
import json
import subprocess
from random import Random

import pytest

from hubemu.esp32.flash import otadata, partitions
from hubemu.esp32.flash.memory import SECTOR, Flash
from hubemu.esp32.flash.nvs import Entry, Nvs
from hubemu.esp32.flash.partitions import DATA, FLASH_SIZES, NVS, OTADATA, Partition
from hubemu.esp32.nvs_view import open_dump

from .peers import ESPTOOL_PYTHON, require

pytestmark = pytest.mark.interop

PARTITION = Partition("nvs", DATA, NVS, 0, 12 * SECTOR)
SMALL = [
    *(Entry("numbers", f"u{bits}", f"u{bits}", 2**bits - 2) for bits in (8, 16, 32, 64)),
    *(Entry("numbers", f"i{bits}", f"i{bits}", -(2 ** (bits - 1))) for bits in (8, 16, 32, 64)),
    Entry("texts", "fifteen-letters", "string", "A hub"),
    Entry("texts", "one entry", "string", "s" * 31),
    Entry("texts", "long", "string", "0123456789" * 150),
    *(Entry("blobs", f"size {n}", "blob", Random(n).randbytes(n)) for n in (1, 32, 33, 900)),
]
LARGE = [
    Entry("blobs", "four pages", "blob", Random(0).randbytes(13_000)),
    *(Entry("many", f"key {n}", "blob", Random(n).randbytes(40 + n)) for n in range(60)),
]


def peer(*arguments, stdin=b""):
    command = [require(ESPTOOL_PYTHON), *map(str, arguments)]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def generated(folder, entries, version=2):
    rows, namespace = [("key", "type", "encoding", "value")], None
    for entry in entries:
        if entry.namespace != namespace:
            rows.append((namespace := entry.namespace, "namespace", "", ""))
        is_blob = entry.type == "blob"
        encoded = ("hex2bin", entry.value.hex()) if is_blob else (entry.type, entry.value)
        rows.append((entry.key, "data", *encoded))
    with open(folder / "nvs.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    files = folder / "nvs.csv", folder / "nvs.bin"
    peer(
        "-m", "esp_idf_nvs_partition_gen", "generate", *files, PARTITION.size, "--version", version
    )
    return files[1]


@pytest.mark.parametrize(("version", "entries"), [(1, SMALL), (2, SMALL + LARGE)], ids=["1", "2"])
def test_a_generated_image_is_read_and_can_be_written_on(tmp_path, version, entries):
    image = generated(tmp_path, entries, version)
    assert list(open_dump(image).entries()) == sorted(entries)
    flash = Flash(PARTITION.size)
    flash.write(0, image.read_bytes())
    nvs = Nvs(flash, PARTITION)
    for number in range(60):
        nvs.set("blobs", "size 900", "blob", bytes([number]) * 900)
    expected = [e._replace(value=b";" * 900) if e.key == "size 900" else e for e in entries]
    assert list(Nvs(flash, PARTITION).entries()) == sorted(expected)


def test_we_write_the_same_bytes_as_the_generator(tmp_path):
    entries, flash = SMALL + LARGE[:1], Flash(PARTITION.size)
    nvs = Nvs(flash, PARTITION)
    for entry in entries:
        nvs.set(*entry)
    theirs = generated(tmp_path, entries).read_bytes()
    for offset in range(0, PARTITION.size, SECTOR):
        assert flash.read(offset, SECTOR) == theirs[offset : offset + SECTOR], offset


@pytest.mark.parametrize("size", FLASH_SIZES)
def test_a_peer_accepts_our_partition_table_and_writes_the_same(size):
    script = f"""
import json, sys
from esp_idf_defs.partitions import PartitionTable
table = PartitionTable.from_binary(sys.stdin.buffer.read())
table.verify(), table.verify_size_fits({size})
rows = [[each.name, each.type, each.subtype, each.offset, each.size] for each in table]
print(json.dumps([rows, table.to_binary().hex()]))
"""
    table = partitions.default_table(size)
    rows, encoded = json.loads(peer("-c", script, stdin=partitions.encode(table)))
    assert (rows, encoded) == ([list(each) for each in table], partitions.encode(table).hex())


def test_a_peer_finds_the_slot_that_we_selected_and_writes_the_same_record():
    script = """
import json, sys
from esp_idf_defs.otadata import OtaDataSelectEntry as Record
data = sys.stdin.buffer.read()
record, _ = Record.select(Record.from_bytes(data), Record.from_bytes(data[4096:]))
print(json.dumps([record.ota_slot(2), record.ota_state.name, record.to_bytes().hex()]))
"""
    flash, partition = Flash(2 * SECTOR), Partition("otadata", DATA, OTADATA, 0, 2 * SECTOR)
    for slot, state in ((0, "VALID"), (1, "PENDING_VERIFY"), (1, "NEW")):
        record = otadata.select(flash, partition, slot, 2, getattr(otadata, state))
        ours = flash.read(record.sector * SECTOR, 32).hex()
        assert json.loads(peer("-c", script, stdin=flash.read(0, flash.size))) == [
            slot,
            state,
            ours,
        ]
