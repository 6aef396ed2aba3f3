"""The benchmark's structure and its refusal to make figures up. Never its speed."""

import json
import os
import subprocess
import sys

import psutil
import pytest
from click.testing import CliRunner

from hubemu_tools.bench import peers
from hubemu_tools.bench.command import bench
from hubemu_tools.bench.driver import Driver
from hubemu_tools.bench.errors import BenchFailed
from hubemu_tools.bench.lamp import LampSwitch
from hubemu_tools.bench.rows import ROWS
from tests.interop.peers import NODE_MODULES, require

THREE = {"resultType": "complete", "content": [{"type": "text", "text": "3"}]}


def working_directories():
    return [process.info["cwd"] or "" for process in psutil.process_iter(["cwd"])]


@pytest.mark.interop
def test_a_quick_run_measures_every_row_and_leaves_nothing(tmp_path):
    options = ["--quick", "--json", "--node-modules", require(NODE_MODULES)]
    printed = subprocess.check_output(
        [sys.executable, "-m", "hubemu_tools", "bench", *options],
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    report = json.loads(printed)

    assert report["quick"] and report["machine"]
    assert {"hubemu", "mcp", "alyt-sdk", "node", peers.TYPESCRIPT_SDK} <= set(report["versions"])
    assert [row["name"] for row in report["rows"]] == [row.name for row in ROWS]
    for row, planned in zip(report["rows"], ROWS, strict=True):
        assert row["ours"]["median"] > 0
        assert len(row["ours"]["samples"]) == report["effort"]["rounds"]
        for comparison, peer in zip(row["comparisons"], planned.peers, strict=True):
            ours, theirs = row["ours"]["median"], comparison["theirs"]["median"]
            assert theirs > 0
            ratio = ours / theirs if row["unit"] == "calls/s" else theirs / ours
            assert comparison["ratio"] == pytest.approx(ratio)
            assert comparison["verdict"] == ("met" if ratio >= peer.target else "missed")
    assert not list(tmp_path.iterdir())
    assert not [folder for folder in working_directories() if folder.startswith(str(tmp_path))]


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ("fresh-hub", "pip install 'mcp"),
        ("embedded-read", "npm install"),
        ("adapter-read", "pip install 'alyt-sdk[local-mcp]"),
    ],
)
def test_a_missing_peer_gets_advice_and_no_figure(monkeypatch, row, advice):
    monkeypatch.setattr(peers, "installed_version", lambda distribution: None)
    result = CliRunner().invoke(bench, ["--quick", "--only", row], catch_exceptions=False)
    assert result.exit_code == 0
    assert advice in result.output
    assert "not measured" in result.output
    assert "rounds" not in result.output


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
