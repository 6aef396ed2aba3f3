"""Who may call what, over HTTP. The expected table is written out here, not derived."""

import json

import pytest

from hubemu_tools.gateway.permissions import ROLES
from hubemu_tools.gateway.tools import OwnTool
from tests.support import write
from tests.tools.gateway.rig import UNLOCK, WET, output, power, tool_call

READERS = {"mcp_readonly", "mcp_operator", "admin"}
OPERATORS = {"mcp_operator", "admin"}
PIN_TLV = "15300004" + b"4711".hex() + "18"


def is_denied(response, missing="locks:unlock"):
    error = response.json().get("error", {})
    return (response.status_code, error.get("data")) == (403, {"missing": [missing]})


@pytest.mark.parametrize("era", ["call", "call_modern"])
@pytest.mark.parametrize("role", ROLES)
def test_every_role_against_every_tool(rig, web, role, era):
    rule = {"rule_id": rig.add({"signal": "Ran"})}
    prompt = {"execution_id": rig.trigger(rig.add({"prompt": "Well?"}, name="Ask")), "step_id": 1}
    plug = {"deviceId": rig.hub.device("Plug").id}
    action = plug | {"write": write("switch.power", True)}
    bundle = {"name": "New", "steps": [{"wait": 1}]}
    table = [
        ("get_rooms", {}, READERS),
        ("get_sensors", {}, READERS),
        ("get_room_occupancy", {}, READERS),
        ("get_light_level", {"entity_id": "Motion"}, READERS),
        ("get_local_datetime", {}, READERS),
        ("get_signals_feed", {}, READERS),
        ("get_rules", {}, READERS),
        ("list_rules", {}, READERS),
        ("get_rule_pipeline", rule, READERS),
        ("trigger_rule", rule, {"admin"}),
        ("get_workflow_executions", {}, READERS),
        ("get_event_logs", {}, READERS),
        ("list_plugin_metadata", {}, READERS),
        ("get_rule_bundle", rule, READERS),
        (
            "import_rule_bundle",
            {"bundle": bundle, "mode": "commit"},
            {"rules:write_via_mcp", "admin"},
        ),
        ("submit_user_response", prompt | {"action": "yes"}, set()),
        ("alyt_enumerate", {}, READERS),
        ("alyt_read", plug, READERS),
        ("alyt_action", action, OPERATORS),
        ("alyt_multi_action", {"actions": [action]}, OPERATORS),
        ("alyt_events", {}, READERS),
        ("alyt_memory", {}, READERS),
        ("alyt_matter", plug | {"operation": "read", "cluster": 6}, READERS),
        ("alyt_matter", plug | {"operation": "invoke", "cluster": 6, "element": 0}, {"admin"}),
    ]
    listed = web.post(role, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).json()["result"]
    assert [tool["name"] for tool in listed["tools"]] == list(
        dict.fromkeys(row[0] for row in table)
    )
    for tool, arguments, allowed in table:
        before = len(rig.audit())
        response = getattr(web, era)(role, tool, **arguments)
        entry = rig.audit()[before]
        assert (entry["caller"], entry["tool"].replace(".", "_")) == (role, tool)
        if role in allowed:
            assert "error" not in output(response), tool
            assert entry["decision"] == "allowed"
        else:
            assert (response.status_code, entry["decision"]) == (403, "denied"), tool
            assert (response.json()["id"], response.json()["error"]["code"]) == (7, 403)
    rig.run()
    assert rig.commands("Plug") == {"admin": 3, "mcp_operator": 2}.get(role, 0)
    assert rig.statuses() == ["prompting"] + ["completed"] * (role == "admin")
    assert len(rig.call("list_rules")["rules"]) == 2 + (role in ("admin", "rules:write_via_mcp"))


@pytest.mark.parametrize("token", ["", None, "made:up"])
def test_a_tool_needs_a_token(token):
    with pytest.raises(ValueError, match="needs one of the tokens"):
        OwnTool("tool", token, "", dict, None)


def unlocking_calls(door):
    action = {"deviceId": door, "write": write("lock.locked", False)}
    matter = {
        "deviceId": door,
        "operation": "invoke",
        "cluster": 257,
        "element": 1,
        "timedMs": 5000,
    }
    return [
        ("alyt_action", action),
        ("alyt.action", action),
        ("alyt_action", action | {"write": write("lock.locked", "False")}),
        ("alyt_action", action | {"write": json.dumps(action["write"])}),
        (
            "alyt_multi_action",
            {"actions": [action | {"write": write("lock.locked", True)}, action]},
        ),
        ("alyt_multi_action", {"actions": json.dumps([action])}),
        ("alyt_multi_action", {"actions": [json.dumps(action)]}),
        ("alyt_matter", matter),
        ("alyt_matter", matter | {"cluster": "0x101"}),
        ("alyt_matter", matter | {"cluster": "257"}),
        ("alyt_matter", matter | {"cluster": 257.0}),
    ]


