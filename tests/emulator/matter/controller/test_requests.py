import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu.clock import SECOND
from hubemu.matter.im import reading
from hubemu.matter.im.status import FAILURE, UNSUPPORTED_ENDPOINT
from hubemu.matter.network.port import OPERATIONAL
from hubemu_firmware import tlv
from hubemu_firmware.board import (
    ACKNOWLEDGED,
    ATTRIBUTE,
    COMMAND,
    DROPPED,
    EVENT,
    REJECTED,
    UNPROVEN,
)

from .bench import HUB, IDENTIFY, IDENTIFY_TIME, ON_OFF, POWER, SWITCH, TOGGLE, Bench, button


def handshakes(bench):
    """The messages in clear that the hub began an exchange with, less their repetitions."""
    sigma1 = 0x30
    sent = {data for source, _, data in bench.wire.sent if source == HUB and data[1:3] == b"\0\0"}
    return sum(data[17] == sigma1 for data in sent)


def test_a_command_is_cleared_then_answered_then_finished(bench):
    device = bench.pair()
    ticket = bench.toggle(device)
    bench.settle()
    assert bench.firmware.calls == [
        ("may command", device.id, ticket),
        ("reports", device.id, ticket, [(*TOGGLE, 0, None, None, None)]),
        ("finished", ticket, ACKNOWLEDGED, {}),
    ]
    assert device.toggles == 1


def test_requests_go_in_order_on_one_session(bench):
    device = bench.pair()
    bench.reboot()
    bench.wire.sent.clear()
    writes = [
        bench.ask("command", device.id, ATTRIBUTE, IDENTIFY_TIME, tlv.encode(n), timed_ms)
        for n, timed_ms in enumerate([0, 1000, 0, 1000, 0])
    ]
    read = bench.read(device, IDENTIFY_TIME)
    assert bench.outcomes([*writes, read]) == [ACKNOWLEDGED] * 6
    assert list(bench.firmware.finished) == [*writes, read]
    assert bench.firmware.values(read) == [(IDENTIFY_TIME, 4)]
    assert handshakes(bench) == 1
    assert bench.heap_is_free


def test_a_refusal_comes_as_a_report_and_in_words(bench):
    device = bench.pair()
    ticket = bench.ask("command", device.id, COMMAND, (1, IDENTIFY, 0), tlv.encode({0: 1}), 0)
    assert bench.end_of(ticket) == (REJECTED, {"error": "The device answered FAILURE."})
    assert bench.firmware.take("reports")[0][2] == [(1, IDENTIFY, 0, FAILURE, None, None, None)]


@pytest.mark.parametrize(
    ("path", "payload"),
    [((None, ON_OFF, 2), b"\x15\x18"), (TOGGLE, b"\x15"), (TOGGLE, tlv.encode({0: bytes(1300)}))],
)
def test_what_cannot_be_sent_is_dropped(bench, path, payload):
    device = bench.pair()
    bench.wire.sent.clear()
    assert bench.end_of(bench.ask("command", device.id, COMMAND, path, payload, 0))[0] == DROPPED
    assert bench.wire.sent == []


def test_a_request_to_a_stranger_is_dropped(bench):
    assert bench.end_of(bench.ask("remove", "f" * 16))[0] == DROPPED


def test_the_firmware_has_its_say_after_the_timed_request(bench):
    device = bench.pair()
    bench.wire.sent.clear()
    heard = []
    bench.firmware.permit = lambda ticket: heard.append(len(bench.wire.sent))
    assert bench.end_of(bench.toggle(device, timed_ms=1000))[0] == DROPPED
    assert (heard, device.toggles) == ([2], 0)


def test_a_cancelled_command_never_leaves(bench):
    device = bench.pair()
    timed, queued, kept = bench.toggle(device, 1000), bench.toggle(device), bench.toggle(device)
    bench.advance(0.001)
    bench.call("cancel", timed)
    bench.call("cancel", queued)
    bench.settle()
    assert (list(bench.firmware.finished), device.toggles) == ([kept], 1)
    assert bench.heap_is_free


