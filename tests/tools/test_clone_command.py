import json

import click
import pytest

from hubemu import HubError
from hubemu.home.description import load_home
from hubemu_tools.control.client import control as call
from tests.emulator.clone import downloads
from tests.emulator.clone.downloads import leaks_in, save


@pytest.fixture
def hub(stored_hub):
    return stored_hub({"devices": []}, clock="frozen")


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, downloads.plug(), downloads.bridge())


def test_it_tells_what_it_found_dropped_and_does_not_model(hubctl):
    out = hubctl("clone", "download.json").out
    assert "Plug: Acmé Plug, Matter via thread" in out
    assert 'Endpoint 7 "Hall light": OnOffLight, BridgedNode [light]' in out
    assert "serial numbers" in out
    assert "vendor cluster 0x1234FC01" in out
    assert leaks_in((out + hubctl("clone", "download.json", "--json").out).encode()) == []


@pytest.mark.parametrize("options", [[], ["-o", "copy: #1.json"]])
def test_the_entries_that_it_prints_make_a_home(hubctl, tmp_path, options):
    lines = hubctl("clone", "download.json", "--room", "No", *options).out.splitlines()
    entries = [each for each in lines if each.startswith("  - ")]
    (tmp_path / "home.yaml").write_text("\n".join(["devices:", *entries]), "utf-8")
    devices = load_home("home.yaml").devices
    assert [(each.name, each.room) for each in devices] == [("Plug", "No"), ("Bridge", "No")]


@pytest.mark.parametrize("name", ["download.json", "home.yaml"])
def test_it_writes_over_nothing_but_a_clone_file(hubctl, tmp_path, name):
    (tmp_path / "home.yaml").write_text("devices: []")
    before = (tmp_path / name).read_bytes()
    assert "Give another name" in hubctl("clone", "download.json", "-o", name).err
    assert (tmp_path / name).read_bytes() == before
    assert [hubctl("clone", "download.json", "-o", "copy.json").status for _ in "12"] == [0, 0]


def test_clones_join_the_running_hub_with_all_their_endpoints(hub, control, hubctl):
    assert "Added Bridge" in hubctl("clone", "download.json", "--add").out
    assert hubctl("world", "set", "hall light", "light.power=on").status == 0
    hub.settle()
    shown = json.loads(hubctl("world", "show", "Bridge", "--json").out)
    [power] = next(each for each in shown if each["name"] == "Hall light")["fields"]
    assert power["truth"] is power["belief"] is True


def test_world_add_takes_one_device_of_a_file(hub, control, hubctl):
    assert "--pick" in hubctl("world", "add", "Kettle", "--clone", "download.json").err
    out = hubctl("world", "add", "Kettle", "--clone", "download.json", "--pick", "1").out
    assert "Not modelled" in out
    assert hub.device("Kettle").state["switch"] == {"power": True}


def test_the_control_api_opens_no_file(hub, control, tmp_path):
    with click.Context(click.Command("test")), pytest.raises(HubError, match="opens no file"):
        call("world/add", entry={"Clone": str(tmp_path / "download.json"), "pick": 1})


def test_a_scenario_names_clones_from_its_own_folder(hubctl, tmp_path):
    folder = tmp_path / "scenarios"
    folder.mkdir()
    save(folder, downloads.weather(), name="weather.json")
    (folder / "test.yaml").write_text(
        "home: {devices: [{name: Roof, clone: weather.json}]}\n"
        "steps:\n"
        "  - add: {clone: ../download.json, pick: Bridge}\n"
        "  - set: {Roof 2: {sensor.humidity.value: 12}, Hall light: {light.power: on}}\n"
        "  - expect: {truth: {Roof 2: {sensor.humidity.value: 12}}}\n"
    )
    outcome = hubctl("scenario", "scenarios/test.yaml")
    assert outcome.status == 0, outcome
