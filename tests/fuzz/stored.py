"""What lies in flash: app images, GBL files, NVS pages, and the records in them."""

import json
import marshal
import struct
import zlib
from contextlib import closing, suppress
from functools import cache, reduce
from operator import getitem
from random import Random

import cbor2

from hubemu.esp32 import stored_flash
from hubemu.esp32.flash import nvs_page, partitions
from hubemu.esp32.flash.memory import SECTOR, Flash
from hubemu.esp32.flash.nvs import Nvs, NvsFull
from hubemu.esp32.loader import stock_image
from hubemu.esp32.storage import APP, MATTER, mount
from hubemu.firmware_image import BadImage, format
from hubemu.firmware_image.signing import SigningKey, is_signed_by
from hubemu.gecko import gbl
from hubemu.matter.controller import records
from hubemu.matter.errors import MatterError
from hubemu.matter.trust import Trust
from hubemu.template import copy_of, prepare
from tests.emulator.served_radio.support import BOOTLOADER, application, gbl_of, tag

from .inputs import pick, script, steps
from .worlds import EZSP_VERSION, advance, check_serves, home_of, switched_on

_PARTITION = partitions.Partition("nvs", partitions.DATA, partitions.NVS, 0, 3 * SECTOR)
_POKE, _ITEM, _PAGE, _SET = range(4)
_STATES = (nvs_page.ACTIVE, nvs_page.FULL, nvs_page.FREEING)
_HOME = ("light wifi", "plug zigbee", "contact ble")


def image(data):
    """Sealed again or not, only the image that was signed verifies."""
    for each in (data, format._sealed(data[format.HEADER_BYTES + 8 : -48])):
        with suppress(BadImage):
            parsed = format.parse(each)
            assert format.parse(parsed.data + b"padding") == parsed
            assert (parsed.project + parsed.version).isprintable()
            if parsed.signer == _signer().public:
                is_signed = is_signed_by(parsed.signer, parsed.signed_part, parsed.signature)
                assert not is_signed or parsed.modules == _SOURCES
    with suppress(partitions.BadTable):
        table = partitions.parse(data.ljust(partitions.TABLE_BYTES, b"\xff"), 2**24)
        assert all(each.offset + each.size <= 2**24 for each in table)


_SOURCES = {"__init__": b"NAME = 'x'\n", "app": b"pass\n"}


def image_seeds():
    for key in (None, _signer()):
        for padding in range(4):
            yield format.encode(
                _SOURCES | {"a": bytes(4 * padding)} if key is None else _SOURCES,
                "project",
                "1.0",
                1,
                key,
            )
    table = partitions.encode(partitions.default_table()).rstrip(b"\xff")
    yield from (table, table[:-32])


def gbl_file(data):
    """With its CRC mended or not, it reads the same whole as in pieces."""
    for file in (data, data[:-4] + struct.pack("<I", zlib.crc32(data[:-4]))):
        assert _read_gbl(file, 128) == _read_gbl(file, len(file) + 1)


def gbl_seeds():
    return application(size=20), gbl_of(tag(BOOTLOADER, bytes(12)), flags=0x101)


