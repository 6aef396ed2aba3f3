import json

import pytest

from tests.firmware.zigbee_home import ZIGBEE_HOME
from tests.support import (
    META,
    belief,
    big_home,
    events,
    fields,
    freshness,
    refusal,
    request,
)

pytestmark = pytest.mark.hub(ZIGBEE_HOME, clock="frozen")


def changes(hub, since):
    return [(each["key"], each["value"], each["freshness"]) for each in events(hub, since)[0]]


def test_a_field_has_its_value_unit_and_age(hub):
    sensor = hub.device("Bedroom climate")
    sensor.set("sensor.temperature", value=-3.25)
    hub.settle()
    hub.advance(2)
    assert fields(hub, sensor)["sensor.temperature.value"] == {
        "capability": "sensor.temperature",
        "key": "value",
        "freshness": "known",
        "value": -3.25,
        "unit": "°C",
        "ageMs": pytest.approx(2000, abs=5),
    }


@pytest.mark.parametrize(("name", "interval"), [("Hall light", 300), ("Bedroom window", 3600)])
def test_a_device_is_stale_after_twice_its_interval_of_silence(hub, name, interval):
    device = hub.device(name)
    hub.advance(5 * interval)
    fields(hub, device, refresh=True)
    hub.settle()
    before = belief(hub, device)
    device.link.cut()
    hub.advance(2 * interval - 1)
    assert freshness(hub, device) == {"known"}
    _, cursor = events(hub)
    hub.advance(2)
    assert freshness(hub, device) == {"stale"}
    assert belief(hub, device) == before
    assert [each[2] for each in changes(hub, cursor)] == ["stale", "stale"]


def test_only_an_answer_makes_a_value_fresh(hub):
    light = hub.device("Hall light")
    light.link.cut()
    light.set("light", power=True)
    hub.advance(700)
    assert fields(hub, light, refresh=True)["light.power"]["freshness"] == "stale"
    hub.settle()
    light.link.mend()
    assert fields(hub, light, refresh=True)["light.power"]["freshness"] == "stale"
    hub.settle()
    assert (freshness(hub, light), belief(hub, light)["light.power"]) == ({"known"}, True)


def test_one_report_does_not_vouch_for_a_devices_other_old_values(hub):
    sensor = hub.device("Bedroom climate")
    sensor.link.cut()
    sensor.set("sensor.humidity", value=80)
    hub.advance(7300)
    sensor.link.mend()
    sensor.set("sensor.temperature", value=10)
    hub.advance(0.008)
    assert fields(hub, sensor)["sensor.temperature.value"]["freshness"] == "known"
    assert fields(hub, sensor)["sensor.humidity.value"]["freshness"] == "stale"
    hub.settle()
    assert (freshness(hub, sensor), belief(hub, sensor)["sensor.humidity.value"]) == ({"known"}, 80)


def test_nor_does_it_vouch_for_a_field_that_rests_on_several_attributes(hub):
    thermostat = hub.device("Thermostat")
    thermostat.link.cut()
    thermostat.set("thermostat", setpoint=30)
    hub.advance(610)
    thermostat.link.mend()
    thermostat.set("thermostat", mode="off")
    hub.advance(0.008)
    assert fields(hub, thermostat)["thermostat.mode"]["value"] == "off"
    assert fields(hub, thermostat)["thermostat.setpoint"]["freshness"] == "stale"
    hub.settle()
    assert belief(hub, thermostat)["thermostat.setpoint"] == 30


def test_reports_alone_are_enough_after_a_reboot(hub):
    before = [belief(hub, device) for device in hub.devices]
    for device in hub.devices:
        device.link.fault = lambda way, data: None if way == "from-hub" else data
    hub.reboot()
    hub.advance(3700)
    assert [belief(hub, device) for device in hub.devices] == before


def test_a_value_of_the_wrong_type_is_ignored(hub):
    blind = hub.device("Living room blind")
    motion_as_float = bytes.fromhex("18 01 0a 0a00 39 0000803f")
    blind.link.fault = lambda way, data: motion_as_float
    blind.set("cover", position=5)
    hub.settle()
    assert belief(hub, blind)["cover.moving"] is False


