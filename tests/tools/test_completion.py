"""Tab, in a real bash on a terminal. zsh and fish are in the interop tests."""

import os
import select
import shlex
import subprocess
import sys
from contextlib import contextmanager

import pytest

from hubemu_tools.cli import COMMANDS

AWKWARD = "Bob's $(touch hit), `id` * !x lamp"
HOME = {"version": 1, "devices": [{"name": n, "kind": "light"} for n in ("Kitchen lamp", AWKWARD)]}
TYPED_AND_MEANT = [
    ("dev\t", ["devices"]),
    ("cpc pro\t", ["cpc", "probe"]),
    ("run --clock fr\t--exit\t", ["run", "--clock", "frozen", "--exit-with-stdin"]),
    ("run my-ho\t", ["run", "my-home.yaml"]),
    ("fault offl\tKit\t", ["fault", "offline", "Kitchen lamp"]),
    ("act Bob\t", ["act", AWKWARD]),
]
BASH = ["bash", "--norc", "-i"]


@pytest.fixture
def hub(stored_hub):
    return stored_hub(HOME)


@contextmanager
def terminal(shell, setup, folder):
    """Gives a function from the keys typed after `hubctl` to the words that the shell runs."""
    (folder / "my-home.yaml").touch()
    (folder / "bin").mkdir()
    script = folder / "bin/hubctl"
    script.write_text(
        '#!/bin/sh\nif [ -n "$_HUBCTL_COMPLETE" ] || [ "$1" = completion ]; then\n'
        f'exec {shlex.quote(sys.executable)} -m hubemu_tools "$@"; fi\n'
        'printf "%s\\n" "$@" > words; echo "has" "run"\n'
    )
    script.chmod(0o700)
    environment = {name: text for name, text in os.environ.items() if not name.startswith("XDG")}
    environment |= {"PATH": f"{script.parent}:{os.environ['PATH']}", "HOME": str(folder)}
    ours, theirs = os.openpty()
    options = {"cwd": folder, "env": environment | {"TERM": "dumb"}}

    def wait_for(sign):
        shown = b""
        while sign not in shown:
            assert select.select([ours], [], [], 30)[0], shown
            shown += os.read(ours, 4096)
        assert b"Traceback" not in shown

    def words_after(keys):
        os.write(ours, f"hubctl {keys}\r".encode())
        wait_for(b"has run")
        return (folder / "words").read_text().splitlines()

    with subprocess.Popen(shell, preexec_fn=lambda: os.login_tty(theirs), **options) as process:
        try:
            os.write(ours, f"{setup}; echo 'is' 'set'\r".encode())
            wait_for(b"is set")
            yield words_after
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.fixture
def offered(hubctl, monkeypatch):
    def ask(line):
        words = ["hubctl", *line.split(" ")]
        monkeypatch.setenv("_HUBCTL_COMPLETE", "bash_complete")
        monkeypatch.setenv("COMP_WORDS", "\n".join(words))
        monkeypatch.setenv("COMP_CWORD", str(len(words) - 1))
        status, printed, complaints = hubctl()
        assert (status, complaints) == (0, "")
        return [each.partition(",")[2] for each in shlex.split(printed)]

    return ask


def test_bash(control, tmp_path):
    with terminal(BASH, 'eval "$(hubctl completion bash)"', tmp_path) as words_after:
        for keys, meant in TYPED_AND_MEANT:
            assert words_after(keys) == meant
        assert words_after('act "kit\t') == ["act", "Kitchen lamp"]
        assert words_after('act "Bob\t') == words_after("act 'Bob\t") == ["act", AWKWARD]
        assert words_after("run --clock=fr\t") == ["run", "--clock=frozen"]
    assert not (tmp_path / "hit").exists()


def test_every_command_offers_its_options(offered):
    assert offered("") == list(COMMANDS)
    for name in COMMANDS:
        assert "--help" in offered(f"{name} --")


def test_faults_and_devices(offered, hub, control, tmp_path, monkeypatch):
    assert {"reply-lost", "end"} <= set(offered("fault "))
    assert offered("fault end reply-lo") == ["reply-lost"]
    staged = hub.fault("reply-lost", count=1)
    assert offered("trace --device k") == offered("world set K") == ["Kitchen lamp"]
    assert staged.hits == 0
    assert offered("act --host 127.0.0.1 K") == []
    monkeypatch.setenv("HUBEMU_STATE", str(tmp_path / "none"))
    assert offered("act K") == []
    assert offered(f"--state {tmp_path}/state act K") == ["Kitchen lamp"]


def test_mistakes_are_quiet_and_no_plugin_runs(offered, tmp_path):
    for line in ("devcies --js", "cpc porbe --js", "fault nothing x"):
        assert "--host" not in offered(line)
    (tmp_path / "mine.py").write_text("raise SystemExit(9)")
    assert offered(f"run --plugin {tmp_path}/mine.py --hub") == ["--hubs"]


def test_listing_the_commands_imports_none():
    variables = {"_HUBCTL_COMPLETE": "bash_complete", "COMP_WORDS": "hubctl", "COMP_CWORD": "1"}
    command = [sys.executable, "-X", "importtime", "-m", "hubemu_tools"]
    ran = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert "plain,devices" in ran.stdout
    assert "hubemu.state_folder" not in ran.stderr
