"""`alyt.matter` and the normalised tools, on real nodes."""

import json
from functools import partial

import pytest

from hubemu.esp32.loader import stock_image
from hubemu.home.kinds import KINDS
from hubemu_firmware import tlv
from tests.support import OTHER_HOME, act, belief, fields, freshness, outcome, refusal, truth

HOME = {
    "devices": [
        {"name": "lamp", "kind": "light", "via": "wifi"},
        {"name": "lock", "kind": "lock", "via": "thread"},
        {"name": "root", "matter_type": "Root Node"},
        {"name": "bridge", "matter_type": "Aggregator"},
        {"name": "zigbee", "kind": "light"},
        {"name": "theirs", "kind": "light", "via": "wifi", "tenant": OTHER_HOME},
    ]
}
ON_OFF, LEVEL, LOCK = 0x06, 0x08, 0x101
UNLOCK = {"cluster": LOCK, "element": 1}

pytestmark = pytest.mark.hub(HOME, clock="frozen")


def start(hub, name, operation, **arguments):
    """Gives what collects from the new handle."""
    effect = hub.new_effect() if operation in ("write", "invoke") else {}
    arguments = {"operation": operation, "deviceId": hub.device(name).id} | effect | arguments
    started = hub.call("alyt.matter", **arguments)
    assert started["state"] == "pending"
    handle = {name: started[name] for name in ("slot", "generation")}
    return partial(hub.call, "alyt.matter", operation="collect", **handle)


def run(hub, *args, **arguments):
    """The last page, with the reports of all."""
    collect = start(hub, *args, **arguments)
    hub.settle()
    pages = [collect()]
    while "nextOffset" in pages[-1]:
        pages.append(collect())
    return pages[-1] | {"reports": [row for page in pages for row in page["reports"]]}


def traffic(device):
    datagrams = []
    device.link.trace = lambda direction, data: datagrams.append(data)
    return datagrams


