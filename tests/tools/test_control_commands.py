"""`hubctl world`, `fault`, `clock`, `reboot`, `snapshot` and `trace`."""

import json
import re

import pytest

from hubemu.faults import FAULTS
from hubemu.journal import KEPT
from tests.tools.support import OTHER_KEY, finish

LAMP = "Kitchen lamp"


@pytest.fixture
def hub(stored_hub):
    return stored_hub(clock="frozen")


def cells(outcome):
    return [re.split(r"  +", line.strip()) for line in outcome.out.splitlines()[1:]]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_truth_stands_beside_the_belief(hub, control, hubctl):
    hubctl("world", "set", "kitchen lamp", "light.power=ON", "light.color=120,80")
    assert hub.device(LAMP).state["light"]["color"] == {"h": 120, "s": 80}
    assert cells(hubctl("world"))[0] == [LAMP, "Kitchen", "light.power", "true", "false", "known"]
    hubctl("clock", "settle")
    [lamp] = hubctl("world", "show", LAMP, "--json").json()
    assert lamp["fields"][0]["belief"] is True


@pytest.mark.parametrize(
    ("device", "name", "text", "value"),
    [
        ("Thermostat", "thermostat.mode", "off", "off"),
        ("Thermostat", "thermostat.temperature", "-3.5", -3.5),
        ("Bedroom climate", "sensor.humidity.value", "null", None),
        ("Bedside button", "button.gesture", "Double", "double"),
    ],
)
def test_a_value_is_read_by_its_key(hub, control, hubctl, device, name, text, value):
    state = hubctl("world", "--json", "set", device, f"{name}={text}").json()["state"]
    capability, _, key = name.rpartition(".")
    assert state[capability][key] == hub.device(device).state[capability][key] == value


def test_an_action_is_followed_to_the_device(hub, control, hubctl):
    assert hubctl("world", "commands").out == "No command has been carried out.\n"
    [sent] = hubctl("act", "front door", "lock.locked=off", "--json").json()["results"]
    waited = hubctl("world", "wait", "front door", "lock.locked=false")
    assert waited.out == "Front door: lock.locked = false\n"
    assert 1.5 < hub.now < 2
    door, effect = ["Front door", "lock.locked=false"], sent["effectId"]
    assert [row[1:] for row in cells(hubctl("world", "commands"))] == [[*door, effect]]
    assert cells(hubctl("world", "effects")) == [["0.000", *door, "acknowledged", "yes", effect]]
    traced = hubctl("trace", "--effect", effect[-6:], "--layer", "DEVICE")
    assert traced.out.splitlines() == list(map(str, hub.trace.entries(0, effect, layer="device")))
    assert traced.out


def test_a_refused_effect_is_listed_whatever_it_asked(hub, control, hubctl):
    for write in ("on", {}, {"key": ["\x1b[2J"]}):
        arguments = {"deviceId": "x", "write": write} | hub.new_effect()
        hubctl("call", "alyt.action", json.dumps(arguments))
    listed = hubctl("world", "effects")
    assert listed.out.count("refused: invalid_argument") == 3
    assert "\x1b" not in listed.out


def test_a_device_comes_moves_and_goes(hub, control, hubctl):
    name = "[red]Porch=1"
    added = hubctl("world", "add", name, "light", "--room", "Yard", "--via", "thread", "--json")
    assert (added.json()["id"], hub.device(name).via) == (hub.device(name).id, "thread")
    assert cells(hubctl("world", "show", name))[0][:2] == [name, "Yard"]
    assert hubctl("fault", "slow", name, "delay=2", "--json").json()["device"] == name
    hubctl("fault", "end")
    assert hubctl("world", "move", name, "").out == f"{name} is in no room\n"
    assert hubctl("world", "remove", name).status == 0
    assert name not in [each.name for each in hub.devices]


def test_faults_are_staged_listed_and_ended(hub, control, hubctl):
    staged = hubctl("fault", "Slow", "front door", "--seconds", "5m", "delay=3", "direction=to-hub")
    assert staged.out == "Staged fault 1: slow on Front door. It ends at 300.000 s.\n"
    hubctl("fault", "packet-loss", "share=0.5", "--count", 2)
    assert hubctl("fault", "offline", LAMP).out.endswith(" `hubctl fault end 3` ends it.\n")
    hubctl("fault", "offline", "Hall light")
    assert hub.faults[0].options == {"delay": 3, "direction": "to-hub"}
    assert (hub.faults[1].device, hub.faults[1].count) == (None, 2)
    assert cells(hubctl("fault"))[2] == ["3", "offline", LAMP, "when told", "0"]

    for arguments, left in [([1], [2, 3, 4]), (["offline", LAMP], [2, 4]), ([], [])]:
        assert hubctl("fault", "end", *arguments).out.startswith("Ended")
        assert [each["id"] for each in hubctl("fault", "--json").json()] == left
    assert hubctl("fault", "end", 1).out == "No such fault is active.\n"


def test_the_help_follows_the_table_of_faults(hubctl):
    listing = " ".join(hubctl("fault", "--help").out.split())
    for name, row in FAULTS.items():
        assert row.summary in listing
        text = hubctl("fault", name, "--help").out
        assert all(f"{each.name}=" in text and each.meaning in text for each in row.options)
        assert ("--count" in text) == bool(row.counts)


