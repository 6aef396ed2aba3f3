"""No Matter key is both in a snapshot and on a real network."""

from random import Random

import cbor2
import pytest

from hubemu import Hub, HubError, SnapshotError
from hubemu.esp32.flash import partitions
from hubemu.esp32.storage import mount
from hubemu.esp32.stored_flash import restore
from hubemu.matter import attestation
from hubemu.matter.network import udp
from hubemu.state_folder import StateFolder
from hubemu_tools.flasher.client import LoaderClient
from hubemu_tools.flasher.ports import connect
from tests.emulator.serial_port.support import is_up, wait_until
from tests.support import act, belief, truth

HOME = {
    "devices": [
        {"name": "Door", "kind": "lock", "via": "thread"},
        {"name": "Lamp", "kind": "light", "via": "wifi"},
        {"name": "Window", "kind": "contact"},
    ]
}
REAL = {"matter_interface": "quiet"}
NVS = partitions.find(partitions.default_table(), partitions.DATA, partitions.NVS)


@pytest.fixture(autouse=True)
def quiet_network(monkeypatch):
    """An interface that has nobody on it, and no socket."""

    class Quiet:
        def __getattr__(self, name):
            return lambda *arguments: self

    monkeypatch.setattr(udp, "check_interface", lambda name: None)
    monkeypatch.setattr(udp, "UdpNetwork", lambda *arguments: Quiet())


def stored(folder):
    return cbor2.loads((folder / "world.cbor").read_bytes())


def secrets(world):
    fabric = mount(restore(world["flash"])).get("matter", "fabric")
    found = [world["factory"]["key"], world["factory"]["paa"], fabric]
    for node in (each["node"] for each in world["devices"].values() if "fabrics" in each["node"]):
        [record] = node["fabrics"].values()
        found += [node["factory"]["passcode"], record["fabric"]["epoch_key"]]
    return set(found)


def listed(hub):
    return {each["deviceId"]: each for each in hub.call("alyt.enumerate")["devices"]}


@pytest.mark.parametrize("how", ["went into one", "was restored", "starts from one"])
def test_a_world_that_shares_keys_with_a_snapshot_gets_new_ones_for_a_real_network(tmp_path, how):
    with Hub(HOME, state=tmp_path if how == "went into one" else None) as hub:
        act(hub, hub.device("Lamp"), "light.brightness", 42)
        snapshot, devices = hub.snapshot(), listed(hub)
        if how == "went into one":
            assert stored(tmp_path)["provenance"] == "copied"
    if how == "was restored":
        with Hub(state=tmp_path) as hub:
            hub.restore(snapshot)
    if how != "starts from one":
        Hub(state=tmp_path).close()
    with Hub(
        state=tmp_path, snapshot=snapshot if how == "starts from one" else None, **REAL
    ) as hub:
        assert listed(hub) == devices
        assert belief(hub, hub.device("Lamp"))["light.brightness"] == 42
        assert all(belief(hub, device) == truth(device) for device in hub.devices)
    new = secrets(stored(tmp_path)["world"])
    assert len(new) == 6
    assert new.isdisjoint(secrets(cbor2.loads(bytes(snapshot))["content"]["world"]))
    Hub(state=tmp_path, **REAL).close()
    assert secrets(stored(tmp_path)["world"]) == new


def test_a_seed_does_not_fix_the_new_keys():
    with Hub(HOME) as hub:
        snapshot, roots = hub.snapshot(), {hub.matter.root}
    for _ in range(2):
        with Hub(snapshot=snapshot, seed=1, **REAL) as hub:
            roots.add(hub.matter.root)
            with pytest.raises(SnapshotError, match="real network"):
                hub.snapshot()
    assert len(roots) == 3


def test_a_world_that_has_been_on_a_real_network_keeps_its_keys_to_itself(tmp_path):
    with Hub(HOME) as hub:
        snapshot = hub.snapshot()
    Hub(HOME, state=tmp_path).close()
    keys = secrets(stored(tmp_path)["world"])
    Hub(state=tmp_path, **REAL).close()
    with Hub(state=tmp_path) as hub:
        for refused in (hub.snapshot, lambda: hub.restore(snapshot)):
            with pytest.raises(SnapshotError, match="has been on a real network"):
                refused()
    with pytest.raises(SnapshotError, match="has been on a real network"):
        Hub(state=tmp_path, snapshot=snapshot)
    assert secrets(stored(tmp_path)["world"]) == keys


