"""Runs a command in a process group of its own, and keeps the end of what it prints."""

import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from hubemu.identity import KEY_VARIABLE

from ..interrupts import held_back
from .stage import AgentDidNotRun

KEPT_BYTES = 32 * 1024

# They lead to some other hub, which an agent under test has no business with.
_WITHHELD = (KEY_VARIABLE, "HUBEMU_CONTROL_TOKEN", "HUBEMU_CLOUD_TOKEN", "CC_MCP_API_KEY")
_POLL_SECONDS = 0.01
_GRACE_SECONDS = 2
_PIPE_BYTES = 1024 * 1024  # No less than a pipe holds, so that one read empties it.


class Ending(NamedTuple):
    """`status` is None if the command had to be ended."""

    status: int | None
    stdout: str
    stderr: str


def run_process(
    command: Sequence[str], variables: Mapping[str, str], timeout: float, stop: threading.Event
) -> Ending:
    deadline = time.monotonic() + timeout
    stdout, stderr = bytearray(), bytearray()
    with ExitStack() as stack, selectors.DefaultSelector() as pipes:
        with ExitStack() as running:
            with held_back():
                process = stack.enter_context(_start(command, variables))
                running.callback(_end_group, process)
            assert process.stdout and process.stderr
            pipes.register(process.stdout, selectors.EVENT_READ, stdout)
            pipes.register(process.stderr, selectors.EVENT_READ, stderr)
            # The pipes' ends say nothing: a child of the command may hold them open.
            while process.poll() is None and time.monotonic() < deadline and not stop.is_set():
                _read(pipes, _POLL_SECONDS)
            status = process.poll()
        _read(pipes, 0)
    return Ending(status, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


def _start(command: Sequence[str], variables: Mapping[str, str]) -> subprocess.Popen[bytes]:
    inherited = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**inherited, **variables},
            start_new_session=True,
        )
    except OSError as error:
        raise AgentDidNotRun(f"Cannot run {command[0]!r}: {error.strerror}.") from None


def _read(pipes: selectors.BaseSelector, patience: float) -> None:
    for pipe, _ in pipes.select(patience):
        if data := os.read(pipe.fd, _PIPE_BYTES):
            pipe.data.extend(data)
            del pipe.data[:-KEPT_BYTES]
        else:
            pipes.unregister(pipe.fileobj)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        raise NotImplementedError("Windows has no process groups.")
    # macOS refuses to signal a group of which only zombies are left.
    with suppress(ProcessLookupError, PermissionError):
        try:
            os.killpg(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
