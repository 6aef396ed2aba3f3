"""The radio's Bluetooth controller. It is an observer: it scans, and never sends on the air."""

from collections.abc import Callable
from struct import pack, unpack
from typing import Any, NamedTuple

from ..clock import MS, Clock
from . import hci
from .air import BleAir

_ACCEPT_LIST_SIZE = 32
_CORE_5_3 = 0x0C
_NO_COMPANY = 0xFFFF
_LE_ONLY = 0b11 << 37
_EXTENDED_ADVERTISING = 1 << 12
_PASSIVE_AND_ACTIVE_SCANNING = 0b11 << 4
_LE_1M = 0x01
_DURATION_UNIT, _PERIOD_UNIT = 10 * MS, 1_280 * MS
_LEGACY, _EXTENDED = "legacy", "extended"


class Controller:
    def __init__(
        self, clock: Clock, air: BleAir, eui64: str, send: Callable[[bytes], None]
    ) -> None:
        self.ram = _after_reset()
        self._air = air
        self._address = hci.address_bytes(eui64[:6] + eui64[-6:])
        self._send = send
        self._timers = clock.timers("ble controller", self._on_timer)
        air.listener = self

    def receive(self, data: bytes) -> None:
        command = hci.command_in(data)
        if command is not None:
            answer = self._answer(*command)
            status, result = (answer, b"") if isinstance(answer, int) else (hci.SUCCESS, answer)
            self._send(hci.completion(command[0], status, result))

    def hear(self, advert: hci.Advert) -> None:
        ram = self.ram
        if not ram["scanning"] or ram["resting"]:
            return
        if ram["listed_only"]:
            entry = bytes((hci.RANDOM_ADDRESS,)) + hci.address_bytes(advert.address)
            if entry not in ram["accept_list"]:
                return
        if ram["filter"]:
            if advert.address in ram["seen"]:
                return
            ram["seen"][advert.address] = True
        self._tell(hci.report(advert, ram["style"] == _EXTENDED))

    def _tell(self, le_event: bytes) -> None:
        ram = self.ram
        if ram["events"] & hci.mask_bit(hci.LE_META) and ram["le"] & hci.mask_bit(le_event[0]):
            self._send(hci.event(hci.LE_META, le_event))

    def _answer(self, opcode: int, parameters: bytes) -> int | bytes:
        """A status, or the result of a success."""
        row = _COMMANDS.get(opcode)
        if row is None:
            return hci.UNKNOWN_COMMAND
        if row.size not in (None, len(parameters)):
            return hci.INVALID_PARAMETERS
        if row.style:
            # A host keeps to one of the two sets of commands, until the next reset.
            if self.ram["style"] not in ("", row.style):
                return hci.DISALLOWED
            self.ram["style"] = row.style
        return row.answer if isinstance(row.answer, bytes) else row.answer(self, parameters)

    def _reset(self, parameters: bytes) -> int:
        self.ram = _after_reset()
        self._timers.clear()
        return hci.SUCCESS

    def _set_mask(self, name: str, parameters: bytes) -> int:
        self.ram[name] = int.from_bytes(parameters, "little")
        return hci.SUCCESS

    def _set_random_address(self, parameters: bytes) -> int:
        if self.ram["scanning"]:
            return hci.DISALLOWED
        self.ram["has_random_address"] = True
        return hci.SUCCESS

    def _edit_accept_list(self, entry: bytes, add: bool = False) -> int:
        """With no entry, clear it."""
        ram = self.ram
        if ram["scanning"] and ram["listed_only"]:
            return hci.DISALLOWED
        others = [each for each in ram["accept_list"] if entry and each != entry]
        if add and len(others) >= _ACCEPT_LIST_SIZE:
            return hci.MEMORY_FULL
        ram["accept_list"] = [*others, entry] if add else others
        return hci.SUCCESS

    def _set_parameters(self, parameters: bytes) -> int:
        kind, interval, window, own_type, policy = unpack("<BHHBB", parameters)
        return self._take_parameters(kind, interval, window, own_type, policy, longest=0x4000)

    def _set_extended_parameters(self, parameters: bytes) -> int:
        if len(parameters) > 2 and parameters[2] & ~_LE_1M:
            return hci.UNSUPPORTED_VALUE
        if len(parameters) != 8 or not parameters[2]:
            return hci.INVALID_PARAMETERS
        own_type, policy, _, kind, interval, window = unpack("<BBBBHH", parameters)
        return self._take_parameters(kind, interval, window, own_type, policy, longest=0xFFFF)

    def _take_parameters(
        self, kind: int, interval: int, window: int, own_type: int, policy: int, longest: int
    ) -> int:
        if self.ram["scanning"]:
            return hci.DISALLOWED
        if kind > 1 or own_type > 3 or policy > 3 or not 4 <= window <= interval <= longest:
            return hci.INVALID_PARAMETERS
        self.ram.update(own_is_random=bool(own_type & 1), listed_only=bool(policy & 1))
        return hci.SUCCESS

    def _set_enable(self, parameters: bytes) -> int:
        """The legacy command has no duration or period."""
        enable, duplicates, duration, period = unpack("<BBHH", parameters.ljust(6, b"\0"))
        duration, period, ram = duration * _DURATION_UNIT, period * _PERIOD_UNIT, self.ram
        if enable and (
            enable > 1
            or duplicates > (2 if duration and period else 1)
            or (duration and period and duration >= period)
            or (ram["own_is_random"] and not ram["has_random_address"])
        ):
            return hci.INVALID_PARAMETERS
        self._timers.clear()
        if not ram["scanning"]:
            ram["seen"] = {}
        ram.update(scanning=bool(enable), filter=duplicates, duration=duration, period=period)
        if enable:
            self._listen()
        return hci.SUCCESS

    def _listen(self) -> None:
        ram = self.ram
        ram["resting"] = False
        if ram["filter"] == 2:
            ram["seen"] = {}
        if ram["duration"]:
            self._timers.set("duration", ram["duration"], background=True)
        self._air.scan_began()

    def _on_timer(self, name: str, payload: None) -> None:
        ram = self.ram
        if name == "period":
            self._listen()
        elif ram["period"]:
            ram["resting"] = True
            self._timers.set("period", ram["period"] - ram["duration"], background=True)
        else:
            ram["scanning"] = False
            self._tell(bytes((hci.SCAN_TIMEOUT,)))


