import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hubemu import Hub, HubError
from hubemu.esp32.strict_json import StrictJson
from tests.support import META, initialize, request, rpc

pytestmark = pytest.mark.hub(clock="frozen")
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"


def test_a_modern_request_needs_no_earlier_one(hub):
    result = rpc(hub, "tools/call", name="alyt.memory", _meta=META)["result"]
    assert result["resultType"] == "complete"
    assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
    assert "ttlMs" not in result


def test_discovery_names_every_revision(hub):
    result = rpc(hub, "server/discover", _meta=META)["result"]
    assert result["supportedVersions"] == ["2026-07-28", "2025-11-25", "2025-06-18"]
    assert result["capabilities"] == {"tools": {}, "resources": {}}
    assert (result["ttlMs"], result["cacheScope"]) == (0, "private")


@pytest.mark.parametrize(
    ("asked", "given"),
    [("2025-06-18", "2025-06-18"), ("2025-11-25", "2025-11-25"), ("2024-11-05", "2025-11-25")],
)
def test_initialize_agrees_on_a_legacy_revision(hub, asked, given):
    assert initialize(hub, asked)["result"]["protocolVersion"] == given
    assert rpc(hub, "tools/call", name="alyt.memory")["result"].keys() == {
        "content",
        "structuredContent",
    }


def test_legacy_calls_wait_for_initialize_even_after_modern_ones(hub):
    assert "result" in rpc(hub, "tools/list", _meta=META)
    assert rpc(hub, "ping")["result"] == {}
    assert rpc(hub, "tools/list", _meta={"progressToken": 1})["error"]["code"] == -32602
    assert rpc(hub, "initialize")["error"]["code"] == -32602
    assert rpc(hub, "tools/list")["error"]["code"] == -32602
    initialize(hub)
    assert "result" in rpc(hub, "tools/list")
    assert "result" in rpc(hub, "tools/list", _meta=META)
    hub.reboot()
    assert rpc(hub, "tools/list")["error"]["code"] == -32602


@pytest.mark.parametrize(
    ("method", "params", "code"),
    [
        ("server/discover", {}, -32602),
        ("tools/list", {"_meta": {VERSION_KEY: "2026-07-28"}}, -32602),
        ("tools/list", {"_meta": META | {VERSION_KEY: 5}}, -32602),
        ("tools/list", {"_meta": META | {VERSION_KEY: "2025-11-25"}}, -32022),
        ("ping", {"_meta": META}, -32601),
        ("initialize", {"_meta": META}, -32601),
        ("prompts/list", {"_meta": META}, -32601),
        ("tools/list", {"_meta": META, "cursor": "tools:99"}, -32602),
        ("tools/list", {"_meta": META, "cursor": ""}, -32602),
        ("tools/call", {"_meta": META}, -32602),
        ("tools/call", {"_meta": META, "name": "alyt_read"}, -32602),
        ("tools/call", {"_meta": META, "name": "alyt.read", "arguments": []}, -32602),
        ("resources/read", {"_meta": META, "uri": "alyt://none"}, -32602),
    ],
)
def test_bad_requests_get_their_code_and_id(hub, method, params, code):
    reply = rpc(hub, method, id="x", **params)
    assert (reply["id"], reply["error"]["code"]) == ("x", code)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"ping",}', -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"ping","x":NaN}', -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"ping","x":"\xff"}', -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"ping","x":"\\ud800"}', -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"ping","x":' + b"[" * 32 + b"]" * 32 + b"}", -32700),
        (b"[" + request("ping") + b"]", -32600),
        (b"7", -32600),
        (request("ping").ljust(3073), -32600),
        (request("ping", id=None), -32600),
        (request("ping", id=True), -32600),
        (request("ping", id=1.5), -32600),
        (request("ping", id="x" * 127), -32600),
        (b'{"jsonrpc":"2.0"}', -32600),
    ],
)
def test_an_unreadable_envelope_gets_an_error_with_no_id(hub, data, code):
    reply = json.loads(hub.exchange(data))
    assert reply["error"]["code"] == code
    assert "id" not in reply


