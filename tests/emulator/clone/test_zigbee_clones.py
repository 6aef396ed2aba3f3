import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu import Hub
from hubemu.clone import read_file, replica_of, shareable
from hubemu.clone.zigbee import find
from hubemu.errors import HomeError
from hubemu.zigbee import zcl
from hubemu.zigbee.wire import ALL_DEVICES, Aps
from hubemu.zigbee.zcl_server import answer_zcl
from tests.emulator.clone import zha
from tests.emulator.clone.zha import save
from tests.support import act, belief


def home_of(folder, content, **keys):
    return {"devices": [{"name": "Thing", "clone": save(folder, content), **keys}]}


@pytest.fixture
def boot(hub_factory, tmp_path):
    return lambda content, **keys: hub_factory(home_of(tmp_path, content, **keys), clock="frozen")


def answer(hub, endpoint, cluster, request):
    application = hub.devices[0]._fixture.applications()[endpoint]
    return answer_zcl(application, cluster, bytes.fromhex(request))


def read(hub, endpoint, cluster, attribute):
    request = "00 01 00" + attribute.to_bytes(2, "little").hex()
    results = zcl.decode_read_results(answer(hub, endpoint, cluster, request)[3:])
    return next((value for _, _, value in results), "unsupported")


def write(hub, device, capability, key, value):
    act(hub, device, f"{capability}.{key}", value)
    hub.settle()


@pytest.mark.parametrize("layout", zha.LAYOUTS)
def test_the_hub_pairs_every_endpoint_with_its_real_values(boot, layout):
    hub = boot(zha.strip(layout))
    strip = hub.device("Thing")
    assert [belief(hub, each) for each in (strip, *strip.parts)] == [
        {"switch.power": True, "energy.power": 42.5, "energy.voltage": 121},
        {"switch.power": False},
        {
            "light.power": True,
            "light.brightness": 50,
            "light.colorTemp": 4000,
            "light.color": {"h": 0, "s": 100},
        },
        {"cover.position": 30, "cover.calibrated": True},
    ]
    assert strip._fixture.node.descriptor == (1, 0x40, 0x8E, 0x1234, 71, 0, 0x2C00, 0, 0)


def test_every_endpoint_behaves_by_itself(boot):
    hub = boot(zha.strip())
    outlet, plain, lamp, blind = map(hub.device("Thing").endpoint, (1, 2, 11, 12))
    write(hub, plain, "switch", "power", True)
    write(hub, outlet, "switch", "power", False)
    write(hub, lamp, "light", "color", {"h": 120, "s": 100})
    assert plain.state == {"switch": {"power": True}}
    assert belief(hub, outlet)["energy.power"] == 0
    assert lamp.state["light"]["color"] == belief(hub, lamp)["light.color"] == {"h": 120, "s": 100}
    write(hub, lamp, "light", "colorTemp", 6500)
    write(hub, blind, "cover", "position", 80)
    write(hub, outlet, "switch", "power", True)
    assert belief(hub, lamp)["light.colorTemp"] == 4000
    assert belief(hub, blind)["cover.position"] == 80
    assert belief(hub, outlet)["energy.power"] == 42.5


def test_a_value_is_told_as_it_was_seen_until_what_is_behind_it_changes(boot):
    hub = boot(zha.strip())
    lamp = hub.device("Thing").endpoint(11)
    assert read(hub, 11, 0x0300, 3) == 45875  # It is outside the gamut that a body has.
    lamp.set("light", color=lamp.state["light"]["color"])
    assert read(hub, 11, 0x0300, 3) == pytest.approx(0.64 * 2**16, abs=20)


def test_the_homes_state_goes_before_the_download(boot):
    hub = boot(zha.strip(), state={"switch": {"power": False}})
    assert belief(hub, hub.device("Thing"))["switch.power"] is False


