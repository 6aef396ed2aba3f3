"""Our data model against matter.js's reading of the same release, and against the CHIP SDK's."""

import json
import subprocess
from itertools import combinations
from pathlib import Path

import pytest

from hubemu.errors import HomeError
from hubemu.matter import model
from hubemu.matter.model.conformance import FORBIDDEN, MANDATORY, OPTIONAL
from hubemu.matter.model.plans import ClusterContext

from .peers import CHIP_PYTHON, NODE, NODE_MODULES, ROOT, conversation, require

pytestmark = pytest.mark.interop

SCRIPTS = Path(__file__).parent / "matter_model"
EXPORT = ROOT / "tools/hubemu_tools/scripts/export_matter_model.mjs"
METATYPES = {
    "uint": "integer",
    "int": "integer",
    "bool": "boolean",
    "list": "array",
    "struct": "object",
}

# CHIP's wheel has Matter 1.4.2, when these were drafts.
DRAFTS = {
    "CameraAvStreamManagement",
    "ClosureControl",
    "ClosureDimension",
    "CommodityMetering",
    "CommodityTariff",
    "ContentControl",
    "JointFabricDatastore",
    "PushAvStreamTransport",
    "TlsCertificateManagement",
}
# Where CHIP and matter.js disagree about a field's tag or null. We follow matter.js.
DISPUTED = {
    "Channel/command/4",
    "ContentLauncher/command/0",
    "DoorLock/response/18",
    "MediaPlayback/attribute/7",
    "MediaPlayback/attribute/8",
    "MediaPlayback/attribute/9",
    "MediaPlayback/attribute/10",
    "MediaPlayback/command/12",
}


@pytest.fixture(scope="module")
def ask():
    require(NODE_MODULES / "matter-model-1.5")
    with conversation(NODE, SCRIPTS / "describe_model.mjs", NODE_MODULES) as ask:
        yield ask


def leaves(tree, path=()):
    if not isinstance(tree, dict):
        return {path: tree}
    found = {}
    for key, branch in tree.items():
        found |= leaves(branch, (*path, str(key)))
    return found


def element_at(path):
    return "/".join([model.cluster(int(path[0])).name, *path[1:3]])


def is_withdrawn(path):
    attribute = path[1] == "attribute" and model.cluster(int(path[0])).attribute(int(path[2]))
    return attribute and attribute.conformance.text in ("D", "X")


def describe(cluster, describe_type):
    def shape(of):
        described = {"nullable": of.nullable, **describe_type(of)}
        if of.kind == "list":
            described["entry"] = shape(of.entry)
        return described | ({"fields": fields(of)} if of.kind == "struct" else {})

    def fields(structure):
        return {tag: shape(field.type) for tag, field in structure.fields.items()}

    def common(each):
        return {"name": each.name, "timed": each.timed, "scoped": each.fabric_scoped}

    return {
        "name": cluster.name,
        "revision": cluster.revision,
        "attribute": {
            number: common(each)
            | {"read": each.read_privilege, "type": shape(each.type)}
            | {"write": each.write_privilege if each.writable else None}
            for number, each in cluster.attributes.items()
        },
        "command": {
            number: common(each)
            | {"invoke": each.privilege, "fields": fields(each.type)}
            | {"response": each.response and each.response.id}
            for number, each in cluster.commands.items()
        },
        "response": {
            number: {"name": each.name, "fields": fields(each.type)}
            for number, each in cluster.responses.items()
        },
        "event": {
            number: common(each)
            | {"read": each.read_privilege, "fields": fields(each.type)}
            | {"priority": ["debug", "info", "critical"][each.priority]}
            for number, each in cluster.events.items()
        },
    }


