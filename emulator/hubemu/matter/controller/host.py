"""The Matter controller that the board offers the firmware.

A call only takes note: the work starts from a timer, when the firmware has returned. The stack and
its cryptography are loaded then too, so that a home without Matter does not pay for them.
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import TYPE_CHECKING, Any

from hubemu_firmware.board import ATTRIBUTE, COMMAND, DROPPED

from ...clock import Clock
from ...esp32.heap import Heap
from ...esp32.radio import Log
from ...esp32.storage import Storage
from ..network.port import Port
from .records import Records
from .tickets import CALLED_OFF, PATH_BYTES, REQUEST_BYTES, Request, Tickets

if TYPE_CHECKING:
    from hubemu_firmware.board import Firmware, MatterPath

    from .controller import Controller
    from .follower import Follower


class MatterHost:
    """Call `boot` or `restore` once the firmware is constructed, and `close` before a reboot."""

    def __init__(
        self,
        clock: Clock,
        port: Port,
        storage: Storage,
        heap: Heap,
        log: Log,
        random: Random,
        roots: Callable[[], list[bytes]],
        firmware: Callable[[], "Firmware"],
    ) -> None:
        self.on_request: Callable[[Request], None] | None = None
        self._records = Records(storage)
        self._tickets = Tickets(heap, firmware)
        self._parts = (clock, port, self._records, self._tickets, log, random, roots)
        self._port = port
        self._controller: Controller | None = None
        self._timers = clock.timers("matter host", lambda name, work: work(self._start()))
        self._unplug()

    def boot(self) -> None:
        """There is nothing to start: the firmware says which nodes to follow."""

    def save(self) -> dict[str, Any]:
        return {} if self._controller is None else self._controller.save()

    def restore(self, saved: dict[str, Any]) -> None:
        if saved and self._start().restore(saved):
            self._later(lambda controller: controller.renew_lost())

    def close(self) -> None:
        self._timers.clear()
        self._unplug()
        if self._controller is not None:
            self._controller.close()

    def nodes(self) -> list[str]:
        return self._records.nodes()

    def access(self, cluster: int, sort: str, element: int) -> dict[str, Any] | None:
        from .. import model

        known = model.find_cluster(cluster)
        if known is not None and sort == COMMAND and (command := known.commands.get(element)):
            return {"administer": command.privilege == model.ADMINISTER, "timed": command.timed}
        if known is not None and sort == ATTRIBUTE and (attribute := known.attributes.get(element)):
            administer = model.ADMINISTER in (attribute.read_privilege, attribute.write_privilege)
            return {"administer": administer, "timed": attribute.timed}
        return None

    def commission(self, code: str, address: str, ticket: str) -> bool:
        return self._request(
            "", ticket, len(code), lambda it, request: it.commission(request, code, address)
        )

    def share(self, node: str, seconds: int, ticket: str) -> bool:
        return self._request(node, ticket, 0, lambda it, request: it.share(request, seconds))

    def remove(self, node: str, ticket: str) -> bool:
        return self._request(node, ticket, 0, lambda it, request: it.remove(request))

    def forget(self, node: str) -> None:
        self._records.delete_node(node)
        if self._controller is not None:
            self._later(lambda controller: controller.forget(node))

    def follow(
        self,
        node: str,
        attributes: Sequence[tuple[int, int]],
        events: Sequence[tuple[int, int]],
        interval_s: int,
    ) -> None:
        wish = (tuple(attributes), tuple(events), interval_s)
        self._later(lambda controller: controller.follow(node, *wish))

    def read(
        self, node: str, sort: str, paths: Sequence["MatterPath"], since: int | None, ticket: str
    ) -> bool:
        asked = (sort, tuple(paths), since)
        size = PATH_BYTES * len(paths)
        return self._request(node, ticket, size, lambda it, request: it.read(request, *asked))

    def subscribe(
        self,
        node: str,
        sort: str,
        paths: Sequence["MatterPath"],
        since: int | None,
        interval_s: int,
        ticket: str,
    ) -> bool:
        asked = (sort, tuple(paths), since, interval_s)
        size = PATH_BYTES * len(paths)
        return self._request(node, ticket, size, lambda it, request: it.subscribe(request, *asked))

    def command(
        self, node: str, sort: str, path: "MatterPath", tlv: bytes, timed_ms: int, ticket: str
    ) -> bool:
        asked = (sort, path, tlv, timed_ms)
        size = PATH_BYTES + len(tlv)
        return self._request(node, ticket, size, lambda it, request: it.command(request, *asked))

    def cancel(self, ticket: str) -> None:
        request = self._tickets.get(ticket)
        if request is not None:
            self._tickets.close(request)
            self._later(lambda controller: controller.unsubscribe(request))

    def call_off(self, request: Request) -> None:
        """End a commissioning. If it has reached the device, it fails once that is undone."""
        request.called_off = True
        if not request.sent:
            self._later(lambda _: self._tickets.fail(request, DROPPED, CALLED_OFF))

    def follower(self, node: str) -> "Follower | None":
        return None if self._controller is None else self._controller.follower(node)

    def interview_again(self, node: str) -> None:
        if follower := self.follower(node):
            follower.follow(follower.interest)

    def make_fabric(self) -> int:
        """Unless there is one. Gives its ID."""
        return self._start().fabric_id()

    def _request(
        self, node: str, ticket: str, size: int, begin: Callable[["Controller", Request], None]
    ) -> bool:
        request = self._tickets.open(node, ticket, REQUEST_BYTES + size)
        if request is not None:
            self._later(lambda controller: begin(controller, request))
            if self.on_request is not None:
                self.on_request(request)
        return request is not None

    def _later(self, work: Callable[["Controller"], None]) -> None:
        self._timers.post("request", 0, work)

    def _start(self) -> "Controller":
        if self._controller is None:
            from .controller import Controller
            from .equipment import Equipment

            self._controller = Controller(Equipment(*self._parts), self._port)
        return self._controller

    def _unplug(self) -> None:
        self._port.on_datagram = lambda address, datagram: None
        self._port.on_record = lambda record: None
