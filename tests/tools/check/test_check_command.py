"""`hubctl check` is safe for the house, fit to share, and ends with a useful status."""

import json
import signal
import time
from contextlib import ExitStack

import pytest

from hubemu.lan.server import LanServer
from hubemu_tools.check.lamp import Lamp
from hubemu_tools.check.privacy import public
from hubemu_tools.lan_client import LanClient
from tests.support import EVERY_KIND
from tests.tools.check.support import (
    ANY_EPOCH,
    ANY_TIME,
    HANG_UP,
    LAMP,
    NINE,
    NO_REPLAY_CHECK,
    editing,
    named,
    replacing,
    results,
    run,
)
from tests.tools.support import OTHER_KEY, finish

FOREIGN = replacing(b'"additionalProperties":false', b'"additionalProperties":true')


def tool_calls(doctor):
    calls = [json.loads(each)["params"] for each in doctor.requests if b"tools/call" in each]
    return [(call["name"], call["arguments"]) for call in calls]


def test_by_default_it_only_reads_and_is_gentle(stored_hub, hubctl, doctor, monkeypatch):
    others, admit = [], LanServer._admit
    monkeypatch.setattr(
        LanServer, "_admit", lambda it, *new: (others.append(it.connections), admit(it, *new))
    )
    monkeypatch.setattr("hubemu_tools.check.session.PAUSE_SECONDS", 0.005)
    hub = stored_hub()
    report = hubctl("check", "--json", "--strict").json()
    hub.settle()
    assert report["counts"] == {"pass": 42, "fail": 0, "differs": 0, "skipped": 12}
    assert not hub.effects and not any(device.commands for device in hub.devices)
    names = {name for name, _ in tool_calls(doctor)}
    assert names == {"alyt.enumerate", "alyt.read", "alyt.events", "alyt.memory"}
    assert not any(b"refresh" in each or b"effectId" in each for each in doctor.requests)
    assert report["requests"] == len(doctor.requests) < 50
    assert max(others) == 1 and len(others) < 10


def test_no_arguments_are_built_for_another_schema(make_hub, doctor):
    doctor.treat = FOREIGN
    report = run(make_hub(), LAMP)
    assert {name for name, _ in tool_calls(doctor)} == {
        "alyt.enumerate",
        "alyt.events",
        "alyt.memory",
    }
    assert not any(arguments for _, arguments in tool_calls(doctor))
    assert (named(report, "fail"), named(report, "differs")) == (set(), {"schemas"})
    assert {"hub-facts", "freshness", "uninitialised"} <= named(report, "pass")


def test_multi_action_alone_may_be_foreign(make_hub, doctor):
    doctor.treat = replacing(b'"maxItems":8', b'"maxItems":9')
    assert results(run(make_hub(), LAMP))["replay"] == "pass"
    assert "alyt.multi_action" not in dict(tool_calls(doctor))


def test_a_tool_that_is_not_marked_read_only_is_not_called(make_hub, doctor):
    doctor.treat = replacing(b'"readOnlyHint":true', b'"readOnlyHint":false')
    assert "read-only" in named(run(make_hub(), LAMP), "differs")
    assert not tool_calls(doctor)


def test_a_full_hub_is_no_failure(make_hub):
    hub = make_hub()
    with ExitStack() as others:
        for _ in range(4):
            others.enter_context(LanClient(hub.host, hub.port, hub.key))
        report = run(hub, timeout=0.5)
    assert (results(report)["second-client"], named(report, "fail")) == ("skipped", set())


@pytest.mark.parametrize("edits", [(), (NO_REPLAY_CHECK, ANY_TIME, ANY_EPOCH, NINE)])
@pytest.mark.parametrize(
    ("power", "brightness", "change"),
    [
        (False, 40, ("power", True)),
        (True, 40, ("brightness", 50)),
        (True, 100, ("brightness", 90)),
    ],
)
def test_the_lamp_ends_as_it_was(make_hub, edits, power, brightness, change):
    hub = make_hub(*edits)
    lamp = hub.device(LAMP)
    lamp.set("light", power=power, brightness=brightness)
    hub.settle()
    before = lamp.state
    report = run(hub, LAMP.upper())
    hub.settle()
    assert lamp.state == before and report.as_dict()["putBack"]
    changes = [(each.key, each.value) for each in lamp.commands]
    assert [each for each in changes if each[1] != before["light"][each[0]]] == [change]
    assert {effect.device for effect in hub.effects} == {LAMP}
    assert len(named(report, "fail")) == (5 if edits else 0)


