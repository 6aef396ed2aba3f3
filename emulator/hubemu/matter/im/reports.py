"""What a server's answers say, as the client hands it on."""

from collections.abc import Callable

from hubemu_firmware.tlv import encode

from ..errors import MatterError
from ..transport import Exchange
from . import wire
from .status import INVALID_ACTION, RESOURCE_EXHAUSTED, SUCCESS, StatusError
from .wire import ATTRIBUTE, COMMAND, EVENT, ConcretePath, Fields, Malformed

# About 4.8 MB. A wildcard read of a bridge with 250 lights takes about 1,000.
MAX_CHUNKS = 4096


class TooMuch(MatterError):
    def __init__(self) -> None:
        super().__init__(f"The device sent a report of more than {MAX_CHUNKS} messages")


class Report:
    """Data (`tlv`, with status SUCCESS) or a bare status, for one path.

    For a command's response, `element` is the response's ID. Only an event's data has
    `event_number`, `priority` and `timestamp_ms`, which counts from the device's boot or from 1970.
    """

    __slots__ = (
        "cluster",
        "cluster_status",
        "element",
        "endpoint",
        "event_number",
        "priority",
        "status",
        "timestamp_ms",
        "tlv",
    )

    def __init__(
        self,
        endpoint: int,
        cluster: int,
        element: int,
        status: int = SUCCESS,
        cluster_status: int | None = None,
        tlv: bytes | None = None,
        event_number: int | None = None,
    ) -> None:
        self.endpoint = endpoint
        self.cluster = cluster
        self.element = element
        self.status = status
        self.cluster_status = cluster_status
        self.tlv = tlv
        self.event_number = event_number
        self.priority: int | None = None
        self.timestamp_ms: int | None = None

    @property
    def path(self) -> ConcretePath:
        return self.endpoint, self.cluster, self.element

    def check(self) -> "Report":
        if self.status != SUCCESS:
            raise StatusError(self.status, self.cluster_status)
        return self

    def __repr__(self) -> str:
        return f"<Report {self.endpoint}/{self.cluster:#x}/{self.element:#x}: {self.status:#04x}>"


class _Collector:
    """Joins the chunks of one report."""

    __slots__ = ("_appended", "_chunks", "_lists", "_paths", "_reports", "_timestamp")

    def __init__(self) -> None:
        self._reports: list[Report] = []
        self._chunks = 0
        self._paths = wire.AttributePaths()
        self._lists: dict[ConcretePath, Report] = {}
        self._appended: dict[Report, list[bytes]] = {}
        self._timestamp: int | None = None

    def add(self, message: Fields) -> None:
        self._chunks += 1
        if self._chunks > MAX_CHUNKS:
            raise TooMuch
        for block in map(wire.structure, wire.blocks_in(message, 1)):
            if 1 in block:
                self._add_value(wire.structure(block[1]))
            else:
                self._add_attribute_status(wire.structure(block.get(0)))
        for block in map(wire.structure, wire.blocks_in(message, 2)):
            if 1 in block:
                self._add_event(wire.structure(block[1]))
            else:
                self._reports.append(_status_report(EVENT, wire.structure(block.get(0))))

    def finish(self) -> list[Report]:
        for report, entries in self._appended.items():
            if report.tlv is not None:
                report.tlv = b"".join([report.tlv[:-1], *entries, report.tlv[-1:]])
        return self._reports

    def _add_value(self, block: Fields) -> None:
        fields = self._paths.expand(block.get(1))
        path = wire.concrete(wire.path_in(ATTRIBUTE, fields))
        tlv = encode(wire.data_in(block, 2))
        if not wire.is_append(fields):
            report = Report(*path, tlv=tlv)
            self._reports.append(report)
            if tlv[0] == wire.ARRAY:
                self._lists[path] = report
        elif path in self._lists:
            self._appended.setdefault(self._lists[path], []).append(tlv)
        else:
            raise Malformed("it appends to a list that it has not begun")

    def _add_attribute_status(self, block: Fields) -> None:
        path = wire.concrete(wire.path_in(ATTRIBUTE, self._paths.expand(block.get(0))))
        status, cluster_status = wire.status_in(block)
        # A server may fail in the middle of a list, and half a list must not pass for all of it.
        begun = self._lists.pop(path, None)
        if begun is None:
            self._reports.append(Report(*path, status, cluster_status))
        else:
            begun.status, begun.cluster_status, begun.tlv = status, cluster_status, None

    def _add_event(self, block: Fields) -> None:
        report = Report(
            *_path(EVENT, block.get(0)),
            tlv=encode(block.get(7, {})),
            event_number=wire.number(block, 1, 64),
        )
        report.priority = wire.number(block, 2, 8)
        if 3 in block or 4 in block:
            report.timestamp_ms = wire.number(block, 3 if 3 in block else 4, 64)
        elif (5 in block or 6 in block) and self._timestamp is not None:
            report.timestamp_ms = self._timestamp + wire.number(block, 5 if 5 in block else 6, 64)
        self._timestamp = report.timestamp_ms
        self._reports.append(report)


async def gather(
    exchange: Exchange, chunk: Fields | None = None, on_chunk: Callable[[], None] | None = None
) -> tuple[list[Report], Fields]:
    """Take in and answer a report's chunks, or those after `chunk`. Gives the last one too."""
    collector = _Collector()
    while True:
        try:
            if chunk is None:
                chunk = wire.expect(await exchange.receive(), wire.REPORT_DATA)
            collector.add(chunk)
            more, suppressed = wire.flag(chunk, 3), wire.flag(chunk, 4)
        except (Malformed, TooMuch) as error:
            status = RESOURCE_EXHAUSTED if isinstance(error, TooMuch) else INVALID_ACTION
            wire.send_status(exchange, status)
            raise
        if on_chunk:
            on_chunk()
        if more or not suppressed:
            wire.send_status(exchange, SUCCESS)
        if not more:
            return collector.finish(), chunk
        chunk = None


def write_outcome(message: Fields, path: ConcretePath) -> Report:
    """The first failure, if any: a list's replacement and each append have a status each."""
    blocks = wire.blocks_in(message, 0, required=True)
    reports = [_status_report(ATTRIBUTE, wire.structure(block)) for block in blocks]
    if not reports or any(report.path != path for report in reports):
        raise Malformed("it does not answer the write")
    return next((report for report in reports if report.status != SUCCESS), reports[0])


def invoke_outcome(message: Fields, path: ConcretePath) -> Report:
    blocks = wire.blocks_in(message, 1, required=True)
    if len(blocks) != 1:
        raise Malformed("one command takes one answer")
    block = wire.structure(blocks[0])
    if 0 in block:
        response = wire.structure(block[0])
        report = Report(*_path(COMMAND, response.get(0)), tlv=encode(response.get(1, {})))
    else:
        report = _status_report(COMMAND, wire.structure(block.get(1)))
    if report.path[:2] != path[:2]:
        raise Malformed("it does not answer the command")
    return report


def _status_report(kind: int, block: Fields) -> Report:
    return Report(*_path(kind, block.get(0)), *wire.status_in(block))


def _path(kind: int, block: object) -> ConcretePath:
    return wire.concrete(wire.path_in(kind, wire.tagged_list(block)))
