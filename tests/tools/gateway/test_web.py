"""Keys, limits, the page and the voice adapter."""

import asyncio
import json
import threading
from html.parser import HTMLParser

import pytest
from google.genai import types

from hubemu_tools.gateway.admission import Allowance
from hubemu_tools.gateway.audit import OLD_FILES, AuditLog
from tests.support import write
from tests.tools.gateway.rig import OWNER, VOICE_TOKEN, key_of, output, tool_call

KEY = key_of("admin")
GOOD = {"X-API-Key": KEY}


def test_what_is_admitted(rig):
    rig.configure(allowed_hosts=["Hub.local"])
    rig.restart()
    client = rig.serve().client
    for status, path, headers in [
        (200, "/mcp", GOOD),
        (200, "/mcp", {"Authorization": f"bearer {KEY}"}),
        (200, "/mcp", GOOD | {"Host": "hub.local:8000", "Origin": "http://hub.local:8000"}),
        (200, "/mcp", GOOD | {"Host": "[::1]:8000"}),
        (401, "/mcp", {}),
        (401, "/mcp", {"X-API-Key": ""}),
        (401, "/mcp", {"X-API-Key": KEY[:-1]}),
        (401, "/mcp", {"X-API-Key": "é".encode("latin-1")}),
        (401, "/mcp", {"X-API-Key": VOICE_TOKEN}),
        (401, "/mcp", GOOD | {"Authorization": f"Bearer {key_of('mcp_readonly')}"}),
        (401, f"/mcp?api_key={KEY}", {}),
        (401, f"/mcp?key={KEY}", GOOD),
        (401, "/voice/call", GOOD),
        (401, "/other", {}),
        (403, "/mcp", GOOD | {"Host": "other.example"}),
        (403, "/mcp", GOOD | {"Host": "other.example@localhost"}),
        (403, "/mcp", GOOD | {"Origin": "http://localhost:9000"}),
        (403, "/mcp", GOOD | {"Origin": "null"}),
        (404, "/other", GOOD),
        (405, "/", GOOD),
    ]:
        response = client.post(path, json=tool_call("get_rooms", {}), headers=headers)
        assert response.status_code == status, (path, headers)
        assert status == 200 or response.json()["error"]["code"] == status
    assert client.post("/mcp", json={}, auth=("", KEY)).status_code == 401
    assert client.get("/mcp", headers=GOOD).status_code == 405
    assert client.post("/mcp", content=b" " * 65537, headers=GOOD).status_code == 413
    for body in (b"", b"\xff", b"[" * 60000, b"[]", b'{"a":' * 10000):
        as_json = GOOD | {"Content-Type": "application/json"}
        assert client.post("/mcp", content=body, headers=as_json).status_code == 400


def test_each_key_has_a_rate_of_its_own(rig):
    rig.configure(calls_per_second=1)
    rig.restart()
    web = rig.serve()
    replies = [web.call("admin", "get_rooms") for _ in range(30)]
    assert (replies[0].status_code, max(each.status_code for each in replies)) == (200, 429)
    assert web.call("mcp_readonly", "get_rooms").status_code == 200


def test_an_allowance_refills_to_two_seconds_worth():
    now = 0
    allowance = Allowance(5, lambda: now)
    taken = []
    for now in (0, 1, 100):  # noqa: B007
        taken.append(sum(allowance.take() for _ in range(50)))
    assert taken == [10, 5, 10]


def test_the_audit_log_is_bounded_and_private(tmp_path):
    log = AuditLog(tmp_path / "audit", lambda: "now", max_bytes=1)
    for number in range(20):
        log.record("allowed", "line\nbreak", None, number=number)
    log.close()
    kept = [json.loads(path.read_text())["number"] for path in sorted(tmp_path.iterdir())]
    assert kept == list(range(19, 18 - OLD_FILES, -1))
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_a_lost_reply_is_reported_with_its_effect_id_and_a_reboot_is_survived(rig, web):
    action = {"deviceId": rig.hub.device("Plug").id, "write": write("switch.power", True)}
    with rig.hub.fault("disconnect"):
        lost = output(web.call("admin", "alyt_action", **action))
    assert (lost["error"], rig.commands("Plug")) == ("outcome_unknown", 1)
    with rig.hub.fault("power-cut"):
        assert web.call("mcp_readonly", "alyt_action", **action).status_code == 403
        assert "not sent" in output(web.call("admin", "alyt_action", **action))["message"]
    rig.run()
    assert output(web.call("admin", "alyt_action", **action))["status"] == "admitted"