def test_a_folder_that_names_no_provenance_is_judged_by_what_it_holds(tmp_path):
    Hub(HOME, state=tmp_path).close()
    content = stored(tmp_path)
    del content["provenance"]
    next(iter(content["world"]["devices"].values()))["node"]["fabrics"][1]["outside"] = True
    (tmp_path / "world.cbor").write_bytes(cbor2.dumps(content))
    with Hub(state=tmp_path) as hub, pytest.raises(SnapshotError, match="real network"):
        hub.snapshot()


def test_no_snapshot_is_handed_out_before_the_folder_knows(tmp_path, monkeypatch):
    def full(folder, encoded):
        raise HubError("The disk is full.")

    with Hub(HOME, state=tmp_path) as hub, monkeypatch.context() as patch:
        patch.setattr(StateFolder, "write_world", full)
        for _ in range(2):
            with pytest.raises(HubError, match="full"):
                hub.snapshot()


def test_a_snapshot_holds_neither_the_lan_key_nor_a_users_attestation_key(tmp_path, monkeypatch):
    own = attestation.make_credentials(Random(5))
    monkeypatch.setattr(attestation, "load_credentials", lambda folder: own)
    with Hub(HOME, state=tmp_path, matter_attestation="folder") as hub:
        snapshot, key = hub.snapshot(), StateFolder(tmp_path).identity().key
        secret = (key, key.hex().encode(), hub.key.encode(), own.key, own.dac)
        assert not any(each in bytes(snapshot) for each in secret)
    with Hub(snapshot=snapshot) as copy:
        copy.matter.remove("Lamp")
        assert copy.matter.pair(copy.device("Lamp").setup_code)


def over_the_port(hub, dump=None):
    """Write a `dump` to NVS, and read back its first pages."""
    with connect(hub.serial_port.name) as connection, LoaderClient(connection) as chip:
        if dump is not None:
            chip.erase(NVS.offset, NVS.size)
            chip.write(NVS.offset, dump)
        dump = chip.read(NVS.offset, 0x8000)
    wait_until(lambda: is_up(hub))
    return dump


def fabric_in(folder):
    return mount(restore(stored(folder)["world"]["flash"])).get("matter", "fabric")


@pytest.mark.parametrize("target", [{}, REAL], ids=["later", "at once"])
@pytest.mark.parametrize("source", ["seed", "snapshot"])
def test_a_dump_brings_no_test_keys_to_a_real_network(tmp_path, source, target):
    with Hub(HOME, state=tmp_path / "a" if source == "snapshot" else None) as hub:
        if source == "snapshot":
            hub.snapshot()
        dump, test_fabric = over_the_port(hub), hub._world.esp32.nvs.get("matter", "fabric")
    with Hub(HOME, state=tmp_path / "b", **target) as hub:
        over_the_port(hub, dump)
    assert (fabric_in(tmp_path / "b") == test_fabric) == (not target)
    with Hub(state=tmp_path / "b", **REAL) as hub:
        assert all(belief(hub, device) == truth(device) for device in hub.devices)
    assert fabric_in(tmp_path / "b") not in (None, test_fabric)


def test_a_dump_of_a_real_hub_is_a_backup_but_gets_into_no_snapshot(tmp_path):
    with Hub(HOME, state=tmp_path / "a", **REAL) as hub:
        dump = over_the_port(hub)
    with Hub(HOME) as hub:
        over_the_port(hub, dump)
        assert over_the_port(hub) == dump
        with pytest.raises(SnapshotError, match="real network"):
            hub.snapshot()
    with Hub(HOME, state=tmp_path / "b", **REAL) as hub:
        over_the_port(hub, dump)
    Hub(state=tmp_path / "b", **REAL).close()
    assert fabric_in(tmp_path / "b") == fabric_in(tmp_path / "a")