def test_the_tools_use_exactly_the_vendors_argument_names():
    assert " ".join(stock_image().contract()["argumentFields"]) == (
        "actions capability cluster command deviceId effectId element epoch generation h key"
        " maximumInterval offset operation refresh s since slot timedMs tlv value version write"
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.one_in(3)
def test_a_kind_looks_the_same_on_every_link(hub_factory, kind):
    links = ("zigbee", "wifi", "thread")
    hub = hub_factory({"devices": [{"name": via, "kind": kind, "via": via} for via in links]})
    listed = hub.call("alyt.enumerate")["devices"]
    assert [each["protocol"] for each in listed] == ["zigbee", "matter", "matter"]
    assert [each["capabilities"] for each in listed] == [listed[0]["capabilities"]] * 3
    for device in hub.devices:
        assert belief(hub, device) == belief(hub, hub.devices[0]) == truth(device)
        assert freshness(hub, device) == {"known"}
    entities = [kind for kind, _ in hub._world.esp32.firmware.entities()]
    assert entities == entities[: len(entities) // 3] * 3


def test_fields_are_stale_from_the_lapse_of_the_subscription_until_its_renewal(hub):
    lamp = hub.device("lamp")
    hub.advance(3600)
    assert freshness(hub, lamp) == {"known"}
    lamp.link.cut()
    lamp.set("light", power=True)
    hub.advance(200)
    assert (freshness(hub, lamp), belief(hub, lamp)["light.power"]) == ({"stale"}, False)
    lamp.link.mend()
    fields(hub, lamp, refresh=True)
    hub.settle()
    assert (freshness(hub, lamp), belief(hub, lamp)) == ({"known"}, truth(lamp))


def test_a_device_takes_actions_before_it_has_been_heard_after_a_reboot(hub):
    lock = hub.device("lock")
    hub.reboot()
    assert freshness(hub, lock) == {"unknown"}
    effect = hub.new_effect()
    act(hub, lock, "lock.locked", False, effect)
    hub.settle()
    assert (belief(hub, lock)["lock.locked"], outcome(hub, lock, effect)) == (False, "acknowledged")


def test_a_bridges_endpoints_are_followed(hub):
    bridge = hub.device("bridge").matter
    before = hub.call("alyt.enumerate")
    number = bridge.add_endpoint("Contact Sensor", "Gate")
    hub.settle()
    gate = hub.call("alyt.enumerate")["devices"][-1]
    assert (gate["name"], gate["capabilities"]) == ("Gate", ["sensor.contact"])
    for reachable, expected in ((False, "stale"), (True, "known")):
        bridge.set("BridgedDeviceBasicInformation", "Reachable", reachable, endpoint=number)
        hub.settle()
        [row] = hub.call("alyt.read", deviceId=gate["deviceId"])["fields"]
        assert row["freshness"] == expected
    bridge.remove_endpoint(number)
    hub.settle()
    assert hub.call("alyt.enumerate")["version"] == before["version"]


def test_a_read_gives_a_value_or_the_devices_status(hub):
    for element, answer in ((0, {"tlv": "08"}), (0xFFF10001, {"status": 0x86})):
        page = run(hub, "lamp", "read", cluster=ON_OFF, element=element)
        assert (page["state"], page["dropped"]) == ("done", 0)
        assert page["reports"] == [{"cluster": ON_OFF, "element": element, **answer}]


def test_a_wildcard_read_leaves_out_the_forbidden_clusters(hub):
    rows = run(hub, "root", "read")["reports"]
    [servers] = [row["tlv"] for row in rows if (row["cluster"], row["element"]) == (0x1D, 1)]
    missing = set(tlv.decode(bytes.fromhex(servers))) - {row["cluster"] for row in rows}
    assert missing - {0x31} == {0x1F, 0x30, 0x3C, 0x3E, 0x3F}


def test_a_write_is_an_effect(hub):
    effect, on_level = hub.new_effect(), {"cluster": LEVEL, "element": 0x11}
    page = run(hub, "lamp", "write", **on_level, tlv="047F", **effect)
    assert (page["state"], page["outcome"]) == ("done", "acknowledged")
    assert (page["effectId"], page["physicalCompletion"]) == (effect["effectId"], False)
    assert page["reports"] == [on_level | {"status": 0}]
    assert hub.device("lamp").matter.get("LevelControl", "OnLevel") == 127
    again = refusal(start, hub, "lamp", "write", **on_level, tlv="0401", **effect)
    assert (again.code, again.details["outcome"]) == ("effect_replayed", "acknowledged")


def test_a_timed_command_goes_out_as_it_was_asked_for(hub):
    page = run(hub, "lock", "invoke", **UNLOCK)
    assert (page["state"], page["outcome"]) == ("failed", "rejected")
    assert (page["reports"], hub.device("lock").commands) == ([UNLOCK | {"status": 0xC6}], [])
    assert run(hub, "lock", "invoke", **UNLOCK, timedMs=5000)["outcome"] == "acknowledged"
    assert hub.device("lock").state["lock"]["locked"] is False


def test_a_subscription_gives_what_is_new_until_it_lapses(hub):
    lamp = hub.device("lamp")
    collect = start(hub, "lamp", "subscribe", cluster=ON_OFF, element=0, maximumInterval=5)
    for power, values in ((False, ["08"]), (True, ["09"]), (True, [])):
        lamp.set("light", power=power)
        hub.settle()
        page = collect()
        assert (page["state"], [row["tlv"] for row in page["reports"]]) == ("active", values)
    lamp.link.cut()
    hub.advance(100)
    assert collect()["state"] == "failed"
    assert refusal(collect).code == "stale_handle"


def test_events_are_read_from_a_number_on_or_subscribed_to(hub):
    lock = hub.device("lock")
    collect = start(hub, "lock", "events", cluster=LOCK, maximumInterval=30)
    for locked in (False, True):
        act(hub, lock, "lock.locked", locked)
        hub.settle()
    first, second = collect()["reports"]
    assert int(first["eventNumber"]) < int(second["eventNumber"])
    assert run(hub, "lock", "events", since=second["eventNumber"])["reports"] == [second]


def test_a_command_for_a_node_out_of_reach_is_not_sent_late(hub):
    lamp, effects = hub.device("lamp"), [hub.new_effect(), hub.new_effect()]
    hub.advance(29.5)
    lamp.link.cut()
    for element, effect in zip((1, 2), effects, strict=True):
        collect = start(hub, "lamp", "invoke", cluster=ON_OFF, element=element, **effect)
    hub.advance(0.6)
    lamp.link.mend()
    hub.settle()
    assert collect()["outcome"] == "dropped"
    assert "Toggle" not in [each.command for each in lamp.matter.invocations]


FORBIDDEN = [0x1F, 0x30, 0x31, 0x3C, 0x3E, 0x3F, 0x65, 0x751, 0x752, 0x753]
FORBIDDEN += [0x451, 0x452, 0x453, 0x801, 0x802, 0x50E]
READ_ONLY = [0x1E, 0x04, 0x29, 0x2A, 0x32, 0x33, 0x38, 0x46, 0xFFF10006, 0x7FFF]


def test_forbidden_paths_are_refused_before_anything_is_sent(hub):
    sent, effect = traffic(hub.device("lock")), hub.new_effect()
    attempt = partial(refusal, start, hub, "lock")
    for cluster in FORBIDDEN:
        for operation in ("read", "subscribe", "events"):
            assert attempt(operation, cluster=cluster).code == "forbidden_path"
    paths = [(cluster, 0) for cluster in FORBIDDEN + READ_ONLY]
    for cluster, element in [*paths, (LOCK, 0xFFF10000), (LOCK, 0xEE)]:
        for operation in ("write", "invoke"):
            refused = attempt(operation, cluster=cluster, element=element, tlv="1518", **effect)
            assert refused.code == "forbidden_path"
    set_credential, require_pin = {"element": 0x22}, {"element": 0x33, "tlv": "08"}
    assert attempt("invoke", cluster=LOCK, **set_credential).code == "forbidden_path"
    assert attempt("write", cluster=LOCK, **require_pin).code == "forbidden_path"
    hub.settle()
    assert sent == []
    assert {run(hub, "lock", "read", cluster=each)["state"] for each in READ_ONLY} == {"done"}
    assert run(hub, "lock", "invoke", **UNLOCK, timedMs=5000, **effect)["state"] == "done"


@pytest.mark.parametrize(
    ("name", "operation", "arguments", "code"),
    [
        ("zigbee", "read", {}, "unsupported"),
        ("zigbee", "invoke", UNLOCK, "unsupported"),
        ("theirs", "read", {}, "unknown_device"),
        ("theirs", "invoke", UNLOCK, "wrong_home"),
        ("lock", "invoke", UNLOCK | {"epoch": "0" * 16}, "wrong_epoch"),
        ("lock", "read", {"epoch": "0" * 16}, "wrong_epoch"),
        ("lock", "read", {"element": 0}, "invalid_argument"),
        ("lock", "read", {"cluster": 2**32}, "invalid_argument"),
        ("lock", "read", {"tlv": "08"}, "invalid_argument"),
        ("lock", "read", {"maximumInterval": 5}, "invalid_argument"),
        ("lock", "write", UNLOCK, "invalid_argument"),
        ("lock", "invoke", {"cluster": LOCK}, "invalid_argument"),
        ("lock", "collect", {}, "invalid_argument"),
        *(
            ("lock", "events", {"since": since}, "invalid_argument")
            for since in ("", "-1", " 1", "0x1", str(2**64), 2**53, 1.5)
        ),
        *(
            ("lock", "invoke", UNLOCK | {"tlv": digits}, "invalid_argument")
            for digits in ("", "151", "15 18", "15", "151818", "350018", "08", "zz")
        ),
    ],
)
def test_a_wrong_call_is_refused_and_holds_nothing(hub, name, operation, arguments, code):
    free = hub.call("alyt.memory")["psram"]["free"]
    assert refusal(start, hub, name, operation, **arguments).code == code
    assert hub.call("alyt.memory")["psram"]["free"] == free


def test_the_largest_payload_reaches_the_device(hub):
    def padded(size):
        return UNLOCK | {"timedMs": 5000, "tlv": tlv.encode({9: bytes(size - 6)}).hex()}

    assert refusal(start, hub, "lock", "invoke", **padded(1025)).code == "invalid_argument"
    assert run(hub, "lock", "invoke", **padded(1024))["outcome"] == "acknowledged"


def test_a_pin_is_in_no_log_and_no_reply(hub):
    logged, board = [], hub._world.esp32.board
    board.log = lambda level, tag, text: logged.append(text)
    digits = tlv.encode({0: b"86753090"}).hex()
    replies = [run(hub, "lock", "invoke", **UNLOCK, timedMs=5000, tlv=digits)]
    for broken in (digits[:-2], digits + "x", digits * 100):
        replies.append(refusal(start, hub, "lock", "invoke", **UNLOCK, tlv=broken).details)
    assert logged == [f"Admitted Matter invoke 0x101/0x1 for {hub.device('lock').id}"]
    assert not any(pin in json.dumps(replies) for pin in ("86753090", b"86753090".hex()))
