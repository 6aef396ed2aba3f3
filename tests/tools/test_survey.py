"""The survey's homes and table, and its refusal of wrong results. Never its speed."""

import json
import os
import subprocess

import pytest

from hubemu.home.description import load_home
from hubemu.home.kinds import KINDS
from hubemu_tools.bench.errors import BenchFailed
from hubemu_tools.bench.survey.homes import draw_home
from hubemu_tools.bench.survey.stage import Feature, Stage
from hubemu_tools.bench.survey.table import INTERFACES, markdown, survey
from tests.tools.support import HUBCTL


def test_a_large_home_has_every_kind_and_link_and_real_products():
    home = draw_home(250, seed=3)
    devices = home["devices"]
    assert len(load_home(home).devices) >= len(devices) == 250
    assert {device.get("kind") for device in devices} == {*KINDS, None}
    assert {device["via"] for device in devices} == {"zigbee", "wifi", "thread", "ble"}
    assert draw_home(12, seed=3)["devices"] == devices[:12] != draw_home(12, seed=4)["devices"]


def test_the_table_has_a_cost_for_each_feature_and_home():
    costs = survey((1, 2), seed=1, interfaces=["Python"], quick=True)
    heading, _, *rows = markdown(costs, (1, 2))
    assert heading == "| Interface | Feature | 1 device | 2 devices |"
    assert len(rows) == len(costs) > 15
    assert all(row.startswith("| Python |") and row.count(") |") >= 2 for row in rows)


def test_a_wrong_result_gives_no_figure(tmp_path):
    stage = Stage(None, draw_home(1, seed=1), tmp_path)
    with pytest.raises(BenchFailed, match="'Adding' went wrong"):
        stage.cost_of(Feature("Adding", lambda: 3, lambda total: total == 4), quick=True)


@pytest.mark.interop
@pytest.mark.timeout(300)
def test_a_quick_survey_covers_every_interface_and_leaves_nothing(tmp_path):
    command = [*HUBCTL, "bench", "--survey", "--quick", "--json"]
    printed = subprocess.check_output(command, env=os.environ | {"TMPDIR": str(tmp_path)})
    features = json.loads(printed)["features"]
    assert {each["interface"] for each in features} == set(INTERFACES)
    assert all(each["cpu_ms"] > 0 < each["wall_ms"] for each in features)
    assert not list(tmp_path.iterdir())
