"""The audit log: one line of JSON for each decision, written before the call runs.

Callers pass only values that they recognised, never a request's own text, which may hold a PIN.
"""

import os
import threading
from collections.abc import Callable
from io import FileIO
from pathlib import Path
from typing import Any

from hubemu.errors import HubError

from ..adapter.jsonrpc import encode

MAX_BYTES = 16 * 2**20
OLD_FILES = 7


class AuditLog:
    def __init__(
        self, path: Path, timestamp: Callable[[], str], max_bytes: int = MAX_BYTES
    ) -> None:
        self._path = path
        self._timestamp = timestamp
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self._file = self._open()

    def record(
        self, decision: str, caller: str | None, tool: str | None, /, **details: Any
    ) -> None:
        entry = {"time": self._timestamp(), "decision": decision, "caller": caller, "tool": tool}
        line = encode(entry | details) + b"\n"
        with self._lock:
            try:
                if self._file.tell() >= self._max_bytes:
                    self._rotate()
                while line:
                    line = line[self._file.write(line) :]
            except OSError as error:
                raise HubError(f"The audit log cannot be written: {error.strerror}.") from None

    def close(self) -> None:
        self._file.close()

    def _open(self) -> FileIO:
        return FileIO(self._path, "a", opener=lambda name, flags: os.open(name, flags, 0o600))

    def _rotate(self) -> None:
        names = [self._path, *(Path(f"{self._path}.{n + 1}") for n in range(OLD_FILES))]
        for number in reversed(range(OLD_FILES)):
            if names[number].exists():
                names[number].replace(names[number + 1])
        full, self._file = self._file, self._open()
        full.close()
