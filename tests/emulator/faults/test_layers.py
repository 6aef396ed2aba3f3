"""What is particular to each fault, beyond its symptom and the recovery from it."""

import json
from types import SimpleNamespace

import pytest

from hubemu import HubError
from hubemu.lan.backend import NoReply
from tests.emulator.faults.support import (
    HOME,
    VIAS,
    assert_belief_is_truth,
    frozen,
    notes,
    on_every_link,
)
from tests.support import (
    act,
    action,
    belief,
    events,
    freshness,
    initialize,
    outcome,
    refusal,
    request,
    rpc,
    truth,
)

pytestmark = frozen


def test_by_default_only_an_admitted_effect_loses_its_reply(hub):
    lamp = hub.device("zigbee light")
    with hub.fault("reply-lost") as fault:
        call = action(hub, lamp, "light.power", True)
        assert belief(hub, lamp)["light.power"] is False
        assert refusal(act, hub, lamp, "lock.locked", True).code == "unsupported"
        with pytest.raises(NoReply, match=r"No reply came to alyt\.action"):
            hub.call("alyt.action", **call)
        assert refusal(hub.call, "alyt.action", **call).code == "effect_replayed"
        with pytest.raises(NoReply):
            hub.call("alyt.multi_action", actions=[call, action(hub, lamp, "light.power", False)])
    assert fault.hits == 2
    assert ("reply-lost lost a reply of alyt.action", lamp.id) in notes(hub)


@pytest.mark.parametrize("name", ["reply-lost", "request-lost", "disconnect"])
@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ({}, []),
        ({"tool": "alyt.memory"}, ["memory"]),
        ({"calls": "tools"}, ["memory", "enumerate"]),
        ({"calls": "all"}, ["memory", "enumerate", "ping", "nonsense"]),
    ],
)
def test_more_calls_can_be_hit_but_never_new_effect(hub, name, options, lost):
    calls = {
        "memory": lambda: hub.call("alyt.memory"),
        "enumerate": lambda: hub.call("alyt.enumerate"),
        "ping": lambda: hub.exchange(request("ping")),
        "nonsense": lambda: hub.exchange(b'{"params": [' + b"[" * 3000),
    }
    with hub.fault(name, **options) as fault:
        assert hub.new_effect()
        for each, call in calls.items():
            if each in lost:
                with pytest.raises(NoReply):
                    call()
            else:
                call()
    assert fault.hits == len(lost)


def test_a_disconnect_ends_a_legacy_session(hub):
    initialize(hub)
    assert "result" in rpc(hub, "tools/list")
    with hub.fault("disconnect", calls="all"), pytest.raises(NoReply):
        rpc(hub, "ping")
    assert "error" in json.loads(hub.exchange(request("tools/list")))


def test_without_power_the_chips_do_nothing_and_the_house_goes_on(hub):
    cover, said = hub.device("zigbee cover"), []
    act(hub, cover, "cover.open")
    hub.advance(1)
    for via in VIAS:
        act(hub, hub.device(f"{via} light"), "light.power", True)
    with hub.fault("power-cut"):
        hub.uart.trace = lambda direction, data: said.append(data)
        for device in hub.devices:
            device.link.trace = lambda way, data: way == "from-hub" and said.append(data)
        hub.reboot()
        hub.fault("watchdog")
        hub.fault("radio-reset")
        hub.advance(4000)
        for call in (hub.new_effect, lambda: hub.exchange(b"{}"), lambda: hub.matter.remove(cover)):
            with pytest.raises(HubError, match="no power"):
                call()
        assert (said, cover.state["cover"]["position"]) == ([], 100)
        assert not hub.thread.attached
    hub.settle()
    assert_belief_is_truth(hub)
    assert not any(hub.device(f"{via} light").commands for via in VIAS)


def test_heap_faults_take_real_blocks_and_outlast_a_reboot(hub):
    free = hub.call("alyt.memory")["internal"]["free"]
    for name, least, most in (
        ("heap-pressure", 7168, 7168),
        ("heap-fragmented", 0.98 * free, free),
    ):
        with hub.fault(name):
            for _ in range(2):
                heap = hub.call("alyt.memory")["internal"]
                assert least <= heap["free"] <= most
                assert heap["largestBlock"] == 7168
                assert refusal(hub.call, "alyt.enumerate").code == "busy"
                hub.reboot()
        heap = hub.call("alyt.memory")["internal"]
        assert heap["free"] == heap["largestBlock"] == free


