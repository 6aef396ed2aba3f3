import pickle
import re
import threading
from pathlib import Path

import cbor2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import Hub, HubError, Snapshot, SnapshotError, snapshot_file
from hubemu import snapshot as snapshots
from hubemu.esp32 import stored_flash
from hubemu.esp32.loader import stock_image
from hubemu.esp32.storage import mount
from hubemu_tools.lan_client import LanClient
from tests.support import META, act, belief, events, fields, freshness, refusal, request, truth

pytestmark = pytest.mark.hub(clock="frozen", seed=1)

FORMAT_1 = Path(__file__).with_name("snapshot-format-1.cbor")
SMALL = {"devices": [{"name": "Lamp", "kind": "light"}]}


@pytest.fixture(scope="module")
def small():
    with Hub(SMALL, clock="frozen") as hub:
        return hub.snapshot()


def resealed(snapshot, change):
    content = snapshot_file.decode(bytes(snapshot))
    change(content)
    return snapshot_file.encode(content)


def live_a_little(hub):
    act(hub, hub.device("Kitchen lamp"), "light.brightness", 42)
    act(hub, hub.device("Front door"), "lock.locked", False)
    hub.call("alyt.matter", **subscription(hub))
    silent = [hub.device("Hall motion").link, hub.device("Bedroom window").link]
    for link in silent:
        link.cut()
    hub.jump(3 * 3600)
    hub.settle()
    for link in silent:
        link.mend()


def subscription(hub):
    path = {"deviceId": hub.device("Coffee maker").id, "cluster": 6, "element": 0}
    return {"operation": "subscribe", "maximumInterval": 60, **path}


def readings(hub):
    return {device.name: fields(hub, device) for device in hub.devices}


def test_a_copy_has_the_originals_house_and_beliefs_but_not_its_key_or_epoch(hub, hub_factory):
    live_a_little(hub)
    effect = hub.new_effect()
    copy = hub_factory(snapshot=hub.snapshot())
    assert freshness(copy, copy.device("Hall motion")) == {"stale"}
    assert freshness(copy, copy.device("Bedroom window")) == {"stale"}
    assert [each.state for each in copy.devices] == [each.state for each in hub.devices]
    for name, rows in readings(copy).items():
        for key, row in rows.items():
            original = fields(hub, hub.device(name))[key]
            assert row == original | {"ageMs": pytest.approx(original["ageMs"], abs=1)}
    assert (copy.now, copy.device("Kitchen lamp").commands) == (0, [])
    assert copy.key != hub.key
    lamp = copy.device("Kitchen lamp")
    assert refusal(act, copy, lamp, "light.power", False, effect).code == "wrong_epoch"
    copy.advance(8000)
    assert all(freshness(copy, device) == {"known"} for device in copy.devices)


def test_a_copy_goes_on_exactly_as_its_original(hub, hub_factory):
    act(hub, hub.device("Living room blind"), "cover.position", 30)
    hub.advance(77)
    copy = hub_factory(snapshot=Snapshot(bytes(hub.snapshot())))

    def future(hub):
        start, line = hub.now, []
        hub.uart.trace = lambda way, data: line.append((way, data))
        act(hub, hub.device("Front door"), "lock.locked", False)
        hub.device("Hall motion").link.cut()
        hub.advance(8000)
        times = [round(each.time - start, 6) for each in hub.device("Front door").commands]
        return line, times, [each | {"ageMs": None} for each in events(hub)[0]]

    assert future(copy) == future(hub)


def test_each_generation_has_its_own_epoch_and_a_seed_fixes_it(hub, hub_factory):
    first = hub_factory(snapshot=hub.snapshot())
    twin = hub_factory(snapshot=hub.snapshot())
    second = hub_factory(snapshot=first.snapshot())
    assert first.new_effect() == twin.new_effect()
    assert len({each.new_effect()["epoch"] for each in (hub, first, second)}) == 3


def test_taking_one_does_not_change_the_originals_future(hub, hub_factory):
    hub.snapshot()
    assert hub.new_effect() == hub_factory().new_effect()


def test_work_in_flight_finishes_first(hub, hub_factory):
    act(hub, hub.device("Living room blind"), "cover.close")
    copy = hub_factory(snapshot=hub.snapshot())
    assert belief(copy, copy.device("Living room blind"))["cover.position"] == 0