@pytest.mark.parametrize("kind", ["lock", "cover", "thermostat", "plug", "switch", "fan", "smoke"])
def test_only_a_light_is_operated(make_hub, hubctl, kind):
    hub = make_hub(home=EVERY_KIND)
    outcome = hubctl("check", "--port", hub.port, "--operate", kind)
    assert (outcome.status, hub.effects) == (1, [])
    assert "only a dimmable light" in outcome.complaint()


@pytest.mark.parametrize(
    ("treat", "expected"),
    [
        (replacing(b'"brightness"', b'"other"', b"alyt.read"), "only a dimmable"),
        (replacing(b'["light"]', b'["light","lock"]'), "only a dimmable"),
        (replacing(b'"known"', b'"stale"'), "could not be put back"),
    ],
)
def test_a_doubtful_light_is_not_operated(make_hub, hubctl, doctor, treat, expected):
    hub, doctor.treat = make_hub(), treat
    assert expected in hubctl("check", "--port", hub.port, "--operate", LAMP).complaint()
    assert not hub.effects


def test_a_light_that_somebody_uses_is_left_alone(make_hub, monkeypatch):
    hub, idle_actions = make_hub(), Lamp.idle_actions

    def after_one_action(lamp, *args, **options):
        if hub.effects:
            hub.settle()
            hub.device(LAMP).set("light", power=True)
            hub.settle()
        return idle_actions(lamp, *args, **options)

    monkeypatch.setattr(Lamp, "idle_actions", after_one_action)
    assert {"replay", "arrival"} <= named(run(hub, LAMP), "skipped")
    assert len(hub.effects) == 1 and hub.device(LAMP).state["light"]["power"]


def test_the_lamp_is_put_back_after_a_lost_reply(make_hub, hubctl, doctor):
    def treat(request, forward):
        reply = forward(request)
        return HANG_UP if b'"value":true' in request else reply

    hub, doctor.treat = make_hub(), treat
    outcome = hubctl("check", "--port", hub.port, "--operate", LAMP)
    hub.settle()
    assert outcome.status == 3 and "light.power=false" in outcome.complaint()
    assert [each.value for each in hub.device(LAMP).commands[-2:]] == [True, False]


def test_a_lost_request_to_put_it_back_is_made_again(make_hub, doctor):
    lost = []

    def treat(request, forward):
        is_changed = any(b'"value":true' in each for each in doctor.requests)
        if is_changed and b'"value":false' in request and not lost:
            lost.append(request)
            return HANG_UP
        return forward(request)

    hub, doctor.treat = make_hub(), treat
    assert run(hub, LAMP, timeout=1).as_dict()["putBack"] and lost
    assert hub.device(LAMP).state["light"]["power"] is False


def test_the_lamp_is_put_back_after_ctrl_c(make_hub, spawn, doctor):
    hub = make_hub(clock="frozen")
    process = spawn("check", "--port", hub.port, "--operate", LAMP)
    while not any(b'"value":true' in each for each in doctor.requests):
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert finish(process).status == 3
    hub.settle()
    assert [each.value for each in hub.device(LAMP).commands[-2:]] == [True, False]


def test_schemas_are_compared_argument_by_argument(make_hub, doctor):
    def treat(request, forward):
        reply = forward(request)
        for old, new in (
            (b'"maxItems":8', b'"maxItems":4'),
            (b'"refresh":{', b'"limit":{'),
            (b'"required":["deviceId"]', b'"required":[]'),
            (b'"name":"alyt.memory"', b'"name":"alyt.heap"'),
        ):
            reply = reply.replace(old, new)
        return reply

    doctor.treat = treat
    assert [tuple(each.values()) for each in run(make_hub()).as_dict()["schemas"]] == [
        ("alyt.read", "deviceId", "required: true", "required: false"),
        ("alyt.read", "refresh", "type: boolean, required: false", "absent"),
        ("alyt.read", "limit", "absent", "type: boolean, required: false"),
        ("alyt.multi_action", "actions", "maxItems: 8", "maxItems: 4"),
        ("alyt.memory", "(arguments)", "type: object, additionalProperties: false", "absent"),
        ("alyt.heap", "(arguments)", "absent", "type: object, additionalProperties: false"),
    ]


