"""Every device type and kind, as a controller finds it."""

from collections import defaultdict

import pytest

from hubemu.home.description import load_home
from hubemu.home.kinds import KINDS
from hubemu.matter import model
from hubemu.matter.devices import blueprint_of, modelled_commands
from hubemu.matter.devices.behaviours import BEHAVIOURS
from hubemu.matter.devices.blueprint import blueprint_for
from hubemu_firmware import tlv

from .bench import Bench, value_of

ATTRIBUTE_LIST, FEATURE_MAP = 0xFFFB, 0xFFFC
TYPES = [each.name for each in model.device_types()]


def read_and_check(bench):
    """The values of a wildcard read of the application's endpoints, checked against the rules."""
    found = defaultdict(lambda: defaultdict(dict))
    paths = [(number, None, None) for number in bench.matter.endpoints if number]
    for report in bench.run(bench.client.read(bench.session, paths or [(0, None, None)])):
        assert report.status == 0
        value = tlv.decode(report.tlv) if report.element >= 0xFFF8 else value_of(report)
        found[report.endpoint][report.cluster][report.element] = value
    for number, clusters in found.items():
        descriptor = clusters[0x1D]
        assert sorted(descriptor[1]) == sorted(clusters)
        required = model.compose([each["DeviceType"] for each in descriptor[0]])
        assert required.servers.keys() <= clusters.keys()
        for cluster, values in clusters.items():
            plan = bench.node.data.cluster(number, cluster).plan
            assert values[ATTRIBUTE_LIST] == sorted(values)
            assert values[FEATURE_MAP] == plan.feature_map
            for attribute in plan.attributes.values():
                attribute.type.check(values[attribute.id], plan.context(values.__getitem__))
    return found


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.one_in(4)
def test_a_type_reads_whole_and_within_the_rules(name):
    assert len(TYPES) == 91
    found = read_and_check(Bench(matter_type=name))
    main = found[0 if name == "RootNode" else 1][0x1D]
    assert main[0][0]["DeviceType"] == model.device_type(name).id
    children = [found[number][0x1D][0][0]["DeviceType"] for number in main[3]]
    assert children == [part.types[0].id for part in model.compose(name).parts]


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_is_one_endpoint_that_shows_all_its_quantities(kind):
    assert list(read_and_check(Bench(kind=kind))) == [1]
    [entry] = load_home({"devices": [{"name": "A", "kind": kind, "via": "wifi"}]}).devices
    quantities = blueprint_of(entry).quantities
    assert {name: keys.keys() for name, keys in quantities.items()} == {
        name: keys.keys() for name, keys in KINDS[kind].items()
    }


@pytest.mark.parametrize("name", BEHAVIOURS)
def test_a_behaviour_names_only_what_exists_and_starts_legally_with_any_feature(name):
    cluster, behaviour = model.cluster(name), BEHAVIOURS[name]
    assert cluster.name == name
    for attribute in [*(view.attribute for view in behaviour.views), *behaviour.writes]:
        assert cluster.attribute(attribute).name == attribute
    for command in behaviour.commands:
        assert cluster.command(command).name == command
    for code, feature in cluster.features.items():
        if feature.conformance.text not in ("X", "D"):
            plan = blueprint_for(["Aggregator"], {name: [code]}, [], {}).plan.server(name)
            for attribute in plan.attributes.values():
                attribute.type.check(plan.defaults[attribute.id], plan.context())


def test_violations_get_their_status_and_change_nothing():
    thermostat, lock = Bench(kind="thermostat"), Bench(kind="lock")
    setpoint = "Thermostat", "OccupiedHeatingSetpoint"
    assert thermostat.write(*setpoint, 3501) == "CONSTRAINT_ERROR"
    assert thermostat.write(*setpoint, "warm", raw=True) == "INVALID_DATA_TYPE"
    assert thermostat.write("Thermostat", "LocalTemperature", 2000) == "UNSUPPORTED_WRITE"
    assert thermostat.read("Thermostat", "Presets") == "UNSUPPORTED_ATTRIBUTE"
    assert thermostat.read("OnOff", "OnOff") == "UNSUPPORTED_CLUSTER"
    assert thermostat.read(*setpoint, endpoint=2) == "UNSUPPORTED_ENDPOINT"
    assert lock.invoke("DoorLock", "UnlockDoor", timed=False) == "NEEDS_TIMED_INTERACTION"
    assert lock.invoke("DoorLock", "UnboltDoor") == "UNSUPPORTED_COMMAND"
    assert thermostat.commands == lock.commands == []


def test_a_controller_that_may_only_view_cannot_switch():
    bench = Bench(kind="light")
    viewer = {"Privilege": 1, "AuthMode": 2, "Subjects": [bench.controller_id], "Targets": None}
    acl = model.cluster("AccessControl").attribute("Acl")
    data = tlv.encode(acl.type.to_tlv([viewer]))
    assert bench.run(bench.client.write(bench.session, (0, 0x1F, acl.id), data)).status == 0
    assert bench.invoke("OnOff", "On") == "UNSUPPORTED_ACCESS"
    assert bench.read("OnOff", "OnOff") is False


def test_a_command_that_is_not_modelled_fails_and_changes_nothing():
    bench = Bench(matter_type="Water Valve")
    assert "ValveConfigurationAndControl" not in modelled_commands()
    before = read_and_check(bench)
    assert bench.invoke("ValveConfigurationAndControl", "Open") == "FAILURE"
    assert read_and_check(bench) == before


@pytest.mark.parametrize("kind", KINDS)
def test_the_table_of_modelled_commands_is_what_has_handlers(kind):
    data, table = Bench(kind=kind).node.data, modelled_commands()
    for plan in data.endpoints[1].plan.servers.values():
        listed = {id for id, each in plan.commands.items() if each.name in table.get(plan.name, ())}
        assert data.cluster(1, plan.id).handlers.keys() == listed
