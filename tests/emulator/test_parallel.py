"""Many tests at once under pytest-xdist, and what they leave behind in each worker."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.emulator.parallel import leaks, suite

# For what pytest itself keeps of each test. A hub is over 5,000 blocks.
BLOCKS_PER_TEST = 100


def run_suite(folder, workers, chosen, passing=0):
    command = [sys.executable, "-m", "pytest", "-q", "-n", str(workers), "-k", chosen]
    command += ["-p", leaks.__name__, "-p", "no:cacheprovider", suite.__file__]
    environment = {name: text for name, text in os.environ.items() if "PYTEST" not in name}
    run = subprocess.run(
        command,
        cwd=Path(__file__).parents[2],
        env=environment | {leaks.FOLDER_VARIABLE: str(folder), "PASSING_TESTS": str(passing)},
        capture_output=True,
        text=True,
    )
    return run.stdout + run.stderr, [json.loads(each.read_text()) for each in folder.iterdir()]


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("workers", "passing"), [(1, 50), pytest.param(4, 500, marks=pytest.mark.slow)]
)
def test_many_tests_pass_on_workers_and_leak_nothing(tmp_path, workers, passing):
    printed, reports = run_suite(tmp_path, workers, "test_passes or test_fails", passing)
    assert f"20 failed, {passing} passed" in printed
    assert printed.count("hubemu: Hub(seed=") == 20
    held = [(each["threads"], each["files"], each["hubs"]) for each in reports]
    assert held == [(0, 0, 0)] * workers
    assert sum(each["blocks"] for each in reports) < (passing + 20) * BLOCKS_PER_TEST


@pytest.mark.slow
def test_a_leak_would_show(tmp_path):
    printed, [report] = run_suite(tmp_path, 1, "test_leaks")
    assert "1 passed" in printed
    assert (report["threads"], report["files"], report["hubs"]) == (1, 1, 3)
    assert report["blocks"] > 10_000