def test_a_detached_thread_network_stays_detached(hub, hub_factory):
    hub.thread.detach()
    hub.advance(300)
    copy = hub_factory(snapshot=hub.snapshot())
    copy.reboot()
    copy.settle()
    assert not copy.thread.attached
    copy.thread.attach()
    copy.settle()
    assert freshness(copy, copy.device("Front door")) == {"known"}


@pytest.mark.parametrize("seconds", [31, 40, 42.01, 45.3, 60, 301])
def test_a_lost_radio_is_refused_until_its_line_is_mended(hub, hub_factory, seconds):
    hub.uart.cut()
    hub.advance(seconds)
    with pytest.raises(SnapshotError, match=r"hub\.uart\.mend"):
        hub.snapshot()
    hub.uart.mend()
    copy = hub_factory(snapshot=hub.snapshot())
    act(copy, copy.device("Hall light"), "light.power", True)
    copy.advance(100)
    assert all(
        belief(copy, device) == truth(device) for device in copy.devices if device.kind != "plug"
    )


def test_an_active_fault_is_refused_and_a_restore_ends_it(hub):
    snapshot, lamp = hub.snapshot(), hub.device("Hall light")
    faults = [hub.fault("offline", lamp), hub.fault("power-cut")]
    with pytest.raises(SnapshotError, match="offline, power-cut"):
        hub.snapshot()
    hub.restore(snapshot)
    assert not any(fault.active for fault in faults)
    act(hub, lamp, "light.power", True)
    hub.settle()
    assert belief(hub, lamp)["light.power"] is True


def test_a_device_taken_off_the_fabric_stays_off_it(hub, hub_factory):
    hub.matter.remove("Coffee maker")
    for ezsp_version in (13, 14):
        copy = hub_factory(snapshot=hub.snapshot(), ezsp_version=ezsp_version)
        assert copy.call("alyt.enumerate")["total"] == len(copy.devices) - 1
        assert copy.matter.pair(copy.device("Coffee maker").setup_code)


def test_settings_come_from_the_snapshot_unless_they_are_given(hub_factory, small):
    snapshot = hub_factory(psram_bytes=2**20, boot_ms=5000).snapshot()

    def settings(hub):
        memory = hub.call("alyt.memory")
        return memory["psram"]["total"], memory["nowMonotonicMs"]

    assert settings(hub_factory(snapshot=snapshot)) == (2**20, 5000)
    hub = hub_factory(snapshot=snapshot, boot_ms=7)
    assert settings(hub) == (2**20, 7)
    hub.restore(small)
    assert settings(hub) == (8 * 2**20, 7)
    with pytest.raises(HubError, match="not both"):
        hub_factory(SMALL, snapshot=small)


def test_a_restore_keeps_the_address_the_time_and_the_handles(hub):
    lamp, door, uart = hub.device("Hall light"), hub.device("Front door"), hub.uart
    link, matter, thread, lock = lamp.link, hub.matter, hub.thread, door.matter
    snapshot, address, epoch = hub.snapshot(), (hub.port, hub.key), hub.new_effect()["epoch"]
    act(hub, door, "lock.locked", False)
    hub.advance(500)
    link.cut()
    hub.restore(snapshot)
    assert ((hub.port, hub.key), hub.now) == (address, 500)
    assert hub.new_effect()["epoch"] != epoch
    assert (door.state["lock"]["locked"], door.commands) == (True, [])
    assert lock.get("DoorLock", "LockState") == 1

    seen = []
    uart.trace = link.trace = lambda way, data: seen.append(data[0])
    act(hub, lamp, "light.power", True)
    hub.settle()
    assert [500 < each.time < 501 for each in lamp.commands] == [True]
    assert len(set(seen)) > 1
    assert (hub.uart, lamp.link, hub.device("Hall light")) == (uart, link, lamp)
    thread.detach()
    assert not hub.thread.attached
    assert matter.remove("Coffee maker")


def test_a_restore_drops_clients_and_serves_new_ones(hub, small):
    listing = request("tools/call", name="alyt.enumerate", _meta=META)
    with LanClient(hub.host, hub.port, hub.key) as client:
        assert b"Front door" in client.exchange(listing)
        hub.restore(small)
        with pytest.raises(HubError):
            client.exchange(listing)
    with LanClient(hub.host, hub.port, hub.key) as client:
        assert b'"total":1,' in client.exchange(listing)


