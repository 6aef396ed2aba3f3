"""Reads from the console how a boot went."""

import re
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hubemu.errors import HubError

from .connection import Connection

# Longer than the watchdog takes over a firmware that hangs as it starts.
BOOT_SECONDS = 30.0
# The radio is up within this, and the firmware has heard of it.
PROBATION_SECONDS = 0.2

Echo = Callable[[str], None]

_STARTED = re.compile(r"I \(\d+\) boot: Firmware ([0-9a-f]{12}) started")
_GAVE_UP = re.compile(r"E \(\d+\) boot: No bootable app\. (.*)")
_REJECTED = re.compile(r"E \(\d+\) esp_image: (.*)")
_CRASHED = re.compile(r"E \(\d+\) (?:panic|task_wdt): +(.*)")


class Boot(NamedTuple):
    firmware: str | None  # The start of its SHA-256, or None if nothing runs.
    error: str  # Why the bootloader's first choice does not run, if it does not.

    def failure(self, what: str) -> HubError:
        return HubError(f"{what} {self.error}".rstrip())


def await_boot(connection: Connection, echo: Echo = lambda line: None) -> Boot:
    error = ""
    for line in _lines(connection, BOOT_SECONDS, echo):
        if started := _STARTED.fullmatch(line):
            return Boot(started[1], error)
        if gave_up := _GAVE_UP.fullmatch(line):
            return Boot(None, gave_up[1])
        if not error and (complaint := _REJECTED.fullmatch(line)):
            error = complaint[1]
    raise HubError(f"The hub did not finish booting in {BOOT_SECONDS:g} s. {error}".rstrip())


def early_crash(connection: Connection, echo: Echo) -> str | None:
    """The place and the error, if the firmware that has just started crashes at once."""
    traceback = []
    for line in _lines(connection, PROBATION_SECONDS, echo):
        if crashed := _CRASHED.fullmatch(line):
            if crashed[1] == "Rebooting...":
                break
            traceback.append(crashed[1])
    return ": ".join(traceback[-2:]) or None


def _lines(connection: Connection, seconds: float, echo: Echo) -> Iterator[str]:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if (line := connection.read_line(left)) is not None:
            echo(line)
            yield line
