import json

import cbor2
import pytest

from hubemu.esp32.flash import partitions
from hubemu.esp32.flash.memory import SECTOR
from tests.tools.support import finish

HOME = {"devices": [{"name": "Lamp", "kind": "light", "via": "wifi"}]}
NVS = partitions.default_table()[-1]


@pytest.fixture
def hub(stored_hub):
    hub = stored_hub(HOME, clock="frozen")
    with hub._core.gate:
        hub._world.esp32.nvs.set("app", "token", "blob", b"open sesame")
        hub._world.esp32.nvs.set("wifi", "pin", "u32", 24681357)
    return hub


def test_the_running_hub_is_read_as_it_is_now(hub, control, hubctl):
    lines = hubctl("nvs").out.splitlines()
    assert lines[0].split() == ["Namespace", "Key", "Type", "Bytes", "Value"]
    assert lines[-2].split() == ["wifi", "pin", "u32", "4", "(masked)"]
    assert json.loads(hubctl("nvs", "get", "app", "device.00000000").out)["name"] == "Lamp"


def test_only_known_keys_are_unmasked_and_the_fabric_never_is(hub, hubctl):
    fabric = hub._world.esp32.nvs.get("matter", "fabric")
    hub.close()
    entries = hubctl("nvs", "--json").json()["entries"]
    assert [each["key"] for each in entries if each["masked"]] == ["token", "fabric", "pin"]
    printed = hubctl("nvs").out + json.dumps(entries)
    for each in entries:
        printed += hubctl("nvs", "get", each["namespace"], each["key"]).out
    for secret in ("sesame", "24681357", cbor2.loads(fabric[1:])["root_key"].hex()[:16]):
        assert secret not in printed
    assert hubctl("nvs", "get", "app", "token", "--reveal").out == "open sesame\n"
    assert hubctl("nvs", "get", "wifi", "pin", "--reveal", "--json").json()["value"] == 24681357
    assert "never shown" in hubctl("nvs", "get", "matter", "fabric", "--reveal").complaint()


def test_a_dump_of_the_flash_or_of_nvs_reads_like_the_folder(hub, hubctl, tmp_path):
    flash, dump = hub._world.esp32.flash, tmp_path / "dump.bin"
    hub.close()
    expected = hubctl("nvs", "list", "app", "--json").json()
    assert {each["namespace"] for each in expected["entries"]} == {"app"}
    for offset, size in ((0, flash.size), (NVS.offset, NVS.size)):
        dump.write_bytes(flash.read(offset, size))
        assert hubctl("nvs", "--file", dump, "--json", "list", "app").json() == expected
    for data, problem in (
        (flash.read(0, 32 * SECTOR), "ends before its NVS"),
        (bytes(SECTOR), "holds no NVS"),
        (b"text", "not a dump"),
    ):
        dump.write_bytes(data)
        assert problem in hubctl("nvs", "--file", dump).complaint()
    assert "No such file" in hubctl("nvs", "--file", tmp_path / "none").complaint()


def test_what_is_missing_is_named(hub, hubctl, spawn, tmp_path):
    assert "no key 'x'" in hubctl("nvs", "get", "app", "x").complaint()
    assert "It has: app, matter" in hubctl("nvs", "list", "x").complaint()
    assert "No hub has run" in finish(spawn("nvs", "--state", tmp_path / "none")).complaint()
    with hub._core.gate:
        hub._world.esp32.flash.erase(partitions.TABLE_OFFSET, SECTOR)
    hub.close()
    assert "no partition table" in hubctl("nvs").complaint()
