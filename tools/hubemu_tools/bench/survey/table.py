"""Runs the survey, and gives its table."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import click

from ..effort import QUICK
from ..errors import MissingPeer
from ..machine import describe_machine
from ..rig import Places, Rig
from . import beside, in_process, served
from .homes import draw_home
from .stage import Cost, Features, Stage

SIZES = (1, 12, 250)
INTERFACES: dict[str, Callable[[Stage], Features]] = {
    "Python": in_process.python,
    "LAN API": served.lan,
    "aioesphomeapi": served.entities,
    "stdio": served.stdio,
    "Control API": served.control_api,
    "Dashboard": served.dashboard,
    "Command line": served.commands,
    "Gateway": beside.gateway,
    "Cloud": beside.cloud,
}

_QUICK_SIZES = (12,)

# By interface and feature, and then by the size of the home.
Costs = dict[tuple[str, str], dict[int, Cost]]


def print_survey(seed: int, quick: bool, as_json: bool) -> None:
    sizes = _QUICK_SIZES if quick else SIZES
    costs = survey(sizes, seed, list(INTERFACES), quick)
    if as_json:
        features = [
            {"interface": interface, "feature": name, "devices": size, **cost._asdict()}
            for (interface, name), by_size in costs.items()
            for size, cost in by_size.items()
        ]
        about = {"machine": describe_machine(), "seed": seed, "quick": quick}
        click.echo(json.dumps(about | {"features": features}))
    else:
        click.echo("\n".join(markdown(costs, sizes)))
        click.echo("\nMilliseconds of CPU in all processes, and in brackets of real time.")
        click.echo(f"Seed {seed}. Machine: {describe_machine()}")
        if quick:
            click.echo("This was a smoke run: nothing was warm, so do not quote its figures.")


def survey(sizes: Sequence[int], seed: int, interfaces: Sequence[str], quick: bool) -> Costs:
    costs: Costs = {}
    with TemporaryDirectory(prefix="hubemu-bench-") as scratch:
        for size in sizes:
            click.echo(f"Measuring a home of {size}", err=True)
            with Rig(QUICK, Places(None, None), Path(scratch)) as rig:
                stage = Stage(rig, draw_home(size, seed), Path(mkdtemp(dir=scratch)))
                for interface in interfaces:
                    try:
                        with closing(INTERFACES[interface](stage)) as features:
                            for feature in features:
                                cost = stage.cost_of(feature, quick)
                                costs.setdefault((interface, feature.name), {})[size] = cost
                    except MissingPeer as error:
                        click.echo(f"{interface} is not measured. {error}", err=True)
    return costs


def markdown(costs: Costs, sizes: Sequence[int]) -> Iterator[str]:
    homes = [f"{size} device{'s' * (size > 1)}" for size in sizes]
    yield f"| Interface | Feature | {' | '.join(homes)} |"
    yield "|---|---|" + "---:|" * len(sizes)
    for names, by_size in costs.items():
        cells = [f"{_number(cost.cpu_ms)} ({_number(cost.wall_ms)})" for cost in by_size.values()]
        yield f"| {' | '.join([*names, *cells])} |"


def _number(milliseconds: float) -> str:
    return f"{milliseconds:,.0f}" if milliseconds >= 10 else f"{milliseconds:.2g}"
