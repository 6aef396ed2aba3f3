"""One hub, its radio and its house on one clock, with no sockets and no threads."""

from collections.abc import Iterable
from random import Random
from typing import TYPE_CHECKING, Any

from hubemu_cpc import CpcError

from .clock import SECOND, Clock
from .errors import HubError, SnapshotError
from .esp32 import stored_flash
from .esp32.board import Outlet, Wiring
from .esp32.chip import Esp32
from .esp32.crash import FirmwareCrashed
from .esp32.flash.memory import Flash
from .esp32.loader import Image
from .esp32.settings import Settings
from .home.entry import DeviceEntry, Home
from .house import Fixture, House, Saved, renewed
from .matter.trust import Trust
from .mg24.chip import Mg24, blank_nvm
from .strays import reset_strays, reset_zigbee_stray
from .uart import Uart
from .zigbee.node import Node as ZigbeeNode

if TYPE_CHECKING:
    from .real_radio.port import RadioPort

SETTLE_PATIENCE = 120 * SECOND
_PAIRING_TIME_PER_DEVICE = 2 * SECOND
_RECONNECTION_TIME = 30 * SECOND
# The hub hides, and keeps, a device whose record names another property.
_OUT_OF_REACH = {"property": "00000000-0000-0000-0000-000000000000"}
_UNPAIRED = "The firmware must know one of its capabilities."


