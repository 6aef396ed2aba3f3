import click

from hubemu.esp32.loader import given_image

from .. import options
from ..output import print_json


@click.command()
@click.option("--legacy", is_flag=True, help="Leave out the 2026-07-28 revision of MCP.")
@click.option("--firmware", metavar="IMAGE|DIR", help="Of this firmware, not the stock one.")
@options.state_option
@options.json_option
def contract(legacy: bool, firmware: str | None, as_json: bool) -> None:
    """Export the firmware's tool contract, in the vendor's format. --json puts it on one line."""
    print_json(given_image(firmware).contract(legacy), indent=None if as_json else 2)
