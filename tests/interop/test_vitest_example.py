"""examples/vitest runs as a user would run it, with the official TypeScript MCP client."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.interop.peers import NODE, ROOT, VITEST_MODULES, require

pytestmark = pytest.mark.interop


@pytest.fixture
def run_in_example(tmp_path):
    example, temporary = tmp_path / "example", tmp_path / "tmp"
    ignored = shutil.ignore_patterns("node_modules")
    shutil.copytree(ROOT / "examples/vitest", example, ignore=ignored)
    (example / "node_modules").symlink_to(require(VITEST_MODULES))
    temporary.mkdir()
    folders = [require(NODE).parent, Path(sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, folders)), "TMPDIR": temporary}

    def run(program, *args):
        command = [VITEST_MODULES / ".bin" / program, *args]
        done = subprocess.run(command, cwd=example, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_the_tests_pass_and_leave_no_hub_behind(run_in_example, tmp_path):
    report = tmp_path / "report.json"
    run_in_example(
        "vitest", "run", "--reporter=default", "--reporter=json", f"--outputFile={report}"
    )
    assert json.loads(report.read_bytes())["numPassedTests"] == 5
    assert not list((tmp_path / "tmp").glob("hubemu-*"))


def test_the_types_hold(run_in_example):
    flags = "--noEmit --strict --skipLibCheck --allowImportingTsExtensions --module nodenext"
    run_in_example("tsc", *flags.split(), "--types", "node", "house.test.ts")
