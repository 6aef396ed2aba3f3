"""A hub's flash as it leaves the factory, and as state folders and snapshots hold it."""

from functools import cache
from typing import Any

from .flash import partitions
from .flash.memory import BLANK, SECTOR, Flash
from .flash.partitions import APP, DEFAULT_FLASH_SIZE, FLASH_SIZES, TABLE_OFFSET, BadTable
from .storage import mount


def factory_flash(size: int = DEFAULT_FLASH_SIZE) -> Flash:
    return _factory_flash(size).copy()


def refurbish(flash: Flash) -> bool:
    """Give an erased flash its partition table and the stock image back. Whether it lacked one."""
    changes = flash.changes
    if flash.read(TABLE_OFFSET, SECTOR) == BLANK:
        flash.write(TABLE_OFFSET, partitions.encode(partitions.default_table(flash.size)))
    try:
        apps = [each for each in partitions.decode(flash) if each.type == APP]
    except BadTable:
        return False
    if apps and not any(
        flash.is_backed(each.offset) or flash.written(each.offset, SECTOR) for each in apps
    ):
        first = min(apps, key=lambda each: each.subtype)
        flash.back(first.offset, first.size, _stock_bytes)
    return flash.changes != changes


def restore(saved: dict[str, Any]) -> Flash:
    """Where the stock image was, the installed release's now is."""
    if type(saved["size"]) is not int or saved["size"] not in FLASH_SIZES:
        raise ValueError("unknown flash size")
    return Flash.restore(saved, _stock_bytes)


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


@cache
def _factory_flash(size: int) -> Flash:
    flash = Flash(size)
    refurbish(flash)
    return flash


def _stock_bytes() -> bytes:
    from ..firmware_image.builder import stock_bytes

    return stock_bytes()
