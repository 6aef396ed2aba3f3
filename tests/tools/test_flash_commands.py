"""`flash`, `monitor`, `reset`, `erase-flash` and `read-flash`."""

import json
import os
import shutil
import signal
import stat
import sys

import pytest

from hubemu import HubError
from hubemu.esp32.flash import otadata, partitions
from hubemu.firmware_image import build, parse, stock_bytes
from hubemu.firmware_image.sources import STOCK_FOLDER
from hubemu.serial_port import registers
from hubemu_tools.flasher import boot
from hubemu_tools.flasher.client import LoaderClient
from hubemu_tools.flasher.connection import Connection
from hubemu_tools.flasher.install import install
from tests.emulator.serial_port.support import is_up, wait_until
from tests.tools.support import finish

HOME = {"version": 1, "devices": [{"name": "Lamp", "kind": "light"}]}


@pytest.fixture
def hub(stored_hub):
    return stored_hub(HOME, serial="tcp://:0", clock="frozen")


@pytest.fixture
def folder(tmp_path):
    """A copy of the firmware, whose tool `alyt.memory` is called `alyt.first`."""
    folder = shutil.copytree(STOCK_FOLDER, tmp_path / "firmware")
    rename_tool(folder, "memory", "first")
    return folder


def rename_tool(folder, old, new):
    """Saves as many editors do, by renaming a new file over the old."""
    text = (folder / "tools.py").read_text("utf-8").replace(f'"alyt.{old}"', f'"alyt.{new}"')
    (folder / ".tools.py.swp").write_text(text, "utf-8")
    (folder / ".tools.py.swp").replace(folder / "tools.py")


def append(path, text):
    path.write_text(path.read_text("utf-8") + text, "utf-8")


def flash_of(hub):
    return hub._world.esp32.flash


def read_until(stream, text):
    while text not in (line := stream.readline().decode()):
        assert line, f"it ended before {text!r}"
    return line


