import pytest

from hubemu.matter import model
from hubemu.matter.errors import MatterError
from hubemu.matter.im import status, wire
from hubemu.matter.im.status import StatusError
from hubemu.matter.im.writing import MAX_CHANGES
from hubemu_firmware.tlv import Signed
from tests.emulator.matter.im.support import (
    ACL,
    BINDINGS,
    HUB_NODE,
    LABELS,
    LIGHT,
    NODE_LABEL,
    ON_LEVEL,
    ON_OFF,
    ON_TIME,
    grant,
    labels,
    labels_tlv,
    light_plan,
    path_list,
)


def replace(path, value, version=None):
    return {1: path_list(path), 2: value} | ({} if version is None else {0: version})


def append(path, entry):
    return {1: path_list(path, 2, (5, None)), 2: entry}


def request(*blocks, more=False, timed=False, suppress=False):
    return wire.WRITE_REQUEST, {0: suppress, 1: timed, 2: list(blocks), 3: more}


def statuses(answers):
    return [block[1][0] for _, fields in answers for block in fields[0]]


@pytest.mark.parametrize(
    ("path", "value"), [(NODE_LABEL, "Hall"), (ON_LEVEL, 254), (ON_LEVEL, None), (ON_TIME, 9)]
)
def test_a_write_is_stored(rig, path, value):
    rig.set(ON_LEVEL, 7)
    assert rig.write(path, value).status == 0
    assert rig.get(path) == value


@pytest.mark.parametrize(
    ("path", "value", "refusal"),
    [
        ((9, 6, 0), 1, 0x7F),
        ((1, 0x101, 0), 1, 0xC3),
        ((1, 6, 77), 1, 0x86),
        (ON_OFF, True, 0x88),
        ((1, 6, 0xFFFD), 1, 0x88),
        (NODE_LABEL, "x" * 33, 0x87),
        (ON_LEVEL, 255, 0x87),
        (ON_LEVEL, 0, 0x87),
        (ON_TIME, 0x10000, 0x87),
        (ON_TIME, "1", 0x8D),
        (ON_TIME, Signed(1), 0x8D),
        (ON_TIME, None, 0x8D),
        (LABELS, [{0: "no value"}], 0x8D),
    ],
)
def test_a_bad_write_gets_its_status_and_changes_nothing(rig, path, value, refusal):
    before = repr(rig.memory)
    assert rig.write(path, value).status == refusal
    assert repr(rig.memory) == before


def test_constraints_follow_sibling_attributes(rig):
    rig.data.add_endpoint(5, model.compose("Speaker", elements={8: ["MinLevel"]}))
    rig.set((5, 8, 2), 50)
    assert [rig.write((5, 8, 0x11), level).status for level in (49, 50)] == [0x87, 0]


def test_privileges_are_checked_after_writability(rig):
    rig.allow(grant(1))
    assert [rig.write(path, 1).status for path in (ON_OFF, ON_TIME)] == [0x88, 0x7E]
    rig.allow(grant(3))
    assert [rig.write(ON_TIME, 1).status, rig.write(NODE_LABEL, "x").status] == [0, 0x7E]


def test_a_stale_data_version_is_refused(rig):
    version = rig.data.version(*ON_TIME[:2])
    assert statuses(rig.talk(request(replace(ON_TIME, 1, version)))) == [0]
    assert statuses(rig.talk(request(replace(ON_TIME, 2, version)))) == [0x92]
    assert rig.get(ON_TIME) == 1


def test_a_long_list_is_written_in_chunks(rig):
    assert rig.write(LABELS, labels_tlv(150)).status == 0
    assert rig.get(LABELS) == labels(150)
    assert len(rig.wire.sent) > 10


def test_a_list_cannot_grow_without_end_and_may_be_written_again_at_once(rig):
    assert rig.write(LABELS, labels_tlv(600)).status == status.RESOURCE_EXHAUSTED
    assert rig.write(LABELS, []).status == 0


def test_what_cannot_be_sent_is_refused_before_anything_is(rig):
    with pytest.raises(MatterError, match="too large"):
        rig.write(NODE_LABEL, "x" * 1300)
    with pytest.raises(MatterError, match="timed write"):
        rig.write(LABELS, labels_tlv(150), timed_ms=100)
    with pytest.raises(MatterError, match="not TLV"):
        rig.run(rig.client.write(rig.session, NODE_LABEL, b""))
    assert rig.wire.sent == []


