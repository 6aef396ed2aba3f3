"""The bridge's framings against bellows and aiospinel, and its capture against Wireshark."""

import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from hubemu.framing.framings import HdlcLite
from hubemu.served_radio import ServedRadio
from hubemu_tools.cpc.decoding.bluetooth import decode_hci
from tests.interop import peers
from tests.tools.cpc.samples import (
    EZSP_13,
    HARMLESS,
    RADIO_HEADER,
    SECRET,
    SECRETS,
    counted,
    hci,
    unicast,
)
from tests.tools.cpc.support import AshHost, ScriptedRadio, bridged, until

pytestmark = pytest.mark.interop

EMPTY = {"version": 1, "devices": []}


@pytest.fixture(scope="module")
def ask():
    script = Path(__file__).parent / "bridge/ask_clients.py"
    with peers.conversation(peers.RADIO_PYTHON, script) as ask:
        yield ask


def random_frames(count, longest, start=b""):
    chance = random.Random(2)
    return [start + chance.randbytes(chance.randint(1, longest)) for _ in range(count)]


@pytest.mark.parametrize(("count", "longest", "share"), [(500, 254, 0), (100, 30, 0.03)])
def test_bellows_ash_gets_each_frame_once_and_in_order(ask, tmp_path, count, longest, share):
    frames = random_frames(count, longest, start=b"\0\x80")
    with ScriptedRadio([5]) as radio, bridged(radio.port, tmp_path) as bridge:
        port = bridge.ready["endpoints"]["zigbee"]["serial"]
        result = ask("ash_echoes", port, [each.hex() for each in frames], share)
    assert radio.received == frames == [bytes.fromhex(each) for each in result["echoes"]]
    assert result["errors"] == [] and (result["flips"] > 0) == (share > 0)


@pytest.mark.parametrize("args", [[], ["--socket"]], ids=["pty", "socket"])
def test_bellows_connects_and_connects_again(ask, tmp_path, args):
    with (
        ServedRadio(EMPTY, ezsp_version=14) as radio,
        bridged(radio.port, tmp_path, *args) as bridge,
    ):
        port = bridge.ready["endpoints"]["zigbee"]["serial"]
        first = ask("ezsp_session", port)
        assert first["version"] == 14 and ask("ezsp_session", port) == first
        bridge.says("The radio reboots")


def test_hdlc_lite_is_that_of_aiospinel(ask):
    frames = [bytes(range(256)), *random_frames(300, 60)]
    theirs = [bytes.fromhex(each) for each in ask("hdlc_encoded", [each.hex() for each in frames])]
    assert theirs == [HdlcLite.encode(each) for each in frames]
    assert HdlcLite().feed(b"".join(theirs)) == frames


@pytest.mark.parametrize(("image", "name"), [("hub", "HUBEMU-NCP"), ("rcp", "HUBEMU-RCP")])
def test_aiospinel_resets_and_asks(ask, tmp_path, image, name):
    with ServedRadio(EMPTY, image=image) as radio, bridged(radio.port, tmp_path) as bridge:
        result = ask("spinel_session", bridge.ready["endpoints"]["spinel"]["serial"])
    assert result["statuses"] == ["72"] and result["version"].startswith(name)


def test_no_hci_packet_that_is_shown_has_a_key_among_bumbles_fields(ask):
    filler = bytes(20)
    packets = {
        ("command", code): hci("01" + code.to_bytes(2, "little").hex(), filler)
        for group in (1, 2, 3, 4, 5, 8)
        for code in range(group << 10, (group << 10) + 0xA0)
    }
    packets |= {("event", code): hci(f"04{code:02x}", filler) for code in range(0x60)}
    packets |= {("le", code): hci("043e", bytes([code]) + filler) for code in range(0x30)}
    secret = re.compile(r"key|irk|pin_code|random_number|_data$|^[cr](_\d+)?$|broadcast_code")
    with_keys = {
        which
        for which in packets
        for field in ask("hci_fields", *which)
        if secret.search(field) and not re.search("advertising_data|response_data", field)
    }
    assert {("command", 0x201A), ("event", 0x18), ("command", 0x2027)} <= with_keys
    assert [
        each for each in with_keys if decode_hci(packets[each]).packet.shown == packets[each]
    ] == []


