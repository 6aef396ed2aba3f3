import json
from pathlib import Path
from unicodedata import normalize

import pytest

from hubemu import HomeError, Hub
from hubemu.clone import MAX_BYTES, read_file, shareable
from hubemu.home.description import as_document, load_home, load_stored_home
from hubemu.home.entry import address_of
from tests.emulator.clone import downloads
from tests.emulator.clone.downloads import endpoint, leaks_in, save
from tests.support import belief

TEXT = json.dumps(downloads.download(downloads.bridge()), indent=2, ensure_ascii=False)


def read(tmp_path, data):
    path = tmp_path / "file.json"
    path.write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    return [each.document for each in read_file(path)]


def names(*entries):
    return [each.name for each in load_home({"devices": entries}).devices]


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        normalize("NFD", TEXT).encode(),
        json.loads(TEXT),
        json.loads(TEXT)["data"],
        downloads.bridge(),
        json.loads(TEXT, parse_int=float),
        json.loads(TEXT, parse_int=str),
    ],
    ids=["crlf", "cr", "bom", "utf-16", "nfd", "escaped", "data", "node", "floats", "texts"],
)
def test_however_it_was_saved(tmp_path, data):
    assert read(tmp_path, data) == read(tmp_path, TEXT.encode())


def test_a_value_that_does_not_fit_is_named_and_gets_its_default(tmp_path):
    clusters = {6: {0: "n/a"}, 8: {0: 255}, 64: {0: [{"0": "room", "1": 5}]}}
    [found] = read_file(save(tmp_path, downloads.node("Lamp", endpoint(1, [0x101], clusters))))
    assert found.dropped[-1].endswith(
        ": OnOff.OnOff, LevelControl.CurrentLevel, FixedLabel.LabelList"
    )
    assert "1/6/0" not in found.document["attributes"]


def test_a_home_that_was_copied_with_its_markdown_fence_says_so(tmp_path):
    (tmp_path / "home.yaml").write_text("```yaml\ndevices: []\n```\n")
    with pytest.raises(HomeError, match=r"home\.yaml:1: .* Remove the lines of ```"):
        load_home(tmp_path / "home.yaml")


