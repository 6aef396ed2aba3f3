from typing import Any

import click

from .. import options
from ..control.client import control
from ..output import report


@click.group(invoke_without_command=True)
@options.control_options
def clock(as_json: bool) -> None:
    """Show the hub's virtual time, or stop or move it.

    A TIME is in seconds, or has a unit: 250ms, 5m, 2h, 7d.
    """
    if options.runs_alone(as_json):
        _show(control("clock/now"), as_json)


@clock.command()
@options.control_options
def freeze(as_json: bool) -> None:
    """Stop the clock. The hub still answers."""
    _show(control("clock/freeze"), as_json)


@clock.command()
@options.control_options
def unfreeze(as_json: bool) -> None:
    """Let the clock follow real time."""
    _show(control("clock/unfreeze"), as_json)


@clock.command()
@click.argument("time", type=options.duration)
@options.control_options
def advance(time: float, as_json: bool) -> None:
    """Let TIME pass, with everything that happens on the way."""
    _show(control("clock/advance", seconds=time), as_json)


@clock.command()
@click.argument("time", type=options.duration)
@options.control_options
def jump(time: float, as_json: bool) -> None:
    """Skip TIME in one step. What is overdue then happens once."""
    _show(control("clock/jump", seconds=time), as_json)


@clock.command()
@options.control_options
def settle(as_json: bool) -> None:
    """Move time until no frame, command or motor is in flight."""
    _show(control("clock/settle"), as_json)


def _show(time: dict[str, Any], as_json: bool) -> None:
    report(time, as_json, f"{time['now']:.3f} s, {'frozen' if time['frozen'] else 'running'}")
