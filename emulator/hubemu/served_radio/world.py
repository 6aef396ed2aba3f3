"""A radio and its house on one clock. Where a hub would be, there is only the end of a UART."""

from random import SystemRandom
from typing import Any

from ..clock import Clock
from ..home.entry import Home
from ..house import House, Saved
from ..link import FROM_HUB, TO_HUB, Direction
from ..matter.trust import Trust
from ..mg24.build import Build
from ..mg24.chip import Mg24, blank_nvm
from ..uart import Uart


class InstantUart(Uart):
    """Bytes take no virtual time, since the host's port gives them real time."""

    def write(self, direction: Direction, data: bytes) -> None:
        self._timers.post(direction, 0, data)


def unboxed() -> Saved:
    return {"clock": Clock().save(), "radio": blank_nvm(), "devices": {}}


class RadioWorld:
    """Its radio is silent until it is booted."""

    def __init__(self, home: Home, build: Build, ezsp_version: int, saved: Saved) -> None:
        self.clock = clock = Clock(saved["clock"]["now"])
        uart = InstantUart(clock)
        self.uart: Uart = uart
        uart.receivers = dict.fromkeys((FROM_HUB, TO_HUB), lambda data: None)
        self.house = house = House(clock, home, saved, Trust(SystemRandom()))
        nvm = saved["radio"]
        self.mg24 = Mg24(
            clock, uart, house.air, house.mesh, nvm, ezsp_version, build, ble_air=house.ble_air
        )
        house.power_on()

    def save(self) -> Saved:
        return {"clock": self.clock.save(), "radio": self.mg24.nvm, **self.house.save()}

    def listed_endpoints(self, device_id: str) -> list[dict[str, Any]]:
        return []
