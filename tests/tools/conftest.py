import sys
from contextlib import ExitStack

import pytest

from hubemu_tools.cli import main
from hubemu_tools.control.server import serving
from tests.tools.support import Outcome, start


@pytest.fixture(autouse=True)
def private_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBEMU_STATE", str(tmp_path / "state"))
    monkeypatch.delenv("ALYT_LAN_NOISE_KEY", raising=False)


@pytest.fixture
def stored_hub(hub_factory, tmp_path):
    """Makes a hub that commands find by the state folder."""
    return lambda *args, **options: hub_factory(*args, state=tmp_path / "state", **options)


@pytest.fixture
def control(hub, tmp_path):
    """The control API of `hub`, which must be a stored one."""
    with serving(hub, tmp_path / "state") as access:
        yield access


@pytest.fixture
def hubctl(monkeypatch, capsys):
    """Runs a command in this process, which is quicker than starting one."""

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["hubctl", *map(str, args)])
        with pytest.raises(SystemExit) as exit:
            main()
        return Outcome(exit.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def spawn():
    """Starts a command as a process, which ends with the test."""
    with ExitStack() as processes:
        yield lambda *args, **options: processes.enter_context(start(*args, **options))
