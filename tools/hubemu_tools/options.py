"""The options that several commands share."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

STATE_VARIABLE = "HUBEMU_STATE"

Command = TypeVar("Command", bound=Callable[..., Any])


class _Seconds(click.FloatRange):
    name = "seconds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        if math.isnan(seconds):  # It passes every range check.
            self.fail(f"{value} is not a number of seconds.", param, ctx)
        return seconds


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


def state_was_given() -> bool:
    return STATE_VARIABLE in click.get_current_context().meta


def state_path() -> Path:
    given = click.get_current_context().meta.get(STATE_VARIABLE) or os.environ.get(STATE_VARIABLE)
    return Path(os.path.expanduser(given)).absolute() if given else default_state_path()


def default_state_path() -> Path:
    from platformdirs import user_data_path

    return user_data_path("hubemu", appauthor=False) / "default"


def without_unset(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
