"""The client against servers that do what ours does not."""

import pytest

from hubemu.matter.errors import MatterError
from hubemu.matter.im import reports, status, wire
from hubemu.matter.im.status import StatusError
from hubemu_firmware.tlv import Members, decode, encode
from tests.emulator.matter.im.support import (
    ALARM,
    LABELS,
    ON_OFF,
    ON_TIME,
    TOGGLE,
    UNLOCK,
    path_list,
    values,
)

APPEND = (5, None)


def value(path, data):
    return {1: {0: 1, 1: path if type(path) is Members else path_list(path), 2: data}}


def chunk(*blocks, more=False):
    return wire.REPORT_DATA, {1: list(blocks), 3: more, 4: not more}


def test_compressed_paths_and_appends_are_joined_across_chunks(rig):
    compressed = Members([(0, True), APPEND])
    rig.impersonate(
        wire.READ_REQUEST,
        chunk(value(LABELS, [1]), value(compressed, 2), more=True),
        chunk(value(compressed, [3]), value(ON_OFF, None), value(Members([(0, True), (4, 9)]), 4)),
    )
    assert values(rig.read(LABELS)) == {LABELS: [1, 2, [3]], ON_OFF: None, (1, 6, 9): 4}


def test_a_list_that_fails_halfway_gives_only_the_failure(rig):
    failure = {0: {0: path_list(LABELS), 1: {0: 0x89}}}
    blocks = value(LABELS, []), value(path_list(LABELS, 2, APPEND), 1), failure
    rig.impersonate(wire.READ_REQUEST, chunk(*blocks))
    assert [(each.status, each.tlv) for each in rig.read(LABELS)] == [(0x89, None)]


def test_delta_timestamps_add_up(rig):
    stamps = [{3: 1000}, {5: 20}, {5: 3}, {4: 7}, {6: 1}]
    events = [{1: {0: path_list(ALARM, 1), 1: n, 2: 1, **each}} for n, each in enumerate(stamps)]
    rig.impersonate(wire.READ_REQUEST, (wire.REPORT_DATA, {2: events, 4: True}))
    assert [each.timestamp_ms for each in rig.read(events=[ALARM])] == [1000, 1020, 1023, 7, 8]


@pytest.mark.parametrize(
    "block",
    [value(path_list(LABELS, 2, APPEND), 1), value((1, None, 0), 1), {1: {1: path_list(ON_OFF)}}],
)
def test_a_malformed_report_is_refused(rig, block):
    asked = rig.impersonate(wire.READ_REQUEST, chunk(block, more=True))
    with pytest.raises(MatterError, match="malformed"):
        rig.read(ON_OFF)
    assert decode(asked[-1][1])[0] == status.INVALID_ACTION


def test_an_endless_report_is_cut_off(rig, monkeypatch):
    monkeypatch.setattr(reports, "MAX_CHUNKS", 20)
    asked = rig.impersonate(wire.READ_REQUEST, *[chunk(more=True)] * 50)
    with pytest.raises(MatterError, match="more than 20 messages"):
        rig.read(ON_OFF)
    assert decode(asked[-1][1])[0] == status.RESOURCE_EXHAUSTED


def test_a_refusal_of_the_whole_request_is_told_and_nothing_is_repeated(rig):
    busy = wire.STATUS_RESPONSE, {0: status.BUSY}
    opcodes = wire.READ_REQUEST, wire.WRITE_REQUEST, wire.INVOKE_REQUEST, wire.TIMED_REQUEST
    asked = [rig.impersonate(opcode, busy) for opcode in opcodes]
    with pytest.raises(StatusError, match="BUSY"):
        rig.read(ON_OFF)
    answers = rig.write(ON_TIME, 1), rig.invoke(TOGGLE), rig.invoke(UNLOCK, timed_ms=9)
    assert [answer.status for answer in answers] == [status.BUSY] * 3
    assert [len(each) for each in asked] == [1] * 4


def test_an_answer_about_another_path_is_not_taken_for_success(rig):
    done = {0: path_list(ON_OFF), 1: {0: 0}}
    rig.impersonate(wire.WRITE_REQUEST, (wire.WRITE_RESPONSE, {0: [done]}))
    done = {1: {0: path_list(UNLOCK, 0), 1: {0: 0}}}
    rig.impersonate(wire.INVOKE_REQUEST, (wire.INVOKE_RESPONSE, {0: False, 1: [done]}))
    for ask in lambda: rig.write(ON_TIME, 1), lambda: rig.invoke(TOGGLE):
        with pytest.raises(MatterError, match="does not answer"):
            ask()


async def send_report(rig, fields):
    with rig.device.open(rig.far, wire.PROTOCOL) as exchange:
        exchange.send(wire.REPORT_DATA, encode(fields))
        return decode((await exchange.receive()).payload)[0]


def test_a_report_may_overtake_the_subscribe_response(rig):
    answers = []

    async def publish(exchange, message):
        exchange.send(wire.REPORT_DATA, encode({0: 5, 1: [value(ON_OFF, False)]}))
        await exchange.receive()
        answers.append(await send_report(rig, {0: 5, 1: [value(ON_OFF, True)]}))
        exchange.send(wire.SUBSCRIBE_RESPONSE, encode({0: 5, 2: 17}))

    rig.device.listen(wire.PROTOCOL, wire.SUBSCRIBE_REQUEST, publish)
    subscription, priming = rig.subscribe(ON_OFF, max_interval_s=10)
    assert [decode(each.tlv) for each in priming] == [False, True]
    assert (answers, subscription.max_interval_s, rig.heard) == ([0], 17, [])


def test_a_report_that_breaks_off_lapses_the_subscription(rig):
    subscription, _ = rig.subscribe(ON_OFF, name="main")
    rig.run(send_report(rig, {0: subscription.id, 1: [value(ON_OFF, True)], 3: True}))
    assert (rig.heard, rig.lapsed) == ([], ["main"])
