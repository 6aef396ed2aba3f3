import subprocess
import sys

import pytest

from hubemu.errors import HomeError
from hubemu.matter import model
from hubemu.matter.model import compose


def servers(plan):
    return {each.name for each in plan.servers.values()}


def names(elements):
    return {each.name for each in elements.values()}


def default(plan, name):
    return plan.defaults[plan.attribute(name).id]


def assert_legal_defaults(plan):
    context = plan.context()
    assert plan.defaults.keys() == plan.attributes.keys()
    for number, value in plan.defaults.items():
        plan.attributes[number].type.check(value, context)


def assert_all_legal(endpoint):
    assert "Descriptor" in servers(endpoint)
    for plan in endpoint.servers.values():
        assert_legal_defaults(plan)
    for part in endpoint.parts:
        assert_all_legal(part)


def test_there_are_82_application_types_and_9_others():
    classes = [each.classification for each in model.device_types()]
    assert (len(classes), classes.count("simple")) == (91, 82)


def test_names_are_forgiving_and_errors_suggest():
    spellings = ["Laundry Washer", "LaundryWasher", "laundry-washer", 0x73]
    assert {model.device_type(each).id for each in spellings} == {0x73}
    assert model.device_type("On/Off Plug-in Unit").id == 0x10A
    assert model.cluster("PM2.5 Concentration Measurement").id == 0x42A
    assert model.cluster(6).feature("lighting") is model.cluster("on off").feature("LT")
    assert model.find_cluster(0xFFF1FC00) is None
    with pytest.raises(HomeError, match="Did you mean 'LaundryWasher'"):
        model.device_type("Laundry Wusher")
    with pytest.raises(HomeError, match="No OnOff attribute has the ID 0x7"):
        model.cluster(6).attribute(7)


def test_elements_carry_their_access():
    lock = model.cluster("DoorLock")
    assert lock.command("UnlockDoor").timed and lock.command("UnlockDoor").response is None
    assert lock.command("GetUser").privilege == model.ADMINISTER
    assert lock.command("GetUser").response is lock.responses[0x1C]
    assert lock.event("DoorLockAlarm").priority == 2
    mode = lock.attribute("OperatingMode")
    assert (mode.read_privilege, mode.write_privilege) == (model.VIEW, model.MANAGE)
    assert mode.writable and not lock.attribute("LockState").writable


def test_every_type_composes_with_legal_defaults_and_so_does_the_root_that_it_needs():
    for each in model.device_types():
        plan = compose(each.id)
        assert plan.device_types == ((each.id, each.revision),)
        assert_all_legal(plan)
        assert_all_legal(compose("Root Node", conditions=plan.root_conditions))


def test_each_feature_added_to_each_type_has_legal_defaults_or_is_forbidden_by_a_rule():
    composed = 0
    for kind in model.device_types():
        for row in kind.requirements:
            if row.sort != "server" or row.conformance.text == "X":
                continue
            for code in [None, *model.cluster(row.id).features]:
                try:
                    plan = compose(kind.id, {row.id: [code] if code else []}).servers[row.id]
                except HomeError as error:
                    assert "by the rule" in str(error) or " takes " in str(error)
                    continue
                assert code is None or code in plan.features
                assert_legal_defaults(plan)
                composed += 1
    assert composed > 900


def test_each_optional_element_of_each_cluster_has_a_legal_default():
    composed = 0
    for cluster in model.clusters():
        for element in cluster.attributes.values():
            try:
                endpoint = compose("Speaker", elements={cluster.id: [element.name]}, clients=[6])
            except HomeError as error:
                assert f"by the rule '{element.conformance.text}'" in str(error)
                continue
            assert element.id in endpoint.servers[cluster.id].attributes
            assert_legal_defaults(endpoint.servers[cluster.id])
            composed += 1
    assert composed > 1000


def test_a_type_makes_features_and_elements_mandatory_and_narrows_constraints():
    light = compose("Dimmable Light")
    assert servers(light) == {
        *("Descriptor", "Identify", "Groups", "OnOff", "LevelControl", "ScenesManagement")
    }
    assert "TriggerEffect" in names(light.server("Identify").commands)
    assert "TriggerEffect" not in names(compose("Door Lock").server("Identify").commands)
    assert "CopySceneResponse" in names(light.server("ScenesManagement").generated)
    level = light.server("LevelControl")
    assert level.feature_map == 3 and "LT" in level.features
    assert (default(level, "MinLevel"), default(level, "MaxLevel")) == (1, 254)
    with pytest.raises(model.OutOfRange, match="1 to 254"):
        level.attribute("CurrentLevel").type.check(0)
    model.cluster("LevelControl").attribute("CurrentLevel").type.check(0)


@pytest.mark.parametrize(
    ("kind", "cluster", "chosen", "features"),
    [
        ("Thermostat", "Thermostat", [], {"HEAT"}),
        ("Thermostat", "Thermostat", ["Cooling"], {"COOL"}),
        ("Thermostat", "Thermostat", ["AUTO"], {"HEAT", "COOL", "AUTO"}),
        ("Generic Switch", "Switch", ["MSL"], {"MS", "MSR", "MSL"}),
        ("Power Source", "PowerSource", "Rechargeable", {"BAT", "RECHG"}),
        ("Extended Color Light", "ColorControl", ["CL"], {"HS", "EHUE", "CL", "XY", "CT"}),
    ],
)
def test_features_are_completed_with_the_fewest_others(kind, cluster, chosen, features):
    assert compose(kind, {cluster: chosen}).server(cluster).features == features


