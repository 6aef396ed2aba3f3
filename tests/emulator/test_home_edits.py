import threading

import pytest

from hubemu import HomeError, Hub, HubError, WaitTimeout
from hubemu.home.description import load_home, read_new_device
from tests.support import act, belief, big_home, freshness, refusal, truth

pytestmark = pytest.mark.hub(clock="frozen", seed=1)

VIAS = ("zigbee", "wifi", "thread")


def listed(hub):
    return {each["name"]: each.get("roomName") for each in hub.call("alyt.enumerate")["devices"]}


def version(hub):
    return hub.call("alyt.enumerate")["version"]


def footprint(hub):
    """What a device could leave behind."""
    hub.settle()
    world, memory = hub._world, hub.call("alyt.memory")
    return {
        "heap": (memory["internal"]["free"], memory["psram"]["free"]),
        "timers": sorted(each[1] for each in world.clock.save()["timers"]),
        "owners": set(world.clock._owners) - {"faults"},
        "flash": [(each.namespace, each.key) for each in world.esp32.nvs.entries()],
        "members": set(world.mg24.nvm["members"]),
        "version": version(hub),
        "home": world.home,
    }


@pytest.mark.parametrize("via", VIAS)
def test_a_device_comes_moves_and_goes_without_a_trace(hub, via):
    before = footprint(hub)
    for _ in range(2):
        state = {"light": {"brightness": 7}}
        lamp = hub.add_device(name="Desk", kind="light", via=via, room=" kitchen", state=state)
        assert (lamp, listed(hub)["Desk"]) == (hub.device("desk"), "Kitchen")
        assert belief(hub, lamp) == {"light.power": False, "light.brightness": 7}
        versions = {before["version"], version(hub)}

        hub.move_device(lamp, "Study")
        assert (lamp.room, listed(hub)["Desk"]) == ("Study", "Study")
        assert freshness(hub, lamp) == {"known"}
        versions.add(version(hub))
        hub.move_device("Desk", None)
        assert (lamp.room, listed(hub)["Desk"]) == (None, None)
        assert len(versions | {version(hub)}) == 4

        act(hub, lamp, "light.power", True)
        lamp.wait_for("light", power=True)
        hub.advance(31)
        hub.remove_device(lamp.id)
        assert refusal(belief, hub, lamp).code == "unknown_device"
        with pytest.raises(HomeError, match="'Desk' is not in the house"):
            hub.remove_device(lamp)
        assert footprint(hub) == before


def test_a_home_without_matter_gains_a_bridge_and_loses_it(hub_factory):
    hub = hub_factory({"devices": []})
    bridge = hub.add_device(name="Bridge", matter_type="Aggregator")
    bridge.matter.add_endpoint("On/Off Light", "Porch")
    hub.settle()
    hub.move_device(bridge, "Shed")
    assert listed(hub) == {"Bridge": "Shed", "Porch": "Shed"}
    hub.remove_device(bridge)
    hub.advance(1000)
    assert listed(hub) == {}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kind": "light"}, "needs a name"),
        ({"name": "A", "kind": "lihgt"}, "Did you mean 'light'"),
        ({"name": "A", "kind": "light", "rom": "Hall"}, "Did you mean 'room'"),
        ({"name": "hall  LIGHT", "kind": "light"}, "same name as 'Hall light'"),
        ({"name": "A", "kind": "light", "state": {"light": {"brightness": 101}}}, "0 to 100"),
        ({"name": "A", "matter_type": "Laundry Washer", "via": "zigbee"}, "not zigbee"),
    ],
)
def test_a_new_device_is_checked_as_in_a_home_file(hub, keys, message):
    before = footprint(hub)
    with pytest.raises(HomeError, match=message):
        hub.add_device(**keys)
    assert footprint(hub) == before


def test_an_id_is_used_once_and_a_room_is_a_name(hub):
    with pytest.raises(HomeError, match="same id as 'Thermostat'"):
        hub.add_device(name="A", kind="light", id=hub.device("Thermostat").id.upper())
    for room in ("", 7, "a\0"):
        with pytest.raises(HomeError, match="room"):
            hub.move_device("Thermostat", room)


