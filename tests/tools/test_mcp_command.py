"""`hubctl mcp` as a process."""

import json
import os
import tomllib

import pytest

from hubemu_tools.adapter.client_setup import CLIENTS
from tests.support import request, write
from tests.tools.support import HELLO, OTHER_KEY, LossyProxy, ask, body, finish, tool_call

MEMORY = request("tools/call", name="alyt.memory")
both_modes = pytest.mark.parametrize("mode", [[], ["--raw"]], ids=["adapted", "raw"])


@both_modes
def test_a_legacy_session_outlives_a_reboot_and_a_restart(stored_hub, spawn, mode):
    hub = stored_hub()
    adapter = spawn("mcp", *mode)
    ask(adapter, request("initialize", **HELLO))
    epochs = {body(ask(adapter, MEMORY))["epoch"]}
    hub.reboot()
    epochs.add(body(ask(adapter, MEMORY))["epoch"])
    hub.close()
    stored_hub()
    epochs.add(body(ask(adapter, MEMORY))["epoch"])
    assert len(epochs) == 3
    assert finish(adapter) == (0, "", "")


def test_it_outlives_a_hub_that_it_cannot_get_back_into(stored_hub, spawn):
    hub = stored_hub(key=OTHER_KEY)
    adapter = spawn("mcp", env=os.environ | hub.mcp_server.env)
    ask(adapter, request("initialize", **HELLO))
    hub.close()
    with stored_hub(key=OTHER_KEY.replace("QUFB", "QkJC")):
        error = ask(adapter, MEMORY)["error"]
    assert (error["code"], "different LAN key" in error["message"]) == (1001, True)
    stored_hub()
    assert "psram" in body(ask(adapter, MEMORY))


def test_a_lost_reply_is_not_retried_and_gives_the_id(hub, spawn):
    lamp = hub.device("Kitchen lamp")
    action = {"deviceId": lamp.id, "write": write("light.power", True)}
    with LossyProxy(hub, lamp) as proxy:
        adapter = spawn("mcp", "--port", proxy.port, env=os.environ | hub.mcp_server.env)
        reply = ask(adapter, tool_call("alyt_action", action))
        lost = body(reply)
        assert (reply["result"]["isError"], lost["error"]) == (True, "outcome_unknown")
        assert "Do not repeat" in lost["message"]
        assert proxy.connections == 1
        effect = {name: lost[name] for name in ("epoch", "effectId")}
        again = body(ask(adapter, tool_call("alyt_action", action | effect)))
    assert again["error"] == "effect_replayed"
    assert len(lamp.commands) == 1


def test_raw_reports_a_lost_reply_as_an_error(hub, spawn):
    lamp = hub.device("Kitchen lamp")
    action = {"deviceId": lamp.id, "write": write("light.power", True), **hub.new_effect()}
    with LossyProxy(hub, lamp) as proxy:
        adapter = spawn("mcp", "--raw", "--port", proxy.port, env=os.environ | hub.mcp_server.env)
        assert ask(adapter, tool_call("alyt.action", action))["error"]["code"] == -32000
        assert proxy.connections == 1


@both_modes
def test_a_hub_without_the_service_is_refused(stored_hub, hubctl, mode):
    stored_hub(mcp="none")
    outcome = hubctl("mcp", *mode)
    assert "no alyt_mcp service" in outcome.complaint()
    assert outcome.out == ""


def test_embedded_boots_its_own_home_and_stores_nothing(hub_factory, hubctl, spawn, tmp_path):
    home = tmp_path / "home.yaml"
    home.write_text("version: 1\ndevices: [{name: Küche, kind: light}]", encoding="utf-8")
    options = "--embedded", os.path.relpath(home), "--seed", 5, "--clock", "frozen"
    setup = json.loads(hubctl("mcp", *options, "--config", "cursor").out)["mcpServers"]["alyt"]
    adapter = spawn(*setup["args"], program=[setup["command"]], cwd=tmp_path)
    result = body(finish(adapter, tool_call("alyt_enumerate", {})).json())
    assert result == hub_factory(home, seed=5, clock="frozen").call("alyt.enumerate")
    assert list(tmp_path.iterdir()) == [home]


@pytest.mark.parametrize("client", CLIENTS)
def test_each_set_up_names_the_state_folder(hubctl, monkeypatch, tmp_path, client):
    monkeypatch.chdir(tmp_path)
    text = hubctl("mcp", "--config", client, "--state", 'a "b" \\ 😀').out
    setup = tomllib.loads(text) if client == "codex" else json.loads(text)
    server = setup[{"codex": "mcp_servers", "vscode": "servers"}.get(client, "mcpServers")]["alyt"]
    assert os.path.isabs(server["command"])
    assert server["args"][-2:] == ["--state", str(tmp_path / 'a "b" \\ 😀')]
