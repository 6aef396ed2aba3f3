"""A hub's flash as it leaves the factory, and as state folders and snapshots hold it."""

from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from ..errors import HubError
from ..firmware_image.format import bootloader_bytes
from .flash import partitions
from .flash.memory import BLANK, SECTOR, Flash
from .flash.partitions import (
    APP,
    DATA,
    DEFAULT_FLASH_SIZE,
    FLASH_SIZES,
    OTADATA,
    TABLE_OFFSET,
    BadTable,
    Partition,
)
from .storage import mount

if TYPE_CHECKING:
    from .loader import Image


def factory_flash(size: int = DEFAULT_FLASH_SIZE) -> Flash:
    return _factory_flash(size).copy()


def refurbish(flash: Flash) -> None:
    """Give an erased flash its bootloader, partition table and stock image back."""
    if flash.read(0, SECTOR) == BLANK:
        flash.write(0, bootloader_bytes())
    if flash.read(TABLE_OFFSET, SECTOR) == BLANK:
        flash.write(TABLE_OFFSET, partitions.encode(partitions.default_table(flash.size)))
    apps = _apps(flash)
    if apps and not any(
        flash.is_backed(each.offset) or flash.written(each.offset, SECTOR) for each in apps
    ):
        flash.back(apps[0].offset, apps[0].size, stock_backing)


def install(flash: Flash, image: "Image") -> None:
    """Have the image that the hub was given run. The stock image leaves the flash as it is."""
    if image.is_stock:
        return
    refurbish(flash)
    table, apps = partitions.decode(flash), _apps(flash)
    if not apps or len(image.data) > apps[0].size:
        raise HubError(
            f"The firmware's {len(image.data)} bytes do not fit in the flash's first app partition."
        )
    if image.is_signed:
        flash.erase(apps[0].offset, apps[0].size)
        flash.write(apps[0].offset, image.data)
    else:
        flash.back(apps[0].offset, apps[0].size, image.backing)
    if records := partitions.find(table, DATA, OTADATA):
        flash.erase(records.offset, records.size)


def save(flash: Flash, image: "Image") -> dict[str, Any]:
    """Without the stock image's bytes, even if they were written over the serial port."""
    flash = flash.copy()
    for each in _apps(flash):
        if flash.written(each.offset, SECTOR):
            data = image.backing()
            if len(data) <= each.size and flash.read(each.offset, len(data)) == data:
                flash.back(each.offset, each.size, image.backing)
    return flash.save()


def restore(saved: dict[str, Any]) -> Flash:
    """Where the stock image was, the installed release's now is."""
    if type(saved["size"]) is not int or saved["size"] not in FLASH_SIZES:
        raise ValueError("unknown flash size")
    return Flash.restore(saved, stock_backing)


def from_format_1(namespaces: dict[str, dict[str, bytes]]) -> dict[str, Any]:
    """Format 1 held only the stored values."""
    flash = factory_flash()
    nvs = mount(flash)
    for namespace, values in namespaces.items():
        for name, value in values.items():
            if not isinstance(value, bytes):
                raise TypeError("not a stored value")
            nvs.set(namespace, name, "blob", value)
    return flash.save()


def _apps(flash: Flash) -> list[Partition]:
    """The factory app first."""
    with suppress(BadTable):
        apps = (each for each in partitions.decode(flash) if each.type == APP)
        return sorted(apps, key=lambda each: each.subtype)
    return []


@cache
def _factory_flash(size: int) -> Flash:
    flash = Flash(size)
    refurbish(flash)
    return flash


def stock_backing() -> bytes:
    """Most hubs never read it, and so never load the builder."""
    from ..firmware_image.builder import stock_bytes

    return stock_bytes()