def test_vendor_attributes_and_clients_answer(boot):
    hub = boot(zha.strip())
    assert (
        answer(hub, 1, 0xFCC0, "04 3412 07 00 1000").hex(" ") == "1c 34 12 07 01 10 00 00 29 d4 fe"
    )
    assert answer(hub, 1, 0xFCC0, "04 3412 08 02 0900 20 05")[-1] == zcl.SUCCESS
    assert read(hub, 1, 0xFCC0, 9) == 5
    assert answer(hub, 1, 0xFCC0, "05 3412 09 00")[-1] == zcl.UNSUPPORTED_COMMAND
    assert answer(hub, 1, 0x0B04, "00 01 02 0506 21 0100")[3] == zcl.READ_ONLY
    assert answer(hub, 1, 0x0019, "08 01 00 0200").hex(" ") == "10 01 01 02 00 00 23 4d 00 00 00"
    assert read(hub, 1, 0x0B04, 0x0508) == "unsupported"


def test_a_group_reaches_only_the_endpoints_that_are_in_it(boot):
    hub = boot(zha.strip())
    answer(hub, 2, 4, "01 01 00 0700 00")
    hub._core.world.house.air.to_many(ALL_DEVICES, 7, Aps(0x0104, 6, 1, 0, b"\x01\x02\x02"))
    hub.settle()
    outlets = map(hub.device("Thing").endpoint, (1, 2))
    assert [each.state["switch"]["power"] for each in outlets] == [True, True]


def test_further_endpoints_last_and_nothing_private_is_stored(tmp_path):
    home, state = home_of(tmp_path, zha.strip()), tmp_path / "state"
    with Hub(home, state=state, clock="frozen") as hub:
        hub.device("Thing 2").set("switch", power=True)
        answer(hub, 1, 0xFCC0, "00 08 02 0900 20 05")
        hub.settle()
        hub.snapshot().save(tmp_path / "snapshot")
        report = str(hub.device("Thing").not_modelled)
    shared = shareable(found := read_file(home["devices"][0]["clone"]))
    with Hub(home, state=state, clock="frozen") as hub:
        assert hub.device("Thing 2").state["switch"]["power"] is True
        assert read(hub, 1, 0xFCC0, 9) == 5
        hub.device("Thing 12").set("cover", position=5)
        hub.settle()
        assert belief(hub, hub.device("Thing 12"))["cover.position"] == 5
        assert [read(hub, 1, 0xFCC0, each) for each in range(0x100, 0x106)] == ["unsupported"] * 6
        assert read(hub, 12, 0x0B05, 0x011C) == "unsupported"
    files = [tmp_path / "snapshot", *filter(lambda each: each.is_file(), state.rglob("*"))]
    stored = b"".join(each.read_bytes() for each in files)
    assert b"Thing 12" in stored
    everything = (shared + report + str(found[0].dropped)).encode() + stored
    assert [each for each in zha.SECRETS if each.encode() in everything] == []
    assert not any(str(each) in shared for each in (zha.PIN, zha.SHORT_ADDRESS, 0x1357))


def test_a_locks_vendor_numbers_may_be_pins_whatever_they_are_called():
    lock = zha.download({1: (0x000A, {0x0101: {0: 1, 0x23: 300}, 0xFC00: {1: 3, 2: 4711}})})
    servers = find(lock["data"])[0].document["endpoints"]["1"]["servers"]
    assert servers["257"] == {"0": [zcl.ENUM8, 1], "35": [zcl.UINT32, 300]}
    assert servers["64512"] == {"1": [zcl.UINT8, 3]}


def test_a_device_with_only_vendor_functions_is_listed_and_says_so(boot):
    hub = boot(zha.download({1: (0x0051, {0xEF00: {0x65: 12}})}))
    assert belief(hub, hub.device("Thing")) == {}
    assert read(hub, 1, 0xEF00, 0x65) == 12
    said = "\n".join(hub.device("Thing").not_modelled)
    assert "finds no capability" in said and "Tuya's 0xef00" in said


