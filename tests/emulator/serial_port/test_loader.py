import hashlib
import tracemalloc
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import HubError
from hubemu.esp32.flash.memory import SECTOR, Flash
from hubemu.serial_port import protocol as p
from hubemu.serial_port.loader import Loader
from hubemu.serial_port.protocol import words
from hubemu.serial_port.registers import Registers

SIZE = 16 * SECTOR


class Chip:
    def __init__(self, stub=True):
        self.flash = Flash(SIZE)
        self.loader = Loader(self.flash, Registers(bytes(6), SIZE, 0))
        self.stub = stub
        if stub:
            assert self.ask(p.MEM_END, words(0, 0x40380000))[1] == b"OHAI"

    def ask(self, command, data=b""):
        return self.loader.handle(p.request(command, data))

    def error(self, command, data=b""):
        return self._error(self.ask(command, data))

    def block(self, command, sequence, block):
        return self._error(self.loader.handle(p.block_request(command, sequence, block)))

    def _error(self, replies):
        failed, code = replies[0][-2:] if self.stub else replies[0][-4:-2]
        assert failed == bool(code)
        return code


def test_a_sync_gets_eight_replies_from_the_rom_even_after_the_stub():
    assert Chip().loader.handle(p.SYNC_REQUEST) == [bytes.fromhex("010804000707122000000000")] * 8


@pytest.mark.parametrize("command", [p.ERASE_FLASH, p.ERASE_REGION, p.READ_FLASH, 0x77])
def test_the_rom_lacks_the_stubs_commands(command):
    assert Chip(stub=False).error(command, words(0, SECTOR, 64, 1)) == p.INVALID_MESSAGE


@given(
    st.binary(min_size=1, max_size=300), st.integers(0, 3 * SECTOR), st.booleans(), st.booleans()
)
def test_a_write_erases_its_sectors_and_no_others(data, offset, compressed, stub):
    chip = Chip(stub)
    chip.flash.write(0, bytes(SIZE))
    begin, more = (p.FLASH_DEFL_BEGIN, p.FLASH_DEFL_DATA) if compressed else (2, 3)
    stream = zlib.compress(data) if compressed else data + bytes(-len(data) % 64)
    assert chip.error(begin, words(len(data), 0, 64, offset)) == 0
    for sequence, start in enumerate(range(0, len(stream), 64)):
        for _ in range(2):  # As after a lost reply.
            assert chip.block(more, sequence, stream[start : start + 64]) == 0
    end = offset + len(data)
    erased = b"\xff" * (offset % SECTOR) + data + b"\xff" * (-end % SECTOR)
    assert chip.flash.read(0, SIZE) == (bytes(offset - offset % SECTOR) + erased).ljust(SIZE, b"\0")
    digest = hashlib.md5(data)
    (reply,) = chip.ask(p.SPI_FLASH_MD5, words(offset, len(data), 0, 0))
    assert reply[8:].startswith(digest.digest() if stub else digest.hexdigest().encode())


def test_bad_blocks_write_nothing():
    chip = Chip()
    assert chip.block(p.FLASH_DATA, 0, b"early") == p.FAILED_TO_ACT
    chip.ask(p.FLASH_BEGIN, words(8, 1, 8, 0))
    assert chip.block(p.FLASH_DATA, 1, b"skipped") == p.INVALID_MESSAGE
    assert chip.block(p.FLASH_DEFL_DATA, 0, zlib.compress(b"mixed")) == p.FAILED_TO_ACT
    assert chip.error(p.FLASH_DATA, words(3, 0, 0, 0) + b"sum") == p.BAD_CHECKSUM
    assert chip.error(p.FLASH_DATA, words(9, 0, 0, 0) + b"short") == p.INVALID_MESSAGE
    chip.ask(p.FLASH_DEFL_BEGIN, words(8, 1, 8, 0))
    assert chip.block(p.FLASH_DEFL_DATA, 0, b"not zlib") == p.DEFLATE_ERROR
    assert chip.flash.written(0, SIZE) == {}


def test_a_stream_inflates_no_further_than_was_announced():
    chip, bomb = Chip(), zlib.compress(bytes(15_000_000))
    chip.ask(p.FLASH_DEFL_BEGIN, words(SECTOR, 1, len(bomb), 0))
    tracemalloc.start()
    try:
        assert chip.block(p.FLASH_DEFL_DATA, 0, bomb) == p.DEFLATE_ERROR
        assert tracemalloc.get_traced_memory()[1] < 500_000
    finally:
        tracemalloc.stop()
    assert chip.flash.written(0, SIZE) == {}


@given(st.integers(0, 3000), st.integers(1, 200), st.integers(1, 100))
def test_a_read_keeps_within_its_window(size, block, window):
    chip, content = Chip(), hashlib.shake_128().digest(size)
    chip.flash.write(5, content)
    frames, data = chip.ask(p.READ_FLASH, words(5, size, block, window))[1:], b""
    while len(data) < size:
        assert len(frames) <= min(window, p.READ_WINDOW)
        data += frames.pop(0)
        frames += chip.loader.handle(words(len(data)))
    assert (data, frames) == (content, [hashlib.md5(content).digest()])


def test_a_flash_that_cannot_be_stored_is_not_vouched_for():
    def full_disk():
        raise HubError("No space left on device")

    chip = Chip()
    chip.flash.sync = full_disk
    assert chip.error(p.FLASH_DEFL_END, words(1)) == p.WRITE_ERROR
    assert chip.error(p.SPI_FLASH_MD5, words(0, 1, 0, 0)) == p.WRITE_ERROR
    assert chip.error(p.ERASE_FLASH) == p.WRITE_ERROR


def test_a_reboot_leaves_the_rom_but_only_the_stub():
    chip = Chip()
    chip.ask(p.FLASH_END, words(0))
    assert chip.loader.exit is None
    chip.ask(p.FLASH_END, words(0))
    assert chip.loader.exit == "reset"


WORD = st.sampled_from([0, 1, 64, SECTOR, SIZE - 1, SIZE, 2**32 - 1]) | st.integers(0, 2**32 - 1)
COMMAND = st.sampled_from([*range(0x16), *range(0xD0, 0xD5)])
FRAME = st.one_of(
    st.binary(max_size=12),
    st.builds(p.request, COMMAND, st.lists(WORD, max_size=5).map(lambda each: words(*each))),
    st.builds(p.block_request, COMMAND, st.integers(0, 2), st.binary(max_size=40)),
)


@given(st.booleans(), st.lists(FRAME, max_size=30))
def test_any_frames_get_bounded_answers_and_leave_a_working_loader(stub, frames):
    loader = Chip(stub).loader
    for frame in frames:
        assert sum(map(len, loader.handle(frame))) <= SIZE + 64
    assert len(loader.handle(p.SYNC_REQUEST)) == 8
