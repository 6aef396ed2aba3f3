from pathlib import Path

import click

from hubemu.errors import HubError
from hubemu.private_file import write_private

from .. import options
from ..flasher.boot import await_boot
from ..flasher.client import LoaderClient
from ..flasher.ports import connect
from ..output import report
from ..progress import progress_bar


@click.command()
@click.argument("words", metavar="[ADDRESS SIZE] FILE", nargs=-1)
@options.serial_options
def read_flash(words: tuple[str, ...], serial: str | None, as_json: bool) -> None:
    """Copy the emulated hub's flash, or SIZE bytes of it, to FILE. This resets the hub.

    ADDRESS and SIZE are such as 0x8000, 4096 or 4k, and SIZE may be ALL. The flash holds the hub's
    keys, so only you can read FILE.
    """
    if len(words) not in (1, 3):
        raise click.UsageError("Give FILE, or ADDRESS, SIZE and FILE.")
    address, amount, name = ("0", "all", *words)[-3:]
    offset, size = options.size(address), None if amount.lower() == "all" else options.size(amount)
    path = Path(name).resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise HubError(f"Cannot write {name}: it must be an ordinary file in a folder that exists.")
    with connect(serial) as connection:
        with LoaderClient(connection) as chip:
            size = chip.flash_bytes - offset if size is None else size
            chip.check_range(offset, size)
            with progress_bar(f"Reading at {offset:#010x}", size) as progress:
                data = chip.read(offset, size, progress)
        try:
            write_private(path, data)
        except OSError as error:
            raise HubError(f"Cannot write {name}: {error.strerror}.") from None
        await_boot(connection)
    result = {"file": name, "offset": offset, "bytes": size}
    report(result, as_json, f"Read {size} bytes at {offset:#010x} into {name}.")
