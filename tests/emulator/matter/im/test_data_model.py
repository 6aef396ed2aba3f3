from random import Random

import cbor2
import pytest

from hubemu.clock import Clock
from hubemu.errors import HubError
from hubemu.matter import model
from hubemu.matter.node.data_model import DataModel
from hubemu.matter.node.event_log import MAX_EVENTS
from tests.emulator.matter.im.support import (
    BINDINGS,
    LIGHT,
    LOCK,
    ON_OFF,
    ON_TIME,
    PARTS,
    Rig,
    light_plan,
)


def test_only_what_differs_from_the_default_is_stored():
    rig = Rig(connected=False)
    assert rig.memory == {}
    rig.set(ON_TIME, 300)
    assert rig.memory == {"values": {1: {6: {0x4001: b"\x05\x2c\x01"}}}}
    rig.set(ON_TIME, 0)
    assert rig.memory == {}


def test_values_and_event_numbers_outlast_a_power_cycle_and_the_rest_does_not(rig):
    rig.set(ON_OFF, True)
    number = rig.alarm()
    version = rig.data.version(*ON_OFF[:2])
    data = DataModel(Clock(), cbor2.loads(cbor2.dumps(rig.memory)), Random(1))
    data.add_endpoint(0, model.compose("Root Node"))
    data.add_endpoint(LIGHT, light_plan())
    assert data.cluster(LIGHT, "on-off").get("OnOff") is True
    assert data.events.since(0) == []
    assert data.events.next_number == number + 1
    assert data.version(*ON_OFF[:2]) != version


def test_a_new_model_draws_nothing_and_makes_servers_on_first_use():
    random, made = Random(0), []
    data = DataModel(Clock(), {}, random)
    data.add_endpoint(0, model.compose("Root Node"), furnish=made.append)
    assert not made and random.getstate() == Random(0).getstate()
    assert data.cluster(0, "BasicInformation") is data.find(0, 0x28)
    assert made == [data.find(0, 0x28)]


def test_the_version_moves_only_with_a_change(rig):
    version = rig.data.version(*ON_OFF[:2])
    rig.set(ON_OFF, False)
    assert rig.data.version(*ON_OFF[:2]) == version
    rig.set(ON_OFF, True)
    assert rig.data.version(*ON_OFF[:2]) == version + 1


def test_root_and_aggregator_list_descendants_and_others_their_children(rig):
    data = rig.data
    data.add_endpoint(10, model.compose("Aggregator"))
    for number, parent in (11, 10), (12, 11), (13, 12):
        data.add_endpoint(number, light_plan(), parent)
    parts = {number: rig.get((number, *PARTS[1:])) for number in (0, 10, 11, 13)}
    assert parts == {0: [1, 3, 10, 11, 12, 13], 10: [11, 12, 13], 11: [12], 13: []}

    rig.set((13, 6, 0), True)
    changes = []
    data.on_change.append(changes.append)
    data.remove_endpoint(12)
    assert [path[0] for path in changes] == [11, 10, 0]
    assert rig.get(PARTS) == [1, 3, 10, 11]
    assert 13 not in rig.memory["values"]


def test_mistakes_are_named_and_change_nothing(rig):
    data = rig.data
    for mistake, text in [
        (lambda: data.cluster(9, 6), "no endpoint 9. There are: 0, 1, 3"),
        (lambda: data.cluster(LIGHT, "DoorLock"), "DoorLock"),
        (lambda: data.add_endpoint(LIGHT, light_plan()), "already"),
        (lambda: data.add_endpoint(0xFFFF, light_plan()), "from 0 to"),
        (lambda: data.add_endpoint(7, light_plan(), parent=9), "no endpoint 9"),
        (lambda: data.remove_endpoint(0), "root"),
        (lambda: rig.set(ON_OFF, 1), "true or false"),
        (lambda: rig.set(PARTS, []), "follows from"),
        (lambda: data.cluster(LOCK, "DoorLock").emit("DoorLockAlarm"), "AlarmCode is missing"),
    ]:
        with pytest.raises(HubError, match=text):
            mistake()
    assert list(data.endpoints) == [0, 1, 3]
    assert list(rig.memory["values"]) == [0]


def test_chatter_cannot_push_an_alarm_out_of_the_log(rig):
    first = rig.alarm()
    for _ in range(3 * MAX_EVENTS):
        last = rig.data.log_event((0, 0x28, 2), 1, None, b"\x15\x18")
    kept = [record[0] for record in rig.data.events.since(0)]
    assert kept == [first, *range(last - MAX_EVENTS + 1, last + 1)]


def test_removing_a_fabric_takes_its_entries_and_events(rig):
    rig.set(BINDINGS, [{"Group": 5, "FabricIndex": 1}, {"Group": 6, "FabricIndex": 2}])
    numbers = [rig.data.log_event((0, 0x1F, 0), 1, fabric, b"\x15\x18") for fabric in (1, 2)]
    rig.data.remove_fabric(1)
    assert rig.get(BINDINGS) == [{"Group": 6, "FabricIndex": 2}]
    assert [record[0] for record in rig.data.events.since(0)] == numbers[1:]
