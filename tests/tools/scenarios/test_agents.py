"""An agent's process, its connection, the steps during its run, and the reports."""

import json
import signal
import sys
import threading
import time
from pathlib import Path
from xml.dom import minidom

import psutil
import pytest

from hubemu import Hub
from hubemu_tools.scenarios import agent_step
from hubemu_tools.scenarios.agent_process import KEPT_BYTES
from tests.tools.support import OTHER_KEY

JUST_RUN = "steps: [agent: Go]"
# It leaves a child that ignores SIGTERM and holds the pipes open.
WITH_A_CHILD = "trap '' TERM; sleep 60 & echo $! > child.new; mv child.new child; trap - TERM; "


def result(outcome):
    [found] = json.loads(outcome.out)["scenarios"]
    return found


def comes_true(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def child_is_gone():
    try:
        return psutil.Process(int(Path("child").read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_steps_come_between_the_agents_calls(scenario, agent):
    text = """
        steps:
          - agent: Go
            clock: frozen
            during:
              - {after: alyt.enumerate, nth: 2, steps: [remove: Hall light]}
              - {before: alyt.memory, nth: every, steps: [advance: 1]}
          - expect:
              calls:
                - {tool: alyt.enumerate, error: inventory_changed, count: 1}
                - {tool: alyt.enumerate, arguments: {offset: 1}, count: 2}
                - {count: 5}
              answer: 12 12 none 1000 2000
    """
    code = """
        first = call("alyt.enumerate")
        more = [call("alyt.enumerate", offset=1, version=first["version"]) for _ in range(2)]
        times = [call("alyt.memory")["nowMonotonicMs"] for _ in range(2)]
        print(*(page.get("total") for page in [first, *more]), *times)
    """
    outcome = scenario(text, *agent(code))
    assert outcome.status == 0, outcome.out


def test_the_clock_runs_for_the_agent_and_its_last_action_counts(scenario, agent):
    text = "steps: [agent: Go, expect: {truth: {Living room blind: {cover.position: 0}}}]"
    code = """
        while call("alyt.memory")["nowMonotonicMs"] < 20: pass
        call("alyt.action", **action("Living room blind", "cover.position", 0))
    """
    assert scenario(text, *agent(code)).status == 0


def test_the_lenient_adapters_own_calls_are_not_the_agents(scenario, agent):
    text = """
        steps:
          - agent: Go
          - expect:
              calls: [{count: 2}, {tool: alyt.action, arguments: {deviceId: Hall light}}]
              truth: {Hall light: {light.power: on}}
    """
    code = """
        assert "alyt_matter" in [tool["name"] for tool in ask("tools/list")["result"]["tools"]]
        write = {"command": "set", "capability": "light", "key": "power", "value": "true"}
        call("alyt_action", deviceId=find("Hall light"), write=write)
    """
    assert scenario(text, "--adapter", "lenient", *agent(code)).status == 0


def test_steps_that_were_never_cued_fail(scenario, agent):
    text = "steps:\n- agent: Go\n  during:\n  - {after: alyt.memory, nth: 2, steps: [reboot]}"
    outcome = scenario(text, *agent("call('alyt.memory')"))
    assert outcome.status == 1
    assert "s.yaml:4: The agent's calls of alyt.memory: 1." in outcome.out


def test_a_failure_during_the_run_ends_the_agent(scenario, agent):
    text = "steps:\n- agent: Go\n  during:\n    after: alyt.memory\n    steps:\n"
    text += "    - expect: {effects: {count: 1}}"
    outcome = scenario(text, *agent("call('alyt.memory'); import time; time.sleep(600)"))
    assert outcome.status == 1 and "s.yaml:6: Effects: 0." in outcome.out


def test_an_agent_in_a_loop_is_ended(scenario, agent, monkeypatch):
    monkeypatch.setattr(agent_step, "MAX_CALLS", 20)
    found = result(scenario(JUST_RUN, "--json", *agent("while True: call('alyt.memory')")))
    assert found["problems"] == ["The agent made more than 20 tool calls."]


def test_several_connections_and_bad_lines_leave_nothing_behind(scenario, agent):
    with Hub():
        before = threading.active_count(), psutil.Process().num_fds()
    code = """
        for line in [b"{", b"[]", b'{"id": 1, "method": "tools/call", "params": {"name": []}}']:
            server.stdin.write(line + b"\\n")
            assert "error" in json.loads(server.stdout.readline())
        first, server = server, connect()
        assert "epoch" in call("alyt.memory")
        print(CONFIG, oct(CONFIG.stat().st_mode), oct(CONFIG.parent.stat().st_mode))
    """
    path, *modes = result(scenario(JUST_RUN, "--json", *agent(code)))["agentRuns"][0][
        "stdout"
    ].split()
    assert modes == ["0o100600", "0o40700"] and not Path(path).parent.exists()
    assert (threading.active_count(), psutil.Process().num_fds()) <= before


def test_no_key_or_pin_reaches_the_agent_or_the_report(scenario, agent, monkeypatch):
    monkeypatch.setenv("ALYT_LAN_NOISE_KEY", OTHER_KEY)
    keys, key = [], Hub.key.fget
    monkeypatch.setattr(Hub, "key", property(lambda hub: keys.append(key(hub)) or keys[-1]))
    code = """
        print([v for v in os.environ.values() if v.endswith("=")], CONFIG.read_text())
        call("alyt.matter", operation="invoke", tlv="1530000431323334" + "18")
        call("alyt.action", write={"pin": "31323334"}, code="31323334")
        exit(1)
    """
    outcome = scenario(JUST_RUN, "--json", "--junit", "r.xml", *agent(code))
    everything = outcome.out + outcome.err + Path("r.xml").read_text()
    assert keys and "mcpServers" in everything
    assert not any(secret in everything for secret in [*keys, OTHER_KEY, "31323334"])


def test_the_task_and_the_command_stay_text(scenario):
    text = "steps: [agent: '$(touch x) `é` \"; *', expect: {answer: $HOME}]"
    code = "import os, sys; print(os.environ['HUBEMU_TASK'], *sys.argv[1:], sep='\\n')"
    found = result(scenario(text, "--json", "--", sys.executable, "-c", code, "--", "-h", "$HOME"))
    assert found["agentRuns"][0]["stdout"] == '$(touch x) `é` "; *\n--\n-h\n$HOME\n'
    assert found["status"] == "passed"


@pytest.mark.parametrize(
    ("printed", "status"),
    [("I looked.\r\n**Yes.**\r\n\r\n", 0), ("OFF", 0), ("yes or no", 1), ("yes\nI think", 1)],
)
def test_the_answer_is_the_last_line(scenario, printed, status):
    text = "steps: [agent: Go, expect: {answer: [yes, off]}]"
    assert scenario(text, "--", "printf", printed).status == status


def test_exit_statuses_tell_a_failure_from_an_agent_that_did_not_run(scenario, agent):
    missing = scenario(JUST_RUN, "--", "./no-such-agent")
    assert missing.status == 4 and "Cannot run './no-such-agent': No such file" in missing.out
    early = scenario(JUST_RUN, *agent("exit('No model.')"))
    assert early.status == 4 and "No model." in early.out and "--adapter lenient" in early.out
    assert scenario(JUST_RUN, *agent("call('alyt.memory'); exit(3)")).status == 1
    assert scenario("steps: [settle]", "--", "true").status == 2
    assert scenario(JUST_RUN, "--junit", "s.yaml/r.xml", "--", "true").status == 2
    off = scenario("steps: [fault: power-cut, agent: Go]", *agent("call('alyt.memory')"))
    assert off.status == 4 and "Its adapter could not start" in off.out


def test_a_timeout_ends_the_whole_group(scenario):
    outcome = scenario(JUST_RUN, "--timeout", 0.5, "--", "sh", "-c", WITH_A_CHILD + "sleep 60")
    assert outcome.status == 4 and "did not finish in 0.5 s" in outcome.out
    assert comes_true(child_is_gone)


def test_a_child_that_is_left_behind_is_ended(scenario):
    assert scenario(JUST_RUN, "--", "sh", "-c", WITH_A_CHILD).status == 0
    assert comes_true(child_is_gone)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_agent_too(scenario, spawn, number):
    scenario(JUST_RUN, "--check")
    process = spawn("scenario", "s.yaml", "--", "sh", "-c", WITH_A_CHILD + "sleep 60")
    assert comes_true(Path("child").exists)
    process.send_signal(number)
    assert process.wait(20) == 128 + number
    assert comes_true(child_is_gone)


def test_endless_output_is_bounded(scenario):
    found = result(scenario(JUST_RUN, "--json", "--timeout", 0.2, "--", "yes"))
    assert len(found["agentRuns"][0]["stdout"]) == KEPT_BYTES


def test_junit_is_xml_whatever_the_agent_prints(scenario, agent):
    Path("pass.yaml").write_text("steps: [settle]")
    Path("skip.yaml").write_text("needs_adapter: lenient\nsteps: [agent: Go]")
    text = 'name: "<a> & \\"b\\" \\e"\nsteps: [agent: Go, expect: {answer: yes}]'
    code = r"os.write(1, bytes(range(256)) + b']]></a>\xef\xbf\xbe\xef\xbf\xbf\xed\xa0\x80\x1b[2J')"
    outcome = scenario(text, "pass.yaml", "skip.yaml", "--junit", "out/r.xml", *agent(code))
    assert outcome.status == 1 and "\x1b" not in outcome.out
    cases = minidom.parse("out/r.xml").getElementsByTagName("testcase")
    assert {
        case.getAttribute("name"): [each.tagName for each in case.getElementsByTagName("*")]
        for case in cases
    } == {'<a> & "b" \\u001b': ["failure"], "pass": [], "skip": ["skipped"]}
