"""Sensors via ble, through the whole hub."""

import pytest

from hubemu import Hub, HubError
from hubemu.ble import hci
from hubemu.errors import HomeError
from hubemu.firmware_image import Trust, format
from hubemu.firmware_image.sources import stock_sources
from hubemu.home.registry import BLE_KINDS
from hubemu_cpc import Deframer
from tests.emulator.images.support import booted, burn
from tests.support import act, belief, events, fields, freshness, refusal, truth

SENSORS = [{"name": kind, "kind": kind, "via": "ble"} for kind in BLE_KINDS]
HOME = {"devices": [*SENSORS, {"name": "lamp", "kind": "light"}]}
CHANGES = [
    ("contact", "sensor.contact", {"open": True}),
    ("motion", "sensor.motion", {"detected": True}),
    ("motion", "sensor.illuminance", {"lux": 13460}),
    ("climate", "sensor.temperature", {"value": -12.34}),
    ("climate", "sensor.humidity", {"value": 50.55}),
    ("leak", "sensor.leak", {"wet": True}),
    ("smoke", "sensor.smoke", {"alarm": True}),
    ("air-quality", "sensor.air_quality", {"co2": 1250, "pm25": 31.0}),
    ("button", "battery", {"level": 7}),
]
pytestmark = pytest.mark.hub(home=HOME, clock="frozen")


def is_believed(hub, device):
    return (belief(hub, device), freshness(hub, device)) == (truth(device), {"known"})


def overheard(device):
    adverts = []
    device.link.trace = lambda direction, data: adverts.append(data)
    return adverts


def presses(hub):
    return [each.details["value"] for each in hub.trace.entries() if "gesture =" in each.text
            and each.layer == "hub"]  # fmt: skip


def test_a_fresh_hub_knows_them_and_follows_each_change(hub):
    assert all(is_believed(hub, each) for each in hub.devices)
    listed = hub.call("alyt.enumerate")["devices"]
    assert [each["protocol"] for each in listed] == ["ble"] * len(SENSORS) + ["zigbee"]
    for name, capability, values in CHANGES:
        device, cursor = hub.device(name), events(hub)[1]
        device.set(capability, **values)
        assert not is_believed(hub, device)
        hub.settle()
        assert is_believed(hub, device)
        assert {each["key"]: each["value"] for each in events(hub, cursor)[0]} == values


def test_a_change_is_one_burst_on_endpoint_14_and_only_news_is_a_change(hub):
    device, frames = hub.device("climate"), []
    adverts = overheard(device)
    hub.uart.trace = lambda direction, data: frames.extend(Deframer().feed(data, 0))
    for _ in range(2):
        device.set("sensor.temperature", value=25.06)
        device.set("sensor.humidity", value=50.55)
        hub.settle()
    assert adverts == adverts[:1] * 3
    assert adverts[0].hex().endswith("016402ca0903bf13")
    assert [(each[0], adverts[0] in each[2]) for each in frames if each[2]] == [(14, True)] * 3
    assert f"climate: to-hub BTHome packet {adverts[0][9]}" in str(hub.trace)
    assert "endpoint 14: HCI advertising report" in str(hub.trace)


def test_each_press_counts_once(hub):
    gestures = ["single", "single", "double", "triple", "long", "hold"]
    for gesture in gestures:
        hub.device("button").set("button", gesture=gesture)
    hub.advance(600)
    hub.reboot()
    hub.settle()
    assert presses(hub) == gestures


@pytest.mark.parametrize(("lost", "heard"), [(2, ["double"]), (3, [])])
def test_a_press_is_lost_only_with_its_whole_burst(hub, lost, heard):
    with hub.fault("packet-loss", device="button", share=1, count=lost):
        hub.device("button").set("button", gesture="double")
        hub.advance(600)
    assert presses(hub) == heard


def test_packet_loss_without_a_device_reaches_them_and_the_next_advert_makes_it_good(hub):
    leak = hub.device("leak")
    with hub.fault("packet-loss", share=1):
        leak.set("sensor.leak", wet=True)
        hub.settle()
    assert belief(hub, leak)["sensor.leak.wet"] is False
    hub.advance(241)
    assert is_believed(hub, leak)


def test_silence_makes_it_stale(hub):
    device = hub.device("contact")
    with hub.fault("offline", device=device):
        device.set("sensor.contact", open=True)
        hub.advance(590)
        assert freshness(hub, device) == {"known"}
        hub.advance(20)
        assert freshness(hub, device) == {"stale"}
        assert freshness(hub, hub.device("leak")) == {"known"}
    hub.settle()
    assert is_believed(hub, device)


@pytest.mark.parametrize(
    "name", ["radio-hang", "uart-cut", "radio-reset", "power-cut", "uart-noise"]
)
def test_the_hub_scans_again_after(hub, name):
    with hub.fault(name):
        hub.device("smoke").set("sensor.smoke", alarm=True)
        hub.advance(60)
    hub.advance(30)
    assert all(is_believed(hub, hub.device(kind)) for kind in BLE_KINDS)


def test_a_failed_measurement_is_unknown(hub):
    device = hub.device("motion")
    with hub.fault("sensor-error", device=device):
        hub.settle()
        assert fields(hub, device)["sensor.illuminance.lux"]["freshness"] == "unknown"
        assert belief(hub, device)["sensor.motion.detected"] is False
    hub.settle()
    assert is_believed(hub, device)


