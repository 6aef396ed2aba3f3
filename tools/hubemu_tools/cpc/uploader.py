"""The host's side of the Gecko bootloader."""

import re
import time
from collections.abc import Callable

import serial

from hubemu.errors import HubError
from hubemu.gecko import bootloader, gbl, menu, xmodem
from hubemu.real_radio.search import Found
from hubemu_cpc import SYSTEM_ENDPOINT, U_POLL_FINAL, encode_frame, system

# Writing a block may include erasing a page.
BLOCK_SECONDS = 3.0
REBOOT_SECONDS = 10.0
MENU_SECONDS = 0.5
RUN_SECONDS = 2.0
TRIES = 10

_MOST_KEPT = 4096
_CHOOSE_BOOTLOADER = system.Command(
    system.SET, 0, system.REBOOT_MODE, system.U32.pack(system.REBOOT_TO_BOOTLOADER)
)
_GRANTED = _CHOOSE_BOOTLOADER._replace(kind=system.IS)
_RESET = system.Command(system.RESET, 1)
_RESETTING = _RESET._replace(value=system.U32.pack(system.STATUS_OK))
_PROMPT = re.compile(re.escape(menu.PROMPT))
_READY = re.compile(xmodem.READY + rb"\Z")
_ANSWER = re.compile(b"[%b%b%b]" % (xmodem.ACK, xmodem.AGAIN, xmodem.CANCEL))
_OUTCOME = re.compile(b"%b|%b" % (menu.COMPLETE, menu.ABORTED))
_REFUSALS = {
    gbl.HEADER_EXPECTED: "it does not take this version of GBL",
    gbl.BAD_CRC: "the file's CRC was wrong",
    0x44: "the file has a tag that it does not know, such as for compression",
    0x45: "the file is not signed with this board's key",
    gbl.BAD_STRUCTURE: "the file is not what it expects, or is too large",
    gbl.NO_KEY: "the file is not encrypted with this board's key",
    bootloader.TIMED_OUT: "it waited too long for a block",
    bootloader.NO_START: "the line damaged a block",
    bootloader.OUT_OF_SEQUENCE: "a block was lost",
}
_RECOVERY = "It stays in its bootloader, perhaps with no application: flash it again."


class Uploader:
    def __init__(self, port: str, line: serial.Serial) -> None:
        self._port = port
        self._line = line
        self._heard = b""

    def enter(self, found: Found) -> None:
        """Get to the menu, from wherever the radio was found."""
        self._line.baudrate = found.baud
        if found.kind == "cpc":
            self._leave_application(found.rtscts)
        deadline = time.monotonic() + REBOOT_SECONDS
        # The first ends an upload that was interrupted, and the second asks for the menu.
        while not self._ask(xmodem.CANCEL + b"\r", _PROMPT, MENU_SECONDS):
            if time.monotonic() > deadline:
                raise HubError(
                    f"No bootloader's menu came from {self._port} at {self._line.baudrate} baud."
                    " Nothing was written. The board may have no UART bootloader."
                )

    def upload(self, file: bytes, on_progress: Callable[[int], None]) -> None:
        if not self._ask(menu.UPLOAD, _READY, BLOCK_SECONDS):
            raise HubError(f"The bootloader on {self._port} began no upload. Nothing was written.")
        for number, block in enumerate(xmodem.blocks_of(file), 1):
            self._deliver(block)
            on_progress(min(len(file), number * xmodem.DATA_BYTES))
        self._deliver(xmodem.END)
        outcome = self._wait_for(_OUTCOME, REBOOT_SECONDS)
        if outcome != menu.COMPLETE:
            raise self._refusal()
        self._wait_for(_PROMPT, MENU_SECONDS)

    def run(self, has_application: bool) -> None:
        """A bootloader with nothing to run shows its menu again."""
        if self._ask(menu.RUN, _PROMPT, RUN_SECONDS) and has_application:
            raise HubError(
                f"The bootloader on {self._port} took the file, and finds no application to run."
                " Flash one that is built for this board."
            )

    def _leave_application(self, rtscts: bool) -> None:
        """U-frames serve every protocol, and need no binding."""
        self._line.rtscts = rtscts
        if not self._command(_CHOOSE_BOOTLOADER, _GRANTED, TRIES):
            raise HubError(
                f"The radio on {self._port} will not start its bootloader. Nothing was written."
            )
        # The answer may be lost in the reboot. The menu tells whether it worked.
        self._command(_RESET, _RESETTING, tries=2)
        self._line.reset_output_buffer()
        self._line.rtscts = False
        self._line.baudrate = menu.BITRATE

    def _command(self, command: system.Command, reply: system.Command, tries: int) -> bool:
        frame = encode_frame(SYSTEM_ENDPOINT, U_POLL_FINAL, command.encode())
        answer = re.compile(re.escape(reply.encode()))
        return any(self._ask(frame, answer, MENU_SECONDS) for _ in range(tries))

    def _deliver(self, block: bytes) -> None:
        for _ in range(TRIES):
            answer = self._ask(block, _ANSWER, BLOCK_SECONDS)
            if answer == xmodem.ACK:
                return
            if answer == xmodem.CANCEL or menu.ABORTED in self._heard:
                raise self._refusal()
            if block == xmodem.END and menu.COMPLETE in self._heard:
                return  # Only its acknowledgement was lost.
        raise HubError(
            f"The bootloader on {self._port} took no block in {TRIES} tries. {_RECOVERY}"
        )

    def _refusal(self) -> HubError:
        told = self._wait_for(menu.FAILURE, MENU_SECONDS)
        why = "it does not say why"
        if told is not None:
            why = f"{_REFUSALS.get(int(told[-2:], 16), 'it reports a fault')} ({told.decode()})"
        return HubError(f"The bootloader on {self._port} ended the upload: {why}. {_RECOVERY}")

    def _ask(self, question: bytes, answer: re.Pattern[bytes], seconds: float) -> bytes | None:
        self._line.reset_input_buffer()
        self._heard = b""
        self._line.write(question)
        return self._wait_for(answer, seconds)

    def _wait_for(self, answer: re.Pattern[bytes], seconds: float) -> bytes | None:
        """Among all that was heard since the last question."""
        deadline = time.monotonic() + seconds
        while not (match := answer.search(self._heard)):
            is_late = time.monotonic() > deadline  # One more read, in case we were held up.
            data = self._line.read(self._line.in_waiting or 1)
            if is_late and (not data or time.monotonic() > deadline + seconds):
                return None
            self._heard = (self._heard + data)[-_MOST_KEPT:]
        return match[0]
