import pytest

from hubemu.clock import SECOND
from hubemu.matter.im import reading
from hubemu.matter.node import root
from hubemu_firmware.board import ACKNOWLEDGED, DROPPED, UNPROVEN

from .bench import (
    BRIDGED,
    DESCRIPTOR,
    HUB,
    INITIAL_PRESS,
    INTERVAL_S,
    LEVEL,
    ON_OFF,
    POWER,
    SWITCH,
    button,
    plan,
)

PRESS = (1, SWITCH, INITIAL_PRESS)


def names(bench):
    return [call[0] for call in bench.firmware.calls]


def held_by(device):
    return device.node.save()["server"]["subscriptions"]


def bridge(device, number, *types, **options):
    endpoint = plan("Bridged Node", *types, elements={BRIDGED: ["NodeLabel"]}, **options)
    device.node.data.add_endpoint(number, endpoint, parent=1)


def announce(bench, device):
    [record] = bench.wire.ports[device.address].records
    bench.wire.show(record, device.address, bench.wire.ports[HUB])


def test_a_node_is_described_and_then_reports_only_what_was_asked(bench):
    device = bench.pair({5: plan("Dimmable Light")})
    bench.follow(device)
    bench.settle()
    assert names(bench) == ["described", "reports"]
    [(node, about, (top, light))] = bench.firmware.take("described")
    assert (node, about["product"], about["label"]) == (device.id, "Test product", "Test device")
    assert (top["id"], top["parent"], top["parts"], top["types"][0][0]) == (0, None, [5], 0x16)
    assert (light["id"], light["parent"], light["types"][0][0]) == (5, 0, 0x101)
    on_off = light["clusters"][ON_OFF]
    assert (on_off["features"], on_off["generated"], on_off["events"]) == (1, [], None)
    assert {0, 1, 2} <= set(on_off["accepted"])
    assert {0, 0xFFFD} <= set(on_off["attributes"])
    assert sorted(path for path, _ in bench.firmware.values()) == [(5, ON_OFF, 0), (5, LEVEL, 0)]


def test_changes_and_keep_alives_are_passed_on(bench):
    device = bench.followed()
    device.cluster(ON_OFF).set("OnOff", True)
    bench.settle()
    assert bench.firmware.values() == [(POWER, True)]
    bench.advance(3 * INTERVAL_S + 1)
    assert bench.firmware.calls == [("reports", device.id, "", [])] * 3


def test_a_node_that_takes_only_three_paths_is_followed_all_the_same(bench, monkeypatch):
    device = bench.pair({1: plan("Aggregator")})
    bridge(device, 2, "Dimmable Light")
    bridge(device, 3, "Generic Switch", features={"Switch": ["MS"]})
    monkeypatch.setattr(reading, "MAX_PATHS", 3)
    bench.follow(device)
    bench.settle()
    expected = [(2, ON_OFF, 0), (2, LEVEL, 0), (2, BRIDGED, 0x11), (3, BRIDGED, 0x11)]
    assert sorted(path for path, _ in bench.firmware.values()) == expected
    device.press(endpoint=3)
    bench.settle()
    assert bench.firmware.values() == [((3, SWITCH, INITIAL_PRESS), {0: 1})]


def test_a_bridge_is_followed_as_endpoints_come_and_go(bench):
    device = bench.followed({1: plan("Aggregator")})

    def described():
        bench.settle()
        assert names(bench)[-2:] == ["described", "reports"]
        assert "lapsed" not in names(bench)
        endpoints = bench.firmware.take("described")[-1][2]
        return {each["id"]: (each["parent"], each.get("label")) for each in endpoints[2:]}

    bridge(device, 7, "On/Off Light")
    device.cluster(BRIDGED, 7).set("NodeLabel", "Porch")
    assert described() == {7: (1, "Porch")}
    assert ((7, ON_OFF, 0), False) in bench.firmware.values()
    device.cluster(BRIDGED, 7).set("NodeLabel", "Hall")
    assert described() == {7: (1, "Hall")}
    device.node.data.remove_endpoint(7)
    assert described() == {}
    assert len(held_by(device)) == 1