def test_a_command_whose_answer_is_lost_is_unproven_and_not_repeated(bench):
    device = bench.pair()
    ticket = bench.toggle(device)
    bench.advance(0.001)
    bench.wire.cut.add(device.address)
    bench.run_until(lambda: ticket in bench.firmware.finished)
    bench.wire.cut.clear()
    assert bench.outcomes([ticket, bench.read(device)]) == [UNPROVEN, ACKNOWLEDGED]
    assert device.toggles == 1


@pytest.mark.parametrize(
    ("request_", "outcome", "toggles"),
    [
        (Bench.read, ACKNOWLEDGED, 0),
        (lambda bench, device: bench.toggle(device, timed_ms=1000), ACKNOWLEDGED, 1),
        (Bench.toggle, UNPROVEN, 0),
    ],
)
def test_only_what_is_harmless_is_retried_after_a_silent_restart(bench, request_, outcome, toggles):
    device = bench.pair()
    device.restart(announce=False)
    assert bench.outcomes([request_(bench, device), bench.read(device)]) == [outcome, ACKNOWLEDGED]
    assert device.toggles == toggles


def test_no_command_is_lost_on_the_old_session_of_a_node_that_announced_its_restart(bench):
    device = bench.pair()
    device.restart()
    bench.advance(0.01)
    assert bench.end_of(bench.toggle(device))[0] == ACKNOWLEDGED


def test_the_whole_queue_of_a_dead_node_fails_at_once(bench):
    device = bench.pair()
    bench.wire.cut.add(device.address)
    began = bench.clock.now
    tickets = [bench.toggle(device) for _ in range(1500)]
    assert bench.outcomes(tickets) == [UNPROVEN] + [DROPPED] * 1499
    assert bench.clock.now - began < 15 * SECOND
    assert bench.heap_is_free


def test_a_request_is_not_failed_by_an_attempt_that_began_before_it(bench):
    device = bench.pair()
    bench.reboot()
    bench.wire.cut.add(device.address)
    bench.wire.sent.clear()
    early = bench.toggle(device)
    bench.run_until(lambda: len(bench.wire.sent) == 5)
    bench.wire.cut.clear()
    assert bench.outcomes([early, bench.toggle(device)]) == [DROPPED, ACKNOWLEDGED]


def test_a_node_that_asks_for_hours_of_patience_does_not_hold_up_settling(bench):
    device = bench.pair(via="udp")
    [record] = bench.wire.ports[device.address].records
    bench.reboot()
    bench.wire.cut.add(device.address)
    bench.end_of(bench.read(device))
    slow = record._replace(text={"SII": "3600000"}, addresses=("udp:a", "udp:b", "udp:c"))
    bench.wire.ports[HUB].on_record(slow)
    assert bench.outcomes([bench.toggle(device) for _ in range(5)]) == [DROPPED] * 5


def test_without_memory_a_request_is_refused():
    bench = Bench(psram=400)
    device = bench.pair()
    tickets = [bench.read(device), bench.read(device)]
    assert not bench.call("read", device.id, ATTRIBUTE, [POWER], None, "one too many")
    assert bench.outcomes(tickets) == [ACKNOWLEDGED] * 2
    assert bench.heap_is_free


def test_a_long_read_is_split_as_far_as_the_node_needs(bench, monkeypatch):
    device = bench.pair()
    monkeypatch.setattr(reading, "MAX_PATHS", 2)
    paths = [(endpoint, ON_OFF, 0) for endpoint in range(2, 22)]
    assert bench.end_of(bench.read(device, *paths))[0] == ACKNOWLEDGED
    [(_, _, reports)] = bench.firmware.take("reports")
    assert [each[:4] for each in reports] == [(*path, UNSUPPORTED_ENDPOINT) for path in paths]


def test_equal_reads_without_a_ticket_wait_only_once(bench):
    device = bench.pair()
    for _ in range(5):
        assert bench.call("read", device.id, ATTRIBUTE, [POWER], None, "")
    bench.settle()
    assert bench.firmware.values() == [(POWER, False)] * 2
    assert bench.firmware.finished == {}
    assert bench.heap_is_free