def test_a_handler_gets_a_list_whole_in_place_of_its_being_stored(rig):
    seen = []
    rig.data.cluster(*LABELS[:2]).on_write(0, lambda value, caller: seen.append(value))
    blocks = [replace(LABELS, []), *(append(LABELS, each) for each in labels_tlv(3))]
    assert statuses(rig.talk(request(*blocks))) == [0] * 4
    assert seen == [labels(3)] and rig.get(LABELS) == []


def test_a_handler_may_refuse_and_a_provided_value_needs_one(rig):
    def refuse(value, caller):
        raise StatusError(status.FAILURE, 3)

    server = rig.data.cluster(*ON_TIME[:2])
    server.provide("OnTime", lambda caller: 4)
    assert rig.write(ON_TIME, 1).status == status.FAILURE
    server.on_write("OnTime", refuse)
    assert rig.write(ON_TIME, 1).cluster_status == 3


def test_appends_share_the_fate_of_their_replacement(rig):
    rig.set(LABELS, labels(1))
    stale = rig.data.version(*LABELS[:2]) ^ 1
    [entry] = labels_tlv(1)
    chunks = request(replace(LABELS, [], stale), more=True), request(append(LABELS, entry))
    assert statuses(rig.talk(*chunks)) == [0x92, 0x92]
    assert statuses(rig.talk(request(append(LABELS, entry), append(ON_TIME, 1)))) == [0, 0x8D]
    assert rig.get(LABELS) == labels(1) * 2


def test_an_administrator_can_refill_the_list_that_it_has_just_emptied(rig):
    entry = {1: 5, 2: 2, 3: [HUB_NODE, 9], 4: None}
    chunks = request(replace(ACL, []), more=True), request(append(ACL, entry))
    assert statuses(rig.talk(*chunks)) == [0, 0]
    assert rig.get(ACL) == [grant(5, fabric=2), grant(5, [HUB_NODE, 9])]


def test_a_list_that_another_write_has_begun_is_busy(rig):
    rig.talk(request(replace(LABELS, []), more=True))
    assert rig.write(LABELS, []).status == status.BUSY
    rig.advance(rig.far.response_timeout)
    assert rig.write(LABELS, []).status == 0


def test_a_fabric_writes_only_its_own_entries(rig):
    rig.write(BINDINGS, [{2: 7}], session=rig.connect(fabric=2)[0])
    rig.write(BINDINGS, [{2: 8, 254: 2}])
    assert rig.get(BINDINGS) == [{"Group": 7, "FabricIndex": 2}, {"Group": 8, "FabricIndex": 1}]
    assert rig.write(BINDINGS, [], session=rig.connect(fabric=0, node=0)[0]).status == 0x7E


def test_the_statuses_of_many_small_appends_are_folded_to_fit(rig):
    blocks = [append(ON_TIME, True)] * 62
    assert statuses(rig.talk(request(*blocks))) == [0x8D]


def test_a_wildcard_endpoint_reaches_those_that_have_the_attribute(rig):
    rig.data.add_endpoint(2, light_plan())
    everywhere = (None, *ON_TIME[1:])
    assert statuses(rig.talk(request(replace(everywhere, 5), replace((None, 6, 0), True)))) == [
        0,
        0,
    ]
    assert [rig.get((number, *ON_TIME[1:])) for number in (1, 2)] == [5, 5]
    for number in range(10, 10 + MAX_CHANGES):
        rig.data.add_endpoint(number, light_plan())
    assert rig.refusal(request(replace(everywhere, 6))) == status.PATHS_EXHAUSTED
    assert rig.get(ON_TIME) == 5


@pytest.mark.parametrize(
    ("message", "refusal"),
    [
        (request(replace(ON_TIME, 1), replace((LIGHT, 6, None), 1)), 0x80),
        (request(replace(ON_TIME, 1), {1: path_list(LABELS, 2, (5, 0)), 2: {}}), 0x80),
        (request(replace(ON_TIME, 1), more=True, suppress=True), 0x80),
        (request(replace(ON_TIME, 1), timed=True), 0xC9),
    ],
)
def test_an_illegal_write_is_refused_whole(rig, message, refusal):
    assert rig.refusal(message) == refusal
    assert rig.get(ON_TIME) == 0


def test_a_write_may_be_timed_or_unanswered(rig):
    assert rig.write(ON_TIME, 1, timed_ms=100).status == 0
    with pytest.raises(MatterError, match="did not answer"):
        rig.talk(request(replace(ON_TIME, 2), suppress=True))
    assert rig.get(ON_TIME) == 2


def test_an_atomic_attribute_takes_no_plain_write(rig):
    rig.data.add_endpoint(5, model.compose("Thermostat", {"Thermostat": ["HEAT", "PRES"]}))
    assert rig.write((5, 0x201, 0x50), []).status == status.INVALID_IN_STATE
