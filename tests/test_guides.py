"""Follows each guide in docs/extending.md, block by block, as a reader would."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from hubemu.mcp_client import McpClient
from hubemu_tools.lan_client import LanClient
from hubemu_tools.target import RunningFrom
from tests.tools.support import start

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text("utf-8")


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Gives what the commands printed, and a client of the hub that they left running."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("HUBEMU_STATE", str(tmp_path / "state"))
    monkeypatch.delenv("ALYT_LAN_NOISE_KEY", raising=False)

    def follow(heading):
        section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
        printed = ""
        for info, code in re.findall(r"^```(.+?)\n(.*?)^```", section, re.M | re.S):
            how, _, path = info.split()[-1].partition("=")
            if how == "background":
                hub = stack.enter_context(start(*shlex.split(code)[1:], "--port", 0))
                assert hub.stdout.readline().startswith(b"ready"), hub.stderr.read()
            elif how == "bash":
                run = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
                assert run.returncode == 0, run.stdout + run.stderr
                printed += run.stdout
            else:
                with open(path, {"append": "a", "file": "x"}[how], encoding="utf-8") as file:
                    file.write(code)
        client = stack.enter_context(LanClient(*RunningFrom(tmp_path / "state").locate()))
        return printed, McpClient(client.exchange)

    with ExitStack() as stack:
        yield follow


def test_add_a_tool(follow):
    printed, client = follow("Add a tool")
    devices = client.call("alyt.enumerate", {})
    in_kitchen = sum(each.get("roomName") == "Kitchen" for each in devices["devices"])
    assert f'"count": {in_kitchen}' in printed
    assert client.call("alyt.count", {})["count"] == devices["total"] > in_kitchen > 0
    listed = client.list_tools()[-1]
    exported = json.loads(Path("contract.json").read_text("utf-8"))["tools"][-1]
    assert listed["name"] == exported["name"] == "alyt.count"
    assert listed["inputSchema"] == json.loads(exported["inputSchemaJson"])


def test_add_a_capability_and_a_kind(follow):
    printed, client = follow("Add a capability and a kind")
    assert "admitted: Garden tap valve.open=true" in printed
    assert "1.2 m³/h" in printed
    assert "1 passed" in printed
    (action,) = (each for each in client.list_tools() if each["name"] == "alyt.action")
    assert "valve.open" in action["description"]
