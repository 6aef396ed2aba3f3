"""Finds the devices of a house, for a hub or a served radio."""

from .device import Device
from .errors import HomeError, HubError
from .house_core import HouseCore
from .spelling import shown


class DeviceHandles:
    """One `Device` for each ID. They outlast a restore, which replaces the core's world."""

    def __init__(self, core: HouseCore) -> None:
        self._core = core
        self._by_id: dict[str, Device] = {}

    def of(self, device_id: str) -> Device:
        if device_id not in self._by_id:
            self._by_id[device_id] = Device(self._core, device_id)
        return self._by_id[device_id]

    def all(self) -> list[Device]:
        return [self.of(entry.id) for entry in self._core.world.house.home.devices]

    def find(self, name_or_id: str) -> Device:
        house = self._core.world.house
        if not isinstance(name_or_id, str):
            raise HomeError(f"A device is given by its name or ID, not {shown(name_or_id)}.")
        if (device_id := house.ids_by_name.get(name_or_id)) is not None:
            return self.of(device_id)
        if name_or_id in house.by_id:
            return self.of(name_or_id)
        from .device_parts import find_device

        return find_device(self.all(), name_or_id)

    def id_of(self, device: Device | str) -> str:
        """It must be a whole device, and in this house now."""
        if not isinstance(device, Device):
            device = self.find(device)
        if (whole := getattr(device, "whole", None)) is not None:
            raise HomeError(f"{device.name!r} is an endpoint of {whole.name!r}. Give that device.")
        self._core.world.house.find(device.id, device.name)
        if device != self.of(device.id):
            raise HubError(f"{device!r} belongs to another hub.")
        return device.id

    def forget(self, device_id: str) -> None:
        self._by_id.pop(device_id, None)
