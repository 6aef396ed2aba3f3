"""The `Board` of one boot: everything in it is lost when the chip resets."""

from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from hubemu_firmware.board import INTERNAL, QUEUED, SENT

from ..ble.host import BleHost
from ..clock import MS, Clock
from ..matter.controller.host import MatterHost
from ..matter.network.home_network import HubPort
from ..thread.host import ThreadHost
from ..uart import Uart
from ..zigbee.host import ZigbeeHost
from .console import Console
from .flash.nvs import Nvs
from .heap import Heap
from .radio import radio_on
from .settings import SYSTEM_BYTES, Settings
from .storage import APP, MATTER, ZIGBEE, Storage
from .strict_json import StrictJson

if TYPE_CHECKING:
    from hubemu_firmware.board import Firmware


class Outlet(Protocol):
    """Where the chip's news for LAN clients goes."""

    def state_changed(self, key: int) -> None: ...
    def event(self, fields: dict[str, Any]) -> None: ...
    def log(self, level: int, tag: str, text: str) -> None: ...


class Wiring(NamedTuple):
    """What the chip is connected to."""

    clock: Clock
    uart: Uart
    network: HubPort
    random: Random
    matter_random: Random
    matter_roots: Callable[[], list[bytes]]
    outlet: Outlet


class Board:
    def __init__(
        self,
        wiring: Wiring,
        nvs: Nvs,
        settings: Settings,
        console: Console,
        firmware: Callable[[], "Firmware"],
    ) -> None:
        self._console = console
        clock, uart, network, random, matter_random, roots, outlet = wiring
        self.settings = {"mcp": settings.mcp, "ledger_size": settings.ledger_size}
        self.json = StrictJson()
        self.storage = Storage(nvs, APP, self.log)
        self.heap = Heap(settings.internal_bytes, settings.psram_bytes)
        self.heap.allocate(INTERNAL, SYSTEM_BYTES)
        self.lan = outlet
        self._clock = clock
        self.random = random.randbytes
        self.radio = radio_on(clock, uart, self.log)
        self.zigbee = ZigbeeHost(
            clock, self.radio, Storage(nvs, ZIGBEE, self.log), self.heap, self.log, firmware
        )
        self.thread = network.thread = ThreadHost(clock, self.radio, self.log, network)
        self.ble = BleHost(clock, self.radio, self.log, firmware)
        storage = Storage(nvs, MATTER, self.log)
        self.matter = MatterHost(
            clock, network, storage, self.heap, self.log, matter_random, roots, firmware
        )
        self._zero = clock.now - settings.boot_ms * MS
        self._timers = clock.timers("firmware", lambda name, _: firmware().on_timer(name))

    def close(self) -> None:
        """Stop dead. Nothing is sent, and no timer is left."""
        for part in (self.matter, self.ble, self.thread, self.zigbee, self.radio):
            part.close()
        self._timers.clear()

    def serves(self, via: str) -> bool:
        """Whether the running firmware knows of this link."""
        return via != "ble" or self.ble.wanted is not None

    def now_ms(self) -> int:
        return (self._clock.now - self._zero) // MS

    def log(self, level: int, tag: str, text: str) -> None:
        self._clock.note("log", tag, text)
        self._console.log(level, tag, text)

    def trace_outcome(self, effect_id: str, outcome: str) -> None:
        clock = self._clock
        earlier, clock.cause = clock.cause, effect_id or None
        if attempt := clock.journal.admitted.get(effect_id):
            attempt.outcome = outcome
            clock.note("outcome", attempt.device_id, outcome)
        # What the hub does next is to queue or send this command.
        if outcome not in (QUEUED, SENT):
            clock.cause = earlier

    def trace_observation(
        self, device_id: str, capability: str, key: str, value: Any, freshness: str
    ) -> None:
        self._clock.note("observation", device_id, capability, key, value, freshness)

    def set_timer(self, name: str, delay_ms: int, background: bool) -> None:
        self._timers.set(name, delay_ms * MS, background)
