"""The real Bluetooth sensors that a board hears."""

from hubemu import Hub
from hubemu.ble_hub import USUAL_SCAN, USUAL_WAIT

from .base import DeviceName, Operation, Result
from .matter import Listed


class Sensor(Result):
    address: str
    name: str
    usable: bool
    added: bool


class Sensors(Result):
    sensors: list[Sensor]


class BleScan(Operation):
    """List the BTHome sensors that a real radio hears in this time."""

    can_take_long = True
    seconds: float = USUAL_SCAN

    def run(self, hub: Hub) -> Sensors:
        return Sensors([Sensor(*each) for each in hub.ble.scan(self.seconds)])


class BleAdd(Operation):
    """Pair a real sensor at its next advert, or rename one."""

    can_take_long = True
    address: str
    name: str
    room: str | None = None
    seconds: float = USUAL_WAIT

    def run(self, hub: Hub) -> Listed:
        return Listed([hub.ble.add(self.address, self.name, self.room, self.seconds)])


class BleRemove(Operation):
    """Forget a real sensor."""

    device: DeviceName

    def run(self, hub: Hub) -> Listed:
        return Listed([hub.ble.remove(self.device)])