def test_an_edited_folder_runs_and_keeps_the_devices(hub, hubctl, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    result = hubctl("flash", "--json").json()
    assert (result["partition"], result["sha256"]) == ("factory", parse(build(folder)).sha256)
    assert hub.call("alyt.first")["psram"]
    assert [each["name"] for each in hub.call("alyt.enumerate")["devices"]] == ["Lamp"]


def test_an_image_goes_to_a_named_port_with_a_bar_on_a_terminal(hub, hubctl, folder, monkeypatch):
    (folder / "app.bin").write_bytes(build(folder))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    outcome = hubctl("flash", folder / "app.bin", "--serial", hub.serial_port.url)
    assert "Hash of data verified" in outcome.out
    assert "100%" in outcome.err
    assert hub.call("alyt.first")


def test_what_was_written_boots_whatever_otadata_said(hub, hubctl, folder):
    table, flash = partitions.default_table(), flash_of(hub)
    flash.write(partitions.ota_slots(table)[0].offset, stock_bytes())
    otadata.select(flash, table[0], 0, 2, otadata.VALID)
    hub.reboot()
    assert hub._world.esp32.running.partition.label == "ota_0"
    assert hubctl("flash", folder).status == 0
    assert hub.call("alyt.first")


@pytest.mark.parametrize("flaw", ["trust", "damaged", "Board version", "tools.py:", "missing"])
def test_a_bad_image_is_refused_before_the_hub_is_touched(hub, hubctl, folder, monkeypatch, flaw):
    source = folder / "missing.bin"
    if flaw == "trust":
        with monkeypatch.context() as stranger:
            stranger.setenv("HUBEMU_CONFIG", str(folder / "keys"))
            source.write_bytes(build(folder))
    elif flaw == "damaged":
        source.write_bytes(build(folder).replace(b"alyt.first", b"alyt.worst"))
    elif flaw == "Board version":
        append(folder / "board.py", "BOARD_VERSION = 999\n")
        source = folder
    elif flaw == "tools.py:":
        append(folder / "tools.py", "import dataclasses\n")
        source = folder
    before = hub.new_effect()["epoch"], flash_of(hub).changes
    assert flaw in hubctl("flash", source).complaint()
    assert (hub.new_effect()["epoch"], flash_of(hub).changes) == before


def test_it_fails_if_the_hub_does_not_come_up(hub, hubctl, folder):
    good = build(folder)
    append(folder / "app.py", "raise ValueError('out of cheese')\n")
    with hub.expect_crash():
        complaint = hubctl("flash", folder).complaint()
    assert "did not come up" in complaint
    assert "out of cheese" in complaint
    (folder / "good.bin").write_bytes(good)
    assert hubctl("flash", folder / "good.bin").status == 0


def test_it_fails_if_the_firmware_crashes_as_the_radio_comes_up(hub, hubctl, folder, monkeypatch):
    monkeypatch.setattr(boot, "PROBATION_SECONDS", 10)
    append(folder / "app.py", "App.zigbee_up = lambda self: 1 // 0\n")
    hub.unfreeze()
    with hub.expect_crash():
        complaint = hubctl("flash", folder).complaint()
        wait_until(lambda: "No bootable app" in hub.console)
    assert '"app.py", line' in complaint
    assert "ZeroDivisionError" in complaint


def test_it_fails_if_the_hub_falls_back_to_another_image(hub, folder, monkeypatch):
    flash_of(hub).write(partitions.ota_slots(partitions.default_table())[0].offset, stock_bytes())
    with monkeypatch.context() as stranger:
        stranger.setenv("HUBEMU_CONFIG", str(folder / "keys"))
        image = parse(build(folder))
    with Connection(hub.serial_port.path) as connection, pytest.raises(HubError) as failure:
        install(connection, image)
    failure.match("fell back to .* do not trust")
    assert is_up(hub)


def test_an_erased_hub_is_brought_back_by_flash(hub, hubctl, folder):
    assert hubctl("erase-flash", "--json").json() == {"bytes": 2**24}
    assert flash_of(hub).read(0, 2**24) == b"\xff" * 2**24
    assert "nothing to run" in hubctl("reset").complaint()
    assert hubctl("flash", folder, "--json").json()["restored"] == ["bootloader", "partition table"]
    assert hub.call("alyt.enumerate")["devices"] == []
    assert hubctl("flash", folder, "--json").json()["restored"] == []


def test_reset_starts_a_new_epoch(hub, hubctl):
    epoch = hub.new_effect()["epoch"]
    assert hubctl("reset", "--json").json() == {"firmware": parse(stock_bytes()).sha256[:12]}
    assert hub.new_effect()["epoch"] != epoch


def test_a_dump_is_private_and_exact(hub, hubctl, tmp_path):
    dump = tmp_path / "dump.bin"
    dump.touch(0o644)
    assert hubctl("read-flash", "0x10000", "256k", dump).status == 0
    assert dump.read_bytes() == stock_bytes().ljust(256 * 1024, b"\xff")
    assert stat.S_IMODE(dump.stat().st_mode) == 0o600
    assert hubctl("read-flash", dump, "--json").json()["bytes"] == dump.stat().st_size == 2**24
    for words, cause in [
        (("16M", "1", dump), "ends at"),
        (("17M", "ALL", dump), "ends at"),
        (("0", "much", dump), "not a size"),
        (("0", dump), "Give FILE"),
        ((tmp_path,), "ordinary file"),
    ]:
        assert cause in hubctl("read-flash", *words).complaint()
    wait_until(lambda: is_up(hub))


@pytest.mark.parametrize("command", ["flash", "erase-flash"])
def test_a_chip_without_the_emulators_mark_is_not_written(
    hub, hubctl, folder, monkeypatch, command
):
    monkeypatch.setattr(registers, "EMULATOR_MARK", 0x1234)
    monkeypatch.chdir(folder)
    changes = flash_of(hub).changes
    assert "not an emulated hub" in hubctl(command).complaint()
    wait_until(lambda: is_up(hub))
    assert flash_of(hub).changes == changes


@pytest.mark.parametrize("command", ["erase-flash", "reset", "monitor"])
def test_what_is_no_pty_is_not_even_opened(hubctl, tmp_path, command):
    os.mkfifo(tmp_path / "ttyUSB0")
    assert "was not opened" in hubctl(command, "--serial", tmp_path / "ttyUSB0").complaint()
    assert "no serial port" in hubctl(command, "--serial", tmp_path / "absent").complaint()


def test_a_port_that_is_not_to_be_had_is_explained(stored_hub, hubctl):
    assert "No hub is running" in hubctl("reset").complaint()
    hub = stored_hub(HOME)
    assert "not open" in hubctl("reset").complaint()
    with Connection(hub.serial_port.path):
        assert "in use by another program" in hubctl("reset").complaint()
    with Connection(hub.serial_port.console_path):
        assert "Another monitor" in hubctl("monitor").complaint()


def test_a_command_that_fails_half_way_lets_the_hub_boot(hub):
    with Connection(hub.serial_port.path) as connection:
        with pytest.raises(KeyboardInterrupt), LoaderClient(connection):
            raise KeyboardInterrupt
        wait_until(lambda: is_up(hub), 5)


def test_monitor_shows_the_history_or_a_fresh_boot(hub, hubctl):
    hub.reboot()
    history = hubctl("monitor", "--seconds", 0.2, "--json").out.splitlines()
    assert [json.loads(each)["line"] for each in history] == hub.console.lines
    for port in ((), ("--serial", hub.serial_port.url)):
        shown = hubctl("monitor", "--reset", "--seconds", 0.3, *port).out
        assert "ESP-ROM:esp32s3" in shown
        assert shown.count(" started\n") == 1


def test_monitor_stays_open_through_a_flash_and_ends_with_the_hub(hub, hubctl, spawn, folder):
    hub.reboot()
    monitor = spawn("monitor")
    read_until(monitor.stdout, " started")
    sha256 = hubctl("flash", folder, "--json").json()["sha256"]
    read_until(monitor.stdout, "waiting for download")
    read_until(monitor.stdout, f"Firmware {sha256[:12]} started")
    hub.close()
    assert finish(monitor).status == 0


@pytest.mark.parametrize("named", [False, True])
def test_watch_follows_edits_and_outlives_mistakes(hub, spawn, folder, named):
    port = ("--serial", hub.serial_port.path) if named else ()
    watcher = spawn("flash", folder, "--watch", "--monitor", "--json", *port)
    read_until(watcher.stdout, '"sha256"')
    good = (folder / "app.py").read_bytes()
    append(folder / "app.py", "def broken(:\n")
    read_until(watcher.stderr, "app.py:")
    (folder / "app.py").rename(folder / "app.py~")
    rename_tool(folder, "first", "second")
    (folder / "app.py").write_bytes(good)
    read_until(watcher.stdout, f"Firmware {parse(build(folder)).sha256[:12]} started")
    assert hub.call("alyt.second")
    watcher.send_signal(signal.SIGINT)
    assert finish(watcher).status == 130


def test_run_offers_the_port_and_what_is_flashed_outlives_a_kill(spawn, hubctl, folder):
    run = spawn("run", "--port", 0, "--json", "--flash-size", "8MB", "--firmware", folder)
    assert json.loads(run.stdout.readline())["serial"].startswith("/dev/")
    assert hubctl("call", "alyt.first").status == 0
    rename_tool(folder, "first", "second")
    assert hubctl("flash", folder).status == 0
    run.kill()
    run.wait()
    run = spawn("run", "--port", 0, "--json", "--serial", "tcp://:0")
    url = json.loads(run.stdout.readline())["serial"]
    assert url.startswith("socket://127.0.0.1:")
    assert hubctl("call", "alyt.second").status == 0
    assert hubctl("erase-flash", "--serial", url, "--json").json() == {"bytes": 2**23}


def test_a_fresh_hub_has_nothing_to_restore(hub, hubctl, folder):
    assert hubctl("flash", folder, "--json").json()["restored"] == []
