"""`hubctl cpc flash` against the model's bootloader."""

import sys
from itertools import count

import pytest

from hubemu import ServedRadio
from hubemu.gecko import xmodem
from hubemu.link import FROM_HUB
from hubemu_tools.cpc import uploader
from tests.emulator.served_radio.support import (
    HOME,
    application,
    damaged,
    eventually,
    gbl_of,
    open_port,
)

FILE = application()


@pytest.fixture
def flash(hubctl, tmp_path, monkeypatch):
    monkeypatch.setattr(uploader, "RUN_SECONDS", 0.1)

    def run(radio, data=FILE, options=("--yes", "--json")):
        (tmp_path / "image.gbl").write_bytes(data)
        return hubctl("cpc", "flash", radio.port, tmp_path / "image.gbl", *options)

    return run


def assert_flashed(radio):
    eventually(lambda: (radio.running, radio.app_version) == ("application", "9.8.7"))


@pytest.mark.parametrize(
    "options",
    [{"bitrate": 230400, "binding_key": bytes(16)}, {"serial": "tcp://:0"}, {"image": "none"}],
)
def test_it_flashes_a_radio_however_it_finds_it(flash, options, tmp_path):
    with ServedRadio(HOME, state=tmp_path / "radio", **options) as radio:
        result = flash(radio, FILE + b"padding").json()
        assert result == {"serial": radio.port, "bytes": len(FILE), "app_version": "9.8.7"}
        assert_flashed(radio)
    with ServedRadio(state=tmp_path / "radio", **options) as radio:
        assert_flashed(radio)


def test_flashing_ends_the_fault_of_a_missing_application(flash):
    with ServedRadio(HOME) as radio:
        fault = radio.fault("no-application")
        flash(radio).json()
        assert_flashed(radio)
        assert not fault.active


@pytest.mark.parametrize(
    ("data", "options", "why"),
    [
        (damaged(FILE), ["--yes"], "CRC is wrong"),
        (FILE[:-20], ["--yes"], "cut short"),
        (b"<!doctype html>", ["--yes"], "header of GBL version 3"),
        (gbl_of(), ["--yes"], "holds no firmware"),
        (FILE, [], "Give --yes"),
    ],
    ids=["damaged", "cut", "page", "empty", "unconfirmed"],
)
def test_a_refusal_sends_not_a_byte(flash, data, options, why):
    with ServedRadio(HOME) as radio:
        heard = []
        radio.uart.trace = lambda direction, data: heard.append(data)
        assert why in flash(radio, data, options).complaint()
        assert heard == []


@pytest.mark.parametrize(("answer", "version"), [("n", "1.0"), ("", "1.0"), ("y", "9.8.7")])
def test_it_asks_first(flash, monkeypatch, answer, version):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True, raising=False)
    monkeypatch.setattr("click.termui.visible_prompt_func", lambda prompt: answer)
    with ServedRadio(HOME, app_version="1.0") as radio:
        outcome = flash(radio, options=[])
        assert (outcome.status == 0, radio.app_version) == (answer == "y", version)


def test_a_damaged_block_is_sent_again(flash):
    turns = count()

    def spoil_every_other(direction, data):
        is_hit = len(data) == xmodem.BLOCK_BYTES and direction == FROM_HUB and next(turns) % 2
        return data[:9] + bytes([data[9] ^ 1]) + data[10:] if is_hit else data

    with ServedRadio(HOME, image="none") as radio:
        radio.uart.fault = spoil_every_other
        flash(radio).json()
        assert_flashed(radio)
    assert next(turns) > len(FILE) / xmodem.DATA_BYTES + 1


def test_it_says_why_the_bootloader_refused(flash):
    with ServedRadio(HOME) as radio:
        assert (
            "not encrypted with this board's key" in flash(radio, application(flags=1)).complaint()
        )


@pytest.mark.parametrize("blocks", [0, 3])
def test_it_takes_over_from_an_interrupted_upload(flash, blocks):
    with ServedRadio(HOME, image="none") as radio:
        with open_port(radio.port) as line:
            line.write(b"1")
            line.read_until(b"C")
            line.write(b"".join(list(xmodem.blocks_of(FILE))[:blocks]))
            assert line.read(blocks).lstrip(b"C") in xmodem.ACK * blocks
        flash(radio).json()
        assert_flashed(radio)
