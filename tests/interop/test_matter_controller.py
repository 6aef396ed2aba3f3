"""Our hub as the controller of matter.js devices, driven by hubctl and the vendor's adapter."""

import json
import subprocess
from contextlib import contextmanager
from random import Random

import pytest

from hubemu import Hub, MatterError, ToolError
from hubemu.matter.network.udp import UdpNetwork
from tests.interop.matter.agent import Agent, agent_on, values
from tests.interop.matter.nodes import eventually
from tests.support import Trouble
from tests.tools.support import HUBCTL, Outcome, start

pytestmark = [pytest.mark.interop, pytest.mark.timeout(300)]

ON_OFF, LEVEL, DOOR_LOCK, OPERATIONAL_CREDENTIALS = 0x0006, 0x0008, 0x0101, 0x003E
TOGGLE, ON_LEVEL, UNLOCK, LOCK_OPERATION, REMOVE_FABRIC = 0x02, 0x11, 0x01, 0x02, 0x0A
NEEDS_TIMED_INTERACTION = 0xC6
NO_DEVICES = {"devices": []}


@pytest.fixture
def hubctl(tmp_path):
    def run(*args, stdin=""):
        command = [*HUBCTL, "--state", tmp_path / "state", *args]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def running(tmp_path, matter_interface, attestation, hubctl):
    """Runs the hub, gives an agent on it, and ends with a power cut."""
    home = tmp_path / "home.yaml"
    home.write_text("devices: []")

    @contextmanager
    def run():
        matter = "--matter-interface", matter_interface, "--matter-root", attestation / "paa.der"
        with start("--state", tmp_path / "state", "run", home, "--json", *matter) as hub:
            ready = json.loads(hub.stdout.readline() or pytest.fail(hub.stderr.read().decode()))
            key = hubctl("env", "--json").json()["ALYT_LAN_NOISE_KEY"]
            with agent_on(ready["host"], key) as agent:
                yield agent

    return run


def test_a_light(running, hubctl, matter_js_device):
    light = matter_js_device("light")
    with running() as agent:
        [paired] = hubctl("matter", "pair", light.code, "--room", "Hall", "--json").json()
        assert (paired["name"], paired["roomName"]) == ("Test light", "Hall")
        lamp = paired["deviceId"]
        agent.wait_for(lamp, "light.power", False)
        for key, value in [
            ("light.color", {"h": 180, "s": 100}),
            ("light.colorTemp", 5000),
            ("light.brightness", 50),
            ("light.power", False),
        ]:
            agent.act(lamp, key, value)
            agent.wait_for(lamp, key, value)
        assert light.state("colorControl")["colorTemperatureMireds"] == 200
        assert light.state("levelControl")["currentLevel"] in (127, 128)

        watch = agent.start("subscribe", lamp, ON_OFF, 0)
        assert values(agent.collect(watch)) == [False]
        assert agent.matter("invoke", lamp, ON_OFF, TOGGLE, {})["outcome"] == "acknowledged"
        assert values(agent.collect(watch)) == [True]
        assert agent.call("alyt.matter", operation="cancel", **watch)["state"] == "cancelled"
        assert agent.matter("write", lamp, LEVEL, ON_LEVEL, 9)["state"] == "done"
        assert light.state("levelControl")["onLevel"] == 9
        assert values(agent.matter("read", lamp, LEVEL, ON_LEVEL)) == [9]
        with pytest.raises(ToolError, match="forbidden_path"):
            agent.start("invoke", lamp, OPERATIONAL_CREDENTIALS, REMOVE_FABRIC, {0: 1})

        assert len(light.fabrics()) == 1
        assert "Removed Test light" in hubctl("matter", "remove", "test light").out
        assert agent.devices() == {}


def test_a_lock_and_a_restart_of_either_side(running, hubctl, matter_js_device):
    lock = matter_js_device("lock")
    with running() as agent:
        [paired] = hubctl("matter", "pair", "-", "--name", "Door", "--json", stdin=lock.qr).json()
        door = paired["deviceId"]
        agent.wait_for(door, "lock.locked", True)
        [refusal] = agent.matter("invoke", door, DOOR_LOCK, UNLOCK, {})["reports"]
        assert refusal["status"] == NEEDS_TIMED_INTERACTION
        assert agent.matter("invoke", door, DOOR_LOCK, UNLOCK, {}, timedMs=5000)["state"] == "done"
        agent.wait_for(door, "lock.locked", False)
        [operation] = values(agent.matter("events", door, DOOR_LOCK, LOCK_OPERATION))
        assert operation[0] == 1

        lock.kill()
        lock.start()
        lock.set("doorLock", lockState=1)
        agent.wait_for(door, "lock.locked", True)
        agent.act(door, "lock.locked", False)
        agent.wait_for(door, "lock.locked", False)
        assert [each["name"] for each in lock.commands()] == ["DoorLock.UnlockDoor"]

    # While the hub is off, the lock also moves to another port.
    lock.kill()
    lock.start()
    lock.set("doorLock", lockState=2)
    with running() as agent:
        assert agent.devices()["Door"]["deviceId"] == door
        agent.wait_for(door, "lock.locked", False)
        agent.act(door, "lock.locked", True)
        agent.wait_for(door, "lock.locked", True)
        assert lock.state("doorLock")["lockState"] == 1


