"""The example workflow meets SchemaStore's schema for GitHub Actions."""

import subprocess
import sys

from tests.interop.peers import ROOT

WORKFLOW = ROOT / "examples/github-workflow.yml"


def check(path):
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "github-workflows"]
    return subprocess.run([*command, path], capture_output=True, text=True)


def test_the_workflow_is_valid(tmp_path):
    checked = check(WORKFLOW)
    assert checked.returncode == 0, checked.stdout
    misspelt = tmp_path / "workflow.yml"
    misspelt.write_text(WORKFLOW.read_text("utf-8").replace("runs-on", "run-on"))
    assert "run-on" in check(misspelt).stdout
