"""Each rule catches a hub that breaks it, and none objects to a hub that keeps them."""

import itertools
import json
import re
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hubemu.lan.server import LanServer
from hubemu_tools.check.rules import GUESS, RULES
from hubemu_tools.check.vendor import ARGUMENT_NAMES
from tests.support import big_home
from tests.tools.check.support import (
    ANY_EPOCH,
    ANY_TIME,
    HANG_UP,
    LAMP,
    NINE,
    NO_REPLAY_CHECK,
    SILENCE,
    asking,
    editing,
    named,
    replacing,
    results,
    run,
)

BY_NAME = {rule.name: rule for rule in RULES}
countdown = itertools.count(10**9, -1)
epochs = itertools.count()


def unbatching(request, forward):
    return b"[%b]" % forward(request[1:-1]) if request[:1] == b"[" else forward(request)


def shrinking(request, forward):
    return forward(request.replace(b"  ", b""))


def counting_characters(request, forward):
    return forward(request.replace("é".encode(), b"e"))


def initialising(request, forward):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {}}
    forward(
        json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}).encode()
    )
    return forward(request)


def changing_actions(change):
    def treat(request, forward):
        if b'"actions":' in request:
            call = json.loads(request)
            change(call["params"]["arguments"]["actions"])
            request = json.dumps(call, separators=(",", ":")).encode()
        return forward(request)

    return treat


TREATMENTS = [
    ("revision", asking(b'"method":"', b'"method":"no/')),
    ("discovery", replacing(b"supportedVersions", b"versions")),
    ("discovery", asking(b"server/discover", b"server/unknown")),
    ("discovery", replacing(b"/serverInfo", b"/other")),
    ("stateless", asking(b'"tools/list","params":{"_meta"', b'"tools/list","params":{"other"')),
    ("legacy", asking(b"2025-06-18", b"2025-11-25")),
    ("initialize-result", replacing(b'"serverInfo"', b'"server"')),
    ("notification", replacing(b"{}", b"", b"notifications/")),
    ("ping", asking(b'"ping"', b'"pong"')),
    ("modern-results", replacing(b"ttlMs", b"ttl")),
    (
        "modern-metadata",
        asking(b'28"}', b'28","io.modelcontextprotocol/clientCapabilities":{}}'),
    ),
    ("unknown-revision", asking(b"2099-01-01", b"2026-07-28")),
    ("unknown-method", replacing(b"-32601", b"-32600")),
    ("resources", replacing(b'"contents"', b'"content"')),
    ("tool-pages", asking(b'"cursor":"tools', b'"ignored":"tools')),
    ("tool-pages", asking(b'"cursor":"tools:4', b'"cursor":"tools:3')),
    ("seven-tools", replacing(b'"name":"alyt.matter"', b'"name":"alyt.other"')),
    ("input-schemas", replacing(b'"inputSchema":{"type":"object"', b'"inputSchema":{"type":"x"')),
    ("argument-names", replacing(b'"slot":', b'"handle":')),
    ("all-arguments", replacing(b'"slot":', b'"handle":')),
    ("annotations", replacing(b'"openWorldHint":false', b'"openWorldHint":true')),
    ("read-only", replacing(b'"readOnlyHint":false', b'"readOnlyHint":true')),
    ("schemas", replacing(b'"maxItems":8', b'"maxItems":9')),
    ("schemas", replacing(b'"required":[],', b"")),
    ("tool-results", replacing(b'"content":', b'"parts":')),
    ("hub-facts", replacing(b"nowMonotonicMs", b"uptime")),
    ("hub-facts", editing("alyt.events", lambda body: body.update(nowMonotonicMs=2**32))),
    ("device-pages", editing("alyt.enumerate", lambda b: b["devices"].append(b["devices"][0]))),
    ("device-pages", editing("alyt.enumerate", lambda body: body["devices"].pop())),
    ("freshness", replacing(b'"known"', b'"fresh"')),
    ("unknown-device", replacing(b"unknown_device", b"not_found")),
    ("events-cursor", lambda request, forward: forward(re.sub(rb'"since":\d+', b"", request))),
    ("events-latest", editing("alyt.events", lambda b: b["events"].extend(b["events"][:1]))),
    ("memory", editing("alyt.memory", lambda body: body["psram"].update(total=1))),
    ("monotonic-time", editing("alyt.memory", lambda b: b.update(nowMonotonicMs=next(countdown)))),
    ("admission", asking(b'"key":"power"', b'"key":"other"')),
    ("not-completion", replacing(b'"physicalCompletion":false', b'"physicalCompletion":true')),
    ("eight-actions", changing_actions(lambda actions: actions.pop())),
    ("independence", changing_actions(lambda actions: len(actions) == 2 and actions.clear())),
    ("effect-codes", replacing(b"effect_expired", b"expired")),
    ("request-limit", asking(b" }", b"  }")),
    ("uninitialised", initialising),
    ("batch", unbatching),
    ("oversized", shrinking),
    ("oversized", counting_characters),
    ("malformed", asking(b"}x", b"}")),
    ("malformed", asking(b'"jsonrpc":"1.0"', b'"jsonrpc":"2.0"')),
    ("bad-cursor", asking(b"no-such-cursor", b"tools:4")),
    ("refusal-codes", replacing(b"-32700", b"-32600")),
    ("stays-up", editing("alyt.memory", lambda body: body.update(epoch=f"{next(epochs):016x}"))),
    ("shapes", replacing(b'"more":', b'"truncated":')),
    ("response-bound", replacing(b'"tools":[', b'"tools":[' + b" " * 8000)),
    ("replies", replacing(b'"id":"text"', b'"id":null')),
    ("replies", replacing(b'"total":', b'"total":NaN,"x":')),
]

