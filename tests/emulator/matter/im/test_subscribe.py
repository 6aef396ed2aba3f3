import marshal

import cbor2
import pytest

from hubemu.clock import MS, SECOND, Clock
from hubemu.matter.im import status, wire
from hubemu.matter.im.publisher import SUBSCRIPTIONS_PER_FABRIC
from hubemu.matter.im.status import StatusError
from hubemu_firmware.tlv import encode
from tests.emulator.matter.im.support import (
    ALARM,
    EVERYTHING,
    LABELS,
    LEVEL,
    LIGHT,
    NODE_LABEL,
    ON_OFF,
    ON_TIME,
    PARTS,
    Rig,
    grant,
    labels,
    labels_tlv,
    light_plan,
    path_list,
    values,
)


def news(rig):
    rig.wire.settle()
    heard, rig.heard[:] = [values(reports) for _, reports in rig.heard], []
    return heard


def served(rig):
    return list(rig.server.publisher.subscriptions)


def test_priming_gives_what_a_read_gives(rig):
    rig.alarm()
    _, priming = rig.subscribe(EVERYTHING, events=[EVERYTHING])
    assert values(priming) == values(rig.read(EVERYTHING, events=[EVERYTHING]))
    assert len(priming) > 150 and news(rig) == []


def test_the_changes_of_one_instant_share_a_report(rig):
    rig.subscribe((LIGHT, None, None), ON_OFF)
    for path, value in (ON_OFF, True), (LEVEL, 5), (LEVEL, 6), (ON_TIME, 0), (NODE_LABEL, "x"):
        rig.set(path, value)
    rig.wire.settle()
    [(_, reports)] = rig.heard
    assert [(each.path, each.tlv) for each in reports] == [(ON_OFF, b"\x09"), (LEVEL, encode(6))]


def test_a_long_list_is_reported_whole(rig):
    rig.subscribe(LABELS)
    rig.set(LABELS, labels(100))
    assert news(rig) == [{LABELS: labels_tlv(100)}]


def test_a_change_during_priming_is_not_missed(rig):
    rig.hub.tasks.spawn(rig.client.subscribe(rig.session, [ON_OFF, EVERYTHING]))
    rig.advance(5 * MS)
    rig.set(ON_OFF, True)
    assert news(rig) == [{ON_OFF: True}]


def test_keep_alives_come_at_the_granted_interval_and_do_not_hold_up_settling(rig):
    subscription, _ = rig.subscribe(ON_OFF, max_interval_s=10)
    assert subscription.max_interval_s == 10 and rig.clock.now < SECOND
    rig.advance(105 * SECOND)
    assert news(rig) == [{}] * 10 and rig.lapsed == []
    assert rig.subscribe(ON_OFF, max_interval_s=0)[0].max_interval_s == 1


def test_reports_wait_for_the_minimum_interval(rig):
    rig.subscribe(LEVEL, min_interval_s=5)
    for level in 1, 2, 3, 4:
        rig.set(LEVEL, level)
        rig.advance(SECOND)
    assert news(rig) == []
    rig.advance(1.1 * SECOND)
    assert news(rig) == [{LEVEL: 4}]


def test_a_change_waits_behind_a_keep_alive_and_settling_waits_for_it(rig):
    rig.subscribe(LEVEL, max_interval_s=10)
    rig.wire.cut.add("hub")
    rig.advance(10.1 * SECOND)
    sent = len(rig.wire.sent)
    rig.set(LEVEL, 9)
    rig.advance(MS)
    assert len(rig.wire.sent) == sent
    rig.wire.cut.clear()
    assert news(rig) == [{}, {LEVEL: 9}]
    assert rig.clock.now < 12 * SECOND


def test_changes_to_a_quiet_attribute_are_left_out(rig):
    rig.subscribe((0, 0x33, None))
    rig.data.cluster(0, "GeneralDiagnostics").set("UpTime", 5)
    assert news(rig) == []


def test_an_urgent_event_is_reported_at_once_and_only_once(rig):
    old = rig.alarm()
    _, priming = rig.subscribe(events=[ALARM], since=old + 1, max_interval_s=10)
    number = rig.alarm()
    rig.wire.settle()
    rig.advance(11 * SECOND)
    assert priming == []
    assert [[each.event_number for each in reports] for _, reports in rig.heard] == [[number], []]


def test_another_event_waits_for_the_next_report(rig):
    request = {0: True, 1: 0, 2: 10, 4: [path_list(ALARM, 1)], 7: True}
    rig.talk((wire.SUBSCRIBE_REQUEST, request), (wire.STATUS_RESPONSE, {0: 0}))
    reports = []

    async def hear(exchange, message):
        reports.append(wire.parse(message.payload))

    rig.hub.listen(wire.PROTOCOL, wire.REPORT_DATA, hear)
    number = rig.alarm()
    rig.advance(9 * SECOND)
    assert reports == []
    rig.advance(2 * SECOND)
    assert [report[2][0][1][1] for report in reports] == [number]


def test_endpoints_that_come_and_go_are_reported(rig):
    rig.subscribe(PARTS, (None, 6, 0))
    rig.data.add_endpoint(7, light_plan())
    assert news(rig) == [{PARTS: [1, 3, 7], (7, 6, 0): False}]
    rig.set((7, 6, 0), True)
    rig.data.remove_endpoint(7)
    assert news(rig) == [{PARTS: [1, 3]}]


def test_reports_stop_when_access_does(rig):
    rig.subscribe(ON_OFF, events=[ALARM])
    rig.allow(grant(5, subjects=[9]))
    rig.set(ON_OFF, True)
    rig.alarm()
    assert news(rig) == [{}]


