"""The control API over real HTTP. Every answer is checked against the OpenAPI description."""

import http.client
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import jsonschema
import openapi_spec_validator
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import Hub, HubError
from hubemu.faults import FAULTS
from hubemu.journal import KEPT
from hubemu.snapshot_file import MAX_BYTES
from hubemu_tools.control import app, openapi
from hubemu_tools.control.errors import FAILURES, describe
from hubemu_tools.control.operations import OPERATIONS, Operation, perform
from hubemu_tools.control.server import ControlServer
from hubemu_tools.lan_client import LanClient
from tests.tools.cloud.story import use_cloud
from tests.tools.support import tool_call

DESCRIPTION = openapi.description()
LAMP, DOOR = "Kitchen lamp", "Front door"
ON = {"command": "set", "capability": "light", "key": "power", "value": True}
LIT = {"device": LAMP, "capability": "light", "values": {"power": True}}


class Api:
    def __init__(self, access):
        self.access = access
        self.used = set()

    def raw(self, path, body=None, method="POST", **headers):
        headers = {"Authorization": f"Bearer {self.access.token}"} | headers
        with closing(http.client.HTTPConnection("127.0.0.1", self.access.port, 30)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            answer = json.loads(response.read())
        if response.status != 200:
            conforms(answer, DESCRIPTION["components"]["responses"]["Failed"])
            assert response.status == FAILURES[answer["error"]].status
        return answer

    def __call__(self, name, /, **request):
        described = DESCRIPTION["paths"][f"/{name}"]["post"]
        conforms(request, described["requestBody"])
        answer = self.raw(f"/{name}", json.dumps(request))
        conforms(answer, described["responses"]["200"])
        self.used.add(name)
        return answer

    def failure(self, name, /, **request):
        return self.raw(f"/{name}", json.dumps(request))


def conforms(value, body):
    schema = body["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator(schema | {"components": DESCRIPTION["components"]}).validate(
        value
    )


@pytest.fixture
def hub(stored_hub):
    return stored_hub(clock="frozen")


@pytest.fixture
def api(control):
    return Api(control)


def switch_on(api):
    lamp, effect = api("world/device", device=LAMP), api("hub/new-effect")
    arguments = {"deviceId": lamp["id"], "write": ON, **effect}
    assert (
        api("hub/call", tool="alyt.action", arguments=arguments)["result"]["status"] == "admitted"
    )
    return arguments


def follow_an_action(hub, api):
    action = switch_on(api)
    assert api("world/commands")["commands"] == []
    assert api("world/wait", **LIT)["state"]["light"]["power"] is True
    assert api("clock/settle") == {"now": hub.now, "frozen": True}
    replay = api.failure("hub/call", tool="alyt.action", arguments=action)
    assert (replay["error"], replay["details"]["error"]) == ("tool_error", "effect_replayed")

    [command] = api("world/commands", device=LAMP)["commands"]
    assert (command["device"], command["effect"]) == (LAMP, action["effectId"])
    effects = api("world/effects", device=LAMP)["effects"]
    assert [(each["admitted"], each["carriedOut"]) for each in effects] == [
        (True, True),
        (False, False),
    ]
    assert api("world/effects", device=DOOR)["effects"] == []
    entries = api("trace/entries", effect=action["effectId"])["entries"]
    assert {"mcp", "zigbee", "device"} <= {each["layer"] for each in entries}


def reach_and_restart_the_hub(hub, api):
    about = api("hub/info")
    assert (about["port"], about["mcpServer"]["args"]) == (hub.port, hub.mcp_server.args)
    assert hub.key not in json.dumps(about)
    assert json.loads(api("hub/exchange", request="{")["reply"])["error"]["code"] == -32700
    epoch = api("hub/new-effect")["epoch"]
    api("hub/reboot")
    assert api("hub/new-effect")["epoch"] != epoch
    [lamp] = api("world/compare", device=LAMP)["devices"]
    assert {each["freshness"] for each in lamp["fields"]} == {"unknown"}
    api("hub/save")
    with hub.fault("power-cut"):
        assert "no power" in api.failure("hub/reboot")["message"]


def move_time(hub, api):
    start = api("clock/now")["now"]
    assert api("clock/advance", seconds=1.5)["now"] == pytest.approx(start + 1.5)
    assert api("clock/jump", seconds=100)["now"] == pytest.approx(start + 101.5)
    assert api("clock/unfreeze")["frozen"] is hub.frozen is False
    assert api("clock/freeze")["frozen"] is hub.frozen is True


def stage_faults(hub, api):
    assert [each["name"] for each in api("fault/kinds")["faults"]] == list(FAULTS)
    offline = api("fault/start", name="offline", device="kitchen LAMP")
    api("fault/start", name="latency", seconds=60, options={"delay": 0.25})
    api("world/set", device=LAMP, capability="light", values={"brightness": 7})
    api("clock/settle")
    [lamp] = api("world/compare", device=LAMP)["devices"]
    assert (lamp["fields"][1]["truth"], lamp["fields"][1]["belief"]) == (7, 100)
    [ended] = api("fault/end", id=offline["id"])["faults"]
    assert (ended["device"], ended["active"]) == (LAMP, False)
    assert ended["hits"] > 0
    assert api("fault/end", id=offline["id"])["faults"] == []
    [latency] = api("fault/list")["faults"]
    assert (latency["seconds"], latency["options"]) == (60, {"delay": 0.25})
    api("fault/end")
    assert hub.faults == []


def edit_and_restore(hub, api):
    saved = api("snapshot/save")
    added = api("world/add", entry={"name": "Porch", "kind": "light"})
    assert api("world/move", device=added["id"], room="Yard")["room"] == "Yard"
    assert api("world/remove", device="hall light")["name"] == "Hall light"
    names = [each["name"] for each in api("world/devices")["devices"]]
    assert ("Porch" in names, "Hall light" in names) == (True, False)
    api("snapshot/restore", **saved)
    names = [each["name"] for each in api("world/devices")["devices"]]
    assert ("Porch" in names, "Hall light" in names) == (False, True)


def use_matter(hub, api):
    lock = {"device": DOOR, "cluster": "Door Lock"}
    api("node/set", **lock, attribute="LockState", value="Unlocked")
    assert api("node/get", **lock, attribute=0)["value"] == 2
    assert hub.device(DOOR).state["lock"]["locked"] is False
    api("node/emit", **lock, event="DoorLockAlarm", fields={"AlarmCode": "LockJammed"})
    write = {"command": "set", "capability": "lock", "key": "locked", "value": True}
    hub.call("alyt.action", deviceId=hub.device(DOOR).id, write=write, **hub.new_effect())
    hub.settle()
    assert api("node/invocations", device=DOOR)["invocations"][-1]["command"] == "LockDoor"
    path = {"cluster": "OperationalCredentials", "attribute": "TrustedRootCertificates"}
    assert api("node/get", device=DOOR, **path)["value"][0].startswith("hex:15")

    node = api("node/describe", device=DOOR)
    assert "DoorLock" in node["endpoints"][1]["clusters"]
    assert api("matter/remove", device=DOOR)["devices"][0]["name"] == DOOR
    assert api("matter/pair", code=node["setupCode"], name="Gate")["devices"][0]["name"] == "Gate"
    assert api("matter/root")["root"].startswith("-----BEGIN CERTIFICATE")

    api("world/add", entry={"name": "Bridge", "matter_type": "Aggregator"})
    added = api("node/add-endpoint", device="Bridge", matterType="On/Off Light", name="Bulb")
    assert added["endpoint"] in hub.device("Bridge").matter.endpoints
    api("node/remove-endpoint", device="Bridge", **added)
    assert added["endpoint"] not in hub.device("Bridge").matter.endpoints


def lose_thread(hub, api):
    api("thread/detach")
    api("clock/advance", seconds=5)
    assert api("thread/state") == {"attached": False}
    api("thread/attach")
    api("clock/advance", seconds=60)
    assert api("thread/state") == {"attached": True}


def use_zigbee(hub, api):
    assert api("zigbee/status")["network"]["channel"] == 15
    removed = api("zigbee/remove", device="Thermostat")["devices"]
    progress, events = api("zigbee/permit-join", seconds=9), []
    while not progress.get("done"):
        progress = api("zigbee/progress", cursor=progress["cursor"], timeout=1)
        events += progress["events"]
    assert [each["devices"] for each in events if each["step"] == "paired"] == [removed]
    assert api("zigbee/close") == {}


def watch(hub, api):
    first = api("hub/changes")
    assert len(first["devices"]) == len(hub.devices)
    assert api("hub/changes", since=first["cursor"])["devices"] == []
    assert api("hub/tools")["tools"] == hub.tools
    assert api("hub/console")["lines"] == hub.console.lines
    with LanClient(hub.host, hub.port, hub.key):
        assert len(api("hub/clients")["clients"]) == 1
    assert [each["admitted"] for each in api("world/effects", last=1)["effects"]] == [False]


def test_every_operation_works_as_described(hub, api):
    follow_an_action(hub, api)
    watch(hub, api)
    reach_and_restart_the_hub(hub, api)
    move_time(hub, api)
    stage_faults(hub, api)
    edit_and_restore(hub, api)
    lose_thread(hub, api)
    use_matter(hub, api)
    use_zigbee(hub, api)
    use_cloud(api)
    # These need a real network and a real radio.
    real = {"matter/share", "zigbee/rename", "ble/scan", "ble/add", "ble/remove"}
    assert OPERATIONS.keys() - api.used == real


def test_the_description_is_valid_and_served(api, hubctl):
    served = api.raw(openapi.PATH, method="GET")
    openapi_spec_validator.validate(served, cls=openapi_spec_validator.OpenAPIV31SpecValidator)
    assert served["servers"][0]["variables"]["port"]["default"] == str(api.access.port)
    assert hubctl("openapi", "--json").json() == served | {"servers": DESCRIPTION["servers"]}


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Authorization": ""}, "unauthorized"),
        ({"Authorization": "Bearer é"}, "unauthorized"),
        ({"Host": "rebound.example"}, "forbidden"),
        ({"Origin": "null"}, "forbidden"),
    ],
    ids=range(4),
)
def test_every_path_is_guarded(hub, api, headers, code):
    for path in [*DESCRIPTION["paths"], "/nowhere"]:
        for method in ("GET", "POST", "OPTIONS"):
            assert api.raw(path, method=method, **headers)["error"] == code
    assert hub.frozen