def test_without_psram_reads_work_and_actions_are_busy(hub):
    lamp = hub.device("wifi light")
    with hub.fault("heap-pressure", pool="psram", free=0):
        assert belief(hub, lamp) == truth(lamp)
        assert refusal(act, hub, lamp, "light.power", True).code == "busy"
        hub.reboot()
        hub.settle()
    hub.advance(3700)
    assert_belief_is_truth(hub)


@on_every_link
def test_a_rehomed_hub_hides_the_house_and_then_tells_what_was_missed(hub, via):
    lamp = hub.device(f"{via} light")
    act(hub, lamp, "light.brightness", 7)
    with hub.fault("rehomed"):
        lamp.set("light", power=True)
        hub.settle()
        assert hub.call("alyt.enumerate")["devices"] == []
        hidden, cursor = events(hub)
    assert hidden == lamp.commands == []
    told = [(each["deviceId"], each["key"], each["value"]) for each in events(hub, cursor)[0]]
    assert (lamp.id, "power", True) in told
    with hub.fault("rehomed"):
        hub.reboot()
        assert refusal(belief, hub, lamp).code == "unknown_device"


def test_loss_on_all_links_names_each_device(hub):
    with hub.fault("packet-loss", share=1, direction="from-hub"):
        lamps = [hub.device(f"{via} light") for via in VIAS]
        for lamp in lamps:
            act(hub, lamp, "light.power", True)
        hub.settle()
    assert {device for text, device in notes(hub) if "lost" in text} == {each.id for each in lamps}
    assert not any(each.commands for each in lamps)


def test_zigbee_is_spared_repeats(hub):
    with hub.fault("packet-loss", share=0, repeat=1) as fault:
        act(hub, hub.device("zigbee light"), "light.power", True)
        hub.settle()
        assert fault.hits == 0
        act(hub, hub.device("wifi light"), "light.power", True)
        hub.settle()
    assert fault.hits > 0
    assert [len(hub.device(f"{via} light").commands) for via in VIAS] == [1, 1, 0]


@on_every_link
def test_nothing_overtakes_what_was_slow(hub, via):
    lamp = hub.device(f"{via} light")
    with hub.fault("slow", lamp):
        lamp.set("light", brightness=10)
        hub.advance(0.1)
    lamp.set("light", brightness=20)
    hub.advance(1)
    assert belief(hub, lamp)["light.brightness"] == 100
    hub.settle()
    assert belief(hub, lamp)["light.brightness"] == 20


@on_every_link
def test_a_slow_lock_still_works_and_a_burst_on_top_still_settles(hub, via):
    lock = hub.device(f"{via} lock")
    with hub.fault("slow", lock):
        act(hub, lock, "lock.locked", False)
        hub.settle()
        assert belief(hub, lock)["lock.locked"] is False
        with hub.fault("burst", lock):
            hub.advance(10)
            hub.settle()


@on_every_link
def test_a_jammed_cover_strains_and_stops(hub, via):
    cover = hub.device(f"{via} cover")
    with hub.fault("jammed", cover):
        act(hub, cover, "cover.open")
        hub.advance(0.5)
        assert belief(hub, cover)["cover.moving"] is True
        hub.settle()
        assert belief(hub, cover) == truth(cover)
        assert (truth(cover)["cover.position"], truth(cover)["cover.moving"]) == (0, False)


def test_a_jammed_matter_lock_says_so(hub):
    lock = hub.device("wifi lock")
    lock.set("lock", locked=False)
    with hub.fault("jammed", lock):
        act(hub, lock, "lock.locked", True)
        hub.settle()
        assert lock.matter.get("DoorLock", "LockState") == 0
        assert belief(hub, lock)["lock.locked"] is False
        data = hub._core.world.house.by_id[lock.id].node.data
        alarm, error = 0, 3
        assert [record[4:6] for record in data.events.since(0)[-2:]] == [(257, alarm), (257, error)]
    assert lock.matter.get("DoorLock", "LockState") == 2


