"""Watches the line and the traffic for trouble that the protocols survive, or hide."""

from collections.abc import Callable

from hubemu import radio_trouble
from hubemu.thread import spinel
from hubemu_cpc import (
    REJECT_OUT_OF_MEMORY,
    S_ACK,
    S_REJECT,
    S_TYPE_MASK,
    SEQ_SHIFT,
    U_INFORMATION,
    Deframer,
)

from . import spinel_frames

TRANSMIT_SECONDS = 5.0
# A fast link resends now and then for no fault of its own.
TOLERATED_RESENDS, TOLERATED_SHARE = 2, 0.01

_HEADER_SIZE, _CRC_SIZE = 7, 2
_CHECKSUM, _OUT_OF_MEMORY = b"\x01", bytes([REJECT_OUT_OF_MEMORY])
_MENU_PROMPT = b"BL > "
_SHORTEST_METADATA = 4


class LineWatch:
    """Counts what passes on the serial line."""

    def __init__(self) -> None:
        self.frames = self.resent = self.damaged = self.refused = self.stray_bytes = 0
        self.shows_menu = False
        self._deframers = {True: Deframer(), False: Deframer()}
        self._latest: dict[tuple[bool, int], tuple[int, bytes]] = {}
        self._unframed = 0
        self._tail = b""

    def take(self, is_sent: bool, data: bytes, now_us: int) -> None:
        frames = self._deframers[is_sent].feed(data, now_us)
        for endpoint, control, payload in frames:
            self._count(is_sent, endpoint, control, payload)
        if is_sent:
            return
        self._unframed += len(data)
        if not frames:
            self._tail = self._tail[-len(_MENU_PROMPT) :] + data
            self.shows_menu |= self._tail.endswith(_MENU_PROMPT)
            return
        self.shows_menu = False
        if all(payload is not None for _, _, payload in frames):
            sizes = (len(each) + _CRC_SIZE if each else 0 for _, _, each in frames)
            self._unframed -= sum(sizes) + _HEADER_SIZE * len(frames)
            # Only where the data ends with a frame is it sure that no part of the next is here.
            _, _, last = frames[-1]
            if last and data[:-_CRC_SIZE].endswith(last):
                self.stray_bytes = self._unframed = max(self._unframed, self.stray_bytes)
        else:
            self._unframed = self.stray_bytes  # The size of a damaged frame is not told.

    def counts(self) -> dict[str, int]:
        names = ("frames", "resent", "damaged", "refused", "stray_bytes")
        return {name: getattr(self, name) for name in names}

    def findings(self) -> list[str]:
        unexplained = self.resent - self.damaged - self.refused
        signs = (
            (self.stray_bytes, radio_trouble.stray_bytes),
            (self.damaged, radio_trouble.bad_checksums),
            (self.refused, radio_trouble.out_of_memory),
            (
                unexplained > max(TOLERATED_RESENDS, self.frames * TOLERATED_SHARE),
                radio_trouble.lost_acks,
            ),
        )
        return [words() for is_seen, words in signs if is_seen]

    def _count(self, is_sent: bool, endpoint: int, control: int, payload: bytes | None) -> None:
        self.frames += 1
        if payload is None:
            self.damaged += 1
        elif control < S_ACK:
            frame = (control >> SEQ_SHIFT, payload)
            self.resent += self._latest.get((is_sent, endpoint)) == frame
            self._latest[is_sent, endpoint] = frame
        elif control == U_INFORMATION:
            self._latest.clear()
        elif control & S_TYPE_MASK == S_REJECT:
            if is_sent:
                self._latest.pop((False, endpoint), None)  # We asked for the copy that follows.
            else:
                self.damaged += payload == _CHECKSUM
                self.refused += payload == _OUT_OF_MEMORY


class SpinelWatch:
    """Follows a Thread host's channel and transmissions."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.channel: int | None = None
        self._warn = warn
        self._sent_at: dict[int, float] = {}  # by header

    def take(self, is_sent: bool, data: bytes, now: float) -> None:
        frame = spinel_frames.decode(data)
        if frame is None:
            return
        if is_sent:
            is_transmission = (frame.command, frame.property) == (
                spinel.SET,
                spinel.RAW_STREAM,
            )
            if is_transmission and frame.transaction != spinel.UNANSWERED:
                self._sent_at.setdefault(data[0], now)
        elif self._sent_at.pop(data[0], None) is not None:
            if not _is_transmit_result(frame):
                self._warn(radio_trouble.transmit_result(is_missing=False))
        elif frame.property == spinel_frames.CHANNEL and len(frame.value) == 1:
            self.channel = frame.value[0]

    def check(self, now: float) -> None:
        if any(now - sent_at > TRANSMIT_SECONDS for sent_at in self._sent_at.values()):
            self.forget()
            self._warn(radio_trouble.transmit_result(is_missing=True))

    def forget(self) -> None:
        self._sent_at.clear()


def _is_transmit_result(frame: spinel.Frame) -> bool:
    """A status and, after a success, two flags and an acknowledgement with its metadata."""
    if frame.property != spinel.LAST_STATUS or not frame.value:
        return False
    record = frame.value[3:]
    needed = 2 + int.from_bytes(record[:2], "little") + _SHORTEST_METADATA
    return frame.value[0] != spinel.OK or len(record) >= needed
