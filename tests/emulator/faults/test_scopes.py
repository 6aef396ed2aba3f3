"""How faults are asked for, how they end, and how they get on with each other."""

import subprocess
import sys
import threading
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu import Hub, HubError
from hubemu.faults import FAULTS, Faults
from hubemu.lan.backend import NoReply
from hubemu_tools.lan_client import LanClient
from tests.emulator.faults.support import (
    HOME,
    VIAS,
    assert_belief_is_truth,
    fresh_hub,
    frozen,
    heaps,
    notes,
)
from tests.support import act, belief

pytestmark = frozen

SUITED = {"jammed": "cover", "low-battery": "lock", "sensor-error": "climate"}


def stage(hub, name, via="zigbee", **scope):
    device = f"{via} {SUITED.get(name, 'light')}" if FAULTS[name].needs_device else None
    return hub.fault(name, device, **scope)


def test_the_table_loads_no_hub():
    code = "import sys, hubemu.faults; sys.exit('hubemu.world' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("name", "device", "options", "why"),
    [
        ("ofline", None, {}, "Did you mean 'offline'"),
        ("offline", None, {}, "needs a device"),
        ("offline", 7, {}, "7 is not a device"),
        ("watchdog", "wifi light", {}, "takes no device"),
        ("power-cut", None, {"count": 1}, "nothing to count"),
        ("reply-lost", None, {"count": 0}, "count is a whole number from 1"),
        ("reply-lost", None, {"count": 1.5}, "count is a whole number"),
        ("reply-lost", None, {"seconds": float("nan")}, "seconds is a number"),
        ("reply-lost", None, {"seconds": True}, "seconds is a number"),
        ("reply-lost", None, {"tool": "alyt.reed"}, "Did you mean 'alyt.read'"),
        ("reply-lost", None, {"calls": "some"}, "Choose from effects, tools, all"),
        ("latency", None, {"dela": 1}, "Did you mean 'delay'"),
        ("packet-loss", None, {"share": 0.8, "repeat": 0.3}, "more than 1"),
        ("packet-loss", "zigbee light", {"repeat": 0.3}, "rejects duplicates"),
        ("jammed", "wifi light", {}, "no bolt or motor"),
        ("low-battery", "zigbee light", {}, "no battery"),
        ("sensor-error", "thread lock", {}, "measures no quantity"),
        ("ignores-commands", "zigbee climate", {}, "takes no commands"),
    ],
)
def test_a_wrong_fault_is_refused_and_leaves_nothing(hub, name, device, options, why):
    with pytest.raises(HubError, match=why):
        hub.fault(name, device, **options)
    assert hub.faults == notes(hub) == []


def test_another_hubs_device_is_refused(hub, hub_factory):
    with pytest.raises(HubError, match="not a device in this hub's house"):
        hub.fault("offline", hub_factory().device("wifi light"))


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.one_in(3)
def test_seconds_are_hub_time_and_settling_does_not_spend_them(hub, name):
    fault = stage(hub, name, "thread", seconds=125)
    assert notes(hub)[0][0] == f"{name} began"
    hub.settle()
    hub.jump(124.9 - hub.now)
    assert hub.faults == [fault]
    hub.advance(0.2)
    assert (fault.active, hub.faults) == (False, [])
    fault.end()
    assert [text for text, _ in notes(hub)].count(f"{name} ended") == 1


def test_a_fault_describes_itself(hub):
    hub.advance(2)
    fault = hub.fault("Slow", "wifi light", count=3, delay=1)
    assert fault.as_dict() == {
        "id": 1,
        "name": "slow",
        "device": "wifi light",
        "seconds": None,
        "count": 3,
        "started": 2,
        "active": True,
        "hits": 0,
        "options": {"delay": 1, "direction": "both"},
    }


