"""The ESP32 across its reboots: its flash, and the board and firmware of the current boot."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hubemu_firmware.board import INTERNAL, LOG_INFO

from ..errors import HubError
from .board import Board, Wiring
from .flash.memory import Flash
from .flash.nvs import Nvs
from .loader import Image
from .mcp_notes import note_exchange
from .settings import Settings
from .storage import mount

if TYPE_CHECKING:
    from hubemu_firmware.board import Firmware

_CONNECTION_BYTES = 6 * 1024


class Esp32:
    board: Board
    firmware: "Firmware"

    def __init__(self, wiring: Wiring, image: Image, flash: Flash, settings: Settings) -> None:
        self.image = image
        self.flash = flash
        self.nvs: Nvs | None = None
        # Staged faults, which outlast a reboot. Those on the heap also take what a client frees.
        self.on_boot: list[Callable[[], None]] = []
        self.on_hang_up: list[Callable[[], None]] = []
        self._holds = 0
        self._wiring = wiring
        self._settings = settings
        self._last_connection = 0
        self._connection_blocks: dict[int, int] = {}

    def boot(self) -> None:
        self._start(None, mount(self.flash))
        self.board.radio.restart()
        self.board.matter.boot()
        self.board.log(LOG_INFO, "boot", f"Firmware {self.image.sha256[:12]} started")
        for listener in self.on_boot:
            listener()

    def reboot(self) -> None:
        self.hold()
        self.release()

    def hold(self) -> None:
        """Stop dead, until each hold has been released."""
        if self.powered:
            self.board.close()
        self._holds += 1

    def release(self) -> None:
        self._holds -= 1
        if self.powered:
            self.boot()

    @property
    def powered(self) -> bool:
        return not self._holds

    def require_power(self) -> None:
        """Before any call that would set the firmware to work."""
        if self._holds:
            raise HubError("The hub has no power.")

    def save_ram(self) -> dict[str, Any]:
        return {
            "firmware": self.firmware.retain(),
            "radio": self.board.radio.save(),
            "zigbee": self.board.zigbee.save(),
            "thread": self.board.thread.save(),
            "matter": self.board.matter.save(),
        }

    def resume(self, ram: dict[str, Any], nvs: Nvs) -> None:
        self._start(ram["firmware"], nvs)
        self.board.radio.restore(ram["radio"])
        self.board.zigbee.restore(ram["zigbee"])
        self.board.thread.restore(ram["thread"])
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

    def _start(self, retained: dict[str, Any] | None, nvs: Nvs) -> None:
        self.nvs = nvs
        self._connection_blocks.clear()
        self.board = Board(self._wiring, nvs, self._settings, lambda: self.firmware)
        self.firmware = self.image.boot(self.board, retained)
