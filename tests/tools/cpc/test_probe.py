import json
import os
import socket
import subprocess
import sys

import pytest
import serial

from hubemu import radio_trouble
from hubemu.binding_keys import save_key
from hubemu.framing import ash
from hubemu.framing.framings import HdlcLite
from hubemu.real_radio import questions, search
from hubemu.served_radio import ServedRadio
from hubemu.served_radio.baud import misheard
from hubemu_cpc import system
from hubemu_tools.cpc.ash_ncp import AshNcp
from tests.tools.cpc.samples import EZSP_13
from tests.tools.cpc.support import Board, ScriptedRadio

EMPTY = {"version": 1, "devices": []}
KEY = bytes(range(16))


@pytest.fixture(autouse=True)
def own_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBEMU_BINDING_KEYS", str(tmp_path / "keys"))


@pytest.fixture
def impatient(monkeypatch):
    """Only for boards that say nothing, which a busy machine cannot make late."""
    monkeypatch.setattr(search, "QUICK_SECONDS", 0.02)
    monkeypatch.setattr(search, "PATIENT_SECONDS", 0.1)


@pytest.fixture
def probe(hubctl, monkeypatch):
    monkeypatch.setattr("hubemu_tools.cpc.probe.SETTLE_SECONDS", 0.02)
    return lambda *args: hubctl("cpc", "probe", *args)


def test_it_finds_the_rate_and_reports_the_radio(probe):
    options = {"bitrate": 460800, "protocol": 5, "app_version": "7.4\x1b[2J", "image": "zigbee-rcp"}
    with ServedRadio(EMPTY, **options) as radio:
        report = probe(radio.port, "--json").json()
        words = probe(radio.port, "--baud", 460800).out
    expected = {"kind": "cpc", "baud": 460800, "rtscts": True, "protocol": 5, "security": False}
    assert report.items() >= (expected | {"cpc_version": "4.5.0", "problem": None}).items()
    assert report["endpoints"] == [{"id": 5, "name": "zigbee"}, {"id": 12, "name": "spinel"}]
    assert "460800 baud, RTS/CTS" in words and "5 (zigbee), 12 (spinel)" in words
    assert "\x1b" not in words and "restarted    yes" in words
    assert report["bootloader"] == "2.04.02"  # as its menu has it


def test_it_can_leave_a_radio_running(probe):
    with ScriptedRadio([5], flow_control=False) as radio:
        report = probe(radio.port, "--no-restart", "--json").json()
    assert (radio.boots, report["rtscts"], report["endpoints"]) == (1, False, None)
    assert not report["restarted"]


def test_flow_control_that_is_not_wired(probe, monkeypatch):
    monkeypatch.setattr(search, "QUICK_SECONDS", 0.1)
    write = serial.Serial.write
    monkeypatch.setattr(serial.Serial, "write", lambda line, data: line.rtscts or write(line, data))
    with ScriptedRadio([5]) as radio:
        report = probe(radio.port, "--no-restart", "--json").json()
        assert not report["rtscts"] and "not wired" in report["warnings"][0]
        assert "not wired" in probe(radio.port, "--flow", "rtscts").complaint()


@pytest.mark.parametrize(
    ("options", "stored", "binding", "advice"),
    [
        ({"security": True}, None, "not bound", "`hubctl cpc bind` gives it one"),
        ({"binding_key": KEY}, None, "bound to another host", "--key-file"),
        ({"binding_key": KEY}, bytes(16), "bound with another key", "bound again since"),
        ({"binding_key": KEY}, KEY, "bound to this host", ""),
    ],
)
def test_it_tells_how_a_radio_is_bound_and_never_binds(probe, options, stored, binding, advice):
    with ServedRadio(EMPTY, **options) as radio:
        if stored:
            save_key(radio.port, stored)
        status, out, err = probe(radio.port, "--json")
        assert radio.is_bound == ("binding_key" in options)
    assert (status, json.loads(out)["binding"]) == (1 if advice else 0, binding)
    assert advice in err and KEY.hex() not in out + err


@pytest.mark.parametrize("args", [[], ["--baud", 921600]])
def test_a_waiting_bootloader_is_left_at_its_menu(probe, args):
    with ServedRadio(EMPTY, image="none") as radio:
        report = probe(radio.port, *args, "--json").json()
        assert probe(radio.port, "--json").json() == report
    assert (report["kind"], report["baud"], report["version"]) == ("bootloader", 115200, "2.04.02")
    assert "no application" in report["advice"]


def test_a_bootloader_that_waits_for_an_upload(probe):
    with Board(lambda data: b"C") as board:
        assert probe(board.port, "--json").json()["kind"] == "bootloader"


def test_nothing_that_it_asks_is_a_menu_choice_at_the_same_rate_or_a_faster_one():
    asked = questions.SECOND + b"".join(map(questions.cpc_get, questions.PROPERTIES))
    assert list(search.BAUD_RATES) == sorted(search.BAUD_RATES)
    for at, ours in enumerate(search.BAUD_RATES):
        for theirs in search.BAUD_RATES[at:]:
            assert not set(misheard(asked, ours, theirs)) & set(b"12")


