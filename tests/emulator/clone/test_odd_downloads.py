"""Real devices break the standard in every way. None of that may break the emulator."""

import json
import os
from random import Random

import pytest

from hubemu import HomeError
from hubemu.clock import SECOND
from hubemu.home.kinds import checked_value
from hubemu.matter import model
from hubemu.matter.devices.behaviours import BEHAVIOURS
from hubemu_firmware import tlv
from tests.emulator.clone import downloads
from tests.emulator.matter.devices.bench import Bench

ROUNDS = int(os.environ.get("HUBEMU_CLONE_ROUNDS", 25))
ANYTHING = [None, True, 0, 0, 1, 1, 2, 3, 100, 254, 255, 2000, 65535, -1, 2**64, 1.5, float("nan")]
ANYTHING += [
    "",
    "**REDACTED**",
    "AAE=",
    "\ud800",
    [],
    [1],
    [{}],
    [{"0": "a", "1": 1}],
    {},
    {"0": 5},
]
TYPES = [0x0A, 0x0F, 0x15, 0x2B, 0x43, 0x74, 0x76, 0x100, 0x10A, 0x10D, 0x202, 0x301, 0xFFF10001]


def some(random, members, share):
    return [each for each in members if random.random() < share]


def odd_cluster(random, cluster):
    attributes = some(random, [*cluster.attributes, 0xFFF10000], random.choice([0.5, 1]))
    given = {each: random.choice(ANYTHING) for each in attributes}
    features = random.choice([random.getrandbits(8), 2**16 - 1, 0, None])
    return given | {"commands": [*cluster.commands, 0xFFF10000], "features": features}


def odd_node(random):
    def clusters():
        names = [*random.sample(sorted(BEHAVIOURS), 6), *some(random, ["OnOff"], 0.5)]
        chosen = [*map(model.cluster, names), *random.sample(model.clusters(), 3)]
        return {each.id: odd_cluster(random, each) for each in chosen if each.id != 29}

    endpoints = (
        downloads.endpoint(n, random.sample(TYPES, 2), clusters(), some(random, range(5), 0.3))
        for n in random.sample(range(1, 5), 2)
    )
    return downloads.node("Odd", *endpoints, root=clusters())


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.one_in(4)
def test_it_answers_every_read_command_and_write(seed, tmp_path):
    random = Random(seed)
    path = tmp_path / "odd.json"
    path.write_text(json.dumps(odd_node(random)))
    bench = Bench(clone=path)
    client, session = bench.client, bench.session
    bench.run(client.subscribe(session, [(None, None, None)]))
    for fitting in bench.matter._furnishing.fittings.values():
        for cluster in fitting.blueprint.behaviours:
            plan = fitting.blueprint.plan.servers[cluster]
            for command in plan.commands.values():
                fields = {
                    name: field.type.fit(
                        random.choice([1, 200]) if field.type.kind == "uint" else None
                    )
                    for name, field in command.type.by_name.items()
                }
                data = tlv.encode(command.type.to_tlv(fields))
                bench.run(client.invoke(session, (fitting.number, cluster, command.id), data, 1000))
            for name in BEHAVIOURS[plan.name].writes:
                if attribute := plan.find_attribute(name):
                    value = attribute.type.to_tlv(attribute.type.fit(random.choice([1, 2000])))
                    path = fitting.number, cluster, attribute.id
                    bench.run(client.write(session, path, tlv.encode(value)))
        body = fitting.body
        for capability, by_key in body.quantities.items():
            for key, quantity in by_key.items():
                for value in (*quantity.choices, *quantity.limits, True, False, None):
                    try:
                        checked = checked_value(body.quantities, capability, key, value)
                    except HomeError:
                        continue
                    body.set(capability, key, checked)
    bench.clock.run_until(bench.clock.now + 30 * SECOND)
    reports = bench.run(client.read(session, [(None, None, None)]))
    assert [each.path for each in reports if each.tlv is None] == []
