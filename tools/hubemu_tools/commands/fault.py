from typing import Any

import click

from hubemu.errors import HubError
from hubemu.faults import FAULTS, Option, Row
from hubemu.spelling import choose

from .. import options
from ..adapter.jsonrpc import Json
from ..assignments import parse_like
from ..control.client import control
from ..output import print_table, report

_LAYER_TITLES = {"lan": "LAN", "hub": "Hub", "radio": "Radio", "device": "Device"}
_DEVICE_USAGE = {"none": "", "optional": "[DEVICE]", "required": "DEVICE"}


class _FaultGroup(click.Group):
    """Each row of the table of faults is a subcommand."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        try:
            name = choose("fault", cmd_name, [*FAULTS, *self.commands])
        except HubError as error:
            raise click.UsageError(str(error)) from None
        return self.commands.get(name) or _starter(FAULTS[name])

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for layer, title in _LAYER_TITLES.items():
            rows = [row for row in FAULTS.values() if row.layer == layer]
            with formatter.section(f"{title} faults"):
                formatter.write_dl(
                    [(f"{row.name} {_DEVICE_USAGE[row.device]}", row.summary) for row in rows]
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
        active = control("fault/list")["faults"]
        if active and not as_json:
            print_table(["ID", "Fault", "Device", "Options", "Ends", "Hits"], map(_row, active))
        else:
            report(active, as_json, "No fault is active.")


@fault.command()
@click.argument("which", metavar="[ID|NAME]", required=False)
@click.argument("device", required=False)
@options.control_options
def end(which: str | None, device: str | None, as_json: bool) -> None:
    """End one fault, those of one name (on DEVICE), or all."""
    is_id = which is not None and which.isdecimal() and len(which) < 19
    wanted = {"id": int(which)} if which and is_id else {"name": which}
    ended = control("fault/end", device=device, **wanted)["faults"]
    lines = [f"Ended {_title(each)}. Hits: {each['hits']}." for each in ended]
    report(ended, as_json, *(lines or [f"No {'such ' if which else ''}fault is active."]))


def _starter(row: Row) -> click.Command:
    usage = f"{_DEVICE_USAGE[row.device]} {'[OPTION=VALUE]...' if row.options else ''}".strip()
    about = f"{row.summary}."
    if row.options:
        about += "\n\n\b\n" + "\n".join(map(_option_help, row.options))

    @click.command(row.name, help=about)
    @click.argument("words", metavar=usage, nargs=-1)
    @click.option("--seconds", type=options.duration, help="End after this much virtual time.")
    @click.option(
        "--count", type=int, hidden=not row.counts, help=f"End after this many {row.counts}."
    )
    @options.control_options
    def start(words: tuple[str, ...], as_json: bool, **limits: float | None) -> None:
        device, given = _parse_words(row, list(words))
        started = control("fault/start", name=row.name, device=device, options=given, **limits)
        ending = f"It ends {_ending(started)}." if started["active"] else "It is over already."
        report(started, as_json, f"Staged {_title(started)}. {ending}")

    return start


def _parse_words(row: Row, words: list[str]) -> tuple[str | None, dict[str, Any]]:
    by_name = {option.name: option for option in row.options}
    # A device's name may hold "=" too.
    is_device = words and (
        "=" not in words[0] or (row.needs_device and words[0].partition("=")[0] not in by_name)
    )
    device = words.pop(0) if is_device else None
    given = {}
    for word in words:
        typed_name, has_value, text = word.partition("=")
        if not has_value:
            raise click.UsageError(f"{word!r} is no OPTION=VALUE. Quote a name that has spaces.")
        option = by_name[choose(f"{row.name} option", typed_name, by_name)]
        given[option.name] = parse_like(option.type(), text)
    return device, given


def _option_help(option: Option) -> str:
    allowed = "|".join(option.choices) or ("NAME" if option.type is str else "NUMBER")
    notes = [] if option.limits is None else ["{} to {}".format(*option.limits)]
    notes += [] if option.default is None else [f"default {option.default}"]
    bracket = f" ({', '.join(notes)})" if notes else ""
    return f"{option.name}={allowed}\n    {option.meaning}{bracket}"


def _title(fault: Json) -> str:
    where = "" if fault["device"] is None else f" on {fault['device']}"
    return f"fault {fault['id']}: {fault['name']}{where}"


def _ending(fault: Json) -> str:
    limits = []
    if fault["seconds"] is not None:
        limits.append(f"at {fault['started'] + fault['seconds']:.3f} s")
    if fault["count"] is not None:
        limits.append(f"with hit {fault['count']}")
    return " or ".join(limits) or "when told"


def _row(fault: Json) -> list[str]:
    given = options.without_unset(**fault["options"])
    settings = " ".join(f"{name}={value}" for name, value in given.items())
    device = fault["device"] or ""
    return [str(fault["id"]), fault["name"], device, settings, _ending(fault), str(fault["hits"])]
