"""Matter devices in a whole hub, and the handle that tests have on them."""

import time

import pytest

from hubemu import HomeError, Hub, HubError, MatterStatus
from hubemu.home.kinds import KINDS
from tests.support import act, belief, truth, write

LINKS = ("zigbee", "wifi", "thread")
EVERY_LINK = {
    "devices": [
        {"name": f"{kind} {via}", "kind": kind, "via": via} for kind in KINDS for via in LINKS
    ]
}
TYPES = {
    "devices": [
        {"name": "Lamp", "matter_type": "On/Off Light"},
        {"name": "Lock", "matter_type": "Door Lock", "features": ["PIN", "COTA"]},
        {"name": "Washer", "matter_type": "Laundry Washer"},
        {"name": "Fridge", "matter_type": "Refrigerator"},
        {"name": "Bridge", "matter_type": "Aggregator"},
        {"name": "Zigbee", "kind": "light"},
    ]
}
pytestmark = pytest.mark.hub(TYPES, clock="frozen")

ACTIONS = {
    "light": {"light.power": [True, False], "light.brightness": [1, 39, 100, 0]},
    "color-light": {
        "light.color": [{"h": 1, "s": 1}, {"h": 200, "s": 73}, {"h": 360, "s": 100}],
        "light.colorTemp": [2000, 4000, 6500],
    },
    "switch": {"switch.power": [True, False]},
    "plug": {"switch.power": [True, False]},
    "cover": {"cover.position": [33], "cover.open": [None], "cover.stop": [None]},
    "lock": {"lock.locked": [False, True]},
    "thermostat": {
        "thermostat.mode": ["auto", "off", "heat", "cool"],
        "thermostat.setpoint": [5, 19.99, 35],
    },
    "fan": {"fan.power": [True, False], "fan.speed": [1, 100, 0]},
}
HAPPENINGS = {
    "color-light": {"light.color": [{"h": 77, "s": 40}], "light.brightness": [12]},
    "plug": {"energy.power": [0.1, 3276], "energy.voltage": [80], "energy.total": [12.345]},
    "cover": {"cover.position": [70], "cover.calibrated": [False]},
    "lock": {"lock.locked": [False], "battery.level": [7, None]},
    "thermostat": {"thermostat.temperature": [17.25, None]},
    "fan": {"fan.speed": [25]},
    "contact": {"sensor.contact.open": [True, False]},
    "motion": {"sensor.motion.detected": [True], "sensor.illuminance.lux": [0, 999, 10**6, None]},
    "climate": {"sensor.temperature.value": [-273, 21.37, None], "sensor.humidity.value": [55.5]},
    "leak": {"sensor.leak.wet": [True, False]},
    "smoke": {"sensor.smoke.alarm": [True, False]},
    "air-quality": {"sensor.air_quality.co2": [1234, None], "sensor.air_quality.pm25": [12.3]},
    "button": {"button.gesture": ["single", "double", "triple", "long", "hold"]},
}


def steps(table, kind):
    return [(name, value) for name, values in table.get(kind, {}).items() for value in values]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.one_in(3)
def test_a_kind_is_the_same_on_every_link(hub_factory, kind):
    hub = hub_factory(EVERY_LINK)
    devices = [hub.device(f"{kind} {via}") for via in LINKS]
    assert [each.via for each in devices] == list(LINKS)

    def compare():
        hub.settle()
        for look in (truth, lambda device: belief(hub, device)):
            zigbee, wifi, thread = map(look, devices)
            if "energy.total" in zigbee:  # It grows while the links take their different times.
                zigbee["energy.total"] = pytest.approx(zigbee["energy.total"], abs=0.002)
            assert wifi == zigbee
            assert thread == zigbee

    compare()
    for name, value in steps(ACTIONS, kind):
        for device in devices:
            act(hub, device, name, value)
        compare()
    for name, value in steps(HAPPENINGS, kind):
        capability, _, key = name.rpartition(".")
        for device in devices:
            device.set(capability, **{key: value})
        compare()
    for device in devices:
        carried_out = [(f"{each.capability}.{each.key}", each.value) for each in device.commands]
        expected = []
        for name, value in steps(ACTIONS, kind):
            expected.append((name, value))
            if name == "fan.speed" and device.via != "zigbee":  # Matter has no one command for it.
                expected.append(("fan.power", value > 0))
        assert carried_out == expected


def invoke(hub, device, cluster, command, tlv="1518", **options):
    """The one report of an invoke through `alyt.matter`."""
    path = {"deviceId": device.id, "cluster": cluster, "element": command, "tlv": tlv}
    started = hub.call("alyt.matter", operation="invoke", **path, **options, **hub.new_effect())
    hub.settle()
    handle = {key: started[key] for key in ("slot", "generation")}
    [report] = hub.call("alyt.matter", operation="collect", **handle)["reports"]
    return report


