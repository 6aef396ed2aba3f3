import pytest

from tests.firmware.zigbee_home import ZIGBEE_HOME
from tests.support import (
    EVERY_KIND,
    OTHER_HOME,
    act,
    action,
    belief,
    events,
    fields,
    outcome,
    refusal,
    write,
)

pytestmark = pytest.mark.hub(ZIGBEE_HOME, clock="frozen")
WRAP_S = 2**32 / 1000


@pytest.fixture
def lamp(hub):
    return hub.device("Kitchen lamp")


def dated(effect, counter):
    epoch, _, random = effect["effectId"].split(":")
    return {"epoch": epoch, "effectId": f"{epoch}:{counter % 2**32:08x}:{random}"}


def test_admission_changes_neither_the_lamp_nor_the_belief(hub, lamp):
    effect = hub.new_effect()
    _, cursor = events(hub)
    assert act(hub, lamp, "light.power", True, effect) == {
        "effectId": effect["effectId"],
        "status": "admitted",
        "physicalCompletion": False,
        "epoch": effect["epoch"],
        "nowMonotonicMs": 0,
    }
    assert lamp.state["light"]["power"] is belief(hub, lamp)["light.power"] is False
    assert events(hub, cursor)[0] == []
    hub.settle()
    assert lamp.state["light"]["power"] is belief(hub, lamp)["light.power"] is True


def test_a_replay_is_refused_and_tells_the_outcome_so_far(hub, lamp):
    effect = hub.new_effect()
    act(hub, lamp, "light.power", True, effect)
    assert outcome(hub, lamp, effect) == "queued"
    hub.advance(0.001)
    assert outcome(hub, lamp, effect) == "sent"
    hub.settle()
    assert outcome(hub, lamp, effect) == "acknowledged"
    assert len(lamp.commands) == 1


def test_an_id_lives_30_seconds_and_a_replay_does_not_renew_it(hub, lamp):
    used, unused, late = hub.new_effect(), hub.new_effect(), hub.new_effect()
    act(hub, lamp, "light.power", True, used)
    hub.advance(30)
    assert outcome(hub, lamp, used) == "acknowledged"
    act(hub, lamp, "light.power", False, unused)
    hub.advance(0.001)
    for effect in (used, unused, late):
        assert refusal(act, hub, lamp, "light.power", True, effect).code == "effect_expired"


def test_an_id_from_the_future_is_refused(hub, lamp):
    effect = dated(hub.new_effect(), 1)
    assert refusal(act, hub, lamp, "light.power", True, effect).code == "effect_expired"


@pytest.mark.hub(boot_ms=2**32 - 5000)
def test_an_id_lives_across_the_counters_wrap(hub, lamp):
    first, second = hub.new_effect(), hub.new_effect()
    hub.advance(20)
    assert act(hub, lamp, "light.power", True, first)["nowMonotonicMs"] == 15_000
    hub.advance(9)
    assert outcome(hub, lamp, first) == "acknowledged"
    hub.advance(2)
    assert refusal(act, hub, lamp, "light.power", True, second).code == "effect_expired"


@pytest.mark.parametrize("wraps", [1, 2])
@pytest.mark.parametrize("made_after", [0, 100])
def test_an_old_id_does_not_come_back_to_life(hub, lamp, wraps, made_after):
    hub.advance(made_after)
    effect = hub.new_effect()
    act(hub, lamp, "light.power", True, effect)
    hub.advance(1)
    hub.jump(wraps * WRAP_S)
    assert refusal(act, hub, lamp, "light.power", True, effect).code == "wrong_epoch"


def test_an_id_made_just_before_the_epoch_rolls_over_keeps_its_life(hub, lamp):
    hub.jump(WRAP_S - 5)
    used, unused = hub.new_effect(), hub.new_effect()
    act(hub, lamp, "light.power", True, used)
    hub.advance(10)
    assert hub.new_effect()["epoch"] != used["epoch"]
    assert outcome(hub, lamp, used) == "acknowledged"
    assert act(hub, lamp, "light.power", False, unused)["status"] == "admitted"


