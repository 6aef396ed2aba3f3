"""Puts an app image into flash so that it is the one that boots."""

from typing import NamedTuple

from hubemu.errors import HubError
from hubemu.esp32.flash import partitions
from hubemu.esp32.flash.partitions import APP, DATA, FACTORY, NVS, OTADATA, Partition, Table
from hubemu.firmware_image import AppImage
from hubemu.firmware_image.format import bootloader_bytes

from ..progress import progress_bar
from .boot import Echo, await_boot, early_crash
from .client import LoaderClient
from .connection import Connection


class Installed(NamedTuple):
    image: AppImage
    partition: Partition
    restored: list[str]


def install(connection: Connection, image: AppImage, echo: Echo = lambda line: None) -> Installed:
    """Returns once the hub runs the image. `echo` hears the boot log."""
    with LoaderClient(connection) as chip:
        table, missing = _survey(chip)
        partition = partitions.find(table, APP, FACTORY) or partitions.ota_slots(table)[0]
        if image.size > partition.size:
            raise HubError(
                f"The image has {image.size} bytes, and the partition {partition.label} only"
                f" {partition.size}."
            )
        for offset, content in missing.values():
            chip.write(offset, content)
        with progress_bar(f"Writing at {partition.offset:#010x}", image.size) as progress:
            chip.write(partition.offset, image.data, progress)
        # Last, so that an updated hub goes on booting its OTA slot if we are cut short.
        if otadata := partitions.find(table, DATA, OTADATA):
            chip.erase(otadata.offset, otadata.size)
    boot = await_boot(connection, echo)
    if boot.firmware is None:
        raise boot.failure("The image was written, but the hub did not come up.")
    if not image.sha256.startswith(boot.firmware):
        raise boot.failure(f"The image was written, but the hub fell back to {boot.firmware}.")
    if crash := early_crash(connection, echo):
        raise HubError(f"The image was written, but crashed as it came up. {crash}")
    return Installed(image, partition, list(missing))


def _survey(chip: LoaderClient) -> tuple[Table, dict[str, tuple[int, bytes]]]:
    """The table to go by, and by name what must be written again before anything can boot."""
    missing = {}
    if not chip.holds(0, bootloader_bytes()):
        missing["bootloader"] = 0, bootloader_bytes()
    table = _usable_table(chip)
    if table is None:
        table = partitions.default_table(chip.flash_bytes)
        missing["partition table"] = partitions.TABLE_OFFSET, partitions.encode(table)
    return table, missing


def _usable_table(chip: LoaderClient) -> Table | None:
    data = chip.read(partitions.TABLE_OFFSET, partitions.TABLE_BYTES)
    try:
        table = partitions.parse(data, chip.flash_bytes)
    except partitions.BadTable:
        return None
    has_app = partitions.find(table, APP, FACTORY) or partitions.ota_slots(table)
    return table if has_app and partitions.find(table, DATA, NVS) else None
