import click

from hubemu.esp32.loader import given_image

from .. import options
from ..output import print_json


@click.command()
@click.option("--firmware", metavar="IMAGE|DIR", help="Of this firmware, not the stock one.")
@options.state_option
@options.json_option
def paths(firmware: str | None, as_json: bool) -> None:
    """Export each capability's keys, ranges and device paths. --json puts them on one line."""
    print_json(given_image(firmware).paths(), indent=None if as_json else 2)
