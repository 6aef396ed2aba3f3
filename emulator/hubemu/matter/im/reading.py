"""The server's reports, whether for a read or for a subscription."""

from collections.abc import Iterable, Iterator
from typing import Any

from hubemu_firmware.tlv import Raw, decode, encode

from ..errors import MatterError
from ..model import Attribute, List, Struct
from ..model.containers import FABRIC_INDEX
from ..node.cluster_server import Caller
from ..node.data_model import DataModel
from ..node.event_log import Record
from ..transport import Exchange, Session
from . import wire
from .paths import HEARING, READING, Finder, as_concrete, overlap
from .status import FAILURE, PATHS_EXHAUSTED, RESOURCE_EXHAUSTED, StatusError
from .wire import ATTRIBUTE, EVENT, ConcretePath, Fields, Malformed, Path

MAX_PATHS = 128

_ATTRIBUTE_REPORTS = 1
_EVENT_REPORTS = 2
_GLOBAL_ATTRIBUTES = range(0xF000, 0xFFFF)

# Each with the tag of the array that it goes in.
Blocks = Iterator[tuple[int, bytes]]


class Interest:
    """What a ReadRequest or a SubscribeRequest asks for. Paths come with the node they name."""

    __slots__ = ("attributes", "events", "fabric_filtered", "since", "versions")

    def __init__(self, request: Fields, session: Session, paths_tag: int, filters_tag: int) -> None:
        compressed = wire.AttributePaths()
        self.attributes = [
            (_legal_attribute_path(fields), wire.node_in(ATTRIBUTE, fields))
            for fields in map(compressed.expand, wire.blocks_in(request, paths_tag))
        ]
        self.events = [
            (_legal_event_path(fields), wire.node_in(EVENT, fields), wire.is_urgent(fields))
            for fields in map(wire.tagged_list, wire.blocks_in(request, paths_tag + 1))
        ]
        if len(self.attributes) + len(self.events) > MAX_PATHS:
            raise StatusError(PATHS_EXHAUSTED)
        local = (None, session.local_node)
        self.since = 0
        for fields in map(wire.structure, wire.blocks_in(request, paths_tag + 2)):
            if wire.optional_number(fields, 0, 64) in local:
                self.since = max(self.since, wire.number(fields, 1, 64))
        self.fabric_filtered = wire.flag(request, filters_tag, required=True)
        self.versions: dict[tuple[int, int], set[int]] = {}
        for fields in map(wire.structure, wire.blocks_in(request, filters_tag + 1)):
            path = wire.tagged_list(fields.get(0))
            if wire.optional_number(path, 0, 64) in local:
                cluster = wire.number(path, 1, 16), wire.number(path, 2, 32)
                self.versions.setdefault(cluster, set()).add(wire.number(fields, 1, 32))


def _legal_attribute_path(fields: Fields) -> Path:
    _, cluster, attribute = path = wire.path_in(ATTRIBUTE, fields)
    if cluster is None and attribute is not None and attribute not in _GLOBAL_ATTRIBUTES:
        raise Malformed("only a global attribute can be read in any cluster")
    if wire.is_append(fields):
        raise Malformed("a list is only ever read whole")
    return path


def _legal_event_path(fields: Fields) -> Path:
    _, cluster, event = path = wire.path_in(EVENT, fields)
    if cluster is None and event is not None:
        raise Malformed("an event needs its cluster")
    return path


