"""`Board.ble`: the hub's HCI host. If it fails, only Bluetooth is lost, never the radio."""

from collections.abc import Callable
from struct import pack
from typing import TYPE_CHECKING, Any

from hubemu_firmware.board import LOG_INFO, LOG_WARNING

from ..clock import SECOND, Clock
from ..esp32.radio import Log, Radio
from . import hci

if TYPE_CHECKING:
    from hubemu_firmware.board import Firmware

_START_AGAIN_AFTER = 5 * SECOND
_EVENTS = hci.mask_bit(hci.HARDWARE_ERROR) | hci.mask_bit(hci.LE_META)
# In units of 625 µs. Zigbee and Thread need the same antenna for the rest of the time.
_INTERVAL, _WINDOW = 160, 48
_STOP = hci.command(hci.LE_SET_SCAN_ENABLE, b"\0\0")
# A passive scan with commands of Bluetooth 4.0. A controller's duplicate filter may go by address
# alone, and would then hide new values.
_START = (
    hci.command(hci.RESET),
    hci.command(hci.SET_EVENT_MASK, pack("<Q", _EVENTS)),
    hci.command(hci.LE_SET_SCAN_PARAMETERS, pack("<BHHBB", 0, _INTERVAL, _WINDOW, 0, 0)),
    hci.command(hci.LE_SET_SCAN_ENABLE, b"\1\0"),
)


class BleHost:
    essential = False

    def __init__(
        self, clock: Clock, radio: Radio, log: Log, firmware: Callable[[], "Firmware"]
    ) -> None:
        self.wanted: bool | None = None  # Firmware from before `Board.ble` never says.
        self.is_connected = False
        self._commands: list[bytes] = []  # The first is waiting for its answer.
        self._listeners: list[Callable[[hci.Advert], None]] = []
        self._trouble = ""
        self._radio = radio
        self._log = log
        self._firmware = firmware
        self._timers = clock.timers("hci host", lambda name, _: self._start_again())
        radio.users[hci.CPC_ENDPOINT] = self

    def scan(self, on: bool) -> None:
        was_on, self.wanted = self.wanted, on
        if self.is_connected and (on or was_on):
            self._run()

    def listen(self, listener: Callable[[hci.Advert], None], on: bool) -> None:
        """For the owner's search, which hears every advert, whatever the firmware wants."""
        (self._listeners.append if on else self._listeners.remove)(listener)
        if self.is_connected and (on or not self._is_needed):
            self._run()

    @property
    def _is_needed(self) -> bool:
        return bool(self.wanted or self._listeners)

    def connected(self) -> None:
        self.is_connected, self._commands = True, []
        if self._is_needed:
            self._run()

    def disconnected(self) -> None:
        self.is_connected, self._commands = False, []
        self._timers.clear()

    close = disconnected

    def receive(self, data: bytes) -> None:
        code, parameters = hci.event_in(data) or (0, b"")
        if code == hci.LE_META:
            for advert in hci.adverts_in(parameters):
                for listener in self._listeners:
                    listener(advert)
                if self.wanted:
                    self._firmware().ble_advert(*advert)
        elif code == hci.HARDWARE_ERROR and self._is_needed:
            self._fail("The controller reports a hardware error")
        elif answer := hci.answer_in(code, parameters):
            self._answered(*answer)

    def save(self) -> dict[str, Any]:
        return {"wanted": self.wanted, "connected": self.is_connected, "commands": self._commands}

    def restore(self, saved: dict[str, Any]) -> None:
        self.wanted, self.is_connected = saved["wanted"], saved["connected"]
        self._commands = saved["commands"]

    def _run(self) -> None:
        """A controller need not take a command before it has answered the last."""
        under_way = self._commands[:1]
        self._commands = [*under_way, *(_START if self._is_needed else (_STOP,))]
        if not under_way:
            self._send_next()

    def _send_next(self) -> None:
        self._timers.set("answer", _START_AGAIN_AFTER, background=True)
        self._radio.send(hci.CPC_ENDPOINT, self._commands[0])

    def _answered(self, opcode: int, status: int) -> None:
        sent = hci.command_in(self._commands[0]) if self._commands else None
        if sent is None or sent[0] != opcode:
            return
        command = self._commands.pop(0)
        if status and command != _STOP:
            self._fail(f"The controller refused to {hci.name_of(command)}: status {status:#04x}")
        elif self._commands:
            self._send_next()
        else:
            self._timers.clear()
            self._trouble = ""
            self._log(LOG_INFO, "ble", "Scanning" if self._is_needed else "Not scanning")

    def _start_again(self) -> None:
        if self._commands:
            self._fail("The controller does not answer")
        self._timers.clear()
        if self._is_needed:
            self._run()

    def _fail(self, trouble: str) -> None:
        self._commands = []
        self._timers.set("answer", _START_AGAIN_AFTER, background=True)
        if trouble != self._trouble:
            self._trouble = trouble
            self._log(LOG_WARNING, "ble", trouble)