@pytest.mark.parametrize(
    ("members", "code", "message"),
    [
        ({"method": 5}, -32600, "a method name"),
        ({"jsonrpc": "1.0", "params": []}, -32600, "jsonrpc '2.0'"),
        ({"params": None}, -32602, "params must be an object"),
        ({"params": {"name": "a", "cursor": None}}, -32602, "cursor must be a string"),
        ({"params": {"_meta": {VERSION_KEY: 1}}}, -32602, "protocolVersion is a string"),
    ],
)
def test_a_member_of_the_wrong_type_is_named(hub, members, code, message):
    sent = {"jsonrpc": "2.0", "id": 3, "method": "ping"} | members
    reply = json.loads(hub.exchange(json.dumps(sent).encode()))
    assert (reply["id"], reply["error"]["code"]) == (3, code)
    assert message in reply["error"]["message"]


def test_a_notification_with_wrong_params_gets_no_error(hub):
    assert hub.exchange(b'{"jsonrpc":"2.0","method":"notifications/x","params":null}') == b"{}"


@pytest.mark.parametrize("id", [0, -1, "", "é" * 10, 2**70, "x" * 126])
def test_the_id_comes_back_with_its_type(hub, id):
    assert rpc(hub, "ping", id=id)["id"] == id


def test_the_largest_request_is_served_and_brackets_in_text_are_not_nesting(hub):
    assert b'"result"' in hub.exchange(request("ping", note='\\"[{' * 100).ljust(3072))


def test_a_notification_is_never_carried_out(hub):
    lamp = hub.device("Kitchen lamp")
    write = {"command": "set", "capability": "light", "key": "power", "value": True}
    arguments = {"deviceId": lamp.id, "write": write, **hub.new_effect()}
    params = {"name": "alyt.action", "arguments": arguments, "_meta": META}
    notification = {"jsonrpc": "2.0", "method": "tools/call", "params": params}
    assert hub.exchange(json.dumps(notification).encode()) == b"{}"
    hub.settle()
    assert lamp.commands == []


def test_refused_envelopes_build_no_arguments(hub):
    board = hub._world.esp32.board
    built = []
    board.json.loads = lambda span: built.append(bytes(span)) or StrictJson().loads(span)
    call = {"name": "alyt.events", "arguments": {"since": 1}}
    good = request("tools/call", _meta=META, **call)
    for bad in (request("tools/call", **call), b"[" + good + b"]", good.ljust(4000), good[:-1]):
        assert b'"error"' in hub.exchange(bad)
    assert built == []
    hub.exchange(good)
    assert built == [b'{"since": 1}']


def test_tools_come_in_two_pages(hub):
    first = rpc(hub, "tools/list", _meta=META)["result"]
    second = rpc(hub, "tools/list", _meta=META, cursor=first["nextCursor"])["result"]
    assert "nextCursor" not in second
    assert [tool["name"] for tool in first["tools"] + second["tools"]] == [
        f"alyt.{name}"
        for name in ("enumerate", "read", "action", "multi_action", "events", "memory", "matter")
    ]


def test_every_listed_resource_can_be_read(hub):
    initialize(hub)
    listed = rpc(hub, "resources/list")["result"]
    assert "nextCursor" not in listed
    contents = {
        each["uri"]: json.loads(
            rpc(hub, "resources/read", uri=each["uri"])["result"]["contents"][0]["text"]
        )
        for each in listed["resources"]
    }
    assert contents["alyt://tools/alyt.read"]["inputSchema"]["required"] == ["deviceId"]
    keys = [field["key"] for field in contents["alyt://capabilities/light"]["fields"]]
    assert keys == ["power", "brightness", "colorTemp", "color"]
    missing = rpc(hub, "resources/read", uri="alyt://none")["error"]
    assert (missing["code"], missing["data"]) == (-32002, {"uri": "alyt://none"})


@pytest.mark.hub(mcp="legacy")
def test_older_firmware_speaks_only_legacy(hub):
    assert rpc(hub, "server/discover", _meta=META)["error"]["code"] == -32601
    assert rpc(hub, "tools/list", _meta=META)["error"]["code"] == -32602
    initialize(hub)
    assert "resultType" not in rpc(hub, "tools/list", _meta=META)["result"]
    hub.reboot()
    assert hub.call("alyt.enumerate")["total"] == 12


@pytest.mark.hub(mcp="none")
def test_the_oldest_firmware_has_no_service(hub):
    with pytest.raises(HubError, match="no alyt_mcp service"):
        hub.call("alyt.memory")


