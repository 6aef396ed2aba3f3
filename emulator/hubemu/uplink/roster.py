"""The hub's devices and nodes, from its flash, which can be read while the hub is off."""

from functools import cached_property
from typing import Any

import msgspec

from ..errors import HubError
from ..esp32.storage import APP, MATTER, Storage
from ..matter.controller.records import Records
from ..world import World

Plain = dict[str, Any]


class _Stored(msgspec.Struct, rename="camel", kw_only=True):
    device_id: str
    tenant: str
    property: str
    room_id: str | None = None


class StoredDevice(_Stored, kw_only=True):
    """A Matter device's `address` is its node."""

    name: str
    protocol: str
    address: str
    capabilities: dict[str, list[str]]
    interval_ms: int = 0
    endpoint: int | None = None
    room_name: str | None = None
    read_only: list[str] = []


class StoredNode(_Stored, kw_only=True):
    node: str
    name: str = ""


class Roster:
    """Holds for one visit inside the gate. It leaves out what belongs to another home."""

    def __init__(self, world: World) -> None:
        if world.esp32.nvs is None:
            raise HubError(world.esp32.why_down)
        self._home = (world.home.tenant, world.home.property)
        self._storage = Storage(world.esp32.nvs, APP)
        self._controller = Records(Storage(world.esp32.nvs, MATTER))

    @cached_property
    def devices(self) -> list[StoredDevice]:
        return self._read(("device.", "ble."), StoredDevice)

    @cached_property
    def nodes(self) -> dict[str, StoredNode]:
        return {each.node: each for each in self._read(("node.",), StoredNode)}

    @cached_property
    def fabric_id(self) -> str | None:
        from ..matter.security import Fabric

        stored = self._controller.fabric()
        return None if stored is None else f"{Fabric.from_plain(stored['fabric']).fabric_id:016x}"

    def endpoints(self, node: str) -> list[StoredDevice]:
        return self._by_address.get(node, [])

    def network(self, node: str) -> str | None:
        """None for a node on a real network, whose address does not tell."""
        link = (self._controller.node(node) or {}).get("address", "").partition(":")[0]
        return link if link in ("wifi", "thread") else None

    @cached_property
    def _by_address(self) -> dict[str, list[StoredDevice]]:
        found: dict[str, list[StoredDevice]] = {}
        for device in self.devices:
            if device.protocol == "matter":
                found.setdefault(device.address, []).append(device)
        return found

    def _read(self, prefixes: tuple[str, ...], shape: type[Any]) -> list[Any]:
        names = sorted(name for name in self._storage.names() if name.startswith(prefixes))
        decode = msgspec.json.Decoder(shape).decode
        try:
            records = [decode(self._storage.get(name) or b"") for name in names]
        except msgspec.DecodeError:
            raise HubError("This firmware stores its devices in a form of its own.") from None
        return [each for each in records if (each.tenant, each.property) == self._home]