def test_clusters_that_a_quirk_adds_are_named(boot):
    original = {
        "endpoints": {"1": {"profile_id": "0x0104", "input_clusters": ["0x0000", "0xef00"]}}
    }
    endpoints = {1: (0x0302, {0xEF00: {}, 0x0402: {0: 1850}})}
    hub = boot(zha.download(endpoints, quirk_applied=True, original_signature=original))
    assert belief(hub, hub.device("Thing")) == {"sensor.temperature.value": 18.5}
    assert hub.device("Thing").not_modelled[0].endswith("Temperature Measurement (0x0402)")


def test_a_sensor_keeps_its_name_though_its_battery_comes_first(boot):
    endpoints = {1: (0x0820, {1: {0x21: 151}}), 2: (0x0402, {0x0500: {1: 0x15, 2: 0b100}})}
    hub = boot(zha.download(endpoints, sleeps=True))
    door = hub.device("Thing")
    door.set("sensor.contact", open=True)
    hub.fault("low-battery", door, level=4)
    hub.settle()
    assert belief(hub, door) == {"sensor.contact.open": True}
    assert read(hub, 2, 0x0500, 2) == 0b101
    assert belief(hub, door.endpoint(1)) == {"battery.level": 4}


def test_a_ceiling_fans_lamp_is_not_taken_for_its_fan(boot):
    hub = boot(zha.download({1: (0x0101, {6: {0: 1}, 8: {0: 254}, 0x0202: {0: 2}})}))
    fan, lamp = hub.device("Thing"), {"light.power": True, "light.brightness": 100}
    assert belief(hub, fan) == lamp | {"fan.power": True, "fan.speed": 66}
    for key, value, mode, speed in (
        ("power", True, 2, 66),
        ("speed", 20, 1, 33),
        ("power", False, 0, 0),
        ("power", True, 3, 100),
        ("speed", 0, 0, 0),
    ):
        write(hub, fan, "fan", key, value)
        assert read(hub, 1, 0x0202, 0) == mode
        assert belief(hub, fan) == lamp | {"fan.power": mode > 0, "fan.speed": speed}
    write(hub, fan, "light", "power", False)
    assert belief(hub, fan)["light.power"] is False


@pytest.mark.parametrize(
    ("device_type", "servers", "sleeps", "believed", "unseen"),
    [
        (0x0000, {6: {0: 1}}, False, {"switch.power": True}, None),
        (0x0003, {6: {0: 1}, 8: {0: 9}}, True, {"switch.power": True}, None),
        (0x0000, {6: {0: 1}}, True, {}, "switch"),
        (0x0003, {6: {0: 1}, 0x0202: {0: 1}}, False, {"fan.power": True, "fan.speed": 33}, None),
        (0x0007, {0x0202: {0: 5, 1: 2}}, False, {"fan.power": True, "fan.speed": None}, None),
        (0x0301, {0x0202: {0: 5, 1: 4}}, False, {}, "fan"),
    ],
    ids=["relay", "vent", "button", "fan", "purifier in auto", "blower"],
)
def test_what_the_hub_switches(boot, device_type, servers, sleeps, believed, unseen):
    hub = boot(zha.download({1: (device_type, servers)}, sleeps=sleeps))
    thing = hub.device("Thing")
    assert belief(hub, thing) == believed
    said = [line for line in thing.not_modelled if "does not recognise" in line]
    assert said == ([f"The hub does not recognise {unseen} on endpoint 1"] if unseen else [])


def test_a_standard_number_that_was_saved_as_text_is_that_number():
    def found(value):
        return find(zha.download({1: (0x0302, {0x0402: {0: value}})})["data"])

    assert found("-1850") == found(-1850) != found(None)


def test_a_valve_keeps_to_its_own_limits_and_modes(boot):
    values = {0: 1925, 0x12: 2150, 0x15: 700, 0x16: 2800, 0x1B: 2, 0x1C: 4}
    hub = boot(zha.download({1: (0x0301, {0x0201: values})}, sleeps=True))
    valve = hub.device("Thing")
    for key, value in (("setpoint", 24), ("setpoint", 30), ("mode", "cool")):
        write(hub, valve, "thermostat", key, value)
    assert valve.state == {"thermostat": {"temperature": 19.25, "mode": "heat", "setpoint": 24}}


