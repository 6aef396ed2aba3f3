"""Scenario files without an agent: what steps do, and how mistakes are reported."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu import HomeError
from hubemu.faults import FAULTS
from hubemu_tools.scenarios.expectations import EXPECTATIONS
from hubemu_tools.scenarios.runner import run
from hubemu_tools.scenarios.scenario import load
from hubemu_tools.scenarios.steps import StepReader
from hubemu_tools.scenarios.tool_calls import REFUSALS

ROOT = Path(__file__).parents[3]
TOUR = """\
version: 1
name: Tour
hub: {seed: 7, boot_ms: 1000}
steps:
  - act:
      Kitchen lamp: {light.power: on, light.color: {h: 120, s: 80}}
      Thermostat: {thermostat.mode: off}
      Living room blind: {cover.close: }
  - expect:
      truth: {Kitchen lamp: {light.power: off}}
      effects: {admitted: yes, carried_out: no, count: 4}
  - wait: {Living room blind: {cover.position: {at_most: 50}}}
  - expect: {truth: {Living room blind: {cover.position: 50, cover.moving: true}}}
  - settle
  - set: {Bedroom climate: {sensor.temperature.value: 18.5, sensor.humidity.value: null}}
  - advance: 1m
  - expect:
      belief:
        Thermostat: {thermostat.mode: off}
        Kitchen lamp: {light.color: {h: 120, s: 80}}
        Bedroom climate: {sensor.temperature.value: 18.5, sensor.humidity.value: null}
      commands:
        - {device: Thermostat, field: thermostat.mode, value: off, count: 1}
        - {field: cover.close}
        - {device: Hall light, count: 0}
  - add: {name: No, room: 101, kind: thermostat, state: {thermostat: {mode: off}}}
  - add: {name: Washer, matter_type: Laundry Washer}
  - move: No
    room: Attic
  - remove: Hall light
  - call: alyt_enumerate
    result: {total: 13, devices: [{name: No, roomName: Attic}]}
  - fault: offline
    device: No
  - set: {No: {thermostat.mode: heat}}
  - jump: 2h
  - expect:
      truth: {No: {thermostat.mode: heat}}
      belief: {No: {thermostat.mode: off}}
      freshness: {No: {thermostat.mode: stale}}
  - end: offline
  - settle
  - expect: {belief: {No: {thermostat.mode: heat}}}
  - reboot
  - expect: {freshness: {No: {thermostat.mode: unknown}}}
  - settle
  - fault: reply-lost
    count: 1
  - act: {No: {thermostat.setpoint: 22.5}}
    error: outcome_unknown
  - call: alyt.multi_action
    arguments:
      actions:
        - deviceId: No
          write: {command: set, capability: thermostat, key: mode, value: off}
    result: {results: [{status: admitted}]}
  - settle
  - call: alyt.read
    arguments: {deviceId: 00000000-0000-0000-0000-000000000000}
    error: unknown_device
  - expect:
      truth: {No: {thermostat.setpoint: 22.5, thermostat.mode: off}}
      effects: {device: No, outcome: acknowledged, count: 2}