def _after_reset() -> dict[str, Any]:
    switches = ("scanning", "resting", "listed_only", "own_is_random", "has_random_address")
    return {
        **dict.fromkeys(switches, False),
        **dict.fromkeys(("filter", "duration", "period"), 0),
        "events": 0x1FFF_FFFF_FFFF,
        "le": 0x1F,
        "style": "",
        "accept_list": [],
        "seen": {},
    }


class _Row(NamedTuple):
    """`place` is the octet and bit among the supported commands. `size` is of the parameters."""

    place: tuple[int, int] | None
    size: int | None
    answer: bytes | Callable[[Controller, bytes], int | bytes]
    style: str = ""


def _supported_commands(controller: Controller, parameters: bytes) -> bytes:
    places = [row.place for row in _COMMANDS.values() if row.place]
    return sum(1 << 8 * octet + bit for octet, bit in places).to_bytes(64, "little")


_COMMANDS = {
    hci.SET_EVENT_MASK: _Row((5, 6), 8, lambda own, mask: own._set_mask("events", mask)),
    hci.RESET: _Row((5, 7), 0, Controller._reset),
    hci.READ_VERSION: _Row((14, 3), 0, pack("<BHBHH", _CORE_5_3, 0, _CORE_5_3, _NO_COMPANY, 0)),
    hci.READ_COMMANDS: _Row(None, 0, _supported_commands),
    hci.READ_FEATURES: _Row((14, 5), 0, pack("<Q", _LE_ONLY)),
    hci.READ_ADDRESS: _Row((15, 1), 0, lambda own, _: own._address),
    hci.LE_SET_EVENT_MASK: _Row((25, 0), 8, lambda own, mask: own._set_mask("le", mask)),
    hci.LE_READ_BUFFER_SIZE: _Row((25, 1), 0, pack("<HB", 27, 1)),
    hci.LE_READ_FEATURES: _Row((25, 2), 0, pack("<Q", _EXTENDED_ADVERTISING)),
    hci.LE_SET_RANDOM_ADDRESS: _Row((25, 4), 6, Controller._set_random_address),
    hci.LE_SET_SCAN_PARAMETERS: _Row((26, 2), 7, Controller._set_parameters, _LEGACY),
    hci.LE_SET_SCAN_ENABLE: _Row((26, 3), 2, Controller._set_enable, _LEGACY),
    hci.LE_READ_ACCEPT_LIST_SIZE: _Row((26, 6), 0, bytes((_ACCEPT_LIST_SIZE,))),
    hci.LE_CLEAR_ACCEPT_LIST: _Row((26, 7), 0, Controller._edit_accept_list),
    hci.LE_ADD_TO_ACCEPT_LIST: _Row((27, 0), 7, lambda own, it: own._edit_accept_list(it, True)),
    hci.LE_REMOVE_FROM_ACCEPT_LIST: _Row((27, 1), 7, Controller._edit_accept_list),
    hci.LE_READ_STATES: _Row((28, 3), 0, pack("<Q", _PASSIVE_AND_ACTIVE_SCANNING)),
    hci.LE_SET_EXTENDED_SCAN_PARAMETERS: _Row(
        (37, 5), None, Controller._set_extended_parameters, _EXTENDED
    ),
    hci.LE_SET_EXTENDED_SCAN_ENABLE: _Row((37, 6), 6, Controller._set_enable, _EXTENDED),
}
