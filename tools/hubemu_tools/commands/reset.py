import click

from .. import options
from ..flasher.boot import await_boot
from ..flasher.client import LoaderClient
from ..flasher.ports import connect
from ..output import report


@click.command()
@options.serial_options
def reset(serial: str | None, as_json: bool) -> None:
    """Reset the emulated hub over its serial port, as by its reset pin, and wait until it runs."""
    with connect(serial) as connection:
        with LoaderClient(connection):
            pass
        boot = await_boot(connection)
    if boot.firmware is None:
        raise boot.failure("The hub was reset, but has nothing to run until `hubctl flash`.")
    report({"firmware": boot.firmware}, as_json, f"Reset. The hub runs firmware {boot.firmware}.")