def test_a_type_that_is_a_kind_behaves_as_one(hub):
    lamp = hub.device("Lamp")
    act(hub, lamp, "light.power", True)
    hub.settle()
    assert lamp.state == {"light": {"power": True}}
    assert [each[:3] for each in lamp.commands] == [("light", "power", True)]
    assert [each[:4] for each in lamp.matter.invocations] == [("OnOff", "On", {}, "SUCCESS")]


def test_setting_an_attribute_changes_the_body_unless_it_is_a_misreport(hub):
    lock = hub.device("Lock")
    lock.matter.set("door lock", "lock-state", "unlocked")
    hub.settle()
    assert truth(lock) == belief(hub, lock) == {"lock.locked": False}
    with pytest.raises(HomeError, match=r"LockState follows .*lock\.locked.*misreport=True"):
        lock.matter.set(0x101, 0, "NotFullyLocked")
    lock.matter.set(0x101, "0x0", "Locked", misreport=True)
    hub.settle()
    assert (truth(lock), belief(hub, lock)) == ({"lock.locked": False}, {"lock.locked": True})
    act(hub, lock, "lock.locked", False)
    hub.settle()
    assert (lock.matter.get("DoorLock", "LockState"), lock.commands[0].value) == (2, False)


def test_any_endpoint_and_any_attribute_can_be_reached(hub):
    fridge = hub.device("Fridge").matter
    assert [(each.device_types, each.parent) for each in fridge.endpoints.values()] == [
        (["RootNode"], None),
        (["Refrigerator"], 0),
        (["TemperatureControlledCabinet"], 1),
    ]
    fridge.set("TemperatureControl", "TemperatureSetpoint", 400)
    assert fridge.get("TemperatureControl", "TemperatureSetpoint", endpoint=2) == 400
    assert fridge.get("TemperatureControl", "FeatureMap") == 1
    assert fridge.get("BasicInformation", "NodeLabel") == "Fridge"


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda it: it.get("OperationlState", 0), "Did you mean 'OperationalState'"),
        (lambda it: it.get("OnOff", "OnOff"), "'Washer' has no OnOff cluster"),
        (lambda it: it.get("OperationalState", "Phases"), "Did you mean 'PhaseList'"),
        (lambda it: it.get("OperationalState", 0, endpoint=9), "no endpoint 9"),
        (lambda it: it.set("OperationalState", "CurrentPhase", "x"), "CurrentPhase must be"),
        (lambda it: it.set("Descriptor", "PartsList", []), "follows from other state"),
        (lambda it: it.emit("OperationalState", "OperationalError"), "ErrorState is missing"),
        (lambda it: it.handle("OperationalState", "Start", 5), "A handler is a function"),
        (lambda it: it.add_endpoint("Fan"), "not an Aggregator"),
        (lambda it: it.remove_endpoint(1), "not a bridged one"),
        (lambda it: MatterStatus("bussy"), "Did you mean 'BUSY'"),
        (lambda it: MatterStatus("success"), "from 1 to 255"),
    ],
)
def test_a_misuse_is_explained(hub, use, message):
    with pytest.raises(HubError, match=message):
        use(hub.device("Washer").matter)


def test_a_zigbee_device_has_no_matter_side(hub):
    with pytest.raises(HubError, match="'Zigbee' is via zigbee"):
        _ = hub.device("Zigbee").matter


def test_a_handler_replaces_a_command_until_it_is_taken_off(hub):
    washer = hub.device("Washer")

    def start(fields):
        washer.matter.set("OperationalState", "OperationalState", "Error")
        washer.matter.emit("OperationalState", "OperationalError", error_state={0: 1})
        return {"command response state": {"ErrorStateId": "UnableToStartOrResume"}}

    def refuse(fields):
        raise MatterStatus("invalid in state")

    washer.matter.handle("OperationalState", "Start", start)
    assert invoke(hub, washer, 0x60, 2)["tlv"] == "1535002400011818"
    washer.matter.handle("OperationalState", "Stop", refuse)
    assert invoke(hub, washer, 0x60, 1)["status"] == 0xCB
    assert washer.matter.get("OperationalState", "OperationalState") == 3
    washer.matter.handle("OperationalState", "Stop", None)
    invoke(hub, washer, 0x60, 1)
    assert washer.matter.get("OperationalState", "OperationalState") == 0
    statuses = [each.status for each in washer.matter.invocations]
    assert statuses == ["SUCCESS", "INVALID_IN_STATE", "SUCCESS"]


