import click

from hubemu.esp32.loader import stock_image

from .. import options
from ..output import print_json


@click.command()
@options.state_option
@options.json_option
def paths(as_json: bool) -> None:
    """Export each capability's keys, ranges and device paths. --json puts them on one line."""
    print_json(stock_image().paths(), indent=None if as_json else 2)
