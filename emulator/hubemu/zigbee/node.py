"""A body's Zigbee radio: it joins, sleeps, and hands messages to its ZDO and ZCL servers."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..clock import MS, SECOND, Clock
from ..home.bodies import Body
from ..link import Link
from . import zcl, zdo
from .air import Air
from .application import Application, blank_memory
from .clusters import Profile
from .wire import EVERY_ENDPOINT, ZDO_PROFILE, Aps, eui64, unpack
from .zcl_server import answer_zcl
from .zdo_server import Answer, answer_zdo

if TYPE_CHECKING:
    from ..home.registry import Kind

ENDPOINT = 1
TEST_MANUFACTURER = 0xFFF1

_POLL_EVERY = 7_500 * MS
_ALERT_POLL_EVERY = 1 * SECOND
_FAST_POLL_EVERY = 50 * MS
_FAST_POLL_FOR = 3 * SECOND


class Hardware(NamedTuple):
    """The rest of a device whose main endpoint is that of its kind."""

    descriptor: zdo.NodeDescriptor
    is_alert: bool = False  # Someone waits for it to move, so it sleeps lightly.
    main: int = ENDPOINT
    further: Mapping[int, "Kind"] = {}


_ROUTER, _SLEEPER = (
    Hardware(zdo.usual_descriptor(role, TEST_MANUFACTURER))
    for role in (zdo.ROUTER_ROLE, zdo.END_DEVICE_ROLE)
)


class Node:
    """`applications` is by endpoint, and the `main` one is its first."""

    def __init__(
        self,
        clock: Clock,
        air: Air,
        body: Body,
        link: Link,
        address: str,
        profile: Profile,
        hardware: Hardware | None = None,
    ) -> None:
        hardware = hardware or (_SLEEPER if body.on_battery else _ROUTER)
        self.link = link
        self.eui64 = eui64(address)
        self.descriptor = hardware.descriptor
        self.sleepy: bool = self.descriptor.sleeps
        self.role = self.descriptor.role
        self.memory: dict[str, Any] = _from_the_factory()
        self._owner = f"zigbee {address}"
        self.main = Application(clock, self, hardware.main, body, profile, self._owner)
        self.applications = {hardware.main: self.main}
        # While there are any, it ignores commands, and tells the first.
        self.on_ignored: list[Callable[[], None]] = []
        self._is_alert = hardware.is_alert or body.kind == "lock"
        self._clock = clock
        self._air = air

    def add_endpoint(self, number: int, body: Body, profile: Profile) -> None:
        self.memory.setdefault("further", {}).setdefault(number, blank_memory())
        owner = f"{self._owner}/{number}"
        self.applications[number] = Application(self._clock, self, number, body, profile, owner)

    @property
    def short_address(self) -> int | None:
        address: int | None = self.memory["short_address"]
        return address

    @property
    def groups(self) -> list[int]:
        return [group for each in self.applications.values() for group in each.groups]

    def join(self, short_address: int, network: bytes) -> None:
        if self.memory.get("network") not in (None, network):
            self.forget_network()
        self.memory.update(short_address=short_address, network=network)
        self._announce(rejoining=False)

    def forget_network(self) -> None:
        for each in self.applications.values():
            each.reporter.close()
            each.memory.update(blank_memory())
        self.memory.update(_from_the_factory())

    def rejoin(self) -> None:
        """Back in reach, it announces itself and reports all that it was asked to."""
        if self.short_address is not None:
            # A router has no parent to find, and only carries on.
            self._announce(rejoining=self.sleepy)
            for each in self.applications.values():
                each.reporter.report_again()

    def come_back(self) -> None:
        """After it was asked to leave and rejoin."""
        self._announce(rejoining=True)

    def restart(self) -> None:
        """Its network, bindings and reporting are in non-volatile memory."""
        self.memory["sequence"] = 0
        self.rejoin()

    def close(self) -> None:
        for each in self.applications.values():
            each.close()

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
        return -asleep % (_ALERT_POLL_EVERY if self._is_alert else _POLL_EVERY)

    def receive(self, aps: Aps, is_broadcast: bool = False, group: int | None = None) -> None:
        self.memory["last_awake"] = self._clock.now
        if aps.destination_endpoint == 0:
            response = answer_zdo(self, _ZDO_HANDLERS, aps, is_broadcast)
            if response is not None:
                self.send(response)
            return
        for number, each in self.applications.items():
            is_meant = aps.destination_endpoint in (number, EVERY_ENDPOINT)
            if is_meant and (group is None or group in each.groups):
                answer = answer_zcl(each, aps.cluster, aps.message, is_broadcast)
                if answer is not None:
                    each.send_zcl(aps.cluster, aps.source_endpoint, answer)

    def endpoints(self) -> dict[int, zdo.Endpoint]:
        profiles = {each: self.applications[each].profile for each in sorted(self.applications)}
        return {
            number: zdo.Endpoint(profile_id, device_type, 1, list(servers), list(clients))
            for number, (device_type, servers, clients, profile_id) in profiles.items()
        }

    def neighbors(self) -> list[zdo.Neighbor]:
        return [self._air.coordinator.as_neighbor()]

    def permit_joining(self, seconds: int) -> None:
        self._air.coordinator.permit_joining(seconds)

    def send(self, aps: Aps, rejoining: bool = False) -> None:
        self.memory["last_awake"] = self._clock.now
        self._air.to_coordinator(self, aps, rejoining)

    def next_sequence(self) -> int:
        sequence: int = (self.memory["sequence"] + 1) % 256
        self.memory["sequence"] = sequence
        return sequence

    def _announce(self, rejoining: bool) -> None:
        capabilities = self.descriptor.mac_capabilities
        announcement = zdo.ANNOUNCEMENT.pack(self.short_address, self.eui64, capabilities)
        message = bytes((self.next_sequence(),)) + announcement
        self.send(Aps(ZDO_PROFILE, zdo.DEVICE_ANNOUNCE, 0, 0, message), rejoining)

    def _bind(self, request: bytes) -> Answer:
        _, endpoint, cluster, mode = unpack(zdo.BINDING_SOURCE, request)
        app = self.applications.get(endpoint)
        if app is None:
            return zdo.INVALID_ENDPOINT, b""
        has_it = cluster in app.profile.clusters or cluster in app.profile.clients
        if mode != zdo.UNICAST_BINDING or not has_it:
            return zdo.NOT_SUPPORTED, b""
        app.memory["bindings"][cluster] = unpack(zdo.BINDING, request)[-1]
        return zdo.SUCCESS, b""

    def _unbind(self, request: bytes) -> Answer:
        _, endpoint, cluster, mode = unpack(zdo.BINDING_SOURCE, request)
        app = self.applications.get(endpoint)
        if app is None:
            return zdo.INVALID_ENDPOINT, b""
        if mode != zdo.UNICAST_BINDING or app.memory["bindings"].pop(cluster, None) is None:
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
    """What earlier releases stored has no network."""
    return {"short_address": None, "network": None, "sequence": 0, "last_awake": 0} | blank_memory()
