"""Whole hubs whose power is cut, or whose NVS is full, erased or replaced."""

from contextlib import closing
from pathlib import Path
from random import Random

import cbor2
import pytest

from hubemu import Hub, HubError, Snapshot
from hubemu.esp32 import resets, stored_flash
from hubemu.esp32.flash import nvs_page, partitions
from hubemu.esp32.flash.memory import SECTOR, Flash
from hubemu.esp32.flash.nvs import NvsFull
from hubemu.esp32.flash.partitions import MIB, TABLE_OFFSET
from hubemu.esp32.loader import stock_image
from hubemu.esp32.settings import Settings
from hubemu.esp32.storage import mount
from hubemu.home.description import load_home, read_new_device
from hubemu.template import Template, Unplugged, copy_of, prepare
from hubemu.world import World
from tests.support import act, belief, truth

from .power_cuts import every_cut, sampled

HOME = {
    "devices": [
        {"name": "Lamp", "kind": "light"},
        {"name": "Plug", "kind": "switch", "via": "wifi"},
    ]
}
NVS = partitions.default_table()[-1]


def names(hub):
    return [each["name"] for each in hub.call("alyt.enumerate")["devices"]]


def check_in_control(hub):
    """Each device obeys, and reports of its own accord."""
    assert sorted(names(hub)) == sorted(device.name for device in hub.devices)
    for device in hub.devices:
        [capability] = device.state
        power = device.state[capability]["power"]
        act(hub, device, f"{capability}.power", not power)
        hub.settle()
        assert device.state[capability]["power"] is not power
        device.set(capability, power=power)
        hub.settle()
        assert belief(hub, device) == truth(device)


def world_from(template, home):
    return World(home, stock_image(), Settings(), copy_of(template), Random(0), Unplugged())


def settled(home, pages=None):
    """With few pages, their free room is all used up by values that have since been replaced."""
    saved = None
    if pages is not None:
        with closing(World(home, stock_image(), Settings(), None, Random(0), Unplugged())) as world:
            saved = world.save(ram=False)
        flash = stored_flash.factory_flash()
        shrink_nvs(flash, pages)
        saved["flash"] = flash.save()
    with closing(world_from(prepare(home, stock_image(), 13, saved), home)) as world:
        for index in range(0 if pages is None else 64):
            world.esp32.nvs.set("filler", f"kept {index // 8}", "u8", 1)
            world.esp32.nvs.set("filler", "busy", "u32", index)
        while pages is not None and world.esp32.nvs._log._next_slot < nvs_page.ENTRIES - 1:
            world.esp32.nvs.set("filler", "busy", "u32", world.esp32.flash.changes + 1000)
        return Template(world.save(ram=True))


def shrink_nvs(flash, pages):
    *others, nvs = partitions.decode(flash)
    flash.erase(TABLE_OFFSET, SECTOR)
    flash.write(TABLE_OFFSET, partitions.encode([*others, nvs._replace(size=pages * SECTOR)]))


def lasting_records(world):
    entries = world.esp32.nvs.entries()
    return {each for each in entries if each.key != "last node"}


def hears_from(world, fixture):
    """Whether a change at the device reaches the hub."""
    [capability] = (each for each in ("light", "switch") if each in fixture.entry.kind)
    for power in (True, False):
        fixture.body.set(capability, "power", power)
        world.settle_all()
        seen = [note[3] for note in world.clock.journal.notes if note[2] == "observation"]
        if (fixture.entry.id, capability, "power", power, "known") not in seen[-4:]:
            return False
    return True


@sampled(11)
@pytest.mark.parametrize("pages", [None, 3], ids=["with room", "with a compaction"])
@pytest.mark.parametrize("via", ["zigbee", "thread"])
def test_a_power_cut_at_any_flash_operation_of_a_pairing_harms_nothing_earlier(via, pages, stride):
    home = load_home(HOME)
    template, entry = (
        settled(home, pages),
        read_new_device(home, {"name": "New", "kind": "light", "via": via}),
    )
    compactions = 0
    for cut in every_cut(8, stride):
        with closing(world_from(template, home)) as world:
            earlier, records, flash = world.fixtures, lasting_records(world), world.esp32.flash
            with cut.on(flash):
                world.esp32.firmware.enlist(world.house.add(entry).record())
                world.settle_all()
            pages_now = flash.written(NVS.offset, NVS.size).values()
            compactions += any(page[0] == nvs_page.FREEING & 0xFF for page in pages_now)
            world.esp32.reset(resets.POWER_ON)
            world.settle_all()
            assert world.esp32.running and not world.esp32.crashes, cut
            assert lasting_records(world) >= records, cut
            assert all(hears_from(world, each) for each in earlier), cut
            next_home, stored = world.home, world.save(ram=False)
        with closing(world_from(prepare(next_home, stock_image(), 13, stored), next_home)) as world:
            assert lasting_records(world) >= records, cut
            assert sorted(world.esp32.firmware.installed().values()) == ["Lamp", "New", "Plug"]
            assert all(hears_from(world, each) for each in world.fixtures), cut
    assert bool(compactions) == (pages is not None)


