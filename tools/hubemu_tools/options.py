"""The options that several commands share."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from hubemu.config import user_data_folder

STATE_VARIABLE = "HUBEMU_STATE"

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}

Command = TypeVar("Command", bound=Callable[..., Any])


class _Seconds(click.FloatRange):
    name = "seconds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        if math.isnan(seconds):  # It passes every range check.
            self.fail(f"{value} is not a number of seconds.", param, ctx)
        return seconds


def duration(text: str) -> float:
    """The type of an option in virtual seconds, which may be given in another unit."""
    match = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+) ?(ms|s|m|h|d|)", text.lower())
    if match is None:
        raise click.BadParameter(f"{text!r} is not a time such as 90, 1.5s, 250ms, 5m, 2h or 7d.")
    return float(match[1]) * _UNIT_SECONDS[match[2] or "s"]


def size(text: str) -> int:
    """The type of an address or a number of bytes, written as esptool takes it."""
    match = re.fullmatch(r"(0x[0-9a-f]{1,8})|([0-9]{1,10})(?:([km])i?b?)?", text.lower())
    if match is None:
        raise click.BadParameter(f"{text!r} is not a size such as 4096, 0x1000, 4k or 16MB.")
    return int(match[1], 16) if match[1] else int(match[2]) << {"k": 10, "m": 20}.get(match[3], 0)


SECONDS = _Seconds(0, 1e9, min_open=True)


def _remember_state(ctx: click.Context, _: click.Parameter, value: str | None) -> None:
    if value == "":
        raise click.BadParameter("it names no folder.")
    if value is not None:
        # `meta` is shared with the subcommand, so the option works before and after its name.
        ctx.meta[STATE_VARIABLE] = value


state_option = click.option(
    "--state",
    metavar="DIR",
    expose_value=False,
    callback=_remember_state,
    help=f"The hub's state folder. Default: ${STATE_VARIABLE}, else one in your data folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
serial_option = click.option(
    "--serial",
    metavar="PORT",
    help="A pty's path or socket://HOST:PORT. Default: that of the hub in the state folder.",
)
seed_option = click.option("--seed", type=int, help="Make the hub's random choices repeatable.")
clock_option = click.option(
    "--clock",
    type=click.Choice(["running", "frozen"]),
    help="Whether hub time follows real time. Default: running.",
)


def hub_options(command: Command) -> Command:
    """`--state`, `--host` and `--port`, for a command that is a hub's client."""
    host = click.option(
        "--host", help="Reach this hub instead, with the key in $ALYT_LAN_NOISE_KEY."
    )
    port = click.option("--port", type=click.IntRange(1, 65535), help="Its port. Default: 6053.")
    return state_option(host(port(command)))


def serial_options(command: Command) -> Command:
    """`--serial`, `--state` and `--json`, for a command that uses the serial port."""
    return serial_option(control_options(command))


def control_options(command: Command) -> Command:
    """`--state` and `--json`, for a command that uses the control API."""
    return state_option(json_option(command))


def runs_alone(as_json: bool) -> bool:
    """Whether a group was given no subcommand. If it has one, that gets the group's `--json`."""
    ctx = click.get_current_context()
    if ctx.invoked_subcommand is not None:
        ctx.default_map = {ctx.invoked_subcommand: {"as_json": as_json}}
    return ctx.invoked_subcommand is None


def state_was_given() -> bool:
    return STATE_VARIABLE in click.get_current_context().meta


def state_path() -> Path:
    given = click.get_current_context().meta.get(STATE_VARIABLE) or os.environ.get(STATE_VARIABLE)
    return Path(os.path.expanduser(given)).absolute() if given else default_state_path()


def default_state_path() -> Path:
    return user_data_folder() / "default"


def without_unset(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
