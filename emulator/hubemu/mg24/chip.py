"""The MG24 across its resets."""

from functools import partial
from typing import Any

from hubemu_cpc import (
    RESET_POWER_ON,
    RESET_SOFTWARE,
    Closed,
    Event,
    Message,
    ResetRequested,
    Secondary,
)

from ..ble import hci
from ..ble.air import BleAir
from ..ble.controller import Controller
from ..clock import MS, Clock
from ..link import TO_HUB
from ..thread import spinel
from ..thread.mesh import Mesh
from ..uart import CpcPort, Uart
from ..zigbee import ezsp
from ..zigbee.air import Air
from ..zigbee.wire import eui64
from .border_router import BorderRouter
from .build import HUB_BUILD, Build
from .coordinator import Coordinator

_BOOT_TIME = 25 * MS
_ADDRESS = "02000000000a1717"


def blank_nvm() -> dict[str, Any]:
    return {"eui64": eui64(_ADDRESS), "network": None, "members": {}}


class Mg24:
    def __init__(
        self,
        clock: Clock,
        uart: Uart,
        air: Air,
        mesh: Mesh,
        nvm: dict[str, Any],
        ezsp_version: int,
        build: Build = HUB_BUILD,
        ble_air: BleAir | None = None,
    ) -> None:
        self.nvm = nvm
        self._clock = clock
        self._air = air
        self._mesh = mesh
        self._ble_air = ble_air
        self.ezsp_version = ezsp_version
        self.build = build
        self._port = CpcPort(self._new_secondary(), uart, clock, TO_HUB, self._on_event)
        self._timers = clock.timers("mg24", lambda name, _: self.boot(RESET_SOFTWARE))
        self._holds = 0
        self._reset_stack()

    @property
    def bitrate(self) -> int:
        return self.build.bitrate

    def hold(self) -> None:
        """Stop dead, until each hold has been released."""
        self._holds += 1
        self._timers.clear()
        self._port.close()
        self._reset_stack()

    def release(self, cause: int) -> None:
        self._holds -= 1
        self.boot(cause)

    def forget(self, member: bytes) -> None:
        """Its short address is free again after the next reset."""
        self.nvm["members"].pop(member, None)

    def boot(self, cause: int = RESET_POWER_ON) -> None:
        if self._holds:
            return
        self._reset_stack()
        self._port.open()
        self._port.end.boot(self._clock.now, cause)
        for endpoint in self._stacks:
            self._port.end.listen(endpoint, self._clock.now)
        self._port.flush()

    def save_ram(self) -> dict[str, Any]:
        return {
            "cpc": self._port.end.save(),
            "stacks": {endpoint: stack.ram for endpoint, stack in self._stacks.items()},
        }

    def resume(self, ram: dict[str, Any]) -> None:
        self._port.end.restore(ram["cpc"])
        for endpoint, stack in self._stacks.items():
            stack.ram = ram["stacks"][endpoint]

    def _new_secondary(self) -> Secondary:
        build = self.build
        return Secondary(
            build.protocol,
            app_version=build.app_version,
            bitrate=build.bitrate,
            flow_control=build.flow_control,
            rx_capability=build.rx_capability,
        )

    def _reset_stack(self) -> None:
        send_ezsp = partial(self._port.send, ezsp.CPC_ENDPOINT)
        send_spinel = partial(self._port.send, spinel.CPC_ENDPOINT)
        self._stacks: dict[int, Coordinator | BorderRouter | Controller] = {
            ezsp.CPC_ENDPOINT: Coordinator(
                self._clock, self._air, self.nvm, self.ezsp_version, send_ezsp
            ),
            spinel.CPC_ENDPOINT: BorderRouter(self._clock, self._mesh, _ADDRESS, send_spinel),
        }
        if self._ble_air is not None:
            send_hci = partial(self._port.send, hci.CPC_ENDPOINT)
            self._stacks[hci.CPC_ENDPOINT] = Controller(
                self._clock, self._ble_air, _ADDRESS, send_hci
            )

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Message):
            self._stacks[event.endpoint].receive(event.data)
        elif isinstance(event, Closed):
            self._port.end.listen(event.endpoint, self._clock.now)
        elif isinstance(event, ResetRequested):
            self._timers.set("boot", _BOOT_TIME)
