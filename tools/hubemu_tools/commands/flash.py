import math
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from hubemu.errors import HubError
from hubemu.firmware_image import BuildError, find_firmware

from .. import options
from ..firmware_source import bootable_image
from ..flasher.changes import changes
from ..flasher.connection import PortClosed
from ..flasher.install import Installed, install
from ..flasher.monitor import Monitor
from ..flasher.ports import connect, locate
from ..output import note, report


@click.command()
@click.argument("source", metavar="[IMAGE|DIR]", required=False, type=click.Path(path_type=Path))
@click.option("--monitor", "monitors", is_flag=True, help="Then show the console, until Ctrl-C.")
@click.option("--watch", is_flag=True, help="Flash again after each change, until Ctrl-C.")
@options.serial_options
def flash(
    source: Path | None, monitors: bool, watch: bool, serial: str | None, as_json: bool
) -> None:
    """Write firmware to the emulated hub over its serial port, and wait until it runs.

    A folder is built first. The default is the firmware in the current folder. What the hub has
    stored is kept.
    """
    source = source or find_firmware(None)
    with ExitStack() as stack:
        monitor = stack.enter_context(Monitor(serial, as_json)) if monitors else None
        if watch:
            _watch(source, serial, monitor, as_json)
        try:
            _flash(source, serial, monitor, as_json)
        except HubError:
            _pause(monitor, 0.05)  # The console may say why.
            raise
        if monitor is not None:
            with suppress(PortClosed):
                monitor.follow(math.inf)


def _watch(source: Path, serial: str | None, monitor: Monitor | None, as_json: bool) -> None:
    locate(serial)
    if not source.is_file():
        find_firmware(source)
    note(f"Watching {source}. Ctrl-C stops.")
    for _ in changes(source, lambda seconds: _pause(monitor, seconds)):
        try:
            _flash(source, serial, monitor, as_json)
        except HubError as error:
            for problem in error.problems if isinstance(error, BuildError) else [str(error)]:
                note(problem)


def _pause(monitor: Monitor | None, seconds: float) -> None:
    if monitor is not None:
        with suppress(HubError):  # The hub has stopped, and may be started again.
            monitor.follow(seconds)
            return
    time.sleep(seconds)


def _flash(source: Path, serial: str | None, monitor: Monitor | None, as_json: bool) -> None:
    started = time.monotonic()
    image = bootable_image(source)
    if monitor is None:
        with connect(serial) as connection:
            installed = install(connection, image)
    else:
        with monitor.loader() as (connection, echo):
            installed = install(connection, image, echo)
    _report(installed, time.monotonic() - started, as_json)


def _report(installed: Installed, seconds: float, as_json: bool) -> None:
    image, partition, restored = installed
    result = {
        "project": image.project,
        "version": image.version,
        "sha256": image.sha256,
        "bytes": image.size,
        "partition": partition.label,
        "offset": partition.offset,
        "restored": restored,
        "seconds": round(seconds, 3),
    }
    report(
        result,
        as_json,
        *(f"Restored the {name}." for name in restored),
        f"Wrote {image.size} bytes at {partition.offset:#010x} ({partition.label})."
        " Hash of data verified.",
        f"The hub runs {image.project} {image.version} ({image.sha256[:12]}),"
        f" after {seconds:.2f} s.",
    )