def test_an_element_brings_the_feature_and_the_siblings_that_go_with_it():
    source = compose("Power Source", elements={"PowerSource": ["bat percent remaining"]})
    assert source.server("PowerSource").features == {"BAT"}
    washer = compose("Laundry Washer", elements={"OperationalState": ["Pause"]})
    assert names(washer.server("OperationalState").commands) == {"Pause", "Resume"}
    camera = compose("Camera", {"CameraAvStreamManagement": ["ImageControl"]})
    assert "ImageRotation" in names(camera.server("CameraAvStreamManagement").attributes)


def test_defaults_come_from_the_standard_in_the_units_of_the_wire():
    plan = compose(
        "Thermostat", {"Thermostat": ["AUTO"]}, elements={0x201: ["MaxHeatSetpointLimit"]}
    )
    thermostat = plan.server("Thermostat")
    assert default(thermostat, "OccupiedHeatingSetpoint") == 2000
    assert default(thermostat, "MinSetpointDeadBand") == 20
    assert default(thermostat, "MaxHeatSetpointLimit") == 3000
    assert default(thermostat, "LocalTemperature") is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Generic Switch", {"Switch": ["LS", "MS"]}), "cluster takes exactly 1 of LS, MS"),
        (("On/Off Light", {"OnOff": ["OffOnly"]}), r"rule '\[!OFFONLY\]' of the cluster"),
        (("Extractor Hood", {"FanControl": ["Wind"]}), "WND .* rule 'X' of ExtractorHood"),
        (("Door Lock", None, ["Groups"]), "Groups server .* rule 'X' of DoorLock"),
        ((["Closure", "Window Covering"],), "rule 'X' of"),
        (("Root Node", None, ["ThreadNetworkDiagnostics"]), r"rule '\[Thread\]' of RootNode"),
        (("Fan", None, ["Binding"]), "rule 'Simple & Client'"),
        (("Dishwasher", None, (), {"DishwasherMode": ["StartUpMode"]}), "StartUpMode .* 'X'"),
        (("Occupancy Sensor", None, (), {0x406: ["HoldTimeLimits"]}), "rule 'HoldTime'"),
        (("Fan", {"FanControl": ["Turbo"]}), "Unknown FanControl feature 'Turbo'. "),
        (("Fan", {"FanControl": [None]}), "Unknown FanControl feature None"),
        (("Fan", None, (), {"FanControl": ["Blades"]}), "Unknown FanControl element"),
        (([],), "at least one device type"),
        ((True,), "Unknown Matter device type"),
    ],
)
def test_an_illegal_endpoint_is_refused_with_the_rule_that_it_breaks(arguments, message):
    with pytest.raises(HomeError, match=message):
        compose(*arguments)


@pytest.mark.parametrize(
    ("code", "diagnostics", "command"),
    [
        ("WI", "WiFiNetworkDiagnostics", "AddOrUpdateWiFiNetwork"),
        ("TH", "ThreadNetworkDiagnostics", "AddOrUpdateThreadNetwork"),
    ],
)
def test_the_root_follows_its_network(code, diagnostics, command):
    root = compose("Root Node", {"NetworkCommissioning": [code]}, [diagnostics])
    assert diagnostics in servers(root)
    assert command in names(root.server("NetworkCommissioning").commands)
    assert_all_legal(root)


def test_conditions_are_given_or_follow_from_what_is_asked_for():
    assert "MediaInput" not in servers(compose("Basic Video Player"))
    assert "MediaInput" in servers(compose("Basic Video Player", conditions=["physical inputs"]))
    assert "MediaInput" in servers(compose("Basic Video Player", clusters=["MediaInput"]))
    manager = compose("Device Energy Management", {"DeviceEnergyManagement": ["Pausable"]})
    assert "DeviceEnergyManagementMode" in servers(manager)
    assert "NetworkCommissioning" not in servers(compose(0x16, conditions=["CustomNetworkConfig"]))
    root = compose("Root Node", conditions=compose("Door Lock").root_conditions)
    assert "Extension" in names(root.server("AccessControl").attributes)


def test_an_application_client_brings_binding():
    switch = compose("On/Off Light Switch")
    assert switch.clients == (3, 6) and "Binding" in servers(switch)
    assert "Binding" not in servers(compose("On/Off Light"))
    assert "Binding" in servers(compose("On/Off Light", clients=["OccupancySensing"]))


def test_required_types_become_parts_under_their_parents_rules():
    parts = compose("Battery Storage").parts
    sources = [part for part in parts if part.types[0].name == "PowerSource"]
    assert [part.server("PowerSource").features for part in sources] == [
        {"WIRED"},
        {"BAT", "RECHG"},
    ]
    assert "BatCapacity" in names(sources[1].server("PowerSource").attributes)
    assert all("TAGLIST" in part.server("Descriptor").features for part in sources)
    assert len(parts) == 5


def test_a_required_type_may_share_the_endpoint():
    assert [part.types[0].name for part in compose("Smoke CO Alarm").parts] == ["PowerSource"]
    assert compose(["Smoke CO Alarm", "Power Source"]).parts == ()
    solar = compose(["Solar Power", "Electrical Sensor"])
    assert "Voltage" in names(solar.server("ElectricalPowerMeasurement").attributes)


def test_equal_requests_share_a_plan():
    plan = compose(["Door Lock"], {"DoorLock": ["PIN", "COTA"]})
    assert compose(0x0A, {0x101: ["CredentialOverTheAirAccess", "pin"]}) is plan


def test_only_what_is_used_is_decoded():
    script = """
from hubemu.matter import model
from hubemu.matter.model import table
assert not table._blocks.cache_info().currsize
decoded, rows = [], table.rows
table.rows = lambda *key: decoded.append(key) or rows(*key)
model.compose("Contact Sensor")
print(len(decoded))
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert int(output) == 5  # The type, the base type and three clusters.
