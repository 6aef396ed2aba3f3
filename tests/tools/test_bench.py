"""The benchmark's structure and its refusal to make figures up. Never its speed."""

import json
import os
import subprocess
import sys

import psutil
import pytest
from click.testing import CliRunner

from hubemu_firmware.tlv import decode, encode
from hubemu_tools.bench import matter_peers, peers
from hubemu_tools.bench.command import bench
from hubemu_tools.bench.day import live_a_day
from hubemu_tools.bench.driver import Driver
from hubemu_tools.bench.effort import QUICK
from hubemu_tools.bench.errors import BenchFailed
from hubemu_tools.bench.lamp import LampSwitch
from hubemu_tools.bench.matter_samplers import check_reads
from hubemu_tools.bench.measure import measure
from hubemu_tools.bench.plug import NAME, Plug, kilobyte_report
from hubemu_tools.bench.rig import Places, Rig
from hubemu_tools.bench.rows import ROWS, Row, Unit
from hubemu_tools.bench.scale_samplers import check_online, home_of
from hubemu_tools.bench.scripts.decoding import time_decoding
from tests.interop.peers import CHIP_PYTHON, NODE_MODULES, require
from tests.support import events

THREE = {"resultType": "complete", "content": [{"type": "text", "text": "3"}]}


def working_directories():
    return [process.info["cwd"] or "" for process in psutil.process_iter(["cwd"])]


def advice_on(row, *options):
    result = CliRunner().invoke(bench, ["--quick", "--only", row, *options], catch_exceptions=False)
    assert result.exit_code == 0
    assert "not measured" in result.output
    assert "rounds" not in result.output
    return result.output


@pytest.mark.interop
@pytest.mark.timeout(300)
def test_a_quick_run_measures_every_row_and_leaves_nothing(tmp_path):
    options = ["--quick", "--json", "--node-modules", require(NODE_MODULES)]
    options += ["--chip-python", require(CHIP_PYTHON)]
    printed = subprocess.check_output(
        [sys.executable, "-m", "hubemu_tools", "bench", *options],
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    report = json.loads(printed)

    assert report["quick"] and report["machine"]
    assert {"hubemu", "mcp", "alyt-sdk", "node", peers.TYPESCRIPT_SDK} <= set(report["versions"])
    assert {matter_peers.MATTER_JS, matter_peers.CHIP} <= set(report["versions"])
    assert [row["name"] for row in report["rows"]] == [row.name for row in ROWS]
    for row, planned in zip(report["rows"], ROWS, strict=True):
        assert row["ours"]["median"] > 0 or planned.limit == 0
        assert len(row["ours"]["samples"]) == report["effort"]["rounds"]
        for comparison, peer in zip(row["comparisons"], planned.peers, strict=True):
            ours, theirs = row["ours"]["median"], comparison["theirs"]["median"]
            assert theirs > 0
            ratio = ours / theirs if row["unit"] == "calls/s" else theirs / ours
            assert comparison["ratio"] == pytest.approx(ratio)
            if peer.target is None:
                assert comparison["verdict"] == "no target"
            else:
                assert comparison["verdict"] == ("met" if ratio >= peer.target else "missed")
    assert not list(tmp_path.iterdir())
    assert not [folder for folder in working_directories() if folder.startswith(str(tmp_path))]


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ("fresh-hub", "pip install 'mcp"),
        ("embedded-read", "npm install"),
        ("adapter-read", "pip install 'alyt-sdk[local-mcp]"),
        ("matter-commission", "npm install --prefix DIR @matter/main"),
        ("tlv-decode", "pip install home-assistant-chip-core"),
    ],
)
@pytest.mark.one_in(5)
def test_a_missing_peer_gets_advice_and_no_figure(monkeypatch, row, advice):
    monkeypatch.setattr(peers, "installed_version", lambda distribution: None)
    assert advice in advice_on(row)


def test_a_python_without_the_chip_sdk_gets_advice():
    assert "--chip-python" in advice_on("tlv-decode", "--chip-python", sys.executable)


