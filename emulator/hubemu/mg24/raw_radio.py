"""A bare 802.15.4 radio, as a Spinel RCP. Its air is empty: the devices are not on it."""

from collections.abc import Callable
from struct import Struct
from typing import Any

from ..clock import MS, Clock
from ..thread import spinel

_ENABLED = 0x20
_CHANNEL = 0x21
_SCAN_STATE = 0x30
_SCAN_MASK = 0x31
_SCAN_PERIOD = 0x32
_ENERGY_RESULT = 0x39
_TIMESTAMP = 0x802

_CHANNELS = bytes(range(11, 27))
_QUIET = (-100).to_bytes(1, signed=True)
_CONSTANTS = {
    spinel.PROTOCOL_VERSION: bytes(spinel.VERSION),
    spinel.FIRMWARE_VERSION: spinel.firmware_version("HUBEMU-RCP"),
    spinel.INTERFACE_TYPE: bytes([spinel.THREAD_INTERFACE]),
    # Also raw MAC, and that it states its API version and the oldest host's.
    spinel.CAPABILITIES: b"".join(map(spinel.packed, (spinel.RADIO_ONLY, 513, 64, 65))),
    0x22: _CHANNELS,  # supported
    0x26: _QUIET,  # RSSI
    0x27: _QUIET,  # sensitivity
    0x29: _CHANNELS,  # preferred
    0xB0: b"\x0a",  # API version
    0xB1: b"\x04",  # the oldest host's
    0x120B: b"\x6f",  # ack timeout, energy scan, retries, CSMA, MAC security, timed sending
}
# After a reset. What is set must be as long.
_SETTINGS = {
    _ENABLED: b"\0",
    _CHANNEL: _CHANNELS[:1],
    0x24: (-75).to_bytes(1, signed=True),  # clear channel threshold
    0x25: b"\0",  # power
    _SCAN_STATE: b"\0",
    _SCAN_PERIOD: b"\xc8\0",
    0x34: bytes(8),  # long address
    0x35: b"\xfe\xff",  # short address
    0x36: b"\xff\xff",  # PAN
    0x37: b"\0",  # whether it receives
    0x38: b"\0",  # promiscuous
    0x1303: b"\0",  # whether it matches sources
}
_SOURCE_LISTS = {0x1304: 2, 0x1305: 8}  # The size of an address.
_UNREADABLE = (0x800, 0x801)  # MAC keys and frame counter.
_LONGEST_LIST = 128

_INTERFACE_BITS = 0x30
_IDLE, _ENERGY_SCAN = b"\0", b"\2"
_PSDU_BYTES = range(5, 128)
_ACK_REQUEST = 0x20
# An empty frame, RSSI, noise and flags. Then three parts, each after its length: channel, quality
# and time; an error; key and frame counter.
_NO_ACK_FRAME = Struct("<HbbH HBBQ HB HBI").pack(0, 0, -128, 0, 10, 0, 0, 0, 1, 0, 5, 0, 0)

_Answer = int | tuple[int, int, bytes] | None


