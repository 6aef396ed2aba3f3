"""The board's key-value storage: the blobs in one namespace of the NVS partition."""

from collections.abc import Callable

from hubemu_firmware.board import LOG_ERROR

from .flash import partitions
from .flash.memory import Flash
from .flash.nvs import Nvs, NvsFull
from .flash.partitions import BadTable

APP, ZIGBEE, MATTER = "app", "zigbee", "matter"


def mount(flash: Flash) -> Nvs:
    partition = partitions.find(partitions.decode(flash), partitions.DATA, partitions.NVS)
    if partition is None:
        raise BadTable("The partition table has no NVS partition.")
    return Nvs(flash, partition)


class Storage:
    """`refusals` counts the values for which there was no room."""

    def __init__(
        self, nvs: Nvs, namespace: str, log: Callable[[int, str, str], None] | None = None
    ) -> None:
        self.refusals = 0
        self._nvs = nvs
        self._namespace = namespace
        self._log = log

    def names(self) -> list[str]:
        return self._nvs.keys(self._namespace, "blob")

    def get(self, name: str) -> bytes | None:
        value = self._nvs.get(self._namespace, name)
        return value if isinstance(value, bytes) else None

    def put(self, name: str, value: bytes) -> bool:
        try:
            self._nvs.set(self._namespace, name, "blob", bytes(value))
        except NvsFull as error:
            self.refusals += 1
            if self._log is not None:
                self._log(LOG_ERROR, "nvs", f"Cannot store {self._namespace}/{name}. {error}")
            return False
        return True

    def delete(self, name: str) -> None:
        self._nvs.erase(self._namespace, name)
