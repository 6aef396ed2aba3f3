"""Turns what zeroconf hears into `Record`s. All of it runs on zeroconf's thread.

zeroconf's browser reports only changes, but a device that restarts may announce just what it
announced before. So this listens to each DNS record as it arrives.
"""

from asyncio import AbstractEventLoop
from collections.abc import Callable
from ipaddress import ip_address
from math import inf
from typing import TypeVar

from zeroconf import (  # type: ignore[attr-defined]
    DNSAddress,
    DNSOutgoing,
    DNSPointer,
    DNSQuestion,
    DNSRecord,
    DNSService,
    DNSText,
    RecordUpdate,
    RecordUpdateListener,
    ServiceInfo,
    Zeroconf,
    current_time_millis,
)

from .port import COMMISSIONABLE, OPERATIONAL, Record
from .udp_interface import Interface, address_of

K = TypeVar("K")
V = TypeVar("V")
R = TypeVar("R", bound=DNSRecord)
# A service, and one of its instances or None for all.
_Subject = tuple[str, str | None]

# After a first query or announcement. A responder may keep silent for a second after it has spoken.
REPEAT_SECONDS = (1.1, 3.0)
_QUERY_GAP_SECONDS = 1.0
_LISTEN_SECONDS = 5.0
# One announcement comes in several packets, and over both IPv4 and IPv6.
_GATHER_SECONDS = 0.03
# The least time between two sightings of a record that neither changed nor was asked for.
_QUIET_SECONDS = 2.0
_MAX_SUBJECTS = 4096
_MAX_ADDRESSES = 8

_QUERY, _INTERNET = 0, 1
_A, _PTR, _TXT, _AAAA, _SRV = 1, 12, 16, 28, 33


def dns_name(service: str, prefix: str | None) -> str:
    return f"{prefix}.{service}.local." if prefix else f"{service}.local."


