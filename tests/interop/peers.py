"""Where `make interop` puts the outside peers, and where the outside test files are."""

import json
import os
import select
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PEER_PYTHON = ROOT / ".peers/python/bin/python"
CHIP_PYTHON = ROOT / ".peers/chip/bin/python"
RADIO_PYTHON = ROOT / ".peers/radio/bin/python"
ESPTOOL_VENV = Path(os.environ.get("HUBEMU_ESPTOOL_VENV", ROOT / ".peers/esptool"))
ESPTOOL = ESPTOOL_VENV / "bin/esptool"
ESPTOOL_PYTHON = ESPTOOL_VENV / "bin/python"
NODE_MODULES = ROOT / ".peers/node/node_modules"
VITEST_MODULES = ROOT / ".peers/vitest/node_modules"
MICROPYTHON = ROOT / ".peers/micropython/bin/micropython"
NODE = ROOT / ".peers/micropython/bin/node"
TEST_DATA = Path(os.environ.get("HUBEMU_TEST_DATA", ROOT.parent / "shared/data"))
ANSWER_SECONDS = 90


def give_up(reason):
    """Skip the test, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(path):
    """Return the path of a peer or test file, or give up."""
    if not path.exists():
        give_up(f"{path} is missing")
    return path


def outside_json(name):
    return json.loads(require(TEST_DATA / name).read_bytes())


@contextmanager
def conversation(interpreter, script, *args):
    """Start a script that answers each line of JSON with one. Gives `ask(operation, *values)`."""
    command = [require(interpreter), script, *args]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # The scripts share their serving loop with the benchmark's.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tools")])}
    with subprocess.Popen(command, encoding="utf-8", env=environment, **pipes) as peer:

        def ask(*question):
            print(json.dumps(question), file=peer.stdin, flush=True)
            if not select.select([peer.stdout], [], [], ANSWER_SECONDS)[0]:
                peer.kill()  # Its late answer would be taken for that to the next question.
                pytest.fail(f"the peer did not answer {question[0]} in {ANSWER_SECONDS} s")
            line = peer.stdout.readline()
            assert line, f"the peer ended during {question[0]}"
            answer = json.loads(line)
            assert "error" not in answer, answer["error"]
            return answer.get("result")

        try:
            yield ask
        finally:
            peer.kill()
