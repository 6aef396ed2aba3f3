"""Matter's DNS-SD on one interface. Importing this imports zeroconf, so do it on first use."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256

from zeroconf import DNSOutgoing, DNSRecord, ServiceInfo, Zeroconf  # type: ignore[attr-defined]

from ...lan.mdns import open_zeroconf
from .mdns_lookout import REPEAT_SECONDS, Lookout, dns_name
from .port import Record
from .udp_interface import Interface

_AUTHORITATIVE_ANSWER = 0x8400
_PATIENCE_SECONDS = 10.0


class Mdns:
    """For any thread. Only creating and closing wait. `on_record` runs on zeroconf's thread."""

    def __init__(self, interface: Interface, on_record: Callable[[Record], None]) -> None:
        ipv4 = [str(host) for host in interface.hosts if host.version == 4]
        links: list[str | int] = [*ipv4[:1]]
        # Loopback has no IPv6 multicast.
        if any(host.version == 6 and not host.is_loopback for host in interface.hosts):
            links.append(interface.index)
        self._zeroconf = open_zeroconf(links)
        assert self._zeroconf.loop is not None
        self._loop = self._zeroconf.loop
        self._responder = _Responder(self._zeroconf, self._loop, interface)
        self._lookout = Lookout(self._zeroconf, self._loop, interface, on_record)

        def start() -> None:
            for reader in self._zeroconf.engine.readers:
                interface.confine(reader.sock)
            self._zeroconf.async_add_listener(self._lookout, None)

        try:
            self._call(start)
        except BaseException:
            self._zeroconf.close()
            raise

    def advertise(self, name: str, port: int, records: Sequence[Record]) -> None:
        self._post(partial(self._responder.replace, name, port, tuple(records)))

    def look_for(self, service: str, instance: str | None) -> None:
        self._post(partial(self._lookout.look_for, service, instance))

    def close(self) -> None:
        try:
            self._call(lambda: None)  # Goodbyes that were posted go out first.
        finally:
            self._zeroconf.close()

    def _post(self, action: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # Closed, while the world runs on for a moment.
            self._loop.call_soon_threadsafe(action)

    def _call(self, action: Callable[[], None]) -> None:
        async def run() -> None:
            action()

        asyncio.run_coroutine_threadsafe(run(), self._loop).result(_PATIENCE_SECONDS)


class _Responder:
    """Keeps zeroconf's registry, which answers queries, and tells the network of changes."""

    def __init__(
        self, zeroconf: Zeroconf, loop: asyncio.AbstractEventLoop, interface: Interface
    ) -> None:
        self._zeroconf = zeroconf
        self._loop = loop
        self._hosts = sorted(map(str, interface.hosts))
        self._services: dict[str, list[ServiceInfo]] = {}

    def replace(self, name: str, port: int, records: Sequence[Record]) -> None:
        registry = self._zeroconf.registry
        old = self._services.pop(name, [])
        registry.async_remove(old)
        if records:
            self._services[name] = [
                service for record in records for service in self._describe(name, port, record)
            ]
            for service in self._services[name]:
                registry.async_update(service)
        # An answer that was already queued may follow the first goodbye, but not the last.
        self._announce(name, old)
        for delay in REPEAT_SECONDS:
            self._loop.call_later(delay, self._announce, name, old)

    def _announce(self, name: str, old: list[ServiceInfo]) -> None:
        present = _dns_records(self._services.get(name, []), None)
        gone = [record for record in _dns_records(old, 0) if record not in present]
        for records in gone, present:
            if records:
                message = DNSOutgoing(_AUTHORITATIVE_ANSWER)
                for record in records:
                    message.add_answer_at_time(record, 0)
                self._zeroconf.async_send(message)

    def _describe(self, name: str, port: int, record: Record) -> list[ServiceInfo]:
        # The same home on another machine has devices of the same names.
        host = sha256(f"{name} {self._hosts}".encode()).hexdigest()[:16].upper()
        services = []
        for subtype in None, *record.subtypes:
            service = ServiceInfo(
                dns_name(record.service, subtype and f"{subtype}._sub"),
                dns_name(record.service, record.instance),
                port=port,
                # An empty TXT record still has one string.
                properties=record.text or b"\0",
                server=f"{host}.local.",
                parsed_addresses=self._hosts,
            )
            if subtype:
                # The registry holds one type for each key, which is otherwise the instance's name.
                service.key = f"{subtype} {service.key}"
            services.append(service)
        return services


def _dns_records(services: list[ServiceInfo], ttl: int | None) -> dict[DNSRecord, None]:
    """Each once, in order. Records that differ only in their time to live are equal."""
    return dict.fromkeys(
        record
        for service in services
        for record in (
            service.dns_pointer(ttl),
            service.dns_service(ttl),
            service.dns_text(ttl),
            *service.dns_addresses(ttl),
        )
    )
