"""npm's esphome-client, which shares no code with aioesphomeapi, against the demo home.

It leaves out of a state each field that has its default: off, zero or idle.
"""

import time
from pathlib import Path

import pytest

from tests.interop import peers

pytestmark = [pytest.mark.interop, pytest.mark.hub(clock="frozen")]

SCRIPT = Path(__file__).with_name("node") / "ask_esphome_client.mjs"
LAMP = "light-kitchen_lamp"
PATIENCE_SECONDS = 10
WHITE_MODE, RGB_MODE = 11, 35
UNLOCK, LOCKED, UNLOCKED = 0, 1, 2
COOL, HEAT = 2, 3
ENTITIES = {
    "Kitchen lamp": "light",
    "Front door": "lock sensor",
    "Coffee maker": "switch sensor sensor sensor sensor",
    "Sink leak sensor": "binary_sensor sensor",
    "Hall light": "light",
    "Hall motion": "binary_sensor sensor sensor",
    "Smoke alarm": "binary_sensor sensor",
    "Living room blind": "cover",
    "Thermostat": "climate",
    "Bedroom climate": "sensor sensor sensor",
    "Bedroom window": "binary_sensor sensor",
    "Bedside button": "event sensor",
}


@pytest.fixture
def client(hub):
    library = peers.require(peers.NODE_MODULES / "esphome-client/dist/index.js")
    with peers.conversation(peers.NODE, SCRIPT, library) as ask:
        ask("connect", hub.host, hub.port, hub.key)
        stateful = {each["id"] for each in ask("entities") if each["type"] != "event"}
        wait_for(hub, lambda: set(ask("states")) >= stateful)
        yield ask
        assert ask("disconnect") == [], "the client logged warnings"


def wait_for(hub, condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
        hub.settle()


def shows(client, entity, wanted):
    state = client("states")[entity]
    return all(abs(state.get(name, 0) - value) < 1e-3 for name, value in wanted.items())


def test_each_device_is_listed_with_its_entities(client):
    entities = client("entities")
    listed = {
        device["name"]: " ".join(e["type"] for e in entities if e["deviceId"] == device["id"])
        for device in client("subDevices")
    }
    assert listed == ENTITIES
    by_id = {each["id"]: each for each in entities}
    assert by_id[LAMP]["supportedColorModes"] == [WHITE_MODE, RGB_MODE]
    assert by_id["sensor-bedroom_climate"]["unitOfMeasurement"] == "°C"
    assert by_id["binary_sensor-sink_leak_sensor"]["deviceClass"] == "moisture"


def test_the_first_states(client):
    assert shows(client, LAMP, {"state": False, "brightness": 1, "colorTemperature": 1e6 / 2700})
    assert shows(client, "lock-front_door", {"state": LOCKED})
    assert shows(client, "cover-living_room_blind", {"position": 1})
    assert shows(client, "climate-thermostat", {"mode": HEAT, "currentTemperature": 21})
    assert shows(client, "sensor-coffee_maker_voltage", {"state": 230})


@pytest.mark.parametrize(
    ("entity", "command", "physical", "reported"),
    [
        (LAMP, {"state": True}, {"power": True}, {"state": True}),
        (LAMP, {"brightness": 0.4}, {"brightness": 40}, {"brightness": 0.4}),
        (LAMP, {"colorTemperature": 250}, {"colorTemp": 4000}, {"colorTemperature": 250}),
        (
            LAMP,
            {"rgb": {"r": 0, "g": 0, "b": 1}},
            {"color": {"h": 240, "s": 100}},
            {"colorMode": RGB_MODE, "red": 0, "green": 0, "blue": 1},
        ),
        ("switch-coffee_maker", {"state": True}, {"power": True}, {"state": True}),
        ("lock-front_door", {"command": UNLOCK}, {"locked": False}, {"state": UNLOCKED}),
        ("cover-living_room_blind", {"position": 0.25}, {"position": 25}, {"position": 0.25}),
        ("climate-thermostat", {"mode": COOL}, {"mode": "cool"}, {"mode": COOL}),
        (
            "climate-thermostat",
            {"targetTemperature": 22.5},
            {"setpoint": 22.5},
            {"targetTemperature": 22.5},
        ),
    ],
)
def test_a_command_moves_the_device_and_its_state_comes_back(
    hub, client, entity, command, physical, reported
):
    device = hub.device(client("states")[entity]["entity"])
    assert not shows(client, entity, reported)
    client("command", entity, command)
    wait_for(hub, lambda: shows(client, entity, reported))
    assert [{each.key: each.value} for each in device.commands] == [physical]
    assert any(physical.items() <= values.items() for values in device.state.values())


def test_what_happens_in_the_house_arrives(hub, client):
    hub.device("Bedroom window").set("sensor.contact", open=True)
    hub.device("Bedroom climate").set("sensor.temperature", value=None)
    hub.device("Bedside button").set("button", gesture="double")
    wait_for(hub, lambda: shows(client, "binary_sensor-bedroom_window", {"state": True}))
    wait_for(hub, lambda: shows(client, "sensor-bedroom_climate", {"missingState": True}))
    wait_for(hub, lambda: client("events"))
    assert [(each["entity"], each["eventType"]) for each in client("events")] == [
        ("Bedside button", "double")
    ]