def test_the_older_layouts_give_the_same_device(tmp_path):
    def documents(attributes):
        return read(tmp_path, {"data": {"node": {"attributes": attributes}}})

    new = {"1/29/0": [{"0": 256, "1": 2}], "1/6/0": True, "0/40/3": "Lamp"}
    named = new | {"1/29/0": [{"deviceType": 256, "revision": 2}]}
    wrapped = {path: {"attribute_id": 0, "value": value} for path, value in named.items()}
    nested = {
        "0": {"Basic": {"productName": "Lamp", "partNumber": None}},
        "1": {"Descriptor": {"deviceTypeList": [{"type": 256, "revision": 2}]}},
    }
    nested["1"]["OnOff"] = {"onOff": True, "_type": "chip.clusters.Objects.OnOff"}
    assert documents(new)[0]["attributes"]["1/6/0"] is True
    assert documents(named) == documents(wrapped) == documents(nested) == documents(new)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TEXT.encode("cp1252"), "Not UTF-8 text"),
        (TEXT.encode()[:900], "Not JSON, at line [0-9]{2}"),
        (b"", "Not JSON, at line 1"),
        (b"[" * 100_000, "Nested more than 32 deep"),
        (b"[" * 40 + b"]" * 40, "Nested more than 32 deep"),
        (b"9" * 5000, "thousands of digits"),
        ({"integration_manifest": {"domain": "hue"}, "data": {}}, "from the integration 'hue'"),
        ({"data": {"server_info": {}, "node": {}}}, "no device in this download"),
        ({"attributes": {"1/6/0": True}}, "re-interview"),
        ({"attributes": {"1/six/0": True}}, "'1/six/0' is not endpoint/cluster/attribute"),
        ({"attributes": {"70000/6/0": True}}, "too large for Matter"),
        ({"attributes": {f"{n}/6/0": True for n in range(600)}}, "at most 512 endpoints"),
        ({"hubemu_clone": 2}, "has format 2, and this release reads 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, data, message):
    with pytest.raises(HomeError, match=rf"file\.json: .*{message}"):
        read(tmp_path, data)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "large.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(HomeError, match="larger than 64 MiB"):
        read_file(tmp_path / "large.json")


def test_a_shared_file_holds_nothing_private_and_is_the_same_devices(tmp_path):
    source = save(tmp_path, downloads.plug(), downloads.bridge())
    shared = tmp_path / "shared.json"
    shared.write_text(shareable(read_file(source)), "utf-8")
    assert leaks_in(shared.read_bytes()) == []
    assert load_home({"devices": [{"clone": shared}]}) == load_home(
        {"devices": [{"clone": source}]}
    )


def test_the_path_is_taken_from_the_home_and_an_edit_is_noticed(tmp_path):
    home = tmp_path / "home.yaml"
    home.write_text("devices:\n  - {name: Plug, Clone: download.json}")
    for is_on in (True, False):
        save(tmp_path, downloads.plug(is_on))
        with Hub(home, clock="frozen") as hub:
            assert hub.device("Plug").state["switch"]["power"] is is_on
    (tmp_path / "download.json").unlink()
    with pytest.raises(HomeError, match=r"home\.yaml:2: .*download\.json: No such file"):
        load_home(home)


def test_an_integration_gives_all_its_devices_or_the_one_that_is_picked(tmp_path):
    silent = {"attributes": {"0/40/3": "Half interviewed"}}
    path = save(tmp_path, downloads.plug(), silent, downloads.weather(), downloads.plug())
    assert names({"clone": path}) == ["Plug", "Weather", "Plug (2)"]
    assert names({"clone": path, "name": "Flat"})[1] == "Flat Weather"
    assert names({"clone": path, "pick": 2}, {"clone": path, "pick": "plug"}) == ["Weather", "Plug"]
    assert "1 more of this file's devices" in read_file(path)[-1].dropped[-1]


def test_a_clone_is_added_to_a_running_hub(hub, tmp_path):
    path = save(tmp_path, downloads.plug(), downloads.weather())
    with pytest.raises(HomeError, match=r"has 2 devices\. Choose one with pick: Plug, Weather"):
        hub.add_device(clone=path)
    assert hub.add_device(clone=path, pick="Weather").state["battery"] == {"level": 60}
    hub.remove_device("Weather")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kind": "plug"}, "a kind or a clone, not both"),
        ({"via": "zigbee"}, "via thread or wifi, not zigbee"),
        ({"via": "ble"}, "via thread or wifi, not ble"),
        ({"clusters": ["OnOff"]}, "only for a matter_type or a Matter model"),
        ({"pick": "Plog"}, "Did you mean 'Plug'"),
        ({"clone": None, "kind": "plug", "pick": 1}, "pick chooses a device from the file"),
        ({"clone": None, "replica": '{"format": 1}'}, "not as `hubctl clone` wrote it"),
    ],
)
def test_mistakes_in_an_entry(tmp_path, keys, message):
    with pytest.raises(HomeError, match=message):
        names({"name": "It", "clone": save(tmp_path, downloads.plug())} | keys)


def test_endpoints_nest_only_so_deep(tmp_path):
    chain = [endpoint(number, [0x13], {}, [number + 1]) for number in range(1, 20)]
    with pytest.raises(HomeError, match="nested at most 16 deep"):
        names({"clone": save(tmp_path, downloads.node("Chain", *chain))})


def test_a_clone_file_of_format_1_is_still_the_same_device(hub_factory):
    home = {"devices": [{"clone": Path(__file__).with_name("clone-format-1.json")}]}
    assert address_of(load_home(home).devices[0]) == "022748b86e34cb25"
    assert hub_factory(home).device("Weather 2").state == {"sensor.humidity": {"value": 80.66}}


def test_a_stored_home_opens_no_file(tmp_path):
    home = {"devices": [{"clone": str(save(tmp_path, downloads.plug()))}]}
    assert load_stored_home(as_document(load_home(home))) == load_home(home)
    with pytest.raises(HomeError, match="never stored"):
        load_stored_home(home)