class World:
    """Takes over `saved`, which `template.copy_of` gives. With `ram` in it, all runs on as it was.
    Without, all is switched on.

    Without a `trust`, Matter's keys come from `random`. With a real `radio`, the model stays off.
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
        radio: "RadioPort | None" = None,
    ) -> None:
        saved = saved or _unboxed(settings.flash_bytes, image)
        flash: Flash = saved["flash"]
        flash.rebind(image.backing)
        self._image = image
        trust = trust or Trust(random)
        self.settings = settings._replace(flash_bytes=flash.size)
        self.clock = clock = Clock(saved["clock"]["now"])
        self.uart = uart = Uart(clock)
        uart.outside = radio
        self.house = house = House(clock, home, saved, trust)
        nvm, ezsp_version = saved["radio"], settings.ezsp_version
        self.mg24 = Mg24(
            clock, uart, house.air, house.mesh, nvm, ezsp_version, ble_air=house.ble_air
        )
        if radio is not None:
            self.mg24.hold()
        roots = house.factory.trusted_roots
        wiring = Wiring(clock, uart, house.network.hub, random, trust.random, roots, outlet)
        self.esp32 = Esp32(wiring, image, flash, settings)
        ram = saved.get("ram")
        if ram is None:
            house.power_on()
            self.mg24.boot()
            self.esp32.boot()
        else:
            house.resume(ram["house"])
            self.mg24.resume(ram["mg24"])
            self.esp32.resume(ram["esp32"], saved["nvs"])
            clock.restore_timers(saved["clock"])

    @property
    def home(self) -> Home:
        return self.house.home

    @property
    def fixtures(self) -> list[Fixture]:
        return list(self.house.by_id.values())

    @property
    def storage_refusal(self) -> HubError | None:
        """The latest since the boot. Each is a new object."""
        return None if self.esp32.nvs is None else self.esp32.nvs.refusal

    def has_radio(self) -> bool:
        return self.esp32.board.zigbee.ezsp.up

    def listed_endpoints(self, device_id: str) -> list[dict[str, Any]]:
        return self.esp32.firmware.endpoints(device_id)

    def is_in_reach(self, entry: DeviceEntry) -> bool:
        return self.uart.outside is None or not _needs_radio(entry)

    def check_in_reach(self, entry: DeviceEntry) -> None:
        if not self.is_in_reach(entry):
            raise HubError(
                f"{entry.name!r} is via {entry.via}, and a real radio cannot reach an emulated"
                " device. Only those via wifi work with --radio."
            )

    def take_links_from(self, other: "World") -> None:
        self.uart.link = renewed(other.uart.link, self.uart.link)
        self.house.take_links_from(other.house)

    def settle_all(self) -> None:
        """With time enough to pair every device."""
        self.clock.settle(SETTLE_PATIENCE + _PAIRING_TIME_PER_DEVICE * len(self.house.by_id))

    def come_to_rest(self) -> None:
        """Settle, and wait for a lost radio, whose retries go on in the background."""
        clock = self.clock
        self.settle_all()
        give_up_at = clock.now + (0 if self.uart.link.fault else _RECONNECTION_TIME)
        while self.esp32.running and not self._is_radio_at_rest():
            if clock.now >= give_up_at:
                raise SnapshotError(
                    "The hub has lost its radio, and a snapshot cannot hold the attempts to get it"
                    " back. Call hub.uart.mend() first."
                )
            clock.run_until(clock.now + SECOND)
            self.settle_all()

    def save(self, ram: bool) -> Saved:
        """Plain data, still shared with this world. Only a settled world can save its `ram`."""
        saved = {
            "clock": self.clock.save(),
            "flash": stored_flash.save(self.esp32.flash, self._image),
            "radio": self.mg24.nvm,
            **self.house.save(),
        }
        if ram:
            saved["ram"] = {
                "expected": list(self.esp32.firmware.installed()),
                "house": self.house.save_ram(),
                "esp32": self.esp32.save_ram(),
                "mg24": self.mg24.save_ram(),
            }
        return saved

    def install(self, for_real_radio: bool = False) -> None:
        """Give the hub the home's device list, and wait while it pairs those that are new.

        Of the devices that a real radio cannot reach, none is paired and none is dropped.
        """
        self.settle_all()
        self.esp32.require_power()
        reset_strays(self.house, self.esp32)
        self.settle_all()
        home, firmware = self.home, self.esp32.firmware
        installed = set(firmware.installed())
        # A device that left this hub for another controller no longer takes its printed code.
        fixtures = [
            each
            for each in self.fixtures
            if (each.entry.id in installed or not each.is_commissioned())
            and self.esp32.board.serves(each.entry.via)
        ]
        away = {each.entry.id for each in fixtures if for_real_radio and _needs_radio(each.entry)}
        fixtures = [
            each for each in fixtures if each.entry.id not in away or each.entry.id in installed
        ]
        records = [
            each.record() | (_OUT_OF_REACH if each.entry.id in away else {}) for each in fixtures
        ]
        binding = {"tenant": home.tenant, "property": home.property}
        firmware.provision(binding, records)
        dropped = installed.difference(firmware.installed())  # Stored under another address.
        for fixture in fixtures:
            if fixture.entry.id in dropped:
                reset_zigbee_stray(self.house, fixture)
        self.settle_all()
        cause = str(self.storage_refusal or _UNPAIRED).removesuffix(".")
        if self.esp32.crashes:
            cause = f"The firmware crashed: {self.esp32.crashes[-1].summary}"
        self.check_installed((each.entry.id for each in fixtures), f"did not pair. {cause}")
        if self.esp32.board.storage.refusals:
            raise HubError(f"The home's changes cannot be stored. {self.storage_refusal}")

    def remove(self, fixture: Fixture) -> None:
        self.house.remove(fixture.entry.id)
        if isinstance(fixture.node, ZigbeeNode):
            self.mg24.forget(fixture.node.eui64)

    def close(self) -> None:
        """End the Matter tasks, which the garbage collector would tear down in any order."""
        self.esp32.board.matter.close()
        self.house.close()

    def check_installed(self, expected: Iterable[str], problem: str) -> None:
        missing = set(expected).difference(self.esp32.firmware.installed())
        for entry in self.home.devices:
            if entry.id in missing:
                if crashes := self.esp32.crashes:
                    raise FirmwareCrashed(f"The firmware crashed: {crashes[-1].summary}.")
                raise HubError(f"{entry.name!r} {problem}.")

    def _is_radio_at_rest(self) -> bool:
        try:
            self.esp32.board.radio.save()
            self.mg24.save_ram()
        except CpcError:
            return False
        return self.has_radio()


def _needs_radio(entry: DeviceEntry) -> bool:
    return entry.via != "wifi"


def _unboxed(flash_bytes: int, image: Image) -> Saved:
    flash = stored_flash.factory_flash(flash_bytes)
    stored_flash.install(flash, image)
    return {"clock": Clock().save(), "flash": flash, "radio": blank_nvm(), "devices": {}}