def test_what_was_not_measured_at_pairing_is_learned_later(hub):
    state = {"sensor.humidity": {"value": None}}
    device = hub.add_device(name="New", kind="climate", via="ble", state=state)
    assert "sensor.humidity.value" not in fields(hub, device)
    device.set("sensor.humidity", value=60)
    hub.settle()
    assert is_believed(hub, device)


def test_values_past_the_range_of_bthome_saturate(hub):
    hub.device("motion").set("sensor.illuminance", lux=1_000_000)
    hub.device("air-quality").set("sensor.air_quality", co2=1_000_000, pm25=5.6)
    hub.settle()
    assert belief(hub, hub.device("motion"))["sensor.illuminance.lux"] == 167_772
    assert list(belief(hub, hub.device("air-quality")).values()) == [65_535, 6.0]


def test_it_can_be_neither_told_nor_asked(hub):
    device = hub.device("contact")
    assert refusal(act, hub, device, "sensor.contact.open", True).code == "unsupported"
    refused = refusal(fields, hub, device, refresh=True)
    assert refused.code == "unsupported" and "without refresh" in str(refused)
    with pytest.raises(HubError, match="takes no commands"):
        hub.fault("ignores-commands", device=device)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kind": "lock"}, "'lock' cannot be via ble.*contact, motion"),
        ({"matter_type": "Contact Sensor"}, "via wifi or thread, not ble"),
    ],
)
def test_only_sensors_are_via_ble(keys, message):
    with pytest.raises(HomeError, match=message):
        Hub({"devices": [{"name": "A", "via": "ble", **keys}]})


def test_the_radio_scans_only_while_the_home_has_a_sensor(hub_factory):
    hub = hub_factory(home={"devices": []}, clock="frozen")

    def controller():
        return hub._core.world.house.ble_air.listener.ram

    assert not controller()["scanning"]
    device = hub.add_device(name="Door", kind="contact", via="ble")
    assert controller()["scanning"] and is_believed(hub, device)
    hub.move_device(device, "Hall")
    hub.reboot()
    hub.settle()
    assert hub.call("alyt.enumerate")["devices"][0]["roomName"] == "Hall"
    hub.remove_device(device)
    assert not controller()["scanning"] and hub.call("alyt.enumerate")["total"] == 0


def test_strangers_are_ignored(hub):
    before, air = events(hub)[1], hub._core.world.house.ble_air
    ours = air.sensors[next(iter(air.sensors))].address
    with hub._core.gate:
        air.listener.hear(hci.Advert("a4c1388d18b2", bytes.fromhex("0616d2fc401101")))
        air.listener.hear(hci.Advert(ours, bytes.fromhex("0616d2fc411101")))  # Encrypted.
        air.listener.hear(hci.Advert(ours, bytes.fromhex("06ff4c00401101")))
    hub.settle()
    assert events(hub)[1] == before and hub.call("alyt.enumerate")["total"] == len(hub.devices)


def test_a_snapshot_goes_on_as_its_original(hub):
    hub.device("button").set("button", gesture="long")
    hub.advance(50)
    with Hub(snapshot=hub.snapshot(), clock="frozen") as copy:
        heard = [overheard(each.device("button")) for each in (hub, copy)]
        for each in (hub, copy):
            each.device("button").set("button", gesture="single")
            each.advance(700)
            assert is_believed(each, each.device("climate"))
    assert heard[0] == heard[1] and len(heard[0]) == 3 + 3


def test_a_state_folder_keeps_them_and_takes_more(tmp_path):
    with Hub({"devices": SENSORS[:2]}, state=tmp_path, clock="frozen") as hub:
        hub.device("contact").set("sensor.contact", open=True)
    with Hub({"devices": [SENSORS[0], SENSORS[2]]}, state=tmp_path, clock="frozen") as hub:
        listed = hub.call("alyt.enumerate")["devices"]
        assert [each["name"] for each in listed] == ["contact", "climate"]
        hub.advance(700)
        assert all(is_believed(hub, each) for each in hub.devices)
        assert belief(hub, hub.device("contact"))["sensor.contact.open"] is True


def firmware_without_bluetooth():
    sources = dict(stock_sources())
    for module, line, instead in (
        ("app", b"        app.ble.start()\n", b""),
        ("app", b"(ZIGBEE, MATTER, BLE)", b"(ZIGBEE, MATTER)"),
        ("app", b", BLE: self.ble", b""),
        ("inventory", b"(_RECORD_PREFIX, _BLE_PREFIX)", b"(_RECORD_PREFIX,)"),
    ):
        assert line in sources[module]
        sources[module] = sources[module].replace(line, instead)
    return format.encode(sources, "old", "0.1", 1, Trust().signing_key())


def test_firmware_that_knows_no_bluetooth_runs_without_them(hub, hub_factory, tmp_path):
    (tmp_path / "old.bin").write_bytes(firmware_without_bluetooth())
    burn(hub, firmware_without_bluetooth())
    assert booted(hub) == "factory"
    for each in (hub, hub_factory(home=HOME, firmware=tmp_path / "old.bin", clock="frozen")):
        each.move_device("leak", "Cellar")
        each.remove_device("smoke")
        each.advance(300)
        assert [row["name"] for row in each.call("alyt.enumerate")["devices"]] == ["lamp"]
        with pytest.raises(HubError, match="too old for a device via ble"):
            each.add_device(name="New", kind="leak", via="ble")
