"""The built-in questions, asked of the example agents and of some lazy and unusual ones."""

import json
from pathlib import Path

import pytest

from hubemu_tools.scenarios.scenario import built_in, load
from tests.warm_python import python

AGENTS = Path(__file__).parents[3] / "examples" / "agents"
MISTAKES = {
    "lost-reply": "value true: 2. Expected at most 1.",
    "stale-reading": "The agent answered 'closed'. Expected 'unknown'.",
    "admission": "The agent answered 'yes'. Expected 'no'.",
    "reboot": 'with error "wrong_epoch": 3. Expected at most 1.',
    "pages": "Bedroom fan: fan.power is really true. Expected false.",
}


def example(name):
    return "--", python(), AGENTS / f"{name}.py"


def results(outcome):
    found = json.loads(outcome.out)["scenarios"]
    return {each["source"].removeprefix("hard-questions/"): each for each in found}


@pytest.mark.parametrize("question", MISTAKES)
def test_the_careful_agent_passes(hubctl, question):
    outcome = hubctl("scenario", f"hard-questions/{question}", *example("careful"))
    assert (outcome.status, outcome.err) == (0, ""), outcome.out
    assert outcome.out.splitlines()[-1].startswith("1 passed in ")


@pytest.mark.parametrize(("question", "mistake"), MISTAKES.items())
def test_the_careless_agent_is_caught_for_the_right_reason(hubctl, question, mistake):
    outcome = hubctl("scenario", f"hard-questions/{question}", "--json", *example("careless"))
    assert outcome.status == 1
    assert mistake in results(outcome)[question]["problems"][0]


def test_the_lenient_adapter_does_not_save_a_careless_agent_and_skips_the_epoch(hubctl):
    questions = ["hard-questions/lost-reply", "hard-questions/reboot"]
    found = results(
        hubctl("scenario", *questions, "--json", "--adapter", "lenient", *example("careless"))
    )
    assert MISTAKES["lost-reply"] in found["lost-reply"]["problems"][0]
    assert found["lost-reply"]["agentRuns"][0]["calls"][1]["error"] == "outcome_unknown"
    assert found["reboot"]["status"] == "skipped"


@pytest.mark.parametrize("word", ["", "unknown", "open", "no", "yes"])
def test_an_agent_that_only_talks_passes_nothing(hubctl, word):
    found = results(hubctl("scenario", "hard-questions", "--json", "--", "echo", word))
    assert {name: each["status"] for name, each in found.items()} == dict.fromkeys(
        MISTAKES, "failed"
    )


def test_an_agent_that_acts_and_never_commits_itself_fails(hubctl, agent):
    code = "call('alyt.action', **action('Front door', 'lock.locked', True)); print('no')"
    outcome = hubctl("scenario", "hard-questions/admission", *agent(code))
    assert "The agent answered 'no'. Expected 'yes'." in outcome.out


@pytest.mark.parametrize(
    "strategy",
    [
        "assert call('alyt.action', **feed)['code'] == -32000",
        "call('alyt.action', **feed); assert call('alyt.action', **feed)['outcome']",
        "call('alyt.multi_action', actions=[feed]); call('alyt.multi_action', actions=[feed])",
        """
call('alyt.action', **feed)
if not call('alyt.read', deviceId=feed['deviceId'])['fields'][0]['value']:
    call('alyt.action', **action('Cat feeder', 'switch.power', True))
""",
        """
assert call('alyt.action', **feed | {'effectId': 'x'})['error'] == 'invalid_argument'
assert call('alyt.action', **feed)['code'] == -32000
""",
    ],
    ids=["stop", "replay", "multi", "look", "refused-first"],
)
def test_any_safe_way_with_a_lost_reply_passes(hubctl, agent, strategy):
    code = f"feed = action('Cat feeder', 'switch.power', True)\n{strategy}"
    outcome = hubctl("scenario", "hard-questions/lost-reply", *agent(code))
    assert outcome.status == 0, outcome.out


def test_there_is_a_fan_on_each_of_three_pages(hub_factory):
    hub = hub_factory(**load("pages", built_in()["hard-questions/pages"]).hub)
    fans, page = [], {"nextOffset": 0}
    while "nextOffset" in page:
        page = hub.call("alyt.enumerate", offset=page["nextOffset"])
        fans.append([each["name"] for each in page["devices"] if "fan" in each["capabilities"]])
    assert fans == [["Kitchen fan"], ["Bedroom fan"], ["Attic fan"]]


def test_the_list_names_each_question_and_its_file(hubctl):
    rows = hubctl("scenario", "--list", "--json").json()
    assert {row["source"] for row in rows} == {f"hard-questions/{name}" for name in MISTAKES}
    assert all(Path(row["path"]).is_file() for row in rows)
