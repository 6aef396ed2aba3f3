"""auth.yaml, settings.yaml and rule files, and the manual's examples of them."""

import json
import re
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import HubError
from hubemu.document import from_yaml
from hubemu_tools.gateway.files import read_document
from hubemu_tools.gateway.keyring import read_keyring
from hubemu_tools.gateway.permissions import ROLES, TOKENS
from hubemu_tools.gateway.rules.bundle import bundle_from_json, read_bundle
from hubemu_tools.gateway.rules.parts import PARTS
from hubemu_tools.gateway.settings import read_settings
from tests.support import refusal
from tests.tools.gateway.rig import WET, Rig, power

ROOT = Path(__file__).parents[3]
ENVIRONMENT = {"CC_MCP_API_KEY": "hunter2", "BUTLER_KEY": "other", "EMPTY": " ", "ODD": "hunter2é"}
AUTH = (ROOT / "examples/gateway/auth.yaml").read_text()


def blocks(page):
    return re.findall(
        r"^```text\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.M | re.S
    )


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "file.yaml").write_text(text, "utf-8")
        return tmp_path / "file.yaml"

    return write


def test_the_manuals_auth_and_settings(file):
    auth, settings, _ = blocks("gateway.md")
    keyring = read_keyring(file(auth), ENVIRONMENT)
    assert keyring.holder("hunter2") == ("mcp_agent", {"mcp.tools:read"})
    butler = {"mcp.tools:read", "devices:act", "matter:act", "rules:execute"}
    assert (keyring.holder("other").tokens, keyring.holder("")) == (butler, None)
    assert read_settings(file(settings))[1:4] == (0.1, 100, ("hub.local",))


def test_a_token_can_be_added_to_a_built_in_role(file):
    keyring = read_keyring(file(AUTH + "roles: {mcp_readonly: [rules:execute]}"), ENVIRONMENT)
    assert keyring.callers[0].tokens == {"mcp.tools:read", "rules:execute"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (AUTH.replace("CC_MCP_API_KEY", "UNSET"), ":2: The key's variable UNSET is unset or empty"),
        (AUTH.replace("CC_MCP_API_KEY", "EMPTY"), "unset or empty"),
        (AUTH.replace("CC_MCP_API_KEY", "ODD"), "does not fit a header"),
        (AUTH.replace("${CC_MCP_API_KEY}", "hunter2"), "comes from the environment"),
        (AUTH.replace("KEY}", "KEY:-hunter2}"), "comes from the environment"),
        (AUTH.replace("mcp_readonly", "readonly"), "Did you mean 'mcp_readonly'"),
        (AUTH.replace("mcp_readonly", "resident_session:act"), "voice adapter alone"),
        (AUTH + "roles: {x: resident_session:act}", "voice adapter alone"),
        (AUTH + AUTH.partition("\n")[2].replace("agent", "twin"), "same key as mcp_agent"),
        (AUTH + "version: 2", "reads version 1"),
        ("api_keys: []", "no keyless mode"),
        ("api_keys: [hunter2]", "each entry has key"),
        ("api_keys: hunter2", "each entry has key"),
        ("hunter2", "needs api_keys"),
        ("", "needs api_keys"),
    ],
)
def test_mistakes_in_auth_stop_start_up_and_quote_no_key(file, text, words):
    with pytest.raises(HubError, match=words) as caught:
        read_keyring(file(text), ENVIRONMENT)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("timezone: Europe/Roma", "Did you mean 'Europe/Rome'"),
        ("timezone: ../x", "Unknown timezone"),
        ("poll_interval: 100", "10ms to 5s"),
        ("calls_per_second: 0", "from 1"),
        ("allowed_hosts: ['*']", "plain name"),
        ("gemini_tools: [get_rooms]", "Unknown settings key"),
    ],
)
def test_mistakes_in_settings(file, text, words):
    with pytest.raises(HubError, match=words):
        read_settings(file(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "steps is missing"),
        ("steps: []", "steps is empty"),
        ("conditions:\nsteps: [wait: 1]", "conditions has no value"),
        ("steps: [{wait: 1, signal: x}]", "exactly one of act, wait"),
        ("steps: [{wait: 1, value: 1}]", "Unknown wait key 'value'"),
        ("steps: [wait: 32d]", "to 31d"),
        ("steps: [{act: x, field: light.brightness, value: 101}]", "integer 0 to 100"),
        ("steps: [{act: x, field: sensor.leak.wet, value: true}]", "Unknown writable field"),
        ("steps: [{act: x, field: cover.open, value: true}]", "takes no value"),
        ("steps: [{prompt: x, choices: [a, A]}]", "differ"),
        ("steps: [check: {device: x, field: energy.power, is: nan}]", "must be number"),
        ("steps: [check: {device: x, field: lock.locked, above: 1}]", "is no number"),
        ("steps: [check: {device: x, field: energy.power, above: 2, below: 1}]", "two entries"),
        ("steps: [check: {between: [7pm, 23:00]}]", "00:00 to 23:59"),
        ("triggers: {every: 1s}\nsteps: [wait: 1]", "from 5s"),
        (f"steps: [{'wait: 1,' * 51}]", "at most 50"),
    ],
)
def test_mistakes_in_a_rule(text, words):
    with pytest.raises(HubError, match=rf"^rule:\d: .*{words}"):
        read_bundle(from_yaml(f"name: x\n{text}".encode(), "rule"))