"""
FAILING = "  - expect: {truth: {No: {thermostat.mode: cool}}}\n"


@pytest.mark.parametrize(
    "text",
    [
        TOUR.encode(),
        TOUR.replace("\n", "\r\n").encode("utf-8-sig"),
        TOUR.encode("utf-16"),
        re.sub(r"[a-z_.]+:|\b(on|off|settle|offline)\b", lambda m: m[0].upper(), TOUR).encode(),
    ],
    ids=["plain", "windows", "utf-16", "capitals"],
)
def test_every_step_and_expectation(scenario, text):
    outcome = scenario(text)
    assert outcome.status == 0, outcome
    assert outcome.out.startswith("passed  Tour (s.yaml)\n1 passed in ")


def test_a_failure_gives_place_seed_and_trace_and_repeats(scenario):
    first, second = (json.loads(scenario(TOUR + FAILING, "--json").out) for _ in range(2))
    [result] = first["scenarios"]
    assert (result["status"], result["seed"]) == ("failed", 7)
    assert result["where"] == f"s.yaml:{TOUR.count(chr(10)) + 1}"
    assert result["trace"] and result["trace"] == second["scenarios"][0]["trace"]
    text = scenario(TOUR + FAILING, "--seed", 9).out
    assert "The end of the trace:" in text and "--seed 9." in text


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ("expect: {truth: {Hall light: {light.power: on}}}", "is really false. Expected true."),
        ("expect: {belief: {Hall light: {light.brightness: {at_most: 5}}}}", "Expected at most 5"),
        ("expect: {freshness: {Hall light: {light.power: stale}}}", 'Expected "stale".'),
        ("expect: {commands: {device: Hall light}}", ": 0. Expected at least 1."),
        ("expect: {effects: {count: 2}}", "Effects: 0. Expected 2."),
        ("wait: {Hall light: {light.power: on}}", "Waited 60 s in vain."),
        ("{call: alyt.enumerate, result: {total: 1}}", "gave another result"),
        ("{call: alyt.memory, error: busy}", "Expected the error busy."),
        ("{call: alyt.events, arguments: {since: 99999}}", "refused alyt.events with invalid_arg"),
    ],
)
def test_what_is_not_so_fails(scenario, step, problem):
    outcome = scenario(f"steps:\n  - {step}\n")
    assert outcome.status == 1
    assert "s.yaml:2: " in outcome.out and problem in outcome.out


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("setle", "Did you mean 'settle'?"),
        ("reboot: now", "takes no value"),
        ("{reboot: , advance: 1}", "advance is a step of its own"),
        ("advance: soon", "not a time"),
        ("advance: -1", "not a time"),
        ("advance:", "has no value"),
        ("set: {Hal light: {light.power: on}}", "Did you mean 'Hall light'?"),
        ("set: {Hall light: {light.power: 2}}", "true or false"),
        ("set: {Hall light: {light.power: on, Light.Power: off}}", "given twice"),
        ("act: {Hall light: {light.brightness: 101}}", "light.brightness"),
        ("add: {name: Hall light, kind: light}", "Hall light"),
        ("add: {name: X, kind: lamp}", "Unknown kind"),
        ("move: Hall light", "needs a `room:`"),
        ("fault: offline", "device"),
        ("{fault: jammed, device: Hall light}", "Hall light"),
        ("{fault: latency, delay: -1}", "delay is a number from"),
        ("{fault: latency, share: 1}", "Unknown fault key"),
        ("end: offline", "No step before this stages"),
        ("call: alyt.read", "needs deviceId"),
        ("{call: alyt.read, arguments: {deviceId: Nobody}}", "Unknown device"),
        ("expect: {}", "is empty"),
        ("expect: {truth: }", "has no value"),
        ("expect: {truth: {Hall light: {light.brightness: 1e9}}}", "from 0 to 100"),
        ("expect: {effects: {error: wrong_epoc, count: 0}}", "Did you mean 'wrong_epoch'?"),
        ("expect: {effects: {count: {at_least: 2, at_most: 1}}}", "no smaller"),
        ("expect: {commands: {value: on}}", "needs its field"),
        ("expect: {answer: yes}", "only after an agent step"),
        ("expect: {calls: {count: 0}}", "no agent step comes before"),
        ('agent: "\\0"', "no NUL"),
        ("{agent: Go, during: {after: alyt.read, steps: [agent: Go]}}", "cannot come during"),
        ("{agent: Go, during: {after: alyt.read, nth: 0, steps: [settle]}}", "from 1"),
        ("{agent: Go, during: {steps: [settle]}}", "either `before:` or `after:`"),
        ("agent: Go", "Give its command after `--`"),
        ("[settle]", "is a mapping"),
        ("", "is empty"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(scenario, step, cause):
    outcome = scenario(f"steps:\n  - expect: {{effects: {{count: 1}}}}\n  - {step}\n")
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.complaint().startswith("hubctl: s.yaml:3: ") and cause in outcome.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "s.yaml:1: A scenario needs `steps:`."),
        ("novelty: 1\nversion: 2", "s.yaml:2: This release reads version 1 only."),
        ("steps: [settle]\nhome: gone.yaml", "s.yaml:2: gone.yaml: No such file"),
        ("steps: [settle]\nhome:\n  devices:\n  - name: X", "s.yaml:4: This device needs a kind"),
        ("steps: [settle]\nsnapshot: s.yaml", "s.yaml:2: "),
        ("steps: [settle]\nhome: demo\nsnapshot: x", "s.yaml:3: A snapshot holds its home."),
        ("steps: [settle]\nhub:\n  seed: 1\n  ledger_size: 0", "s.yaml:4: ledger_size is"),
        ("steps: [settle]\nhub: {host: 0.0.0.0}", "s.yaml:2: Unknown hub key 'host'."),
        ("steps:\n- remove: Hall light\n- remove: Hall light", "s.yaml:3: Unknown device"),
    ],
)
def test_a_broken_file(scenario, text, message):
    outcome = scenario(text)
    assert outcome.status == 2 and message in outcome.complaint()


ODD_VALUES = [
    "",
    "[]",
    "{}",
    "[a]",
    "{a: b}",
    "[[]]",
    "{a: }",
    "nan",
    "-1",
    "1e999",
    "9" * 400,
    '"\\0"',
]
WORDS = [match.span() for match in re.finditer(r"\{[^{}]*\}|[\w.]+( [a-z]+)*", TOUR)]


@settings(max_examples=settings().max_examples * 2 // 5)
@given(st.sampled_from(WORDS), st.sampled_from(ODD_VALUES))
def test_an_odd_value_anywhere_is_refused_with_its_line_or_played(tmp_path_factory, span, value):
    path = tmp_path_factory.getbasetemp() / "odd.yaml"
    path.write_text(TOUR[: span[0]] + value + TOUR[span[1] :])
    try:
        checked = load("odd.yaml", path)
    except HomeError as error:
        assert re.match(r"odd\.yaml:\d+: ", str(error))
    else:
        assert run(checked, None).status in ("passed", "failed")


def test_one_broken_file_stops_all_and_each_is_named(scenario):
    outcome = scenario("steps: [settle]", "gone.yaml", "hard-questions/nothing")
    assert (outcome.status, outcome.out, outcome.err.count("No such file")) == (2, "", 2)


def test_homes_and_snapshots_are_found_beside_the_file(hubctl, hub_factory, tmp_path):
    (tmp_path / "home.yaml").write_text("devices: [{name: Fan, kind: fan}]")
    hub = hub_factory(tmp_path / "home.yaml", clock="frozen")
    write = {"command": "set", "capability": "fan", "key": "power", "value": True}
    hub.call("alyt.action", deviceId=hub.device("Fan").id, write=write, **hub.new_effect())
    hub.settle()
    hub.snapshot().save(tmp_path / "on.snapshot")
    steps = "\nsteps: [expect: {belief: {Fan: {fan.power: %s}}, commands: {count: 0}}]"
    (tmp_path / "a.yaml").write_text("home: home.yaml" + steps % "off")
    (tmp_path / "b.yaml").write_text("snapshot: on.snapshot" + steps % "on")
    outcome = hubctl("scenario", tmp_path / "a.yaml", tmp_path / "b.yaml")
    assert outcome.out.splitlines()[-1].startswith("2 passed"), outcome


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.one_in(4)
def test_every_fault_can_be_staged_and_ended(scenario, name):
    device = "Bedroom climate" if name == "sensor-error" else "Front door"
    target = f", device: {device}" if FAULTS[name].needs_device else ""
    outcome = scenario(
        f"steps: [{{fault: {name}{target}}}, advance: 5, end: {name}, advance: 10m,"
        " expect: {freshness: {Front door: {lock.locked: known}}}]"
    )
    assert outcome.status == 0, outcome


def test_the_manual_follows_the_tables_and_its_examples_are_valid(scenario, hub):
    manual = (ROOT / "docs/scenarios.md").read_text("utf-8")
    for name in (*StepReader(hub).verbs, *EXPECTATIONS):
        assert re.search(rf"^\| [^|]*`{name}\b", manual, re.M), name
    refusals = (ROOT / "docs/tools.md").read_text("utf-8").split("| `error` |")[1].split("\n\n")[0]
    assert tuple(re.findall(r"^\| `(\w+)`", refusals, re.M)) == REFUSALS
    examples = re.findall(r"^```text\n(version: 1\n.*?)^```", manual, re.M | re.S)
    assert [scenario(text, "--check").status for text in examples] == [0, 0]
    assert scenario(examples[0]).status == 0


def test_looking_at_the_belief_uses_up_no_fault(scenario):
    text = """
        steps:
          - {fault: reply-lost, calls: tools, count: 1}
          - expect:
              belief: {Hall light: {light.power: off}}
              freshness: {Hall light: {light.power: known}}
          - {call: alyt.memory, error: outcome_unknown}
    """
    assert scenario(text).status == 0


def test_a_late_wait_misses_no_position_of_a_moving_cover(scenario):
    start = """
        steps:
          - {fault: slow, device: Living room blind, delay: 30, direction: from-hub}
          - act: {Living room blind: {cover.close: }}
    """
    wait = "      - wait: {Living room blind: {cover.position: %d}}\n    "
    for position in range(10, 16):
        assert scenario(start + wait % position).status == 0


def test_a_broken_file_leaves_no_old_report(scenario):
    assert scenario("steps: [settle]", "--junit", "r.xml").status == 0
    assert scenario("steps: [setle]", "--junit", "r.xml").status == 2
    assert Path("r.xml").read_text() == ""


def test_a_forgotten_report_path_costs_no_scenario_file(scenario):
    Path("other.yaml").write_text("steps: [reboot]")
    assert scenario("steps: [settle]", "--junit", "other.yaml").status == 2
    assert Path("other.yaml").read_text() == "steps: [reboot]"


def test_ending_a_fault_on_another_device_is_a_mistake(scenario):
    steps = "[{fault: offline, device: Hall light}, {end: offline, device: Front door}]"
    outcome = scenario(f"steps: {steps}")
    assert outcome.status == 2
    assert "No step before this stages the fault offline on Front door." in outcome.err
