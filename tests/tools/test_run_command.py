"""`hubctl run` and `hubctl env`."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hubemu_tools.commands import run
from hubemu_tools.lan_client import LanClient
from tests.emulator.lan.support import wait_until
from tests.tools.support import OTHER_KEY, finish


def ready(process):
    return json.loads(process.stdout.readline())


def values(hubctl):
    return {
        device["name"]: device["fields"][0].get("value")
        for device in hubctl("devices", "--json").json()
    }


def test_the_suggested_commands_work_as_printed(spawn, tmp_path):
    script = Path(sys.executable).with_name("hubctl")
    elsewhere = {"PATH": os.defpath, "HOME": str(tmp_path)}
    options = "--state", "my hub", "run", "--port", 0, "--exit-with-stdin"
    hub = spawn(*options, program=[script], cwd=tmp_path, env=elsewhere)
    first, _, *suggestions = (hub.stdout.readline().decode() for _ in range(5))
    assert first.startswith("ready")
    for command, expected in zip(suggestions, ["Front door", "admitted", "my hub"], strict=True):
        assert expected in subprocess.check_output(command, shell=True, env=elsewhere, text=True)
    assert finish(hub).status == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_restart_keeps_the_house_and_applies_an_edited_home(spawn, hubctl, tmp_path, stop):
    home = tmp_path / "home.yaml"
    home.write_text("version: 1\ndevices:\n- {name: Lamp, kind: light}\n- {name: Old, kind: fan}\n")
    hub = spawn("run", home, "--port", 0, "--json")
    ready(hub)
    key = hubctl("env", "--json").json()["ALYT_LAN_NOISE_KEY"]
    hubctl("act", "lamp", "light.power=on")
    wait_until(lambda: values(hubctl)["Lamp"])
    hub.send_signal(stop)
    assert finish(hub) == (0, "", "")
    assert "No hub is running" in hubctl("devices").complaint()

    home.write_text(home.read_text().replace("Old, kind: fan", "New, kind: switch"))
    ready(spawn("run", home, "--port", 0, "--json"))
    assert values(hubctl) == {"Lamp": True, "New": False}
    assert hubctl("env", "--json").json()["ALYT_LAN_NOISE_KEY"] == key


def test_a_temporary_hub_with_settings(spawn, hubctl, tmp_path):
    settings = "--clock", "frozen", "--boot-ms", 5_000_000, "--psram-bytes", 1_000_000
    hub = spawn("run", "--temp", "--port", 0, "--json", "--exit-with-stdin", *settings)
    line = ready(hub)
    assert set(line) == {"host", "port", "state", "url", "serial"}
    memory = hubctl("call", "alyt.memory", "--json", "--state", line["state"]).json()
    assert memory["psram"]["total"] == 1_000_000
    assert memory["nowMonotonicMs"] >= 5_000_000
    assert finish(hub) == (0, "", "")
    assert not Path(line["state"]).exists()
    assert list(tmp_path.iterdir()) == []


def test_the_state_is_saved_while_it_runs(spawn, tmp_path):
    hurried = (
        f"import {run.__name__} as r, hubemu_tools.cli as c; r.SAVE_EVERY_SECONDS=.05; c.main()"
    )
    ready(spawn("run", "--port", 0, "--json", program=[sys.executable, "-c", hurried]))
    world = tmp_path / "state/world.cbor"
    world.unlink()
    wait_until(world.exists)


def test_a_given_key_is_used_but_neither_stored_nor_shown(spawn, hubctl, monkeypatch, tmp_path):
    monkeypatch.setenv("ALYT_LAN_NOISE_KEY", OTHER_KEY)
    hub = spawn("run", "--port", 0, "--json", "--exit-with-stdin")
    line = ready(hub)
    LanClient(line["host"], line["port"], OTHER_KEY).close()
    assert hubctl("devices").status == 0
    exports = hubctl("env")
    assert "ALYT_LAN_NOISE_KEY" not in exports.out
    assert "not stored" in exports.err
    monkeypatch.delenv("ALYT_LAN_NOISE_KEY")
    assert "ALYT_LAN_NOISE_KEY" in hubctl("devices").complaint()
    outcome = finish(hub)
    assert "not stored" in outcome.err
    assert OTHER_KEY not in outcome.err
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").iterdir())
    assert not any(form in stored for form in (OTHER_KEY.encode(), b"A" * 32, b"41" * 32))


def test_only_env_shows_the_key(spawn, hubctl):
    hub = spawn("run", "--port", 0, "--exit-with-stdin")
    printed = [hub.stdout.readline().decode()]
    exports = dict(word.split("=", 1) for word in shlex.split(hubctl("env").out) if "=" in word)
    key = exports["ALYT_LAN_NOISE_KEY"]
    LanClient(exports["HUBEMU_HOST"], int(exports["HUBEMU_PORT"]), key).close()
    for command in (
        "devices --json",
        "call alyt.memory",
        "act thermostat thermostat.mode=off",
        "watch --seconds 0.01",
        "mcp --config claude-code",
    ):
        outcome = hubctl(*command.split())
        assert outcome.status == 0
        printed += outcome[1:]
    hub.stdin.close()
    printed += [hub.stdout.read().decode(), hub.stderr.read().decode()]
    assert key not in "".join(printed)


def test_failures_to_start(stored_hub, spawn, tmp_path):
    port = stored_hub().port
    mistyped = os.environ | {"ALYT_LAN_NOISE_KEY": OTHER_KEY[1:]}
    attempts = {
        "Another hub is running": spawn("run", "--port", 0),
        "in use": spawn("run", "--temp", "--port", port),
        "nowhere.yaml": spawn("run", tmp_path / "nowhere.yaml", "--temp", "--port", 0),
        "ALYT_LAN_NOISE_KEY is not": spawn("run", "--temp", "--port", 0, env=mistyped),
    }
    for expected, process in attempts.items():
        complaint = finish(process).complaint()
        assert expected in complaint
        assert OTHER_KEY[1:] not in complaint