def test_results_are_compared_member_by_member(make_hub, doctor):
    def change(body):
        body.update(version="1", things=[{"id": "x"}])
        del body["total"]

    doctor.treat = editing("alyt.enumerate", change)
    assert [tuple(each.values())[1:] for each in run(make_hub()).as_dict()["shapes"]] == [
        ("total", "number", "absent"),
        ("version", "number", "string"),
        ("things", "absent", "array"),
        ("things[]", "absent", "object"),
        ("things[].id", "absent", "string"),
    ]


def test_json_tells_nothing_of_the_home(make_hub, hubctl, doctor):
    hub = make_hub()
    secrets = [LAMP, "quarters", hub.device(LAMP).id, hub.key, hub.name, hub.host, "23.17"]
    listed = json.dumps(secrets).encode()
    keyed = editing("alyt.enumerate", lambda body: body.update(rooms=dict.fromkeys(secrets, 23.17)))

    def treat(request, forward):
        reply = keyed(request, forward)
        for old, new in (
            (b'"slot":{', b'"quarters":{"enum":%b,"default":23.17,"const":"quarters",' % listed),
            (b'"name":"alyt.matter"', b'"name":"quarters"'),
            (b"unknown_device", b"quarters"),
            (b'"known"', b'"quarters"'),
            (b'"message":"', b'"message":"quarters '),
            (b'"version":"', b'"version":"quarters '),
            (b'"timedMs":{', b'"timedMs":{"examples":%b,' % listed),
        ):
            reply = reply.replace(old, new)
        return reply

    doctor.treat = treat
    shared = hubctl("check", "--port", hub.port, "--json").out
    assert json.loads(shared)["shapes"] and json.loads(shared)["schemas"]
    assert not [secret for secret in secrets if secret in shared]
    assert "rooms.quarters" in hubctl("check", "--port", hub.port).out


def test_which_names_are_public():
    for name in ("nextCursor", "largestFreeBlock", "effect_expired", "alyt.multi_action", "$ref"):
        assert public(name) == name
    for name in ("Light", "frontDoor", "light 2", "light2", "台所", "", 21.5, None):
        assert public(name) == "<hidden>"


def test_exit_statuses(make_hub, hubctl, doctor, monkeypatch):
    hub = make_hub()
    check = ("check", "--port", hub.port, "--timeout", 1)
    doctor.treat = FOREIGN
    assert (hubctl(*check).status, hubctl(*check, "--strict").status) == (0, 5)
    doctor.treat = replacing(b"ttlMs", b"ttl")
    broken = hubctl(*check)
    assert broken.status == 4 and "modern-results" in broken.complaint()
    assert "Did you mean" in hubctl(*check, "--operate", "Zelda lam").complaint()
    monkeypatch.setenv("ALYT_LAN_NOISE_KEY", OTHER_KEY)
    refused = hubctl(*check)
    assert refused.status == 1 and "different LAN key" in refused.complaint()


def test_a_hub_that_refuses_to_show_the_lamp_is_named_as_the_cause(stored_hub, hubctl):
    stored_hub().fault("heap-pressure")
    outcome = hubctl("check", "--operate", "Hall light")
    assert outcome.status == 1
    assert "refused a read: busy. Nothing was operated." in outcome.err


def test_operating_fails_if_no_rule_for_actions_could_be_tried(make_hub, hubctl, doctor):
    hub, doctor.treat = make_hub(), replacing(b'"readOnlyHint":true', b'"readOnlyHint":false')
    outcome = hubctl("check", "--port", hub.port, "--operate", LAMP)
    assert (outcome.status, hub.effects) == (1, [])
    assert "No rule for actions could be tried" in outcome.complaint()