def test_a_pin_reaches_the_handler_but_no_repr(hub):
    lock, seen = hub.device("Lock"), []
    lock.matter.handle("DoorLock", "UnlockDoor", seen.append)
    invoke(hub, lock, 0x101, 1, f"15300004{b'8642'.hex()}18", timedMs=1000)
    [invocation] = lock.matter.invocations
    assert seen == [invocation.fields] == [{"PinCode": b"8642"}]
    assert "8642" not in repr([seen, invocation.fields, tuple(invocation)[:4]])


@pytest.mark.parametrize(
    ("handler", "error"),
    [
        (lambda fields: 1 / 0, ZeroDivisionError),
        (lambda fields: pytest.fail("not now"), pytest.fail.Exception),
        (lambda fields: {"Status": 0}, HubError),
    ],
)
def test_a_handlers_mistake_reaches_the_test_and_the_hub_goes_on(hub, handler, error):
    lamp = hub.device("Lamp")
    lamp.matter.handle("OnOff", "On", handler)
    act(hub, lamp, "light.power", True)
    with pytest.raises(error):
        hub.settle()
    hub.settle()
    act(hub, lamp, "light.power", False)
    hub.settle()
    assert [each.status for each in lamp.matter.invocations] == ["FAILURE", "SUCCESS"]


def test_a_handlers_mistake_on_a_running_clock_is_not_lost(hub_factory):
    hub = hub_factory(clock="running")
    lamp = hub.device("Lamp")
    lamp.matter.handle("OnOff", "On", lambda fields: 1 / 0)
    with pytest.raises((HubError, ZeroDivisionError), match="division"):
        act(hub, lamp, "light.power", True)
        time.sleep(0.1)
        hub.settle()


def test_a_bridge_gains_and_loses_devices_and_keeps_them_through_a_power_cycle(tmp_path):
    home = {"devices": [{"name": "Bridge", "matter_type": "Aggregator"}]}

    def listed(hub):
        hub.settle()
        return {each["name"]: each["deviceId"] for each in hub.call("alyt.enumerate")["devices"]}

    with Hub(home, state=tmp_path, clock="frozen") as hub:
        bridge = hub.device("Bridge").matter
        assert bridge.add_endpoint("Refrigerator") == 2
        assert bridge.add_endpoint("Dimmable Light", name="Attic") == 4
        bridge.remove_endpoint(2)
        with pytest.raises(HomeError, match="at most 32 bytes"):
            bridge.add_endpoint("Fan", name="é" * 17)
        [attic] = [id for name, id in listed(hub).items() if "Attic" in name]
        dim = write("light.brightness", 50)
        hub.call("alyt.action", deviceId=attic, write=dim, **hub.new_effect())
        hub.settle()
    with Hub(state=tmp_path, clock="frozen") as hub:
        bridge = hub.device("Bridge").matter
        assert attic in listed(hub).values()
        assert (bridge.get("OnOff", "OnOff"), bridge.get("LevelControl", 0)) == (True, 127)
        assert bridge.add_endpoint("Thermostat", features=["COOL"]) == 5
        assert bridge.get("Descriptor", "PartsList") == [4, 5]


def test_what_has_happened_stands_unless_the_home_says_something_new(tmp_path):
    def run(described, change=None):
        attributes = {"TemperatureControl": {"TemperatureSetpoint": described}}
        home = {"devices": [{"name": "A", "matter_type": "Oven", "attributes": attributes}]}
        with Hub(home, state=tmp_path, clock="frozen") as hub:
            oven, path = hub.device("A").matter, ("TemperatureControl", "TemperatureSetpoint")
            found = oven.get(*path)
            if change:
                oven.set(*path, change)
            return found

    assert [run(18_000, change=20_000), run(18_000), run(9_000)] == [18_000, 20_000, 9_000]


def test_what_was_under_way_at_a_power_cycle_ends(tmp_path):
    with Hub(TYPES, state=tmp_path, clock="frozen") as hub:
        bridge = hub.device("Bridge").matter
        bridge.add_endpoint("Window Covering", name="Shade")
        invoke(hub, hub.device("Lamp"), 0x03, 0, "1524003c18")
        devices = hub.call("alyt.enumerate")["devices"]
        [shade] = [each["deviceId"] for each in devices if "Shade" in each["name"]]
        hub.call("alyt.action", deviceId=shade, write=write("cover.open"), **hub.new_effect())
        hub.advance(2)
        assert bridge.get("WindowCovering", "OperationalStatus") != 0
    with Hub(state=tmp_path, clock="frozen") as hub:
        lamp = hub.device("Lamp").matter
        assert lamp.get("Identify", "IdentifyTime") > 0
        hub.advance(60)
        assert lamp.get("Identify", "IdentifyTime") == 0
        fields = hub.call("alyt.read", deviceId=shade)["fields"]
        assert {"position": 100, "moving": False}.items() <= {
            each["key"]: each["value"] for each in fields
        }.items()
