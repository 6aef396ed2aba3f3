"""What the adapter changes, with no transport in between."""

import json
import re

import jsonschema
import pytest

from hubemu_tools.adapter.translator import Translator, UnknownSchema
from hubemu_tools.lan_client import NotSent, OutcomeUnknown
from tests.support import META, request, write
from tests.tools.support import HELLO, Tap, body, tool_call

pytestmark = pytest.mark.hub(clock="frozen")


@pytest.fixture
def tap(hub):
    return Tap(hub)


@pytest.fixture
def send(tap):
    adapter = Translator(tap)
    return lambda line: json.loads(adapter.answer(line))


@pytest.fixture
def lamp(hub):
    return hub.device("Kitchen lamp")


@pytest.fixture
def switch_on(lamp):
    return {"deviceId": lamp.id, "write": write("light.power", True)}


def listed(send):
    result = send(request("tools/list", _meta=META))["result"]
    assert "nextCursor" not in result
    return {tool["name"]: tool for tool in result["tools"]}


def rewriting(old, new):
    return lambda line, exchange: exchange(line).replace(old, new)


OTHER_SCHEMA = rewriting(b'"enum":["set","press"]', b'"enum":["set","press","toggle"]')


def test_all_tools_come_on_one_page_with_portable_names(send):
    tools = listed(send)
    assert {"alyt_enumerate", "alyt_action", "alyt_memory"} <= set(tools)
    assert all(re.fullmatch(r"[a-z_]+", name) for name in tools)
    assert "alyt." not in json.dumps(tools)
    assert "light.power" in tools["alyt_action"]["description"]


def test_listed_schemas_let_a_model_leave_the_effect_out(send, switch_on):
    tools = listed(send)
    jsonschema.validate(switch_on, tools["alyt_action"]["inputSchema"])
    jsonschema.validate({"actions": [switch_on]}, tools["alyt_multi_action"]["inputSchema"])
    properties = tools["alyt_action"]["inputSchema"]["properties"]
    assert all("left out" in properties[name]["description"] for name in ("epoch", "effectId"))


def test_instructions_and_refusals_use_the_listed_names(send, switch_on):
    lost = switch_on | {"deviceId": "nothing"}
    for line in (
        request("server/discover", _meta=META),
        request("initialize", **HELLO),
        tool_call("alyt.read", {"deviceId": "nothing"}),
        tool_call("alyt_multi_action", {"actions": [lost]}),
    ):
        text = json.dumps(send(line))
        assert "alyt_enumerate" in text
        assert "alyt.enumerate" not in text


@pytest.mark.hub({"devices": [{"name": 'alyt.read "error"', "room": "error", "kind": "light"}]})
def test_device_names_are_not_respelled(send):
    assert body(send(tool_call("alyt_enumerate", {})))["devices"][0]["name"] == 'alyt.read "error"'


@pytest.mark.parametrize(
    ("name", "given", "sent"),
    [
        ("light.power", "true", True),
        ("light.power", "False", False),
        ("light.power", 1, 1),
        ("light.power", "maybe", "maybe"),
        ("light.brightness", "5", 5),
        ("light.brightness", "true", "true"),
        ("light.brightness", "NaN", "NaN"),
        ("thermostat.setpoint", "20.5", 20.5),
        ("thermostat.mode", "off", "off"),
        ("thermostat.mode", "false", "false"),
        ("light.color", '{"h": "120", "s": 50}', {"h": 120, "s": 50}),
        ("light.unheard_of", "5", "5"),
    ],
)
def test_a_value_is_repaired_by_the_type_of_its_key(send, tap, name, given, sent):
    send(tool_call("alyt_action", {"deviceId": "5", "write": write(name, given)}))
    arguments = tap.last_params()["arguments"]
    assert json.dumps(arguments["write"]["value"]) == json.dumps(sent)
    assert arguments["deviceId"] == "5"


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        (None, {}),
        ("", {}),
        ('{"offset": "1"}', {"offset": 1}),
        ({"offset": None, "version": ""}, {}),
        ({"offset": 0, "limit": None}, {"offset": 0, "limit": None}),
        ("[]", "[]"),
    ],
)
def test_arguments_are_repaired(send, tap, given, sent):
    send(tool_call("alyt_enumerate", given))
    assert tap.last_params()["arguments"] == sent