@pytest.mark.parametrize(
    ("paths", "options"),
    [([], {}), ([(9, 6, 0)], {}), ([ON_OFF], {"min_interval_s": 9, "max_interval_s": 8})],
)
def test_a_pointless_subscription_is_refused(rig, paths, options):
    with pytest.raises(StatusError, match="INVALID_ACTION"):
        rig.subscribe(*paths, **options)
    assert served(rig) == [] and rig.client.subscriptions == {}


def test_refusing_the_priming_report_ends_the_subscription(rig):
    rig.talk((wire.SUBSCRIBE_REQUEST, {0: True, 1: 0, 2: 9, 3: [path_list(ON_OFF)], 7: True}))
    assert served(rig) == []


def test_without_keep_only_the_same_peers_subscriptions_end(rig):
    rig.allow(grant(5, subjects=None), grant(5, fabric=2))
    rig.subscribe(ON_OFF, session=rig.connect()[0])
    rig.subscribe(ON_OFF)
    others = [rig.connect(node=9)[0], rig.connect(fabric=2)[0]]
    kept = [rig.subscribe(ON_OFF, session=session)[0].id for session in others]
    kept.append(rig.subscribe(ON_OFF, keep=False)[0].id)
    assert served(rig) == kept


def test_a_cancelled_subscription_ends_at_its_next_report(rig):
    rig.client.cancel(rig.subscribe(ON_OFF, max_interval_s=10)[0])
    rig.advance(100 * SECOND)
    assert (served(rig), rig.heard, rig.lapsed) == ([], [], [])


def test_silence_ends_it_on_both_sides(rig):
    rig.subscribe(ON_OFF, name="main", max_interval_s=10)
    rig.wire.cut.add("device")
    rig.advance(10 * SECOND + rig.session.timing.delivery_time)
    assert rig.lapsed == []
    rig.advance(15 * SECOND)
    assert (served(rig), rig.lapsed) == ([], ["main"])
    assert rig.clock.next_deadline() is None


def test_a_dropped_session_ends_it(rig):
    rig.subscribe(ON_OFF, name="main")
    rig.device.close_session(rig.far)
    rig.wire.settle()
    assert (served(rig), rig.lapsed) == ([], ["main"])
    assert rig.clock.next_deadline() is None


def test_cancelled_subscriptions_push_out_no_live_one(rig):
    live = {rig.subscribe(ON_OFF)[0].id for _ in range(8)}
    for _ in range(3 * SUBSCRIPTIONS_PER_FABRIC):
        rig.client.cancel(rig.subscribe(LEVEL)[0])
    assert live <= set(served(rig))


def test_a_greedy_peer_loses_its_own_but_not_its_oldest(rig):
    rig.allow(grant(5, subjects=None), grant(5, fabric=2))
    sessions = [rig.connect(fabric=2)[0], rig.connect(node=9)[0], *[rig.session] * 30]
    ids = [rig.subscribe(ON_OFF, session=session)[0].id for session in sessions]
    assert served(rig) == ids[:3] + ids[2 - SUBSCRIPTIONS_PER_FABRIC :]


def test_closing_leaves_no_timer_and_sends_nothing(rig):
    rig.subscribe(ON_OFF)
    rig.set(ON_OFF, True)
    sent = len(rig.wire.sent)
    for part in rig.server, rig.client, rig.device, rig.hub:
        part.close()
    assert rig.clock.next_deadline() is None and len(rig.wire.sent) == sent


def copy_of(rig, codec):
    def parts(rig):
        return rig.hub, rig.device, rig.data, rig.server, rig.client

    saved = [rig.clock.save(), rig.memory, [part.save() for part in parts(rig)]]
    clock, memory, states = codec.loads(codec.dumps(saved))
    copy = Rig(clock=Clock(clock["now"]), memory=memory, connected=False)
    for part, state in zip(parts(copy), states, strict=True):
        part.restore(state)
    copy.clock.restore_timers(clock)
    copy.hub.random.setstate(rig.hub.random.getstate())
    copy.device.random.setstate(rig.device.random.getstate())
    return copy


@pytest.mark.parametrize("codec", [marshal, cbor2])
def test_a_copy_goes_on_exactly_like_its_original(rig, codec):
    rig.alarm()
    rig.subscribe(EVERYTHING, events=[EVERYTHING], name="main", max_interval_s=10)
    rig.subscribe(LEVEL, name="slow", min_interval_s=5)
    rig.set(LEVEL, 3)
    news(rig)
    copy = copy_of(rig, codec)
    for each in rig, copy:
        each.wire.sent.clear()
        each.advance(25 * SECOND)
        each.set(ON_OFF, True)
        each.alarm()
        each.wire.settle()
    assert copy.wire.sent == rig.wire.sent
    assert [name for name, _ in copy.heard] == ["slow", "main", "main", "main"]


def test_a_copy_made_during_a_keep_alive_does_not_lapse(rig):
    rig.subscribe(ON_OFF)
    rig.clock.run_until(rig.clock.next_deadline())
    copy = copy_of(rig, marshal)
    copy.advance(200 * SECOND)
    assert copy.lapsed == [] and len(copy.heard) == 4


def test_a_report_for_an_unknown_subscription_is_refused(rig):
    async def report():
        with rig.device.open(rig.far, wire.PROTOCOL) as exchange:
            exchange.send(wire.REPORT_DATA, encode({0: 5, 4: True}))
            return wire.parse((await exchange.receive()).payload)[0]

    assert rig.run(report()) == status.INVALID_SUBSCRIPTION
