"""Where `make interop` puts the outside peers, and where the outside test files are."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PEER_PYTHON = ROOT / ".peers/python/bin/python"
NODE_MODULES = ROOT / ".peers/node/node_modules"
MICROPYTHON = ROOT / ".peers/micropython/bin/micropython"
TEST_DATA = Path(os.environ.get("HUBEMU_TEST_DATA", ROOT.parent / "shared/data"))


def require(path):
    """Return the path of a peer or test file. Without it a test skips, except in CI."""
    if not path.exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{path} is missing")
    return path


def outside_json(name):
    return json.loads(require(TEST_DATA / name).read_bytes())