class Lookout(RecordUpdateListener):
    def __init__(
        self,
        zeroconf: Zeroconf,
        loop: AbstractEventLoop,
        interface: Interface,
        on_record: Callable[[Record], None],
    ) -> None:
        super().__init__()
        self._zeroconf = zeroconf
        self._loop = loop
        self._interface = interface
        self._on_record = on_record
        self._asked: dict[_Subject, float] = {}
        self._queried: dict[str, float] = {}
        self._passed: dict[_Subject, tuple[float, Record]] = {}
        self._gathering: set[_Subject] = set()
        self._held: set[_Subject] = set()

    def look_for(self, service: str, instance: str | None) -> None:
        subject, now = (service, instance and instance.upper()), self._loop.time()
        _remember(self._asked, subject, now)
        self._ask_unless_answered(subject, now)
        for delay in REPEAT_SECONDS:
            self._loop.call_later(delay, self._ask_unless_answered, subject, now)

    def async_update_records(self, zc: Zeroconf, now: float, records: list[RecordUpdate]) -> None:
        for update in records:
            record = update.new
            if record.is_expired(now):
                continue
            if isinstance(record, DNSService) or (isinstance(record, DNSText) and not update.old):
                self._hear_of(record.name)
            elif isinstance(record, DNSPointer):
                self._hear_of(record.alias)
            elif isinstance(record, DNSAddress) and not update.old:
                for service in zc.cache.async_entries_with_server(record.name):
                    self._hear_of(service.name)

    def _ask_unless_answered(self, subject: _Subject, asked_at: float) -> None:
        passed_at = self._passed[subject][0] if subject in self._passed else -inf
        if self._asked.get(subject) == asked_at and passed_at < asked_at:
            self._ask([dns_name(*subject)], (_SRV, _TXT) if subject[1] else (_PTR,))

    def _ask(self, names: list[str], types: tuple[int, ...]) -> None:
        # For multicast answers: a unicast one reaches only one of this machine's mDNS programs.
        query, now = DNSOutgoing(_QUERY), self._loop.time()
        for name in names:
            if now >= self._queried.get(name, -inf) + _QUERY_GAP_SECONDS:
                _remember(self._queried, name, now)
                for each in types:
                    query.add_question(DNSQuestion(name, each, _INTERNET))
        if query.questions:
            self._zeroconf.async_send(query)

    def _asked_at(self, subject: _Subject) -> float:
        return max(self._asked.get(subject, -inf), self._asked.get((subject[0], None), -inf))

    def _hear_of(self, name: str) -> None:
        instance, _, rest = name.lower().partition(".")
        subject = service, _ = rest.removesuffix(".local."), instance.upper()
        is_wanted = service == OPERATIONAL or (
            service == COMMISSIONABLE
            and self._loop.time() < self._asked_at(subject) + _LISTEN_SECONDS
        )
        # The hub meets its own devices inside the process.
        is_ours = self._zeroconf.registry.async_get_info_name(name.lower()) is not None
        if instance and instance.isascii() and is_wanted and not is_ours:
            self._consider_in(_GATHER_SECONDS, subject, self._gathering)

    def _consider_in(self, delay: float, subject: _Subject, waiting: set[_Subject]) -> None:
        if subject not in waiting and len(waiting) < _MAX_SUBJECTS:
            waiting.add(subject)
            self._loop.call_later(delay, self._consider, subject, waiting)

    def _consider(self, subject: _Subject, waiting: set[_Subject]) -> None:
        if subject not in waiting:
            return
        waiting.remove(subject)
        record, now = self._assemble(subject[0], subject[1] or ""), self._loop.time()
        if record is None:
            return
        passed_at, passed = self._passed.get(subject, (-inf, None))
        quiet_for = passed_at + _QUIET_SECONDS - now
        if record == passed and quiet_for > 0 and self._asked_at(subject) < passed_at:
            # Held back and not dropped, since it may be the only news of a restart.
            self._consider_in(quiet_for, subject, self._held)
        else:
            self._held.discard(subject)
            _remember(self._passed, subject, (now, record))
            self._on_record(record)

    def _assemble(self, service: str, instance: str) -> Record | None:
        """From zeroconf's cache. Asks for what is missing."""
        name = dns_name(service, instance)
        # A device on several links may have a host name for each. Its newest port is the right one.
        ports: dict[str, int] = {}
        for each in self._cached(name, DNSService):
            ports.setdefault(each.server.lower(), each.port)
        port_of = {
            ip_address(each.address): port
            for server, port in reversed(ports.items())
            for each in self._cached(server, DNSAddress)
            if len(each.address) in (4, 16)
        }
        hosts = self._interface.usable(port_of)[:_MAX_ADDRESSES]
        texts = self._cached(name, DNSText)
        if hosts and (texts or service == OPERATIONAL):
            addresses = tuple(address_of(host, port_of[host]) for host in hosts)
            return Record(service, instance, (), _fields(texts[0].text) if texts else {}, addresses)
        if ports and not port_of:
            self._ask(list(ports)[:_MAX_ADDRESSES], (_AAAA, _A))
        if not ports or not texts:
            self._ask([name], (_SRV, _TXT))
        return None

    def _cached(self, name: str, kind: type[R]) -> list[R]:
        """Newest first, and without those that were replaced: zeroconf leaves them a second."""
        now = current_time_millis()
        records = [
            each
            for each in self._zeroconf.cache.async_entries_with_name(name)
            if isinstance(each, kind) and each.ttl > 1 and not each.is_expired(now)
        ]
        return sorted(records, key=lambda each: each.created, reverse=True)


def _fields(text: bytes) -> dict[str, str]:
    any_name = dns_name(OPERATIONAL, None)
    fields = ServiceInfo(any_name, any_name, properties=text).decoded_properties
    return {key: value or "" for key, value in fields.items() if key}


def _remember(table: dict[K, V], key: K, value: V) -> None:
    """A full table forgets its oldest entry."""
    table.pop(key, None)
    table[key] = value
    if len(table) > _MAX_SUBJECTS:
        del table[next(iter(table))]
