"""Many nodes behind one slow line, as Thread's are."""

import pytest

from hubemu.clock import MS, SECOND
from hubemu.matter.controller import follower
from hubemu_firmware.board import ACKNOWLEDGED, DROPPED
from tests.emulator.matter.wire import Wire
from tests.support import freshness

from .bench import HUB, Bench

COUNT = 40
_BYTE_TIME = 22
_HEADERS = 64


class NarrowWire(Wire):
    def __init__(self):
        super().__init__()
        self._free_at = {}
        self._line = self.clock.timers("line", lambda name, sent: Wire.carry(self, *sent))

    def carry(self, source, destination, datagram):
        now, way = self.clock.now, source == HUB
        start = max(now, self._free_at.get(way, 0))
        self._free_at[way] = start + _BYTE_TIME * (_HEADERS + len(datagram))
        self._line.post("sending", self._free_at[way] - now, (source, destination, datagram))

    @property
    def resent(self):
        return len(self.sent) - len(set(self.sent))


@pytest.fixture(scope="module")
def commissioned():
    bench = Bench(NarrowWire())
    tickets = [bench.commission(bench.place(via="thread")) for _ in range(COUNT)]
    assert bench.outcomes(tickets) == [ACKNOWLEDGED] * COUNT
    assert bench.wire.resent == 0
    for device, ticket in zip(bench.devices, tickets, strict=True):
        device.id = bench.firmware.finished[ticket][1]["node"]
    return bench


@pytest.fixture
def bench(commissioned):
    commissioned.reboot()
    commissioned.wire.cut.clear()
    commissioned.advance(200)
    commissioned.wire.sent.clear()
    return commissioned


def test_following_and_commanding_all_at_once_makes_nobody_resend(bench):
    for device in bench.devices:
        bench.follow(device)
    assert bench.outcomes([bench.toggle(each) for each in bench.devices]) == [ACKNOWLEDGED] * COUNT
    assert len(bench.firmware.take("described")) == COUNT
    assert bench.wire.resent == 0


def test_a_command_does_not_wait_for_the_interviews(bench):
    for device in bench.devices:
        bench.follow(device)
    began, ticket = bench.clock.now, bench.toggle(bench.devices[-1])
    bench.run_until(lambda: ticket in bench.firmware.finished)
    assert bench.clock.now - began < 500 * MS


def test_dead_nodes_hold_up_a_live_one_for_less_than_one_timeout(bench):
    *dead, live = bench.devices
    bench.wire.cut.update(each.address for each in dead)
    for device in bench.devices:
        bench.follow(device)
    tickets = [bench.toggle(each) for each in bench.devices]
    bench.advance(3)
    assert [each[0] for each in bench.firmware.take("described")] == [live.id]
    assert live.toggles
    assert bench.outcomes(tickets) == [DROPPED] * len(dead) + [ACKNOWLEDGED]


def test_interviews_that_take_too_long_go_on_in_the_background(bench, monkeypatch):
    monkeypatch.setattr(follower, "_AWAITED_FOR", SECOND)
    for device in bench.devices:
        bench.follow(device)
    bench.settle()
    early = len(bench.firmware.take("described"))
    assert 0 < early < COUNT
    bench.advance(20)
    assert early + len(bench.firmware.take("described")) == COUNT


def test_nodes_that_come_back_together_are_not_interviewed_together(bench):
    bench.wire.cut.add(HUB)
    for device in bench.devices:
        bench.follow(device)
    bench.advance(2)
    bench.wire.cut.clear()
    bench.settle()
    assert len(bench.firmware.take("described")) == COUNT
    encrypted = [each for each in bench.wire.sent if each[2][1:3] != b"\0\0"]
    assert len(encrypted) - len(set(encrypted)) < COUNT // 4


@pytest.mark.parametrize(
    ("via", "count"),
    [("wifi", 20), ("thread", 20), pytest.param("thread", 150, marks=pytest.mark.slow)],
)
def test_settling_after_a_jump_renews_every_subscription(hub_factory, via, count):
    lights = [{"name": f"Light {n}", "kind": "light", "via": via} for n in range(count)]
    hub = hub_factory({"devices": lights}, clock="frozen", seed=0)
    hub.jump(86400)
    hub.settle()
    assert set().union(*(freshness(hub, each) for each in hub.devices)) == {"known"}
