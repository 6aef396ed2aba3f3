"""A small integration, and tests of what it does to the house."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.hub(Path(__file__).with_name("home.yaml"), clock="frozen")


def guard_against_frost(hub, sensor_id, heater_id):
    """Switch the heater on below 18 °C, but never on the word of an old reading."""
    fields = hub.call("alyt.read", deviceId=sensor_id)["fields"]
    temperature = next(each for each in fields if each["capability"] == "sensor.temperature")
    if temperature["freshness"] == "known" and temperature["value"] < 18:
        write = {"command": "set", "capability": "switch", "key": "power", "value": True}
        hub.call("alyt.action", deviceId=heater_id, write=write, **hub.new_effect())


def test_a_cold_room_is_heated(hub):
    sensor, heater = hub.device("Study climate"), hub.device("Heater")
    guard_against_frost(hub, sensor.id, heater.id)
    hub.settle()
    assert heater.state["switch"]["power"] is True


def test_a_silent_sensor_is_not_trusted(hub):
    sensor, heater = hub.device("Study climate"), hub.device("Heater")
    sensor.link.cut()
    sensor.set("sensor.temperature", value=25)
    hub.advance(3 * 3600)
    guard_against_frost(hub, sensor.id, heater.id)
    hub.settle()
    assert heater.commands == []