@pytest.mark.parametrize("key", [None, OTHER_KEY])
def test_env_and_clients_follow_a_rotated_key(stored_hub, hubctl, monkeypatch, key):
    monkeypatch.setenv("ALYT_LAN_NOISE_KEY", key or "")
    hub = stored_hub(clock="frozen", key=key)
    first = hub.key
    hub.fault("key-rotated", seconds=10)
    assert hubctl("env", "--json").json()["ALYT_LAN_NOISE_KEY"] == hub.key != first
    assert hubctl("call", "alyt.memory").status == 0
    hub.advance(11)
    assert hubctl("env", "--json").json().get("ALYT_LAN_NOISE_KEY") == (None if key else first)
    assert hubctl("call", "alyt.memory").status == 0


def test_the_clock_moves_and_the_hub_reboots(hub, control, hubctl):
    assert hubctl("clock", "advance", "250ms").out == "0.250 s, frozen\n"
    assert hubctl("clock", "jump", "1.5h", "--json").json() == {"now": 5400.25, "frozen": True}
    assert hubctl("clock", "unfreeze").out.endswith("running\n")
    hubctl("clock", "freeze")
    assert hubctl("clock", "--json").json() == {"now": hub.now, "frozen": True}
    epoch = hub.new_effect()["epoch"]
    hubctl("reboot")
    assert hub.new_effect()["epoch"] != epoch


def test_a_snapshot_restores_a_hub_and_starts_another(hub, control, hubctl, spawn, tmp_path):
    file = tmp_path / "lit lamp.snapshot"
    hub.device(LAMP).set("light", power=True)
    assert hubctl("snapshot", "save", file, "--json").json()["bytes"] == file.stat().st_size
    hub.device(LAMP).set("light", power=False)
    assert hubctl("snapshot", "restore", file).status == 0
    assert hub.device(LAMP).state["light"]["power"] is True

    other = spawn("run", "--temp", "--port", 0, "--json", "--exit-with-stdin", "--snapshot", file)
    state = json.loads(other.stdout.readline())["state"]
    power = hubctl("world", "--state", state, "--json").json()[0]["fields"][0]
    assert (power["truth"], power["belief"]) == (True, True)
    assert finish(other) == (0, "", "")


MISTAKES = [
    (["world", "set", LAMP, "light.powr=on"], "Did you mean 'light.power'"),
    (["world", "set", LAMP, "light.power"], "needs a value"),
    (["world", "set", LAMP, "light.power=maybe"], "true or false"),
    (["world", "set", LAMP, "light.brightness=NaN"], "number"),
    (["world", "set", LAMP, "light.brightness=1e999"], "number"),
    (["world", "wait", LAMP, "light.power=on", "--timeout", 2], "power"),
    (["world", "add", LAMP, "light"], LAMP),
    (["world", "add", "Porch"], "kind"),
    (["fault", "ofline"], "Did you mean 'offline'"),
    (["fault", "offline"], "needs a device"),
    (["fault", "offline", "front", "door"], "Quote"),
    (["fault", "slow", LAMP, "dely=1"], "Did you mean 'delay'"),
    (["fault", "slow", LAMP, "delay=long"], "number"),
    (["fault", "end", "ofline"], "Did you mean 'offline'"),
    (["clock", "advance", "soon"], "5m"),
    (["snapshot", "restore", "missing"], "missing"),
    (["snapshot", "restore", __file__], "snapshot"),
    (["snapshot", "save", "no/folder"], "no/folder"),
    (["trace", "--device", "Kitchen lump", "--output", "out"], LAMP),
    (["trace", "--output", "no/folder"], "no/folder"),
    (["run", "home.yaml", "--snapshot", "out"], "not both"),
]


def test_a_mistake_is_named(control, hubctl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hubemu_tools.cli._discard_output", lambda: None)
    for arguments, cause in MISTAKES:
        assert cause in hubctl(*arguments).complaint()
        assert not (tmp_path / "out").exists()


def test_a_gap_in_the_trace_is_told(hub, control, hubctl, tmp_path):
    while hub.trace.cursor <= KEPT:
        hub.advance(3600)
    dropped = hub.trace.cursor - KEPT
    outcome = hubctl("trace", "--output", tmp_path / "trace.jsonl")
    assert (outcome.out, f"{dropped} entries" in outcome.err) == ("", True)
    gap, *entries = lines((tmp_path / "trace.jsonl").read_text())
    assert gap == {"dropped": dropped, "after": 0}
    assert [each["number"] for each in entries] == list(range(dropped + 1, dropped + KEPT + 1))
    last = hubctl("trace", "--last", 2, "--json")
    assert (lines(last.out), last.err) == (entries[-2:], "")


def test_a_follower_and_a_wait_end_with_the_hub(hubctl, spawn):
    run = spawn("run", "--port", 0, "--json", "--exit-with-stdin")
    run.stdout.readline()
    hubctl("fault", "offline", LAMP)
    waiter = spawn("world", "wait", LAMP, "light.power=on", "--timeout", "1h")
    follower = spawn("trace", "--follow", "--layer", "fault", "--json")
    assert json.loads(follower.stdout.readline())["device"] == LAMP
    hubctl("fault", "rehomed")
    while "rehomed" not in json.loads(follower.stdout.readline())["text"]:
        pass
    assert finish(run) == (0, "", "")
    assert finish(follower)[::2] == (0, "hubctl: The hub has stopped.\n")
    assert "hub" in finish(waiter).complaint()
