"""`make load`, or one part of it: `make load ARGS="--only fleet --hubs 100 --seconds 60"`."""

import gc
import sys

import click

from hubemu_tools.collector import short_collections

from .fleet import run_fleet
from .month import run_month


@click.command()
@click.option("--only", type=click.Choice(["fleet", "month"]))
@click.option("--hubs", default=1000, help="The size of the fleet.")
@click.option("--seconds", default=600.0, help="How long its clients work.")
@click.option("--gap", default=5.0, help="The mean seconds between a client's turns.")
@click.option("--days", default=30, type=click.IntRange(6), help="The length of the month.")
@click.option("--actions", default=1000, help="In each day, with twice as many changes.")
@click.option("--seed", default=1, help="Of the month.")
def load(only, hubs, seconds, gap, days, actions, seed):
    problems = []
    if only != "month":
        with short_collections():  # Or the clients' own pauses would count as the hubs'.
            problems += run_fleet(hubs, seconds, gap, stretches=10, say=click.echo)
    if only != "fleet":
        gc.unfreeze()
        problems += run_month(days, actions, seed=seed, say=click.echo)
    if problems:
        sys.exit("\n".join(problems))
    click.echo("No problem was found.")


load()