@sampled(11)
def test_a_power_cut_in_the_first_pairing_leaves_a_whole_fabric_or_none(stride):
    home = load_home(HOME)
    for cut in every_cut(30, stride):
        with closing(World(home, stock_image(), Settings(), None, Random(0), Unplugged())) as world:
            with cut.on(world.esp32.flash):
                world.install()
            stored = world.save(ram=False)
        with closing(world_from(prepare(home, stock_image(), 13, stored), home)) as world:
            assert all(hears_from(world, each) for each in world.fixtures), cut


def test_a_zigbee_device_that_rejoins_writes_nothing(hub_factory):
    hub = hub_factory(HOME)
    esp32, node = hub._world.esp32, hub._world.fixtures[0].node
    changes = esp32.flash.changes
    join = {"update": 0, "decision": 0, "node": node.short_address, "eui64": node.eui64}
    with hub._core.gate:
        esp32.board.zigbee.callback("trustCenterJoinHandler", join)
    assert esp32.flash.changes == changes
    check_in_control(hub)


def test_a_fresh_hub_shares_its_sectors_and_mounts_nothing(hub_factory, monkeypatch):
    first = hub_factory(HOME)
    monkeypatch.setattr(nvs_page, "scan", None)
    monkeypatch.setattr(Flash, "read", None)
    second = hub_factory(HOME)
    monkeypatch.undo()
    ours, theirs = (hub._world.esp32.flash.written(0, 16 * MIB) for hub in (first, second))
    assert len(ours) == 3
    assert all(sector is theirs[offset] for offset, sector in ours.items())
    second.remove_device("Lamp")
    first.reboot()
    assert names(first) == ["Lamp", "Plug"]


def test_the_default_nvs_holds_2000_matter_devices(hub_factory):
    home = {"devices": [{"name": "P" * 60, "room": "R" * 60, "kind": "plug", "via": "thread"}]}
    records, nvs = (
        list(hub_factory(home)._world.esp32.nvs.entries()),
        mount(stored_flash.factory_flash()),
    )
    for index in range(2000):
        for namespace, key, kind, value in records:
            is_per_device = key.startswith(("node", "device"))
            nvs.set(namespace, f"{key[:4]}{index}" if is_per_device else key, kind, value)
    used, total = nvs.usage()
    assert used < 0.8 * total


def fill(hub, leave):
    """Until `leave` entries are free."""
    with hub._core.gate:
        shrink_nvs(hub._world.esp32.flash, 3)
    hub.reboot()
    hub.settle()
    nvs = hub._world.esp32.nvs
    with hub._core.gate, pytest.raises(NvsFull):
        for index in range(1000):
            nvs.set("filler", str(index), "u8", 1)
    for key in sorted(nvs.keys("filler"), key=int, reverse=True)[:leave]:
        nvs.erase("filler", key)