@pytest.mark.parametrize("name", [name for name, row in FAULTS.items() if row.counts])
@pytest.mark.parametrize("via", ["zigbee", "thread"])
@pytest.mark.one_in(3)
def test_a_count_ends_it(hub, name, via):
    options = {"latency": {"delay": 0}, "fragmented": {"pause": 0}}.get(name, {})
    fault = stage(hub, name, via, count=2, **options)
    if name in ("system-silent", "reset-unannounced", "boot-noise"):
        hub.fault("radio-reset", count=2)
    if name == "result-lost":
        via = "zigbee"
    for turn in range(30):
        try:
            act(hub, hub.device(f"{via} light"), "light.brightness", turn + 1)
            act(hub, hub.device(f"{via} cover"), "cover.open")
            if name == "cloud-offline":
                hub.uplink.is_cut_off()
            if FAULTS[name].layer == "lan":
                with LanClient(hub.host, hub.port, hub.key) as client:
                    client.exchange(b"{}")
        except HubError:
            assert FAULTS[name].layer in ("lan", "hub")
        hub.advance(10)
        if not fault.active:
            break
    assert (fault.active, fault.hits) == (False, 2)


def test_what_takes_no_time_happens_once_unless_it_is_asked_to_repeat(hub):
    once, thrice = hub.fault("radio-reset"), hub.fault("radio-reset", count=3)
    timed = hub.fault("radio-reset", seconds=50, every=7)
    assert hub.faults == [thrice, timed]
    hub.advance(100)
    assert [each.hits for each in (once, thrice, timed)] == [1, 3, 8]


def test_counts_add_up(hub):
    lamp = hub.device("wifi light")
    faults = [hub.fault("reply-lost", count=1) for _ in range(2)]
    for _ in faults:
        with pytest.raises(NoReply):
            act(hub, lamp, "light.power", True)
    assert act(hub, lamp, "light.power", True)["status"] == "admitted"


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    "name", ["power-cut", "heap-pressure", "heap-fragmented", "rehomed", "radio-hang", "uart-cut"]
)
def test_the_same_fault_twice_lasts_until_both_end(hub, name, first):
    lamp, faults = hub.device("zigbee light"), [hub.fault(name), hub.fault(name)]

    def works():
        try:
            act(hub, lamp, "light.power", True)
        except HubError:
            return False
        hub.advance(60)
        return lamp.state["light"]["power"]

    faults[first].end()
    assert not works()
    faults[1 - first].end()
    assert works()


def test_a_users_own_hooks_stay_as_they_are(hub):
    lamp, sent, arrived = hub.device("zigbee light"), [], []
    lamp.link.fault = lambda direction, data: sent.append(direction) or data
    lamp.link.trace = lambda direction, data: arrived.append(direction)
    with hub.fault("offline", lamp):
        act(hub, lamp, "light.power", True)
        hub.settle()
        assert (sent, arrived) == (["from-hub"], [])
        lamp.link.mend()
        act(hub, lamp, "light.power", True)
        lamp.link.cut()
        hub.settle()
    act(hub, lamp, "light.power", True)
    hub.settle()
    assert lamp.commands == arrived == []


def test_an_owners_detached_thread_network_stays_so(hub):
    with hub.fault("thread-detached"):
        hub.thread.detach()
    hub.settle()
    assert not hub.thread.attached


def test_it_ends_from_another_thread_or_a_hook_while_a_client_is_connected(hub):
    lamp = hub.device("wifi light")
    with LanClient(hub.host, hub.port, hub.key):
        first, second = hub.fault("slow", lamp), hub.fault("latency")
        thread = threading.Thread(target=first.end)
        thread.start()
        lamp.link.trace = lambda direction, data: second.end()
        act(hub, lamp, "light.power", True)
        hub.settle()
        thread.join()
    assert hub.faults == []


def test_chance_follows_the_seed_and_disturbs_nothing_else():
    def run(seed, share=0.3):
        with fresh_hub(seed=seed) as hub:
            if share:
                hub.fault("packet-loss", "zigbee light", share=share)
            hub.advance(3000)
            return notes(hub), hub.new_effect()

    (losses, effect), (other_losses, _) = run(1), run(2)
    assert run(1) == (losses, effect)
    assert losses != other_losses
    assert run(1, share=None) == ([], effect)


