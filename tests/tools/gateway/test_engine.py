"""When rules fire, and what they do to the house through faults and restarts."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import HubError
from hubemu_tools.gateway.gateway import DATABASE
from hubemu_tools.gateway.rules.schedule import next_due
from hubemu_tools.gateway.storage.records import Event, Run
from hubemu_tools.gateway.storage.store import Store
from hubemu_tools.lan_client import OutcomeUnknown
from tests.support import refusal
from tests.tools.gateway.rig import UNLOCK, WET, power

NOTE = {"signal": "Ran"}
COLD = {"device": "Climate", "field": "sensor.temperature.value", "below": 18}


class Killed(BaseException):
    """Nothing handles it, so only what is on disk remains."""


def test_a_change_fires_once_whatever_happens_in_between(rig):
    rig.add(power("Plug", False), NOTE, when=WET)
    rig.set("Leak", "sensor.leak", wet=True)
    assert rig.call("get_signals_feed")["signals"][0]["room_name"] == "Kitchen"
    rig.hub.reboot()
    rig.run(1)
    with rig.hub.fault("offline", device=rig.hub.device("Leak")):
        rig.run(3 * 3600)
    rig.run(1)
    rig.restart()
    rig.add(power("Plug", False), NOTE, when=WET, description="Edited")
    assert rig.commands("Plug") == 1
    rig.set("Leak", "sensor.leak", wet=False)
    rig.close()
    rig.hub.device("Leak").set("sensor.leak", wet=True)
    rig.restart(down_for=3600)
    rig.run()
    assert (rig.commands("Plug"), rig.statuses()) == (2, ["completed"] * 2)


def test_a_first_reading_fires_only_an_alarm_unless_the_rule_says(rig):
    rig.set("Leak", "sensor.leak", wet=True)
    rig.set("Climate", "sensor.temperature", value=10)
    rig.add(NOTE, name="wet", when=WET)
    rig.add(NOTE, name="wet, changes only", when=WET | {"if_already": False})
    rig.add(NOTE, name="cold", when=COLD)
    rig.add(NOTE, name="cold already", when=COLD | {"if_already": True})
    rig.set("Climate", "sensor.temperature", value=9)
    assert [run["rule_name"] for run in rig.runs()] == ["wet", "cold already"]


def test_each_press_fires_and_an_old_one_does_not(rig):
    rig.add(NOTE, when={"device": "Button", "field": "button.gesture", "is": "single"})
    for gesture in ("single", "double", "single", "single"):
        rig.set("Button", "button", gesture=gesture)
    rig.restart()
    rig.run()
    rig.hub.reboot()
    rig.run(1)
    assert len(rig.runs()) == 3


def test_a_trigger_that_must_last(rig):
    rig.add(NOTE, when=WET | {"for": "1m"})
    for wet in (True, False, True):
        rig.set("Leak", "sensor.leak", wet=wet)
        rig.run(59)
    rig.restart()
    rig.run()
    assert rig.runs() == []
    rig.run(1)
    rig.run(100)
    assert rig.statuses() == ["completed"]


def test_conditions_pass_only_on_known_readings(rig):
    rule_id = rig.add(NOTE, conditions=[COLD, {"room": "Hall", "is": "empty"}])
    assert "value is 21" in refusal(rig.trigger, rule_id).message
    rig.set("Climate", "sensor.temperature", value=10)
    rig.trigger(rule_id)
    for name, words in (("Climate", "no fresh"), ("Motion", "Hall is unknown")):
        with rig.hub.fault("offline", device=rig.hub.device(name)):
            rig.run(3 * 3600)
            assert words in refusal(rig.trigger, rule_id).message
    assert (len(rig.runs()), len(rig.messages("skipped"))) == (1, 3)


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ({"between": ["12:00", "12:01"]}, True),
        ({"between": ["11:00", "12:00"]}, False),
        ({"between": ["22:00", "12:01"]}, True),
        ({"between": ["22:00", "6:00"]}, False),
        ({"days": ["Mon"]}, True),
        ({"days": "sunday"}, False),
    ],
)
def test_checks_at_noon_on_a_monday(rig, condition, holds):
    rig.trigger(rig.add({"check": condition}, NOTE))
    assert (rig.statuses(), rig.messages()) == (
        (["completed"], ["Ran"]) if holds else (["stopped"], [])
    )


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2027-03-27T03:00+01:00", ["2027-03-28T03:30+02:00", "2027-03-29T02:30+02:00"]),
        ("2027-10-30T03:00+02:00", ["2027-10-31T02:30+02:00", "2027-11-01T02:30+01:00"]),
    ],
)
def test_summer_time_neither_skips_nor_doubles(start, expected):
    moment = datetime.fromisoformat(start).timestamp()
    for text in expected:
        moment = next_due({"at": "02:30"}, moment, ZoneInfo("Europe/Rome"))
        assert moment == datetime.fromisoformat(text).timestamp()


@given(
    st.sampled_from(["America/Santiago", "Australia/Lord_Howe", "America/Nuuk", "Asia/Kolkata"]),
    st.times(),
    st.integers(1_700_000_000, 2_000_000_000),
)
def test_a_daily_time_comes_once_a_day(zone, time, start):
    trigger = {"at": f"{time:%H:%M}"}
    first = next_due(trigger, start, ZoneInfo(zone))
    assert 0 < first - start <= 25 * 3600
    assert 23 * 3600 <= next_due(trigger, first, ZoneInfo(zone)) - first <= 25 * 3600


def test_a_time_fires_once_and_a_missed_one_is_only_logged(rig):
    rig.add(NOTE, when={"at": "12:01", "days": ["mon", "tue"]})
    rig.run(59)
    assert rig.runs() == []
    rig.restart(down_for=30)
    rig.run()
    rig.now -= 60  # The computer's clock is corrected.
    rig.run()
    rig.run(60)
    rig.restart(down_for=2 * 86400)
    rig.run()
    assert (len(rig.runs()), len(rig.messages("missed"))) == (1, 1)


def test_an_interval(rig):
    rig.add(NOTE, when={"every": "10s"})
    for _ in range(7):
        rig.run(5)
    assert len(rig.runs()) == 3


@pytest.mark.parametrize(
    ("mode", "statuses"), [("single", ["completed"]), ("restart", ["cancelled", "waiting"])]
)
def test_a_second_firing_during_a_wait(rig, mode, statuses):
    rig.add({"wait": 60}, NOTE, when=WET, mode=mode)
    for wet in (True, False, True):
        rig.set("Leak", "sensor.leak", wet=wet)
        rig.run(20)
    assert rig.statuses() == statuses


def test_prompts_are_answered_once_or_time_out_across_a_restart(rig):
    rule_id = rig.add({"prompt": "Well?", "continue_on": ["no", "timeout"], "timeout": 60}, NOTE)
    prompt = {"execution_id": rig.trigger(rule_id), "step_id": 1}
    rig.restart()
    assert rig.call("get_signals_feed")["signals"][0].items() >= (prompt | {"open": True}).items()
    assert (
        "yes, no" in refusal(rig.call, "submit_user_response", **prompt, action="timeout").message
    )
    rig.call("submit_user_response", **prompt, action="Yes")
    assert refusal(rig.call, "submit_user_response", **prompt, action="no").code == "not_prompting"
    rig.trigger(rule_id)
    rig.restart(down_for=60)
    rig.run()
    assert (rig.statuses(), rig.messages()) == (["stopped", "completed"], ["Well?", "Well?", "Ran"])


def test_a_run_that_wakes_late_locks_but_does_not_unlock(rig):
    rig.trigger(rig.add({"wait": 10}, UNLOCK, UNLOCK | {"value": True}))
    rig.restart(down_for=3600)
    rig.run()
    assert [step["status"] for step in rig.runs()[0]["steps"]] == ["waited", "failed", "admitted"]
    assert rig.commands("Door") == 1


@pytest.mark.parametrize("mishap", [Killed(), OutcomeUnknown("lost")], ids=["killed", "lost"])
@pytest.mark.parametrize("arrives", [False, True])
def test_an_uncertain_effect_is_never_sent_again(rig, mishap, arrives):
    sent = []

    def through(line, exchange):
        if b"alyt.action" not in line:
            return exchange(line)
        sent.append(json.loads(line)["params"]["arguments"]["effectId"])
        if arrives:
            exchange(line)
        raise mishap

    rule_id = rig.add(power("Plug", True), NOTE)
    rig.through = through
    try:
        rig.trigger(rule_id)
    except Killed:
        rig.restart()
    rig.run(1)
    rig.restart()
    rig.run(60)
    (run,) = rig.runs()
    assert (run["status"], [run["steps"][0]["effect_id"]]) == ("uncertain", sent)
    assert rig.commands("Plug") == arrives
    assert "is not repeated" in rig.messages()[0]
    assert rig.messages()[1:] == ["Ran"]


@pytest.mark.parametrize("fault", ["power-cut", "heap-pressure"])
@pytest.mark.parametrize(("seconds", "status"), [(5, "completed"), (31, "failed")])
def test_what_surely_did_not_run_is_tried_for_a_while(rig, fault, seconds, status):
    rule_id = rig.add(power("Lamp", True, "light"))
    with rig.hub.fault(fault):
        rig.trigger(rule_id)
        rig.run(seconds)
    rig.run(1)
    rig.run(1)
    assert (rig.statuses(), rig.commands("Lamp")) == ([status], status == "completed")


def test_a_long_outage_is_signalled_once(rig):
    with rig.hub.fault("power-cut"):
        for _ in range(4):
            rig.run(40)
    rig.run(1)
    assert [text.split(".")[0] for text in rig.messages()] == [
        "Rules cannot see the home",
        "The hub answers again",
    ]


@pytest.mark.parametrize("pause", [0, 100])
def test_rules_that_set_each_other_off_stop(rig, pause):
    for value in (True, False):
        when = {"device": "Switch", "field": "switch.power", "is": value}
        rig.add({"wait": pause}, power("Switch", not value), name=str(value), when=when)
    rig.set("Switch", "switch", power=True)
    for _ in range(15):
        rig.run(pause)
    assert rig.commands("Switch") == 8
    assert "set each other off" in rig.messages()[0]


def test_a_rule_that_people_keep_setting_off_is_no_loop_but_has_a_rate(rig):
    rig.add(power("Switch", False), when={"device": "Switch", "field": "switch.power", "is": True})
    for _ in range(63):
        rig.set("Switch", "switch", power=True)
    assert (rig.commands("Switch"), len(rig.messages())) == (60, 1)


def test_logs_are_bounded_and_keep_active_runs(tmp_path):
    same = {"rule_id": 1, "rule_name": "r", "cause": "", "room_name": None, "steps": [], "depth": 0}
    with closing(Store(tmp_path / "db", kept_rows=3)) as store, store.transaction():
        for status in ("waiting", *["completed"] * 9):
            store.save(Run(**same, may_unlock=False, started_at=0, wake_at=0, status=status))
            store.save(Event(time=0, rule_name="r", status=status, message=""))
        assert [run.id for run in store.newest(Run)] == [10, 9, 8, 1]
        assert [event.id for event in store.newest(Event)] == [10, 9, 8]


def test_nothing_is_sent_once_the_database_fails(rig):
    rig.add(power("Plug", False), when=WET)
    rig.gateway.engine._store._db.execute("PRAGMA query_only = ON")
    with pytest.raises(HubError, match="readonly"):
        rig.set("Leak", "sensor.leak", wet=True)
    assert rig.commands("Plug") == 0
    rig.restart()
    rig.run()
    assert rig.commands("Plug") == 1


def test_a_database_of_format_1_goes_on_and_a_newer_one_is_left_alone(rig):
    rig.close()
    (rig.files.data / DATABASE).unlink()
    with closing(sqlite3.connect(rig.files.data / DATABASE)) as database:
        database.executescript(Path(__file__).with_name("gateway-format-1.sql").read_text())
    rig.restart(down_for=60)
    rig.run()
    assert (rig.statuses(), rig.messages(), rig.commands("Plug")) == (["completed"], ["Ran"], 1)
    rig.close()
    with closing(sqlite3.connect(rig.files.data / DATABASE)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(HubError, match="from a newer hubemu"):
        rig.restart()


@pytest.mark.parametrize("restarts", [False, True])
def test_a_clock_that_was_days_ahead_holds_nothing_up(rig, restarts):
    rig.now += 20 * 86400
    rig.add({"signal": "daily"}, name="daily", when={"at": "12:01"})
    rig.add({"signal": "interval"}, name="interval", when={"every": "1m"})
    rig.add({"signal": "lasting"}, name="lasting", when=WET | {"for": "1m"})
    rig.trigger(rig.add({"wait": "1m"}, {"signal": "waited"}, name="waiting"))
    rig.set("Leak", "sensor.leak", wet=True)
    rig.now -= 20 * 86400
    if restarts:
        rig.restart()
    rig.run()
    rig.run(59)
    assert rig.messages() == []
    rig.run(1)
    assert sorted(rig.messages()) == ["daily", "interval", "lasting", "waited"]


def test_a_late_run_locks_a_door_that_its_own_rule_watches(rig):
    is_locked = {"device": "Door", "field": "lock.locked", "is": True}
    rig.trigger(rig.add(UNLOCK, {"wait": 10}, UNLOCK | {"value": True}, conditions=is_locked))
    assert rig.hub.device("Door").state["lock"]["locked"] is False
    rig.restart(down_for=3600)
    rig.run()
    assert rig.hub.device("Door").state["lock"]["locked"] is True


@pytest.mark.parametrize("way", ["disabled", "removed"])
def test_a_rule_that_is_switched_off_takes_its_run_with_it(rig, hubctl, way):
    rig.trigger(rig.add({"wait": 10}, UNLOCK))
    if way == "disabled":
        rig.add({"wait": 10}, UNLOCK, enabled=False)
    else:
        rig.close()
        assert hubctl("gateway", "--data", rig.files.data, "remove-rule", "Rule").status == 0
        rig.restart()
    rig.run(10)
    assert (rig.statuses(), rig.commands("Door")) == (["cancelled"], 0)


@pytest.mark.parametrize("answers_the_poll", [False, True])
def test_a_stalled_hub_is_waited_for_once_and_not_by_each_run(rig, answers_the_poll):
    waits = []

    def stalled(line, exchange):
        if answers_the_poll and b"alyt.events" in line:
            return exchange(line)
        waits.append(line)
        raise OutcomeUnknown("no answer within 5 s")

    rule_ids = [rig.add(power("Plug", True), name=str(number)) for number in range(5)]
    for rule_id in [*rule_ids, rig.add(NOTE)]:
        rig.call("trigger_rule", rule_id=rule_id)
    healthy, rig.through = rig.through, stalled
    rig.run(turns=1)
    assert (len(waits), rig.messages()) == (1, ["Ran"])
    rig.through = healthy
    rig.run(1)
    assert (rig.statuses(), rig.commands("Plug")) == (["completed"] * 6, 5)


def test_a_hub_that_only_refuses_the_poll_still_gets_actions(rig):
    rule_id = rig.add(power("Plug", True))
    rig.through = lambda line, exchange: exchange(line.replace(b"alyt.events", b"alyt.none"))
    rig.trigger(rule_id)
    assert ("warning" in rig.call("get_rooms"), rig.commands("Plug")) == (True, 1)


SWITCHED_ON = {"device": "Switch", "field": "switch.power", "is": True}


@pytest.mark.parametrize(
    ("options", "unlocks"), [({}, 0), ({"for": 10}, 0), ({"if_already": True}, 1)]
)
def test_a_change_while_the_gateway_was_stopped_unlocks_only_if_asked(rig, options, unlocks):
    rig.add(UNLOCK, power("Plug", True), when=[SWITCHED_ON | options])
    rig.close()
    rig.hub.device("Switch").set("switch", power=True)
    rig.restart(down_for=3600)
    rig.run()
    rig.run(10)
    assert (rig.commands("Door"), rig.commands("Plug")) == (unlocks, 1)

    rig.set("Switch", "switch", power=False)
    rig.set("Switch", "switch", power=True)
    rig.run(10)
    assert rig.commands("Door") == unlocks + 1


@pytest.mark.parametrize(("gap", "unlocks"), [(20, 1), (400, 0)])
def test_a_change_while_the_hub_was_silent_unlocks_only_after_a_short_gap(rig, gap, unlocks):
    def silence(line, exchange):
        raise HubError("The hub is away.")

    rig.add(UNLOCK, power("Plug", True), when=[SWITCHED_ON])
    answering, rig.through = rig.through, silence
    rig.set("Switch", "switch", power=True)
    rig.run(gap)
    rig.through = answering
    rig.run()
    assert (rig.commands("Door"), rig.commands("Plug")) == (unlocks, 1)
