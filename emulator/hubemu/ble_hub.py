"""`hub.ble`: what an owner's app does with the real Bluetooth sensors that a board hears."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from .ble import bthome
from .ble.hci import Advert
from .ble.host import BleHost
from .clock import SECOND
from .core import Core
from .errors import HubError
from .home.description import checked_name, room_in
from .house import room_record
from .house_core import microseconds
from .matter_hub import paired_id
from .spelling import shown

USUAL_SCAN, USUAL_WAIT, LONGEST_WAIT = 10, 60, 600

# With the sensor's address after it, a UUID.
_ID_PREFIX = "b7e0e5e5-0000-8000-8000-"
_ADDRESS = re.compile(r"[0-9a-f]{2}([:-]?[0-9a-f]{2}){5}")
_MOST_HEARD = 1024
_RADIO_PATIENCE = 3 * SECOND


class Heard(NamedTuple):
    address: str
    name: str  # The one in its advert, which is often empty.
    usable: bool  # It speaks BTHome v2, and does not encrypt.
    added: bool


class HubBle:
    def __init__(self, core: Core, save: Callable[[], None]) -> None:
        self._core = core
        self._save = save

    def scan(self, seconds: float = USUAL_SCAN) -> list[Heard]:
        """The BTHome sensors that speak in that time, by address."""
        core, patience = self._core, _checked(seconds)
        heard: dict[str, tuple[str, bool]] = {}

        def hear(advert: Advert) -> None:
            about = bthome.described(advert.data)
            if about and (advert.address in heard or len(heard) < _MOST_HEARD):
                name, usable = about
                heard[advert.address] = (name or heard.get(advert.address, about)[0], usable)

        host = self._connected_host()
        with core.gate:
            host.listen(hear, True)
        try:
            core.wait_until(lambda: False, patience)
        finally:
            with core.gate:
                host.listen(hear, False)
        with core.gate:
            return [Heard(each, *heard[each], self._has(each)) for each in sorted(heard)]

    def add(
        self, address: str, name: str, room: str | None = None, seconds: float = USUAL_WAIT
    ) -> dict[str, Any]:
        """Wait for the sensor's next advert, and pair it. One that the hub has is only renamed."""
        core, patience = self._core, _checked(seconds)
        if not isinstance(address, str) or not _ADDRESS.fullmatch(address.strip().lower()):
            raise HubError(f"An address is like A4:C1:38:12:34:56, not {shown(address)}.")
        address = re.sub("[:-]", "", address.strip().lower())
        home = core.world.home
        summary = {"deviceId": _ID_PREFIX + address, "name": checked_name("name", name)}
        summary |= room_record(None if room is None else room_in(home, room))
        record = _record(address) | summary | {"tenant": home.tenant, "property": home.property}
        self._connected_host()
        with core.gate:
            refusal = core.world.storage_refusal
            core.world.esp32.firmware.enlist(record)

        def is_refused() -> bool:
            return core.world.storage_refusal not in (None, refusal)

        try:
            core.wait_until(lambda: self._has(address) or is_refused(), patience)
        finally:
            with core.gate:
                if not (is_paired := self._has(address)):
                    core.world.esp32.firmware.delist(record)
        if is_refused():
            raise HubError(f"{name!r} was not stored. {core.world.storage_refusal}")
        if not is_paired:
            raise HubError(
                f"No plain BTHome advert came from {address} in {seconds:g} s, and it was not"
                " added. Wake it and try again. `hubctl ble scan` shows what is in range."
            )
        self._save()
        return summary

    def remove(self, device: str) -> dict[str, Any]:
        """Forget a real sensor, given by its name or ID. It needs no board."""
        device_id = paired_id(self._core, device)
        if not device_id.startswith(_ID_PREFIX):
            raise HubError("That is not a real Bluetooth sensor.")
        with self._core.gate:
            esp32 = self._core.world.esp32
            esp32.require_power()
            name = esp32.firmware.installed()[device_id]
            esp32.firmware.delist(_record(device_id.removeprefix(_ID_PREFIX)))
        self._save()
        return {"deviceId": device_id, "name": name}

    def _has(self, address: str) -> bool:
        return _ID_PREFIX + address in self._core.world.esp32.firmware.installed()

    def _connected_host(self) -> BleHost:
        world = self._core.world
        if (port := world.uart.outside) is None:
            raise HubError(
                "Only a hub with --radio hears real sensors. For an emulated one, add a device"
                " via ble to the house."
            )
        with self._core.gate:
            world.esp32.require_power()
            if not world.esp32.board.serves("ble"):
                raise HubError("The hub's firmware is too old for Bluetooth sensors.")
        if not self._core.wait_until(lambda: world.esp32.board.ble.is_connected, _RADIO_PATIENCE):
            raise HubError(port.trouble or "No Bluetooth: the image has no HCI (endpoint 14).")
        return world.esp32.board.ble


def _record(address: str) -> dict[str, Any]:
    return {
        "deviceId": _ID_PREFIX + address,
        "protocol": "ble",
        "address": address,
        "unlisted": True,
    }


def _checked(seconds: float) -> int:
    if type(seconds) not in (int, float) or not 0 < seconds <= LONGEST_WAIT:
        raise HubError(f"The hub listens for up to {LONGEST_WAIT} seconds, not {shown(seconds)}.")
    return microseconds(seconds)
