"""The ESP32 across its resets: its flash and console, and the board and firmware of each boot."""

import marshal
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from hubemu_firmware.board import INTERNAL, LOG_ERROR, LOG_INFO

from ..clock import SECOND
from ..errors import HubError
from ..firmware_image.errors import BadImage
from . import resets
from .board import Board, Wiring
from .bootloader import Bootloader, Running
from .console import Console
from .crash import Crash, FirmwareCrashed
from .flash.memory import SECTOR, Flash
from .flash.nvs import Nvs
from .flash.partitions import DATA, NVS, BadTable, Partition
from .guard import Guard
from .loader import Image
from .mcp_notes import note_exchange
from .resets import Reason
from .settings import Settings
from .storage import mount
from .watchdog import Watchdog

if TYPE_CHECKING:
    from hubemu_firmware.board import Firmware

BOOT_LOOP_CRASHES = 3
KEPT_CRASHES = 100

_CONNECTION_BYTES = 6 * 1024
_STABLE_UPTIME = 600 * SECOND  # After this, a crash is no part of a boot loop.
_ROM_BANNER = "ESP-ROM:esp32s3-20210327"


class Esp32:
    """What is in flash is what runs. `given` is the image that the hub was made with.

    With nothing to run, `running` is None, `board` is idle, and `firmware` has nothing to tell.
    """

    board: Board
    firmware: "Firmware"
    _guard: Guard

    def __init__(self, wiring: Wiring, given: Image, flash: Flash, settings: Settings) -> None:
        self.clock = wiring.clock
        self.given = given
        self.flash = flash
        self.nvs: Nvs | None = None
        self.console = Console(wiring.clock, wiring.outlet.log)
        self.bootloader = Bootloader(flash, given, self.console.log)
        self.watchdog = Watchdog(self.console)
        self.running: Running | None = None
        self.downloading = False
        self.crashes: deque[Crash] = deque(maxlen=KEPT_CRASHES)
        self.on_crash: list[Callable[[Crash], None]] = []
        self.on_stop: list[Callable[[], None]] = []
        self.before_download: Callable[[], None] = lambda: None
        self.after_mount: Callable[[Nvs], None] = lambda nvs: None
        # Staged faults, which outlast a reboot. Those on the heap also take what a client frees.
        self.on_boot: list[Callable[[], None]] = []
        self.on_hang_up: list[Callable[[], None]] = []
        self._holds = 0
        self._wiring = wiring
        self._settings = settings
        self._last_connection = 0
        self._connection_blocks: dict[int, int] = {}
        self._why_halted = ""
        self._crashed_in_a_row: list[Running | None] = []
        self._timers = wiring.clock.timers("esp32", lambda _, reason: self._restart(reason))

    @property
    def image(self) -> Image:
        return self.given if self.running is None else self.running.image

    @property
    def held(self) -> bool:
        return bool(self._holds)

    @property
    def powered(self) -> bool:
        """Whether it is on the LAN, with or without firmware."""
        return not self._holds and not self.downloading

    @property
    def why_down(self) -> str | None:
        if self._holds:
            return "The hub has no power."
        if self.downloading:
            return "The hub is in download mode. Reset it, as `hubctl reset` does."
        return self._why_halted if self.running is None else None

    def require_power(self) -> None:
        """Before any call that would set the firmware to work."""
        if self.running is None:
            raise HubError(self.why_down)

    def boot(self, reason: Reason = resets.POWER_ON) -> None:
        """Ends with firmware running, or with a console that says why none is."""
        while crash := self._try_to_start(reason):
            self._report(crash, counts=True)
            self.board.close()
            reason = _reason_for(crash)
        for listener in tuple(self.on_boot):
            listener()

    def reset(self, reason: Reason) -> None:
        self._crashed_in_a_row.clear()
        self._restart(reason)

    def reboot(self) -> None:
        self.reset(resets.SOFTWARE)

    def enter_download_mode(self) -> None:
        if self.powered:
            self._stop()
            self.before_download()
            self.downloading = True
            self._print_banner(resets.RESET_PIN, "0x0 (DOWNLOAD(USB/UART0))")
            self.console.write("waiting for download")

    def hold(self) -> None:
        """Stop dead, until each hold has been released."""
        self._stop()
        self._holds += 1

    def release(self) -> None:
        self._holds -= 1
        if not self._holds:
            self._crashed_in_a_row.clear()
            self.boot()

    def follow(self, earlier: "Esp32") -> None:
        """Take the place of another, for those who watch it."""
        self.console.follow(earlier.console)
        self.watchdog.seconds = earlier.watchdog.seconds
        self.crashes, self.on_crash = earlier.crashes, earlier.on_crash

    def save_ram(self) -> dict[str, Any]:
        if self.running is None:
            return {"partition": None}
        retained = self.firmware.retain()
        if not self.running.image.is_stock:
            _require_plain(retained)
        return {
            "partition": list(self.running.partition),
            "console": self.console.save(),
            "firmware": retained,
            "radio": self.board.radio.save(),
            "zigbee": self.board.zigbee.save(),
            "thread": self.board.thread.save(),
            "ble": self.board.ble.save(),
            "matter": self.board.matter.save(),
        }

    def resume(self, ram: dict[str, Any], nvs: Nvs | None) -> None:
        """The image is checked as at a boot, since `ram` may come from anywhere."""
        if ram["partition"] is None or nvs is None:
            self.boot()
            return
        partition = Partition(*ram["partition"])
        running = Running(partition, self.bootloader.check(partition))
        self.console.restore(ram["console"])
        if crash := self._start(running, nvs, ram["firmware"]):
            raise FirmwareCrashed(f"The firmware crashed as it was copied: {crash.summary}.")
        self.board.radio.restore(ram["radio"])
        self.board.zigbee.restore(ram["zigbee"])
        self.board.thread.restore(ram["thread"])
        self.board.ble.restore(ram["ble"])
        self.board.matter.restore(ram["matter"])

    def mcp_request(self, connection: int, request: bytes) -> bytes:
        reply = self.firmware.mcp_request(connection, request)
        note_exchange(self._wiring.clock, request, reply)
        return reply

    def new_connection(self) -> int:
        """A number for a client inside this process, which needs no buffers."""
        self._last_connection += 1
        return self._last_connection

    def accept(self) -> int | None:
        """A number for a LAN client, or None if there is no memory for its buffers."""
        block = self.board.heap.allocate(INTERNAL, _CONNECTION_BYTES)
        if block is None:
            return None
        connection = self.new_connection()
        self._connection_blocks[connection] = block
        return connection

    def hang_up(self, connection: int) -> None:
        if not self.powered:
            return
        self.firmware.connection_closed(connection)
        block = self._connection_blocks.pop(connection, None)
        if block is not None:
            self.board.heap.free(block)
            for listener in self.on_hang_up:
                listener()

    def _restart(self, reason: Reason) -> None:
        if not self._holds:
            self._stop()
            self.boot(reason)

    def _stop(self) -> None:
        was_powered, self.downloading, self.running = self.powered, False, None
        self._timers.clear()
        if was_powered:
            self.board.close()
            for listener in tuple(self.on_stop):
                listener()

    def _try_to_start(self, reason: Reason) -> Crash | None:
        self._print_banner(reason, "0x8 (SPI_FAST_FLASH_BOOT)")
        self.console.log(LOG_INFO, "boot", f"Reset reason: {reason.name} ({reason.number})")
        try:
            running = self.bootloader.load()
            nvs = mount(self.flash)
        except (BadTable, BadImage) as error:
            self._halt(str(error))
            return None
        self.after_mount(nvs)
        if self._crashed_in_a_row.count(running) >= BOOT_LOOP_CRASHES:
            times = f"{running.partition.label} crashed {BOOT_LOOP_CRASHES} times in a row"
            self._halt(f"{times}: {self.crashes[-1].summary}.")
            return None
        crash = self._start(running, nvs, None)
        if crash is None:
            self.board.radio.restart()
            self.board.matter.boot()
            self.console.log(LOG_INFO, "app_init", f"Project: {running.image.title}")
            self.board.log(LOG_INFO, "boot", f"Firmware {running.image.sha256[:12]} started")
        return crash

    def _start(self, running: Running, nvs: Nvs, retained: dict[str, Any] | None) -> Crash | None:
        self._renew_board(nvs)
        self.nvs, self.running = nvs, running
        return self._guard.start(running.image.boot, self.board, retained)

    def _halt(self, why: str) -> None:
        scratch = Partition("nvs", DATA, NVS, 0, 3 * SECTOR)
        self._renew_board(Nvs(Flash(scratch.size), scratch))
        self.board.close()
        self.nvs = self.running = None
        self._why_halted = f"No bootable app. {why}"
        self._guard.stop(self._why_halted)
        self.board.log(LOG_ERROR, "boot", self._why_halted)

    def _renew_board(self, nvs: Nvs) -> None:
        self._connection_blocks.clear()
        if hasattr(self, "_guard"):
            self._guard.stop("The hub restarted meanwhile.")
        self._guard = Guard(self.watchdog, self._crashed)
        self.firmware = cast("Firmware", self._guard)
        self.board = Board(self._wiring, nvs, self._settings, self.console, lambda: self.firmware)

    def _crashed(self, crash: Crash, in_mid_step: bool) -> None:
        # What a client sets off comes again only if the client does.
        self._report(crash, counts=in_mid_step)
        if in_mid_step:
            self._timers.post("reset", 0, _reason_for(crash))
        elif self.powered:
            self._restart(_reason_for(crash))

    def _report(self, crash: Crash, counts: bool) -> None:
        if self.console.uptime > _STABLE_UPTIME:
            self._crashed_in_a_row.clear()
        if counts:
            self._crashed_in_a_row.append(self.running)
        self.running = None
        self._why_halted = f"The firmware crashed: {crash.summary}."
        self._guard.stop(self._why_halted)
        self.crashes.append(crash)
        for listener in self.on_crash:
            listener(crash)
        tag = "panic" if crash.reason == resets.PANIC.name else "task_wdt"
        for line in (*str(crash).splitlines(), "Rebooting..."):
            self.board.log(LOG_ERROR, tag, line)

    def _print_banner(self, reason: Reason, mode: str) -> None:
        self.console.restart()
        self.console.write(_ROM_BANNER)
        self.console.write(f"rst:{reason.rom_code},boot:{mode}")


def _require_plain(retained: Any) -> None:
    try:
        marshal.dumps(retained)
    except ValueError:
        raise FirmwareCrashed("The firmware's retain() gave more than plain data.") from None


def _reason_for(crash: Crash) -> Reason:
    return resets.PANIC if crash.reason == resets.PANIC.name else resets.WATCHDOG