BAD_REQUESTS = [
    ("POST", "/", None, "unknown_operation"),
    ("POST", "/clock/%ff%00", None, "unknown_operation"),
    ("GET", "/clock/unfreeze", None, "wrong_method"),
    ("POST", "/openapi.json", None, "wrong_method"),
    ("POST", "/clock/unfreeze", b'{"now": true}', "bad_request"),
    ("POST", "/clock/unfreeze", b"[]", "bad_request"),
    ("POST", "/clock/advance", b'{"seconds": -1}', "bad_request"),
    ("POST", "/world/device", b'{"device": "\xff"}', "bad_request"),
    ("POST", "/hub/call", b'{"tool": "", "arguments": {"a": ' + b"[" * 60_000, "bad_request"),
    ("POST", "/clock/unfreeze", b" " * (Operation.max_bytes + 1), "too_large"),
    ("POST", "/snapshot/restore", b'{"snapshot": "/a/path.snapshot"}', "bad_request"),
]


def test_a_bad_request_is_refused_in_json(hub, api):
    for method, path, body, code in BAD_REQUESTS:
        assert api.raw(path, body, method)["error"] == code
        assert (hub.frozen, hub.now) == (True, 0)


REFUSED_REQUESTS = [
    ("world/device", {"device": "Kitchen lump"}, "home_error", LAMP),
    ("world/wait", LIT | {"timeout": 1}, "wait_timeout", "power"),
    ("world/wait", LIT | {"values": {"timeout": 1}}, "bad_request", "timeout"),
    ("fault/start", {"name": "latency", "options": {"count": 1}}, "bad_request", "count"),
    ("fault/start", {"name": "offline"}, "hub_error", "device"),
    ("hub/call", {"tool": "alyt.dance"}, "protocol_error", "JSON-RPC"),
    ("snapshot/restore", {"snapshot": "AAAA" * 50_000}, "snapshot_error", "snapshot"),
    ("clock/setle", {}, "unknown_operation", "clock/settle"),
]


