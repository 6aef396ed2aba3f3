"""`hub.trace` and `hub.effects`."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import Hub, HubError, ToolError
from hubemu.journal import KEPT
from hubemu_firmware import tlv
from tests.support import META, act, action, refusal, request

LINKS = ("zigbee", "wifi", "thread")
HOME = {"devices": [{"name": via, "kind": "lock", "via": via} for via in LINKS]}
pytestmark = pytest.mark.hub(HOME, clock="frozen")


def in_order(wanted, texts):
    remaining = iter(texts)
    return all(any(part in text for text in remaining) for part in wanted)


@pytest.mark.parametrize(
    ("via", "way"),
    [
        ("zigbee", ["sent", "EZSP sendUnicast", "from-hub 0x0101 command 0x01"]),
        ("wifi", ["from-hub TimedRequest", "sent", "from-hub InvokeRequest"]),
        (
            "thread",
            ["from-hub TimedRequest", "sent", "Spinel IPv6 packet", "from-hub InvokeRequest"],
        ),
    ],
)
def test_one_action_is_followed_from_request_to_report(hub, via, way):
    effects = {each: hub.new_effect() for each in LINKS}
    for each, effect in effects.items():
        act(hub, hub.device(each), "lock.locked", False, effect)
    hub.settle()
    hub.advance(4000)
    entries = hub.trace.entries(effect=effects[via])
    steps = ["alyt.action", "admitted", *way, "carried out lock.locked = false"]
    steps += ["now lock.locked = false", "lock.locked = false, known"]
    assert in_order(steps, [each.text for each in entries]), str(hub.trace)
    assert {each.device for each in entries} == {via}
    assert [each.time for each in entries] == sorted(each.time for each in entries)
    assert 1.5 < entries[-1].time < 5


@pytest.mark.parametrize("via", ["wifi", "thread"])
def test_a_datagram_that_is_held_back_keeps_its_effect(hub_factory, via):
    hub = hub_factory({"devices": [{"name": "Lamp", "kind": "light", "via": via}]}, seed=1)
    lamp, levels = hub.device("Lamp"), range(1, 60)
    with hub.fault("packet-loss", lamp, share=0, reorder=0.3):
        for level in levels:
            act(hub, lamp, "light.brightness", level)
        hub.settle()
    credited = [[command.value for command in each.commands] for each in hub.effects]
    assert credited == [[level] for level in levels]


@pytest.mark.parametrize("via", LINKS)
def test_effects_tell_what_was_admitted_refused_and_carried_out(hub, via):
    door, first, lost = hub.device(via), hub.new_effect(), hub.new_effect()
    batch = [action(hub, door, "lock.locked", False, first), action(hub, door, "lock.open", True)]
    hub.call("alyt.multi_action", actions=batch)
    act(hub, door, "lock.locked", True)
    refusal(act, hub, door, "lock.locked", False, first)
    hub.settle()
    door.link.cut()
    act(hub, door, "lock.locked", False, lost)
    hub.settle()
    assert [(each.error, each.outcome, each.carried_out) for each in hub.effects] == [
        (None, "acknowledged", True),
        ("unsupported", None, False),
        (None, "acknowledged", True),
        ("effect_replayed", None, False),
        # A Matter lock is first told that a timed command is coming, so the command never left.
        (None, "unproven" if via == "zigbee" else "dropped", False),
    ]
    assert {each.device for each in hub.effects} == {via}
    assert [command for each in hub.effects for command in each.commands] == door.commands
    assert door.commands[0].effect == first["effectId"]


@pytest.mark.parametrize("via", LINKS)
def test_a_lan_command_behind_an_action_is_not_taken_for_its_effect(hub, via):
    door, firmware = hub.device(via), hub._world.esp32.firmware
    [key] = [each["key"] for kind, each in firmware.entities() if kind == "lock"][
        LINKS.index(via) :
    ][:1]
    act(hub, door, "lock.locked", False)
    firmware.entity_command("lock", {"key": key, "command": 1, "device_id": 0})
    hub.settle()
    assert [(each.value, each.effect) for each in door.commands] == [
        (False, hub.effects[0].id),
        (True, None),
    ]


def test_a_matter_write_and_a_command_with_no_body_count_as_carried_out(hub):
    target = {"deviceId": hub.device("wifi").id, "cluster": 3, "element": 0}
    for operation, value in (("write", 5), ("invoke", {0: 5}), ("invoke", {0: "wrong"})):
        payload = {"tlv": tlv.encode(value).hex(), **hub.new_effect()}
        hub.call("alyt.matter", operation=operation, **target, **payload)
        hub.settle()
    assert [each.carried_out for each in hub.effects] == [True, True, False]


def test_no_pin_and_no_key_is_shown(hub):
    pin = b"90417263"
    unlock = {"operation": "invoke", "deviceId": hub.device("thread").id, "cluster": 0x101}
    unlock |= {"element": 1, "timedMs": 1000, "tlv": tlv.encode({0: pin}).hex()}
    hub.call("alyt.matter", **unlock, **hub.new_effect())
    with suppress(ToolError):
        hub.call("alyt.action", write={"pin": pin.decode()}, password=hub.key, **hub.new_effect())
    hub.exchange(
        request("tools/call", name="alyt.matter", arguments=json.dumps(unlock), _meta=META)
    )
    hub.exchange(json.dumps(unlock).encode()[:-1])
    hub.settle()
    hub.reboot()
    hub.settle()
    everything = repr([hub.trace.entries(), hub.effects]) + str(hub.trace)
    assert "DoorLock.UnlockDoor" in everything
    for secret in (pin.decode(), pin.hex(), hub.key):
        assert secret not in everything


def test_the_oldest_entries_make_room(hub):
    for _ in range(KEPT + 5):
        hub.exchange(b"")
    entries = hub.trace.entries()
    assert (len(entries), hub.trace.dropped, hub.trace.cursor) == (KEPT, 5, KEPT + 5)
    assert hub.trace.entries(since=KEPT + 3) == hub.trace.entries(last=2) == entries[-2:]
    assert entries[0].number == 6


def test_filters(hub):
    hub.device("wifi").set("lock", locked=False)
    hub.device("zigbee").set("lock", locked=False)
    hub.settle()
    [entry] = hub.trace.entries(device="WiFi", layer="hub")
    assert entry.details == {
        "capability": "lock",
        "key": "locked",
        "value": False,
        "freshness": "known",
    }
    for mistake in ({"layer": "radio"}, {"device": "door"}, {"since": -1}, {"last": "3"}):
        with pytest.raises(HubError):
            hub.trace.entries(**mistake)


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["effectId", "deviceId", "actions", "write", "\x1b"]), inner
        )
    ),
    max_leaves=6,
)


@given(st.sampled_from(["alyt.action", "alyt.multi_action", "alyt.matter"]) | _JSON, _JSON)
def test_any_call_is_one_printable_line_and_plain_data(name, arguments):
    with Hub(HOME, clock="frozen") as hub:
        hub.exchange(request("tools/call", name=name, arguments=arguments, _meta=META))
        entries = hub.trace.entries()
        assert entries[0].layer == "mcp"
        assert all(str(each).isprintable() for each in entries)
        assert json.dumps([each.as_dict() for each in (*entries, *hub.effects)])
        assert not any(each.admitted for each in hub.effects)


_HISTORY = """
import json, sys
from hubemu import Hub
from tests.support import act