def test_nested_json_text_and_blank_members(send, hub):
    press = json.dumps(write("cover.close") | {"value": None})
    action = {"deviceId": hub.device("Living room blind").id, "write": press, "effectId": ""}
    reply = send(
        tool_call("alyt_multi_action", {"actions": json.dumps([action | {"epoch": None}])})
    )
    assert body(reply)["results"][0]["status"] == "admitted"


def test_null_params_and_cursor_in_a_legacy_session(send):
    assert send(request("tools/call", name="alyt_memory"))["error"]["code"] == -32602
    send(request("initialize", **HELLO))
    assert "psram" in body(send(request("tools/call", name="alyt_memory")))
    whole = send(b'{"jsonrpc":"2.0","id":1,"method":"tools/list","params":null}')
    assert "resultType" not in whole["result"]
    assert send(request("tools/list", cursor=None)) == whole


def test_the_hubs_errors_to_a_list_keep_their_data_and_the_clients_id(send):
    future = META | {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    reply = send(request("tools/list", id="mine", _meta=future))
    assert (reply["id"], reply["error"]["data"]["requested"]) == ("mine", "2099-01-01")
    assert send(request("tools/list", cursor="x", _meta=META))["error"]["code"] == -32602


def test_each_action_gets_a_fresh_effect_id(send, hub, lamp, switch_on):
    first = body(send(tool_call("alyt_action", switch_on)))
    hub.advance(60)
    second = body(send(tool_call("alyt.action", switch_on)))
    hub.settle()
    assert (first["status"], second["status"]) == ("admitted", "admitted")
    assert len(lamp.commands) == 2


def test_a_returned_id_is_kept_when_given_back(send, switch_on):
    effect_id = body(send(tool_call("alyt_action", switch_on)))["effectId"]
    again = body(send(tool_call("alyt_action", switch_on | {"effectId": effect_id})))
    assert (again["error"], again["effectId"]) == ("effect_replayed", effect_id)


def test_an_ended_epoch_is_not_swapped_for_the_new_one(send, hub, switch_on):
    old = hub.new_effect()
    hub.reboot()
    for given in (old, {"epoch": old["epoch"]}, {"effectId": old["effectId"]}, {"epoch": "x"}):
        assert body(send(tool_call("alyt_action", switch_on | given)))["error"] == "wrong_epoch"


@pytest.mark.hub({"devices": [{"name": "Lamp", "kind": "light", "via": "wifi"}]})
def test_of_matters_operations_only_write_and_invoke_get_an_effect_id(send, tap, hub):
    on_off = {"deviceId": hub.device("Lamp").id, "cluster": "0x0006", "effectId": None}
    for operation, more, has_effect in (
        ("read", {}, False),
        ("invoke", {"element": "1"}, True),
        ("write", {"element": 0x4003, "tlv": "14"}, True),
    ):
        started = body(send(tool_call("alyt_matter", on_off | more | {"operation": operation})))
        assert (started["state"], "effectId" in started) == ("pending", has_effect)
    hub.settle()
    assert hub.device("Lamp").state["light"]["power"] is True
    tap.through = failing_once(b"alyt.matter", OutcomeUnknown("lost"))
    lost = body(send(tool_call("alyt_matter", on_off | {"operation": "invoke", "element": 0})))
    assert lost["error"] == "outcome_unknown"
    assert lost["effectId"] == tap.last_params()["arguments"]["effectId"]


def test_each_item_gets_its_own_id(send, hub, switch_on):
    given = hub.new_effect()
    actions = [switch_on, switch_on | given, switch_on, "junk"]
    results = body(send(tool_call("alyt_multi_action", {"actions": actions})))["results"]
    assert [each["status"] for each in results] == ["admitted"] * 3 + ["refused"]
    assert results[1]["effectId"] == given["effectId"]


def test_refusals_give_the_ids_that_were_sent(send, tap, switch_on):
    refusal = body(send(tool_call("alyt_action", switch_on | {"deviceId": "nothing"})))
    assert refusal["effectId"] == tap.last_params()["arguments"]["effectId"]
    refusal = body(send(tool_call("alyt_multi_action", {"actions": [switch_on] * 9})))
    sent = tap.last_params()["arguments"]["actions"]
    assert [each["effectId"] for each in refusal["results"]] == [each["effectId"] for each in sent]


def failing_once(marker, error):
    failures = [error]

    def through(line, exchange):
        if marker in line and failures:
            raise failures.pop()
        return exchange(line)

    return through


def test_an_unknown_outcome_gives_every_items_id(send, tap, switch_on):
    tap.through = failing_once(b"alyt.multi_action", OutcomeUnknown("lost"))
    reply = send(tool_call("alyt_multi_action", {"actions": [switch_on] * 2}))
    sent = tap.last_params()["arguments"]["actions"]
    assert (reply["result"]["isError"], reply["result"]["resultType"]) == (True, "complete")
    assert body(reply)["results"] == [
        {"epoch": a["epoch"], "effectId": a["effectId"]} for a in sent
    ]


def test_losing_the_hubs_time_is_not_an_unknown_outcome(send, tap, switch_on):
    tap.through = failing_once(b"alyt.memory", OutcomeUnknown("lost"))
    assert send(tool_call("alyt_action", switch_on))["error"]["code"] == 1001
    assert not any(b"alyt.action" in line for line in tap.requests)


def test_an_unsent_action_goes_out_with_the_new_epoch(send, tap, hub, switch_on):
    def reboot_before_the_action(line, exchange):
        if b"alyt.action" in line:
            tap.through = lambda line, exchange: exchange(line)
            hub.reboot()
            raise NotSent("closed")
        return exchange(line)

    tap.through = reboot_before_the_action
    assert body(send(tool_call("alyt_action", switch_on)))["status"] == "admitted"


def test_a_tool_with_another_schema_passes_unchanged(send, tap):
    tap.through = OTHER_SCHEMA
    schema = listed(send)["alyt_action"]["inputSchema"]
    assert "effectId" in schema["required"]
    assert "alyt.enumerate" in schema["properties"]["deviceId"]["description"]
    arguments = {"deviceId": "", "epoch": None, "write": write("light.power", "true")}
    send(tool_call("alyt_action", arguments))
    assert tap.last_params() == {"name": "alyt.action", "arguments": arguments, "_meta": META}
    send(tool_call("alyt_enumerate", {"offset": "1"}))
    assert tap.last_params()["arguments"] == {"offset": 1}


def test_other_descriptions_do_not_make_another_schema(send, tap, switch_on):
    tap.through = rewriting(b"Such as", b"For example")
    assert body(send(tool_call("alyt_action", switch_on)))["status"] == "admitted"


def test_schemas_are_compared_again_after_a_reconnect(tap, switch_on):
    adapter = Translator(tap, known_only=True)
    assert b"admitted" in adapter.exchange(tool_call("alyt_action", switch_on))
    closed = failing_once(b"", NotSent("closed"))
    tap.through = lambda line, exchange: OTHER_SCHEMA(line, lambda line: closed(line, exchange))
    with pytest.raises(UnknownSchema):
        adapter.exchange(tool_call("alyt_action", switch_on))


def test_non_ascii_text_is_sent_at_its_shortest(send):
    line = tool_call("alyt_read", {"deviceId": "é" * 1300})
    assert len(line) > 3072
    assert body(send(line))["error"] == "unknown_device"