EDITS = [
    ("replay", NO_REPLAY_CHECK),
    ("effect-life", ("effects", "_LIFE_MS = 30_000", "_LIFE_MS = 10_000")),
    ("expiry", ("effects", "_LIFE_MS = 30_000", "_LIFE_MS = 60_000")),
    ("future", ("effects", ANY_TIME[1], "made_ms = min(now, counter)")),
    ("wrong-epoch", ANY_EPOCH),
    ("nine-actions", NINE),
]
TESTED_ALONE = {"service", "second-client", "arrival"}


def assert_caught(hub, name):
    rule = BY_NAME[name]
    report = run(hub, LAMP if rule.operates else None)
    assert results(report)[name] == ("differs" if rule.source == GUESS else "fail")
    return report


@pytest.mark.parametrize(("name", "treat"), TREATMENTS, ids=[name for name, _ in TREATMENTS])
@pytest.mark.one_in(2)
def test_a_doctored_hub_is_caught(make_hub, doctor, name, treat):
    doctor.treat = treat
    assert_caught(make_hub(), name)


@pytest.mark.parametrize(("name", "edit"), EDITS, ids=[name for name, _ in EDITS])
def test_edited_firmware_is_caught(make_hub, name, edit):
    report = assert_caught(make_hub(edit), name)
    assert named(report, "fail") - {name} <= ({"independence"} if edit is ANY_EPOCH else set())


def test_every_rule_meets_a_hub_that_breaks_it():
    assert {name for name, _ in TREATMENTS + EDITS} | TESTED_ALONE == set(BY_NAME)


def test_a_hub_without_the_service(make_hub):
    report = assert_caught(make_hub(mcp="none"), "service")
    assert report.counts == {"pass": 0, "fail": 1, "differs": 0, "skipped": len(RULES) - 1}


def test_a_hub_that_drops_one_client_for_the_next(make_hub, monkeypatch):
    admit = LanServer._admit
    monkeypatch.setattr(
        LanServer, "_admit", lambda server, *new: (server.disconnect_all(), admit(server, *new))
    )
    assert named(assert_caught(make_hub(), "second-client"), "fail") == {"second-client"}


def test_a_change_that_never_arrives(make_hub):
    report = run(make_hub(clock="frozen"), LAMP, timeout=0.3)
    assert (named(report, "differs"), report.as_dict()["putBack"]) == ({"arrival"}, False)


