"""Reads from the console how a boot went."""

import re
import time
from collections.abc import Callable
from typing import NamedTuple

from hubemu.errors import HubError

from .connection import Connection

# Longer than the watchdog takes over a firmware that hangs as it starts.
BOOT_SECONDS = 30.0

Echo = Callable[[str], None]

_STARTED = re.compile(r"I \(\d+\) boot: Firmware ([0-9a-f]{12}) started")
_GAVE_UP = re.compile(r"E \(\d+\) boot: No bootable app\. (.*)")
_REJECTED = re.compile(r"E \(\d+\) esp_image: (.*)")


class Boot(NamedTuple):
    firmware: str | None  # The start of its SHA-256, or None if nothing runs.
    error: str  # Why the bootloader's first choice does not run, if it does not.

    def failure(self, what: str) -> HubError:
        return HubError(f"{what} {self.error}".rstrip())


def await_boot(connection: Connection, echo: Echo = lambda line: None) -> Boot:
    deadline, error = time.monotonic() + BOOT_SECONDS, ""
    while (left := deadline - time.monotonic()) > 0:
        line = connection.read_line(left)
        if line is None:
            break
        echo(line)
        if started := _STARTED.fullmatch(line):
            return Boot(started[1], error)
        if gave_up := _GAVE_UP.fullmatch(line):
            return Boot(None, gave_up[1])
        if not error and (complaint := _REJECTED.fullmatch(line)):
            error = complaint[1]
    raise HubError(f"The hub did not finish booting in {BOOT_SECONDS:g} s. {error}".rstrip())