def test_a_handle_says_when_its_device_is_gone_and_works_when_it_is_back(hub, small):
    door, demo = hub.device("Front door"), hub.snapshot()
    hub.restore(small)
    assert [each.name for each in hub.devices] == ["Lamp"]
    with pytest.raises(HubError, match="'Front door' is not in the house"):
        door.set("lock", locked=False)
    hub.restore(demo)
    assert door.state["lock"]["locked"] is True


def test_a_running_clock_runs_on_after_a_restore(hub_factory):
    hub = hub_factory(clock="running")
    snapshot, arrived = hub.snapshot(), threading.Event()
    hub.advance(1000)
    hub.restore(snapshot)
    hub.device("Hall light").link.trace = lambda way, data: arrived.set()
    act(hub, hub.device("Hall light"), "light.power", True)
    assert arrived.wait(10)


def test_a_failed_restore_changes_nothing(hub_factory, tmp_path):
    large = hub_factory().snapshot()
    hub = hub_factory(SMALL, psram_bytes=2048)
    epoch, fault = hub.new_effect()["epoch"], hub.fault("offline", "Lamp")
    for source, message in ((large, "PSRAM"), (tmp_path / "none", "No such file"), (7, "path")):
        with pytest.raises(HubError, match=message):
            hub.restore(source)
    assert (hub.new_effect()["epoch"], len(hub.devices), fault.active) == (epoch, 1, True)
    hub.close()
    with pytest.raises(HubError, match="closed"):
        hub.restore(large)


def test_the_state_folder_follows_a_restore(small, tmp_path):
    with Hub(state=tmp_path) as hub:
        key = hub.key
        hub.restore(small)
        left_by_a_crash = (tmp_path / "world.cbor").read_bytes()
    (tmp_path / "world.cbor").write_bytes(left_by_a_crash)
    with Hub(state=tmp_path) as hub:
        assert (hub.key, [each.name for each in hub.devices]) == (key, ["Lamp"])


def test_a_file_is_private_and_replaced_whole(small, hub_factory, tmp_path, monkeypatch):
    path = tmp_path / "hub.snapshot"
    path.write_bytes(b"older")
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", lambda file: open(tmp_path / "no" / "room"))  # noqa: SIM115
        with pytest.raises(SnapshotError, match=r"hub\.snapshot"):
            small.save(path)
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {path.name: b"older"}
    small.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert cbor2.loads(path.read_bytes())["format"] == 2
    assert bytes(Snapshot.load(path)) == bytes(pickle.loads(pickle.dumps(small))) == bytes(small)
    assert hub_factory(snapshot=str(path)).device("Lamp").kind == "light"
    with pytest.raises(SnapshotError, match="not an ordinary file"):
        small.save(tmp_path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "not a hubemu snapshot"),
        (lambda data: b"devices: []\n", "not a hubemu snapshot"),
        (lambda data: cbor2.dumps({"format": 1, "world": {}}), "not a hubemu snapshot"),
        (lambda data: data[:-1], "damaged"),
        (lambda data: data + b"\n", "damaged"),
        (lambda data: data.replace(b"format\x02", b"format\x03", 1), "newer release"),
        (lambda data: data + bytes(snapshot_file.MAX_BYTES), "at most 64 MiB"),
    ],
)
def test_an_unusable_file_is_named(small, tmp_path, spoil, message):
    (tmp_path / "bad").write_bytes(spoil(bytes(small)))
    with pytest.raises(SnapshotError, match=f"bad: .*{message}"):
        Hub(snapshot=tmp_path / "bad")


@given(st.data())
def test_any_changed_byte_is_noticed(small, data):
    spoilt = bytearray(bytes(small))
    place = data.draw(st.integers(0, 100) | st.integers(0, len(spoilt) - 1))
    spoilt[place] ^= data.draw(st.integers(1, 255))
    with pytest.raises(SnapshotError):
        Snapshot(spoilt)


