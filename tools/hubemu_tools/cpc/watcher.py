"""Sees all that passes through the bridge, and feeds the display and the capture."""

import time
from collections.abc import Callable

from hubemu import radio_trouble

from . import endpoints
from .capture import Capture
from .decoding.bluetooth import decode_hci
from .decoding.decoded import Decoded, opaque
from .decoding.thread import decode_spinel
from .decoding.zigbee import EzspDecoder
from .display import Display
from .symptoms import LineWatch, SpinelWatch

REPEAT_WARNING_SECONDS = 60


class Watcher:
    def __init__(self, display: Display) -> None:
        self.line = LineWatch()
        self.capture: Capture | None = None
        self._display = display
        self._ezsp = EzspDecoder()
        self._spinel = SpinelWatch(self.warn)
        self._decoders: dict[int, Callable[[bytes], Decoded]] = {
            endpoints.ZIGBEE: self._ezsp,
            endpoints.HCI: decode_hci,
            **dict.fromkeys(endpoints.SPINEL_ENDPOINTS, decode_spinel),
        }
        self._warned_at: dict[str, float] = {}
        self._findings: set[str] = set()

    def frame(self, endpoint: int, is_sent: bool, frame: bytes) -> None:
        if endpoint in endpoints.SPINEL_ENDPOINTS:
            self._spinel.take(is_sent, frame, time.monotonic())
        # The Zigbee decoder also follows the channel.
        if self.capture or self._display.shows_frames or endpoint == endpoints.ZIGBEE:
            decoded = self._decoders.get(endpoint, opaque)(frame)
            name, seconds = endpoints.name_of(endpoint), time.time()
            self._display.frame(name, is_sent, decoded, seconds)
            if self.capture and (problem := self.capture.add(name, is_sent, decoded, seconds)):
                self.capture = None
                self.news(problem)

    def news(self, line: str) -> None:
        self._display.news(line)

    def warn(self, line: str) -> None:
        """News that may come in floods."""
        now = time.monotonic()
        if line not in self._warned_at or now - self._warned_at[line] > REPEAT_WARNING_SECONDS:
            self._warned_at[line] = now
            self.news(line)

    def radio_lost(self) -> None:
        self._spinel.forget()
        self._spinel.channel = self._ezsp.channel = None

    def radio_back(self) -> None:
        self._warned_at.clear()
        self.news("The radio is back.")

    def check(self) -> None:
        """Tells of each lasting symptom once."""
        self._spinel.check(time.monotonic())
        findings = self.line.findings()
        zigbee, thread = self._ezsp.channel, self._spinel.channel
        if zigbee and thread and zigbee != thread:
            findings.append(radio_trouble.different_channels(zigbee, thread))
        for finding in findings:
            if finding not in self._findings:
                self._findings.add(finding)
                self.news(finding)