@pytest.mark.hub(ledger_size=1)
def test_an_id_dated_before_boot_runs_only_once(hub, lamp):
    effect = dated(hub.new_effect(), -1000)
    act(hub, lamp, "light.power", True, effect)
    hub.advance(60)
    act(hub, lamp, "light.power", False)
    hub.jump(WRAP_S - 60.5)
    assert refusal(act, hub, lamp, "light.power", True, effect).code == "wrong_epoch"


def test_nothing_is_sent_once_its_id_is_called_expired(hub, lamp):
    hub.uart.cut()
    hub.reboot()
    effect = hub.new_effect()
    hub.advance(20)
    act(hub, lamp, "light.power", True, effect)
    hub.advance(11)
    assert refusal(act, hub, lamp, "light.power", True, effect).code == "effect_expired"
    hub.uart.mend()
    act(hub, lamp, "light.brightness", 5)
    hub.settle()
    assert [each.key for each in lamp.commands] == ["brightness"]


def test_a_setpoint_goes_to_the_mode_that_was_set_just_before(hub):
    thermostat, written = hub.device("Thermostat"), []
    thermostat.link.trace = lambda way, data: way == "from-hub" and written.append(data[3])
    for mode in ("cool", "heat"):
        act(hub, thermostat, "thermostat.mode", mode)
        act(hub, thermostat, "thermostat.setpoint", 24)
        hub.settle()
    assert written == [0x1C, 0x11, 0x1C, 0x12]


def test_a_setpoint_does_not_go_to_a_mode_that_was_never_taken(hub):
    thermostat, written = hub.device("Thermostat"), []
    with hub.fault("packet-loss", thermostat, share=1):
        act(hub, thermostat, "thermostat.mode", "cool")
        hub.settle()
    thermostat.link.trace = lambda way, data: way == "from-hub" and written.append(data[3])
    act(hub, thermostat, "thermostat.setpoint", 24)
    hub.settle()
    assert written == [0x12]


def test_a_backdated_id_does_not_cut_short_one_from_before_the_rollover(hub, lamp):
    hub.jump(2**32 / 1000 - 5)
    old = hub.new_effect()
    hub.advance(10)
    epoch = hub.new_effect()["epoch"]
    assert epoch != old["epoch"]
    backdated = {"epoch": epoch, "effectId": epoch + old["effectId"][len(epoch) :]}
    for effect in (backdated, old):
        assert act(hub, lamp, "light.power", True, effect)["status"] == "admitted"


def test_a_reboot_ends_the_epoch(hub, lamp):
    old = hub.new_effect()
    hub.reboot()
    new = hub.new_effect()
    for effect in (old, old | {"epoch": new["epoch"]}, new | {"epoch": old["epoch"]}):
        assert refusal(act, hub, lamp, "light.power", True, effect).code == "wrong_epoch"
    act(hub, lamp, "light.power", True, new)
    hub.settle()
    assert len(lamp.commands) == 1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:-1],
        lambda text: text[:-1] + "F",
        lambda text: text[:17] + "+0000000" + text[25:],
        lambda text: text[:20] + "_" + text[21:],
        lambda text: "",
    ],
)
def test_only_one_spelling_of_an_id_is_accepted(hub, lamp, spoil):
    effect = hub.new_effect()
    effect["effectId"] = spoil(effect["effectId"])
    assert refusal(act, hub, lamp, "light.power", True, effect).code == "invalid_argument"