@pytest.mark.parametrize(
    ("fault", "via"),
    [
        ("uart-cut", "zigbee"),
        ("uart-cut", "thread"),
        ("radio-hang", "zigbee"),
        ("thread-detached", "thread"),
        ("power-cut", "wifi"),
    ],
)
def test_a_device_that_cannot_pair_is_not_added(hub, fault, via):
    before = footprint(hub)
    with hub.fault(fault), pytest.raises(HubError, match=r"not added|no power"):
        hub.add_device(name="Desk", kind="light", via=via)
    hub.advance(400)
    assert footprint(hub) == before
    assert freshness(hub, hub.add_device(name="Desk", kind="light", via=via)) == {"known"}


@pytest.mark.parametrize("via", VIAS)
@pytest.mark.parametrize("seconds", [41, 42.5, 47])
def test_a_device_can_be_added_the_moment_that_a_fault_ends(hub, via, seconds):
    with hub.fault("radio-hang"):
        hub.advance(seconds)
    assert freshness(hub, hub.add_device(name="Desk", kind="light", via=via)) == {"known"}


@pytest.mark.parametrize("via", VIAS)
def test_a_device_that_does_not_fit_is_not_added(hub_factory, via):
    hub = hub_factory({"devices": []}, psram_bytes=300)
    with pytest.raises(HubError, match="not added"):
        hub.add_device(name="Desk", kind="light", via=via)
    hub.reboot()
    hub.settle()
    assert (listed(hub), hub.devices) == ({}, [])


@pytest.mark.parametrize("name", ["Living room blind", "Front door", "Coffee maker"])
def test_a_device_out_of_reach_can_be_removed_with_a_command_on_its_way(hub, name):
    device = hub.device(name)
    writes = {"cover": "cover.close", "lock": "lock.locked", "plug": "switch.power"}
    fault = hub.fault("offline", device)
    act(hub, device, writes[device.kind], None if device.kind == "cover" else False)
    with hub.fault("uart-cut"):
        hub.remove_device(device)
    hub.advance(400)
    assert name not in listed(hub)
    assert not fault.active


def test_an_edit_undoes_neither_an_unpairing_nor_a_fault(hub):
    hub.matter.remove("Coffee maker")
    with hub.fault("rehomed"):
        hub.add_device(name="Desk", kind="light", via="wifi")
        hub.move_device("Coffee maker", "Hall")
        hub.remove_device("Front door")
        assert listed(hub) == {}
    assert {"Desk", "Coffee maker", "Front door"} & set(listed(hub)) == {"Desk"}


def test_a_device_that_was_paired_by_its_code_is_moved_and_removed_too(hub):
    plug = hub.device("Coffee maker")
    hub.matter.remove(plug)
    hub.matter.pair(plug.setup_code, name="Kettle")
    hub.move_device(plug, "Shed")
    assert listed(hub)["Kettle"] == "Shed"
    hub.remove_device(plug)
    assert "Kettle" not in listed(hub)


def test_changes_last_until_a_home_is_given_again(hub_factory, tmp_path):
    home = {"devices": [{"name": "A", "kind": "light"}, {"name": "B", "kind": "lock"}]}
    with Hub(home, state=tmp_path) as hub:
        hub.add_device(name="C", kind="fan", via="thread").set("fan", speed=40)
        hub.move_device("A", "Hall")
        hub.remove_device("B")
        snapshot = hub.snapshot()
    for source in ({"state": tmp_path}, {"snapshot": snapshot}):
        with Hub(**source) as hub:
            assert listed(hub) == {"A": "Hall", "C": None}
            assert belief(hub, hub.device("C"))["fan.speed"] == 40
    hub = hub_factory(home, state=tmp_path)
    assert listed(hub) == {"A": None, "B": None}


def test_a_change_to_the_demo_home_lasts(tmp_path):
    with Hub(state=tmp_path) as hub:
        hub.remove_device("Thermostat")
    with Hub(state=tmp_path) as hub:
        assert "Thermostat" not in listed(hub)


