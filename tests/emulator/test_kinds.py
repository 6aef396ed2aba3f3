"""Kinds that users register."""

from contextlib import ExitStack

import pytest

from hubemu import HomeError, Hub, HubError, Snapshot, SnapshotError
from hubemu.home.kinds import KINDS
from hubemu.kinds import (
    Behaviour,
    Quantity,
    ZigbeeAttribute,
    ZigbeeCommand,
    kind_names,
    register_kind,
    unregister_kind,
)
from hubemu.zigbee import zcl
from hubemu.zigbee.zcl_server import answer_zcl
from tests.support import act, belief

POWER, HEAT = "switch.power", "sensor.temperature.value"
QUANTITIES = {POWER: Quantity(False), HEAT: Quantity(20.0, (0, 100), measured=True)}
THERMOMETER = ZigbeeAttribute(HEAT, 0x0402, 0, "int16", scale=100)
ZIGBEE = [
    ZigbeeAttribute(POWER, 0x0006, 0, "bool"),
    ZigbeeCommand(POWER, 0x0006, 0, False),
    ZigbeeCommand(POWER, 0x0006, 1, True),
    THERMOMETER,
]
HOME = {"devices": [{"name": "Kettle", "kind": "kettle"}]}


class Boils(Behaviour):
    def on_start(self):
        self.memory["boiled"] = 0

    def on_set(self, field, value):
        if field == POWER and value:
            self.after(10, "warmer", background=True)
        elif field == POWER:
            self.cancel("warmer")

    def on_timer(self, name):
        self.set(HEAT, min(100, self.get(HEAT) + 20))
        if self.get(HEAT) < 100:
            self.after(10, name, background=True)
        else:
            self.set(POWER, False)
            self.memory["boiled"] += 1


def kettle(name="kettle", quantities=QUANTITIES, **options):
    usual = {"zigbee": ZIGBEE, "zigbee_device_type": 0x0051, "behaviour": Boils}
    return register_kind(name, quantities, **usual | options)


@pytest.fixture
def register():
    with ExitStack() as registrations:
        yield lambda *args, **options: registrations.enter_context(kettle(*args, **options))
    assert kind_names() == list(KINDS)


@pytest.mark.parametrize("via", ["zigbee", "wifi", "thread"])
def test_a_kind_is_read_and_operated_on_each_link(register, hub_factory, via):
    register(matter=["On/Off Plug-in Unit", "Temperature Sensor"], battery=True)
    entry = {"name": "K", "kind": "kettle", "via": via, "state": {"battery": {"level": 40}}}
    hub = hub_factory({"devices": [entry]}, clock="frozen")
    device = hub.device("K")
    assert belief(hub, device) == {POWER: False, HEAT: 20, "battery.level": 40}
    act(hub, device, POWER, True)
    hub.settle()
    assert [command[:3] for command in device.commands] == [("switch", "power", True)]
    device.wait_for("sensor.temperature", value=100)
    hub.settle()
    assert belief(hub, device) == {POWER: False, HEAT: 100, "battery.level": 40}


def test_memory_and_timers_go_on_in_a_snapshot_and_a_state_folder(register, tmp_path):
    register()
    with Hub(HOME, state=tmp_path / "state", clock="frozen") as hub:
        hub.device("Kettle").set("switch", power=True)
        hub.advance(15)
    with Hub(HOME, clock="frozen") as hub:
        hub.device("Kettle").set("switch", power=True)
        hub.advance(15)
        snapshot = hub.snapshot()
    for source in ({"snapshot": snapshot}, {"state": tmp_path / "state"}):
        with Hub(clock="frozen", **source) as hub:
            device = hub.device("Kettle")
            assert device.state["switch"]["power"]
            hub.advance(30)
            assert belief(hub, device) == {POWER: False, HEAT: 100}
            assert device._fixture.body.inner == {"boiled": 1}


def test_caches_notice_a_kind_that_was_registered_anew(tmp_path):
    class Preheated(Behaviour):
        def on_start(self):
            self.set(HEAT, 55)

    (tmp_path / "home.yaml").write_text("devices: [{name: Kettle, kind: kettle}]")
    for behaviour, expected in ((Boils, 20), (Preheated, 55), (None, 20)):
        with kettle(behaviour=behaviour), Hub(tmp_path / "home.yaml") as hub:
            assert belief(hub, hub.device("Kettle"))[HEAT] == expected
    with pytest.raises(HomeError, match=r"home\.yaml:1: Unknown kind 'kettle'.*register_kind"):
        Hub(tmp_path / "home.yaml")