def test_our_own_hub_passes_everything(make_hub):
    home = big_home(120)
    home["devices"].append({"name": LAMP, "kind": "color-light", "via": "wifi"})
    report = run(make_hub(home=home), LAMP)
    assert named(report, "pass") == set(BY_NAME)
    assert report.schema_differences(str) == report.shape_differences(str) == []


def test_an_older_hub_is_no_failure(make_hub):
    report = run(make_hub(mcp="legacy"), LAMP)
    assert report.revisions == ["2025-11-25", "2025-06-18"]
    modern = {"discovery", "stateless", "modern-results", "modern-metadata", "unknown-revision"}
    assert (named(report, "skipped"), named(report, "pass")) == (modern, set(BY_NAME) - modern)


def test_a_clock_that_has_just_wrapped(make_hub):
    hub = make_hub(boot_ms=2**32 - 60_000)
    hub.advance(61)
    assert hub.call("alyt.memory")["nowMonotonicMs"] < 20_000
    report = run(hub, LAMP)
    assert named(report, "pass") == set(BY_NAME) - {"effect-life"}


@pytest.mark.parametrize("mcp", ["current", "legacy"])
@pytest.mark.parametrize("reaction", [HANG_UP, SILENCE], ids=["hangs up", "silent"])
def test_giving_no_answer_is_a_way_to_refuse(make_hub, doctor, mcp, reaction):
    def treat(request, forward):
        reply = forward(request)
        return reaction if re.search(rb'"code":-32(700|600)', reply) else reply

    doctor.treat = treat
    report = run(make_hub(mcp=mcp), timeout=0.3)
    assert (named(report, "fail"), named(report, "differs")) == (set(), {"refusal-codes"})
    assert {"batch", "oversized", "malformed", "stays-up", "replies"} <= named(report, "pass")


def test_a_hub_that_reboots_gets_no_more_bad_input(make_hub, doctor):
    def treat(request, forward):
        if request[:1] == b"[":
            return HANG_UP
        crashed = any(each[:1] == b"[" for each in doctor.requests)
        return forward(request).replace(epoch, b"0" * 16 if crashed else epoch)

    hub = make_hub()
    epoch, doctor.treat = hub.call("alyt.memory")["epoch"].encode(), treat
    report = run(hub)
    assert named(report, "fail") == {"batch", "stays-up"}
    assert {"oversized", "malformed"} <= named(report, "skipped")
    assert max(map(len, doctor.requests)) == 3072


def test_a_hub_that_says_nothing_is_given_up(make_hub, doctor):
    doctor.treat = lambda request, forward: SILENCE
    assert "replies" in named(run(make_hub(), LAMP, timeout=0.2), "fail")
    assert len(doctor.requests) <= 4


def spoil(value, random):
    odd = [None, True, -1, 2**70, 1.5, "", "é" * 3000, [], [[]], [None], {}, {"a": {}}]
    if random.random() < 0.02:
        return random.choice(odd)
    if isinstance(value, dict):
        return {name: spoil(each, random) for name, each in value.items() if random.random() > 0.01}
    return [spoil(each, random) for each in value] if isinstance(value, list) else value


def test_any_reply_ends_in_a_report(make_hub, doctor):
    hub = make_hub()

    @settings(max_examples=settings().max_examples // 4, suppress_health_check=list(HealthCheck))
    @given(st.integers(), st.sampled_from([b"", b"tools/call", b"/list"]))
    def check(seed, only):
        random = Random(seed)

        def treat(request, forward):
            reply = forward(request)
            if only not in request:
                return reply
            return json.dumps(spoil(json.loads(reply), random), ensure_ascii=False).encode()

        doctor.treat = treat
        assert len(json.loads(json.dumps(run(hub).as_dict()))["rules"]) == len(RULES)

    check()


def test_the_argument_names_are_the_sdks():
    from alyt_sdk import models

    enums = [getattr(models, name) for name in dir(models) if "ArgumentFields" in name]
    assert set(ARGUMENT_NAMES) in [{member.value for member in enum} for enum in enums]
