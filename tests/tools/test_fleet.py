import json
import resource
import signal
from pathlib import Path

import psutil
import pytest

from hubemu import Hub, HubError
from hubemu_tools.fleet import Fleet
from hubemu_tools.lan_client import LanClient
from tests.emulator.test_provenance import HOME as MIXED_HOME
from tests.emulator.test_provenance import REAL, quiet_network, secrets, stored  # noqa: F401
from tests.emulator.zigbee_host.conftest import _own_binding_keys, _short_waits  # noqa: F401
from tests.emulator.zigbee_host.rig import rig_of
from tests.tools.support import OTHER_KEY, finish

ANYWHERE = {"host": "127.0.0.1", "port": 0}
LAMP = {"version": 1, "devices": [{"name": "Lamp", "kind": "light"}]}


def ready(process):
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return json.loads(line)["hubs"]


def booted(folder, size, **settings):
    fleet = Fleet(folder, size, ANYWHERE | {"home": LAMP} | settings)
    assert list(fleet.boot()) == list(range(1, size + 1))
    return fleet


@pytest.fixture(autouse=True)
def _leave_the_collector_alone(monkeypatch):
    monkeypatch.setattr("hubemu_tools.fleet.gc.collect", lambda: None)
    monkeypatch.setattr("hubemu_tools.fleet.gc.freeze", lambda: None)


def test_each_hub_is_its_own_and_stays_so(spawn, hubctl, tmp_path, monkeypatch):
    monkeypatch.setenv("ALYT_LAN_NOISE_KEY", OTHER_KEY)
    fleet = spawn("run", "--hubs", 3, "--port", 0, "--json")
    hubs = ready(fleet)
    assert [hub["state"] for hub in hubs] == [str(tmp_path / "state" / n) for n in "123"]
    exports = [hubctl("env", "--json", "--state", hub["state"]).json() for hub in hubs]
    keys = [each["ALYT_LAN_NOISE_KEY"] for each in exports]
    assert len({OTHER_KEY, *keys}) == 4
    for field in ("name", "port", "url", "serial"):
        assert len({hub[field] for hub in hubs}) == 3
    with pytest.raises(HubError):
        LanClient(hubs[0]["host"], hubs[0]["port"], keys[1])

    def on(number, *command):
        return hubctl("--state", tmp_path / "state" / str(number), *command, "--json").json()

    def lamps(size):
        found = [on(n + 1, "world", "show", "Kitchen lamp") for n in range(size)]
        return [each[0]["state"]["light"]["power"] for each in found]

    on(2, "fault", "reply-lost")
    assert [len(on(number, "fault")) for number in (1, 2, 3)] == [0, 1, 0]
    on(1, "world", "set", "Kitchen lamp", "light.power=on")
    assert on(3, "devices")
    assert lamps(3) == [True, False, False]
    fleet.send_signal(signal.SIGINT)
    status, _, complaints = finish(fleet)
    assert (status, complaints.count("\n"), "is not used" in complaints) == (0, 1, True)

    again = ready(spawn("run", "--hubs", 5, "--port", 0, "--json"))
    assert [hub["name"] for hub in again[:3]] == [hub["name"] for hub in hubs]
    assert [on(number, "env")["ALYT_LAN_NOISE_KEY"] for number in (1, 2, 3)] == keys
    assert lamps(5) == [True, False, False, False, False]


def test_a_fleet_past_the_soft_limit_of_files_has_few_threads(spawn, hubctl, tmp_path):
    def lower_the_limit():
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard))

    (tmp_path / "home.yaml").write_text(json.dumps(LAMP))
    options = "--temp", "--port", 0, "--json", "--exit-with-stdin"
    fleet = spawn("run", tmp_path / "home.yaml", "--hubs", 30, *options, preexec_fn=lower_the_limit)
    hubs = ready(fleet)
    for hub in hubs:
        assert hubctl("--state", hub["state"], "clock").status == 0
    assert psutil.Process(fleet.pid).num_threads() < 8
    assert finish(fleet) == (0, "", "")
    assert not Path(hubs[0]["state"]).parent.exists()


