"""Without POSIX, what is portable works and the rest says why not. This is no run on Windows."""

import json
import sys
from pathlib import Path

import pytest

from tests.tools.support import finish

PROGRAM = [sys.executable, Path(__file__).with_name("as_on_windows.py")]


@pytest.fixture
def on_windows(spawn):
    return lambda *args: spawn(*args, program=PROGRAM)


def test_every_command_loads(on_windows):
    status, names, complaints = finish(on_windows("import-all"))
    assert (status, complaints) == (0, "")
    assert {"run", "flash", "bridge"} <= set(names.split())


def test_a_hub_and_its_clients(on_windows):
    hub = on_windows("run", "--port", 0, "--json", "--exit-with-stdin", "--serial", "tcp://:0")
    assert json.loads(hub.stdout.readline())["serial"].startswith("socket://")
    for command in (["act", "Kitchen lamp", "light.power=on"], ["fault", "reply-lost"], ["reset"]):
        assert finish(on_windows(*command, "--json")).json()
    assert finish(hub) == (0, "", "")


def test_a_fleet(on_windows):
    fleet = on_windows("run", "--hubs", 2, "--port", 0, "--json", "--exit-with-stdin")
    assert len(json.loads(fleet.stdout.readline())["hubs"]) == 2
    assert finish(fleet) == (0, "", "")


def test_a_radio_on_tcp(on_windows):
    radio = on_windows("cpc", "serve", "--serial", "tcp://:0", "--json", "--exit-with-stdin")
    port = json.loads(radio.stdout.readline())["serial"]
    bridge = on_windows("cpc", "bridge", port, "--json", "--exit-with-stdin")
    endpoints = json.loads(bridge.stdout.readline())["endpoints"]
    assert endpoints["zigbee"]["serial"].startswith("socket://")
    assert finish(bridge).status == finish(radio).status == 0


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("run --port 0 --matter-interface nowhere", "needs Linux"),
        ("run --port 0 --hubs 201", "at most 200"),
        ("cpc serve", "no ptys"),
        ("scenario hard-questions -- agent", "Linux, macOS or WSL"),
    ],
)
def test_the_rest_says_what_it_needs(on_windows, command, expected):
    assert expected in finish(on_windows(*command.split())).complaint()