def test_a_hub_keeps_a_kind_that_is_unregistered(hub_factory):
    with kettle():
        hub = hub_factory(HOME)
    hub.reboot()
    hub.settle()
    assert belief(hub, hub.device("Kettle"))[HEAT] == 20


def test_a_stored_home_names_the_kind_that_is_missing_and_loses_nothing(tmp_path):
    with kettle(), Hub(HOME, state=tmp_path / "state") as hub:
        hub.device("Kettle").set("sensor.temperature", value=33)
    with pytest.raises(HubError, match=r"Unknown kind 'kettle'.*--plugin"):
        Hub(state=tmp_path / "state")
    with kettle(), Hub(state=tmp_path / "state") as hub:
        assert belief(hub, hub.device("Kettle"))[HEAT] == 33


def test_a_stored_device_whose_kind_has_other_quantities_starts_afresh(tmp_path):
    with kettle(), Hub(HOME, state=tmp_path / "state") as hub:
        hub.device("Kettle").set("sensor.temperature", value=33)
    changed = kettle(quantities={HEAT: QUANTITIES[HEAT]}, zigbee=[THERMOMETER], battery=True)
    with changed, Hub(state=tmp_path / "state") as hub:
        assert belief(hub, hub.device("Kettle")) == {HEAT: 20, "battery.level": 100}


def test_a_snapshot_needs_its_kinds_as_they_were(tmp_path):
    with kettle(), Hub(HOME) as hub:
        hub.snapshot().save(tmp_path / "kettle.snap")
        Snapshot.load(tmp_path / "kettle.snap")
    with pytest.raises(SnapshotError, match="Unknown kind 'kettle'"):
        Hub(snapshot=tmp_path / "kettle.snap")
    with kettle(battery=True), pytest.raises(SnapshotError, match="'kettle' has changed"):
        Hub(snapshot=tmp_path / "kettle.snap")
    with kettle(behaviour=None), Hub(snapshot=tmp_path / "kettle.snap") as hub:
        hub.device("Kettle").set("switch", power=True)
        hub.advance(60)
        assert belief(hub, hub.device("Kettle")) == {POWER: True, HEAT: 20}


def test_a_kind_is_refused_on_a_link_that_it_lacks(register, hub_factory):
    register()
    register("probe", {HEAT: QUANTITIES[HEAT]}, zigbee=[], matter=["Temperature Sensor"])
    hub = hub_factory({"devices": []})
    with pytest.raises(HomeError, match="cannot be via wifi: it was registered without matter"):
        hub.add_device(name="A", kind="kettle", via="wifi")
    with pytest.raises(HomeError, match="cannot be via zigbee"):
        hub.add_device(name="A", kind="probe", via="zigbee")
    assert hub.add_device(name="A", kind="probe").via == "wifi"


def test_names_do_not_clash(register):
    first = register()
    with pytest.raises(HomeError, match="already registered"):
        register()
    with pytest.raises(HomeError, match="built in"):
        register("light")
    with pytest.raises(HomeError, match="built in"):
        unregister_kind("light")
    unregister_kind("kettle")
    register()
    first.undo()
    assert kind_names()[-1] == "kettle"


