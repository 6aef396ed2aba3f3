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


def run_suite(folder, workers, chosen):
    command = [sys.executable, "-m", "pytest", "-q", "-n", str(workers), "-k", chosen]
    command += ["-p", leaks.__name__, "-p", "no:cacheprovider", suite.__file__]
    environment = {name: text for name, text in os.environ.items() if "PYTEST" not in name}
    run = subprocess.run(
        command,
        cwd=Path(__file__).parents[2],
        env=environment | {leaks.FOLDER_VARIABLE: str(folder)},
        capture_output=True,
        text=True,
    )
    return run.stdout + run.stderr, [json.loads(each.read_text()) for each in folder.iterdir()]


@pytest.mark.timeout(600)
def test_500_tests_pass_on_four_workers_and_leak_nothing(tmp_path):
    printed, reports = run_suite(tmp_path, 4, "test_passes or test_fails")
    assert "20 failed, 500 passed" in printed
    assert printed.count("hubemu: Hub(seed=") == 20
    assert [(each["threads"], each["files"], each["hubs"]) for each in reports] == [(0, 0, 0)] * 4
    assert sum(each["blocks"] for each in reports) < 520 * BLOCKS_PER_TEST


def test_a_leak_would_show(tmp_path):
    printed, [report] = run_suite(tmp_path, 1, "test_leaks")
    assert "1 passed" in printed
    assert (report["threads"], report["files"], report["hubs"]) == (1, 1, 3)
    assert report["blocks"] > 10_000