@pytest.mark.parametrize("leave", [0, 4, 8, 12, 24])
@pytest.mark.parametrize("via", ["zigbee", "wifi"])
def test_a_full_nvs_refuses_a_device_and_takes_it_once_there_is_room(hub_factory, via, leave):
    hub = hub_factory(HOME, clock="frozen")
    fill(hub, leave // 2 if via == "zigbee" else leave)
    with pytest.raises(HubError, match=r"'New' was not added\. The hub's storage is full"):
        hub.add_device(name="New", kind="light", via=via)
    hub.reboot()
    hub.settle()
    check_in_control(hub)
    hub.remove_device("Plug")
    hub.remove_device("Lamp")
    hub.add_device(name="New", kind="light", via=via)
    check_in_control(hub)


def test_a_full_hub_refuses_changes_and_still_starts(tmp_path):
    with Hub(HOME, state=tmp_path) as hub:
        fill(hub, 0)
        for name in ("Lamp", "Plug"):
            with pytest.raises(HubError, match=r"was not moved\. The hub's storage is full"):
                hub.move_device(name, "Attic")
        assert "Attic" not in repr((hub.call("alyt.enumerate"), hub._world.home))
    lamp, plug = HOME["devices"]
    for devices in ([lamp | {"room": "Attic"}, plug], [lamp, plug, lamp | {"name": "New"}]):
        with pytest.raises(HubError, match="storage is full"):
            Hub({"devices": devices}, state=tmp_path)
    with Hub(state=tmp_path) as hub:
        check_in_control(hub)


def another_hubs_nvs():
    with Hub(HOME) as other:
        return other._world.esp32.flash.read(NVS.offset, 8 * SECTOR)


@pytest.mark.parametrize(
    ("start", "content"),
    [
        (0, bytes),
        (NVS.offset, bytes),
        (NVS.offset, lambda: Random(0).randbytes(8 * SECTOR)),
        (NVS.offset, another_hubs_nvs),
    ],
    ids=["all erased", "NVS erased", "noise", "another hub's"],
)
def test_a_hub_that_lost_its_nvs_is_paired_with_its_house_at_the_next_run(tmp_path, start, content):
    with Hub(HOME, state=tmp_path) as hub:
        hub.device("Lamp").set("light", brightness=17)
        data, esp32 = content(), hub._world.esp32
        with hub._core.gate:
            esp32.enter_download_mode()
            esp32.flash.erase(start, esp32.flash.size - start)
            esp32.flash.write(start, data)
        hub.reboot()
        if start and content is not another_hubs_nvs:
            assert names(hub) == []
    with Hub(state=tmp_path) as hub:
        assert belief(hub, hub.device("Lamp"))["light.brightness"] == 17
        check_in_control(hub)
        assert len(hub._world.fixtures[1].node.fabrics) == 1


@pytest.mark.parametrize(
    ("namespace", "key"), [("zigbee", "junk"), ("matter", "fabric"), ("matter", "node x")]
)
def test_a_value_that_the_hub_did_not_write_counts_as_missing(tmp_path, namespace, key):
    with Hub(HOME, state=tmp_path) as hub:
        with hub._core.gate:
            hub._world.esp32.nvs.set(namespace, key, "blob", b"\x01\xff")
        hub.reboot()
        hub.settle()
    with Hub(state=tmp_path) as hub:
        check_in_control(hub)


def test_a_device_that_another_controller_has_is_named_and_left_alone(tmp_path):
    with Hub(HOME, state=tmp_path) as hub, hub._core.gate:
        hub._world.fixtures[1].node.fabrics.record(1)["outside"] = True
        hub._world.esp32.flash.erase(NVS.offset, NVS.size)
    with Hub(state=tmp_path) as hub:
        assert names(hub) == ["Lamp"]
        assert "'Plug' is not paired: another controller has it" in hub.console
        assert len(hub._world.fixtures[1].node.fabrics) == 1


def test_a_folder_whose_app_cannot_boot_opens_and_keeps_its_nvs(tmp_path):
    with Hub(HOME, state=tmp_path) as hub, hub._core.gate:
        records = list(hub._world.esp32.nvs.entries())
        hub._world.esp32.flash.write(0x10000 + 5000, bytes(16))
    with Hub(state=tmp_path) as hub:
        assert "No bootable app" in hub._world.esp32.why_down
        assert list(mount(hub._world.esp32.flash.copy()).entries()) == records


def test_a_run_that_changes_nothing_writes_nothing_to_flash(tmp_path):
    def flash_after_a_run():
        Hub(state=tmp_path).close()
        return cbor2.loads((tmp_path / "world.cbor").read_bytes())["world"]["flash"]

    assert flash_after_a_run() == flash_after_a_run()


def test_the_stock_image_is_never_stored_even_after_it_was_written_again(tmp_path):
    with Hub(HOME, state=tmp_path) as hub:
        flash = hub._world.esp32.flash
        with hub._core.gate:
            flash.erase(0x10000, 3 * MIB)
            flash.write(0x10000, stock_image().data)
        assert len(bytes(hub.snapshot())) < 40_000
    assert (tmp_path / "world.cbor").stat().st_size < 40_000
    with Hub(state=tmp_path) as hub:
        assert hub._world.esp32.flash.is_backed(0x10000)
        check_in_control(hub)


def test_the_size_of_the_flash_is_chosen_once(tmp_path):
    with Hub(HOME, state=tmp_path, flash_bytes=4 * MIB) as hub:
        snapshot = Snapshot(bytes(hub.snapshot()))
    for origin in ({"state": tmp_path}, {"snapshot": snapshot}):
        with Hub(**origin) as hub:
            assert partitions.decode(hub._world.esp32.flash) == partitions.default_table(4 * MIB)
        with pytest.raises(HubError, match="has 4 MiB of flash, which cannot be changed"):
            Hub(**origin, flash_bytes=8 * MIB)
    with pytest.raises(HubError, match="flash_bytes is one of 4, 8, 16, 32"):
        Hub(flash_bytes=5)


def test_format_2_still_opens_whole(tmp_path):
    """Both files hold HOME, with the lamp's brightness at 17."""
    files = Path(__file__).parent
    (tmp_path / "world.cbor").write_bytes((files / "world-format-2.cbor").read_bytes())
    for origin in ({"state": tmp_path}, {"snapshot": files / "snapshot-format-2.cbor"}):
        with Hub(**origin) as hub:
            assert belief(hub, hub.device("Lamp"))["light.brightness"] == 17
            assert hub._world.esp32.nvs.keys("matter") == ["fabric", "last node", "node 1000"]
            check_in_control(hub)
