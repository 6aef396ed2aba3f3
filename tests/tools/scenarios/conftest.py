import sys
from pathlib import Path
from textwrap import dedent

import pytest


@pytest.fixture
def scenario(hubctl, tmp_path, monkeypatch):
    """Writes `s.yaml` in the current folder, and runs it."""
    monkeypatch.chdir(tmp_path)

    def run(text, *args):
        Path("s.yaml").write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        return hubctl("scenario", "s.yaml", *args)

    return run


@pytest.fixture
def agent():
    """The end of a command line that runs some code, with the names of `quick_agent.py`."""
    prelude = Path(__file__).with_name("quick_agent.py").read_text()
    return lambda code: ("--", sys.executable, "-c", prelude + dedent(code))