@pytest.mark.parametrize("datagrams", range(0, 24, 2))
def test_nothing_is_missed_or_told_twice_while_a_bridge_changes(bench, datagrams):
    device = bench.pair({1: plan("Aggregator")})
    bridge(device, 2, "Generic Switch", features={"Switch": ["MS"]})
    device.press(0, endpoint=2)
    bench.follow(device)
    bench.advance(5)
    bridge(device, 3, "On/Off Light")
    bench.advance(0.002 * datagrams)
    device.press(1, endpoint=2)
    bridge(device, 4, "Dimmable Light")
    bench.settle()
    values = bench.firmware.values()
    assert [value for path, value in values if path[1] == SWITCH] == [{0: 1}]
    assert (4, LEVEL, 0) in dict(values)


def test_a_node_whose_parts_never_stand_still_does_not_hold_up_settling(bench):
    device = bench.pair()
    device.cluster(DESCRIPTOR).provide("PartsList", lambda _: [bench.clock.now % 60_000 + 2])
    bench.follow(device)
    bench.settle()
    assert 1 < len(bench.firmware.take("described")) <= 101


@pytest.mark.parametrize("outage", ["hub", "link", "short"])
def test_a_press_from_an_outage_is_not_a_press_now(bench, outage):
    device = bench.followed(button())
    bench.wire.cut.add(device.address)
    device.press(0)
    bench.advance(200 if outage == "link" else 20)
    bench.wire.cut.clear()
    if outage == "hub":
        bench.reboot()
        bench.follow(device)
    announce(bench, device)
    bench.settle()
    device.press(1)
    bench.settle()
    assert bench.firmware.values() == [(PRESS, {0: 1})]


def test_a_lapse_is_told_once_and_renewal_backs_off_to_a_minute(bench):
    device = bench.followed()
    bench.wire.cut.add(device.address)
    bench.advance(600)
    assert (bench.firmware.calls, len(bench.log)) == ([("lapsed", device.id)], 1)
    now = bench.clock.now
    bench.settle()
    assert bench.clock.now == now
    bench.wire.sent.clear()
    bench.advance(660)
    assert 9 * 5 <= len(bench.wire.sent) <= 11 * 5

    device.node.data.add_endpoint(2, plan("On/Off Light"))
    bench.wire.cut.clear()
    bench.advance(70)
    assert len(bench.firmware.take("described")[0][2]) == 3
    assert bench.firmware.values() == [(POWER, False), ((2, ON_OFF, 0), False)]


def test_renewal_starts_at_once(bench):
    device = bench.followed()
    device.restart(announce=False)
    bench.run_until(lambda: bench.firmware.calls)
    bench.advance(2.5)
    assert names(bench) == ["lapsed", "described", "reports"]


@pytest.mark.parametrize("via", ["wifi", "udp"])
def test_a_restart_that_is_announced_is_mended_within_seconds(bench, via):
    device = bench.followed(via=via)
    bench.advance(5)
    device.restart()
    began = bench.clock.now
    bench.settle()
    assert names(bench) == ["lapsed", "described", "reports"]
    assert bench.clock.now - began < 3 * SECOND


def test_a_node_that_takes_only_three_paths_is_not_asked_for_its_shut_down(bench, monkeypatch):
    device = bench.pair({1: plan("Dimmable Light")}, via="udp")
    monkeypatch.setattr(reading, "MAX_PATHS", 3)
    bench.follow(device)
    bench.settle()
    assert (1, LEVEL, 0) in dict(bench.firmware.values())