def test_nothing_uses_udp_without_the_tools_for_a_private_network(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "util-linux and iproute2" in advice_on("matter-read")


@pytest.mark.interop
def test_no_matter_peer_runs_where_namespaces_are_refused(monkeypatch, tmp_path):
    (tmp_path / "unshare").write_text("#!/bin/sh\necho Operation not permitted >&2\nexit 1\n")
    (tmp_path / "unshare").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    places = ["--node-modules", require(NODE_MODULES), "--chip-python", require(CHIP_PYTHON)]
    advice = advice_on("matter-read", *map(str, places))
    assert "needs user namespaces" in advice
    assert "Operation not permitted" in advice


@pytest.mark.parametrize(
    "reply",
    [
        {"id": 1, "error": {"code": -32602, "message": "Unknown tool"}},
        {"id": 2, "result": THREE},
        {"id": 1, "result": THREE | {"isError": True}},
        {"id": 1, "result": THREE | {"content": [{"type": "text", "text": "4"}]}},
        {"id": 1, "result": {"content": THREE["content"]}},
    ],
)
def test_a_wrong_reply_ends_the_run(reply):
    driver = Driver("The server", lambda request: json.dumps(reply).encode(), peers.ADD)
    with pytest.raises(BenchFailed, match="The server gave a wrong reply"):
        driver.call()


@pytest.mark.hub(clock="frozen")
def test_an_action_that_has_not_reached_the_lamp_ends_the_run(hub, monkeypatch):
    switch = LampSwitch(hub)
    monkeypatch.setattr(hub, "settle", lambda: None)
    switch.toggle()
    with pytest.raises(BenchFailed, match="did not carry out"):
        switch.check()


@pytest.mark.hub(clock="frozen")
@pytest.mark.slow
def test_a_day_has_all_its_hours_reports_and_actions(hub):
    _, cursor = events(hub)
    live_a_day(hub)
    assert hub.now == pytest.approx(86400)
    assert sum(len(device.commands) for device in hub.devices) == 200
    assert events(hub)[1] >= cursor + 2200


@pytest.mark.hub(clock="frozen")
@pytest.mark.parametrize(
    ("fault", "device"), [("offline", "Bedroom window"), ("ignores-commands", "Coffee maker")]
)
def test_a_day_with_a_report_or_an_action_missing_ends_the_run(hub, fault, device):
    with hub.fault(fault, device), pytest.raises(BenchFailed, match=device):
        live_a_day(hub)


@pytest.mark.parametrize(
    ("limit", "verdict"), [(None, "no target"), (2, "met"), (1.5, "missed"), (0, "missed")]
)
def test_a_limit_judges_our_own_figure(tmp_path, limit, verdict):
    row = Row("row", "Work", Unit("ms", 1e3), lambda rig: lambda: 0.002, limit=limit)
    assert measure(row, Rig(QUICK, Places(None, None), tmp_path)).verdict == verdict


@pytest.mark.hub(home=home_of(14), clock="frozen")
def test_a_large_home_with_a_silent_device_ends_the_run(hub):
    assert len(hub.devices) == 14
    check_online(hub)
    with hub.fault("offline", "Kitchen lamp 0"), pytest.raises(BenchFailed, match="lamp 0"):
        hub.reboot()
        hub.settle()
        check_online(hub)


def test_a_wrong_reading_of_the_plug_ends_the_run(hub):
    plug = Plug(hub)
    plug.switch(True)
    check_reads(plug, True, 2)
    hub.device(NAME).matter.set("OnOff", "OnOff", False, misreport=True)
    with pytest.raises(BenchFailed, match="wrong reading"):
        check_reads(plug, True, 2)


@pytest.mark.hub(clock="frozen")
def test_a_commissioned_plug_that_the_hub_does_not_follow_ends_the_run(hub, monkeypatch):
    plug = Plug(hub)
    plug.remove()
    plug.commission()
    plug.check_subscription()
    monkeypatch.setattr(hub, "settle", lambda: None)
    with pytest.raises(BenchFailed, match="does not follow"):
        plug.check_subscription()


def test_a_decoder_that_is_ever_wrong_gets_no_time():
    report = kilobyte_report()
    assert 950 < len(report) <= 1024
    assert time_decoding(decode, encode, report, 2) is not None
    assert time_decoding(lambda data: decode(data)[1], encode, report, 2) is None
    answers = iter([decode(report), decode(report), {}])
    assert time_decoding(lambda data: next(answers), encode, report, 2) is None
