"""Clones of real Zigbee devices as zigpy sees them, and the catalogue's models on the hub."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from hubemu import Hub
from hubemu.catalogue import catalogue
from hubemu.clone import read_file, shareable
from hubemu.clone import zigbee as cloner
from hubemu.home.description import load_home
from hubemu.home.entry import address_of
from hubemu.zigbee import zcl
from tests.emulator.clone import zha
from tests.emulator.clone.zha import save
from tests.interop.peers import NODE, ROOT, TEST_DATA, require
from tests.interop.test_zigbee_bellows import SETTINGS, plug_in, zigpy  # noqa: F401
from tests.support import belief, fields

pytestmark = pytest.mark.interop

ALL_MODELS = bool(os.environ.get("HUBEMU_ALL_MODELS"))
# Any folder of ZHA downloads will do, such as zha's own tests/data/devices.
DOWNLOADS = Path(os.environ.get("HUBEMU_ZHA_DOWNLOADS", TEST_DATA / "dumps/zigbee"))
BATCH = 12
SIDES = {"in_clusters": "input_clusters", "out_clusters": "output_clusters"}
PRESSES = {"cover.open", "cover.close", "cover.stop", "button.gesture"}
# An enrolment is with one hub, and a cover starts at rest.
AFRESH = {(0x0500, 0x0000), (0x0500, 0x0010), (0x0102, 0x000A)}
TOTAL = (0x0702, 0x0000)
BELIEFS = {
    "ikea-of-sweden-fyrtur-block-out-roller-blind": {"cover.position": 0, "battery.level": 77},
    "ikea-of-sweden-parasoll-door-window-sensor": {"sensor.contact.open": False},
    "ikea-of-sweden-starkvind-air-purifier": {"sensor.air_quality.pm25": 16},
    "innr-sp-234": {"switch.power": True, "energy.voltage": 123, "energy.total": 5.41},
    "lumi-lumi-sensor-smoke": {"sensor.smoke.alarm": False, "battery.level": 100},
    "lumi-lumi-weather": {"sensor.temperature.value": 21.73, "sensor.humidity.value": 57.99},
    "lumi-lumi-weather.versioned-layout": {"sensor.temperature.value": 21.73, "battery.level": 59},
    "philips-lct014": {"light.power": False, "light.brightness": 100},
    "signify-netherlands-b-v-rwl022": {"battery.level": 95},
    "signify-netherlands-b-v-sml004": {
        "sensor.motion.detected": False,
        "sensor.illuminance.lux": 41,
    },
    "tze200-myd45weu-ts0601": {"sensor.temperature.value": 25, "battery.level": 20},
    "yale-yrd256-tsdb": {"lock.locked": True, "battery.level": 65},
}


def downloads():
    return sorted(require(DOWNLOADS).glob("*.json"))


@pytest.mark.parametrize("name", BELIEFS)
def test_the_hub_believes_of_a_clone_what_home_assistant_showed(name):
    path = require(TEST_DATA / f"dumps/zigbee/{name}.json")
    with Hub({"devices": [{"clone": path}]}, clock="frozen") as hub:
        assert belief(hub, hub.devices[0]).items() >= BELIEFS[name].items()


def test_no_address_of_a_download_is_in_its_clone():
    for path in downloads():
        text, shared = path.read_text(), shareable(read_file(path))
        addresses = re.findall(r"(?:[0-9a-f]{2}:){7}[0-9a-f]{2}", text)
        assert not any(each in shared or each.replace(":", "") in shared for each in addresses)
        assert "REDACTED" not in shared


def in_download(data):
    """Its signature in zigpy's form, and its values by endpoint, side, cluster and attribute."""
    endpoints, values = {}, {}
    for number, endpoint in (data.get("cluster_details") or data["endpoints"]).items():
        listed = {
            "profile_id": endpoint["profile_id"],
            "device_type": endpoint["device_type"]["id"],
        }
        endpoints[number] = listed
        for side, name in SIDES.items():
            clusters = endpoint[side]
            if isinstance(clusters, list):
                clusters = {
                    each["cluster_id"]: {"attributes": {a["id"]: a for a in each["attributes"]}}
                    for each in clusters
                }
            listed[name] = sorted(int(each, 16) for each in clusters)
            for cluster, details in clusters.items():
                for attribute, each in details["attributes"].items():
                    if each.get("value") is not None:
                        values[int(number), side, int(cluster, 16), int(attribute, 16)] = each[
                            "value"
                        ]
    values = {where: value for where, value in values.items() if where[2:] not in AFRESH}
    descriptor = data.get("signature", data)["node_descriptor"]
    role = descriptor["logical_type"]
    descriptor = descriptor | {"logical_type": {"Router": 1, "EndDevice": 2}.get(role, role)}
    return {"node_desc": descriptor, "endpoints": endpoints}, values


def pair(zigpy, dongle, count):  # noqa: F811
    zigpy("start", dongle.port, dongle.database, SETTINGS, None, False)
    zigpy("permit", 60)
    return zigpy("interview", count)


