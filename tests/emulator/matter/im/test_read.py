import pytest

from hubemu.clock import SECOND
from hubemu.matter import model
from hubemu.matter.im import status, wire
from hubemu.matter.im.reading import MAX_PATHS
from hubemu.matter.im.status import StatusError
from hubemu_firmware.tlv import Members, decode, encode
from tests.emulator.matter.im.support import (
    ACL,
    ALARM,
    DEVICE_NODE,
    EVERYTHING,
    HUB_NODE,
    LABELS,
    LIGHT,
    NODE_LABEL,
    ON_OFF,
    grant,
    labels,
    labels_tlv,
    path_list,
    target,
    values,
)


def test_one_attribute_takes_three_datagrams(rig):
    rig.set(ON_OFF, True)
    assert values(rig.read(ON_OFF)) == {ON_OFF: True}
    assert len(rig.wire.sent) == 3


def test_a_concrete_path_says_what_is_missing_and_a_wildcard_does_not(rig):
    reports = rig.read((9, 6, 0), (1, 0x101, 0), (1, 6, 77), (1, 6, 0xFFFA), (9, None, None))
    assert [report.status for report in reports] == [0x7F, 0xC3, 0x86, 0x86]
    reports = rig.read(events=[(9, 6, 0), (1, 0x101, 0), (3, 0x101, 77), (9, None, None)])
    assert [report.status for report in reports] == [0x7F, 0xC3, 0xC7]


def test_a_wildcard_read_of_every_device_type_gives_what_its_lists_promise(rig):
    for number, device_type in enumerate(model.device_types(), 10):
        rig.data.add_endpoint(number, model.compose(device_type.id))
    reports = rig.read(EVERYTHING, ON_OFF)
    found = values(reports)
    promised = [
        (endpoint, cluster, attribute)
        for endpoint in [0, *found[0, 0x1D, 3]]
        for cluster in found[endpoint, 0x1D, 1]
        for attribute in found[endpoint, cluster, 0xFFFB]
    ]
    assert sorted(report.path for report in reports) == sorted(promised)
    assert max(len(datagram) for _, _, datagram in rig.wire.sent) <= 1232


def test_a_global_attribute_can_be_read_in_every_cluster(rig):
    found = values(rig.read((LIGHT, None, 0xFFFC)))
    assert len(found) == len(rig.data.endpoints[LIGHT].plan.servers)
    assert found[LIGHT, 6, 0xFFFC] == 1


def test_a_list_longer_than_a_datagram_arrives_whole(rig):
    rig.set(LABELS, labels(200))
    assert values(rig.read(LABELS, ON_OFF)) == {LABELS: labels_tlv(200), ON_OFF: False}


def test_a_value_of_any_size_arrives_or_is_refused_alone(rig):
    text = ""
    rig.data.cluster(0, 0x28).provide("NodeLabel", lambda caller: text)
    statuses = []
    for size in range(1100, 1240):
        text = "x" * size
        label, on_off = rig.read(NODE_LABEL, ON_OFF)
        assert on_off.tlv == encode(False)
        assert label.tlv == (None if label.status else encode(text))
        statuses.append(label.status)
    assert statuses == sorted(statuses) and set(statuses) == {0, status.RESOURCE_EXHAUSTED}


def test_a_reader_may_refuse_and_hooks_run_first(rig):
    def refuse(caller):
        raise StatusError(status.FAILURE, 7)

    rig.data.cluster(0, 0x28).provide("NodeLabel", refuse)
    rig.data.before_read.append(lambda: rig.set(ON_OFF, True))
    label, on_off = rig.read(NODE_LABEL, ON_OFF)
    assert (label.status, label.cluster_status, on_off.tlv) == (1, 7, encode(True))


def test_a_current_data_version_hides_its_cluster(rig):
    known = {0: Members([(1, LIGHT), (2, 6)]), 1: rig.data.version(LIGHT, 6)}
    request = wire.READ_REQUEST, {0: [path_list(ON_OFF)], 3: True, 4: [known]}
    assert 1 not in rig.talk(request)[0][1]
    rig.set(ON_OFF, True)
    [block] = rig.talk(request)[0][1][1]
    assert (block[1][0], block[1][2]) == (known[1] + 1, True)


def test_paths_may_name_the_node_and_be_compressed(rig):
    paths = [
        path_list((DEVICE_NODE, *ON_OFF), 1),
        Members([(0, True), (4, 0x4001)]),
        path_list((5, *ON_OFF), 1),
    ]
    first, second, third = rig.talk((wire.READ_REQUEST, {0: paths, 3: True}))[0][1][1]
    assert first[1][1] == path_list(ON_OFF)
    assert second[1][1] == path_list((LIGHT, 6, 0x4001))
    assert third[0][1] == {0: status.UNSUPPORTED_NODE}