def test_silence_names_a_hang(probe, impatient):
    with Board() as board:
        assert "only a power cycle" in probe(board.port).complaint()
    assert questions.SECOND in board.heard and not set(board.heard) & set(b"12")


def test_noise_names_the_baud_rate(probe, monkeypatch):
    monkeypatch.setattr(search, "_MOST_HEARD", 1)  # It need not wait for more.
    with Board(lambda data: misheard(data, 115200, 460800)) as board:
        assert "baud rate is wrong" in probe(board.port, "--baud", 115200).complaint()


def test_a_retail_zigbee_dongle(probe, hubctl):
    ncp = AshNcp()

    def answer(data):
        for frame in ncp.receive(data, 0):
            assert frame == b"\0\0\0\4"
            ncp.send(EZSP_13, 0)
        if ncp.wants_reset:
            ncp.accept_reset()
        return ncp.data_to_send()

    with Board(answer) as board:
        report = probe(board.port, "--baud", 115200, "--json").json()
        complaint = hubctl("cpc", "bridge", board.port, "--baud", 115200).complaint()
    assert (report["kind"], report["ezsp_version"], report["stack_version"]) == (
        "ezsp",
        13,
        "7.4.4.0",
    )
    assert report["restarted"]
    assert "plain EZSP and no CPC" in complaint and ash.Frame(ash.RST).encode() in board.heard


def test_a_retail_thread_dongle(probe):
    def answer(data):
        is_asked = b"\x81\x02\x02" in HdlcLite().feed(data)
        return HdlcLite.encode(b"\x81\x06\x02SL-OPENTHREAD/2.4\0") * is_asked

    with Board(answer) as board:
        words = probe(board.port, "--baud", 115200).out
    assert "SL-OPENTHREAD/2.4" in words and "plain Spinel" in words


def test_another_protocol_version(probe):
    with ScriptedRadio([5]) as radio:
        radio.secondary._constants[system.PROTOCOL_VERSION] = b"\x09"
        outcome = probe(radio.port)
    assert "protocol 9" in outcome.out and "too old or too new" in outcome.complaint()


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("boot-noise", 0, "A few around a restart"),
        ("reset-unannounced", 1, "announcement was lost"),
    ],
)
def test_faults_get_their_likely_cause(probe, fault, status, words, monkeypatch):
    if fault == "reset-unannounced":
        monkeypatch.setattr("hubemu_cpc._plain_primary.REBOOT_US", 50_000)
    with ServedRadio(EMPTY, seed=3) as radio, radio.fault(fault):
        outcome = probe(radio.port, "--baud", 115200)
    assert outcome.status == status and words in outcome.out + outcome.err, outcome


@pytest.mark.parametrize("fault", ["system-silent", "radio-hang"])
def test_a_hung_radio_is_named(probe, fault, impatient):
    with ServedRadio(EMPTY) as radio, radio.fault(fault):
        assert "endpoint 0 has hung, which only a power cycle" in probe(radio.port).complaint()


@pytest.mark.parametrize(
    ("spoil", "resends", "words"),
    [
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), 0, "damaged on the line"),
        (lambda data: data[20:], 0, "another program that reads"),
        (lambda data: b"", 3, "no acknowledgement came"),
    ],
    ids=["bad CRC", "stolen bytes", "lost ack"],
)
def test_a_line_that_works_badly_gets_a_warning(probe, spoil, resends, words):
    class Flawed(ScriptedRadio):
        request = None

        def _take(self, data):
            answer = super()._take(data)
            # From the first long answer on, which lists the endpoints.
            if self.request is None and len(answer) > 128:
                self.request = data[-8:]
                return spoil(answer)
            if self.request is not None:
                self.heard += data
                if self.heard.count(self.request) < resends:
                    return spoil(answer)
            return answer

    with Flawed([5]) as radio:
        assert words in " ".join(probe(radio.port, "--json").json()["warnings"])


def test_ports_that_cannot_be_opened(probe, tmp_path):
    (tmp_path / "file").write_text("kept")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for port, words in {
            tmp_path / "ttyUSB9": "no such port",
            tmp_path / "file": "not a serial port",
            tmp_path: "a folder",
            f"socket://127.0.0.1:{unheard.getsockname()[1]}": "nothing listens",
            "nonsense://x": "Cannot open nonsense://x",
        }.items():
            assert words in probe(port).complaint()
    assert (tmp_path / "file").read_text() == "kept"


def test_no_permission(probe, monkeypatch):
    def refuse(path, *_):  # Since root may open anything.
        raise PermissionError(13, "Permission denied", path)

    with Board() as board, monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        assert "join the group" in probe(board.port).complaint()


def test_a_locked_port(probe):
    with Board() as board, serial.Serial(board.port, exclusive=True):
        assert "another program is using it" in probe(board.port).complaint()
    assert board.heard == b""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a port open")
def test_a_second_reader_is_named_and_not_disturbed(probe):
    with Board() as board:
        port = os.open(board.port, os.O_RDONLY | os.O_NOCTTY)
        with subprocess.Popen(["sleep", "60"], stdin=port) as reader:
            os.close(port)
            complaint = probe(board.port).complaint()
            reader.kill()
    assert radio_trouble.second_reader(board.port, f"sleep (process {reader.pid})") in complaint
    assert board.heard == b""