def nvs_pages(data):
    """Whatever the pages hold, what mounting finds lasts, and so does what is then stored."""
    flash, page, slot, later = Flash(_PARTITION.size), 0, 0, []
    for selector, body in steps(data):
        head, rest = body[:4].ljust(4, b"\0"), body[4:]
        if selector & 3 == _POKE:
            offset = int.from_bytes(head[:2]) % flash.size
            flash.write(offset, rest[: flash.size - offset])
        elif selector & 3 == _PAGE:
            page, slot = head[0] % 3 * SECTOR, 0
            flash.write(page, nvs_page.header(int.from_bytes(rest[:4])))
            flash.write(page, nvs_page.state_word(pick(_STATES, head[1])))
        elif selector & 3 == _SET:
            later.append((f"key{head[0] % 4}", rest * head[1]))
        else:
            content = rest * (1 + (selector >> 2)) if head[2] in (0x21, 0x41, 0x42) else rest[:8]
            item = nvs_page.item((head[0], head[3:], head[1]), head[2], content[:2000])
            if slot + (span := len(item) // nvs_page.ENTRY) <= nvs_page.ENTRIES:
                flash.write(page + nvs_page.FIRST_ENTRY + slot * nvs_page.ENTRY, item)
                offset, bits = nvs_page.marking(slot, span, nvs_page.WRITTEN)
                flash.write(page + offset, bits)
                slot += span
    nvs = Nvs(flash, _PARTITION)
    assert list(Nvs(flash.copy(), _PARTITION).entries()) == list(nvs.entries())
    for key, value in later:
        with suppress(NvsFull):
            nvs.set("a", key, "blob", value[:9000])
            assert nvs.get("a", key) == value[:9000]
    assert list(Nvs(flash, _PARTITION).entries()) == list(nvs.entries())


def nvs_seeds():
    items = [
        (_ITEM, b"\0\xff\x01a\1"),
        (_ITEM, b"\1\xff\x21stext\0"),
        (_ITEM, b"\1\0\x42bblob"),
        (_ITEM, b"\1\xff\x48b" + struct.pack("<IBB", 4, 1, 0)),
        (_ITEM, b"\1\xff\x14n\xff\xff\xff\xff"),
    ]
    fill = [(_SET, bytes([n, 200, 0, 0]) + b"value" * (n % 3 + 1)) for n in range(6)]
    yield script((_PAGE, b"\0\0\0\0\0"), *items, *fill)
    yield script((_PAGE, b"\0\2\0\0\1"), *items, (_PAGE, b"\1\0\0\0\2"), items[0], fill[0])


def nvs_records(data):
    """Whatever is written over its records, a stored hub starts again, and pairs what it lost."""
    stored = marshal.loads(_stored_world())
    flash = stored_flash.restore(stored["flash"])
    nvs = mount(flash)
    for selector, value in steps(data):
        entry, path = pick(_places(), selector)
        nvs.set(entry.namespace, entry.key, "blob", _with(entry, path, value) if path else value)
    stored["flash"] = flash.save()
    try:
        template = prepare(home_of(*_HOME), stock_image(), EZSP_VERSION, stored, Trust(Random(1)))
    except MatterError:
        formats = {each.value[:1] for each in nvs.entries() if each.namespace == MATTER}
        assert formats - {b"", bytes([records.FORMAT])}, "only a later release's keys stop it"
        return
    with closing(switched_on(_HOME, copy_of(template))) as world:
        advance(world, 5)
        if not world.esp32.crashes:
            check_serves(world)
        damaged = {pick(_places(), selector)[0].namespace for selector, _ in steps(data)}
        assert APP in damaged or len(world.esp32.firmware.installed()) == len(_HOME)


def record_seeds():
    for number, (entry, path) in enumerate(_places()):
        if not path:
            yield script((number, entry.value))
        elif entry.namespace == MATTER:
            sound = reduce(getitem, path, _decoded(entry))
            for member in (None, sound[::-1] if type(sound) is bytes else sound):
                yield script((number, cbor2.dumps(member)))


@cache
def _signer():
    return SigningKey(bytes(range(32)))


def _read_gbl(file, size):
    reader = gbl.Reader()
    try:
        for at in range(0, len(file), size):
            reader.feed(file[at : at + size])
        reader.finish()
    except gbl.BadGbl as error:
        return error.code
    assert zlib.crc32(file[: reader.size - 4]).to_bytes(4, "little") == file[: reader.size][-4:]
    assert (reader.app_version or "").isprintable()
    return reader.size, reader.app_version, reader.bootloader_version, reader.has_application


@cache
def _stored_world():
    with closing(switched_on(_HOME)) as world:
        world.install()
        return marshal.dumps(world.save(ram=False))


@cache
def _places():
    """Each record, and each member of one. A mutation seldom changes a member and nothing else."""
    nvs = mount(stored_flash.restore(marshal.loads(_stored_world())["flash"]))
    return [(entry, path) for entry in nvs.entries() for path in _paths_in(_decoded(entry))]


def _paths_in(value):
    yield ()
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from ((key, *path) for path in _paths_in(value[key]))


def _decoded(entry):
    if entry.namespace == MATTER:
        return cbor2.loads(entry.value[1:])
    return json.loads(entry.value) if entry.namespace == APP else None


def _with(entry, path, member):
    record = _decoded(entry)
    try:
        reduce(getitem, path[:-1], record)[path[-1]] = cbor2.loads(member)
        is_json = entry.namespace == APP
        return json.dumps(record).encode() if is_json else entry.value[:1] + cbor2.dumps(record)
    except (cbor2.CBORError, TypeError, ValueError):
        return entry.value
