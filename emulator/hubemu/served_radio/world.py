"""A radio and its house on one clock. Where a hub would be, there is only the end of a UART."""

from random import Random, SystemRandom
from typing import TYPE_CHECKING, cast

from ..clock import Clock
from ..core import Core
from ..gate import Gate
from ..home.description import Home
from ..house import House, Saved
from ..lan_port import LanPort
from ..link import FROM_HUB, TO_HUB, Direction
from ..loop import LoopThread
from ..matter.trust import Trust
from ..mg24.build import Build
from ..mg24.chip import Mg24, blank_nvm
from ..uart import Uart
from ..world import World

if TYPE_CHECKING:
    from ..thread.host import ThreadHost


class InstantUart(Uart):
    """Bytes take no virtual time, since the host's port gives them real time."""

    def write(self, direction: Direction, data: bytes) -> None:
        self._timers.post(direction, 0, data)


class _NoThreadHost:
    attached = False


def unboxed() -> Saved:
    return {"clock": Clock().save(), "radio": blank_nvm(), "devices": {}}


class RadioWorld:
    """Its radio is silent until it is booted."""

    def __init__(self, home: Home, build: Build, ezsp_version: int, saved: Saved) -> None:
        self.clock = clock = Clock(saved["clock"]["now"])
        self.uart = uart = InstantUart(clock)
        uart.receivers = dict.fromkeys((FROM_HUB, TO_HUB), lambda data: None)
        self.house = house = House(clock, home, saved, Trust(SystemRandom()))
        house.network.hub.thread = cast("ThreadHost", _NoThreadHost())
        nvm = saved["radio"]
        self.mg24 = Mg24(
            clock, uart, house.air, house.mesh, nvm, ezsp_version, build, ble_air=house.ble_air
        )
        house.power_on()

    def save(self) -> Saved:
        return {"clock": self.clock.save(), "radio": self.mg24.nvm, **self.house.save()}


class RadioCore(Core):
    """What devices and the faults of the radio and of devices need, which is no ESP32 or LAN."""

    def __init__(self, world: RadioWorld, loop: LoopThread, random: Random) -> None:
        super().__init__(cast(World, world), loop, cast(LanPort, None), random, True)

    def entered(self) -> Gate:
        return self.gate

    def stop(self) -> None:
        self.loop.call(self.gate.close)
        self.world.house.close()
