"""The command line of the benchmark."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from .effort import FULL, QUICK
from .errors import MissingPeer
from .machine import describe_machine, find_versions
from .measure import measure
from .report import Report, show
from .rig import Places, Rig
from .rows import ROWS
from .survey.table import print_survey


@click.command()
@click.option(
    "--only",
    type=click.Choice([row.name for row in ROWS]),
    multiple=True,
    help="Measure only this row. May be repeated.",
)
@click.option(
    "--survey",
    is_flag=True,
    help="In place of the rows, time each feature on homes of three sizes.",
)
@click.option("--seed", default=1, show_default=True, help="The survey draws its homes from it.")
@click.option("--quick", is_flag=True, help="A smoke run, whose figures mean little.")
@click.option(
    "--node-modules",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The node_modules folder that holds the TypeScript MCP SDK, zod and matter.js.",
)
@click.option(
    "--chip-python",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The Python of an environment that holds the CHIP SDK.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every sample.")
def bench(
    only: tuple[str, ...],
    survey: bool,
    seed: int,
    quick: bool,
    node_modules: Path | None,
    chip_python: Path | None,
    as_json: bool,
) -> None:
    """Measure the emulator beside its peers.

    A full run takes about twelve minutes, and wants an idle machine. A wrong reply ends it with an
    error; a missed target or a missing peer is only reported.
    """
    if survey:
        if only:
            raise click.UsageError("Give --survey or --only, not both.")
        print_survey(seed, quick, as_json)
        return
    effort = QUICK if quick else FULL
    # Not resolved, since an environment's Python is a link out of that environment.
    places = Places(node_modules, chip_python and chip_python.absolute())
    report = Report(describe_machine(), find_versions(places), quick, effort, [])
    with TemporaryDirectory(prefix="hubemu-bench-") as scratch:
        for row in ROWS:
            if only and row.name not in only:
                continue
            click.echo(f"Measuring {row.name}", err=True)
            with Rig(effort, places, Path(scratch)) as rig:
                try:
                    report.rows.append(measure(row, rig))
                except MissingPeer as error:  # One that our own side needs.
                    click.echo(f"{row.name} is not measured. {error}", err=True)
    if as_json:
        click.echo(json.dumps(asdict(report)))
    else:
        show(report)
