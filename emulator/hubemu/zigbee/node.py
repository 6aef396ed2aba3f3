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
from .wire import EVERY_ENDPOINT, HOME_AUTOMATION_PROFILE, ZDO_PROFILE, Aps, eui64, unpack
from .zcl_server import answer_zcl
from .zdo_server import Answer, answer_zdo

ENDPOINT = 1

_POLL_EVERY = 7_500 * MS
_LOCK_POLL_EVERY = 1 * SECOND
_FAST_POLL_EVERY = 50 * MS
_FAST_POLL_FOR = 3 * SECOND


class Node:
    manufacturer = 0xFFF1  # One of those for tests.

    def __init__(
        self, clock: Clock, air: Air, body: Body, link: Link, address: str, profile: Profile
    ) -> None:
        self.body: Body = body
        self.link = link
        self.eui64 = eui64(address)
        self.profile = profile
        self.sleepy: bool = body.on_battery
        self.role = zdo.END_DEVICE_ROLE if self.sleepy else zdo.ROUTER_ROLE
        self.memory: dict[str, Any] = _from_the_factory()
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

    @property
    def groups(self) -> list[int]:
        groups: list[int] = self.memory.get("groups", [])
        return groups

    def join(self, short_address: int, network: bytes) -> None:
        if self.memory.get("network") not in (None, network):
            self.forget_network()
        self.memory.update(short_address=short_address, network=network)
        self._announce(rejoining=False)

    def forget_network(self) -> None:
        self.reporter.close()
        self.memory.update(_from_the_factory())

    def rejoin(self) -> None:
        """Back in reach, it announces itself and reports all that it was asked to."""
        if self.short_address is not None:
            # A router has no parent to find, and only carries on.
            self._announce(rejoining=self.sleepy)
            self.reporter.report_again()

    def come_back(self) -> None:
        """After it was asked to leave and rejoin."""
        self._announce(rejoining=True)

    def restart(self) -> None:
        """Its network, bindings and reporting are in non-volatile memory."""
        self.memory["sequence"] = 0
        self.rejoin()

    def close(self) -> None:
        self.body.on_change = self.body.on_occurrence = lambda: None
        self.reporter.close()

    def ignores(self, cluster: int) -> bool:
        """Whether to acknowledge a command or write without carrying it out."""
        if not self.on_ignored or cluster in (zcl.IAS_ZONE, zcl.GROUPS):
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

    def receive(self, aps: Aps, is_broadcast: bool = False) -> None:
        self.memory["last_awake"] = self._clock.now
        if aps.destination_endpoint == 0:
            response = answer_zdo(self, _ZDO_HANDLERS, aps, is_broadcast)
            if response is not None:
                self._send(response)
        elif aps.destination_endpoint in (ENDPOINT, EVERY_ENDPOINT):
            answer = answer_zcl(self, aps.cluster, aps.message, is_broadcast)
            if answer is not None:
                self.send_zcl(aps.cluster, aps.source_endpoint, answer)

    def endpoints(self) -> dict[int, zdo.Endpoint]:
        device_type, clusters = self.profile
        return {ENDPOINT: zdo.Endpoint(HOME_AUTOMATION_PROFILE, device_type, 1, list(clusters))}

    def neighbors(self) -> list[zdo.Neighbor]:
        return [self._air.coordinator.as_neighbor()]

    def permit_joining(self, seconds: int) -> None:
        self._air.coordinator.permit_joining(seconds)

    def send_zcl(self, cluster: int, endpoint: int, message: bytes) -> None:
        self._send(Aps(HOME_AUTOMATION_PROFILE, cluster, ENDPOINT, endpoint, message))

    def next_sequence(self) -> int:
        sequence: int = (self.memory["sequence"] + 1) % 256
        self.memory["sequence"] = sequence
        return sequence

    def _announce(self, rejoining: bool) -> None:
        capabilities = zdo.mac_capabilities(self.role)
        announcement = zdo.ANNOUNCEMENT.pack(self.short_address, self.eui64, capabilities)
        message = bytes((self.next_sequence(),)) + announcement
        self._send(Aps(ZDO_PROFILE, zdo.DEVICE_ANNOUNCE, 0, 0, message), rejoining)

    def _send(self, aps: Aps, rejoining: bool = False) -> None:
        self.memory["last_awake"] = self._clock.now
        self._air.to_coordinator(self, aps, rejoining)

    def _bind(self, request: bytes) -> Answer:
        _, endpoint, cluster, mode = unpack(zdo.BINDING_SOURCE, request)
        if endpoint != ENDPOINT:
            return zdo.INVALID_ENDPOINT, b""
        if mode != zdo.UNICAST_BINDING or cluster not in self.profile.clusters:
            return zdo.NOT_SUPPORTED, b""
        self.memory["bindings"][cluster] = unpack(zdo.BINDING, request)[-1]
        return zdo.SUCCESS, b""

    def _unbind(self, request: bytes) -> Answer:
        _, endpoint, cluster, mode = unpack(zdo.BINDING_SOURCE, request)
        if endpoint != ENDPOINT:
            return zdo.INVALID_ENDPOINT, b""
        if mode != zdo.UNICAST_BINDING or self.memory["bindings"].pop(cluster, None) is None:
            return zdo.NO_ENTRY, b""
        return zdo.SUCCESS, b""

    def _leave(self, request: bytes) -> Answer:
        who, flags = unpack(zdo.LEAVE_REQUEST, request)
        if who not in (self.eui64, bytes(8)):
            return zdo.DEVICE_NOT_FOUND, b""
        self._air.leave(self, to_rejoin=bool(flags & zdo.REJOIN))
        return zdo.SUCCESS, b""


_ZDO_HANDLERS = {zdo.BIND: Node._bind, zdo.UNBIND: Node._unbind, zdo.LEAVE: Node._leave}


def _from_the_factory() -> dict[str, Any]:
    """What earlier releases stored has no network and no groups."""
    return {
        "short_address": None,
        "network": None,
        "sequence": 0,
        "last_awake": 0,
        "enrolled": False,
        "cie_address": None,
        "bindings": {},  # Cluster to the coordinator's endpoint.
        "reporting": {},
        "groups": [],
    }