def as_matter_js_has_it(of):
    described = {"kind": METATYPES.get(of.kind, of.kind)}
    if of.kind == "float":
        return described | {"bytes": 4 if of.single else 8, "signed": False}
    if hasattr(of, "bits"):
        return described | {"bytes": of.bits // 8, "signed": of.signed}
    return described


def as_chip_has_it(of):
    if of.kind == "float":
        return {"kind": "single" if of.single else "double"}
    return {"kind": "uint" if of.kind in ("enum", "bitmap") else of.kind}


def feature_sets(cluster, most):
    return [each for count in range(most + 1) for each in combinations(cluster.features, count)]


def test_the_shipped_table_is_what_the_script_exports():
    command = [require(NODE), EXPORT, require(NODE_MODULES / "matter-model-1.5")]
    exported = subprocess.run(command, capture_output=True, check=True).stdout
    shipped = Path(model.__file__).with_name("table.jsonl").read_bytes()
    assert exported.splitlines() == shipped.splitlines()


def test_types_and_access_are_what_matter_js_derives(ask):
    theirs = leaves(ask("clusters"))
    ours = leaves({each.id: describe(each, as_matter_js_has_it) for each in model.clusters()})
    differences = {
        (element_at(path), *path[3:5])
        for path in ours.keys() | theirs.keys()
        if ours.get(path) != theirs.get(path) and not is_withdrawn(path)
    }
    assert differences == {
        ("AccountLogin/event/0", "fields", "254"),  # It is fabric-sensitive, so it has the index.
        ("JointFabricAdministrator/attribute/0", "write"),  # Its access is a bare `A`.
    }
    assert len(ours) > 20_000


def test_elements_follow_features_as_in_matter_js(ask):
    needs = {"None": FORBIDDEN, "Optional": OPTIONAL, "Mandatory": MANDATORY}
    differences, compared = set(), 0
    for cluster in model.clusters():
        sets = [*feature_sets(cluster, 2), tuple(cluster.features)]
        elements = {(each.sort, each.id): each for each in cluster.elements}
        for features, answers in zip(sets, ask("applicability", cluster.id, sets), strict=True):
            context = ClusterContext(cluster, features)
            # matter.js leaves what depends on siblings or revisions as "Conditional".
            for sort, number, how in answers:
                rule = elements[sort, number].conformance
                if how in needs:
                    compared += 1
                    if rule.need(context) != needs[how]:
                        differences.add((rule.text, how))
    assert differences == set()
    assert compared > 20_000


def test_feature_sets_are_legal_as_in_matter_js(ask):
    differences, compared = set(), 0
    for cluster in model.clusters():
        illegal = ask("illegalFeatures", cluster.id)
        for features in feature_sets(cluster, 3):
            is_legal = not any(
                all((code in features) == on for code, on in pattern.items()) for pattern in illegal
            )
            try:
                plan = model.compose("Speaker", {cluster.id: features}, clients=["OnOff"])
                taken_as_it_is = plan.servers[cluster.id].features == set(features)
            except HomeError:
                taken_as_it_is = False
            compared += 1
            # matter.js lets a lock have users but no kind of credential. We add PINs.
            if taken_as_it_is != is_legal and not (is_legal and "USR" in features):
                differences.add((cluster.name, features, is_legal))
    assert differences == set()
    assert compared > 1500


def test_numbers_meet_constraints_as_in_matter_js(ask):
    differences, compared = set(), 0
    for cluster in model.clusters():
        numbers = [
            each for each in cluster.attributes.values() if each.type.kind in ("int", "uint")
        ]
        siblings = {each.id: 20 + 3 * place for place, each in enumerate(numbers)}
        context = ClusterContext(cluster, (), numbers, siblings.get)
        trials = [
            (each, bound + step)
            for each in numbers
            if each.type.constraint
            for bounds in each.type.constraint.ranges(context)
            for bound in bounds
            if abs(bound) < 2**53
            for step in (-1, 0, 1)
        ]
        by_name = {each.name: siblings[each.id] for each in numbers}
        answers = ask("meets", cluster.id, [(each.id, value) for each, value in trials], by_name)
        for (each, value), meets in zip(trials, answers, strict=True):
            compared += 1
            if each.type.constraint.allows(value, context) != meets:
                differences.add(each.name)
    # Their bounds are in °C or percent, which matter.js's plain test does not scale.
    assert differences == {"MinSetpointDeadBand", "Resolution", "StepValue"}
    assert compared > 700


def test_mandatory_clusters_and_features_are_those_of_matter_js_devices(ask):
    require(NODE_MODULES / "@matter/node")
    definitions = ask("devices")
    more_servers, fewer_features = set(), set()
    for kind in model.device_types():
        theirs = definitions[str(kind.id)]
        plan = model.compose(kind.id)
        assert set(plan.clients) == set(theirs["clients"]), kind
        for number, features in theirs["servers"].items():
            fewer_features |= set(features) - plan.servers[int(number)].features
        more_servers |= {
            (kind.name, each.name)
            for each in plan.servers.values()
            if str(each.id) not in theirs["servers"] and each.name not in ("Descriptor", "Binding")
        }
    # matter.js leaves a choice between clusters, or one that has a condition, to the maker.
    assert more_servers == {
        ("CookSurface", "TemperatureControl"),
        ("ElectricalEnergyTariff", "CommodityTariff"),
        ("ElectricalSensor", "ElectricalPowerMeasurement"),
        ("RootNode", "NetworkCommissioning"),
    }
    # Options that its own servers always take, and CHGEVENT, which is of Matter 1.6.
    assert fewer_features == {"GN", "SN", "EXTS", "DMTEST", "CHGEVENT"}


def test_ids_types_and_timed_flags_are_those_of_chip():
    command = [require(CHIP_PYTHON), SCRIPTS / "describe_chip.py"]
    theirs = leaves(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))
    ours = leaves({each.id: describe(each, as_chip_has_it) for each in model.clusters()})
    shared = ours.keys() & theirs.keys()
    differences = {
        element_at(path)
        for path in shared
        if str(ours[path]).lower() != str(theirs[path]).lower() and not is_withdrawn(path)
    }
    assert {each for each in differences if each.split("/")[0] not in DRAFTS} == DISPUTED
    assert len(shared) > 10_000
