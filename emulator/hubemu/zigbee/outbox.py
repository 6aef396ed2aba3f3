"""The hub's requests to Zigbee devices: queued per device, sent once, and followed to an end.

A device has one request outstanding at a time, which keeps its commands in order. Commands go
before all other requests, and some of the radio's message slots are kept for them.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

from hubemu_firmware.board import DROPPED, PSRAM, SENT, UNPROVEN

from ..clock import SECOND, Clock
from ..esp32.heap import Heap
from . import ezsp
from .ezsp import Fields
from .ezsp_host import HUB_ENDPOINT, EzspHost
from .wire import HOME_AUTOMATION_PROFILE, ZDO_PROFILE

_SLOTS, _SLOTS_FOR_READS = 128, 112
_REQUEST_BYTES = 64
_ANSWER_TIMEOUT = 15 * SECOND
_COMMAND_PATIENCE = 30 * SECOND
_RETRY_AND_DISCOVER_ROUTE = 0x0140


class Request:
    """A ZDO request if `endpoint` is 0, else a ZCL one. Its sequence number goes after `head`."""

    __slots__ = ("block", "body", "cluster", "deadline", "endpoint", "head", "on_end", "ticket")

    def __init__(
        self,
        endpoint: int,
        cluster: int,
        head: bytes,
        body: bytes,
        on_end: Callable[[bytes | None], None] | None = None,
        ticket: str | None = None,
    ) -> None:
        self.endpoint = endpoint
        self.cluster = cluster
        self.head = head
        self.body = body
        self.on_end = on_end  # Gets the answer, or None if there will be none.
        self.ticket = ticket  # Only a command has one.
        self.block = 0
        self.deadline = 0


class _Queue:
    """Exists while a device has requests."""

    __slots__ = ("address", "commands", "node", "others", "outstanding", "tag")

    def __init__(self, address: str, node: int) -> None:
        self.address = address
        self.node = node
        self.commands: deque[Request] = deque()
        self.others: deque[Request] = deque()
        self.outstanding: Request | None = None
        self.tag = 0


class Outbox:
    def __init__(
        self,
        clock: Clock,
        radio: EzspHost,
        heap: Heap,
        may_command: Callable[[str, str], bool],
        progress: Callable[[str, str], None],
    ) -> None:
        self.last_tag = 0
        self._clock = clock
        self._radio = radio
        self._heap = heap
        self._may_command = may_command
        self._progress = progress
        self._timers = clock.timers("zigbee requests", self._on_timer)
        self._queues: dict[int, _Queue] = {}
        self._by_tag: dict[int, _Queue] = {}
        # Devices whose turn may have come. Some entries turn out to be outdated.
        self._with_commands: deque[_Queue] = deque()
        self._with_others: deque[_Queue] = deque()

    def add(self, address: str, node: int, request: Request) -> bool:
        queue = self._queues.get(node) or _Queue(address, node)
        if request.ticket is None and request.on_end is None and _holds(queue.others, request):
            return True
        block = self._heap.allocate(PSRAM, _REQUEST_BYTES + len(request.body))
        if block is None:
            return False
        request.block = block
        request.deadline = self._clock.now + _COMMAND_PATIENCE
        self._queues[node] = queue
        if request.ticket is None:
            waiting, turns = queue.others, self._with_others
        else:
            waiting, turns = queue.commands, self._with_commands
        if not waiting and queue.outstanding is None:
            turns.append(queue)
        waiting.append(request)
        # Not at once: the firmware is in the middle of a call.
        self._timers.set("send", 0)
        return True

    def send_next(self) -> None:
        while self._radio.idle and len(self._by_tag) < _SLOTS:
            if self._with_commands:
                queue = self._with_commands.popleft()
            elif self._with_others and len(self._by_tag) < _SLOTS_FOR_READS:
                queue = self._with_others.popleft()
            else:
                return
            if queue.outstanding is None and (queue.commands or queue.others):
                self._send(queue)

    def delivered(self, tag: int, node: int, success: bool) -> None:
        queue = self._by_tag.get(tag)
        if queue is not None and queue.node == node and not success:
            self._end(queue, None, UNPROVEN)
            self.send_next()

    def expected(self, node: int, cluster: int, sequence: int) -> Request | None:
        """The request that this message answers, if any."""
        queue = self._by_tag.get(sequence)
        if queue is None or queue.node != node or queue.outstanding is None:
            return None
        return queue.outstanding if queue.outstanding.cluster == cluster else None

    def answered(self, node: int, answer: bytes, outcome: str) -> None:
        self._end(self._queues[node], answer, outcome)
        self.send_next()

    def radio_found(self) -> None:
        self._timers.cancel("patience")
        self.send_next()

    def radio_lost(self) -> None:
        for queue in list(self._by_tag.values()):
            self._end(queue, None, UNPROVEN)
        self._drop_overdue()

    def close(self) -> None:
        self._timers.clear()

    def _send(self, queue: _Queue) -> None:
        request = queue.outstanding = (queue.commands or queue.others).popleft()
        if request.ticket is not None:
            overdue = request.deadline <= self._clock.now
            if overdue or not self._may_command(queue.address, request.ticket):
                self._end(queue, None, DROPPED)
                return
            self._progress(request.ticket, SENT)
        # The radio's tag doubles as the message's sequence number.
        tag = self.last_tag % 255 + 1
        while tag in self._by_tag:
            tag = tag % 255 + 1
        self.last_tag = queue.tag = tag
        self._by_tag[tag] = queue
        self._timers.set(f"answer {tag}", _ANSWER_TIMEOUT)
        fields = {
            "type": ezsp.OUTGOING_DIRECT,
            "node": queue.node,
            "profile": HOME_AUTOMATION_PROFILE if request.endpoint else ZDO_PROFILE,
            "cluster": request.cluster,
            "source_endpoint": HUB_ENDPOINT if request.endpoint else 0,
            "destination_endpoint": request.endpoint,
            "options": _RETRY_AND_DISCOVER_ROUTE,
            "group": 0,
            "counter": 0,
            "tag": tag,
            "message": request.head + bytes((tag,)) + request.body,
        }

        def on_response(response: Fields) -> None:
            if response["status"] != self._radio.codec.status.ok and queue.outstanding is request:
                self._end(queue, None, DROPPED)

        self._radio.call("sendUnicast", fields, on_response)

    def _end(self, queue: _Queue, answer: bytes | None, outcome: str) -> None:
        request, queue.outstanding = queue.outstanding, None
        assert request is not None
        if self._by_tag.get(queue.tag) is queue:
            del self._by_tag[queue.tag]
            self._timers.cancel(f"answer {queue.tag}")
        if queue.commands:
            self._with_commands.append(queue)
        elif queue.others and answer is not None:
            self._with_others.appendleft(queue)  # A sleepy device is awake just now.
        elif queue.others:
            self._with_others.append(queue)
        else:
            del self._queues[queue.node]
        self._heap.free(request.block)
        if request.ticket is not None:
            self._progress(request.ticket, outcome)
        if request.on_end is not None:
            request.on_end(answer)

    def _drop_overdue(self) -> None:
        """While the radio is away, so that no command waits for it longer than its patience."""
        deadlines = []
        for queue in list(self._queues.values()):
            while queue.commands and queue.commands[0].deadline <= self._clock.now:
                queue.outstanding = queue.commands.popleft()
                self._end(queue, None, DROPPED)
            if queue.commands:
                deadlines.append(queue.commands[0].deadline)
        self._with_commands = deque(each for each in self._queues.values() if each.commands)
        self._with_others = deque(each for each in self._queues.values() if each.others)
        if deadlines:
            self._timers.set("patience", max(SECOND, min(deadlines) - self._clock.now))

    def _on_timer(self, name: str, payload: Any) -> None:
        if name.startswith("answer "):
            self._end(self._by_tag[int(name.removeprefix("answer "))], None, UNPROVEN)
        if self._radio.up:
            self.send_next()
        elif "patience" not in self._timers.pending:
            self._drop_overdue()


def _holds(waiting: deque[Request], request: Request) -> bool:
    return any(
        (each.endpoint, each.cluster, each.head, each.body)
        == (request.endpoint, request.cluster, request.head, request.body)
        for each in waiting
    )
