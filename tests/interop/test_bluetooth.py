"""bumble and bthome-ble against our sensors, our controller, our host and our decoder."""

import json
import shlex
from pathlib import Path
from random import Random

import pytest

from tests.emulator.ble.test_hci import Scanner
from tests.emulator.ble.test_sensors import CHANGES, SENSORS
from tests.firmware.test_bthome import advert_of, decoded
from tests.interop import peers
from tests.tools.cpc.support import bridged
from tests.tools.support import ask as type_in
from tests.tools.support import start

pytestmark = pytest.mark.interop

SCRIPT = Path(__file__).with_name("ask_bumble.py")
AT_FIRST = [
    {"battery": 100, "opening": False},
    {"battery": 100, "motion": False, "illuminance": 120},
    {"battery": 100, "temperature": 21, "humidity": 45},
    {"battery": 100, "moisture": False},
    {"battery": 100, "smoke": False},
    {"carbon_dioxide": 450, "pm25": 5},
    {"battery": 100},
]
AFTER_CHANGES = [
    {"opening": True},
    {"motion": True},
    {"illuminance": 13460},
    {"temperature": -12.34},
    {"humidity": 50.55},
    {"moisture": True},
    {"smoke": True},
    {"carbon_dioxide": 1250, "pm25": 31},
    {"battery": 7},
]
PRESSES = {"single": "press"} | {
    each: f"{each}_press" for each in ("double", "triple", "long", "hold")
}
# The hub gives whole lux, and bthome-ble rounds steps of 0.35 degrees to one decimal.
ROUNDING = {0x05: 0.5, 0x58: 0.051}
# Their names for what the hub takes as one of its own.
SAME = dict.fromkeys(("door", "garage_door", "window"), "opening") | {"occupancy": "motion"}


@pytest.fixture(scope="module")
def ask():
    with peers.conversation(peers.RADIO_PYTHON, SCRIPT) as ask:
        yield ask


def measured(values):
    return {
        key: each for key, each in values.items() if key not in ("packet_id", "signal_strength")
    }


@pytest.mark.parametrize("legacy", [True, False], ids=["legacy", "extended"])
def test_bumble_scans_through_the_bridge_and_bthome_ble_decodes_each_kind(tmp_path, legacy):
    (tmp_path / "home.yaml").write_text(json.dumps({"version": 1, "devices": SENSORS}))
    with (
        start("cpc", "serve", tmp_path / "home.yaml", "--json") as radio,
        bridged(json.loads(radio.stdout.readline())["serial"], tmp_path) as bridge,
        peers.conversation(peers.RADIO_PYTHON, SCRIPT) as ask,
    ):
        commands = ask("scan", bridge.ready["endpoints"]["hci"]["serial"], legacy)
        assert len(commands) == 18 and "HCI_LE_SET_EXTENDED_SCAN_ENABLE_COMMAND" in commands
        assert not [each for each in commands if "ADVERTISING" in each or "CONNECTION" in each]
        heard = {}
        while len(heard) < len(SENSORS):
            address, values = ask("next_advert")
            heard[address] = measured(values)
        assert sorted(map(sorted, map(dict.items, heard.values()))) == sorted(
            map(sorted, map(dict.items, AT_FIRST))
        )

        def after(words, wanted):
            assert "error" not in type_in(radio, shlex.join(words).encode())
            assert any(ask("next_advert")[1].items() >= wanted.items() for _ in range(30)), wanted

        for (name, capability, values), wanted in zip(CHANGES, AFTER_CHANGES, strict=True):
            changes = [f"{capability}.{key}={json.dumps(each)}" for key, each in values.items()]
            after(["set", name, *changes], wanted)
        for gesture, event in PRESSES.items():
            after(["set", "button", f"button.gesture={gesture}"], {"button": event})
        after(["fault", "sensor-error", "climate"], {"problem": True})


def test_the_firmware_reads_or_skips_each_object_as_bthome_ble_does(ask):
    random, compared = Random(6), set()
    for object_id, size in ask("sizes"):
        for _ in range(8) if object_id < 0xF0 else ():
            value = random.randbytes(size)
            if size == 1:
                value = bytes([random.choice((0, 1) if object_id < 0x2E else (0, 1, 4, 0x80, 234))])
            # The last object is found only if the size of the one before it is right.
            payload = bytes([0x40, object_id]) + value + b"\x12\xe2\x04" * (object_id != 0x12)
            theirs = {SAME.get(k, k): v for k, v in ask("decode", payload.hex()).items()}
            ours = decoded(payload)
            assert "carbon_dioxide" in ours, payload.hex()
            if "button" in ours:
                assert PRESSES.get(ours.pop("button")) == theirs.get("button")
            for name, each in ours.items():
                assert each == pytest.approx(theirs[name], abs=ROUNDING.get(object_id, 0.001))
            compared |= ours.keys()
    assert len(compared) == 11


def test_the_hub_scans_with_the_controller_of_bumble(ask):
    advert, scanner = advert_of(bytes.fromhex("4002ca09")), Scanner()
    ask("start_controller", advert.hex())
    scanner.host.connected()
    for _ in range(500):
        packets, scanner.sent[:] = [each.hex() for each in scanner.sent], []
        for event in ask("tell_controller", packets):
            scanner.host.receive(bytes.fromhex(event))
        if scanner.heard and scanner.log:
            break
    assert scanner.log == ["Scanning"]
    assert scanner.heard[0] == ("f0f1f2f3f4f5", advert)
