"""The MG24 across its resets.

Its `nvm` gains `application` (None if erased, else its version), `bootloader` and `binding_key`
once they differ from the factory's.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Protocol

from hubemu_cpc import (
    RESET_POWER_ON,
    RESET_SOFTWARE,
    Bound,
    Closed,
    Event,
    Message,
    ResetRequested,
    Secondary,
    Unbound,
)

from ..ble import hci
from ..ble.air import BleAir
from ..ble.controller import Controller
from ..clock import MS, Clock
from ..link import FROM_HUB, TO_HUB
from ..thread import spinel
from ..thread.mesh import Mesh
from ..uart import CpcPort, Uart
from ..zigbee import ezsp
from ..zigbee.air import Air
from ..zigbee.wire import eui64
from .border_router import BorderRouter
from .build import HUB_BUILD, IMAGES, UNDEFINED, Build
from .coordinator import Coordinator

if TYPE_CHECKING:
    from ..gecko.bootloader import Bootloader
    from ..gecko.gbl import Reader

_BOOT_TIME = 25 * MS
_ADDRESS = "02000000000a1717"
_BOOTLOADER_VERSION = 0x02040002


def blank_nvm() -> dict[str, Any]:
    return {"eui64": eui64(_ADDRESS), "network": None, "members": {}}


class Stack(Protocol):
    """What runs behind one endpoint, until the next reset."""

    ram: Any

    def receive(self, message: bytes, /) -> None: ...


class Mg24:
    """`on_stored` hears of a new binding or image before the host does.

    Faults use the other hooks. While there is an `on_reflashed`, the application is not found.
    """

    def __init__(
        self,
        clock: Clock,
        uart: Uart,
        air: Air,
        mesh: Mesh,
        nvm: dict[str, Any],
        ezsp_version: int,
        build: Build = HUB_BUILD,
        *,
        ble_air: BleAir,
    ) -> None:
        self.nvm = nvm
        self.ezsp_version = ezsp_version
        self.build = build
        self.on_stored: Callable[[], None] = lambda: None
        self.on_reflashed: list[Callable[[], None]] = []
        self.on_result_lost: list[Callable[[], None]] = []
        self._clock = clock
        self._uart = uart
        self._air = air
        self._mesh = mesh
        self._ble_air = ble_air
        self._port = CpcPort(self._new_secondary(), uart, clock, TO_HUB, self._on_event)
        self._timers = clock.timers("mg24", self._on_timer)
        self._bootloader: Bootloader | None = None
        self._holds = 0
        self._reset_stacks()

    @property
    def running(self) -> Literal["application", "bootloader"] | None:
        if self._holds:
            return None
        return "application" if self._bootloader is None else "bootloader"

    @property
    def bitrate(self) -> int:
        return self.build.bitrate if self._bootloader is None else self._bootloader.bitrate

    @property
    def app_version(self) -> str | None:
        """None if there is no application."""
        version: str | None = self.nvm.get("application", self.build.app_version)
        return version

    @property
    def bootloader_version(self) -> int:
        version: int = self.nvm.get("bootloader", _BOOTLOADER_VERSION)
        return version

    @property
    def endpoints(self) -> list[int]:
        return sorted(self._stacks)

    def hold(self) -> None:
        """Stop dead, until each hold has been released."""
        self._holds += 1
        self._halt()

    def release(self, cause: int) -> None:
        self._holds -= 1
        self.boot(cause)

    def forget(self, member: bytes) -> None:
        """Its short address is free again after the next reset."""
        self.nvm["members"].pop(member, None)

    def boot(self, cause: int = RESET_POWER_ON) -> None:
        if self._holds:
            return
        self._halt()
        if self.app_version is None or self.on_reflashed:
            self._start_bootloader()
            return
        self._port.open()
        self._port.end.boot(self._clock.now, cause)
        for endpoint in self._stacks:
            self._port.end.listen(endpoint, self._clock.now)
        self._port.flush()

    def restart(self) -> None:
        self._timers.set("boot", _BOOT_TIME)

    def erase_application(self) -> None:
        self.nvm["application"] = None
        self.on_stored()

    def install(self, image: "Reader") -> None:
        """The model runs no code, so an image gives it only its versions."""
        if image.bootloader_version is not None:
            self.nvm["bootloader"] = image.bootloader_version
        if image.has_application:
            self.nvm["application"] = image.app_version or UNDEFINED
            for hook in tuple(self.on_reflashed):
                hook()
        self._port.end = self._new_secondary()
        self.on_stored()

    def save_ram(self) -> dict[str, Any]:
        return {
            "cpc": self._port.end.save(),
            "stacks": {endpoint: stack.ram for endpoint, stack in self._stacks.items()},
        }

    def resume(self, ram: dict[str, Any]) -> None:
        self._port.end.restore(ram["cpc"])
        for endpoint, stack in self._stacks.items():
            if endpoint in ram["stacks"]:
                stack.ram = ram["stacks"][endpoint]
            else:  # The radio of an older release lacked it.
                self._port.end.listen(endpoint, self._clock.now)
                self._port.flush()

    def _new_secondary(self) -> Secondary:
        build = self.build
        return Secondary(
            build.protocol,
            app_version=self.app_version or UNDEFINED,
            bitrate=build.bitrate,
            flow_control=build.flow_control,
            rx_capability=build.rx_capability,
            bootloader_version=self.bootloader_version,
            security="ecdh" if build.security else None,
            binding_key=self.nvm.get("binding_key") if build.security else None,
            allow_unbind=build.allow_unbind,
        )

    def _halt(self) -> None:
        self._timers.clear()
        self._port.close()
        if self._bootloader is not None:
            self._bootloader.stop()
            self._bootloader = None
        self._reset_stacks()

    def _start_bootloader(self) -> None:
        from ..gecko.bootloader import Bootloader

        self._bootloader = Bootloader(self._clock, self, partial(self._uart.write, TO_HUB))
        self._uart.receivers[FROM_HUB] = self._bootloader.receive
        self._bootloader.show_menu()

    def _reset_stacks(self) -> None:
        clock, offered = self._clock, IMAGES[self.build.image]
        send_spinel = partial(self._port.send, spinel.CPC_ENDPOINT)
        # The air and the mesh need these two, though no host may be able to start them.
        zigbee = Coordinator(clock, self._air, self.nvm, self.ezsp_version, self._send_ezsp)
        thread = BorderRouter(clock, self._mesh, _ADDRESS, send_spinel)
        stacks: dict[int, Stack] = {}
        if "zigbee" in offered:
            stacks[ezsp.CPC_ENDPOINT] = zigbee
        if "thread" in offered:
            stacks[spinel.CPC_ENDPOINT] = thread
        if "rcp" in offered:
            from .raw_radio import RawRadio

            stacks[spinel.CPC_ENDPOINT] = RawRadio(clock, _ADDRESS, send_spinel, self._loses_result)
        if "bluetooth" in offered:
            send_hci = partial(self._port.send, hci.CPC_ENDPOINT)
            stacks[hci.CPC_ENDPOINT] = Controller(clock, self._ble_air, _ADDRESS, send_hci)
        self._stacks = stacks

    def _send_ezsp(self, frame: bytes) -> None:
        if not (self.on_result_lost and self._is_result(frame) and self._loses_result()):
            self._port.send(ezsp.CPC_ENDPOINT, frame)

    def _is_result(self, frame: bytes) -> bool:
        if ezsp.is_first(frame):
            return False
        return ezsp.codec(self.ezsp_version).decode(frame)[2] == "messageSentHandler"

    def _loses_result(self) -> bool:
        if not self.on_result_lost:
            return False
        self.on_result_lost[0]()
        return True

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Message):
            self._stacks[event.endpoint].receive(event.data)
        elif isinstance(event, Closed):
            self._port.end.listen(event.endpoint, self._clock.now)
        elif isinstance(event, ResetRequested):
            self._timers.set("bootloader" if event.to_bootloader else "boot", _BOOT_TIME)
        elif isinstance(event, Bound | Unbound):
            self.nvm["binding_key"] = self._port.end.binding_key
            self.on_stored()

    def _on_timer(self, name: str, payload: None) -> None:
        if name == "boot":
            self.boot(RESET_SOFTWARE)
        else:
            self._halt()
            self._start_bootloader()
