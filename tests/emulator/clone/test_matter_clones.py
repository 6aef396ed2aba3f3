import pytest

from hubemu import HomeError, Hub
from tests.emulator.clone import downloads
from tests.emulator.clone.downloads import VENDOR_ATTRIBUTE, VENDOR_CLUSTER, endpoint, leaks_in
from tests.support import act, belief, truth


@pytest.fixture
def cloned(hub_factory, tmp_path):
    def boot(node, **keys):
        entry = {"name": "It", "clone": downloads.save(tmp_path, node), **keys}
        hub = hub_factory({"devices": [entry]}, clock="frozen")
        return hub, hub.device("It")

    return boot


def test_it_is_the_real_product_on_the_real_link(cloned):
    _, plug = cloned(downloads.plug())
    names = ("VendorName", "VendorId", "ProductName", "ProductId", "SoftwareVersion", "PartNumber")
    about = [plug.matter.get("BasicInformation", each) for each in names]
    assert about == ["Acmé", 0x1234, "Plug", 77, 31, "P-77"]
    assert (plug.via, plug.kind) == ("thread", "OnOffPlugInUnit")
    assert plug.matter.get("OnOff", "AttributeList") == [0, 0xFFF8, 0xFFF9, 0xFFFB, 0xFFFC, 0xFFFD]
    assert plug.matter.get("OnOff", "ClusterRevision") == 2


def test_a_vendor_cluster_keeps_its_numbers_and_loses_its_text(cloned):
    _, plug = cloned(downloads.plug())
    values = [plug.matter.get(VENDOR_CLUSTER, VENDOR_ATTRIBUTE + each) for each in range(5)]
    assert values == [230.5, -4, bytes(len(downloads.SERIAL)), 0, [{0: 7, 1: ""}]]
    plug.matter.set("0x1234FC01", "0x12340001", 229.0)
    assert plug.matter.get(VENDOR_CLUSTER, VENDOR_ATTRIBUTE) == 229
    assert "vendor cluster 0x1234FC01" in plug.not_modelled[0]


def test_a_meter_on_its_own_endpoint_follows_the_switch(cloned):
    hub, plug = cloned(downloads.plug())
    meter = plug.endpoint(2)
    assert belief(hub, meter) == pytest.approx(
        {"energy.power": 4200.5, "energy.voltage": 231, "energy.total": 12.5}, abs=0.01
    )
    act(hub, plug, "switch.power", False)
    hub.settle()
    assert belief(hub, meter)["energy.power"] == meter.state["energy"]["power"] == 0
    assert (len(plug.commands), meter.commands) == (1, [])


def test_a_battery_on_the_root_is_the_devices_own(cloned):
    hub, sensor = cloned(downloads.weather())
    assert truth(sensor) == belief(hub, sensor)
    assert truth(sensor) == {"sensor.temperature.value": 16.03, "battery.level": 60}
    with hub.fault("low-battery", device=sensor, level=4):
        hub.settle()
        assert belief(hub, sensor.endpoint(2))["battery.level"] == 4


def test_a_further_endpoint_is_set_and_reports(cloned):
    hub, sensor = cloned(downloads.weather())
    with pytest.raises(HomeError, match="on endpoint 2, which is the device 'It 2'"):
        sensor.set("sensor.humidity", value=40)
    humidity = hub.device("it 2")
    assert humidity == sensor.endpoint(2) == hub.device(humidity.id)
    humidity.set("sensor.humidity", value=40)
    hub.settle()
    assert belief(hub, humidity)["sensor.humidity.value"] == 40
    assert humidity.matter.get("Descriptor", "DeviceTypeList")[0]["DeviceType"] == 0x307
    with pytest.raises(HomeError, match=r"no endpoint 3\. It has 1, 2"):
        sensor.endpoint(3)


