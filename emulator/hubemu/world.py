"""One hub, its radio and its house on one clock, with no sockets and no threads."""

from random import Random

from .clock import SECOND, Clock
from .errors import HubError
from .esp32.board import Outlet, Wiring
from .esp32.chip import Esp32
from .esp32.loader import Image
from .esp32.settings import Settings
from .home.description import Home
from .house import House, Saved
from .matter.trust import Trust
from .mg24.chip import Mg24, blank_nvm
from .uart import Uart

SETTLE_PATIENCE = 120 * SECOND
_PAIRING_TIME_PER_DEVICE = 2 * SECOND


class World:
    """Takes over `saved`. With `ram` in it, all runs on as it was. Without, all is switched on.

    Without a `trust`, Matter's keys come from `random`.
    """

    def __init__(
        self,
        home: Home,
        image: Image,
        settings: Settings,
        saved: Saved | None,
        random: Random,
        outlet: Outlet,
        trust: Trust | None = None,
    ) -> None:
        saved = saved or _unboxed()
        trust = trust or Trust(random)
        self.home = home
        self.clock = clock = Clock(saved["clock"]["now"])
        self.uart = uart = Uart(clock)
        self.house = house = House(clock, home, saved, trust)
        self.fixtures = house.fixtures
        self.mg24 = Mg24(clock, uart, house.air, house.mesh, saved["radio"], settings.ezsp_version)
        roots = house.factory.trusted_roots
        wiring = Wiring(clock, uart, house.network.hub, random, trust.random, roots, outlet)
        self.esp32 = Esp32(wiring, image, saved["flash"], settings)
        ram = saved.get("ram")
        if ram is None:
            self._expected: list[str] = []
            house.power_on()
            self.mg24.boot()
            self.esp32.boot()
        else:
            self._expected = ram["expected"]
            house.resume(ram["house"])
            self.mg24.resume(ram["mg24"])
            self.esp32.resume(ram["esp32"])
            clock.restore_timers(saved["clock"])

    def save(self, ram: bool) -> Saved:
        """Plain data, still shared with this world. Only a settled world can save its `ram`."""
        saved = {
            "clock": self.clock.save(),
            "flash": self.esp32.flash,
            "radio": self.mg24.nvm,
            **self.house.save(),
        }
        if ram:
            saved["ram"] = {
                "expected": self._expected,
                "house": self.house.save_ram(),
                "esp32": self.esp32.save_ram(),
                "mg24": self.mg24.save_ram(),
            }
        return saved

    def install(self) -> None:
        """Give the hub the home's device list, and wait while it pairs those that are new."""
        home, firmware = self.home, self.esp32.firmware
        patience = SETTLE_PATIENCE + _PAIRING_TIME_PER_DEVICE * len(home.devices)
        self.clock.settle(patience)
        installed = set(firmware.installed())
        # A device that left this hub for another controller no longer takes its printed code.
        fixtures = [
            each
            for each in self.fixtures
            if each.entry.id in installed or not each.is_commissioned()
        ]
        self._expected = [each.entry.id for each in fixtures]
        binding = {"tenant": home.tenant, "property": home.property}
        firmware.provision(binding, [each.record() for each in fixtures])
        self.clock.settle(patience)
        self.check_installed("did not pair")

    def check_installed(self, problem: str) -> None:
        missing = set(self._expected).difference(self.esp32.firmware.installed())
        for entry in self.home.devices:
            if entry.id in missing:
                raise HubError(f"{entry.name!r} {problem}.")


def _unboxed() -> Saved:
    return {"clock": Clock().save(), "flash": {}, "radio": blank_nvm(), "devices": {}}