def test_an_edit_in_a_large_home_writes_and_sends_no_more_than_in_a_small_one(hub_factory):
    def work(size):
        hub, frames = hub_factory(big_home(size)), []
        hub.uart.trace = lambda way, data: frames.append(data)
        records = list(hub._world.esp32.nvs.entries())
        lamp = hub.add_device(name="Desk", kind="light")
        hub.move_device(lamp, "Study")
        hub.remove_device(lamp)
        assert list(hub._world.esp32.nvs.entries()) == records
        return len(frames)

    assert work(60) <= 1.2 * work(3)


def test_threads_may_edit_at_once(hub_factory):
    hub = hub_factory({"devices": []}, clock="running")
    keys = [{"name": f"{via} {n}", "kind": "light", "via": via} for via in VIAS for n in range(2)]
    threads = [threading.Thread(target=hub.add_device, kwargs=each) for each in keys]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [belief(hub, each) == truth(each) for each in hub.devices] == [True] * 6


def test_wait_for_stops_at_the_moment_that_the_state_is_reached(hub):
    blind = hub.device("Living room blind")
    blind.wait_for("cover", position=100, timeout=0)
    assert hub.now == 0
    effect = act(hub, blind, "cover.close")["effectId"]
    blind.wait_for("Cover", Position=53)
    assert blind.state["cover"].items() >= {"position": 53, "moving": True}.items()
    blind.wait_for("cover", position=0, moving=False)
    assert hub.now - blind.commands[0].time == pytest.approx(20, abs=0.11)
    assert blind.commands[0].effect == effect


def test_wait_for_says_what_the_device_has_instead(hub):
    door = hub.device("Front door")
    with pytest.raises(WaitTimeout, match=r"'Front door' .* 5 s: lock.locked is True, not False"):
        door.wait_for("lock", timeout=5, locked=False)
    assert hub.now == 5
    for wrong in ({}, {"lockd": True}, {"locked": 3}, {"locked": True, "timeout": -1}):
        with pytest.raises(HubError) as caught:
            door.wait_for("lock", **wrong)
        assert not isinstance(caught.value, WaitTimeout)


def test_on_a_running_clock_wait_for_leaves_time_for_others_to_act(hub_factory):
    hub = hub_factory(clock="running")
    door, snapshot = hub.device("Front door"), hub.snapshot()
    hub.advance(1000)

    def later():
        hub.restore(snapshot)
        act(hub, door, "lock.locked", False)

    threading.Timer(0.05, later).start()
    door.wait_for("lock", locked=False)
    assert 1001.5 < hub.now < 1030


def test_a_home_has_at_most_500_thread_devices():
    devices = [{"name": str(n), "kind": "light", "via": "thread"} for n in range(501)]
    with pytest.raises(HomeError, match=r"\[500\].*at most 500 devices via thread"):
        load_home({"devices": devices})
    with pytest.raises(HomeError, match="at most 500 devices via thread"):
        read_new_device(load_home({"devices": devices[:500]}), devices[500])


def test_another_hubs_device_is_refused(hub, hub_factory):
    with pytest.raises(HubError, match="another hub"):
        hub.remove_device(hub_factory().device("Thermostat"))


@pytest.mark.parametrize(
    "call",
    [
        *(Hub.reboot, Hub.settle, Hub.snapshot, Hub.save, Hub.close),
        lambda hub: hub.advance(1),
        lambda hub: hub.jump(1),
        lambda hub: hub.restore("file"),
        lambda hub: hub.remove_device("Thermostat"),
        lambda hub: hub.matter.remove("Front door"),
        lambda hub: hub.device("Front door").wait_for("lock", locked=False),
    ],
)
def test_a_handler_cannot_move_time_or_wait(hub, call):
    plug = hub.device("Coffee maker")
    plug.matter.handle("OnOff", "On", lambda fields: call(hub))
    act(hub, plug, "switch.power", True)
    with pytest.raises(HubError, match="runs inside the hub"):
        hub.settle()
    hub.settle()
    assert len(listed(hub)) == 12
