"""Which capabilities an endpoint gets, and what its values and commands mean."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.matter import model
from hubemu_firmware.capabilities import CAPABILITIES
from hubemu_firmware.tlv import Raw, Signed, Single
from tests.firmware.scripted_matter import (
    BRIDGED,
    LEVEL,
    ON_OFF,
    REACHABLE,
    Rig,
    attribute,
    battery,
    bridge,
    bridged_lamp,
    cluster,
    endpoint,
    event,
    lamp,
)
from tests.support import act, belief, events, fields, freshness, outcome, refusal

SWITCH, BOOLEAN, LOCK, COVER, THERMOSTAT, FAN, COLOR = 0x3B, 0x45, 0x101, 0x102, 0x201, 0x202, 0x300
PATHS = [path for each in CAPABILITIES for field in each.fields for path in field.matter]


def one(rig, device_type, cluster_id, values, features=0, accepted=None):
    server = cluster(values, features, accepted)
    return rig.pair(endpoint(1, [device_type], {cluster_id: server}))[0]


def sent(rig, device, name, value=None):
    act(rig, device, name, value)
    request = rig.send()
    return request.path[2], request.fields


def test_the_paths_exist_in_the_data_model():
    for path in PATHS:
        server = model.cluster(path.cluster)
        for element, value_type in path.attributes:
            encoded = server.attribute(element).type.to_tlv
            if type(value_type).__name__ in ("Signed", "Unsigned"):
                assert value_type.plain(encoded(1)) == 1
        for command in path.write.commands if path.write else ():
            assert server.command(command).timed == path.timed
        assert set(path.events) <= set(server.events)


def test_exactly_the_standard_types_are_understood(rig):
    thermometer = {0x402: cluster({0: Signed(0)})}
    job = rig.firmware.matter_pair("", {})
    rig.commissioned()
    rig.describe(*(endpoint(n, [n], thermometer) for n in range(1, 0x900)))
    devices = enumerate(rig.firmware.matter_job(job)["devices"], 1)
    understood = {number for number, device in devices if device["capabilities"]}
    assert understood == {each.id for each in model.device_types()}


@pytest.mark.parametrize(
    ("types", "capabilities"),
    [
        ([0x100], ["light"]),
        ([0x10A], ["switch"]),
        ([0x10A, 0x10B], ["light"]),
        ([0x2B], ["fan"]),
        ([0x73], []),
        ([0x13, 0xFFF10001], []),
        ([0xFFF10001, 0x100], ["light"]),
        ([], []),
    ],
)
def test_the_device_type_says_what_on_and_off_mean(rig, types, capabilities):
    [device] = rig.pair(endpoint(1, types, lamp()["clusters"]))
    assert (device.protocol, device.capabilities) == ("matter", capabilities)


@pytest.mark.parametrize(
    ("device_type", "cluster_id", "features", "values", "expected"),
    [
        (0x15, BOOLEAN, 0, {0: True}, {"sensor.contact.open": False}),
        (0x43, BOOLEAN, 0, {0: True}, {"sensor.leak.wet": True}),
        (0x44, BOOLEAN, 0, {0: True}, {}),
        (0x15, BOOLEAN, 0, {0: 0}, {"sensor.contact.open": None}),
        *((0x0A, LOCK, 0, {0: n}, {"lock.locked": n == 1}) for n in range(4)),
        (0x0A, LOCK, 0, {0: None}, {"lock.locked": None}),
        (0x0A, LOCK, 0, {0: 9}, {"lock.locked": None}),
        (0x0A, LOCK, 0, {0: True}, {"lock.locked": None}),
        (0x202, COVER, 5, {0x0E: 2500}, {"cover.position": 75}),
        (0x202, COVER, 5, {0x0E: 10_001}, {"cover.position": None}),
        (0x202, COVER, 1, {0x0E: 0, 0x0A: 5}, {"cover.moving": True}),
        (0x101, LEVEL, 0, {0: 254}, {"light.brightness": 100}),
        (0x101, LEVEL, 0, {0: 255}, {"light.brightness": None}),
        (0x22, LEVEL, 0, {0: 254}, {}),
        (0x302, 0x402, 0, {0: Signed(-325)}, {"sensor.temperature.value": -3.25}),
        (0x302, 0x402, 0, {0: 65211}, {"sensor.temperature.value": None}),
        (0x302, 0x402, 0, {0: Signed(-32768)}, {"sensor.temperature.value": None}),
        (0x106, 0x400, 0, {0: 2**60}, {"sensor.illuminance.lux": None}),
        (0x76, 0x5C, 3, {1: 0, 2: 1}, {"sensor.smoke.alarm": False, "sensor.co.alarm": True}),
        (0x2C, 0x40D, 1, {0: Single(450_000), 8: 1}, {"sensor.air_quality.co2": 450}),
        (0x2C, 0x40D, 1, {0: Single(450), 8: 3}, {"sensor.air_quality.co2": None}),
        (0x2C, 0x42A, 1, {0: Single(0.0125), 8: 3}, {"sensor.air_quality.pm25": 12.5}),
        (0x2C, 0x42A, 1, {0: Single(math.nan), 8: 4}, {"sensor.air_quality.pm25": None}),
        (0x2C, 0x42A, 2, {0x0A: 1}, {}),
        (0x510, 0x90, 2, {8: Signed(-1500)}, {"energy.power": -1.5}),
        (0x510, 0x90, 2, {0x0B: Signed(230_100)}, {"energy.voltage": 230.1}),
        (0x510, 0x91, 5, {1: {0: Signed(2_500_000)}}, {"energy.total": 2.5}),
        (0x510, 0x91, 5, {1: Signed(1)}, {"energy.total": None}),
        (0x2B, FAN, 0, {0: 5, 2: None, 3: 40}, {"fan.power": True, "fan.speed": 40}),
        (0x50F, THERMOSTAT, 1, {0x12: Signed(6000)}, {}),
    ],
)
def test_values(rig, device_type, cluster_id, features, values, expected):
    assert belief(rig, one(rig, device_type, cluster_id, values, features)) == expected


def test_a_bad_value_does_not_leave_the_one_before_it_known(rig):
    [light] = rig.pair(lamp(on=True))
    for bad in (attribute(1, ON_OFF, 0, Raw(b"\x15")), (1, ON_OFF, 0, 0x01, None, None, None)):
        rig.report(attribute(1, ON_OFF, 0, True), bad)
        assert freshness(rig, light) == {"unknown"}


scalars = st.none() | st.booleans() | st.integers(0, 2**64 - 1) | st.integers(0, 300) | st.text()
scalars |= st.integers(-(2**63), 2**63 - 1).map(Signed) | st.floats(width=32).map(Single)


@given(st.data())
def test_no_value_breaks_a_read_or_an_entity(data):
    rig, path = Rig(), data.draw(st.sampled_from(PATHS))
    anything = scalars | st.dictionaries(st.integers(0, 1), scalars)
    values = {element: data.draw(anything) for element, _ in path.attributes}
    device = one(rig, (*path.device_types, 0x0F)[0], path.cluster, values, path.features)
    rig.report(*(event(1, path.cluster, each, data.draw(anything)) for each in path.events))
    assert device.capabilities
    assert freshness(rig, device) <= {"known", "unknown"}
    for _, listing in rig.firmware.entities():
        rig.firmware.entity_state(listing["key"])


def test_brightness_stays_within_the_level_range(rig):
    light = one(rig, 0x101, LEVEL, {0: 1})
    levels = [sent(rig, light, "light.brightness", each)[1][0] for each in (0, 1, 100)]
    assert levels == [1, 3, 254]


@pytest.mark.parametrize(
    ("features", "accepted", "command", "elements"),
    [(0x0B, None, 0x43, (0x4000, 1)), (0x0B, [6, 7], 0x06, (0, 1)), (0x08, None, 0x07, (3, 4))],
)
def test_a_colour_goes_in_the_best_form_that_the_light_takes(
    rig, features, accepted, command, elements
):
    light = one(rig, 0x10D, COLOR, {0: 0, 1: 0, 3: 0, 4: 0}, features, accepted)
    rig.report(attribute(1, COLOR, 0x4001, {0x43: 3, 0x06: 0, 0x07: 1}[command]))
    for color in ({"h": 120, "s": 100}, {"h": 275, "s": 40}):
        element, told = sent(rig, light, "light.color", color)
        assert (element, told[3], told[4]) == (command, 1, 1)
        rig.report(*(attribute(1, COLOR, each, told[n]) for n, each in enumerate(elements)))
        assert belief(rig, light)["light.color"] == pytest.approx(color, abs=1)


def test_a_colour_is_read_from_the_form_that_is_current(rig):
    red = {3: round(0.64 * 65536), 4: round(0.33 * 65536)}
    light = one(rig, 0x10D, COLOR, {0: 127, 1: 254, 0x4000: 0x4000, 0x4001: 0, **red}, 0x0B)
    for mode, hue in ((0, 180), (1, 0), (3, 90)):
        rig.report(attribute(1, COLOR, 0x4001, mode))
        assert belief(rig, light)["light.color"] == {"h": hue, "s": 100}


def test_only_accepted_commands_are_offered(rig):
    blind = one(rig, 0x202, COVER, {0x0E: 0}, features=5, accepted=[0, 1])
    assert belief(rig, blind) == {"cover.position": 100}
    for name, value in (("cover.position", 5), ("cover.stop", None)):
        refused = refusal(act, rig, blind, name, value)
        assert refused.code == "unsupported"
        assert "takes cover.open, cover.close." in refused.details["message"]


def test_a_cover_without_positions_opens_and_closes_as_an_entity(rig):
    one(rig, 0x202, COVER, {0x0A: 0}, features=1)
    [(_, listing)] = rig.firmware.entities()
    for position, command in ((1.0, 0x00), (0.0, 0x01)):
        order = {"stop": False, "has_position": True, "position": position, "device_id": 0}
        rig.firmware.entity_command("cover", order | {"key": listing["key"]})
        assert rig.send().path == (1, COVER, command)


def test_a_fan_without_on_off_keeps_the_mode_it_runs_in(rig):
    fan = one(rig, 0x7A, FAN, {0: 1, 2: 30, 3: 30})
    assert [sent(rig, fan, "fan.power", on)[1] for on in (True, False, True)] == [1, 0, 3]
    assert (sent(rig, fan, "fan.speed", 20), rig.matter.pending) == ((2, 20), {})


@pytest.fixture
def switched_fan(rig):
    clusters = {FAN: cluster({0: 1, 2: 30, 3: 0}), ON_OFF: cluster({0: False}, accepted=[0, 1])}
    return rig.pair(endpoint(1, [0x2B], clusters))[0]


@pytest.mark.parametrize(("speed", "command"), [(40, 1), (0, 0)])
def test_a_speed_also_switches_a_fan_that_has_on_off(rig, switched_fan, speed, command):
    effect = rig.new_effect()
    act(rig, switched_fan, "fan.speed", speed, effect)
    first = rig.send()
    assert (first.path, first.fields) == ((1, FAN, 2), speed)
    assert outcome(rig, switched_fan, effect) == "sent"
    assert rig.send().path == (1, ON_OFF, command)
    assert (outcome(rig, switched_fan, effect), rig.matter.pending) == ("acknowledged", {})


@pytest.mark.parametrize(
    ("ends", "told"),
    [
        (["rejected"], "rejected"),
        (["dropped"], "dropped"),
        (["acknowledged", "dropped"], "unproven"),
    ],
)
def test_a_fan_is_switched_only_after_its_speed_was_taken(rig, switched_fan, ends, told):
    effect = rig.new_effect()
    act(rig, switched_fan, "fan.speed", 40, effect)
    for end in ends:
        rig.finish(outcome=end)
    assert (outcome(rig, switched_fan, effect), rig.matter.pending) == (told, {})


def test_a_speed_is_refused_whole_without_memory_for_the_switch(rig, switched_fan):
    command = rig.matter.command
    rig.matter.command = lambda *request: not rig.matter.pending and command(*request)
    assert refusal(act, rig, switched_fan, "fan.speed", 40).code == "busy"
    assert rig.matter.pending == {}


@pytest.mark.parametrize(("features", "element"), [(1, 0x12), (2, 0x11)])
def test_a_thermostat_with_one_setpoint_uses_it_in_any_mode(rig, features, element):
    thermostat = one(rig, 0x301, THERMOSTAT, {element: Signed(2150), 0x1C: 0}, features)
    assert belief(rig, thermostat) == {"thermostat.setpoint": 21.5, "thermostat.mode": "off"}
    assert sent(rig, thermostat, "thermostat.setpoint", 19) == (element, Signed(1900))


def test_a_setpoint_follows_the_mode_just_set_unless_that_was_rejected(rig):
    values = {0x11: Signed(2600), 0x12: Signed(2000), 0x1C: 4}
    thermostat = one(rig, 0x301, THERMOSTAT, values, features=3)
    act(rig, thermostat, "thermostat.mode", "cool")
    rig.finish(outcome="rejected", error="no")
    assert sent(rig, thermostat, "thermostat.setpoint", 19)[0] == 0x12
    sent(rig, thermostat, "thermostat.mode", "cool")
    assert sent(rig, thermostat, "thermostat.setpoint", 19)[0] == 0x11


@pytest.mark.parametrize(
    ("features", "sequence", "gestures"),
    [
        (0x02, [1], ["single"]),
        (0x06, [1, 3], ["single"]),
        (0x0E, [1, 2, 4], ["hold", "long"]),
        (0x1E, [1, 3, 1, 5, 3, 6], ["double"]),
    ],
)
def test_each_sort_of_switch_gives_a_press_once(rig, features, sequence, gestures):
    one(rig, 0x0F, SWITCH, {1: 0}, features)
    seen, cursor = [], 0
    for each in sequence:
        rig.report(event(1, SWITCH, each, {0: 1, 1: 2}))
        news, cursor = events(rig, cursor)
        seen += [change["value"] for change in news]
    assert seen == gestures


def test_a_latching_switch_is_no_button(rig):
    assert one(rig, 0x0F, SWITCH, {1: 0}, features=0x01).capabilities == []


@pytest.mark.parametrize(
    ("others", "level"),
    [
        ([endpoint(0, [0x16], battery(10))], 10),
        ([endpoint(0, [0x16], battery(10)), endpoint(2, [0x11], battery(20), parent=1)], 20),
        ([endpoint(2, [0x11], battery(20))], 20),
        ([endpoint(2, [0x11], battery(20)), endpoint(3, [0x11], battery(30))], None),
        ([endpoint(2, [0x15], battery(20))], None),
    ],
)
def test_the_battery_is_the_nearest_that_can_only_be_its_own(rig, others, level):
    assert belief(rig, rig.pair(lamp(), *others)[0]).get("battery.level") == level


def test_a_bridged_device_has_its_own_battery_and_never_the_bridges(rig):
    holder = endpoint(3, [0x13, 0x11], battery(40) | {BRIDGED: cluster({REACHABLE: True})}, 1)
    parts = bridge(bridged_lamp(2), holder, lamp(4) | {"parent": 3})
    _, mains, _, part = rig.pair(endpoint(0, [0x16], battery(10)), *parts)
    assert (mains.capabilities, belief(rig, part)["battery.level"]) == (["light"], 40)
    rig.report(attribute(3, BRIDGED, REACHABLE, False))
    assert (freshness(rig, mains), freshness(rig, part)) == ({"known"}, {"stale"})


def test_parents_that_form_a_loop_do_no_harm(rig):
    devices = rig.pair(lamp(1) | {"parent": 2}, lamp(2) | {"parent": 1})
    assert [each.capabilities for each in devices] == [["light"], ["light"]]


def test_what_a_bridge_tells_of_an_unreachable_device_is_stale(rig):
    _, light = rig.pair(*bridge(bridged_lamp(2, reachable=False)))
    rig.advance(5)
    rig.report(attribute(2, ON_OFF, 0, False))
    row = fields(rig, light)["light.power"]
    assert (row["value"], row["freshness"], row["ageMs"]) == (False, "stale", 5000)
    rig.report(attribute(2, BRIDGED, REACHABLE, True))
    assert freshness(rig, light) == {"known"}


def test_a_refresh_without_a_subscription_is_fresh_for_two_intervals(rig):
    [light] = rig.pair(lamp())
    rig.firmware.matter_lapsed(rig.node)
    for _ in range(3):
        assert fields(rig, light, refresh=True)["light.power"]["freshness"] == "stale"
    assert len(rig.matter.pending) == 1
    rig.finish(attribute(1, ON_OFF, 0, True))
    rig.advance(240)
    assert freshness(rig, light) == {"known"}
    rig.advance(1)
    assert freshness(rig, light) == {"stale"}
    fields(rig, light, refresh=True)
    rig.finish(attribute(1, ON_OFF, 0, True))
    rig.describe(lamp())
    rig.advance(1000)
    assert freshness(rig, light) == {"known"}


def test_a_delayed_answer_to_a_refresh_does_not_undo_a_report(rig):
    [light] = rig.pair(lamp())
    fields(rig, light, refresh=True)
    rig.report(attribute(1, ON_OFF, 0, True))
    rig.finish(attribute(1, ON_OFF, 0, False))
    assert belief(rig, light) == {"light.power": True}