class Reading:
    """One report. Values are read as their chunk is filled, and each path is reported once."""

    __slots__ = ("_caller", "_data", "_fabric_filtered", "_reported", "finder")

    def __init__(self, data: DataModel, session: Session, fabric_filtered: bool) -> None:
        self.finder = Finder(data, session)
        self._data = data
        self._caller = Caller(session)
        self._fabric_filtered = fabric_filtered
        self._reported: set[ConcretePath] = set()

    def answer(self, interest: Interest, records: list[Record]) -> Blocks:
        """A concrete path that fails gets a status, and a wildcard passes over what fails."""
        finder = self.finder
        for path, node in interest.attributes:
            if concrete := as_concrete(path):
                try:
                    found = [(concrete, finder.find(READING, concrete, node))]
                except StatusError as error:
                    yield _status(ATTRIBUTE, concrete, error.status)
                else:
                    yield from self._values(found, interest.versions)
            elif finder.is_local(node):
                yield from self._values(finder.expand(READING, path), interest.versions)
        for path, node, _ in interest.events:
            if concrete := as_concrete(path):
                try:
                    finder.find(HEARING, concrete, node)
                except StatusError as error:
                    yield _status(EVENT, concrete, error.status)
        paths = [path for path, node, _ in interest.events if finder.is_local(node)]
        yield from self._events(paths, records)

    def news(self, changed: Iterable[Path], events: list[Path], records: list[Record]) -> Blocks:
        for path in changed:
            yield from self._values(self.finder.expand(READING, path), {})
        yield from self._events(events, records)

    def _values(
        self,
        found: Iterable[tuple[ConcretePath, Attribute]],
        known_versions: dict[tuple[int, int], set[int]],
    ) -> Blocks:
        for path, attribute in found:
            if path in self._reported:
                continue
            self._reported.add(path)
            endpoint, cluster, id = path
            server = self._data.cluster(endpoint, cluster)
            if self._data.version(endpoint, cluster) in known_versions.get(path[:2], ()):
                continue
            try:
                tlv = server.read(id, self._caller)
            except StatusError as error:
                yield _status(ATTRIBUTE, path, error.status, error.cluster_status)
                continue
            except MatterError:
                yield _status(ATTRIBUTE, path, FAILURE)
                continue
            if attribute.fabric_scoped:
                tlv = self._filtered(attribute, tlv)
            blocks = wire.data_blocks(path, tlv, self._data.version(endpoint, cluster))
            if blocks is None:
                yield _status(ATTRIBUTE, path, RESOURCE_EXHAUSTED)
            for block in blocks or ():
                yield _ATTRIBUTE_REPORTS, encode({1: Raw(block)})

    def _filtered(self, attribute: Attribute, tlv: bytes) -> bytes:
        """Other fabrics' entries are left out, or at least their sensitive fields."""
        entry_type = attribute.type.entry if isinstance(attribute.type, List) else None
        if tlv[0] != wire.ARRAY or not isinstance(entry_type, Struct):
            return tlv
        hidden = {tag for tag, field in entry_type.fields.items() if field.fabric_sensitive}
        entries: list[Any] = []
        for entry in decode(tlv):
            if entry.get(FABRIC_INDEX) == self._caller.fabric_index:
                entries.append(entry)
            elif not (self._fabric_filtered or attribute.fabric_sensitive):
                entries.append({tag: entry[tag] for tag in entry.keys() - hidden})
        return encode(entries)

    def _events(self, paths: list[Path], records: list[Record]) -> Blocks:
        for number, priority, uptime, endpoint, cluster, event, fabric, tlv in records:
            path = (endpoint, cluster, event)
            if (
                fabric in (None, self._caller.fabric_index)
                and any(overlap(path, wanted) for wanted in paths)
                and any(self.finder.expand(HEARING, path))
            ):
                where = wire.path_block(EVENT, path)
                block = encode({1: {0: where, 1: number, 2: priority, 4: uptime, 7: Raw(tlv)}})
                if len(block) <= wire.ROOM:
                    yield _EVENT_REPORTS, block
                else:
                    yield _status(EVENT, path, RESOURCE_EXHAUSTED)


def _status(
    kind: int, path: ConcretePath, status: int, cluster_status: int | None = None
) -> tuple[int, bytes]:
    block = encode({0: wire.status_block(wire.path_block(kind, path), status, cluster_status)})
    return _ATTRIBUTE_REPORTS if kind == ATTRIBUTE else _EVENT_REPORTS, block


async def send_report(
    exchange: Exchange, blocks: Iterable[tuple[int, bytes]], subscription: int | None = None
) -> None:
    """Each chunk waits for its answer, except the last of a read.

    That goes for a keep-alive too, which is how a cancelled subscription is found out.
    """
    for report, more in wire.chunks(blocks):
        if more:
            report[3] = True
        if subscription is not None:
            report[0] = subscription
        elif not more:
            report[4] = True
        exchange.send(wire.REPORT_DATA, wire.build(report))
        if 4 not in report:
            wire.expect_from_client(await exchange.receive(), wire.STATUS_RESPONSE)
