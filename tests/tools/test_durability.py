"""What `hubctl run` has acknowledged outlasts `kill -9`, a full disk and a second `run`."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from itertools import count
from random import Random

import pytest

from hubemu import Hub, HubError
from hubemu.esp32 import stored_flash
from hubemu.esp32.storage import mount
from hubemu.firmware_image.sources import STOCK_FOLDER
from hubemu.state_folder import StateFolder
from hubemu_tools.control.client import Control, HubGone
from tests.emulator.lan.support import wait_until
from tests.support import belief, truth
from tests.tools.support import HUBCTL, finish

KILLS = int(os.environ.get("HUBEMU_KILLS", 4))
HOME = {
    "devices": [
        {"name": "Lamp", "kind": "light"},
        {"name": "Plug", "kind": "switch", "via": "wifi"},
    ]
}


@pytest.fixture
def state(tmp_path):
    Hub(HOME, state=tmp_path / "state").close()
    return tmp_path / "state"


@pytest.fixture
def spawn(spawn):
    return partial(spawn, program=HUBCTL)


@pytest.fixture
def run(spawn, state):
    def start():
        process = spawn("run", "--port", 0, "--json")
        assert process.stdout.readline(), process.stderr.read()
        return process, Control(StateFolder(state).control_access())

    return start


@pytest.fixture
def firmware(tmp_path):
    folder = shutil.copytree(STOCK_FOLDER, tmp_path / "firmware")
    tools = folder / "tools.py"
    tools.write_text(tools.read_text("utf-8").replace('"alyt.memory"', '"alyt.mine"'), "utf-8")
    return folder


def stored_nvs(state):
    return mount(stored_flash.restore(StateFolder(state).read_world()["world"]["flash"]))


def rooms(state):
    """By device, from a hub that must start and hear from each of them."""
    with Hub(state=state, clock="frozen") as hub:
        assert all(belief(hub, device) == truth(device) for device in hub.devices)
        page = hub.call("alyt.enumerate")
        devices = page["devices"]
        while "nextOffset" in page:
            page = hub.call("alyt.enumerate", offset=page["nextOffset"])
            devices += page["devices"]
        assert len(devices) == len(hub.devices)
        return {each["name"]: each.get("roomName") for each in devices}


def test_a_kill_at_a_random_moment_loses_nothing_that_was_acknowledged(run, spawn, state):
    random, numbers, acknowledged = Random(0), count(), rooms(state)
    fabric, key = stored_nvs(state).get("matter", "fabric"), StateFolder(state).identity().key
    for _ in range(KILLS):
        starting = spawn("run", "--port", 0)
        time.sleep(random.uniform(0.1, 0.5))
        starting.kill(), starting.wait()
        process, control = run()
        killer = threading.Timer(random.uniform(0.1, 0.4), process.kill)
        with suppress(HubGone):
            while True:
                name, via = f"New {next(numbers)}", random.choice(["zigbee", "wifi", "thread"])
                control("world/add", entry={"name": name, "kind": "light", "via": via})
                acknowledged[name] = None
                control("world/move", device=name, room="Attic")
                acknowledged[name] = "Attic"
                if random.random() < 0.7:
                    control("world/remove", device=name)
                    del acknowledged[name]
                if killer.ident is None:  # Only now, or a busy machine acknowledges nothing.
                    killer.start()
        process.wait()
        found = rooms(state)
        # Only the edit that was in flight may or may not have happened.
        assert found | {name: None} == acknowledged | {name: None}
        acknowledged = found
    assert next(numbers) > KILLS
    assert stored_nvs(state).get("matter", "fabric") == fabric
    assert StateFolder(state).identity().key == key
    assert sorted(os.listdir(state)) == ["identity.json", "lock", "world.cbor"]


@pytest.mark.parametrize("command", ["flash", "ota"])
def test_an_image_is_on_disk_when_the_command_ends(run, hubctl, state, firmware, command):
    process, _ = run()
    assert hubctl(command, firmware).status == 0
    process.kill(), process.wait()
    with Hub(state=state) as hub:
        assert hub.call("alyt.mine")["psram"]
    assert list(rooms(state)) == ["Lamp", "Plug"]


def test_a_newer_release_brings_its_firmware_and_keeps_the_data(spawn, hubctl, state, firmware):
    records = list(stored_nvs(state).entries())
    release = firmware.rename(firmware.with_name("hubemu_firmware")).parent
    process = spawn("run", "--port", 0, "--json", env=os.environ | {"PYTHONPATH": str(release)})
    assert process.stdout.readline()
    assert hubctl("call", "alyt.mine").status == 0
    process.terminate(), process.wait()
    assert list(stored_nvs(state).entries()) == records


def test_run_says_why_nothing_boots_and_can_be_flashed_again(run, hubctl, state, firmware):
    with Hub(state=state) as hub, hub._core.gate:
        hub._world.esp32.flash.write(0x11000, bytes(16))
    process, _ = run()
    assert hubctl("flash", firmware).status == 0
    process.terminate()
    assert "No bootable app. factory: " in finish(process).err
    assert list(rooms(state)) == ["Lamp", "Plug"]


def test_what_the_firmware_stores_by_itself_is_saved_unasked(state):
    with Hub(state=state, clock="frozen") as hub:
        with hub._core.gate:
            hub._world.esp32.board.storage.put("count", b"1")
        wait_until(lambda: stored_nvs(state).get("app", "count") == b"1")


def test_a_second_run_is_refused_and_touches_nothing(run, spawn, state):
    process, control = run()
    control("world/add", entry={"name": "New", "kind": "light"})
    files = {path: path.read_bytes() for path in state.iterdir()}
    assert "Another hub is running" in finish(spawn("run", "--port", 0)).complaint()
    assert {path: path.read_bytes() for path in state.iterdir()} == files
    control("world/move", device="New", room="Attic")
    process.kill(), process.wait()
    assert rooms(state) == {"Lamp": None, "Plug": None, "New": "Attic"}


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_a_file_that_cannot_grow_is_reported_and_the_hub_goes_on(run, hubctl, state, firmware):
    import resource

    process, control = run()
    saved, unlimited = (state / "world.cbor").read_bytes(), resource.RLIM_INFINITY
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, unlimited))
    with pytest.raises(HubError, match=r"Cannot save to the state folder .* File too large"):
        control("world/add", entry={"name": "New", "kind": "light", "via": "wifi"})
    for command in ("ota", "flash"):
        assert hubctl(command, firmware).complaint()
    assert (state / "world.cbor").read_bytes() == saved
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert hubctl("flash", firmware).status == 0
    process.kill(), process.wait()
    assert list(rooms(state)) == ["Lamp", "Plug", "New"]


FULL_DISK = """
import json, subprocess, sys
from contextlib import suppress
from hubemu import Hub, HubError

subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "none", "disk"], check=True)
hub, errors = Hub(json.loads(sys.argv[1]), state="disk/state"), []
with suppress(OSError), open("disk/filler", "wb", buffering=0) as filler:
    while filler.write(bytes(4096)):
        pass
for step in (lambda: hub.add_device(name="New", kind="light"), hub.close):
    try:
        step()
    except HubError as error:
        errors.append(str(error))
with suppress(OSError), open("disk/filler", "ab", buffering=0) as filler:
    while filler.write(bytes(4096)):
        pass
command = [sys.executable, "-m", "hubemu_tools", "run", "--state", "disk/state", "--port", "0"]
errors.append(subprocess.run(command, capture_output=True, text=True, timeout=60).stderr)
subprocess.run(["cp", "-r", "disk/state", "kept"], check=True)
print(json.dumps(errors))
"""


def test_a_full_disk_is_reported_and_keeps_the_old_state(tmp_path):
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    (tmp_path / "disk").mkdir()
    command = [*private, sys.executable, "-c", FULL_DISK, json.dumps(HOME)]
    errors = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert len(errors) == 3
    for error in errors:
        assert error.strip().endswith("No space left on device. What was saved before is kept.")
    assert list(rooms(tmp_path / "kept")) == ["Lamp", "Plug"]
