"""`hubctl gateway`, as users run it."""

import json
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from hubemu_tools.commands import gateway as command
from tests.tools.gateway.rig import output, tool_call
from tests.tools.gateway.test_files import ROOT, blocks
from tests.tools.support import finish
from tests.warm_python import python


@pytest.fixture
def key(hubctl, tmp_path, monkeypatch):
    """That of a first set-up, in the current folder."""
    monkeypatch.chdir(tmp_path)
    printed = hubctl("gateway", "init").out
    key = Path("config/keys.env").read_text().strip().removeprefix("export CC_MCP_API_KEY=")
    assert len(key) == 64 and key not in printed
    monkeypatch.setenv("CC_MCP_API_KEY", key)
    return key


def test_init_is_safe_and_never_overwrites(hubctl, key):
    assert Path("config/keys.env").stat().st_mode & 0o777 == 0o600
    found = hubctl("gateway", "check", "--json").json()
    assert (found["keys"], found["rules"]) == ({"mcp_agent": ["mcp.tools:read"]}, [])
    Path("other").mkdir()
    Path("other/settings.yaml").write_text("mine")
    assert "settings.yaml: File exists" in hubctl("gateway", "init", "other").complaint()
    assert [path.read_text() for path in Path("other").iterdir()] == ["mine"]


def test_what_stops_start_up(hubctl, key, monkeypatch):
    def complaint(*more):
        return hubctl("gateway", "--listen", "0", *more).complaint()

    monkeypatch.setattr(command, "listen_for_stop", lambda _: None)
    assert "No hub is running" in complaint()
    assert "gateway init" in complaint("--auth", "none.yaml")
    assert "--listen" in complaint("--port", "8080")
    assert "No gateway is running" in hubctl("gateway", "voice").complaint()
    monkeypatch.setenv("CC_MCP_API_KEY", "")
    assert "CC_MCP_API_KEY is unset or empty" in complaint()
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    assert "hubemu[gateway]" in complaint()


def test_a_gateway_that_is_killed_mid_action_goes_on_and_does_not_repeat_it(
    stored_hub, spawn, hubctl, key
):
    def start():
        process = spawn("gateway", "--listen", "0", "--json", "--exit-with-stdin")
        return process, json.loads(process.stdout.readline())["url"]

    def runs():
        call = tool_call("get_workflow_executions", {"status": "uncertain"})
        reply = httpx.post(url, json=call, headers={"X-API-Key": key}, trust_env=False)
        return output(reply)["executions"]

    hub = stored_hub()
    Path("config/rules/leak.yaml.example").rename("config/rules/leak.yaml")
    hub.device("Sink leak sensor").set("sensor.leak", wet=True)
    plug = hub.device("Coffee maker")
    with hub.fault("reply-lost"):
        process, url = start()
        while not plug.commands:
            time.sleep(0.01)
        process.kill()
        process.wait()
    process, url = start()
    while not runs():
        time.sleep(0.02)
    assert [step["status"] for step in runs()[0]["steps"]] == ["uncertain", "raised"]
    assert len(plug.commands) == 1

    assert "A gateway is running" in hubctl("gateway", "remove-rule", "x").complaint()
    feed = hubctl("gateway", "voice", "get_signals_feed", '{"limit": 1}', "--json").json()
    assert feed["response"]["output"]["signals"][0]["message"] == "Water under the sink"
    assert "not in mcp.gemini_tools" in hubctl("gateway", "voice", "list_rules").complaint()
    names = {}
    exec(blocks("gateway.md")[2], names)
    assert len(names["tool"].function_declarations) == 5
    assert names["response"].response["output"]["rooms"]
    assert finish(process) == (0, "", "")


def test_an_imported_rule_can_be_removed(rig, hubctl):
    rig.add({"wait": 1}, name="Old")
    rig.close()
    assert hubctl("gateway", "--data", rig.files.data, "remove-rule", "old").status == 0
    rig.restart()
    assert rig.call("list_rules")["rules"] == []


def test_the_example():
    run = subprocess.run(
        [python(), ROOT / "examples/gateway/leak.py"], capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.splitlines() == [
        "The sink leaks. The coffee maker's power: False",
        "The agent sees: Water under the sink (critical, Kitchen)",
        "The agent tries the rule: 403 Denied: mcp_agent lacks rules:execute.",
        "Runs of the rule: 1",
    ]