def test_events_are_read_from_a_number_on(bench):
    device = bench.pair(button())
    numbers = [device.cluster(SWITCH).emit(1, {"NewPosition": 1}) for _ in range(3)]
    bench.end_of(bench.ask("read", device.id, EVENT, [(1, SWITCH, None)], numbers[1]))
    assert [each[6] for each in bench.firmware.take("reports")[0][2]] == numbers[1:]


def test_a_subscription_reports_until_it_is_cancelled(bench):
    device = bench.pair()
    ticket = bench.subscribe(device)
    bench.end_of(bench.toggle(device))
    assert bench.firmware.values(ticket) == [(POWER, False), (POWER, True)]
    bench.advance(11)
    assert bench.firmware.take("reports") == [(device.id, ticket, [])]
    assert not bench.heap_is_free
    bench.call("cancel", ticket)
    bench.advance(60)
    assert (bench.firmware.take("reports"), ticket in bench.firmware.finished) == ([], False)
    assert bench.heap_is_free


def test_a_subscription_finishes_by_being_refused_or_by_lapsing(bench):
    device = bench.pair()
    refused, lapsing = bench.subscribe(device, (9, ON_OFF, 0)), bench.subscribe(device)
    assert bench.end_of(refused)[0] == REJECTED
    bench.wire.cut.add(device.address)
    bench.advance(40)
    assert bench.end_of(lapsing) == (UNPROVEN, {"error": "The subscription has lapsed."})
    assert bench.heap_is_free


@pytest.mark.parametrize("announce", [False, True])
def test_a_node_on_a_real_network_is_found_at_its_new_address(bench, announce):
    device = bench.pair(via="udp")
    device.restart(announce, address="udp:[fd00::2]:5540")
    assert bench.end_of(bench.read(device))[0] == ACKNOWLEDGED
    bench.reboot()
    began = bench.clock.now
    assert bench.end_of(bench.read(device))[0] == ACKNOWLEDGED
    assert bench.clock.now - began < SECOND


@pytest.mark.parametrize(("via", "claimed"), [("wifi", "udp:[::1]:1"), ("udp", "wifi:other")])
def test_no_announcement_moves_a_node_into_or_out_of_the_process(bench, via, claimed):
    device = bench.followed(via=via)
    [record] = bench.wire.ports[device.address].records
    assert record.service == OPERATIONAL
    bench.wire.cut.add(device.address)
    bench.wire.ports[HUB].on_record(record._replace(addresses=(claimed,)))
    bench.outcomes([bench.read(device)])
    assert claimed not in {destination for _, destination, _ in bench.wire.sent}


@settings(max_examples=settings().max_examples // 4)
@given(
    st.integers(0, 2**16),
    st.lists(st.sampled_from(["toggle", "timed", "read", "restart", "cut", "wait"]), max_size=25),
)
def test_on_a_bad_network_each_request_ends_truthfully(seed, steps):
    bench = Bench()
    device = bench.followed()
    bench.wire.trouble = 0.2
    bench.wire._random.seed(seed)
    commands, reads = [], []
    for step in steps:
        if step in ("toggle", "timed"):
            commands.append(bench.toggle(device, 10_000 if step == "timed" else 0))
        elif step == "read":
            reads.append(bench.read(device))
        elif step == "restart":
            device.restart()
        elif step == "cut":
            bench.wire.cut ^= {device.address}
        bench.advance(3 if step == "wait" else 0.003)
    outcomes = bench.outcomes(commands)
    assert len(bench.outcomes(reads)) == len(reads)
    certain = outcomes.count(ACKNOWLEDGED)
    assert certain <= device.toggles <= certain + outcomes.count(UNPROVEN)
    assert bench.heap_is_free

    bench.wire.trouble, bench.wire.cut = 0, set()
    bench.advance(200)
    assert bench.firmware.values()[-1:] in ([(POWER, device.cluster(ON_OFF).get(0))], [])
    device.cluster(ON_OFF).set(0, flipped := not device.cluster(ON_OFF).get(0))
    bench.settle()
    assert bench.firmware.values() == [(POWER, flipped)]