@pytest.mark.parametrize("name", ["rehomed", "low-battery", "power-cut", "key-rotated"])
@pytest.mark.one_in(2)
def test_nothing_of_it_is_stored(name, tmp_path):
    with Hub(HOME, clock="frozen", state=tmp_path / "state") as hub:
        key = hub.key
        stage(hub, name)
        hub.advance(5)
        hub.save()
        left_by_a_crash = (tmp_path / "state/world.cbor").read_bytes()
    for _ in range(2):
        with Hub(clock="frozen", state=tmp_path / "state") as hub:
            assert (hub.key, hub.faults) == (key, [])
            assert belief(hub, hub.device("zigbee lock"))["battery.level"] == 100
            assert_belief_is_truth(hub)
        (tmp_path / "state/world.cbor").write_bytes(left_by_a_crash)


STEPS = st.one_of(
    st.tuples(st.just("start"), st.sampled_from(list(FAULTS)), st.sampled_from(VIAS)),
    st.tuples(st.just("start"), st.sampled_from(list(FAULTS)), st.sampled_from(VIAS)),
    st.tuples(st.just("end"), st.integers(0, 9), st.none()),
    st.tuples(st.just("advance"), st.sampled_from([0.001, 0.02, 2, 40]), st.none()),
    st.tuples(st.just("settle"), st.none(), st.none()),
    st.tuples(st.just("act"), st.none(), st.sampled_from(VIAS)),
)


@settings(max_examples=settings().max_examples // 5)
@given(st.lists(STEPS, min_size=8, max_size=30))
def test_any_faults_overlap_and_end_in_any_order(steps):
    with fresh_hub() as hub:
        baseline = heaps(hub)
        for number, (step, what, via) in enumerate(steps, 1):
            if step == "start":
                stage(hub, what, via, seconds=100 if number % 2 else None)
            elif step == "end" and hub.faults:
                hub.faults[what % len(hub.faults)].end()
            elif step == "advance":
                hub.advance(what)
            elif step == "settle":
                hub.settle()
            elif step == "act":
                try:
                    act(hub, hub.device(f"{via} light"), "light.brightness", number)
                    act(hub, hub.device(f"{via} cover"), "cover.position", number)
                except HubError:
                    assert hub.faults
        for fault in hub.faults:
            fault.end()
        hub.advance(3700)
        assert_belief_is_truth(hub)
        assert heaps(hub) == baseline
        for via in VIAS:
            levels = [each.value for each in hub.device(f"{via} light").commands]
            assert levels == sorted(set(levels))


@pytest.mark.parametrize("name", ["reply-lost", "request-lost", "disconnect"])
def test_of_two_that_would_lose_a_call_the_older_does(hub, name):
    older, newer = hub.fault(name, count=1), hub.fault(name, count=1)
    with pytest.raises(NoReply):
        act(hub, hub.device("wifi light"), "light.power", True)
    assert (older.hits, newer.hits) == (1, 0)


@pytest.mark.parametrize("name", ["power-cut", "watchdog", "reply-lost"])
def test_a_fault_of_no_duration_is_over_on_a_frozen_clock_too(hub, name):
    assert not hub.fault(name, seconds=0).active
    assert act(hub, hub.device("wifi light"), "light.power", True)["status"] == "admitted"


@pytest.mark.parametrize("edit", ["restore", "remove"])
def test_a_fault_from_another_thread_waits_for_a_restore_or_a_removal(hub, monkeypatch, edit):
    lamp, snapshot, end_all = hub.device("wifi light"), hub.snapshot(), Faults.end_all

    def stage():
        with suppress(HubError):
            hub.fault("offline", lamp, seconds=1)

    def end_all_and_be_overtaken(*arguments):
        monkeypatch.undo()
        end_all(*arguments)
        other.start()
        other.join(0.05)

    other = threading.Thread(target=stage)
    hub.fault("offline", lamp)
    monkeypatch.setattr(Faults, "end_all", end_all_and_be_overtaken)
    hub.restore(snapshot) if edit == "restore" else hub.remove_device(lamp)
    other.join()
    assert len(hub.faults) == (edit == "restore")
    hub.advance(2)
    assert not hub.faults
