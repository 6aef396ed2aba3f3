"""Follows each guide, block by block, as a reader would."""

import json
import re
import shlex
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from hubemu.mcp_client import McpClient
from hubemu_tools.lan_client import LanClient
from hubemu_tools.target import RunningFrom
from tests import home_assistant
from tests.support import write
from tests.tools.support import start
from tests.warm_python import search_path

ROOT = Path(__file__).parents[1]


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Gives what each block of commands printed. The servers run on until the test ends."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", search_path())
    monkeypatch.setenv("HUBEMU_STATE", str(tmp_path / "state"))
    monkeypatch.delenv("ALYT_LAN_NOISE_KEY", raising=False)

    def follow(page):
        printed = []
        text = (ROOT / "docs" / page).read_text("utf-8")
        for info, code in re.findall(r"^```(.+?)\n(.*?)^```", text, re.M | re.S):
            how, _, path = info.split()[-1].partition("=")
            if how == "background":
                words = shlex.split(code)[1:]
                any_port = ["--port", 0] if words[0] == "run" else []
                server = stack.enter_context(start(*words, *any_port))
                assert server.stdout.readline().startswith(b"ready"), server.stderr.read()
            elif how == "bash":
                run = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
                assert run.returncode == 0, run.stdout + run.stderr
                printed.append(run.stdout)
            elif path:  # test_docs.py runs the blocks that stand alone.
                with open(path, {"append": "a", "file": "x"}[how], encoding="utf-8") as file:
                    file.write(code)
        return printed

    with ExitStack() as stack:
        yield follow


@contextmanager
def connected():
    with LanClient(*RunningFrom(Path("state")).locate()) as client:
        yield McpClient(client.exchange)


def test_an_agent_is_tested(follow):
    Path("examples").symlink_to(ROOT / "examples")
    built_in, own = follow("guides/agent.md")
    assert "1 passed" in built_in
    assert "1 passed" in own
    assert "<testcase" in Path("report.xml").read_text("utf-8")


async def test_an_mcp_client_is_connected(follow):
    set_up, lamp, jam = follow("guides/mcp-client.md")
    assert "light.power" in lamp
    assert "Staged" in jam
    [server] = json.loads(set_up)["mcpServers"].values()
    async with Client(StdioServerParameters(**server)) as client:
        devices = (await client.call_tool("alyt_enumerate", {})).structured_content["devices"]
        arguments = {"deviceId": devices[0]["deviceId"], "write": write("light.power", True)}
        result = await client.call_tool("alyt_action", arguments)
    assert (devices[0]["name"], result.structured_content["status"]) == ("Kitchen lamp", "admitted")


async def test_home_assistant_is_connected(follow):
    exports, _ = follow("guides/home-assistant.md")
    shown = dict(word.split("=", 1) for word in shlex.split(exports) if "=" in word)
    port, key = int(shown["HUBEMU_PORT"]), shown["ALYT_LAN_NOISE_KEY"]
    names = await home_assistant.add("127.0.0.1", port, key)
    assert (len(names), "Sink leak sensor" in names) == (12, True)


def test_a_board_is_used(follow):
    probed, paired, operated = follow("guides/real-board.md")
    assert "5 (zigbee)" in probed
    assert "hubemu light" in paired
    assert "admitted: Desk lamp light.power=true" in operated
    assert "Study" in operated


def test_the_firmware_is_changed(follow):
    printed = "".join(follow("guides/firmware.md"))
    with connected() as client:
        count, listed = client.call("alyt.count", {})["count"], client.list_tools()[-1]
        devices = client.call("alyt.enumerate", {})
    in_kitchen = sum(each.get("roomName") == "Kitchen" for each in devices["devices"])
    assert f'"count": {in_kitchen}' in printed
    assert count == devices["total"] > in_kitchen > 0
    exported = json.loads(Path("contract.json").read_text("utf-8"))["tools"][-1]
    assert listed["name"] == exported["name"] == "alyt.count"
    assert listed["inputSchema"] == json.loads(exported["inputSchemaJson"])


def test_add_a_capability_and_a_kind(follow):
    printed = "".join(follow("extending.md"))
    assert "admitted: Garden tap valve.open=true" in printed
    assert "1.2 m³/h" in printed
    assert "1 passed" in printed
    with connected() as client:
        (action,) = (each for each in client.list_tools() if each["name"] == "alyt.action")
    assert "valve.open" in action["description"]
