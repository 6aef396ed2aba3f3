"""What a device is given either takes effect or is refused."""

import pytest

from hubemu import HomeError, Hub, HubError
from hubemu.clock import SECOND
from hubemu.home.description import load_home
from hubemu.matter.devices.blueprint import AGGREGATOR
from tests.support import write

from .bench import Bench


def home(**keys):
    return {"devices": [{"name": "Device", **keys}]}


@pytest.mark.parametrize("side", ["Heat", "Cool"])
def test_setpoint_limits_keep_their_order_and_take_the_setpoint_along(side):
    lowest, highest = f"Min{side}SetpointLimit", f"Max{side}SetpointLimit"
    bench = Bench(matter_type="Thermostat", elements=[lowest, highest])
    assert bench.write("Thermostat", highest, 3000) == "SUCCESS"
    assert bench.commands == []
    assert bench.write("Thermostat", lowest, 2500) == "SUCCESS"
    assert bench.body.state["thermostat"]["setpoint"] == 25
    for attribute, value in ((highest, 1000), (lowest, 3100), (lowest, 400), (highest, 3600)):
        assert bench.write("Thermostat", attribute, value) == "CONSTRAINT_ERROR"
    assert bench.read("Thermostat", lowest, highest) == [2500, 3000]


def test_a_cover_refuses_the_modes_that_it_would_not_enter():
    bench = Bench(kind="cover")
    for reversed_calibrating_or_in_maintenance in (1, 2, 4):
        status = bench.write("WindowCovering", "Mode", reversed_calibrating_or_in_maintenance)
        assert (status, bench.read("WindowCovering", "Mode")) == ("FAILURE", 0)
    assert bench.write("WindowCovering", "Mode", 8) == "SUCCESS"
    assert bench.read("WindowCovering", "Mode") == 8


def test_identifying_counts_down_whoever_began_it():
    bench = Bench(matter_type="On/Off Light", attributes={"Identify": {"IdentifyTime": 30}})
    bench.clock.run_until(10 * SECOND)
    assert bench.matter.get("Identify", "IdentifyTime") == 20
    bench.matter.set("Identify", "IdentifyTime", 5)
    bench.clock.run_until(12 * SECOND)
    assert bench.matter.get("Identify", "IdentifyTime") == 3


def test_a_handler_that_would_never_run_is_refused():
    async def waits(fields):
        pass

    def yields(fields):
        yield

    bench = Bench(kind="switch")
    for handler in (waits, yields):
        bench.matter.handle("OnOff", "On", lambda fields, handler=handler: handler(fields))
        with pytest.raises(HubError, match="plain function"):
            bench.invoke("OnOff", "On")
        assert bench.matter.invocations[-1].status == "FAILURE"
        bench.clock.settle(60 * SECOND)


@pytest.mark.parametrize("wrong", [[], {}, True, 2.0, b"x"])
def test_endpoints_and_names_of_the_wrong_type_are_refused(wrong):
    bridge = Bench(matter_type=AGGREGATOR).matter
    assert bridge.add_endpoint("On/Off Light") == 2
    for mistake in (
        lambda: bridge.get("Descriptor", "PartsList", endpoint=wrong),
        lambda: bridge.remove_endpoint(wrong),
        lambda: bridge.add_endpoint("On/Off Light", wrong),
    ):
        with pytest.raises(HomeError):
            mistake()
    assert list(bridge.endpoints) == [0, 1, 2]


def test_a_descriptor_list_is_refused_before_anything_is_built():
    attributes = {"Descriptor": {"PartsList": [3]}}
    with pytest.raises(HomeError, match=r"\['Descriptor'\]: PartsList follows from"):
        load_home(home(matter_type="Fan", attributes=attributes))
    bridge = Bench(matter_type=AGGREGATOR).matter
    with pytest.raises(HomeError):
        bridge.add_endpoint("Fan", attributes=attributes)
    assert list(bridge.endpoints) == [0, 1]


def test_starting_values_that_contradict_each_other_are_refused():
    setpoints = {"OccupiedCoolingSetpoint": 2600, "OccupiedHeatingSetpoint": 1800}
    with pytest.raises(HomeError, match=r"disagree about thermostat\.setpoint"):
        load_home(home(matter_type="Thermostat", attributes={"Thermostat": setpoints}))
    lit = {"matter_type": "On/Off Light", "attributes": {"OnOff": {"OnOff": True}}}
    with pytest.raises(HomeError, match=r"disagree about light\.power"):
        load_home(home(**lit, state={"light": {"power": False}}))
    load_home(home(**lit, state={"light": {"power": True}}))
    fan = {"FanControl": {"FanMode": "Medium", "PercentSetting": 50}}
    assert Bench(matter_type="Fan", attributes=fan).body.state["fan"]["speed"] == 50
    color = {"ColorControl": {"CurrentHue": 127, "CurrentSaturation": 254}}
    light = Bench(matter_type="Extended Color Light", attributes=color).body.state["light"]
    assert light["color"] == {"h": 180, "s": 100}


def test_a_bridged_bolt_finishes_its_turn_after_a_power_cycle(tmp_path):
    with Hub(home(matter_type=AGGREGATOR), state=tmp_path, clock="frozen") as hub:
        hub.devices[0].matter.add_endpoint("Door Lock")
        hub.settle()
        lock = hub.call("alyt.enumerate")["devices"][-1]["deviceId"]
        unlock = write("lock.locked", False)
        hub.call("alyt.action", deviceId=lock, write=unlock, **hub.new_effect())
        hub.advance(0.5)
        assert hub.devices[0].matter.invocations[-1].status == "SUCCESS"
    with Hub(state=tmp_path, clock="frozen") as hub:
        assert hub.call("alyt.read", deviceId=lock)["fields"][0]["value"] is False
