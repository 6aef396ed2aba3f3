"""A process under measurement, which speaks in lines on its standard streams."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self

from hubemu.identity import KEY_VARIABLE

from .errors import BenchFailed

# Reads block, to keep the driver light, so a server that hangs has to be killed.
_MAX_LIFE_SECONDS = 600
_EXIT_SECONDS = 5
_LINUX_SCHEDULER_CLOCK = 2


class Child:
    def __init__(
        self, name: str, command: Sequence[str], environment: Mapping[str, str], folder: Path
    ) -> None:
        self.name = name
        self._key = environment[KEY_VARIABLE]
        self._stderr = TemporaryFile(dir=folder)  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=environment,
            cwd=folder,
        )
        self.pid = self._process.pid
        assert self._process.stdin is not None and self._process.stdout is not None
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        self._watchdog = threading.Timer(_MAX_LIFE_SECONDS, self._process.kill)
        self._watchdog.daemon = True
        self._watchdog.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._watchdog.cancel()
        try:
            with suppress(OSError):
                self._stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)
        finally:
            self._process.kill()
            self._process.wait()
            self._stdout.close()
            self._stderr.close()

    def exchange(self, request: bytes) -> bytes:
        try:
            self._stdin.write(request + b"\n")
            self._stdin.flush()
        except OSError:
            raise self._stopped() from None
        return self.read_line()

    def ask(self, operation: str, *arguments: Any) -> Any:
        """Of a script that ends in `serve`."""
        answer = json.loads(self.exchange(json.dumps([operation, *arguments]).encode()))
        if "error" in answer:
            raise BenchFailed(f"{self.name} failed to {operation}: {_ending_of(answer['error'])}")
        return answer.get("result")

    def read_line(self) -> bytes:
        line = self._stdout.readline()
        if not line:
            raise self._stopped()
        return line

    def cpu_seconds(self) -> float:
        """User and system time of all the process's threads."""
        if sys.platform == "linux":
            # The ID that clock_getcpuclockid(3) gives. /proc counts only in steps of 10 ms.
            return time.clock_gettime(~self.pid << 3 | _LINUX_SCHEDULER_CLOCK)
        else:  # noqa: RET505 (mypy needs the branch)
            try:
                import psutil
            except ImportError:
                raise BenchFailed("Reading CPU times here needs: pip install psutil") from None
            times = psutil.Process(self.pid).cpu_times()
            return times.user + times.system

    def _stopped(self) -> BenchFailed:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self._stderr.seek(0)
        said = self._stderr.read().decode(errors="replace").replace(self._key, "<key>")
        ending = _ending_of(said)
        return BenchFailed(f"{self.name} stopped with status {self._process.returncode}: {ending}")


def _ending_of(text: str) -> str:
    return " ".join(text.split())[-300:] or "it gave no reason"