with Hub(seed=int(sys.argv[1]), clock="frozen") as hub:
    with hub.fault("packet-loss"), hub.fault("uart-noise"):
        for turn in range(20):
            act(hub, hub.device("Front door"), "lock.locked", turn % 2 == 1)
            act(hub, hub.device("Coffee maker"), "switch.power", turn % 2 == 0)
            act(hub, hub.device("Kitchen lamp"), "light.brightness", turn)
            hub.advance(7)
    hub.reboot()
    hub.advance(900)
    print(json.dumps([each.as_dict() for each in hub.trace.entries()]))
"""


def test_the_same_seed_gives_the_same_trace_in_another_process():
    def trace(seed, hash_seed):
        command = [sys.executable, "-c", _HISTORY, str(seed)]
        root, environment = Path(__file__).parents[2], {"PYTHONHASHSEED": hash_seed}
        return json.loads(subprocess.check_output(command, cwd=root, env=environment))

    first = trace(7, "1")
    assert len({each["layer"] for each in first}) == 9
    assert first == trace(7, "2") != trace(8, "1")


def test_a_failing_test_shows_the_seed_and_the_end_of_the_trace(pytester):
    pytester.makepyfile("""
        def test_it(hub_factory):
            hub = hub_factory(seed=1234)
            hub.device("Hall motion").set("sensor.motion", detected=True)
            hub.settle()
            assert False

        def test_a_closed_one(hub):
            hub.close()
            assert False
    """)
    result = pytester.runpytest_inprocess("-p", "no:asyncio")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(
        ["*Hub(seed=1234)*", "*Hall motion: sensor.motion.detected = true*"]
    )


@pytest.mark.parametrize("how", ["removed", "restored"])
def test_a_device_that_is_gone_keeps_its_name(hub, how):
    before = hub.snapshot()
    lamp = hub.add_device(name="Lamp", kind="light")
    act(hub, lamp, "light.power", True)
    hub.settle()
    entries = hub.trace.entries(device=lamp)
    hub.remove_device(lamp) if how == "removed" else hub.restore(before)
    for wanted in (lamp, "lamp", lamp.id):
        assert hub.trace.entries(device=wanted)[: len(entries)] == entries
    assert [each.device for each in hub.effects] == ["Lamp"]


def test_an_effect_is_given_in_any_of_its_forms(hub):
    identity = hub.new_effect()
    act(hub, hub.device("wifi"), "lock.locked", False, identity)
    [effect], entries = hub.effects, hub.trace.entries(effect=identity)
    assert entries
    for form in (effect, effect.id, effect.id.upper(), f"..{effect.id[-6:]}"):
        assert hub.trace.entries(effect=form) == entries


@pytest.mark.parametrize(
    ("name", "value"),
    [("effect", each) for each in ("", "..", 5, {})]
    + [("device", 5), ("layer", ""), ("since", None)],
)
def test_a_filter_that_means_nothing_is_refused(hub, name, value):
    with pytest.raises(HubError, match=name):
        hub.trace.entries(**{name: value})
