import math

import click

from .. import options
from ..flasher.client import LoaderClient
from ..flasher.connection import PortClosed
from ..flasher.monitor import Monitor
from ..output import note


@click.command()
@click.option("--reset", "resets", is_flag=True, help="Reset the hub first, to see it boot.")
@click.option("--seconds", type=options.SECONDS, help="Stop after this long.")
@options.serial_options
def monitor(resets: bool, seconds: float | None, serial: str | None, as_json: bool) -> None:
    """Show the emulated hub's console, until Ctrl-C or the hub's end.

    Without --serial it starts with the latest lines, and can stay open while the hub is flashed.
    """
    with Monitor(serial, as_json) as console:
        if resets:
            with console.loader() as (connection, _), LoaderClient(connection):
                pass
        else:
            console.ask_for_history()
        try:
            console.follow(seconds or math.inf)
        except PortClosed:
            note("The serial port has closed.")