def test_a_jammed_zigbee_lock_is_not_fully_locked(hub):
    lock, said = hub.device("zigbee lock"), []
    lock.set("lock", locked=False)
    with hub.fault("jammed", lock):
        act(hub, lock, "lock.locked", True)
        lock.link.trace = lambda direction, data: said.append(data)
        hub.settle()
    assert said[-1][2:] == bytes.fromhex("0a 0000 30 00")


@on_every_link
def test_the_emptier_battery_counts_and_its_own_charge_comes_back(hub, via):
    lock = hub.device(f"{via} lock")
    low, lower = hub.fault("low-battery", lock, level=15), hub.fault("low-battery", lock)
    lock.set("battery", level=60)
    for fault, level in ((lower, 5), (low, 15), (None, 60)):
        hub.settle()
        assert belief(hub, lock)["battery.level"] == lock.state["battery"]["level"] == level
        fault and fault.end()


@pytest.mark.parametrize("via", ["wifi", "thread"])
def test_a_rebooted_node_needs_a_new_session_and_keeps_its_handlers(hub, via):
    lamp, handled, said = hub.device(f"{via} light"), [], []
    matter = lamp.matter
    matter.handle("OnOff", "On", handled.append)
    hub.advance(50)
    lamp.link.trace = lambda direction, data: said.append(data[1:3])
    hub.fault("device-reboot", lamp)
    assert [matter.get("GeneralDiagnostics", each) for each in ("RebootCount", "UpTime")] == [1, 0]
    hub.settle()
    assert bytes(2) in said  # A handshake is on no session.
    act(hub, lamp, "light.power", True)
    matter.set("LevelControl", "CurrentLevel", 127)
    hub.settle()
    assert (handled, belief(hub, lamp)["light.brightness"]) == ([{}], 50)


@pytest.mark.hub({"devices": [{"name": "Button", "kind": "button"}]}, clock="frozen")
@pytest.mark.parametrize("name", ["burst", "device-reboot", "offline"])
def test_a_press_is_not_told_again(hub, name):
    hub.device("Button").set("button", gesture="single")
    hub.settle()
    _, cursor = events(hub)
    hub.fault(name, "Button", seconds=1)
    hub.advance(2)
    assert events(hub, cursor)[0] == []


@pytest.mark.parametrize("lost", range(1, 14))
def test_a_zigbee_device_is_paired_though_a_step_of_it_is_lost(hub_factory, lost):
    hub = hub_factory({"devices": HOME["devices"][:1]}, clock="frozen")
    sent = []

    def lose_one(link, direction, data):
        sent.append(direction == "from-hub")
        return [] if sent[-1] and sum(sent) == lost else [data]

    hub._core.world.house.air.damage.append(lose_one)
    lamp = hub.add_device(name="New", kind="color-light")
    assert sum(sent) >= lost
    lamp.set("light", power=True, brightness=30, colorTemp=4000)
    hub.settle()
    assert (belief(hub, lamp), freshness(hub, lamp)) == (truth(lamp), {"known"})


@pytest.mark.hub({"devices": [{"name": "Bridge", "matter_type": "Aggregator", "via": "wifi"}]})
def test_a_bridge_refuses_commands_for_a_device_that_it_has_lost(hub):
    bridge = hub.device("Bridge").matter
    endpoint = bridge.add_endpoint("On/Off Light", "Lamp")
    hub.settle()
    listed = hub.call("alyt.enumerate")["devices"]
    lamp = SimpleNamespace(id=next(each["deviceId"] for each in listed if each["name"] == "Lamp"))
    for reachable, expected in ((False, "rejected"), (True, "acknowledged")):
        bridge.set("BridgedDeviceBasicInformation", "Reachable", reachable, endpoint=endpoint)
        effect = hub.new_effect()
        act(hub, lamp, "light.power", True, effect)
        hub.settle()
        assert outcome(hub, lamp, effect) == expected
        assert bridge.get("OnOff", "OnOff", endpoint=endpoint) is reachable