@pytest.mark.parametrize("start", range(0, len([*DOWNLOADS.glob("*.json")]) or 1, BATCH))
def test_zigpy_reads_from_each_clone_what_zha_read_from_the_device(plug_in, zigpy, start):  # noqa: F811
    paths = downloads()[start : start + BATCH]
    entries = [{"name": path.stem, "clone": str(path)} for path in paths]
    addresses = [
        bytes.fromhex(address_of(each)).hex(":") for each in load_home({"devices": entries}).devices
    ]
    real = dict(
        zip(addresses, (in_download(json.loads(each.read_bytes())) for each in paths), strict=True)
    )
    signatures = pair(zigpy, plug_in(14, entries), len(paths))
    answers = zigpy("read_raw", {ieee: list(values) for ieee, (_, values) in real.items()})
    compared = dropped = 0
    for path, (ieee, (signature, values)) in zip(paths, real.items(), strict=True):
        assert {key: signatures[ieee][key] for key in signature} == signature, path.stem
        for (where, wanted), heard in zip(values.items(), answers[ieee], strict=True):
            if heard is None or (
                isinstance(wanted, int) and wanted not in (zcl.integer_range(heard[1]) or [wanted])
            ):
                assert f"{where[2]:#06x}" in str(read_file(path)[0].dropped), (path.stem, where)
                dropped += 1
                continue
            value, zcl_type, zigpys_type = heard
            if isinstance(wanted, float):
                wanted = pytest.approx(wanted) if zcl_type == zcl.FLOAT else round(wanted)
            if where[2:] == TOTAL:  # The meter has run since.
                wanted = pytest.approx(wanted, rel=0.01, abs=5)
            assert value == wanted, (path.stem, where)
            assert zigpys_type in (None, zcl_type), (path.stem, where)
            compared += 1
    print(f"{compared} values of {len(paths)} devices, and {dropped} dropped")
    assert compared > 5 * max(len(paths), dropped)


def test_zigpy_drives_the_further_endpoints_of_a_clone(plug_in, zigpy, tmp_path):  # noqa: F811
    dongle = plug_in(14, [{"name": "Strip", "clone": str(save(tmp_path, zha.strip()))}])
    [ieee] = pair(zigpy, dongle, 1)
    green = {"color_x": round(0.3 * 2**16), "color_y": round(0.6 * 2**16), "transition_time": 0}
    assert zigpy("invoke", ieee, 2, 6, "on", {}) == "SUCCESS"
    assert zigpy("invoke", ieee, 11, 0x0300, "move_to_color", green) == "SUCCESS"
    assert (
        zigpy("invoke", ieee, 11, 8, "move_to_level", {"level": 51, "transition_time": 0})
        == "SUCCESS"
    )
    assert dongle.state("'Strip 2'") == {"switch": {"power": True}}
    lamp = dongle.state("'Strip 11'")["light"]
    assert (lamp["color"], lamp["brightness"]) == ({"h": 120, "s": 100}, 20)


def test_the_table_of_attributes_is_what_the_script_exports():
    package = require(ROOT / ".peers/catalogue/node_modules/zigbee-herdsman")
    script = ROOT / "tools/hubemu_tools/scripts/export_zigbee_attributes.mjs"
    exported = subprocess.run([require(NODE), script, package], capture_output=True, check=True)
    assert exported.stdout == Path(cloner.__file__).with_name("attributes.json").read_bytes()


def shape_of(model):
    """Gangs beyond the second of their sort, and limits, make no other shape."""
    parts = Counter(frozenset(promised(each)) for each in model.zigbee.parts)
    return model.zigbee.power, frozenset((keys, min(count, 2)) for keys, count in parts.items())


def promised(part):
    return [f"{name}.{key}" for name, keys in part.capabilities.items() for key in keys]


def capabilities_by_device(hub):
    page = hub.call("alyt.enumerate")
    devices = page["devices"]
    while page.get("nextOffset"):
        page = hub.call("alyt.enumerate", offset=page["nextOffset"], version=page["version"])
        devices += page["devices"]
    return {each["deviceId"]: each["capabilities"] for each in devices}


@pytest.mark.timeout(3600 if ALL_MODELS else 120)
def test_the_catalogues_products_pair_and_show_their_capabilities():
    """One of each shape, or with HUBEMU_ALL_MODELS every one."""
    models = [
        each
        for each in catalogue().search(protocol="zigbee", limit=None).models
        if each.zigbee.parts
    ]
    if not ALL_MODELS:
        models = list({shape_of(each): each for each in models}.values())
    print(f"{len(models)} models")
    assert len(models) > 100
    for start in range(0, len(models), 20):
        batch = models[start : start + 20]
        entries = [{"name": f"n{n}", "model": m.name, "via": "zigbee"} for n, m in enumerate(batch)]
        with Hub({"devices": entries}, clock="frozen") as hub:
            listed = capabilities_by_device(hub)
            for model, device in zip(batch, hub.devices, strict=True):
                endpoints = (device, *device.parts)
                rows = [row for each in endpoints for row in fields(hub, each).items()]
                known = Counter(name for name, row in rows if row.get("value") is not None)
                wanted = Counter(name for part in model.zigbee.parts for name in promised(part))
                assert (wanted - known).keys() <= PRESSES, model.name
                shown = {name for each in endpoints for name in listed[each.id]}
                assert shown >= {name.rpartition(".")[0] for name in wanted}, model.name
                assert not any(line.startswith("The hub") for line in device.not_modelled)
