"""Unmodified universal-silabs-flasher on the model's pty, and GBL files as pygbl has them."""

import json
import random
from contextlib import suppress

import pytest

from hubemu import ServedRadio
from hubemu.gecko import gbl, xmodem
from tests.emulator.served_radio.support import HOME, application, eventually
from tests.interop import peers
from tests.tools.support import ask, finish, start

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def pygbl():
    with peers.conversation(peers.RADIO_PYTHON, "-m", "tests.interop.gecko.ask_pygbl") as ask:
        yield ask


@pytest.fixture
def flash(pygbl, tmp_path):
    """The flasher's arguments."""
    (tmp_path / "image.gbl").write_bytes(bytes.fromhex(pygbl("make", "metadata", 40_000)))
    return "flash", "--firmware", tmp_path / "image.gbl"


def flasher(port, *args, methods="cpc:115200,bootloader:115200"):
    program = [peers.require(peers.RADIO_PYTHON.with_name("universal-silabs-flasher"))]
    return start("--device", port, "--probe-methods", methods, *args, program=program)


def run_flasher(port, *args, **options):
    with flasher(port, *args, **options) as process:
        return finish(process)


def test_it_probes_and_flashes_what_serve_offers(flash):
    methods = "cpc:460800,bootloader:115200"
    with start("cpc", "serve", "--json", "--baud", 460800, "--security", "bound") as serve:
        port = json.loads(serve.stdout.readline())["serial"]
        flashed = run_flasher(port, *flash, methods=methods)
        assert flashed.status == 0, flashed.err
        assert "Detected ApplicationType.CPC, version '4.8.0'" in flashed.err
        assert ask(serve, b"status")["running"] == "application"
        assert "version '4.4.9' at 460800" in run_flasher(port, "probe", methods=methods).err


def test_it_recovers_from_a_corrupt_upload_and_an_interrupted_one(flash):
    blocks = []

    def corrupt(direction, data):
        """As a bad copy of the file would be: each block's own CRC is right."""
        is_hit = len(data) == xmodem.BLOCK_BYTES and data[1] == 100
        return xmodem.encode(100, bytes(128)) if is_hit else data

    def stall(direction, data):
        if len(data) == xmodem.BLOCK_BYTES:
            blocks.append(data)
        return None if len(blocks) > 50 else data

    with ServedRadio(HOME) as radio:
        radio.uart.fault = corrupt
        assert "rejected by the device" in run_flasher(radio.port, *flash).err
        assert (radio.running, radio.app_version) == ("bootloader", None)

        radio.uart.fault = stall
        with flasher(radio.port, *flash, methods="bootloader:115200"):
            eventually(lambda: len(blocks) > 50)
        radio.uart.mend()
        assert (radio.running, radio.app_version) == ("bootloader", None)

        recovered = run_flasher(radio.port, *flash)
        assert recovered.status == 0, recovered.err
        assert (radio.running, radio.app_version) == ("application", "4.4.9")


@pytest.mark.parametrize(
    ("variant", "facts"),
    [
        ("plain", {"app_version": "7", "has_application": True, "is_signed": False}),
        ("metadata", {"app_version": "4.4.9"}),
        ("compressed", {"has_application": True}),
        ("bootloader", {"bootloader_version": 0x03010002}),
        ("signed", {"is_signed": True, "is_encrypted": False}),
        ("encrypted", {"is_encrypted": True, "has_payload": True, "app_version": None}),
    ],
)
def test_we_read_what_pygbl_writes(pygbl, variant, facts):
    image = gbl.read(bytes.fromhex(pygbl("make", variant, 1001)))
    assert {name: getattr(image, name) for name in facts} == facts


def test_we_accept_and_refuse_the_files_that_pygbl_does(pygbl):
    def accepts(file):
        with suppress(gbl.BadGbl):
            return bool(gbl.read(file))
        return False

    good, chance = application(size=100), random.Random(1)
    files = [good, good + b"\xff" * 3, good + good]
    for at in range(len(good)):
        files += [good[:at], good[:at] + chance.randbytes(1) + good[at + 1 :]]
    verdicts = list(map(accepts, files))
    assert verdicts == pygbl("accepts", [each.hex() for each in files])
    assert verdicts[:4] == [True, True, True, False]