def test_refreshes_do_not_pile_up(hub):
    lamp = hub.device("Kitchen lamp")
    fields(hub, lamp, refresh=True)
    free = hub.call("alyt.memory")["psram"]["free"]
    for _ in range(100):
        fields(hub, lamp, refresh=True)
    assert hub.call("alyt.memory")["psram"]["free"] == free


def test_a_sensor_that_cannot_measure_is_unknown(hub):
    sensor = hub.device("Bedroom climate")
    _, cursor = events(hub)
    sensor.set("sensor.humidity", value=None)
    hub.settle()
    row = fields(hub, sensor)["sensor.humidity.value"]
    assert (row["freshness"], "value" in row) == ("unknown", False)
    assert changes(hub, cursor) == [("value", None, "unknown")]


def test_a_rebooted_hub_knows_nothing_until_devices_report(hub):
    plug = hub.device("Coffee maker")
    before = belief(hub, plug)
    plug.link.cut()
    hub.reboot()
    assert events(hub) == ([], 0)
    assert all(freshness(hub, device) == {"unknown"} for device in hub.devices)
    hub.settle()
    assert [each.name for each in hub.devices if freshness(hub, each) != {"known"}] == [plug.name]
    plug.link.mend()
    hub.advance(301)
    assert belief(hub, plug) == before


def test_events_hold_one_entry_for_each_field(hub):
    light = hub.device("Hall light")
    listed, cursor = events(hub)
    for level in range(200):
        light.set("light", brightness=level % 100)
        hub.settle()
    light.set("light", power=True)
    hub.settle()
    assert changes(hub, cursor) == [("brightness", 99, "known"), ("power", True, "known")]
    assert len(events(hub)[0]) == len(listed)


def test_a_repeated_value_is_no_event_but_a_repeated_press_is(hub):
    button = hub.device("Bedside button")
    for _ in range(2):
        _, cursor = events(hub)
        button.set("button", gesture="double")
        hub.advance(4000)
        assert changes(hub, cursor) == [("gesture", "double", "known")]
    hub.reboot()
    hub.advance(4000)
    assert "button.gesture" not in fields(hub, button, refresh=True)


def test_a_cursor_from_before_a_reboot_is_refused(hub):
    page = hub.call("alyt.events")
    hub.reboot()
    cursor = page["cursor"]
    assert refusal(hub.call, "alyt.events", since=cursor, epoch=page["epoch"]).code == "wrong_epoch"
    assert refusal(hub.call, "alyt.events", since=cursor).code == "invalid_argument"


def test_enumerate_gives_only_what_the_hub_knows(hub):
    page = hub.call("alyt.enumerate")
    lamp, door = page["devices"][:2]
    assert lamp == {
        "deviceId": "7696fca2-a900-5004-b8f2-14d9c40017ab",
        "name": "Kitchen lamp",
        "roomId": page["devices"][2]["roomId"],
        "roomName": "Kitchen",
        "protocol": "zigbee",
        "capabilities": ["light"],
    }
    assert door.keys() == {"deviceId", "name", "protocol", "capabilities"}
    assert "nextOffset" not in page
    assert hub.call("alyt.enumerate", version=page["version"], offset=9)["devices"] == []
    assert refusal(hub.call, "alyt.enumerate", version=1).code == "inventory_changed"


@pytest.mark.parametrize("name", ["Device {}", '"\\' * 58 + "{}", "😀" * 116 + "{}"])
@pytest.mark.one_in(3)
def test_pages_are_cut_by_their_final_size(hub_factory, name):
    hub = hub_factory(big_home(250, name))

    def pages(tool, argument, following):
        arguments = {}
        while True:
            call = request("tools/call", "x" * 126, name=tool, arguments=arguments, _meta=META)
            reply = hub.exchange(call)
            page = json.loads(reply)["result"]["structuredContent"]
            yield page
            assert len(reply) <= 8192
            if "nextOffset" not in page and not page.get("more"):
                return
            assert len(reply) > 5500
            arguments = {argument: page[following]}

    listed = pages("alyt.enumerate", "offset", "nextOffset")
    assert [each["name"] for page in listed for each in page["devices"]] == [
        device.name for device in hub.devices
    ]
    cursors = [e["cursor"] for p in pages("alyt.events", "since", "cursor") for e in p["events"]]
    assert cursors == sorted(set(cursors))
    assert len(cursors) == sum(len(fields(hub, device)) for device in hub.devices)
