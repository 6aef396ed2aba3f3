"""The Gecko bootloader on a virtual clock, and the GBL files that it takes."""

import struct
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.clock import MS, SECOND
from hubemu.gecko import gbl, xmodem
from hubemu.home.description import load_home
from hubemu.link import FROM_HUB, TO_HUB
from hubemu.mg24.build import Build
from hubemu.served_radio.world import RadioWorld, unboxed
from hubemu_cpc import U_POLL_FINAL, encode_frame
from tests.emulator.served_radio.support import (
    BOOTLOADER,
    METADATA,
    PROGRAM,
    application,
    damaged,
    gbl_of,
    tag,
)

MENU = b"\r\nGecko Bootloader v2.04.02\r\n1. upload gbl\r\n2. run\r\n3. ebl info\r\nBL > "
ACK, AGAIN, CANCEL = b"\x06", b"\x15", b"\x18"
FILE = application()
BLOCKS = list(xmodem.blocks_of(FILE))
EMPTY_HOME = load_home({"devices": []})


class Board:
    def __init__(self):
        self.world = RadioWorld(EMPTY_HOME, Build(app_version="old"), 13, unboxed())
        self.chip, self.heard = self.world.mg24, []
        self.world.uart.receivers[TO_HUB] = self.heard.append
        self.chip.boot()
        for command in ("03000800 02020000 01000000", "01010000"):
            answer = self(encode_frame(0, U_POLL_FINAL, bytes.fromhex(command)))
        assert answer.endswith(MENU)

    def __call__(self, data, wait=50 * MS):
        self.heard.clear()
        self.world.uart.write(FROM_HUB, data)
        self.world.clock.run_until(self.world.clock.now + wait)
        return b"".join(self.heard)

    def upload(self, file):
        assert self(b"1").endswith(b"C")
        for block in (*xmodem.blocks_of(file), b"\x04"):
            if (answer := self(block, 0)) != ACK:
                return answer
        raise AssertionError("no outcome")

    def recovers(self):
        assert b"complete" in self.upload(FILE)
        self(b"2")
        return (self.chip.running, self.chip.app_version) == ("application", "9.8.7")


def test_the_menu():
    board = Board()
    assert (board(b"\n3"), board(b"\r"), board(b"x")) == (MENU, MENU, b"")
    assert board(b"2").startswith(b"\x14\x00")
    assert (board.chip.running, board.chip.app_version) == ("application", "old")


@pytest.mark.parametrize(("version", "reported"), [("4.3.1-abc", "4.3.1-abc"), (None, "42")])
def test_an_upload_gives_the_application_its_version(version, reported):
    board = Board()
    outcome = board.upload(application(version, size=40_000))  # Block numbers wrap.
    assert outcome == b"\x06\r\nSerial upload complete\r\n\0" + MENU
    board(b"2")
    ask = encode_frame(0, U_POLL_FINAL, bytes.fromhex("02000400 04000000"))
    assert reported.encode() + b"\0" in board(ask)


def test_a_new_bootloader_costs_the_application():
    board = Board()
    board.upload(gbl_of(tag(BOOTLOADER, struct.pack("<II", 0x03010000, 0) + bytes(64))))
    assert b"Bootloader v3.01.00" in board(b"2")


@pytest.mark.parametrize(
    ("file", "code", "left"),
    [
        (b"not a GBL file", "41", "old"),
        (b"", "41", "old"),
        (application(flags=1), "50", "old"),
        (gbl_of(struct.pack("<II", PROGRAM, 2**31)), "4F", "old"),
        (damaged(FILE), "43", None),
        (FILE[:600], "4F", None),
        (gbl_of(tag(PROGRAM, bytes(1600 * 1024))), "4F", None),
    ],
    ids=["text", "empty", "encrypted", "huge tag", "damaged", "cut", "above the flash"],
)
def test_a_bad_file_is_refused_and_a_good_one_follows(file, code, left):
    board = Board()
    outcome = board.upload(file)
    assert outcome.startswith(CANCEL + b"\r\nSerial upload aborted\r\n")
    assert outcome.endswith(f"file error 0x{code}\r\n".encode() + MENU)
    assert board.chip.app_version == left
    if left is None:
        assert board(b"2") == MENU
    assert board.recovers()


def test_damaged_repeated_and_split_blocks():
    board = Board()
    board(b"1")
    assert board(b"\r\n", 2 * SECOND) == b"CC"
    assert board(BLOCKS[0][:-1] + b"?") == AGAIN
    assert board(BLOCKS[0][:50], 2 * SECOND) == AGAIN
    assert board(BLOCKS[0][:50]) + board(BLOCKS[0][50:]) + board(BLOCKS[0]) == ACK * 2
    assert board(b"".join(BLOCKS[1:]) + b"\x04").startswith(ACK * len(BLOCKS) + b"\r\nSerial")
    assert board.chip.app_version == "9.8.7"


@pytest.mark.parametrize(
    ("last", "code"), [(b"", b"16"), (CANCEL, b"18"), (b"\n3", b"21"), (BLOCKS[4], b"25")]
)
def test_an_interrupted_upload_ends_at_the_menu(last, code):
    board = Board()
    board(b"1")
    board(BLOCKS[0] + BLOCKS[1])
    assert board(last, 6 * SECOND).endswith(b"block error 0x%b\r\n%b" % (code, MENU))
    board.chip.boot()
    assert board.chip.running == "bootloader"
    assert board.recovers()


def test_it_waits_a_minute_for_the_first_block():
    board = Board()
    assert board(b"1", 59 * SECOND).endswith(b"C" * 60)
    assert board(b"", 2 * SECOND).endswith(MENU)
    assert board.chip.app_version == "old"


@given(st.lists(st.sampled_from([b"1", b"2", b"\x04", *BLOCKS]) | st.binary(max_size=140)))
def test_nothing_that_is_sent_keeps_it_from_recovering(pieces):
    board = Board()
    for piece in pieces:
        board(piece)
    board(b"", 61 * SECOND)
    assert board.chip.running == "application" or board.recovers()


@given(st.integers(0, len(FILE) - 1), st.integers(1, 255), st.integers(1, 300))
def test_no_changed_byte_goes_unnoticed(at, change, step):
    file = FILE[:at] + bytes([FILE[at] ^ change]) + FILE[at + 1 :]
    reader = gbl.Reader()
    with suppress(gbl.BadGbl):
        for start in range(0, len(file), step):
            reader.feed(file[start : start + step])
    assert not reader.is_complete


@pytest.mark.parametrize(
    "metadata", [b"\xff", b"[" * 50_000, b"7", b'{"cpc_version": 7}', b'{"sdk_version": "\\u001b"}']
)
def test_metadata_may_hold_anything(metadata):
    assert gbl.read(gbl_of(tag(METADATA, metadata))).app_version is None


def test_the_number_of_tags_is_limited():
    with pytest.raises(gbl.BadGbl, match="more than 4096 tags"):
        gbl.read(gbl_of(tag(7, b"") * 5000))
