"""esptool reads our images, and MicroPython agrees with what `build` says of it."""

import subprocess

import pytest

from hubemu.firmware_image import build, parse, stock_bytes
from hubemu.firmware_image.format import bootloader_bytes
from hubemu.firmware_image.micropython_names import BUILTINS, METHODS, MODULES
from hubemu.firmware_image.sources import STOCK_FOLDER
from tests.emulator.images.snippets import ACCEPTED, REFUSED
from tests.interop import peers

pytestmark = pytest.mark.interop


def run(program, *arguments):
    command = [peers.require(program), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def image_info(data, tmp_path):
    (tmp_path / "image.bin").write_bytes(data)
    return run(peers.ESPTOOL, "image-info", tmp_path / "image.bin").stdout


def verdicts(text):
    lines = [line for line in text.splitlines() if line.startswith(("Checksum", "Validation hash"))]
    return [line.endswith("(valid)") for line in lines]


def test_esptool_finds_checksum_and_hash_valid(tmp_path):
    data = build(STOCK_FOLDER)
    image, text = parse(data), image_info(data, tmp_path)
    assert verdicts(text) == [True, True]
    assert "Detected image type: ESP32-S3" in text
    assert f"Project name: {image.project}\nApp version: {image.version}\n" in text
    assert f"ELF file SHA256: {image.sha256}" in text
    for other in (stock_bytes(), bootloader_bytes()):
        assert verdicts(image_info(other, tmp_path)) == [True, True]
    assert verdicts(image_info(data.replace(b"def", b"daf", 1), tmp_path)) == [False, False]


@pytest.mark.parametrize("source", [source for _, source in REFUSED])
def test_micropython_fails_on_what_is_refused(source):
    exec(source, {})
    assert run(peers.MICROPYTHON, "-c", source).returncode != 0


@pytest.mark.parametrize("source", ACCEPTED)
def test_micropython_runs_what_is_accepted(source):
    result = run(peers.MICROPYTHON, "-c", source)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_tables_of_names_are_micropython_s():
    def names_in(owner, preamble=""):
        script = f"{preamble}\nprint(' '.join(dir({owner})))"
        return set(run(peers.MICROPYTHON, "-c", script).stdout.split())

    for sort, methods in METHODS.items():
        assert {name for name in names_in(sort) if name[0] != "_"} == methods
    for module, names in MODULES.items():
        lazy = "asyncio.Event, asyncio.Lock, asyncio.gather, asyncio.wait_for, asyncio.start_server"
        preamble = f"import {module}"
        if module == "asyncio":
            preamble += f"; {lazy}"
        assert names <= names_in(module, preamble), module
    assert names_in("builtins", "import builtins") & set(vars(__import__("builtins"))) >= BUILTINS
