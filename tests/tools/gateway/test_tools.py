"""The gateway's own tools, on the hub's real data."""

import json
from contextlib import closing

import pytest

from hubemu import ToolError
from hubemu.mcp_client import tool_body
from tests.support import big_home, refusal
from tests.tools.gateway.rig import WET, Rig, power


def occupancy(rig):
    return {
        each["room_name"]: each["occupancy"] for each in rig.call("get_room_occupancy")["rooms"]
    }


def test_a_room_is_empty_only_on_a_fresh_reading(rig):
    assert occupancy(rig) == {"Kitchen": "unknown", "Hall": "empty", "Bedroom": "unknown"}
    rig.set("Motion", "sensor.motion", detected=True)
    assert occupancy(rig)["Hall"] == "occupied"
    rig.set("Motion", "sensor.motion", detected=False)
    with rig.hub.fault("offline", device=rig.hub.device("Motion")):
        rig.run(3 * 3600)
        assert occupancy(rig)["Hall"] == "unknown"
    rig.run(1)
    assert occupancy(rig)["Hall"] == "empty"
    with rig.hub.fault("power-cut"):
        rig.gateway.engine.tick()
        assert occupancy(rig)["Hall"] == "unknown"
        assert "No reading is known" in rig.call("get_sensors")["warning"]


def test_sensors_light_and_time(rig):
    rig.set("Motion", "sensor.illuminance", lux=100)
    light = rig.call("get_light_level", entity_id="motion")
    assert (round(light["value"]), light["unit"], light["freshness"]) == (100, "lx", "known")
    (leak,) = rig.call("get_sensors", room_name="kitchen", sensor_type="leak")["sensors"]
    assert (leak["name"], leak["readings"][0]["value"]) == ("Leak", False)
    assert len(rig.call("get_sensors", room_name=None, sensor_type="")["sensors"]) > 8
    assert rig.call("get_local_datetime")["datetime"] == "2027-03-01T12:00:00+01:00"
    rooms = rig.call("get_rooms")
    assert {each["name"] for each in rooms["devices_in_no_room"]} == {"Switch", "Door"}


def test_a_large_home_is_seen_whole(hub_factory, tmp_path):
    with closing(Rig(hub_factory(big_home(60), clock="frozen"), tmp_path)) as rig:
        assert sum(len(room["devices"]) for room in rig.call("get_rooms")["rooms"]) == 60
        leaks = rig.call("get_sensors", sensor_type="leak")["sensors"]
        assert [each["readings"][0]["freshness"] for each in leaks] == ["known"] * 4


def test_the_inventory_is_followed(rig):
    rig.add(power("Plug", False), when=WET)
    with rig.hub.fault("rehomed"):
        rig.run(3)
        assert rig.call("get_rooms")["rooms"] == []
        assert "Unknown device 'Leak'" in rig.call("list_rules")["rules"][0]["problem"]
    rig.run(3)
    assert "problem" not in rig.call("list_rules")["rules"][0]


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("get_sensors", {"room_name": "Kichen"}, "Did you mean 'Kitchen'"),
        ("get_sensors", {"sensor_type": "camera"}, "must be one of temperature"),
        ("get_light_level", {"entity_id": "Lamp"}, "does not measure light"),
        ("get_light_level", {"entity_id": "Moton"}, "Did you mean 'Motion'"),
        ("get_rule_bundle", {"rule_id": 9}, "No such rule"),
        ("get_rooms", {"bundle": {}}, "takes nothing"),
        ("trigger_rule", {}, "rule_id is missing"),
        ("get_event_logs", {"limit": 0}, "1 to 200"),
        ("import_rule_bundle", {"bundle": 5}, "bundle must be"),
        (
            "submit_user_response",
            {"execution_id": 1, "step_id": 1, "action": "yes"},
            "No such prompt",
        ),
    ],
)
def test_mistakes_are_named(rig, tool, arguments, words):
    with pytest.raises(ToolError, match=words):
        rig.call(tool, **arguments)


def test_a_rule_is_previewed_stored_exported_and_switched_off(rig):
    bundle = {"name": "Leak", "triggers": [WET], "steps": [power("Plug", False), {"wait": "2m"}]}
    assert rig.call("import_rule_bundle", bundle=bundle)["committed"] is False
    assert rig.call("list_rules")["rules"] == []
    rule_id = rig.call("import_rule_bundle", bundle=bundle, mode="commit")["rule_id"]
    steps = rig.call("get_rule_pipeline", rule_id=rule_id)["steps"]
    assert steps[1] == {"step_id": 2, "type": "wait", "wait": 120}
    exported = rig.call("get_rule_bundle", rule_id=rule_id)["bundle"] | {"enabled": False}
    again = rig.call("import_rule_bundle", bundle=exported, mode="commit")
    assert (again["replaces"], again["bundle"]) == (rule_id, exported)
    assert rig.call("get_rules")["rules"] == []
    assert rig.call("get_rules", enabled_only="false")["rules"][0]["revision"] == 2
    assert refusal(rig.call, "trigger_rule", rule_id=rule_id).code == "rule_disabled"
    rig.set("Leak", "sensor.leak", wet=True)
    assert rig.runs() == []


def test_signals_are_filtered(rig):
    steps = [
        {"signal": "a"},
        {"signal": "b", "severity": "warning", "room": "Hall"},
        {"prompt": "c"},
    ]
    rig.trigger(rig.add(*steps))

    def feed(**wanted):
        return "".join(
            each["message"] for each in rig.call("get_signals_feed", **wanted)["signals"]
        )

    assert [feed(), feed(limit=1), feed(source="rule")] == ["cba", "c", "ba"]
    assert feed(severity_min="warning") == feed(room_name="hall") == "b"


@pytest.mark.parametrize(
    ("tool", "member", "right", "wrong"),
    [
        ("get_signals_feed", "room_name", "Kitchen", "Kichen"),
        ("get_workflow_executions", "rule_name", "Night light", "Nightlight"),
        ("get_event_logs", "rule_name", "Night light", "Nightlight"),
    ],
)
def test_a_misspelt_filter_is_not_answered_with_all_quiet(rig, tool, member, right, wrong):
    rig.add({"wait": 1}, name="Night light")
    rig.call(tool, **{member: right})
    assert f"Did you mean '{right}'" in refusal(rig.call, tool, **{member: wrong}).message


def test_a_sensor_that_left_and_came_back_must_report_again(rig):
    def without_events(line, exchange):
        reply = json.loads(exchange(line))
        if b"alyt.events" in line:
            text = json.dumps(tool_body(reply["result"]) | {"events": []})
            reply["result"] = {"content": [{"type": "text", "text": text}]}
        return json.dumps(reply).encode()

    rig.through = without_events
    with rig.hub.fault("rehomed"):
        rig.run(3)
    rig.run(3)
    assert occupancy(rig)["Hall"] == "unknown"
