"""Clones of real devices, and the real ledger's products, as outside peers see them."""

import os
from pathlib import Path

import pytest

from hubemu import Hub
from hubemu.catalogue.matter_types import CAPABILITIES_OF_TYPE
from tests.catalogue_support import real_ledger  # noqa: F401
from tests.emulator.clone import downloads
from tests.emulator.matter.devices.bench import Bench
from tests.interop.peers import CHIP_PYTHON, TEST_DATA, conversation, outside_json, require
from tests.interop.test_matter_dumps import EXPECTED
from tests.support import belief, truth

pytestmark = pytest.mark.interop

ALL_MODELS = bool(os.environ.get("HUBEMU_ALL_MODELS"))
# Where the download and the clone are meant to differ, besides what is private.
MENDED = {
    "atios_knx_bridge": {"29/145/0"},  # It lacks a mandatory field.
    "aqara_led_strip_t2": {"1/291503119/17", "0/291503104/65532"},  # Vendor bytes, and `{}`.
}
IDENTITY = {f"0/40/{each}" for each in (1, 2, 3, 4, 7, 8, 9, 10, 12, 13, 14, 20)}
WITHOUT_A_VALUE = {"cover.open", "cover.close", "cover.stop", "button.gesture"}


@pytest.fixture(scope="module")
def chip_library():
    with conversation(
        CHIP_PYTHON, Path(__file__).with_name("matter") / "ask_chip_values.py"
    ) as ask:
        yield ask


def on_the_wire(chip_library, path):
    bench = Bench(clone=require(path))
    reports = bench.run(bench.client.read(bench.session, [(None, None, None)]))
    values, mistyped = chip_library(
        "decoded", {"/".join(map(str, each.path)): each.tlv.hex() for each in reports}
    )
    assert mistyped == []
    return values


def is_cloned(path):
    endpoint, cluster, attribute = map(int, path.split("/"))
    if endpoint == 0 and cluster in (29, 40):
        return path in IDENTITY or path == "0/29/3"
    return (cluster, attribute) not in ((57, 15), (57, 18)) and attribute != 0xFFFA


@pytest.mark.parametrize("name", EXPECTED)
def test_the_sdk_reads_from_a_clone_what_home_assistant_read_from_the_device(chip_library, name):
    real = outside_json(f"dumps/matter/{name}.json")["attributes"]
    cloned = on_the_wire(chip_library, TEST_DATA / f"dumps/matter/{name}.json")

    def is_same(path):
        _, cluster, attribute = map(int, path.split("/"))
        if attribute in (0xFFF8, 0xFFF9, 0xFFFB) or (cluster == 29 and attribute in (1, 3)):
            return {*cloned[path]} == {*real[path]} - {0xFFFA} | {*unlisted(real, path)}
        return cloned[path] == real[path]

    differing = {path for path in filter(is_cloned, real) if not is_same(path)}
    assert differing == MENDED.get(name, set())


def unlisted(real, path):
    """An attribute list gains what has a value all the same, and the global attributes."""
    cluster, _, attribute = path.rpartition("/")
    valued = [int(each.rpartition("/")[2]) for each in real if each.startswith(cluster + "/")]
    return {*valued, 0xFFFC} - {0xFFFA} if int(attribute) == 0xFFFB else ()


@pytest.mark.parametrize("name", EXPECTED)
def test_the_hub_believes_of_a_clone_what_it_would_of_the_device(name):
    home = {"devices": [{"clone": require(TEST_DATA / f"dumps/matter/{name}.json")}]}
    with Hub(home, clock="frozen") as hub:
        [device] = hub.devices
        assert [belief(hub, each) for each in (device, *device.parts)] == EXPECTED[name]
        for each in (device, *device.parts):
            told, true = belief(hub, each), truth(each)
            # A fan keeps its speed while it is off, and a meter that tells none has a total.
            shared = told.keys() & true.keys() - {"fan.speed", "energy.total"}
            assert {key: told[key] for key in shared} == {key: true[key] for key in shared}


def test_chip_commissions_a_cloned_bridge_and_moves_what_is_behind_it(
    matter_interface, attestation, chip, tmp_path
):
    home = {"devices": [{"name": "Bridge", "clone": downloads.save(tmp_path, downloads.bridge())}]}
    with Hub(home, matter_interface=matter_interface, matter_attestation=attestation) as hub:
        node = chip.commission(hub.matter.share("Bridge").code)
        try:
            assert chip.value(node, 0, "BasicInformation", "VendorName") == "Acmé"
            assert chip.invoke(node, (7, "OnOff", "On"))["status"] == 0
        finally:
            chip.remove(node)
        assert hub.device("Hall light").state == {"light": {"power": True}}


@pytest.mark.timeout(3600 if ALL_MODELS else 120)
def test_the_ledgers_products_boot_with_their_identity_and_capabilities(real_ledger):  # noqa: F811
    """One of each device type, or with HUBEMU_ALL_MODELS every one."""
    models = real_ledger.search(protocol="matter", limit=None).models
    if not ALL_MODELS:
        models = list({each.matter[0].device_type: each for each in models}.values())
    assert len(models) >= 30
    for start in range(0, len(models), 50):
        batch = models[start : start + 50]
        entries = [{"name": f"{n}", "model": m.name, "via": "wifi"} for n, m in enumerate(batch)]
        with Hub({"devices": entries}, clock="frozen") as hub:
            for model, device in zip(batch, hub.devices, strict=True):
                edition = model.matter[0]
                ids = [device.matter.get("BasicInformation", each) for each in (2, 4)]
                assert ids == [edition.vendor_id, edition.product_id]
                known = {
                    name
                    for each in (device, *device.parts)
                    for name, value in belief(hub, each).items()
                    if value is not None
                }
                promised = CAPABILITIES_OF_TYPE.get(edition.device_type, {})
                wanted = {f"{name}.{key}" for name, keys in promised.items() for key in keys}
                assert known >= wanted - WITHOUT_A_VALUE, edition.type_name
