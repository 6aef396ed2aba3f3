"""Unmodified zigpy and bellows, through `hubctl cpc bridge`, drive `hubctl cpc serve` on ptys."""

import json
from contextlib import ExitStack

import pytest

from hubemu.home.kinds import KINDS
from hubemu.zigbee import ezsp
from hubemu.zigbee.clusters import PROFILES
from tests.interop import peers
from tests.tools.cpc.support import bridged
from tests.tools.support import ask, start

pytestmark = pytest.mark.interop

SLEEPERS = {kind for kind, capabilities in KINDS.items() if "battery" in capabilities}
# With a channel given, zigpy does not spend four seconds on a scan.
SETTINGS = {"channel": 20, "pan_id": 0x1A62, "update_id": 3}


class Dongle:
    """A served radio behind a bridge. A device of its house is an entry, or a kind and a name."""

    def __init__(self, servers, folder, version, kinds):
        entries = [
            {"name": each, "kind": each} if isinstance(each, str) else each for each in kinds
        ]
        home = folder / "home.yaml"
        home.write_text(json.dumps({"devices": entries}))
        serve = start("cpc", "serve", home, "--ezsp-version", version, "--json")
        self._serve = servers.enter_context(serve)
        radio = json.loads(self._serve.stdout.readline())
        bridge = servers.enter_context(bridged(radio["serial"], folder))
        self.port = bridge.ready["endpoints"]["zigbee"]["serial"]
        self.database = str(folder / "zigbee.db")

    def tell(self, line):
        [device] = ask(self._serve, line.encode())
        return device["state"]

    def state(self, kind):
        return self.tell(f"show {kind}")


@pytest.fixture
def plug_in(tmp_path):
    with ExitStack() as servers:
        yield lambda version, kinds: Dongle(servers, tmp_path, version, kinds)


@pytest.fixture
def zigpy():
    with peers.conversation(peers.PEER_PYTHON, "-m", "tests.interop.zigbee.run_zigpy") as peer:
        yield peer
        assert peer("complaints") == []


def pair(zigpy, *kinds):
    zigpy("permit", 60)
    zigpy("expect", *([kind, "configured"] for kind in kinds))
    zigpy("permit", 0)


def switch_lamp(zigpy, dongle, power):
    assert zigpy("command", "light", "on_off", "on" if power else "off") == "SUCCESS"
    zigpy("expect", ["light", "on_off", power])
    assert dongle.state("light")["light"]["power"] is power


@pytest.mark.parametrize("version", [13, ezsp.VERSIONS[-1]])
def test_zigpy_runs_a_house_with_a_device_of_every_kind(plug_in, zigpy, version):
    dongle = plug_in(version, KINDS)
    network = zigpy("start", dongle.port, dongle.database, SETTINGS)
    assert network == {
        "ezsp": version,
        "ieee": "02:00:00:00:00:0a:17:17",
        "board": ["hubemu", "MG24 model"],
        "channel": 20,
        "pan": 0x1A62,
        "update_id": 3,
    }

    pair(zigpy, *KINDS)
    assert zigpy("devices") == {
        kind: {
            "manufacturer": "hubemu",
            "sleeps": kind in SLEEPERS,
            "clusters": list(PROFILES[kind].clusters),
        }
        for kind in KINDS
    }

    switch_lamp(zigpy, dongle, True)
    dongle.tell("set light light.power=false")
    dongle.tell("set climate sensor.temperature.value=-7.25")
    dongle.tell("set leak sensor.leak.wet=true")
    reports = (
        ["light", "on_off", 0],
        ["climate", "measured_value", -725],
        ["leak", "zone_status", 1],
    )
    zigpy("expect", *reports)
    assert zigpy("command", "lock", "door_lock", "unlock_door") == "SUCCESS"
    zigpy("expect", ["lock", "lock_state", 2])

    zigpy("switch_group", 0x0102, ["light", "plug"])
    zigpy("expect", ["light", "on_off", 1], ["plug", "on_off", 1])
    assert dongle.state("switch")["switch"]["power"] is False

    coordinator = zigpy("coordinator")
    assert coordinator["role"] == "Coordinator"
    assert coordinator["neighbors"] == {
        kind: "EndDevice" if kind in SLEEPERS else "Router" for kind in KINDS
    }
    counters = zigpy("counters")
    assert counters["JOIN_INDICATION"] == len(KINDS)
    assert counters["APS_DATA_TX_UNICAST_SUCCESS"] > 100
    assert counters["APS_DATA_TX_UNICAST_FAILED"] == 0


@pytest.mark.parametrize("version", [13, 14])
def test_zigpy_restarts_backs_up_erases_and_restores_a_network(plug_in, zigpy, version):
    dongle = plug_in(version, ["light", "leak"])
    starting = ("start", dongle.port, dongle.database, SETTINGS)
    network = zigpy(*starting)
    pair(zigpy, "light", "leak")
    backup = zigpy("back_up")
    assert backup["network_info"]["network_key"]["tx_counter"] > 10
    assert len(backup["network_info"]["children"]) == 1

    zigpy("stop")
    assert zigpy(*starting) == network
    assert zigpy("coordinator")["profiles"] == {"1": 0x0104, "2": 0xC05E, "242": 0xA1E0}
    switch_lamp(zigpy, dongle, True)

    zigpy("erase")
    zigpy("stop")
    assert zigpy("start", dongle.port, None, {"channel": 25})["channel"] == 25
    assert zigpy("coordinator")["neighbors"] == {}
    zigpy("stop")

    # As if the back-up were another dongle's.
    info = backup["network_info"]
    backup["node_info"]["ieee"] = info["tc_link_key"]["partner_ieee"] = "02:aa:00:00:00:00:00:01"
    info["key_table"] = [
        info["tc_link_key"] | {"key": "5a" * 16, "partner_ieee": info["children"][0]}
    ]
    assert zigpy(*starting, backup) == network | {"ieee": backup["node_info"]["ieee"]}
    restored = zigpy("back_up")["network_info"]
    for name in ("extended_pan_id", "children", "stack_specific"):
        assert restored[name] == info[name]
    assert restored["network_key"]["key"] == info["network_key"]["key"]
    assert restored["network_key"]["tx_counter"] > info["network_key"]["tx_counter"]
    if version == 13:  # From 14 on, bellows takes this table's fields in the wrong order.
        assert [each["key"].replace(":", "") for each in restored["key_table"]] == ["5a" * 16]
    switch_lamp(zigpy, dongle, False)


def test_zigpy_picks_a_channel_and_lets_devices_go_and_come_back(plug_in, zigpy):
    dongle = plug_in(17, ["light", "plug"])
    assert zigpy("start", dongle.port, dongle.database)["channel"] in (15, 20, 25)
    busy, quiet = zigpy("energy", [11, 15])
    assert busy > 2 * quiet
    pair(zigpy, "light", "plug")

    assert zigpy("leave", "light", True) == "SUCCESS"
    assert zigpy("move_to_channel", 11)["channel"] == 11
    switch_lamp(zigpy, dongle, True)

    zigpy("remove", "light")
    zigpy("force_remove", "plug")
    zigpy("expect", ["plug", "left"])
    assert zigpy("coordinator")["neighbors"] == {}
    pair(zigpy, "light")
    switch_lamp(zigpy, dongle, False)
