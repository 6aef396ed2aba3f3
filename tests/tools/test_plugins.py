"""`--plugin`."""

import pytest

from hubemu.kinds import kind_names, unregister_kind

PROBE = """from hubemu.kinds import *
register_kind(
    "probe",
    {"sensor.temperature.value": Quantity(500.0, (0, 600))},
    zigbee=[ZigbeeAttribute("sensor.temperature.value", 0x0402, 0, "int16", scale=10)],
)
"""
SCENARIO = """name: Probe
home: {devices: [{name: Oven, kind: probe}]}
steps:
  - set: {Oven: {sensor.temperature.value: 550}}
  - expect: {truth: {Oven: {sensor.temperature.value: 550}}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    if "probe" in kind_names():
        unregister_kind("probe")


@pytest.mark.parametrize("name", ["oven_probe.py", "oven_probe"])
def test_a_file_or_a_module_is_run_once(hubctl, tmp_path, name):
    (tmp_path / "oven_probe.py").write_text(PROBE)
    (tmp_path / "probe.yaml").write_text(SCENARIO)
    assert hubctl("scenario", "probe.yaml").status != 0
    outcome = hubctl("scenario", "probe.yaml", "--plugin", name, "--plugin", name)
    assert outcome.status == 0, outcome


@pytest.mark.parametrize(
    ("name", "code", "complaint"),
    [
        ("absent.py", "", "not a Python file that exists"),
        ("absent_module", "", "No module named 'absent_module'"),
        ("kinds.py", "\n1 / 0", "kinds.py:2: ZeroDivisionError"),
        ("kinds.py", "def (", "kinds.py, line 1"),
        ("kinds.py", PROBE.replace("probe", "light"), "kinds.py:2: The kind 'light' is built in"),
    ],
)
def test_a_failure_is_one_line_with_its_place(hubctl, tmp_path, name, code, complaint):
    (tmp_path / "kinds.py").write_text(code)
    assert complaint in hubctl("run", "--temp", "--port", 0, "--plugin", name).complaint()


def test_a_client_setup_names_the_plugin_from_any_folder(hubctl, tmp_path):
    (tmp_path / "kinds.py").write_text(PROBE)
    outcome = hubctl("mcp", "--embedded", "--plugin", "kinds.py", "--config", "cursor")
    assert str(tmp_path / "kinds.py") in outcome.out
    assert "needs --embedded" in hubctl("mcp", "--plugin", "kinds.py").complaint()
