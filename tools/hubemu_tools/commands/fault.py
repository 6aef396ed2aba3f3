from functools import partial

import click

from hubemu.errors import HubError
from hubemu.faults import FAULTS
from hubemu.spelling import choose

from .. import options
from ..control.client import control
from ..fault_words import DEVICE_USAGE, report_active, report_ended, starter

_LAYER_TITLES = {"lan": "LAN", "hub": "Hub", "radio": "Radio", "device": "Device"}
_stage = partial(control, "fault/start")


class _FaultGroup(click.Group):
    """Each row of the table of faults is a subcommand."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        try:
            name = choose("fault", cmd_name, [*FAULTS, *self.commands])
        except HubError as error:
            if ctx.resilient_parsing:
                return None
            raise click.UsageError(str(error)) from None
        command = self.commands.get(name) or starter(
            FAULTS[name], _stage, options.control_options, "hubctl fault end"
        )
        if ctx.resilient_parsing:
            from ..completion import equip

            equip(command)
        return command

    def list_commands(self, ctx: click.Context) -> list[str]:
        """--help lists the faults by layer."""
        return [*FAULTS, *self.commands] if ctx.resilient_parsing else super().list_commands(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for layer, title in _LAYER_TITLES.items():
            rows = [row for row in FAULTS.values() if row.layer == layer]
            with formatter.section(f"{title} faults"):
                formatter.write_dl(
                    [(f"{row.name} {DEVICE_USAGE[row.device]}", row.summary) for row in rows]
                )
        super().format_commands(ctx, formatter)


@click.group(cls=_FaultGroup, invoke_without_command=True, subcommand_metavar="[NAME [ARGS]...]")
@options.control_options
def fault(as_json: bool) -> None:
    """Stage the fault NAME, or list the active ones. `hubctl fault NAME --help` has its options.

    \b
    hubctl fault reply-lost --count 1
    hubctl fault slow "front door" --seconds 5m delay=3
    hubctl fault end slow
    """
    if options.runs_alone(as_json):
        report_active(control("fault/list")["faults"], as_json)


def _fault_names(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    return [name for name in FAULTS if name.startswith(incomplete)]


@fault.command()
@click.argument("which", metavar="[ID|NAME]", required=False, shell_complete=_fault_names)
@click.argument("device", required=False)
@options.control_options
def end(which: str | None, device: str | None, as_json: bool) -> None:
    """End one fault, those of one name (on DEVICE), or all."""
    is_id = which is not None and which.isdecimal() and len(which) < 19
    wanted = {"id": int(which)} if which and is_id else {"name": which}
    ended = control("fault/end", device=device, **wanted)["faults"]
    report_ended(ended, bool(which), as_json)