def test_the_layout_of_2022_has_everything_by_name(tmp_path, hub_factory):
    def descriptor(types, servers, parts=()):
        listed = [{"type": each, "revision": 1, "_type": "DeviceTypeStruct"} for each in types]
        return {"deviceTypeList": listed, "serverList": servers, "partsList": parts}

    about = {"vendorName": "Acmé", "vendorID": 0x1234, "productName": "Box", "productURL": None}
    lamp = {
        "Descriptor": descriptor([0x101, 0x13], [6, 8, 29, 57]) | {"featureMap": None},
        "BridgedDeviceBasic": {"nodeLabel": "Porch", "uniqueID": downloads.UNIQUE_ID},
        "OnOff": {"onOff": True, "onTime": None, "acceptedCommandList": [0, 1, 2]},
        "LevelControl": {"currentLevel": 127, "onLevel": None, "attributeList": [0, 17]},
        "NoSuchCluster": {"owner": downloads.SSID},
    }
    root = {"Descriptor": descriptor([22], [29, 40], [1, 9]), "Basic": about}
    aggregator = {"Descriptor": descriptor([14], [29], [9])}
    [document] = read(tmp_path, {"attributes": {"0": root, "1": aggregator, "9": lamp}})
    kept = document["attributes"]
    assert (kept["0/40/2"], kept["9/8/17"], kept["9/6/65531"]) == (0x1234, None, [0])
    assert leaks_in(json.dumps(document).encode()) == []
    hub = hub_factory({"devices": [{"clone": tmp_path / "file.json"}]})
    assert belief(hub, hub.device("Porch")) == {"light.power": True, "light.brightness": 50}


def kept_of(tmp_path, *endpoints, root=None):
    return read(tmp_path, downloads.node("Box", *endpoints, root=root))[0]["attributes"]


@pytest.mark.parametrize(
    ("path", "given", "kept"),
    [
        ("1/57/3", "relay-a8032ab12345", "relay-"),
        ("1/57/12", "AA:BB:CC:DD:EE:01", ""),
        ("1/57/12", "929002398602", "929002398602"),
        ("1/57/10", "3.5.1.0", "3.5.1.0"),
        ("1/57/5", "Door 0x00158d0001a2b3c4", "Door"),
        ("1/57/5", "Lamp fe80::1a2b", "Lamp"),
        ("1/57/5", "Car of zoe@example.com", "Car of"),
        ("1/57/13", "https://zoe.example.org/devices/7", None),
        ("0/40/13", "http://192.168.7.99/", None),
        ("0/40/13", "http://hub.local/", None),
        ("0/40/13", "http://attic/setup", None),
        ("0/40/13", "https://example.org:8123", None),
        ("0/40/13", "https://example.com/box", "https://example.com/box"),
    ],
)
def test_addresses_go_wherever_a_bridge_puts_them(tmp_path, path, given, kept):
    bridge = downloads.node("Box", endpoint(1, [0x13], downloads.bridged("Lamp")))
    bridge["attributes"][path] = given
    assert read(tmp_path, bridge)[0]["attributes"].get(path) == kept


def test_a_locks_vendor_numbers_may_be_pins(tmp_path):
    clusters = {257: {0: 1, 35: 300}, 0x1234FC01: {1: 3, 2: 4711}}
    kept = kept_of(tmp_path, endpoint(1, [0x0A], clusters))
    assert [kept["1/257/35"], *(kept[f"1/{0x1234FC01}/{n}"] for n in (1, 2))] == [300, 3, 0]


def test_a_network_that_is_named_after_the_maker_leaves_the_product_its_name(tmp_path):
    root = {40: {1: "Lumenary", 3: "Lumenary Bulb"}, 53: {2: "lumenary"}}
    kept = kept_of(tmp_path, endpoint(1, [0x100], downloads.on_off(True)), root=root)
    assert (kept["0/40/1"], kept["0/40/3"]) == ("Lumenary", "Lumenary Bulb")


def test_a_read_that_failed_is_not_taken_for_a_structure(tmp_path):
    clusters = {145: {1: {"TLVValue": None, "Reason": None}, "features": 5}}
    [found] = read_file(save(tmp_path, downloads.node("Meter", endpoint(1, [0x510], clusters))))
    assert found.dropped[-1].endswith(": ElectricalEnergyMeasurement.CumulativeEnergyImported")