@pytest.mark.parametrize(
    ("request_fields", "refusal"),
    [
        ({0: [path_list((1, None, 0))], 3: True}, status.INVALID_ACTION),
        ({1: [path_list((1, None, 0), 1)], 3: True}, status.INVALID_ACTION),
        ({0: [path_list(ON_OFF, 2, (5, 0))], 3: True}, status.INVALID_ACTION),
        ({0: [{2: 1, 3: 6, 4: 0}], 3: True}, status.INVALID_ACTION),
        ({0: [path_list((0x10000, 6, 0))], 3: True}, status.INVALID_ACTION),
        ({0: [path_list(ON_OFF)]}, status.INVALID_ACTION),
        (b"\x15", status.INVALID_ACTION),
        ({0: [Members([])] * (MAX_PATHS + 1), 3: True}, status.PATHS_EXHAUSTED),
    ],
)
def test_an_illegal_read_is_refused_whole(rig, request_fields, refusal):
    assert rig.refusal((wire.READ_REQUEST, request_fields)) == refusal


def test_other_fabrics_entries_are_left_out_or_lose_their_sensitive_fields(rig):
    ours = {1: 5, 2: 2, 3: [HUB_NODE], 4: None, 254: 1}
    assert values(rig.read(ACL))[ACL] == [ours]
    assert values(rig.read(ACL, fabric_filtered=False))[ACL] == [ours, {254: 2}]


def test_events_come_in_order_from_the_number_asked_for(rig):
    first = rig.alarm()
    rig.advance(2 * SECOND)
    numbers = [rig.alarm() for _ in range(60)]
    reports = rig.read(events=[EVERYTHING, ALARM], since=first + 1)
    assert [report.event_number for report in reports] == numbers
    report = reports[0]
    assert (report.path, report.priority, report.timestamp_ms) == (ALARM, 2, 2000)
    assert decode(report.tlv) == {0: 0}
    assert rig.read(events=[(LIGHT, None, None)]) == []


def test_a_sensitive_event_needs_its_fabric_and_its_privilege(rig):
    fields = {"AdminNodeId": 1, "AdminPasscodeId": None, "ChangeType": 1, "LatestValue": None}
    server = rig.data.cluster(0, "AccessControl")
    ours, _ = (server.emit("AccessControlEntryChanged", fields, fabric) for fabric in (1, 2))
    [report] = rig.read(events=[EVERYTHING], fabric_filtered=False)
    assert (report.event_number, decode(report.tlv)[254]) == (ours, 1)
    rig.allow(grant(4))
    assert rig.read(events=[EVERYTHING]) == []
    assert [each.status for each in rig.read(events=[(0, 0x1F, 0)])] == [0x7E]


CAT = 0xFFFF_FFFD_0000_0000


@pytest.mark.parametrize(
    ("entry", "allowed"),
    [
        (grant(1), True),
        (grant(1, subjects=None), True),
        (grant(1, subjects=[]), True),
        (grant(5, subjects=[5]), False),
        (grant(5, fabric=2), False),
        (grant(3, subjects=None, auth_mode=3), False),
        (grant(1, subjects=[CAT | 0xABCD_0002]), True),
        (grant(1, subjects=[CAT | 0xABCD_0001]), True),
        (grant(1, subjects=[CAT | 0xABCD_0003]), False),
        (grant(1, subjects=[CAT | 0xABCE_0002]), False),
        (grant(1, targets=[target(cluster=8), target(cluster=6)]), True),
        (grant(1, targets=[target(cluster=8)]), False),
        (grant(1, targets=[target(endpoint=LIGHT)]), True),
        (grant(1, targets=[target(cluster=6, endpoint=0)]), False),
        (grant(1, targets=[target(device_type=0x101)]), True),
        (grant(1, targets=[target(device_type=0x0A)]), False),
    ],
)
def test_the_access_control_list_decides(rig, entry, allowed):
    rig.allow(entry)
    session, _ = rig.connect(cats=(0xABCD_0002,))
    [report] = rig.read(ON_OFF, session=session)
    assert report.status == (0 if allowed else status.UNSUPPORTED_ACCESS)
    assert len(rig.read((None, 6, 0), session=session)) == allowed


def test_a_stranger_cannot_learn_what_exists_and_a_commissioner_can_read_all(rig):
    rig.allow()
    assert [report.status for report in rig.read((9, 6, 0), EVERYTHING)] == [0x7E]
    assert values(rig.read(ACL, session=rig.connect(fabric=0, node=0)[0])) == {ACL: []}
    rig.allow(grant(4))
    assert [report.status for report in rig.read(ACL, ON_OFF)] == [0x7E, 0]
