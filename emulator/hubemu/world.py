"""One hub, its radio and its house on one clock, with no sockets and no threads."""

from random import Random
from typing import Any, NamedTuple

from .clock import SECOND, Clock
from .errors import HubError
from .esp32.board import Outlet
from .esp32.chip import Esp32
from .esp32.loader import Image
from .esp32.settings import Settings
from .home.bodies import Body, make_body
from .home.description import DeviceEntry, Home, radio_address, room_id
from .link import Link
from .mg24.chip import Mg24, blank_nvm
from .uart import Uart
from .zigbee.air import Air
from .zigbee.node import Node

SETTLE_PATIENCE = 120 * SECOND
_PAIRING_TIME_PER_DEVICE = 2 * SECOND

Saved = dict[str, Any]


class Fixture(NamedTuple):
    """A device in the house."""

    entry: DeviceEntry
    body: Body
    node: Node


class World:
    """Takes over `saved`. With `ram` in it, all runs on as it was. Without, the chips boot."""

    def __init__(
        self,
        home: Home,
        image: Image,
        settings: Settings,
        saved: Saved | None,
        random: Random,
        outlet: Outlet,
    ) -> None:
        saved = saved or _unboxed()
        self.home = home
        self.clock = clock = Clock(saved["clock"]["now"])
        self.uart = Uart(clock)
        self._air = Air(clock)
        self.fixtures = [self._place(entry, saved["devices"]) for entry in home.devices]
        ram = saved.get("ram")
        if ram is None:
            clock.restore_timers(saved["clock"])
        self.mg24 = Mg24(clock, self.uart, self._air, saved["radio"], settings.ezsp_version)
        self.esp32 = Esp32(clock, self.uart, image, saved["flash"], settings, random, outlet)
        if ram is None:
            self.mg24.boot()
            self.esp32.boot()
        else:
            self.mg24.resume(ram["mg24"])
            self.esp32.resume(ram["esp32"])
            clock.restore_timers(saved["clock"])

    def save(self, ram: bool) -> Saved:
        """Plain data, still shared with this world. Only a settled world can save its `ram`."""
        saved = {
            "clock": self.clock.save(),
            "flash": self.esp32.flash,
            "radio": self.mg24.nvm,
            "devices": {
                _address(entry): {
                    "described": entry.state,
                    "body": body.save(),
                    "node": node.memory,
                }
                for entry, body, node in self.fixtures
            },
        }
        if ram:
            saved["ram"] = {"esp32": self.esp32.save_ram(), "mg24": self.mg24.save_ram()}
        return saved

    def install(self) -> None:
        """Give the hub the home's device list, and wait while it pairs those that are new."""
        home = self.home
        binding = {"tenant": home.tenant, "property": home.property}
        self.esp32.firmware.provision(binding, [_record(entry) for entry in home.devices])
        self.clock.settle(SETTLE_PATIENCE + _PAIRING_TIME_PER_DEVICE * len(home.devices))
        self.check_installed("did not pair")

    def check_installed(self, problem: str) -> None:
        installed = set(self.esp32.firmware.installed())
        for entry in self.home.devices:
            if entry.id not in installed:
                raise HubError(f"{entry.name!r} {problem}.")

    def _place(self, entry: DeviceEntry, saved_devices: Saved) -> Fixture:
        address = _address(entry)
        body = make_body(self.clock, address, entry.name, entry.kind)
        node = Node(self.clock, self._air, body, Link(), address)
        described = {}
        if address in saved_devices:
            saved = saved_devices[address]
            body.restore(saved["body"])
            node.memory = saved["node"]
            described = saved["described"]
        # What has happened to a device stands, unless the home now says something new about it.
        # Sorted, since some values affect others and a mapping's order must not matter.
        for capability, values in sorted(entry.state.items()):
            for key, value in sorted(values.items()):
                if (key, value) not in described.get(capability, {}).items():
                    body.set(capability, key, value)
        self._air.add(node)
        return Fixture(entry, body, node)


def _unboxed() -> Saved:
    return {"clock": Clock().save(), "flash": {}, "radio": blank_nvm(), "devices": {}}


def _address(entry: DeviceEntry) -> str:
    return radio_address(entry.id, entry.kind)


def _record(entry: DeviceEntry) -> dict[str, Any]:
    room = {} if entry.room is None else {"roomId": room_id(entry.room), "roomName": entry.room}
    return {
        "deviceId": entry.id,
        "name": entry.name,
        "tenant": entry.tenant,
        "property": entry.property,
        "protocol": entry.via,
        "address": _address(entry),
        **room,
    }
