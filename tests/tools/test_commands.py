"""The command line in general, and the commands that are a hub's clients."""

import json
import signal
import subprocess
import sys

import pytest

from hubemu import __version__
from hubemu_tools.adapter.links import LanLink
from hubemu_tools.cli import COMMANDS
from tests.support import big_home, write
from tests.tools.support import OTHER_KEY, LossyProxy, finish


@pytest.fixture
def hub(stored_hub):
    return stored_hub()


@pytest.fixture
def rewrite_replies(monkeypatch):
    """Makes the hub look like one with other firmware."""

    def rewrite(old, new):
        exchange = LanLink.exchange
        monkeypatch.setattr(LanLink, "exchange", lambda *args: exchange(*args).replace(old, new))

    return rewrite


def test_help_and_version(hubctl):
    assert hubctl("--version").out == f"hubctl {__version__}\n"
    assert hubctl().out == hubctl("--help").out
    for name in COMMANDS:
        assert f"\n  {name} " in hubctl("--help").out
        assert hubctl(name, "--help").out.startswith(f"Usage: hubctl {name}")


def test_a_command_imports_no_other():
    script = "import sys, hubemu_tools.cli, hubemu_tools.commands.run; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"rich", "zeroconf", "hubemu_tools.adapter", "hubemu_tools.bench"} & set(modules)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("devcies", "Did you mean 'devices'?"),
        ("help", "--help lists them all"),
        ("act", "DEVICE"),
        ("devices --port 0", "--port"),
        ("devices --state=", "no folder"),
        ("watch --interval nan", "--interval"),
        ("call alyt.read {", "not JSON"),
        ("call alyt.read []", "JSON object"),
        ("run --temp --state x", "not both"),
        ("mcp home.yaml", "--embedded"),
        ("mcp --embedded --port 1", "--embedded"),
        ("mcp --config emacs", "claude-desktop"),
        ("mcp --embedded nowhere.yaml --config codex", "nowhere.yaml"),
        ("watch", "hubctl run"),
        ("env", "hubctl run"),
    ],
)
def test_mistakes_get_one_line(hubctl, command, expected):
    assert expected in hubctl(*command.split()).complaint()


def test_state_may_come_before_or_after_the_command(hub_factory, hubctl, tmp_path):
    here, nowhere = tmp_path / "here", tmp_path / "nowhere"
    port = str(hub_factory(state=here).port)
    for args in (
        ["--state", here, "env"],
        ["env", "--state", here],
        ["--state", nowhere, "env", "--state", here],
    ):
        assert hubctl(*args, "--json").json()["HUBEMU_PORT"] == port


