"""What it costs a pytest run that uses no hub to have our plugin installed."""

import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import mkdtemp

from .errors import BenchFailed
from .rig import SCRIPTS, Program, Rig
from .samplers import Sampler, after_one_unmeasured

ALLOWANCE_SECONDS = 0.020


def with_plugin(rig: Rig) -> Sampler:
    return _cpu_of_pytest(rig, "-p", "hubemu")


def without_plugin_plus_allowance(rig: Rig) -> Sampler:
    sample = _cpu_of_pytest(rig)
    return lambda: sample() + ALLOWANCE_SECONDS


def _cpu_of_pytest(rig: Rig, *options: str) -> Sampler:
    if find_spec("pytest") is None:
        raise BenchFailed("This row needs: pip install pytest")
    test = Path(mkdtemp(dir=rig.scratch), "test_nothing.py")
    test.write_text("def test_nothing(): pass\n")
    command = [sys.executable, str(SCRIPTS / "pytest_run.py"), str(test), *options]

    def sample() -> float:
        with rig.start(Program("pytest", command)) as child:
            return float(child.read_line())

    return after_one_unmeasured(sample)