class RawRadio:
    """Each of four interfaces has its own settings. `withholds` may hide a transmit's result."""

    def __init__(
        self, clock: Clock, eui64: str, send: Callable[[bytes], None], withholds: Callable[[], bool]
    ) -> None:
        self.ram: dict[Any, Any] = {}
        self._clock = clock
        self._booted_at = clock.now
        self._constants = _CONSTANTS | {spinel.HARDWARE_ADDRESS: bytes.fromhex(eui64)}
        self._send = send
        self._withholds = withholds
        self._timers = clock.timers("raw radio", lambda name, _: self._end_scan(int(name)))

    def receive(self, data: bytes) -> None:
        interface = data[0] & _INTERFACE_BITS if data else 0
        frame = data and spinel.decode(bytes([data[0] ^ interface]) + data[1:])
        if not frame:
            return
        if frame.command == spinel.RESET:
            self.ram.pop(interface, None)
            self._timers.cancel(str(interface))
            self._tell(interface, spinel.RESET_BY_SOFTWARE)
        elif (answer := self._answer(interface, frame)) is not None:
            self._tell(interface | frame.transaction, answer)

    def _answer(self, interface: int, frame: spinel.Frame) -> _Answer:
        """A status, or a command with its property and value."""
        _, command, wanted, value = frame
        lists = dict.fromkeys((_SCAN_MASK, *_SOURCE_LISTS), b"")
        settings = self.ram.setdefault(interface, _SETTINGS | lists)
        if command == spinel.NOOP:
            return spinel.OK
        if command not in (spinel.GET, spinel.SET, spinel.INSERT, spinel.REMOVE):
            return spinel.INVALID_COMMAND
        if wanted is None:
            return spinel.PARSE_ERROR
        if command == spinel.GET:
            uptime = (self._clock.now - self._booted_at).to_bytes(8, "little")
            known = self._constants | settings | {_TIMESTAMP: uptime}
            return (
                (spinel.IS, wanted, known[wanted]) if wanted in known else spinel.PROPERTY_NOT_FOUND
            )
        if wanted in _SOURCE_LISTS:
            return _edit_list(settings, command, wanted, value)
        if command != spinel.SET:
            return spinel.PROPERTY_NOT_FOUND
        if wanted == spinel.RAW_STREAM:
            return self._transmit(settings, value)
        if wanted in _UNREADABLE:
            return spinel.OK
        return self._set(interface, wanted, value)

    def _set(self, interface: int, wanted: int, value: bytes) -> _Answer:
        settings = self.ram[interface]
        if wanted not in settings:
            return spinel.PROPERTY_NOT_FOUND
        if len(value) != len(_SETTINGS.get(wanted, value)):
            return spinel.PARSE_ERROR
        if wanted in (_CHANNEL, _SCAN_MASK) and not set(value) <= set(_CHANNELS):
            return spinel.INVALID_ARGUMENT
        if wanted == _SCAN_STATE and value != _IDLE:
            if value != _ENERGY_SCAN:
                return spinel.INVALID_ARGUMENT
            period = int.from_bytes(settings[_SCAN_PERIOD], "little")
            self._timers.set(str(interface), period * MS)
        settings[wanted] = value
        return spinel.IS, wanted, value

    def _transmit(self, settings: dict[int, bytes], value: bytes) -> _Answer:
        psdu = spinel.packet_in(value)
        if settings[_ENABLED] == b"\0":
            return spinel.INVALID_STATE
        if len(psdu) not in _PSDU_BYTES or len(value) <= 2 + len(psdu):  # The channel follows.
            return spinel.PARSE_ERROR
        if self._withholds():
            return None
        # After the status: whether a frame is pending, and whether the header was updated.
        if psdu[0] & _ACK_REQUEST:
            return spinel.IS, spinel.LAST_STATUS, bytes((spinel.NO_ACK, 0, 0))
        return spinel.IS, spinel.LAST_STATUS, bytes((spinel.OK, 0, 0)) + _NO_ACK_FRAME

    def _end_scan(self, interface: int) -> None:
        settings = self.ram[interface]
        if settings[_SCAN_STATE] != _IDLE:
            settings[_SCAN_STATE] = _IDLE
            for channel in dict.fromkeys(settings[_SCAN_MASK] or settings[_CHANNEL]):
                self._tell(interface, (spinel.IS, _ENERGY_RESULT, bytes([channel]) + _QUIET))
            self._tell(interface, (spinel.IS, _SCAN_STATE, _IDLE))

    def _tell(self, header: int, answer: int | tuple[int, int, bytes]) -> None:
        if isinstance(answer, int):
            answer = (spinel.IS, spinel.LAST_STATUS, bytes([answer]))
        self._send(spinel.to_message(spinel.encode(header, *answer)))


def _edit_list(settings: dict[int, bytes], command: int, wanted: int, value: bytes) -> _Answer:
    size, listed = _SOURCE_LISTS[wanted], settings[wanted]
    if len(value) % size or (command != spinel.SET and len(value) != size):
        return spinel.PARSE_ERROR
    others = [
        each for at in range(0, len(listed), size) if (each := listed[at : at + size]) != value
    ]
    if command == spinel.REMOVE:
        settings[wanted] = b"".join(others)
        return (
            spinel.ITEM_NOT_FOUND if settings[wanted] == listed else (spinel.REMOVED, wanted, value)
        )
    edited = value if command == spinel.SET else b"".join(others) + value
    if len(edited) > _LONGEST_LIST:
        return spinel.NO_MEMORY
    settings[wanted] = edited
    return (spinel.IS if command == spinel.SET else spinel.INSERTED), wanted, value