def test_the_ready_line_leads_to_a_hub(spawn, tmp_path):
    fleet = spawn("run", "--hubs", 2, "--port", 0)
    assert fleet.stdout.readline().startswith(b"ready: 2 hubs at 127.0.0.1:")
    fleet.stdout.readline()
    assert fleet.stdout.readline().endswith(f"--state {tmp_path}/state/2 devices\n".encode())


def test_seeds_count_up_and_auto_shares_the_port(tmp_path):
    with booted(tmp_path, 3, seed=7, host="auto", port=16053) as fleet:
        hubs = list(fleet.hubs.values())
        assert [(hub.seed, hub.port) for hub in hubs] == [(7, 16053), (8, 16053), (9, 16053)]
        assert len({hub.host for hub in hubs}) == len({h.new_effect()["epoch"] for h in hubs}) == 3


def test_ports_count_up_and_a_taken_one_frees_the_rest(tmp_path):
    with Hub(LAMP, host="auto", port=16055) as taken:
        fleet = Fleet(tmp_path, 4, {"home": LAMP, "host": taken.host, "port": 16053})
        with pytest.raises(HubError, match=r"Hub 3: .*:16055: the port is in use"), fleet:
            list(fleet.boot())
        Hub(state=tmp_path / "2", host=taken.host, port=16054).close()


def test_all_start_from_a_snapshot(tmp_path):
    with Hub(LAMP) as hub:
        hub.device("Lamp").set("light", power=True)
        hub.snapshot().save(tmp_path / "lit")
    with Fleet(tmp_path / "fleet", 2, ANYWHERE | {"snapshot": tmp_path / "lit"}) as fleet:
        list(fleet.boot())
        lamps = [hub.device("Lamp") for hub in fleet.hubs.values()]
        assert [lamp.state["light"]["power"] for lamp in lamps] == [True, True]


@pytest.mark.usefixtures("quiet_network", "_own_binding_keys", "_short_waits")
def test_the_keys_that_hubs_share_reach_no_real_network_or_radio(tmp_path):
    def zigbee_key(owner):
        return owner._world.mg24.nvm["network"]["network_key"]

    with booted(tmp_path / "fleet", 2, home=MIXED_HOME) as fleet:
        [shared_zigbee] = {zigbee_key(hub) for hub in fleet.hubs.values()}
    [shared] = {frozenset(secrets(stored(folder)["world"])) for folder in fleet.hubs}
    keys = [*shared, shared_zigbee]
    for folder in fleet.hubs:
        with rig_of(LAMP, seed=1, hub_options={"state": folder}) as rig:
            keys.append(zigbee_key(rig.radio))
        Hub(state=folder, **REAL).close()
        keys += secrets(stored(folder)["world"])
    assert len(set(keys)) == len(keys) == 3 * (6 + 1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--hubs 0", "--hubs"),
        ("--hubs 5001", "5000"),
        ("--hubs 2 --radio /nowhere", "--radio or --hubs"),
        ("--hubs 2 --serial tcp://:0", "--serial or --hubs"),
        ("--hubs 2 --matter-interface nowhere", "--matter-interface or --hubs"),
    ],
)
def test_options_that_cannot_be_shared(hubctl, options, expected):
    assert expected in hubctl("run", *options.split()).complaint()


def test_limits_are_refused_before_anything_is_made(tmp_path, monkeypatch):
    with pytest.raises(HubError, match="past 65535"):
        Fleet(tmp_path / "fleet", 3, ANYWHERE | {"port": 65534})
    with pytest.raises(HubError, match="At most 32 hubs can be announced"):
        Fleet(tmp_path / "fleet", 33, ANYWHERE | {"advertise": "127.0.0.1"})
    monkeypatch.setattr(resource, "getrlimit", lambda _: (256, 256))
    monkeypatch.setattr(resource, "setrlimit", lambda *_: None)
    with pytest.raises(HubError, match="1000 hubs need 5100 open files, and the limit is 256"):
        Fleet(tmp_path / "fleet", 1000, ANYWHERE)
    assert not list(tmp_path.iterdir())


def test_a_folder_that_is_not_a_fleets_is_left_alone(tmp_path):
    Hub(LAMP, state=tmp_path / "one").close()
    with pytest.raises(HubError, match="holds a single hub"):
        booted(tmp_path / "one", 2)
    with pytest.raises(HubError, match="holds other files"):
        booted(tmp_path, 2)
