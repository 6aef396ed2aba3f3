"""The commands that `hubctl cpc serve` takes on its standard input, one to a line."""

import os
import shlex
import signal
import sys
import time
from collections.abc import Iterator
from errno import EIO
from typing import Any

import click

from hubemu.errors import HubError
from hubemu.faults import FAULTS
from hubemu.served_radio import FAULT_NAMES, ServedRadio
from hubemu.spelling import choose

from ..adapter.jsonrpc import Json
from ..assignments import parse_state
from ..fault_words import DEVICE_USAGE, report_active, report_ended, starter
from ..output import note, print_json, print_table, report, say, value_text

LONGEST_LINE = 4096

_FOREGROUND_POLL_SECONDS = 0.5
_HELP = {
    "show": ("[DEVICE]", "Show the devices' values"),
    "set": ("DEVICE CAPABILITY.KEY=VALUE...", "Change a device, as a person or the weather would"),
    "status": ("", "Show what the radio runs, its binding and its network"),
    "fault": ("[NAME [DEVICE] [OPTION=VALUE]...]", "Stage a fault, or list the active ones"),
    "end": ("[ID|NAME]", "End one fault, those of one name, or all"),
    "reset": ("", "Switch the radio off and on"),
    "unplug": ("", "Take the port away"),
    "plug": ("", "Bring it back"),
    "help": ("", "Show this. `fault NAME --help` has a fault's options"),
}


class Console:
    """With `as_json`, each command is answered by one line."""

    def __init__(self, radio: ServedRadio, as_json: bool) -> None:
        self._radio = radio
        self._as_json = as_json

    def obey(self, line: str) -> None:
        try:
            if words := split(line):
                self._run(choose("command", words[0], _HELP), words[1:])
        except (HubError, click.ClickException) as error:
            message = error.format_message() if isinstance(error, click.ClickException) else error
            if self._as_json:
                print_json({"error": str(message)})
            else:
                note(str(message))

    def stage(self, name: str, device: str | None, options: Json, **limits: Any) -> Json:
        return self._radio.fault(name, device, **limits, **options).as_dict()

    def fault(self, words: list[str], is_quiet: bool = False) -> None:
        row = FAULTS[choose("fault", words[0] if words else "", FAULTS)]
        shown = None if is_quiet else self._as_json
        as_json = click.option("--json", "as_json", hidden=True, callback=lambda *_: shown)
        command = starter(row, self.stage, as_json, "end")
        command.main(words[1:], f"fault {row.name}", standalone_mode=False)

    def _run(self, name: str, words: list[str]) -> None:
        radio = self._radio
        match name, words:
            case "show", [] | [_]:
                self._show(words)
            case "set", [device, first, *_] if "=" in first:
                target = radio.device(device)
                for capability, values in parse_state(words[1:], target.state).items():
                    target.set(capability, **values)
                self._show([device])
            case "fault", []:
                report_active([each.as_dict() for each in radio.faults], self._as_json)
            case "fault", _:
                self.fault(words)
            case "end", [] | [_]:
                self._end(words)
            case "status" | "reset" | "unplug" | "plug", []:
                actions = {"reset": radio.reset, "unplug": radio.unplug, "plug": radio.plug_in}
                actions.get(name, lambda: None)()
                self._status()
            case "help", _:
                self._help()
            case _:
                raise HubError(
                    f"Usage: {name} {_HELP[name][0]}".strip() + ". Quote a name that has spaces."
                )

    def _show(self, names: list[str]) -> None:
        devices = [self._radio.device(each) for each in names] or self._radio.devices
        shown: list[Json] = [{"name": d.name, "via": d.via, "state": d.state} for d in devices]
        if self._as_json or not shown:
            report(shown, self._as_json, "The house has no devices.")
        else:
            rows = ([each["name"], each["via"], _values(each["state"])] for each in shown)
            print_table(["Device", "Via", "Values"], rows)

    def _end(self, which: list[str]) -> None:
        wanted = {each if each.isdecimal() else choose("fault", each, FAULTS) for each in which}
        ended = [f for f in self._radio.faults if not which or wanted & {str(f.id), f.name}]
        for fault in ended:
            fault.end()
        report_ended([each.as_dict() for each in ended], bool(which), self._as_json)

    def _status(self) -> None:
        radio = self._radio
        network = radio.network
        status = {
            "serial": radio.port,
            "running": radio.running,
            "app_version": radio.app_version,
            "bound": radio.is_bound,
            "channel": network and network["channel"],
        }
        words = (f"{name} {value_text({'value': value})}" for name, value in status.items())
        report(status, self._as_json, ", ".join(words))

    def _help(self) -> None:
        usages = {f"{name} {usage}".strip(): about for name, (usage, about) in _HELP.items()}
        faults = [f"{name} {DEVICE_USAGE[FAULTS[name].device]}".strip() for name in FAULT_NAMES]
        if self._as_json:
            print_json({"commands": usages, "faults": faults})
        else:
            print_table(["Command", "Does"], usages.items())
            say(f"Faults: {', '.join(faults)}")


def split(line: str) -> list[str]:
    if len(line) > LONGEST_LINE:
        raise HubError(f"A line has at most {LONGEST_LINE} characters.")
    try:
        return shlex.split(line)
    except ValueError as error:
        raise HubError(f"{error}.") from None


def allow_background() -> None:
    """Else a shell would stop the radio for reading the terminal after `serve &`."""
    if sys.platform != "win32":
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)


def typed_lines() -> Iterator[str]:
    """Unbuffered, since a thread that waits in `sys.stdin` makes Python abort at exit."""
    rest = b""
    while data := _read():
        *lines, rest = (rest + data).split(b"\n")
        rest = rest[: 4 * LONGEST_LINE + 1]
        yield from map(os.fsdecode, lines)
    yield os.fsdecode(rest)


def _read() -> bytes:
    while True:
        try:
            return os.read(0, LONGEST_LINE)
        except OSError as error:
            if error.errno != EIO or not os.isatty(0):
                return b""
            time.sleep(_FOREGROUND_POLL_SECONDS)


def _values(state: dict[str, Json]) -> str:
    return " ".join(
        f"{capability}.{key}={value_text({'value': value})}"
        for capability, values in state.items()
        for key, value in values.items()
    )
