"""Faults as people type them and read of them."""

from collections.abc import Callable
from typing import Any

import click

from hubemu.faults import Option, Row
from hubemu.spelling import choose

from . import options
from .adapter.jsonrpc import Json
from .assignments import parse_like
from .output import print_table, report

DEVICE_USAGE = {"none": "", "optional": "[DEVICE]", "required": "DEVICE"}


def starter(
    row: Row, stage: Callable[..., Json], with_options: Callable[[Any], Any], end_command: str
) -> click.Command:
    """`stage` is as `fault/start`. `with_options` gives `as_json`, or None to say nothing."""
    usage = f"{DEVICE_USAGE[row.device]} {'[OPTION=VALUE]...' if row.options else ''}".strip()
    about = f"{row.summary}."
    if row.options:
        about += "\n\n\b\n" + "\n".join(map(_option_help, row.options))

    @click.command(row.name, help=about)
    @click.argument("words", metavar=usage, nargs=-1)
    @click.option("--seconds", type=options.duration, help="End after this much virtual time.")
    @click.option(
        "--count", type=int, hidden=not row.counts, help=f"End after this many {row.counts}."
    )
    @with_options
    def start(words: tuple[str, ...], as_json: bool | None, **limits: float | None) -> None:
        device, given = _parse_words(row, list(words))
        started = stage(name=row.name, device=device, options=given, **limits)
        if not started["active"]:
            ending = "It is over already."
        elif started["seconds"] is None and started["count"] is None:
            ending = f"`{end_command} {started['id']}` ends it."
        else:
            ending = f"It ends {_ending(started)}."
        if as_json is not None:
            report(started, as_json, f"Staged {_title(started)}. {ending}")

    return start


def report_active(active: list[Json], as_json: bool) -> None:
    if active and not as_json:
        print_table(["ID", "Fault", "Device", "Options", "Ends", "Hits"], map(_row, active))
    else:
        report(active, as_json, "No fault is active.")


def report_ended(ended: list[Json], were_named: bool, as_json: bool) -> None:
    lines = [f"Ended {_title(each)}. Hits: {each['hits']}." for each in ended]
    report(ended, as_json, *(lines or [f"No {'such ' if were_named else ''}fault is active."]))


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
