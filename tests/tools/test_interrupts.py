"""Ctrl-C and SIGTERM. HUBEMU_SWEEP_STEPS sets at how many moments each command meets them."""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest

from hubemu import Hub
from tests.tools.support import finish, start

STEPS = int(os.environ.get("HUBEMU_SWEEP_STEPS", 2))
# Before our first line it is Python that answers, so the program says when that is over.
ANNOUNCING = """
import os
from hubemu_tools import __main__, interrupts
take_over = interrupts.take_over
interrupts.take_over = lambda: (take_over(), os.write(1, b"."))
__main__.main()
"""
RUN = "run --port 0 --json --exit-with-stdin"


def program(code):
    return [sys.executable, "-c", code]


def as_a_command(body):
    setup = "import os, signal, time\nfrom hubemu_tools import interrupts, stopping\n"
    setup += "interrupts.take_over()\nwith interrupts.deciding_the_exit():\n"
    lines = ["interrupts.begin_command()", *body.strip().splitlines()]
    return program(setup + "".join(f"    {line}\n" for line in lines))


def sweep(command, tmp_path, steps=STEPS):
    """Signals a command at moments across the time that it takes when its input is closed."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    options = {"program": program(ANNOUNCING), "env": os.environ | {"TMPDIR": str(scratch)}}

    def run(number=None, delay=0):
        with start(*command, **options) as process:
            os.read(process.stdout.fileno(), 1)
            began = time.monotonic()
            process.stdin.close()
            process.stdin = None
            if number is not None:
                time.sleep(delay)
                for _ in range(3):  # As impatient people do.
                    process.send_signal(number)
                    time.sleep(0.003)
            status, _, complaints = finish(process, None)
        assert "Traceback" not in complaints and "Exception" not in complaints, complaints
        assert not list(scratch.iterdir())
        assert not left_running(scratch)
        return status, complaints, time.monotonic() - began

    usual_status, usual_complaints, lifetime = run()
    assert usual_status == 0 or command[0] == "scenario", usual_complaints  # Its agent is idle.
    for step in range(steps):
        number = (signal.SIGINT, signal.SIGTERM)[step % 2]
        status, complaints, _ = run(number, lifetime * (step + 0.5) / steps)
        assert status in (usual_status, 128 + number)
        assert set(complaints.splitlines()) <= set(usual_complaints.splitlines())


def left_running(scratch):
    found = []
    for process in psutil.Process().children(recursive=True) + psutil.Process(1).children():
        with suppress(psutil.Error):
            found += [process] if process.environ().get("TMPDIR") == str(scratch) else []
    return psutil.wait_procs(found, timeout=5)[1]


@pytest.mark.parametrize("command", [f"{RUN} --temp --hubs 3", "mcp --embedded"])
@pytest.mark.one_in(2)
def test_nothing_is_left_behind(command, tmp_path):
    sweep(command.split(), tmp_path)


def test_the_state_survives(tmp_path):
    with Hub(state=tmp_path / "state") as hub:
        hub.add_device(name="Kept", kind="plug")
        key = hub.key
    sweep(RUN.split(), tmp_path)
    names = {path.name for path in (tmp_path / "state").iterdir()}
    assert names - {"lock"} == {"identity.json", "world.cbor"}
    with Hub(state=tmp_path / "state") as hub:
        assert (hub.key, hub.device("Kept").kind) == (key, "plug")


def test_a_signal_while_the_commands_load(spawn):
    hook = "import os, sys\nsys.addaudithook(lambda event, args: event == 'import'"
    hook += " and args[0] == 'click' and os.kill(os.getpid(), 2))\n"
    assert finish(spawn("--help", program=program(hook + ANNOUNCING))) == (130, ".", "")


@pytest.mark.parametrize(
    ("body", "printed"),
    [
        (  # A second signal does not cut the tidying short.
            "try:\n os.kill(os.getpid(), 15); time.sleep(50)\n"
            "finally:\n os.kill(os.getpid(), 2); print('tidy')",
            "tidy\n",
        ),
        (  # Python would print the exception, and go on.
            "class Thing:\n def __del__(self): os.kill(os.getpid(), 15); time.sleep(50)\n"
            "Thing()\ntime.sleep(50); print('lost')",
            "",
        ),
        (
            "with interrupts.held_back():\n os.kill(os.getpid(), 15); print('whole')\n"
            "time.sleep(50); print('lost')",
            "whole\n",
        ),
        (  # Tidying meets a half-made thing.
            "try:\n os.kill(os.getpid(), 15); time.sleep(50)\nfinally:\n None.close()",
            "",
        ),
        (  # A server that is stuck before it serves.
            "stopping._PATIENCE_SECONDS = 0.05\nstopping.listen_for_stop(False)\n"
            "os.kill(os.getpid(), 15); time.sleep(50); print('lost')",
            "",
        ),
    ],
    ids=["twice", "finalizer", "held back", "failed tidying", "stuck"],
)
def test_awkward_moments(spawn, body, printed):
    assert finish(spawn(program=as_a_command(body))) == (143, printed, "")