class WithInit(Behaviour):
    def __init__(self):
        pass


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"name": "My Kettle"}, "lower-case"),
        ({"quantities": {}}, "a dict such as"),
        ({"quantities": {"power": Quantity(False)}}, "not a capability.key"),
        ({"quantities": {POWER: False}}, "is a Quantity"),
        ({"quantities": {"battery.level": Quantity(1)}}, "battery=True"),
        ({"quantities": {HEAT: Quantity(500)}}, "from 0 to 100, not 500"),
        ({"quantities": {HEAT: Quantity("hot")}}, "default of"),
        ({"quantities": {HEAT: Quantity(1, 5)}}, "limits of"),
        ({"quantities": {HEAT: Quantity("a", choices="ab")}}, "choices of"),
        ({"zigbee": []}, "Say how it appears"),
        ({"zigbee": THERMOMETER}, "zigbee is a list"),
        ({"zigbee": [7]}, "lists ZigbeeAttribute"),
        ({"zigbee": [THERMOMETER, THERMOMETER]}, "twice"),
        ({"zigbee": [THERMOMETER._replace(field="switch.powr")]}, "Did you mean 'switch.power'"),
        ({"zigbee": [THERMOMETER._replace(type="uint8")]}, "100, which does not fit in uint8"),
        ({"zigbee": [THERMOMETER._replace(type="uint8", scale=2.55)]}, "does not fit"),
        ({"zigbee": [THERMOMETER._replace(type="text")]}, "Unknown Zigbee type"),
        ({"zigbee": [THERMOMETER._replace(scale=0)]}, "scale"),
        ({"zigbee": [THERMOMETER._replace(cluster=0)]}, "is Basic"),
        ({"zigbee": [THERMOMETER._replace(cluster=2**16)]}, "from 0 to 0xffff"),
        ({"zigbee": [THERMOMETER._replace(attribute=n) for n in range(6)]}, "5 attributes"),
        ({"zigbee": [ZigbeeCommand(POWER, 6, 0)]}, "either a value or"),
        ({"zigbee": [ZigbeeCommand(POWER, 6, 0, "on")]}, "true or false"),
        ({"matter": "Temperature Sensor"}, "matter is a list"),
        ({"matter": ["Temperature Sensr"]}, "Did you mean"),
        ({"matter": ["Temperature Sensor"]}, "must be the same"),
        ({"matter": ["Door Lock"]}, "give the device a matter_type"),
        ({"behaviour": print}, "subclass of Behaviour"),
        ({"behaviour": WithInit}, "Use on_start"),
    ],
)
def test_a_mistake_is_named_and_registers_nothing(register, options, complaint):
    with pytest.raises(HomeError, match=complaint):
        register(**options)
    assert "kettle" not in kind_names()


@pytest.mark.parametrize(
    ("slip", "complaint"),
    [
        (lambda self: setattr(self, "count", 1), r"Keep it in self.memory\['count'\]"),
        (lambda self: self.memory.update(seen={1}), "cannot be stored"),
        (lambda self: self.set(HEAT, 101), "from 0 to 100"),
        (lambda self: self.get("kettle.lid"), "Unknown quantity"),
        (lambda self: self.after(0, "spin"), "A timer takes"),
    ],
)
def test_a_slip_in_a_behaviour_reaches_the_test(register, hub_factory, slip, complaint):
    register(behaviour=type("Slips", (Behaviour,), {"on_set": lambda self, *_: slip(self)}))
    hub = hub_factory(HOME, clock="frozen")
    act(hub, hub.device("Kettle"), POWER, True)
    with pytest.raises(HomeError, match=complaint):
        hub.settle()


@pytest.mark.parametrize(
    ("request_bytes", "status", "expected"),
    [
        ("01 01 07 02", zcl.SUCCESS, {"tea": "black", "litres": 1.0}),
        ("01 01 07 03", zcl.INVALID_VALUE, None),
        ("01 01 07", zcl.MALFORMED_COMMAND, None),
        ("00 01 02 0100 20 0f", zcl.SUCCESS, {"tea": "green", "litres": 1.5}),
        ("00 01 02 0100 20 15", zcl.INVALID_VALUE, None),
        ("00 01 02 0100 20 ff", zcl.INVALID_VALUE, None),
        ("00 01 02 0000 30 01", zcl.READ_ONLY, None),
    ],
)
def test_payloads_and_writes_are_checked(register, hub_factory, request_bytes, status, expected):
    quantities = {
        "pot.tea": Quantity("green", choices=("green", "white", "black")),
        "pot.litres": Quantity(1.0, (0, 2)),
    }
    rows = [
        ZigbeeAttribute("pot.tea", 0xFC00, 0, "enum8"),
        ZigbeeAttribute("pot.litres", 0xFC00, 1, "uint8", scale=10, writable=True),
        ZigbeeCommand("pot.tea", 0xFC00, 7, type="enum8"),
    ]
    register(quantities=QUANTITIES | quantities, zigbee=ZIGBEE + rows)
    device = hub_factory(HOME, clock="frozen").device("Kettle")
    answer = zcl.decode(answer_zcl(device._fixture.node.main, 0xFC00, bytes.fromhex(request_bytes)))
    assert answer.body[answer.command == zcl.DEFAULT_RESPONSE] == status
    assert device.state["pot"] == (expected or {"tea": "green", "litres": 1.0})


def test_a_kind_with_the_most_clusters_pairs(register, hub_factory):
    extra = [
        ZigbeeAttribute(HEAT, 0xFC00 + cluster, attribute, "uint48")
        for cluster in range(22)
        for attribute in range(5)
    ]
    register(zigbee=ZIGBEE + extra, battery=True)
    hub = hub_factory(HOME)
    assert belief(hub, hub.device("Kettle"))[HEAT] == 20
