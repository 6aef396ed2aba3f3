import click

from .. import options
from ..control.openapi import description
from ..output import print_json


@click.command()
@options.control_options
def openapi(as_json: bool) -> None:
    """Export the control API's OpenAPI 3.1 description. --json puts it on one line."""
    print_json(description(), indent=None if as_json else 2)