def test_json_files(tmp_path):
    def read(text):
        (tmp_path / "rule.json").write_text(text, "utf-8-sig")
        return read_bundle(read_document(tmp_path / "rule.json"))

    text = json.dumps({"name": "💧", "steps": [{"wait": 1}]})
    assert read(text)["name"] == "💧"
    for wrong, words in [
        (text.replace("\\udca7", ""), "surrogates"),
        (text.replace("steps", "name"), "'name' is given twice"),
        (text.replace("steps", "s" * 65), "64 characters"),
        (text[:-1], "Not JSON: .* line 1"),
    ]:
        with pytest.raises(HubError, match=words):
            read(wrong)


def test_words_that_yaml_takes_for_booleans_mean_what_the_field_needs():
    steps = (
        "[{act: No, field: thermostat.mode, value: off}, {act: 1, field: fan.power, value: off}]"
    )
    bundle = read_bundle(from_yaml(f"name: x\nsteps: {steps}".encode(), "rule"))
    assert [(each["act"], each["value"]) for each in bundle["steps"]] == [
        ("No", "off"),
        ("1", False),
    ]


EXAMPLES = {
    member: [part.example for part in PARTS[kind].values()]
    for member, kind in (("triggers", "trigger"), ("conditions", "filter"), ("steps", "step"))
}
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.data())
def test_a_changed_bundle_is_refused_or_survives_export(data):
    bundle = json.loads(json.dumps({"name": "x"} | EXAMPLES))
    part = data.draw(st.sampled_from([bundle, *(p for name in EXAMPLES for p in bundle[name])]))
    part[data.draw(st.sampled_from([*part, "for", "above", "timeout"]))] = data.draw(ANY_JSON)
    read = None
    with suppress(HubError):
        read = bundle_from_json(bundle)
    assert read is None or bundle_from_json(json.loads(json.dumps(read, allow_nan=False))) == read


def test_the_manuals_follow_the_tables_and_their_rules_fit_the_demo_home(hub, tmp_path):
    gateway, rules = (
        (ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("gateway", "rules")
    )
    (tmp_path / "rules").mkdir()
    for number, text in enumerate([*blocks("rules.md"), json.dumps({"name": "All"} | EXAMPLES)]):
        (tmp_path / f"rules/{number}.yaml").write_text(text, "utf-8")
    with closing(Rig(hub, tmp_path)) as rig:
        assert len(rig.call("list_rules")["rules"]) == 3
        for tool in (each for each in rig.gateway.calls.tools if not each.waits_for_hub):
            arguments = re.search(rf"^\| `{tool.name}` \|([^|]*)", gateway, re.M)[1]
            assert all(
                f"`{name}" in arguments for name in tool.definition()["inputSchema"]["properties"]
            )
    for token in TOKENS:
        holders = re.search(rf"^\| `{token}` \|.*\|(.*)\|$", gateway, re.M)[1]
        assert re.findall("`(.*?)`", holders) == [role for role in ROLES if token in ROLES[role]]
    for name, part in (entry for types in PARTS.values() for entry in types.items()):
        rows = re.findall(rf"^\| `{name}` \|([^|]*)", rules, re.M)
        assert any(all(f"`{option}`" in row for option in part.options) for row in rows), name


def test_rule_files_are_followed_at_each_start(rig):
    bundle = {"name": "Leak", "triggers": [WET], "steps": [power("Plug", False)]}
    path = rig.files.rules / "leak.json"
    rig.files.rules.mkdir()
    path.write_text(json.dumps(bundle))
    rig.add({"wait": 1}, name="Imported")
    rig.restart()
    assert refusal(rig.call, "import_rule_bundle", bundle=bundle).code == "rule_in_file"
    with rig.hub.fault("rehomed"):
        rig.restart()
        assert "leak.json: Unknown device 'Leak'" in rig.gateway.notices[0]
    path.write_text(json.dumps(bundle).replace("Plug", "Lamp"))
    with pytest.raises(HubError, match=r"leak\.json: Lamp has no switch"):
        rig.restart()
    path.unlink()
    rig.restart()
    assert [rule["name"] for rule in rig.call("list_rules")["rules"]] == ["Imported"]