def test_a_failure_has_the_same_code_with_and_without_http(hub, api):
    for name, request, code, cause in REFUSED_REQUESTS:
        failure = api.failure(name, **request)
        assert failure["error"] == code
        assert cause in failure["message"]
        with pytest.raises(HubError) as raised:
            perform(hub, name, request)
        assert describe(raised.value)["error"] == code


def test_a_lost_reply_has_its_own_code(hub, api):
    api("fault/start", name="reply-lost", options={"calls": "tools"}, count=1)
    cursor = hub.trace.cursor
    assert not any(each["unread"] for each in api("world/compare")["devices"])
    assert hub.trace.cursor == cursor
    assert api.failure("hub/call", tool="alyt.memory")["error"] == "no_reply"


def test_the_truth_is_given_while_the_hub_is_off(api):
    api("fault/start", name="power-cut")
    [lamp] = api("world/compare", device=LAMP)["devices"]
    assert lamp["unread"]
    assert (lamp["fields"][0]["truth"], lamp["fields"][0]["freshness"]) == (False, None)


def test_a_bug_is_answered_in_json_and_printed(hub, api, monkeypatch, capsys):
    monkeypatch.setattr(hub, "settle", lambda: 1 / 0)
    assert api.failure("clock/settle")["error"] == "internal_error"
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_the_largest_snapshot_fits_in_a_request():
    assert OPERATIONS["snapshot/restore"].max_bytes > MAX_BYTES * 4 / 3 + 100


