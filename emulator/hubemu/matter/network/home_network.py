"""The home's Wi-Fi and Thread inside the process, and each port's way to a real network.

The hub and its own devices always talk here, where time is virtual and links can be damaged.
Records are not sent as bytes: the network keeps them, as an mDNS cache or SRP server would.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ...causes import Causes
from ...clock import MS, Clock
from ...link import FROM_HUB, TO_HUB, Damage, Direction, Link
from ...thread.mesh import Mesh
from .port import COMMISSIONABLE, OPERATIONAL, UDP, Outside, OutsidePort, Record

if TYPE_CHECKING:
    from ...thread.host import ThreadHost

WIFI = "wifi"
THREAD = "thread"

_WIFI_LATENCY = 3 * MS
_HUB = "02000000000a1718"


def address_on(via: str, eui64: str) -> str:
    return f"{via}:{eui64}"


class HomeNetwork:
    def __init__(self, clock: Clock, mesh: Mesh) -> None:
        self.mesh = mesh
        self.outside: Outside | None = None
        self.hub = HubPort(self)
        self.devices: dict[str, DevicePort] = {}
        self.damage: list[Damage] = []
        # The causes of datagrams that did not arrive, and may yet do so behind another effect's.
        self._held_back = Causes()
        self._timers = clock.timers("wi-fi", lambda name, arrive: arrive())

    def plug_in(self, via: str, eui64: str, link: Link) -> "DevicePort":
        port = DevicePort(self, via, eui64, link)
        self.devices[port.address] = port
        link.medium = self.damage
        return port

    def unplug(self, address: str) -> None:
        self.devices.pop(address).close()

    def connect(self, outside: Outside) -> None:
        self.outside = outside
        for port in self.devices.values():
            port.show_outside()

    def is_anyone_commissionable(self) -> bool:
        records = (record for port in self.devices.values() for record in port.records)
        return any(record.service == COMMISSIONABLE for record in records)

    def carry(self, arrive: Callable[..., None], *arguments: Any) -> None:
        self._timers.post("datagram", _WIFI_LATENCY, partial(arrive, *arguments))

    def cross(
        self, link: Link, direction: Direction, arrive: Callable[[bytes], None], datagram: bytes
    ) -> None:
        """Take a datagram over a device's link: at once, unless that is slow."""
        clock = self._timers.clock
        delay, cause = link.arrival(direction, clock.now) - clock.now, clock.cause
        arriving = link.carry(direction, datagram)
        if datagram not in arriving:
            self._held_back.keep(datagram, cause)
        for each in arriving:
            clock.cause = cause if each is datagram else self._held_back.get(bytes(each), cause)
            if delay:
                self._timers.post("late datagram", delay, partial(arrive, each))
            else:
                arrive(each)


class _Port:
    def __init__(self, network: HomeNetwork) -> None:
        self.on_datagram: Callable[[str, bytes], None] = lambda address, datagram: None
        self.on_record: Callable[[Record], None] = lambda record: None
        self._network = network
        self._outside: OutsidePort | None = None


class HubPort(_Port):
    """It outlasts the hub's reboots, and is given each boot's `thread`. A served radio has none."""

    thread: "ThreadHost | None" = None

    def send(self, address: str, datagram: bytes) -> None:
        via, _, receiver = address.partition(":")
        if via == THREAD:
            assert self.thread is not None
            self.thread.send(receiver, datagram)
        elif address in self._network.devices:
            self._network.carry(self._network.devices[address].hear, _HUB, datagram)
        elif address.startswith(UDP) and (outside := self._open_outside()):
            outside.send(address, datagram)

    def advertise(self, records: Sequence[Record], outside: bool, announce: bool = True) -> None:
        """The hub starts every session itself, so nobody needs to find it."""

    def look_for(self, service: str, instance: str | None = None) -> None:
        for device in self._network.devices.values():
            self.notice(device, service, instance)
        if outside := self._open_outside():
            outside.look_for(service, instance)

    def notice(self, device: "DevicePort", service: str, instance: str | None = None) -> None:
        is_attached = self.thread is not None and self.thread.attached
        if (device.via == WIFI or is_attached) and not device.link.outages:
            for record in device.records:
                if record.service == service and instance in (None, record.instance):
                    seen = record._replace(subtypes=(), addresses=(device.address,))
                    self._network.carry(self._see, seen)

    def thread_attached(self) -> None:
        for device in self._network.devices.values():
            if device.via == THREAD:
                self.notice(device, OPERATIONAL)

    def from_thread(self, sender: str, datagram: bytes) -> None:
        self.hear(address_on(THREAD, sender), datagram)

    def hear(self, address: str, datagram: bytes) -> None:
        self.on_datagram(address, datagram)

    def _see(self, record: Record) -> None:
        self.on_record(record)

    def _open_outside(self) -> OutsidePort | None:
        if self._outside is None and self._network.outside is not None:
            self._outside = self._network.outside.open_port(_HUB, self.hear, self._see)
        return self._outside


class DevicePort(_Port):
    """Its `link` carries all that the device sends and hears, other controllers' traffic too."""

    def __init__(self, network: HomeNetwork, via: str, eui64: str, link: Link) -> None:
        super().__init__(network)
        self.via = via
        self.address = address_on(via, eui64)
        self.records: Sequence[Record] = ()
        self._eui64 = eui64
        self.link = link
        self._shown = False
        if via == THREAD:
            network.mesh.members[eui64] = self.hear

    def send(self, address: str, datagram: bytes) -> None:
        self._network.cross(self.link, TO_HUB, partial(self._route, address), datagram)

    def advertise(self, records: Sequence[Record], outside: bool, announce: bool = True) -> None:
        news = [record for record in records if record not in self.records]
        self.records, self._shown = records, outside
        self.announce(news if announce else ())

    def announce(self, records: Sequence[Record]) -> None:
        for record in records:
            self._network.carry(self._network.hub.notice, self, OPERATIONAL, record.instance)
        self.show_outside()

    def close(self) -> None:
        self.on_datagram = lambda address, datagram: None
        self.records, self._shown = (), False
        self._network.mesh.members.pop(self._eui64, None)
        if self._outside is not None:
            self._outside.close()
            self._outside = None

    def look_for(self, service: str, instance: str | None = None) -> None:
        """Devices only answer, so they look for nobody."""

    def show_outside(self) -> None:
        if self._outside is None and self._shown and self._network.outside is not None:
            self._outside = self._network.outside.open_port(self._eui64, self._hear_outside, None)
        if self._outside is not None:
            self._outside.advertise(self.records if self._shown else ())

    def hear(self, sender: str, datagram: bytes) -> None:
        self._take(address_on(self.via, sender), datagram)

    def _hear_outside(self, address: str, datagram: bytes) -> None:
        if self._is_connected():
            self._take(address, datagram)

    def _take(self, address: str, datagram: bytes) -> None:
        self._network.cross(self.link, FROM_HUB, partial(self._deliver, address), datagram)

    def _deliver(self, address: str, datagram: bytes) -> None:
        self.on_datagram(address, datagram)

    def _route(self, address: str, datagram: bytes) -> None:
        network = self._network
        if address.startswith(UDP):
            if self._outside is not None and self._is_connected():
                self._outside.send(address, datagram)
        elif self.via == THREAD:
            network.mesh.to_router(self._eui64, address.partition(":")[2], datagram)
        else:
            network.carry(network.hub.hear, self.address, datagram)

    def _is_connected(self) -> bool:
        return self.via == WIFI or self._network.mesh.present
