"""Finds out what is on a serial port, and how the line is set. It asks, and changes nothing.

A bootloader takes a `1` or `2` for a choice from its menu, so no question has either byte in it.
At the wrong rate a byte arrives as another, but only a faster sender can make a `1` or `2` of it.
So the rates go upwards from the bootloader's own, and the search ends where a menu shows.
"""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Literal, NamedTuple

import serial

from hubemu_cpc import MAX_PAYLOAD, Primary

from .. import radio_trouble
from ..binding_keys import stored_keys
from ..errors import HubError
from . import questions
from .port_users import other_user

BOOTLOADER_BAUD = 115200
BAUD_RATES = (BOOTLOADER_BAUD, 230400, 460800, 921600)
QUICK_SECONDS = 0.25
PATIENT_SECONDS = 1.5  # A Zigbee dongle answers ASH's reset only once it has rebooted.
ANSWER_SECONDS = 3.0
KEEP_ALIVE_US = 1_000_000

_READ_SECONDS = 0.005
_MOST_HEARD = 65_536
_MENU = re.compile(rb"(?:Bootloader v([0-9.]{1,20})[^>]{0,200})?BL >")
_WAITS_FOR_UPLOAD = re.compile(rb"C+")

Kind = Literal["cpc", "bootloader", "ezsp", "spinel"]


class Found(NamedTuple):
    kind: Kind
    baud: int
    rtscts: bool
    details: dict[str, Any]
    warnings: tuple[str, ...] = ()


NOT_CPC = {
    "bootloader": radio_trouble.in_bootloader,
    "ezsp": radio_trouble.plain_ezsp,
    "spinel": radio_trouble.plain_spinel,
}


def find_radio(port: str, baud: int | None = None, rtscts: bool | None = None) -> Found:
    if program := other_user(port):
        raise HubError(radio_trouble.second_reader(port, program))
    with opened(port) as line:
        return _Search(port, line, baud, rtscts).run()


def find_cpc(port: str, baud: int | None = None, rtscts: bool | None = None) -> Found:
    found = find_radio(port, baud, rtscts)
    if found.kind != "cpc":
        raise HubError(NOT_CPC[found.kind](port))
    return found


def primaries_for(port: str, found: Found, **options: Any) -> Callable[[], Primary]:
    """Makes hosts for the radio that was found. They use a stored binding key, and never bind."""
    keys = stored_keys(port) if found.details["security"] else ()
    options |= {"rx_capability": MAX_PAYLOAD, "keep_alive_us": KEEP_ALIVE_US}
    return partial(Primary, keys=keys, **options)


def has_baud_rate(port: str) -> bool:
    return not port.startswith("socket://")


@contextmanager
def opened(port: str) -> Iterator[serial.Serial]:
    try:
        line = serial.serial_for_url(
            port, BOOTLOADER_BAUD, timeout=_READ_SECONDS, write_timeout=1, exclusive=True
        )
    except (OSError, ValueError) as error:
        raise HubError(radio_trouble.cannot_open(port, error)) from None
    try:
        yield line
    except OSError:
        raise HubError(radio_trouble.unplugged(port)) from None
    finally:
        line.close()


class _Search:
    def __init__(
        self, port: str, line: serial.Serial, baud: int | None, rtscts: bool | None
    ) -> None:
        self._port = port
        self._line = line
        self._rtscts = rtscts
        self._rates = (baud,) if baud else BAUD_RATES if has_baud_rate(port) else BAUD_RATES[:1]
        self._heard = b""
        self._has_heard = False

    def run(self) -> Found:
        rounds = [(rate, questions.FIRST, QUICK_SECONDS) for rate in self._rates]
        if self._rates[0] != BOOTLOADER_BAUD:
            rounds.insert(0, (BOOTLOADER_BAUD, questions.MENU, QUICK_SECONDS))
        rounds += [(rate, questions.SECOND, PATIENT_SECONDS) for rate in self._rates]
        for rate, question, seconds in rounds:
            try:
                self._line.baudrate = rate
            except (ValueError, serial.SerialException):
                continue  # The adapter has no such rate.
            if found := self._try(question, seconds):
                return found
        words = radio_trouble.noise if self._has_heard else radio_trouble.silent
        raise HubError(words(self._port))

    def _try(self, question: bytes, seconds: float) -> Found | None:
        for heard in self._ask(question, seconds):
            if questions.cpc_properties(heard):
                return self._cpc()
            if menu := _MENU.search(heard):
                return self._found("bootloader", version=menu[1] and menu[1].decode())
            if questions.has_ash_reset(heard):
                return self._found("ezsp", **self._ezsp_version())
            if version := questions.spinel_version(heard):
                return self._found("spinel", version=version)
        if _WAITS_FOR_UPLOAD.fullmatch(self._heard):
            return self._found("bootloader", version=None)
        self._has_heard |= bool(self._heard)
        return None

    def _ask(self, question: bytes, seconds: float) -> Iterator[bytes]:
        """Gives all that was heard since the question, each time that it grows."""
        self._heard = b""
        with suppress(serial.SerialTimeoutException):
            self._line.write(question)
        deadline = time.monotonic() + seconds
        is_late = False
        while not is_late and len(self._heard) < _MOST_HEARD:
            is_late = time.monotonic() > deadline  # One more read, in case we were held up.
            if data := self._line.read(4096):
                self._heard += data
                yield self._heard

    def _cpc(self) -> Found:
        values = {prop: self._property(prop, tries=10) for prop in questions.PROPERTIES}
        if missing := [prop for prop, value in values.items() if value is None]:
            reason = f"it answers some questions, and not that for property {missing[0]:#x}"
            raise HubError(radio_trouble.link_down(self._port, reason, "bad_answer"))
        details = questions.cpc_details({prop: value or b"" for prop, value in values.items()})
        rtscts = details["flow_control"] if self._rtscts is None else self._rtscts
        found = Found("cpc", self._line.baudrate, False, details)
        if not rtscts:
            return found
        self._line.rtscts = True
        if self._property(questions.PROPERTIES[0], tries=4) is not None:
            return found._replace(rtscts=True)
        self._line.reset_output_buffer()  # Else closing the port waits for CTS.
        self._line.rtscts = False
        warning = radio_trouble.flow_control_blocked(self._port)
        if self._rtscts:
            raise HubError(warning)
        return found._replace(warnings=(warning,))

    def _property(self, prop: int, tries: int) -> bytes | None:
        for _ in range(tries):
            for heard in self._ask(questions.cpc_get(prop), QUICK_SECONDS):
                if (value := questions.cpc_properties(heard).get(prop)) is not None:
                    return value
        return None

    def _ezsp_version(self) -> dict[str, Any]:
        for heard in self._ask(questions.EZSP_VERSION, ANSWER_SECONDS):
            if details := questions.ezsp_details(heard):
                self._line.write(questions.EZSP_ACK)
                return details
        return {}

    def _found(self, kind: Kind, **details: Any) -> Found:
        return Found(kind, self._line.baudrate, False, details)