@pytest.mark.parametrize("number", range(len(unlocking_calls(""))))
def test_unlocking_takes_its_token_however_it_is_spelled(rig, web, number):
    door = rig.hub.device("Door")
    tool, arguments = unlocking_calls(door.id)[number]
    assert is_denied(web.call("all_but_unlock", tool, **arguments))
    assert rig.commands("Door") == 0
    output(web.call("admin", tool, **arguments))
    rig.run()
    assert door.state["lock"]["locked"] is False


def test_locking_does_not_but_any_other_effect_on_a_lock_does(rig, web):
    door = {"deviceId": rig.hub.device("Door").id}
    locking = web.call("mcp_operator", "alyt_action", **door, write=write("lock.locked", "true"))
    assert output(locking)["status"] == "admitted"
    for more in (
        {"operation": "write", "cluster": 257, "element": 0x23, "tlv": "0400"},
        {"operation": "invoke", "cluster": 0x62, "element": 5},  # RecallScene
        {"operation": "invoke", "cluster": 257, "element": 1, "deviceId": "just paired"},
    ):
        assert is_denied(web.call("all_but_unlock", "alyt_matter", **door | more))
    assert "slot" in output(
        web.call("mcp_readonly", "alyt_matter", **door, operation="read", cluster=257)
    )


def test_a_reader_keeps_to_its_own_matter_handles(rig, web):
    def start(key, **more):
        plug = rig.hub.device("Plug").id
        started = output(web.call(key, "alyt_matter", deviceId=plug, cluster=6, element=1, **more))
        return {"slot": started["slot"], "generation": started["generation"]}

    own, command = start("mcp_readonly", operation="subscribe"), start("admin", operation="invoke")
    for operation in ("collect", "cancel"):
        others = web.call("mcp_readonly", "alyt_matter", operation=operation, **command)
        assert is_denied(others, "matter:act")
        assert "state" in output(
            web.call("mcp_readonly", "alyt_matter", operation=operation, **own)
        )


def importing(web, key, *steps, name="Rule", **more):
    bundle = {"name": name, "steps": list(steps)} | more
    return web.call(key, "import_rule_bundle", bundle=bundle, mode="commit")


def test_rules_that_unlock_take_the_token_to_import_replace_and_trigger(rig, web):
    loosely = {"ACT": rig.hub.device("Door").id, "field": "Lock.Locked", "value": "false"}
    assert is_denied(importing(web, "all_but_unlock", loosely))
    preview = web.call(
        "all_but_unlock", "import_rule_bundle", bundle={"name": "R", "steps": [UNLOCK]}
    )
    assert (output(preview)["unlocks"], rig.call("list_rules")["rules"]) == (True, [])
    rule_id = output(importing(web, "admin", UNLOCK))["rule_id"]
    assert is_denied(importing(web, "all_but_unlock", {"wait": 1}, name="rule"))
    assert is_denied(web.call("all_but_unlock", "trigger_rule", rule_id=str(rule_id)))
    rig.run()
    assert rig.commands("Door") == 0
    output(web.call("admin", "trigger_rule", rule_id=rule_id))
    rig.run()
    assert rig.commands("Door") == 1


def test_a_run_keeps_the_steps_that_were_checked(rig, web):
    rule_id = rig.add({"wait": 5}, power("Plug", True))
    output(web.call("all_but_unlock", "trigger_rule", rule_id=rule_id))
    assert rig.add({"wait": 5}, UNLOCK) == rule_id
    rig.run(5)
    assert (rig.commands("Plug"), rig.commands("Door")) == (1, 0)


def test_setting_off_a_rule_that_unlocks_is_unlocking(rig, web):
    def turning_on(name, capability):
        device = rig.hub.device(name).id
        on = write(f"{capability}.power", True)
        return web.call("all_but_unlock", "alyt_action", deviceId=device, write=on)

    early = output(
        importing(web, "all_but_unlock", power("Switch", True), name="Early", triggers=[WET])
    )
    rig.add(UNLOCK, when={"device": "Switch", "field": "switch.power", "is": True})
    rig.add(
        power("Switch", True),
        name="Relay",
        when={"device": "Lamp", "field": "light.power", "is": True},
    )
    assert is_denied(turning_on("Switch", "switch"))
    assert "The rule 'Relay' watches Lamp" in turning_on("Lamp", "light").json()["error"]["message"]
    assert is_denied(importing(web, "all_but_unlock", power("Lamp", True, "light"), name="Late"))
    assert is_denied(web.call("all_but_unlock", "trigger_rule", rule_id=early["rule_id"]))
    assert output(turning_on("Plug", "switch"))["status"] == "admitted"
    rig.set("Leak", "sensor.leak", wet=True)
    assert (rig.commands("Switch"), rig.commands("Door"), rig.statuses()) == (0, 0, ["failed"])
    assert "lacked locks:unlock" in rig.messages()[0]


