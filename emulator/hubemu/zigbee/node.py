"""A body's Zigbee radio: it joins, sleeps, and hands messages to its ZDO and ZCL servers."""

from collections.abc import Callable
from typing import Any

from ..clock import MS, SECOND, Clock
from ..home.bodies import Body
from ..link import Link
from . import zcl, zdo
from .air import Air
from .clusters import Profile
from .reporter import Reporter
from .wire import HOME_AUTOMATION_PROFILE, ZDO_PROFILE, Aps, eui64
from .zcl_server import answer_zcl
from .zdo_server import ENDPOINT, answer_zdo

_POLL_EVERY = 7_500 * MS
_LOCK_POLL_EVERY = 1 * SECOND
_FAST_POLL_EVERY = 50 * MS
_FAST_POLL_FOR = 3 * SECOND


class Node:
    def __init__(
        self, clock: Clock, air: Air, body: Body, link: Link, address: str, profile: Profile
    ) -> None:
        self.body: Body = body
        self.link = link
        self.eui64 = eui64(address)
        self.profile = profile
        self.sleepy: bool = body.on_battery
        self.memory: dict[str, Any] = {
            "short_address": None,
            "sequence": 0,
            "last_awake": 0,
            "enrolled": False,
            "cie_address": None,
            "bindings": {},  # Cluster to the coordinator's endpoint.
            "reporting": {},
        }
        self.reporter = Reporter(clock, self, f"zigbee {address}")
        # While there are any, it ignores commands, and tells the first.
        self.on_ignored: list[Callable[[], None]] = []
        self._clock = clock
        self._air = air
        body.on_change = self.reporter.changed
        body.on_occurrence = self.reporter.pressed

    @property
    def short_address(self) -> int | None:
        address: int | None = self.memory["short_address"]
        return address

    def join(self, short_address: int) -> None:
        self.memory["short_address"] = short_address
        self._announce()

    def rejoin(self) -> None:
        """Back in reach, it announces itself and reports all that it was asked to."""
        if self.short_address is not None:
            self._announce()
            self.reporter.report_again()

    def restart(self) -> None:
        """Its network, bindings and reporting are in non-volatile memory."""
        self.memory["sequence"] = 0
        self.rejoin()

    def close(self) -> None:
        self.body.on_change = self.body.on_occurrence = lambda: None
        self.reporter.close()

    def ignores(self, cluster: int) -> bool:
        """Whether to acknowledge a command or write without carrying it out."""
        if not self.on_ignored or cluster == zcl.IAS_ZONE:
            return False
        self.on_ignored[0]()
        return True

    def until_listening(self) -> int:
        """A sleeping device hears nothing until it next asks its parent. That needs no timer."""
        if not self.sleepy:
            return 0
        asleep: int = self._clock.now - self.memory["last_awake"]
        if asleep < _FAST_POLL_FOR:
            return -asleep % _FAST_POLL_EVERY
        return -asleep % (_LOCK_POLL_EVERY if self.body.kind == "lock" else _POLL_EVERY)

    def receive(self, aps: Aps) -> None:
        self.memory["last_awake"] = self._clock.now
        if aps.destination_endpoint == 0:
            answer = answer_zdo(self, aps.cluster, aps.message)
            if answer is not None:
                self._send(Aps(ZDO_PROFILE, aps.cluster | zdo.RESPONSE, 0, 0, answer))
        elif aps.destination_endpoint == ENDPOINT:
            answer = answer_zcl(self, aps.cluster, aps.message)
            if answer is not None:
                self.send_zcl(aps.cluster, aps.source_endpoint, answer)

    def send_zcl(self, cluster: int, endpoint: int, message: bytes) -> None:
        self._send(Aps(HOME_AUTOMATION_PROFILE, cluster, ENDPOINT, endpoint, message))

    def next_sequence(self) -> int:
        sequence: int = (self.memory["sequence"] + 1) % 256
        self.memory["sequence"] = sequence
        return sequence

    def _announce(self) -> None:
        capabilities = zdo.mac_capabilities(self.sleepy)
        announcement = zdo.ANNOUNCEMENT.pack(self.short_address, self.eui64, capabilities)
        message = bytes((self.next_sequence(),)) + announcement
        self._send(Aps(ZDO_PROFILE, zdo.DEVICE_ANNOUNCE, 0, 0, message))

    def _send(self, aps: Aps) -> None:
        self.memory["last_awake"] = self._clock.now
        self._air.to_coordinator(self, aps)
