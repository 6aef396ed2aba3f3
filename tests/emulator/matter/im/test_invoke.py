import pytest

from hubemu.clock import SECOND
from hubemu.matter import model
from hubemu.matter.im import status, wire
from hubemu.matter.im.status import StatusError
from hubemu.matter.transport import NoAnswer
from hubemu_firmware.tlv import decode
from tests.emulator.matter.im.support import (
    LIGHT,
    MOVE_TO_LEVEL,
    ON_OFF,
    TOGGLE,
    UNLOCK,
    VIEW_GROUP,
    grant,
    light_plan,
    path_list,
)

MOVE = {0: 100, 1: None, 2: 0, 3: 0}
TIMED = wire.TIMED_REQUEST, {0: 1000}


def command(path, fields=None, reference=None):
    return {0: path_list(path, 0), 1: fields or {}} | ({} if reference is None else {2: reference})


def request(*commands, timed=False, suppress=False):
    return wire.INVOKE_REQUEST, {0: suppress, 1: timed, 2: list(commands)}


def answer_view_group(rig, name):
    def view(fields, caller):
        return {"Status": 0, "GroupId": fields["GroupId"], "GroupName": name}

    rig.data.cluster(*VIEW_GROUP[:2]).on_command("ViewGroup", view)


def test_a_handler_gets_named_fields_and_unknown_ones_are_ignored(rig):
    assert rig.invoke(MOVE_TO_LEVEL, MOVE | {99: "new"}).check().tlv is None
    assert rig.ran == [
        {"Level": 100, "TransitionTime": None, "OptionsMask": 0, "OptionsOverride": 0}
    ]


def test_a_response_comes_back_unless_it_cannot(rig):
    answer_view_group(rig, "Hall")
    report = rig.invoke(VIEW_GROUP, {0: 7})
    assert (report.path, decode(report.tlv)) == (VIEW_GROUP, {0: 0, 1: 7, 2: "Hall"})
    answer_view_group(rig, "x" * 1300)
    assert rig.invoke(VIEW_GROUP, {0: 7}).status == status.RESOURCE_EXHAUSTED
    answer_view_group(rig, 5)
    assert rig.invoke(VIEW_GROUP, {0: 7}).status == status.FAILURE


@pytest.mark.parametrize(
    ("path", "fields", "refusal"),
    [
        ((9, 6, 2), {}, 0x7F),
        ((1, 0x101, 0), {}, 0xC3),
        ((1, 6, 77), {}, 0x81),
        (MOVE_TO_LEVEL, {0: 1}, 0x85),
        (MOVE_TO_LEVEL, MOVE | {0: "1"}, 0x85),
        (TOGGLE, [1], 0x85),
        (MOVE_TO_LEVEL, MOVE | {0: 255}, 0x87),
        (UNLOCK, {}, 0xC6),
    ],
)
def test_a_bad_command_gets_its_status_and_reaches_nobody(rig, path, fields, refusal):
    rig.data.on_invoke.append(lambda *seen: rig.ran.append(seen))
    assert rig.invoke(path, fields).status == refusal
    assert rig.ran == []


def test_a_command_without_a_handler_fails_and_is_seen(rig):
    seen = []
    rig.data.on_invoke.append(lambda server, command, *rest: seen.append((command.name, *rest)))
    assert [rig.invoke(path).status for path in ((LIGHT, 6, 1), TOGGLE)] == [1, 0]
    assert seen == [("On", {}, 1), ("Toggle", {}, 0)]
    assert rig.get(ON_OFF) is False


def test_a_handler_may_refuse(rig):
    def refuse(fields, caller):
        raise StatusError(status.FAILURE, 2)

    server = rig.data.cluster(LIGHT, 6)
    server.on_command("Toggle", refuse)
    with pytest.raises(StatusError, match=r"FAILURE \(cluster status 2\)"):
        rig.invoke(TOGGLE).check()
    server.on_command("Toggle", lambda fields, caller: server.set("OnTime", -1))
    assert rig.invoke(TOGGLE).status == status.CONSTRAINT_ERROR


def test_a_later_action_may_end_the_session_without_losing_the_answer(rig):
    def leave(fields, caller):
        caller.later(lambda: rig.device.drop(caller.session))

    rig.data.cluster(LIGHT, 6).on_command("Toggle", leave)
    assert rig.invoke(TOGGLE).status == 0
    assert rig.far.dropped


def test_privilege_fabric_and_transport_are_required(rig):
    assert rig.invoke(VIEW_GROUP, {0: 1}, session=rig.connect(fabric=0, node=0)[0]).status == 0x7E
    rig.data.add_endpoint(5, model.compose("Snapshot Camera"))
    assert rig.invoke((5, 0x551, 0x0C)).status == status.INVALID_TRANSPORT_TYPE
    rig.allow(grant(3))
    assert [rig.invoke(path).status for path in (TOGGLE, (LIGHT, 3, 0))] == [0, 0x7E]
    rig.allow(grant(1))
    assert [rig.invoke(path).status for path in (TOGGLE, (9, 6, 2))] == [0x7E, 0x7E]


def test_a_timed_command_runs_only_within_its_window(rig):
    assert rig.invoke(UNLOCK, timed_ms=1).status == status.TIMEOUT
    assert rig.ran == []
    assert rig.invoke(UNLOCK, timed_ms=1000).status == 0
    assert rig.ran == [{}]


def test_the_timed_flag_must_match_what_came_before(rig):
    assert rig.refusal(request(command(UNLOCK), timed=True)) == 0xC9
    assert rig.refusal(TIMED, request(command(UNLOCK))) == 0xC9
    assert rig.refusal(TIMED, (wire.READ_REQUEST, {0: [path_list(ON_OFF)], 3: True})) == 0x80
    assert rig.ran == []


def test_a_command_can_be_stopped_after_its_timed_request(rig):
    def stop():
        raise LookupError

    with pytest.raises(LookupError):
        rig.invoke(UNLOCK, timed_ms=60_000, before_sending=stop)
    assert rig.ran == [] and 0 < rig.clock.now < SECOND


def test_a_suppressed_response_is_not_sent(rig):
    with pytest.raises(NoAnswer):
        rig.talk(request(command(TOGGLE), suppress=True))
    assert rig.ran == [{}]


def test_a_batch_needs_room_and_references(rig):
    toggle, move = command(TOGGLE, reference=4), command(MOVE_TO_LEVEL, MOVE, 5)
    assert rig.refusal(request(toggle, move)) == 0x80
    rig.data.cluster(0, "BasicInformation").set("MaxPathsPerInvoke", 2)
    for second in toggle | {2: 5}, move | {2: 4}, command(MOVE_TO_LEVEL, MOVE):
        assert rig.refusal(request(toggle, second)) == 0x80
    assert rig.refusal(request()) == 0x80
    assert rig.ran == []
    [(_, response)] = rig.talk(request(toggle, move))
    assert [(block[1][1], block[1][2]) for block in response[1]] == [({0: 0}, 4), ({0: 0}, 5)]


def test_the_answers_to_a_wildcard_come_in_chunks(rig):
    for number in range(10, 90):
        rig.data.add_endpoint(number, light_plan())
    first, second = rig.talk(request(command((None, 6, 2))), (wire.STATUS_RESPONSE, {0: 0}))
    assert first[1][2] is True and 2 not in second[1]
    assert len(first[1][1] + second[1][1]) == 81
