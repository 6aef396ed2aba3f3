import click

from .. import options
from ..flasher.boot import await_boot
from ..flasher.client import LoaderClient
from ..flasher.ports import connect
from ..output import report


@click.command()
@options.serial_options
def erase_flash(serial: str | None, as_json: bool) -> None:
    """Erase all of the emulated hub's flash: its firmware, its pairings and its Matter fabric.

    Remove any real Matter devices first. The hub runs nothing until `hubctl flash`.
    """
    with connect(serial) as connection:
        with LoaderClient(connection) as chip:
            chip.erase_all()
        await_boot(connection)
    erased = f"Erased {chip.flash_bytes} bytes. The hub runs nothing until `hubctl flash`."
    report({"bytes": chip.flash_bytes}, as_json, erased)