def test_a_signature_by_itself_is_enough(boot):
    descriptor = {"byte1": 1, "byte2": 64, "mac_capability_flags": 142}
    outlet = {"profile_id": 260, "device_type": "0x010a", "in_clusters": ["0x0000", "0x0006"]}
    hub = boot({"node_descriptor": descriptor, "endpoints": {"3": outlet}, "model": "Old"})
    assert belief(hub, hub.device("Thing")) == {"switch.power": False}
    assert read(hub, 3, 0, 5) == "Old"
    assert hub.device("Thing").not_modelled[-1].endswith("our defaults: switch.power")


def test_the_order_of_keys_and_the_spelling_of_whole_numbers_make_no_other_device():
    data = zha.strip()["data"]
    data["cluster_details"]["1"]["in_clusters"].pop("0xfcc0")  # Its types follow from its values.
    respelt = json.loads(
        json.dumps(data), parse_int=float, object_pairs_hook=lambda p: dict(p[::-1])
    )
    assert replica_of(find(respelt)[0].document) == replica_of(find(data)[0].document)


def test_the_largest_device_pairs(boot):
    crowded = {0xFC00 + each: {} for each in range(30)} | {6: {0: 1}}
    hub = boot(zha.download(dict.fromkeys(range(1, 65), (2, crowded))))
    assert belief(hub, hub.device("Thing 64")) == {"switch.power": True}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"data": {"application_state": {}, "devices": []}}, "whole ZHA integration"),
        ({"signature": {"node_descriptor": {"logical_type": 0}}}, "the coordinator"),
        ({"signature": {"node_descriptor": "None"}}, "no node descriptor"),
        (zha.download({}), "no endpoint"),
        (zha.download(dict.fromkeys(range(1, 66), (2, {}))), "more than 64 endpoints"),
        (zha.download({300: (2, {})}), "number from 0 to 254"),
    ],
)
def test_what_cannot_be_cloned_is_refused(tmp_path, content, message):
    with pytest.raises(HomeError, match=message):
        read_file(save(tmp_path, content))


def test_the_first_format_still_opens(hub_factory):
    path = Path(__file__).with_name("clone-zigbee-format-1.json")
    hub = hub_factory({"devices": [{"clone": path}]}, clock="frozen")
    assert belief(hub, hub.device("Acmé Thing"))["energy.power"] == 42.5
    assert hub.device("Acmé Thing 12").state["cover"]["position"] == 30


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


ODD = st.sampled_from(
    [None, True, -1, 0, 255, 65535, 2**70, 0.5, -1e300, "", "\ud800", [], {}, [[]]]
)


@settings(max_examples=settings().max_examples * 6 // 5)
@given(st.sampled_from([*zha.LAYOUTS, "clone file"]), st.data())
def test_a_damaged_file_is_refused_in_one_line_or_serves_every_attribute(layout, data):
    is_download = layout in zha.LAYOUTS
    content = zha.strip(layout)["data"] if is_download else find(zha.strip()["data"])[0].document
    content = json.loads(json.dumps(content))
    spots = list(places(content))
    for index in data.draw(st.lists(st.integers(0, len(spots) - 1), min_size=1, max_size=3)):
        holder, key = spots[index]
        holder[key] = data.draw(ODD)
    with suppress(HomeError):
        replica = replica_of(find(content)[0].document if is_download else content)
        with Hub({"devices": [{"name": "Thing", "replica": replica.text}]}, clock="frozen") as hub:
            for number, application in hub.devices[0]._fixture.applications().items():
                for cluster, served in application.profile.clusters.items():
                    for attribute in served.attributes:
                        assert read(hub, number, cluster, attribute) != "unsupported"
