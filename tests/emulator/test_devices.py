"""Every kind of device, from the tool call to the body and back."""

import pytest

from hubemu import HomeError
from tests.support import EVERY_KIND, act, belief, fields, freshness, truth

pytestmark = pytest.mark.hub(EVERY_KIND, clock="frozen")


@pytest.mark.parametrize("ezsp_version", [13, 14])
def test_every_kind_pairs_and_the_hub_believes_the_truth(hub_factory, ezsp_version):
    hub = hub_factory(ezsp_version=ezsp_version)
    assert len(hub.devices) == 15
    for device in hub.devices:
        assert belief(hub, device) == truth(device)
        assert freshness(hub, device) == {"known"}
        assert device.commands == []


@pytest.mark.parametrize(
    ("kind", "name", "values"),
    [
        ("light", "light.power", [True, False]),
        ("light", "light.brightness", range(101)),
        ("color-light", "light.colorTemp", [2000, 2700, 3000, 4000, 5000, 6500]),
        ("color-light", "light.color", [{"h": h, "s": h % 101} for h in range(0, 361, 3)]),
        ("switch", "switch.power", [True, False]),
        ("plug", "switch.power", [True, False]),
        ("cover", "cover.position", [100, 33, 0]),
        ("lock", "lock.locked", [False, True]),
        ("thermostat", "thermostat.setpoint", [5, 21.5, 19.99, 35]),
        ("thermostat", "thermostat.mode", ["auto", "cool", "off", "heat"]),
        ("fan", "fan.power", [True, False]),
        ("fan", "fan.speed", [1, 33, 100, 0]),
    ],
)
def test_what_is_set_is_carried_out_and_reported_exactly(hub, kind, name, values):
    device = hub.device(kind)
    for value in values:
        act(hub, device, name, value)
        hub.settle()
        assert truth(device)[name] == belief(hub, device)[name] == value
    assert [each.value for each in device.commands] == list(values)


@pytest.mark.parametrize(
    ("kind", "name", "values"),
    [
        ("contact", "sensor.contact.open", [True, False]),
        ("motion", "sensor.motion.detected", [True, False]),
        ("motion", "sensor.illuminance.lux", [0, 1, 999, 1_000_000, None]),
        ("climate", "sensor.temperature.value", [-273, 0, 21.37, 327, None]),
        ("climate", "sensor.humidity.value", [0, 55.5, 100, None]),
        ("leak", "sensor.leak.wet", [True, False]),
        ("smoke", "sensor.smoke.alarm", [True, False]),
        ("smoke", "battery.level", [0, 7, 100, None]),
        ("air-quality", "sensor.air_quality.co2", [0, 1234, 1_000_000, None]),
        ("air-quality", "sensor.air_quality.pm25", [0, 12.3, 10_000, None]),
        ("button", "button.gesture", ["single", "double", "triple", "long", "hold"]),
        ("thermostat", "thermostat.temperature", [17.25, None]),
        ("plug", "energy.power", [0.1, 3276]),
        ("plug", "energy.voltage", [80, 300]),
        ("plug", "energy.total", [12.345, 1e9]),
        ("cover", "cover.position", [70]),
        ("cover", "cover.calibrated", [False]),
        ("lock", "lock.locked", [False]),
    ],
)
def test_what_happens_in_the_house_is_reported(hub, kind, name, values):
    device = hub.device(kind)
    capability, _, key = name.rpartition(".")
    for value in values:
        device.set(capability, **{key: value})
        assert truth(device)[name] == value
        hub.settle()
        assert belief(hub, device)[name] == value
    assert device.commands == []


def test_a_level_switches_on_and_level_zero_switches_off(hub):
    light = hub.device("light")
    for level, power in ((40, True), (0, False)):
        act(hub, light, "light.brightness", level)
        hub.settle()
        assert belief(hub, light)["light.power"] is power


def test_a_cover_takes_time_and_stops_where_it_is(hub):
    cover = hub.device("cover")
    act(hub, cover, "cover.open")
    hub.advance(10.5)
    assert cover.state["cover"] == {"position": 52, "moving": True, "calibrated": True}
    assert belief(hub, cover)["cover.position"] == 50
    assert belief(hub, cover)["cover.moving"] is True
    act(hub, cover, "cover.stop")
    hub.settle()
    assert belief(hub, cover) == truth(cover)
    assert cover.state["cover"] == {"position": 52, "moving": False, "calibrated": True}
    act(hub, cover, "cover.close")
    hub.advance(1)
    hub.jump(60)
    hub.settle()
    assert belief(hub, cover)["cover.position"] == 0
    assert [each.key for each in cover.commands] == ["open", "stop", "close"]


def test_a_lock_has_its_command_before_its_bolt_has_moved(hub):
    lock = hub.device("lock")
    hub.advance(10)
    act(hub, lock, "lock.locked", False)
    hub.advance(1.1)
    assert (len(lock.commands), lock.state["lock"]["locked"]) == (1, True)
    hub.settle()
    assert lock.state["lock"]["locked"] is False


def test_a_plug_meters_while_it_is_on(hub):
    plug = hub.device("plug")
    plug.set("energy", power=2300)
    plug.set("switch", power=True)
    hub.advance(1800)
    assert plug.state["energy"]["current"] == 10
    act(hub, plug, "switch.power", False)
    hub.advance(1800)
    assert belief(hub, plug)["energy.total"] == 1.15
    assert belief(hub, plug)["energy.power"] == 0


def test_a_plug_that_is_off_draws_nothing_whatever_the_order_of_its_state(hub_factory):
    off, load = {"switch": {"power": False}}, {"energy": {"power": 500}}
    states = {"a": off | load, "b": load | off, "c": load}
    home = {"devices": [{"name": name, "kind": "plug", "state": states[name]} for name in states]}
    plugs = hub_factory(home).devices
    assert [(truth(each)["switch.power"], truth(each)["energy.power"]) for each in plugs] == [
        (False, 0),
        (False, 0),
        (True, 500),
    ]
    plugs[0].set("switch", power=True)
    assert plugs[0].state["energy"]["power"] == 500


def test_a_jump_loses_no_action_in_flight(hub):
    act(hub, hub.device("lock"), "lock.locked", False)
    hub.jump(86400)
    assert (hub.now, hub.device("lock").state["lock"]["locked"]) == (86400, False)


def test_a_battery_device_hears_only_when_it_wakes(hub):
    hub.advance(20)
    waits = {}
    for kind in ("air-quality", "climate"):
        device, started = hub.device(kind), hub.now
        fields(hub, device, refresh=True)
        hub.settle()
        waits[kind] = hub.now - started
        assert all(row["ageMs"] < 500 for row in fields(hub, device).values())
    assert waits["air-quality"] < 0.1 < 1 < waits["climate"] < 8


@pytest.mark.parametrize(
    ("capability", "values", "message"),
    [
        ("lihgt", {"power": True}, "Did you mean 'light'"),
        ("light", {"power": True, "brigthness": 1}, "Did you mean 'brightness'"),
        ("light", {"power": True, "brightness": 101}, "from 0 to 100, not 101"),
        ("light", {"brightness": float("nan")}, "from 0 to 100, not nan"),
        ("light", {"power": 1}, "true or false"),
        ("light", {"power": None}, "true or false"),
        ("light", {"color": (1, 2)}, "has the form"),
    ],
)
def test_a_wrong_change_is_explained_and_changes_nothing(hub, capability, values, message):
    lamp = hub.device("color-light")
    before = lamp.state
    with pytest.raises(HomeError, match=message):
        lamp.set(capability, **values)
    assert lamp.state == before
