"""Unmodified esptool, as a program of its own, against the serial port."""

import random
import shutil
import subprocess

import pytest

from hubemu.esp32.flash import partitions
from hubemu.firmware_image import build, parse
from hubemu.firmware_image.sources import STOCK_FOLDER
from tests.emulator.serial_port.support import is_up, wait_until
from tests.interop import peers

pytestmark = pytest.mark.interop

FREE = partitions.ota_slots(partitions.default_table())[1].offset


@pytest.fixture
def hub(hub_factory):
    return hub_factory(serial="tcp://:0", clock="frozen")


@pytest.fixture(params=["path", "url"], ids=["pty", "socket"])
def port(hub, request):
    return getattr(hub.serial_port, request.param)


@pytest.fixture
def esptool(port, tmp_path):
    def run(*args, status=0):
        command = [peers.require(peers.ESPTOOL), "--port", port, *map(str, args)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.mark.parametrize("loader", [(), ("--no-stub",)], ids=["stub", "rom"])
def test_it_identifies_writes_verifies_and_reads(hub, esptool, tmp_path, loader):
    told = esptool(*loader, "--after", "watchdog-reset", "flash-id")
    for fact in ("ESP32-S3", "v0.2", "PSRAM 8MB", "Detected flash size: 16MB"):
        assert fact in told
    assert bytes.fromhex(hub.name[-6:]).hex(":") in told
    wait_until(lambda: is_up(hub))
    assert "RTCWDT" in hub.console

    data = b"\xc0\xdb" + random.Random(1).randbytes(20_000)
    (tmp_path / "data.bin").write_bytes(data)
    assert "Hash of data verified" in esptool(*loader, "write-flash", FREE, "data.bin")
    assert "digest matched" in esptool(*loader, "verify-flash", FREE, "data.bin")
    esptool(*loader, "read-flash", FREE, 5000, "back.bin")
    assert (tmp_path / "back.bin").read_bytes() == data[:5000]


def test_the_image_that_it_wrote_after_an_erase_boots(hub, esptool, tmp_path):
    folder = shutil.copytree(STOCK_FOLDER, tmp_path / "firmware")
    tools = folder / "tools.py"
    tools.write_text(tools.read_text("utf-8").replace('"alyt.memory"', '"alyt.heap"'), "utf-8")
    image = build(folder)
    (tmp_path / "app.bin").write_bytes(image)
    (tmp_path / "table.bin").write_bytes(partitions.encode(partitions.default_table()))

    esptool("erase-flash")
    wait_until(lambda: "No bootable app" in hub.console)
    assert not is_up(hub)

    esptool("write-flash", "0x8000", "table.bin", "0x10000", "app.bin")
    wait_until(lambda: f"Firmware {parse(image).sha256[:12]} started" in hub.console)
    assert hub.call("alyt.heap")["psram"]["total"] > 0


@pytest.mark.parametrize("port", ["path"], indirect=True)
def test_it_sees_a_difference(esptool, tmp_path):
    (tmp_path / "data.bin").write_bytes(b"never written...")
    assert "digest mismatch" in esptool("verify-flash", FREE, "data.bin", status=2)