def test_the_page_needs_a_key_and_keeps_text_as_text(rig, web):
    text = '<script>alert("x")</script> & <img src=x>'
    rig.trigger(rig.add({"signal": text}, name=text, description=text))
    assert web.client.get("/").headers["WWW-Authenticate"].startswith("Basic")
    assert web.client.get("/", auth=("", key_of("rules:write_via_mcp"))).status_code == 403
    page = web.client.get("/", auth=("anyone", key_of("mcp_readonly")))
    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(page.text)
    assert not tags & {"script", "img", "form"}
    assert texts.count(text) == 4
    assert {"Kitchen", "unknown", "empty", "Leak, leak.wet: false"} <= set(texts)


def test_the_voice_has_exactly_its_list_at_each_moment(rig, web):
    assert (web.declarations(), web.voice("get_rooms").status_code) == ([], 403)
    rig.configure(mcp={"gemini_tools": ["get_rooms", "get_weather", "alyt.memory", "alyt_memory"]})
    assert [each["name"] for each in web.declarations()] == ["get_rooms", "alyt_memory"]
    reply = types.FunctionResponse(**web.voice("get_rooms").json())
    assert (reply.id, reply.response) == ("c1", {"output": rig.call("get_rooms")})
    assert web.voice("list_rules").status_code == web.voice("get_weather").status_code == 403
    rig.files.settings.write_text("mcp: [")
    assert web.voice("get_rooms").status_code == 403
    rig.configure(mcp={"gemini_tools": []})
    assert web.voice("get_rooms").status_code == 403
    assert rig.audit()[-1].items() >= {"decision": "denied", "tool": "get_rooms"}.items()


@pytest.mark.filterwarnings("error::UserWarning")  # google-genai only warns of a wrong type.
def test_google_genai_accepts_every_declaration(rig, web):
    rig.configure(mcp={"gemini_tools": [tool.name for tool in rig.gateway.calls.tools]})
    config = types.LiveConnectConfig(tools=[{"functionDeclarations": web.declarations()}])
    declared = {each.name: each for each in config.tools[0].function_declarations}
    assert len(declared) == 23
    assert all(each.parameters_json_schema is None for each in declared.values())
    assert declared["alyt_action"].parameters.required == ["deviceId", "write"]
    assert declared["import_rule_bundle"].parameters.properties["bundle"].type == types.Type.STRING
    bundle = json.dumps({"name": "Spoken", "steps": [{"wait": 1}]})
    assert web.voice("import_rule_bundle", bundle=bundle).json()["response"]["output"]["bundle"]
    door = {"deviceId": rig.hub.device("Door").id, "write": write("lock.locked", False)}
    assert web.voice("alyt_action", **door).status_code == 403


@pytest.mark.parametrize("rebooted", [False, True])
def test_tools_are_listed_while_a_call_waits_for_the_hub(rig, rebooted):
    released, was_released = threading.Event(), []

    def stalled(line, exchange):
        was_released.append(released.wait(20))
        return exchange(line)

    async def list_behind_a_call():
        waiting = asyncio.create_task(rig.gateway.calls.call(OWNER, "alyt_memory", {}))
        await asyncio.sleep(0)
        listed = await rig.gateway.calls.definitions()
        released.set()
        await waiting
        return listed

    if rebooted:
        rig.hub.reboot()
        rig.run()
    rig.through = stalled
    assert (len(asyncio.run(list_behind_a_call())), set(was_released)) == (23, {True})


def test_the_list_follows_new_firmware(rig):
    rig.through = lambda line, exchange: exchange(line).replace(b'"alyt.memory"', b'"alyt.other"')
    rig.hub.reboot()
    rig.run()
    assert len(asyncio.run(rig.gateway.calls.definitions())) == 22
