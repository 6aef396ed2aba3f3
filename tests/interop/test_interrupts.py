"""The long-running commands that the quick sweep leaves out."""

import sys

import pytest

from hubemu import Hub, ServedRadio
from hubemu_tools.control.server import serving
from hubemu_tools.gateway.first_setup import write_first_setup
from hubemu_tools.gateway.gateway import DATABASE, open_store
from hubemu_tools.gateway.voice_client import ACCESS_FILE
from tests.tools.test_interrupts import RUN, STEPS, sweep

pytestmark = [pytest.mark.interop, pytest.mark.timeout(60 + 10 * STEPS)]


@pytest.fixture(autouse=True)
def _private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBEMU_STATE", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("ALYT_LAN_NOISE_KEY", raising=False)


@pytest.mark.parametrize(
    "command",
    [
        "run --temp --port 0 --exit-with-stdin",
        "cpc serve --exit-with-stdin",
        "bench --quick --only first-hub",
    ],
)
def test_commands_on_their_own(command, tmp_path):
    sweep(command.split(), tmp_path, 2 * STEPS)


@pytest.mark.parametrize(
    "command",
    [
        "watch --seconds 0.2",
        "monitor --seconds 0.2",
        "mcp",
        "check",
        "devices",
        "cloud --exit-with-stdin",
        "dashboard --no-browser",
    ],
)
def test_clients_of_a_hub(command, tmp_path):
    with Hub(state=tmp_path / "state") as hub, serving(hub, tmp_path / "state"):
        assert hub.serial_port.name
        sweep(command.split(), tmp_path, 2 * STEPS)
    assert not (tmp_path / "state/cloud.json").exists()


def test_a_gateway(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CC_MCP_API_KEY", "k" * 64)
    write_first_setup(tmp_path / "config")
    with Hub(state=tmp_path / "state"):
        sweep(["gateway", "--listen", "0", "--exit-with-stdin"], tmp_path, 2 * STEPS)
    data = tmp_path / "config/gateway-data"
    assert not (data / ACCESS_FILE).exists()
    with open_store(data):
        assert (data / DATABASE).exists()


def test_a_hub_on_a_radio(tmp_path):
    with ServedRadio() as radio:
        Hub(state=tmp_path / "state", radio=radio.port, radio_channel=15).close()
        network = dict(radio._world.mg24.nvm["network"])
        sweep([*RUN.split(), "--radio", radio.port], tmp_path, 2 * STEPS)
        Hub(state=tmp_path / "state", radio=radio.port).close()
        assert radio._world.mg24.nvm["network"]["network_key"] == network["network_key"]


@pytest.mark.parametrize("command", ["probe", "bridge --quiet --exit-with-stdin"])
def test_clients_of_a_radio(command, tmp_path):
    with ServedRadio() as radio:
        sweep(["cpc", *command.split(), radio.port], tmp_path, 2 * STEPS)


def test_a_scenario_and_its_agent(tmp_path):
    agent = [sys.executable, "-c", "import subprocess; subprocess.Popen(['sleep', '100'])"]
    sweep(["scenario", "hard-questions", "--", *agent], tmp_path, 2 * STEPS)