@pytest.fixture(scope="module")
def lasting_hub():
    with Hub(clock="frozen", seed=1) as hub:
        initialize(hub)
        yield hub


def check_reply(hub, data):
    free = hub.call("alyt.memory")["internal"]["free"]
    encoded = hub.exchange(data)
    assert len(encoded) <= 8192
    reply = json.loads(encoded.decode(), parse_constant=pytest.fail)
    assert reply == {} or ("result" in reply) != ("error" in reply)
    assert reply.get("error", {}).get("code") != -32603
    assert hub.call("alyt.memory")["internal"]["free"] == free


awkward_text = st.text(max_size=8) | st.builds(
    str.__mul__, st.sampled_from('"\\\x01😀a'), st.integers(0, 3000)
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | awkward_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward_text, inner, max_size=3),
    max_leaves=5,
)


def damaged(value):
    """The value, with now and then a part replaced, dropped or added."""
    if isinstance(value, dict):
        members = st.fixed_dictionaries({name: damaged(each) for name, each in value.items()})
        intact = st.builds(
            lambda kept, dropped, added: {k: v for k, v in kept.items() if k != dropped} | added,
            members,
            st.sampled_from([None] * 8 * len(value) + list(value) or [None]),
            rarely(st.dictionaries(awkward_text, json_values, max_size=1), st.just({})),
        )
    elif isinstance(value, list):
        intact = st.lists(damaged(value[0]), max_size=9)
    else:
        intact = st.just(value)
    return rarely(json_values, intact)


def rarely(rare, usual):
    return st.integers(0, 15).flatmap(lambda roll: rare if roll == 7 else usual)


@given(
    st.binary(max_size=200) | st.builds(bytes.__mul__, st.binary(max_size=4), st.integers(0, 4000))
)
@example(b"[" * 1500 + b"]" * 1500)
@example(
    request("tools/call", name="alyt.events", arguments={"since": 0}).replace(b"0}", b"1e999}")
)
@example(request("resources/read", uri="\x7f" * 2980).replace(b"\\u007f", b"\x7f"))
def test_no_bytes_crash_the_dispatcher_or_break_a_bound(lasting_hub, data):
    check_reply(lasting_hub, data)


@pytest.mark.parametrize(
    "name", ["enumerate", "read", "action", "multi_action", "events", "resource", "initialize"]
)
@given(data=st.data())
def test_no_damaged_request_does_either(lasting_hub, name, data):
    hub = lasting_hub
    lamp = hub.device("Kitchen lamp").id
    write = {"command": "set", "capability": "light", "key": "color", "value": {"h": 1, "s": 2}}
    epoch = hub.new_effect()["epoch"]
    action = {"deviceId": lamp, "write": write, "epoch": epoch}
    action["effectId"] = f"{epoch}:00000000:{data.draw(st.integers(0, 300)):016x}"
    arguments = {
        "enumerate": {"offset": 1, "version": 2},
        "read": {"deviceId": lamp, "refresh": True, "offset": 1},
        "action": action,
        "multi_action": {"actions": [action]},
        "events": {"since": 3, "epoch": epoch},
    }
    method, params = {
        "resource": ("resources/read", {"uri": "alyt://tools/alyt.read", "_meta": META}),
        "initialize": ("initialize", {"protocolVersion": "", "capabilities": {}, "clientInfo": {}}),
    }.get(name, ("tools/call", {"name": f"alyt.{name}", "arguments": arguments.get(name)}))
    message = data.draw(damaged({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    check_reply(hub, json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode())


@pytest.mark.parametrize("filler", ["\x01", '"', "\\"])
def test_eight_refusals_that_echo_the_worst_text_still_fit(hub, filler):
    effect = hub.new_effect()
    for action in (
        {"effectId": filler * 42, filler * 12: 0},
        {"deviceId": hub.device("Kitchen lamp").id, **effect}
        | {"write": {"command": "set", "capability": filler * 20, "key": "", "value": 1}},
    ):
        params = {"name": "alyt.multi_action", "arguments": {"actions": [action] * 8}}
        message = {"jsonrpc": "2.0", "id": "x" * 126, "method": "tools/call", "params": params}
        initialize(hub)
        reply = hub.exchange(json.dumps(message, separators=(",", ":")).encode())
        assert len(json.loads(reply)["result"]["structuredContent"]["results"]) == 8
