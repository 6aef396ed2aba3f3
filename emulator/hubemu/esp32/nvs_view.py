"""NVS as people may see it: from a dump too, and with every value masked that might be a secret."""

import os
import re
from contextlib import suppress
from typing import Any

from ..errors import HubError
from .flash import nvs_page, partitions
from .flash.memory import SECTOR, Flash
from .flash.nvs import Entry, Nvs
from .flash.partitions import DATA, FLASH_SIZES, NVS, TABLE_OFFSET, BadTable, Partition
from .storage import APP, MATTER, ZIGBEE

_PUBLIC_KEYS = {
    APP: r"home|(device|ble|node)\.[0-9]{8}",
    ZIGBEE: r"([0-9a-f]{8}\.)?[0-9a-f]{4}",
    MATTER: r"provenance|last node|node [0-9a-f]+",
}


def shown(entry: Entry, reveal: bool = False) -> dict[str, Any]:
    """A blob is given as text if it is printable, and otherwise in hex, as `encoding` says."""
    namespace, key, kind, value = entry
    is_public = namespace in _PUBLIC_KEYS and re.fullmatch(_PUBLIC_KEYS[namespace], key)
    row: dict[str, Any] = {"namespace": namespace, "key": key, "type": kind, "bytes": _size(entry)}
    if not is_public and (not reveal or namespace == MATTER):
        return row | {"masked": True}
    row["masked"] = False
    if not isinstance(value, bytes):
        return row | {"value": value}
    with suppress(UnicodeDecodeError):
        if namespace != ZIGBEE and value.decode().isprintable():
            return row | {"encoding": "text", "value": value.decode()}
    return row | {"encoding": "hex", "value": value.hex()}


def open_dump(path: str | os.PathLike[str]) -> Nvs:
    """Of a flash from its start, or of one NVS partition. The file is never changed."""
    largest = max(FLASH_SIZES)
    try:
        with open(path, "rb") as file:
            data = file.read(largest + 1)
    except OSError as error:
        raise HubError(f"{path}: {error.strerror}.") from None
    if not 0 < len(data) <= largest or len(data) % SECTOR:
        raise HubError(f"{path} is not a dump of whole flash sectors, up to {largest} bytes.")
    flash = Flash(len(data))
    flash.write(0, data)
    try:
        partition = partitions.find(partitions.parse(data[TABLE_OFFSET:], largest), DATA, NVS)
    except BadTable:
        pages = flash.written(0, flash.size).values()
        is_nvs = not pages or any(map(nvs_page.read_header, pages))
        partition = Partition("nvs", DATA, NVS, 0, flash.size) if is_nvs else None
    if partition is None:
        raise HubError(f"{path} holds no NVS partition.")
    if partition.offset + partition.size > flash.size:
        raise HubError(f"{path} ends before its NVS partition does.")
    return Nvs(flash, partition)


def _size(entry: Entry) -> int:
    if isinstance(entry.value, int):
        return int(entry.type[1:]) // 8
    if isinstance(entry.value, str):
        return len(entry.value.encode(errors="surrogateescape")) + 1
    return len(entry.value)