@pytest.mark.parametrize(
    "change",
    [
        lambda content: content.update(home="home.yaml"),
        lambda content: content.update(salt=re.compile("a")),
        lambda content: content["settings"].update(mcp="other"),
        lambda content: content["world"].pop("radio"),
        lambda content: content["world"]["flash"].update(size=2**40),
        lambda content: content["world"]["flash"]["sectors"].update({1: b""}),
        lambda content: content["world"]["flash"].update(backed=[[0, 2**40]]),
        lambda content: content["world"]["clock"].update(now="noon"),
        lambda content: [
            each["body"]["state"].clear() for each in content["world"]["devices"].values()
        ],
    ],
)
def test_nonsense_under_a_good_checksum_is_refused_at_once(small, change):
    with pytest.raises(SnapshotError, match="damaged"):
        Snapshot(resealed(small, change))


def test_a_value_that_holds_itself_is_refused():
    loop = []
    loop += [loop, loop]
    with pytest.raises(cbor2.CBORError, match="shared"):
        snapshot_file.decode_plain(cbor2.dumps(loop, value_sharing=True))


def check_format_1_is_whole(hub):
    """Its Lamp was dimmed, its Door unlocked, its Blind opened, and its Window cut off."""
    listed = hub.call("alyt.enumerate")["devices"]
    assert [(each["name"], each.get("roomName")) for each in listed] == [
        ("Lamp", "Hall"),
        ("Door", None),
        ("Blind", None),
        ("Window", None),
    ]
    assert belief(hub, hub.device("Lamp"))["light.brightness"] == 42
    assert belief(hub, hub.device("Door"))["lock.locked"] is False
    assert belief(hub, hub.device("Blind"))["cover.position"] == 100
    assert hub.device("Door").matter.get("OperationalCredentials", "CommissionedFabrics") == 1
    act(hub, hub.device("Door"), "lock.locked", True)
    hub.advance(8000)
    for device in hub.devices:
        assert (belief(hub, device), freshness(hub, device)) == (truth(device), {"known"})


def test_format_1_resumes_for_as_long_as_its_ram_format_lasts(hub_factory):
    """If this fails after a change to what a part saves, raise `RAM_FORMAT`."""
    this_firmware = {"firmware": stock_image().sha256}
    snapshot = Snapshot(resealed(FORMAT_1.read_bytes(), lambda it: it["ram"].update(this_firmware)))
    assert snapshot.resumes is (snapshots.RAM_FORMAT == 1)
    hub = hub_factory(snapshot=snapshot)
    assert freshness(hub, hub.device("Window")) == {"stale" if snapshot.resumes else "known"}
    check_format_1_is_whole(hub)


def test_format_2_resumes_for_as_long_as_its_ram_format_lasts(hub_factory):
    """If this fails after a change to what a part saves, raise `RAM_FORMAT`."""
    data = (FORMAT_1.parent / "flash/snapshot-format-2.cbor").read_bytes()
    snapshot = Snapshot(resealed(data, lambda it: it["ram"].update(firmware=stock_image().sha256)))
    assert snapshot.resumes is (snapshots.RAM_FORMAT == 2)
    hub = hub_factory(snapshot=snapshot)
    assert all(belief(hub, device) == truth(device) for device in hub.devices)


@pytest.mark.parametrize("ram", [{"format": 0}, {"firmware": "other"}, {"saved": b"\xa0"}])
def test_format_1_opens_as_a_power_cycle_when_its_ram_is_of_no_use(hub_factory, ram):
    ram = {"firmware": stock_image().sha256} | ram
    snapshot = Snapshot(resealed(FORMAT_1.read_bytes(), lambda it: it["ram"].update(ram)))
    assert not snapshot.resumes
    hub = hub_factory(snapshot=snapshot)
    assert freshness(hub, hub.device("Window")) == {"known"}
    check_format_1_is_whole(hub)


def test_format_1_opens_as_it_is(hub_factory):
    check_format_1_is_whole(hub_factory(snapshot=FORMAT_1))


def test_a_state_folder_of_format_1_with_matter_devices_opens_whole(hub_factory, tmp_path):
    stored = FORMAT_1.with_name("world-format-1-matter.cbor").read_bytes()
    (tmp_path / "world.cbor").write_bytes(stored)
    check_format_1_is_whole(hub_factory(state=tmp_path))
    flash = cbor2.loads((tmp_path / "world.cbor").read_bytes())["world"]["flash"]
    entries = mount(stored_flash.restore(flash)).entries()
    records = {each.key: each.value for each in entries if each.namespace == "matter"}
    assert records == cbor2.loads(stored)["world"]["flash"]["matter"]