def test_the_default_folder_is_in_the_users_data_folder(hubctl, monkeypatch, tmp_path):
    monkeypatch.delenv("HUBEMU_STATE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert str(tmp_path) in hubctl("env").complaint()


@pytest.mark.parametrize("leftover", [OTHER_KEY, "junk"])
def test_a_stored_key_wins_over_a_leftover_one(hub, hubctl, monkeypatch, leftover):
    monkeypatch.setenv("ALYT_LAN_NOISE_KEY", leftover)
    assert hubctl("call", "alyt.memory").status == 0


def test_a_given_address_never_gets_the_folders_key(hub, hub_factory, hubctl, monkeypatch):
    other = hub_factory(key=hub.key)
    command = "call", "alyt.memory", "--host", other.host, "--port", other.port, "--json"
    assert "ALYT_LAN_NOISE_KEY" in hubctl(*command).complaint()
    monkeypatch.setenv("ALYT_LAN_NOISE_KEY", OTHER_KEY)
    assert "different LAN key" in hubctl(*command).complaint()
    monkeypatch.setenv("ALYT_LAN_NOISE_KEY", other.key)
    assert hubctl(*command).json()["epoch"] == other.new_effect()["epoch"]


@pytest.mark.parametrize(
    ("firmware", "tool"), [("current", "alyt_action"), ("legacy", "alyt.action")]
)
def test_call_makes_an_effect_id(stored_hub, hubctl, firmware, tool):
    hub = stored_hub(mcp=firmware)
    lamp = hub.device("Kitchen lamp")
    arguments = json.dumps({"deviceId": lamp.id, "write": write("light.power", True)})
    assert json.loads(hubctl("call", tool, arguments).out)["status"] == "admitted"
    hub.settle()
    assert lamp.state["light"]["power"] is True


def test_call_fails_on_a_refusal(hub, hubctl):
    assert "Did you mean 'alyt.read'?" in hubctl("call", "alyt.red").complaint()
    outcome = hubctl("call", "alyt.read", '{"deviceId": "x"}', "--json")
    assert "unknown_device" in outcome.complaint()
    assert json.loads(outcome.out)["error"] == "unknown_device"
    good = {"deviceId": hub.device("Hall light").id, "write": write("light.power", True)}
    actions = json.dumps({"actions": [good, good | {"deviceId": "x"}]})
    outcome = hubctl("call", "alyt.multi_action", actions)
    assert "1 of 2" in outcome.complaint()
    assert json.loads(outcome.out)["results"][0]["status"] == "admitted"


@pytest.mark.parametrize("command", ["call", "act"])
def test_a_lost_reply_reports_the_effect_id(hub, hubctl, monkeypatch, command):
    lamp = hub.device("Kitchen lamp")
    action = {"deviceId": lamp.id, "write": write("light.power", True)}
    args = {
        "call": ["alyt.action", json.dumps(action)],
        "act": [lamp.id, "light.power=on", "light.brightness=5"],
    }
    monkeypatch.setenv("ALYT_LAN_NOISE_KEY", hub.key)
    with LossyProxy(hub, lamp) as proxy:
        outcome = hubctl(command, *args[command], "--port", proxy.port)
    assert (outcome.status, proxy.connections, len(lamp.commands)) == (3, 1, 1)
    replay = json.dumps(action | {"effectId": outcome.complaint().split()[-1]})
    assert "effect_replayed" in hubctl("call", "alyt.action", replay).complaint()


def test_devices_reads_every_page(stored_hub, hubctl):
    hub = stored_hub(big_home(40))
    assert "nextOffset" in hub.call("alyt.enumerate")
    listed = hubctl("devices", "--json").json()
    assert {each["name"] for each in listed} == {device.name for device in hub.devices}
    assert all(each["fields"] for each in listed)


def test_the_devices_table(hub, hubctl):
    rows = [line.split() for line in hubctl("devices").out.splitlines()]
    assert ["Thermostat", "Living", "room", "thermostat.setpoint", "20.0", "°C", "known"] in rows
    hub.freeze()
    hub.reboot()
    assert "Kitchen light.power - unknown" in " ".join(hubctl("devices").out.split())


@pytest.mark.parametrize(
    "command",
    ["devices", "devices --json", "watch --seconds 0.01", "call alyt.enumerate", "act x y"],
)
def test_names_stay_text(stored_hub, hubctl, rewrite_replies, command):
    stored_hub({"devices": [{"name": "[red]:smile:[/] HERE", "kind": "light"}]})
    rewrite_replies(b"HERE", rb"\u001b[2J\u009b\u202e")
    outcome = hubctl(*command.split())
    assert r"[red]:smile:[/] \u001b[2J\u009b\u202e" in outcome.out + outcome.err


@pytest.mark.parametrize(
    ("device", "assignments", "expected"),
    [
        ("kitchen LAMP", "light.power=on light.brightness=40", {"power": True, "brightness": 40}),
        ("Kitchen lamp", "light.color=120,50", {"color": {"h": 120, "s": 50}}),
        ("Kitchen lamp", 'light.color={"h":240,"s":100}', {"color": {"h": 240, "s": 100}}),
        ("Front door", "lock.locked=false", {"locked": False}),
        ("Thermostat", "thermostat.setpoint=18.5 thermostat.mode=off", {"mode": "off"}),
        ("Living room blind", "cover.close", {"position": 0}),
    ],
)
def test_act(hub, hubctl, device, assignments, expected):
    assert "not completion" in hubctl("act", device, *assignments.split()).out
    hub.settle()
    state = hub.device(device).state[assignments.partition(".")[0]]
    assert {key: state[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("device", "assignments", "expected"),
    [
        ("kitchen lmap", "light.power=on", "Did you mean 'Kitchen lamp'?"),
        ("Kitchen lamp", "light.pwoer=on", "Did you mean 'light.power'?"),
        ("Kitchen lamp", "lock.locked=on", "has no lock.locked"),
        ("Kitchen lamp", "light.power", "needs a value"),
        ("Kitchen lamp", "light.power=on light.brightness=101", "0 to 100"),
        ("Kitchen lamp", "light.color=1,2,3", "invalid_argument"),
        ("Hall light", "light.power=on light.color=1,2", "has no light.color"),
        ("Living room blind", "cover.close=false", "no value"),
        ("Smoke alarm", "sensor.smoke.alarm=off", "no actions"),
    ],
)
def test_act_does_nothing_on_a_mistake(hub, hubctl, device, assignments, expected):
    assert expected in hubctl("act", device, *assignments.split()).complaint()
    hub.settle()
    assert not any(each.commands for each in hub.devices)


def test_act_does_not_choose_between_namesakes(hub, hubctl, rewrite_replies):
    rewrite_replies(b"Hall light", b"kitchen Lamp")
    hall = hub.device("Hall light")
    assert hall.id in hubctl("act", "Kitchen lamp", "light.power=on").complaint()
    (result,) = hubctl("act", hall.id, "light.power=on", "--json").json()["results"]
    assert (result["status"], result["physicalCompletion"]) == ("admitted", False)


def test_only_call_works_with_other_schemas(hub, hubctl, rewrite_replies):
    rewrite_replies(b'"additionalProperties":false', b'"additionalProperties":true')
    for command in ("devices", "watch", "act thermostat thermostat.mode=off"):
        assert "`hubctl check`" in hubctl(*command.split()).complaint()
    assert hubctl("call", "alyt_enumerate", '{"offset": 1}').status == 0
    assert "invalid_argument" in hubctl("call", "alyt_enumerate", '{"offset": "1"}').complaint()


def test_results_of_another_shape_are_refused(hub, hubctl, rewrite_replies):
    rewrite_replies(b'"fields":', b'"values":')
    assert "`hubctl check`" in hubctl("devices").complaint()


def test_watch_outlives_a_reboot_and_a_restart(hub, stored_hub, spawn):
    watcher = spawn("watch", "--json", "--interval", 0.02)

    def see_brightness(hub, brightness):
        hub.settle()
        hub.device("Hall light").set("light", brightness=brightness)
        wanted = {"name": "Hall light", "value": brightness, "epoch": hub.new_effect()["epoch"]}
        assert any(wanted.items() <= json.loads(line).items() for line in watcher.stdout)

    see_brightness(hub, 10)
    hub.reboot()
    see_brightness(hub, 20)
    hub.close()
    see_brightness(stored_hub(mcp="legacy"), 30)
    watcher.send_signal(signal.SIGINT)
    outcome = finish(watcher)
    assert (outcome.status, outcome.err.count("rebooted")) == (130, 2)
    assert all(line.startswith("hubctl: ") for line in outcome.err.splitlines())


@pytest.mark.parametrize("command", ["paths", "devices"])
def test_a_closed_pipe_ends_a_command_quietly(hub, spawn, command):
    process = spawn(command)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_exports_need_no_hub(hubctl):
    capabilities = json.loads(hubctl("paths").out)["capabilities"]
    assert capabilities[0]["fields"][0]["zigbee"]["cluster"] == 6
    assert hubctl("contract", "--json").json()["serviceName"] == "alyt_mcp"