def test_the_trace_is_followed_by_its_cursor(hub, api):
    switch_on(api)
    first = api("trace/entries", layer="device")
    assert (first["cursor"], first["dropped"]) == (hub.trace.cursor, 0)
    hub.settle()
    second = api("trace/entries", since=first["cursor"])
    numbers = [each["number"] for each in second["entries"]]
    assert numbers == list(range(first["cursor"] + 1, second["cursor"] + 1)) != []

    while hub.trace.cursor < second["cursor"] + KEPT + 5:
        hub.advance(3600)
    third = api("trace/entries", since=second["cursor"], layer="fault")
    assert third["dropped"] == third["cursor"] - second["cursor"] - KEPT


def test_no_client_can_make_the_trace_unreadable(hub, api):
    for odd in (rb'"\ud800"', b'"\xff"', b"1e999", b"9" * 2500, b"[" * 1200 + b"]" * 1200):
        for member in (b"write", b"deviceId", b"effectId"):
            arguments = b'{"effectId": "e", "%b": %b}' % (member, odd)
            hub.exchange(
                tool_call("alyt.action", {}).replace(
                    b'"arguments": {}', b'"arguments": ' + arguments
                )
            )
    assert len(api("trace/entries", layer="mcp")["entries"]) == 15
    assert not any(each["admitted"] for each in api("world/effects")["effects"])
    assert api("world/effects")["effects"]


def test_waits_hold_up_nothing_else(hub, api, monkeypatch):
    monkeypatch.setattr(app, "MAX_LONG_OPERATIONS", 3)
    hub.unfreeze()
    with ThreadPoolExecutor(4) as pool:
        waits = [pool.submit(api.failure, "world/wait", **LIT, timeout=20) for _ in range(4)]
        while not any(each.done() for each in waits):
            api("clock/now")
        api("world/set", **LIT)
        assert sorted(each.result().get("error", "") for each in waits) == ["", "", "", "busy"]


def test_shutdown_answers_what_is_open(hub, capsys):
    hub.unfreeze()
    with ThreadPoolExecutor(1) as pool, socket.socket() as dawdler:
        with ControlServer(hub) as server:
            [access] = server.accesses
            api = Api(access)
            api("clock/now")
            wait = pool.submit(api.failure, "world/wait", **LIT, timeout=600)
            dawdler.connect(("127.0.0.1", access.port))
            head = f"Host: localhost:{access.port}\r\nAuthorization: Bearer {access.token}\r\n"
            dawdler.sendall(f"POST /clock/now HTTP/1.1\r\n{head}Content-Length: 9\r\n\r\n".encode())
            time.sleep(0.3)
            started = time.monotonic()
        assert time.monotonic() - started < 1.9
        assert wait.result()["error"] == "stopping"
        assert dawdler.recv(100).startswith(b"HTTP/1.1 503")
    assert capsys.readouterr().err == ""


WORDS = [LAMP, DOOR, "light", "power", "lock", "name", "kind", "self", "alyt.read", *FAULTS]
WORDS += ["DoorLock", "LockState", "DoorLockAlarm", "delay", "deviceId", "state", "via"]
TEXTS = st.sampled_from(WORDS) | st.text(max_size=5)
NUMBERS = st.integers(-2, 300) | st.floats(0, 100) | st.sampled_from([2**70, 1e300])
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=4,
)
BY_TYPE = {"string": TEXTS, "object": st.dictionaries(TEXTS, VALUES, max_size=3), "null": st.none()}
BY_TYPE |= {"number": NUMBERS, "integer": NUMBERS, "boolean": st.booleans()}


def values_for(schema):
    if "anyOf" in schema:
        return st.one_of(map(values_for, schema["anyOf"]))
    return BY_TYPE.get(schema.get("type"), VALUES)


def requests_for(name):
    schema = DESCRIPTION["components"]["schemas"][OPERATIONS[name].__name__]
    members = {key: values_for(each) for key, each in schema["properties"].items()}
    if "device" in members:
        members["device"] = st.sampled_from([LAMP, DOOR, ""])
    required = {key: members.pop(key) for key in schema["required"]}
    return st.tuples(st.just(name), st.fixed_dictionaries(required, optional=members))


@given(st.lists(st.one_of(map(requests_for, OPERATIONS)), max_size=6))
def test_no_request_fails_with_anything_but_a_hub_error(requests):
    with Hub(clock="frozen", seed=1) as hub:
        for name, request in requests:
            if name == "clock/unfreeze":
                continue  # A later wait would take real time.
            try:
                result = perform(hub, name, request)
            except HubError as error:
                assert describe(error)["error"] in FAILURES
            else:
                described = DESCRIPTION["paths"][f"/{name}"]["post"]["responses"]["200"]
                conforms(json.loads(json.dumps(result)), described)