def test_wireshark_decodes_the_capture_and_finds_no_secret(tmp_path):
    if not shutil.which("tshark"):
        peers.give_up("tshark is missing")
    frames = [(5, EZSP_13), *HARMLESS.values(), (5, unicast(0x0005, b"\x07\x34\x12", profile=0))]
    frames += [each for each in SECRETS.values() if each[0] != 1]
    capture = tmp_path / "radio.pcapng"

    def answer(endpoint, message):
        return [message] if endpoint in (5, 14) else []

    with (
        ScriptedRadio([5, 9, 12, 14, 90], answer) as radio,
        bridged(radio.port, tmp_path, "--capture", capture) as bridge,
    ):
        names = {each["id"]: name for name, each in bridge.ready["endpoints"].items()}
        encoders = {9: HdlcLite.encode, 12: HdlcLite.encode, 14: bytes, 90: counted}
        with bridge.client("zigbee") as client:
            (host := AshHost(client)).reset()
            for endpoint, frame in frames:
                if endpoint == 5:
                    host.ask(frame)
        for endpoint, encode in encoders.items():
            with bridge.client(names[endpoint]) as client:
                client.write(b"".join(encode(each) for to, each in frames if to == endpoint))
                until(lambda: len(radio.received) == sum(to <= endpoint for to, _ in frames))  # noqa: B023
                if endpoint == 14:
                    client.read_exactly(sum(len(each) for to, each in frames if to == 14))

    def found(condition, field="frame.comment"):
        command = ["tshark", "-r", capture, "-Y", condition, "-T", "fields", "-e", field]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    assert found("zbee_zcl_general.onoff.cmd.srv_rx.id == 1", "zbee_nwk.dst") == "0x1234\n" * 2
    assert found("zbee_zdp.nwk_addr == 0x1234").startswith("EZSP sendUnicast 0x1234 0x0005 ZDO")
    assert found("bthci_cmd.le_scan_enable == 1", "hci_h4.direction") == "0x00\n0x01\n"
    assert found("btsmp.opcode == 6") == "HCI SMP (masked)\n" * 2
    assert found("udp.dstport == 5540", "ipv6.dst") == "fd00::2\n"
    assert found("wpan.dst_pan == 0xabcd", "frame.interface_name") == "spinel (carried)\n"
    assert "EZSP exportKey (masked)" in found('frame.interface_name == "zigbee"')
    assert found("_ws.malformed && frame.len == frame.cap_len") == ""
    assert not any(SECRET[at : at + 3] in capture.read_bytes() for at in range(len(SECRET) - 2))
    assert capture.stat().st_mode & 0o777 == 0o600


def test_troubles_that_take_seconds_to_show(tmp_path):
    transmit = HdlcLite.encode(b"\x82\x03\x71" + counted(RADIO_HEADER) + b"\x0f")
    with ServedRadio(EMPTY, image="rcp") as radio, bridged(radio.port, tmp_path) as bridge:
        with bridge.client("spinel") as client:
            client.write(HdlcLite.encode(b"\x81\x03\x20\x01") + transmit)
            until(lambda: b"\x82\x06\0\0" in client.read())
            with radio.fault("result-lost"):
                client.write(transmit)
                bridge.says("gave no result for a transmission")
        assert "malformed" not in bridge.stderr()
        with radio.fault("system-silent"):
            bridge.says("Endpoint 0 went silent")
        bridge.says("The radio is back")
        with radio.fault("no-application"):
            bridge.says("waits in its bootloader")
        bridge.says("The radio is back", 2)