def test_a_bridge_whose_devices_come_and_go(running, hubctl, matter_js_device):
    bridge = matter_js_device("bridge", bridged={"Kettle": "plug", "Window": "contact"})
    with running() as agent:
        assert hubctl("matter", "pair", bridge.code, "--name", "Bridge").status == 0
        devices = agent.devices()
        assert {name: each["capabilities"] for name, each in devices.items()} == {
            "Bridge": [],
            "Kettle": ["switch"],
            "Window": ["sensor.contact"],
        }
        kettle = devices["Kettle"]["deviceId"]
        agent.act(kettle, "switch.power", True)
        agent.wait_for(kettle, "switch.power", True)
        assert values(agent.matter("read", kettle, ON_OFF, 0)) == [True]

        shed = bridge.add("Shed", "temperature")
        bridge.remove("Window")
        eventually(lambda: set(agent.devices()) == {"Bridge", "Kettle", "Shed"})
        sensor = agent.devices()["Shed"]["deviceId"]
        agent.wait_for(sensor, "sensor.temperature.value", 21)
        bridge.set("temperatureMeasurement", shed, measuredValue=-250)
        agent.wait_for(sensor, "sensor.temperature.value", -2.5)
        bridge.set("bridgedDeviceBasicInformation", shed, reachable=False)
        eventually(lambda: agent.known(sensor) == {})

        bridge.stop()
        eventually(lambda: agent.known(kettle) == {})
        bridge.start()
        eventually(lambda: agent.known(kettle))

    bridge.add("Porch", "light")
    with running() as agent:
        eventually(lambda: set(agent.devices()) == {"Bridge", "Kettle", "Shed", "Porch"})
        assert agent.devices()["Kettle"]["deviceId"] == kettle


def test_a_device_of_an_unknown_maker_is_refused_and_left_as_it_was(
    matter_interface, attestation, matter_js_device
):
    light = matter_js_device("light")
    with Hub(NO_DEVICES, matter_interface=matter_interface) as hub:
        with pytest.raises(MatterError, match="root"):
            hub.matter.pair(light.code)
        assert hub.call("alyt.enumerate")["total"] == 0
    assert light.fabrics() == []
    roots = attestation / "paa.der"
    with Hub(NO_DEVICES, matter_interface=matter_interface, matter_roots=roots) as hub:
        assert len(hub.matter.pair(light.code)) == 1


def test_no_command_runs_twice_on_a_bad_network(
    matter_interface, attestation, matter_js_device, monkeypatch
):
    trouble, open_port = Trouble(Random(1), share=0), UdpNetwork.open_port

    def open_bad_port(network, name, on_datagram, on_record):
        def hear(address, datagram):
            for each in trouble("in", datagram):
                on_datagram(address, each)

        port = open_port(network, name, hear, on_record)
        send = port.send
        port.send = lambda address, data: [send(address, each) for each in trouble("out", data)]
        return port

    monkeypatch.setattr(UdpNetwork, "open_port", open_bad_port)
    light = matter_js_device("light")
    roots = attestation / "paa.der"
    with Hub(NO_DEVICES, matter_interface=matter_interface, matter_roots=roots) as hub:
        [paired] = hub.matter.pair(light.code)
        agent, trouble.share, acknowledged = Agent(hub.exchange), 0.2, set()
        for level in range(1, 41):
            fields = {0: level, 1: 0, 2: 1, 3: 1}
            if agent.matter("invoke", paired["deviceId"], LEVEL, 0, fields)["state"] == "done":
                acknowledged.add(level)
    carried_out = [each["fields"]["level"] for each in light.commands()]
    assert carried_out == sorted(set(carried_out))
    assert acknowledged <= set(carried_out)
    assert len(acknowledged) > 20
    assert set(trouble.counts) == {"lost", "repeated", "held back"}