@pytest.mark.parametrize("kind", ["On/Off Plug-in Unit", "Dimmable Light"])
def test_a_node_that_says_it_shuts_down_lapses_at_once(bench, monkeypatch, kind):
    elements = {"BasicInformation": ["SerialNumber", "Leave", "ShutDown"]}
    polite = plan("Root Node", features={"NetworkCommissioning": ["WI"]}, elements=elements)
    monkeypatch.setattr(root, "plan", lambda via: polite)
    device = bench.followed({1: plan(kind)}, via="udp")
    device.cluster("BasicInformation", 0).emit("ShutDown")
    bench.settle()
    assert bench.firmware.take("lapsed") == [(device.id,)]
    bench.wire.cut.add(device.address)
    assert bench.end_of(bench.toggle(device))[0] == DROPPED
    bench.wire.cut.clear()
    bench.advance(200)
    assert (len(bench.firmware.take("described")), bench.firmware.take("lapsed")) == (1, [])


def test_a_needless_announcement_on_a_real_network_costs_one_read(bench):
    device = bench.followed(via="udp")
    bench.wire.sent.clear()
    announce(bench, device)
    bench.settle()
    assert (bench.firmware.calls, len(bench.wire.sent)) == ([], 3)


def test_answers_to_our_own_queries_do_not_defeat_the_back_off(bench):
    device = bench.followed(via="udp")
    bench.wire.ports[device.address].on_datagram = lambda address, datagram: None
    bench.advance(600)
    bench.wire.sent.clear()
    bench.advance(600)
    assert len(bench.wire.sent) <= 10 * 2 * 5


def test_a_new_session_cuts_the_wait_short(bench):
    device = bench.followed()
    bench.wire.cut.add(device.address)
    bench.advance(600)
    bench.wire.cut.clear()
    assert bench.end_of(bench.toggle(device))[0] == ACKNOWLEDGED
    assert bench.firmware.values()[-1] == (POWER, True)


@pytest.mark.parametrize("user_first", [False, True])
def test_a_boot_clears_old_subscriptions_and_spares_new_ones(bench, user_first):
    device = bench.followed()
    bench.subscribe(device)
    bench.settle()
    bench.reboot()
    ticket = bench.subscribe(device) if user_first else None
    bench.follow(device)
    bench.advance(0.01)
    ticket = ticket or bench.subscribe(device)
    bench.settle()
    assert len(held_by(device)) == 2
    bench.firmware.calls.clear()
    device.cluster(ON_OFF).set("OnOff", True)
    bench.settle()
    assert {each[1] for each in bench.firmware.take("reports")} == {"", ticket}


def test_closing_sends_nothing_and_tells_nothing(bench):
    devices = [bench.followed(via="thread") for _ in range(8)]
    for device in devices:
        device.node.data.add_endpoint(2, plan("On/Off Light"))
        bench.subscribe(device), bench.toggle(device)
    bench.advance(0.005)
    bench.wire.sent.clear()
    bench.firmware.calls.clear()
    bench.host.close()
    bench.advance(600)
    assert bench.firmware.calls == []
    assert HUB not in {source for source, _, _ in bench.wire.sent}


def test_a_copy_goes_on_exactly_as_its_original(bench):
    plug, switch = bench.followed(), bench.followed(button(), via="thread")
    switch.press(0)
    ticket = bench.subscribe(plug)
    bench.settle()
    copy = bench.copy()
    copy.devices[0].id, copy._tickets = plug.id, bench._tickets
    assert copy.heap.stats("psram")["free"] == bench.heap.stats("psram")["free"]
    for each in (bench, copy):
        each.firmware.calls.clear(), each.wire.sent.clear()
        each.toggle(each.devices[0])
        each.devices[1].press(1)
        each.advance(130)
        each.devices[1].node.data.add_endpoint(2, plan("On/Off Light"))
        each.devices[0].restart()
        each.advance(130)
    assert copy.firmware.calls == bench.firmware.calls
    assert copy.wire.sent == bench.wire.sent
    assert copy.firmware.finished[ticket][0] == UNPROVEN
    assert (PRESS, {0: 1}) in copy.firmware.values()


def test_a_copy_takes_up_a_renewal_that_was_under_way(bench):
    device = bench.followed()
    bench.wire.cut.add(device.address)
    bench.advance(600)
    copy = bench.copy()
    copy.settle()
    assert names(copy) == ["described", "reports"]