def test_a_full_ledger_is_busy_and_forgets_no_live_id(hub, lamp):
    baseline = hub.call("alyt.memory")["psram"]["free"]
    effects = [hub.new_effect() for _ in range(1025)]
    for number, effect in enumerate(effects[:-1]):
        act(hub, lamp, "light.brightness", 1 + number % 100, effect)
    assert refusal(act, hub, lamp, "light.power", True, effects[-1]).code == "busy"
    assert hub.call("alyt.memory")["psram"]["free"] < baseline - 100_000
    hub.settle()
    assert outcome(hub, lamp, effects[0]) == "acknowledged"
    assert [each.value for each in lamp.commands] == [1 + n % 100 for n in range(1024)]
    hub.advance(30)
    assert hub.call("alyt.memory")["psram"]["free"] == baseline
    assert act(hub, lamp, "light.power", True)["status"] == "admitted"


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"deviceId": OTHER_HOME}, "unknown_device"),
        ({"write": write("lock.locked", True)}, "unsupported"),
        ({"write": write("light.on", True)}, "unsupported"),
        ({"write": write("light.white", True)}, "unsupported"),
        ({"write": write("light.power", 1)}, "invalid_argument"),
        ({"write": write("light.power", "true")}, "invalid_argument"),
        ({"write": write("light.power")}, "invalid_argument"),
        ({"write": write("light.power") | {"command": "set"}}, "invalid_argument"),
        ({"write": write("light.brightness", True)}, "invalid_argument"),
        ({"write": write("light.brightness", 101)}, "invalid_argument"),
        ({"write": write("light.brightness", 1.5)}, "invalid_argument"),
        ({"write": write("light.color", {"h": 361, "s": 0})}, "invalid_argument"),
        ({"write": write("light.color", {"h": 1})}, "invalid_argument"),
        ({"extra": 1}, "invalid_argument"),
    ],
)
def test_a_refused_action_does_nothing_and_leaves_its_id_unused(hub, lamp, changes, code):
    good = action(hub, lamp, "light.brightness", 40.0)
    free = hub.call("alyt.memory")["psram"]["free"]
    refused = refusal(hub.call, "alyt.action", **good | changes)
    assert (refused.code, refused.details["epoch"]) == (code, good["epoch"])
    assert hub.call("alyt.memory")["psram"]["free"] == free
    hub.call("alyt.action", **good)
    hub.settle()
    assert [each[:3] for each in lamp.commands] == [("light", "brightness", 40)]


@pytest.mark.hub(EVERY_KIND)
def test_each_of_several_actions_stands_alone(hub):
    light, fan = hub.device("light"), hub.device("fan")
    first = action(hub, light, "light.power", True)
    actions = [first, first, "nonsense", action(hub, fan, "fan.speed", 101)]
    actions.append(action(hub, fan, "fan.speed", 70))
    results = hub.call("alyt.multi_action", actions=actions)["results"]
    assert [(each["status"], each.get("error")) for each in results] == [
        ("admitted", None),
        ("refused", "effect_replayed"),
        ("refused", "invalid_argument"),
        ("refused", "invalid_argument"),
        ("admitted", None),
    ]
    assert results[3]["effectId"] == actions[3]["effectId"]
    hub.settle()
    assert (len(light.commands), len(fan.commands)) == (1, 1)
    for count in (0, 9):
        actions = [action(hub, light, "light.power", False) for _ in range(count)]
        assert refusal(hub.call, "alyt.multi_action", actions=actions).code == "invalid_argument"


@pytest.mark.parametrize("differs", ["tenant", "property"])
def test_a_device_of_another_home_is_hidden_and_cannot_be_operated(hub_factory, differs):
    devices = [{"name": "Ours", "kind": "light"}, {"name": "Theirs", "kind": "light"}]
    devices[1][differs] = OTHER_HOME
    hub = hub_factory({"devices": devices})
    theirs = hub.device("Theirs")
    theirs.set("light", power=True)
    assert refusal(act, hub, theirs, "light.power", False).code == "wrong_home"
    hub.settle()
    assert refusal(fields, hub, theirs).code == "unknown_device"
    assert [each["name"] for each in hub.call("alyt.enumerate")["devices"]] == ["Ours"]
    assert {each["deviceId"] for each in events(hub)[0]} == {hub.device("Ours").id}
    assert theirs.commands == []


def test_the_home_is_checked_again_just_before_dispatch(hub, lamp):
    effect = hub.new_effect()
    act(hub, lamp, "light.power", True, effect)
    hub._world.esp32.firmware.inventory.bind(OTHER_HOME, OTHER_HOME)
    hub.settle()
    assert lamp.commands == []
    assert outcome(hub, lamp, effect) == "dropped"
