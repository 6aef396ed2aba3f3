"""The firmware's requests, from when they take their memory until they are finished."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hubemu_firmware.board import PSRAM

from ...esp32.heap import Heap

if TYPE_CHECKING:
    from hubemu_firmware.board import Firmware

    from ..im.client import Report

REQUEST_BYTES = 128
PATH_BYTES = 12

# How far a commissioning has come.
SEARCHING, PAIRING, ATTESTING, ADMITTING = "searching", "pairing", "attesting", "admitting"
CALLED_OFF = "The pairing was called off."


class Request:
    """Once it is `over`, the firmware hears no more of it."""

    __slots__ = (
        "block",
        "called_off",
        "cause",
        "made",
        "node",
        "outcome",
        "over",
        "sent",
        "size",
        "stage",
        "ticket",
    )

    def __init__(self, node: str, ticket: str, size: int, block: int | None) -> None:
        self.node = node
        self.ticket = ticket
        self.size = size
        self.block = block
        # Set when it is queued.
        self.made = 0
        self.cause: str | None = None
        self.over = False
        self.sent = False
        self.outcome: str | None = None
        # Only of a commissioning, whose `node` is empty until it has been given one.
        self.stage: str | None = None
        self.called_off = False


class Tickets:
    def __init__(self, heap: Heap, firmware: Callable[[], "Firmware"]) -> None:
        self.firmware = firmware
        self._heap = heap
        self._open: dict[str, Request] = {}

    def open(self, node: str, ticket: str, size: int) -> Request | None:
        """None if there is no memory for it."""
        block = self._heap.allocate(PSRAM, size)
        return None if block is None else self._add(Request(node, ticket, size, block))

    def reopen(self, node: str, ticket: str, size: int) -> Request:
        """In a copy, which goes on even if it was given a smaller heap."""
        return self._add(Request(node, ticket, size, self._heap.allocate(PSRAM, size)))

    def get(self, ticket: str) -> Request | None:
        return self._open.get(ticket)

    def report(self, request: Request, reports: "list[Report]") -> None:
        if not request.over:
            self.tell(request.node, request.ticket, reports)

    def tell(self, node: str, ticket: str, reports: "list[Report]") -> None:
        plain = [
            (*each.path, each.status, each.cluster_status, each.tlv, each.event_number)
            for each in reports
        ]
        self.firmware().matter_reports(node, ticket, [*plain])

    def finish(self, request: Request, outcome: str, result: dict[str, Any]) -> None:
        if not request.over:
            request.outcome = outcome
            self.close(request)
            if request.ticket:
                self.firmware().matter_finished(request.ticket, outcome, result)

    def fail(self, request: Request, outcome: str, cause: object) -> None:
        self.finish(request, outcome, {"error": sentence(cause)})

    def close(self, request: Request) -> None:
        request.over = True
        if self._open.get(request.ticket) is request:
            del self._open[request.ticket]
        if request.block is not None:
            self._heap.free(request.block)
            request.block = None

    def _add(self, request: Request) -> Request:
        if request.ticket:
            self._open[request.ticket] = request
        return request


def sentence(cause: object) -> str:
    text = str(cause)
    return text[:1].upper() + text[1:] + ("" if text.endswith(".") else ".")