def test_an_answer_that_leads_to_unlocking_takes_the_token(rig, web):
    def answer(execution_id, action):
        return web.voice(
            "submit_user_response", execution_id=execution_id, step_id=1, action=action
        )

    rig.configure(mcp={"gemini_tools": ["submit_user_response"]})
    rule_id = rig.add({"prompt": "Open?"}, UNLOCK)
    first = rig.trigger(rule_id)
    assert answer(first, " YES").status_code == 403
    assert answer(first, "no").json()["response"]["output"]["status"] == "stopped"
    assert rig.commands("Door") == 0
    rig.configure(mcp={"gemini_tools": ["submit_user_response"], "voice_may_unlock": True})
    assert answer(rig.trigger(rule_id), "yes").status_code == 200
    rig.run()
    assert rig.commands("Door") == 1


def test_a_schema_that_is_not_ours_takes_every_token_even_after_a_reboot(rig, web):
    sent = []

    def other_firmware(line, exchange):
        sent.append(line)
        reply = exchange(line)
        return reply.replace(b'"enum":["set","press"]', b'"enum":["set","press","unlock"]')

    action = {"deviceId": rig.hub.device("Plug").id, "write": write("switch.power", "true")}
    rule_id = rig.add(power("Plug", True))
    rig.through = other_firmware
    rig.hub.reboot()
    rig.run()
    denied = web.call("all_but_unlock", "alyt_action", **action)
    assert is_denied(denied)
    assert "hubctl check" in denied.json()["error"]["message"]
    rig.trigger(rule_id)
    assert "hubctl check" in rig.messages()[0]
    assert not any(b"alyt.action" in line for line in sent)
    web.call("admin", "alyt_action", **action)
    assert json.loads(sent[-1])["params"]["arguments"] == action
    assert output(web.call("mcp_readonly", "alyt_memory"))["internal"]


def test_the_body_decides_and_not_the_header(rig, web):
    message = tool_call("trigger_rule", {"rule_id": rig.add({"wait": 1})})
    assert web.post("mcp_readonly", message, **{"Mcp-Name": "get_rooms"}).status_code == 403


def test_a_batch_never_runs(rig, web):
    action = {"deviceId": rig.hub.device("Plug").id, "write": write("switch.power", True)}
    batch = [tool_call("alyt_action", action, 1), tool_call("trigger_rule", {"rule_id": 1}, 2)]
    denied = web.post("mcp_operator", batch)
    assert is_denied(denied, "rules:execute")
    assert [each["decision"] for each in rig.audit()] == ["invalid", "denied"]
    assert web.post("admin", batch).status_code == 400
    assert rig.commands("Plug") == 0


def test_the_audit_log_has_each_call_and_nothing_secret(rig, web):
    door = rig.hub.device("Door")
    unlock = {"deviceId": door.id, "operation": "invoke", "cluster": 257, "element": 1}
    web.call("mcp_readonly", "alyt_matter", **unlock, tlv=PIN_TLV)
    effect = output(web.call("admin", "alyt_matter", **unlock, tlv=PIN_TLV, timedMs=5000))[
        "effectId"
    ]
    web.call("admin", "alyt_action", deviceId="PIN4711", write=write("lock.locked", "PIN4711"))
    web.call("admin", door.setup_code)
    web.post("admin", tool_call("get_rooms", ["PIN4711"]))
    web.post("PIN4711", tool_call("get_rooms", {}))
    web.client.post("/mcp/PIN4711?key=secret-key-of-admin")
    entries = rig.audit()
    decisions = "denied allowed ended allowed ended invalid invalid rejected rejected"
    assert [each["decision"] for each in entries] == decisions.split()
    assert entries[1].items() >= unlock.items()
    assert entries[2]["effect_ids"] == [effect]
    for secret in (PIN_TLV, "PIN4711", "secret-key", door.setup_code, rig.hub.key):
        assert secret not in json.dumps(entries)


def test_a_call_that_cannot_be_audited_does_not_run(rig, web, monkeypatch):
    def full_disk():
        raise OSError(28, "No space left on device")

    audit = rig.gateway.calls.audit
    monkeypatch.setattr(audit, "_max_bytes", 0)
    monkeypatch.setattr(audit, "_rotate", full_disk)
    action = {"deviceId": rig.hub.device("Plug").id, "write": write("switch.power", True)}
    assert "audit log" in web.call("admin", "alyt_action", **action).text
    assert rig.commands("Plug") == 0


def test_a_matter_effect_on_a_device_not_yet_listed_might_be_on_a_lock(rig, web):
    recall = {"operation": "invoke", "cluster": 0x62, "element": 5}
    door = rig.hub.device("Door").id
    with rig.hub.fault("rehomed"):
        rig.run(3)
    assert is_denied(web.call("all_but_unlock", "alyt_matter", deviceId=door, **recall))


def test_a_rule_that_watches_a_room_watches_its_presence_sensors(rig, web):
    rig.add(UNLOCK, when={"every": "1h"}, conditions={"room": "hall", "is": "occupied"})
    hold_time = {"operation": "write", "cluster": 0x406, "element": 3, "tlv": "05ffff"}
    motion, lamp = (rig.hub.device(name).id for name in ("Motion", "Lamp"))
    assert is_denied(web.call("all_but_unlock", "alyt_matter", deviceId=motion, **hold_time))
    output(web.call("mcp_operator", "alyt_action", deviceId=lamp, write=write("light.power", True)))