def test_the_devices_behind_a_bridge_move(cloned):
    hub, bridge = cloned(downloads.bridge())
    assert [each.name for each in bridge.parts] == ["Hall light", "Door", "Door 21", "Blind"]
    assert bridge.matter.endpoints[21].parent == 20
    lock, blind = bridge.endpoint(21), bridge.endpoint("blind")
    assert belief(hub, lock) == {"lock.locked": False, "battery.level": 35}
    act(hub, lock, "lock.locked", True)
    act(hub, blind, "cover.position", 25)
    hub.advance(5)
    assert (lock.state["lock"]["locked"], blind.state["cover"]["moving"]) == (True, True)
    blind.wait_for("cover", position=25)
    assert bridge.matter.add_endpoint("On/Off Light", "Porch") == 41


def test_the_homes_state_goes_before_the_downloads(cloned):
    hub, plug = cloned(downloads.plug(), state={"switch": {"power": False}})
    assert belief(hub, plug) == {"switch.power": False}
    assert belief(hub, plug.endpoint(2))["energy.power"] == 0


def test_a_value_that_no_body_can_hold_is_still_told(cloned):
    thermostat = {513: {0: None, 18: 4100, 27: 2, 28: 7, "features": 1}}
    hub, device = cloned(downloads.node("Sauna", endpoint(1, [0x301], thermostat)))
    told = [device.matter.get("Thermostat", each) for each in (0, 18, 28)]
    assert told == [None, 4100, 7]
    act(hub, device, "thermostat.setpoint", 21)
    hub.settle()
    assert (
        belief(hub, device)["thermostat.setpoint"] == device.state["thermostat"]["setpoint"] == 21
    )


def test_a_lock_that_always_says_its_actuator_is_off_still_turns(cloned):
    lock = {257: {0: 1, 1: 9, 2: False, 37: 0, 38: 0xFFF6, "commands": [0, 1]}}
    hub, device = cloned(downloads.node("Lock", endpoint(1, [0x0A], lock)))
    act(hub, device, "lock.locked", False)
    device.wait_for("lock", locked=False)


def test_endpoints_hang_on_the_root_under_a_higher_number(cloned):
    node = downloads.node(
        "Gateway",
        endpoint(40, [0x10A], downloads.on_off(True)),
        endpoint(42, [0x13], downloads.bridged("Heater"), [40]),
    )
    hub, device = cloned(node)
    assert belief(hub, device) == truth(device) == {"switch.power": True}


@pytest.mark.parametrize("make", [downloads.plug, downloads.bridge])
def test_nothing_private_is_stored_and_the_file_is_not_needed_again(make, tmp_path):
    path = downloads.save(tmp_path, make())
    assert len(set(leaks_in(path.read_bytes()))) >= 8
    home = {"devices": [{"name": "It", "clone": path}]}
    with Hub(home, state=tmp_path / "state", clock="frozen") as hub:
        listed = hub.call("alyt.enumerate")["devices"]
    with Hub(home, clock="frozen") as hub:
        hub.snapshot().save(tmp_path / "state/snapshot")
    path.unlink()
    for stored in filter(lambda each: each.is_file(), (tmp_path / "state").rglob("*")):
        assert leaks_in(stored.read_bytes()) == []
    for source in ({"state": tmp_path / "state"}, {"snapshot": tmp_path / "state/snapshot"}):
        with Hub(clock="frozen", **source) as hub:
            assert hub.call("alyt.enumerate")["devices"] == listed


def test_what_happened_to_each_endpoint_outlasts_a_power_cycle(tmp_path):
    home = {"devices": [{"name": "It", "clone": downloads.save(tmp_path, downloads.bridge())}]}
    with Hub(home, state=tmp_path / "state", clock="frozen") as hub:
        hub.device("Hall light").set("light", power=True)
    with Hub(home, state=tmp_path / "state", clock="frozen") as hub:
        light = hub.device("Hall light")
        assert belief(hub, light) == truth(light) == {"light.power": True}
