"""The hub's requests to Zigbee devices: queued per device, sent once, and followed to an end.

A device has one request outstanding at a time, which keeps its commands in order. Commands go
before all other requests, and some of the radio's message slots are kept for them.
"""

import struct
from collections import deque
from collections.abc import Callable
from typing import Any

from hubemu_firmware.board import DROPPED, PSRAM, SENT, UNPROVEN

from ..clock import MS, SECOND, Clock
from ..esp32.heap import Heap
from .ezsp import Fields
from .ezsp_host import EzspHost, addressed

_REQUEST_BYTES = 64
# The radio tries three times, and each try may wait 7.68 s for a sleeping device.
_DELIVERY_TIMEOUT = 35 * SECOND
_ANSWER_TIMEOUT = 15 * SECOND
_WHILE_FULL = 250 * MS
_MOST_REFUSALS = 120
_COMMAND_PATIENCE = 30 * SECOND
_RETRY_AND_DISCOVER_ROUTE = 0x0140
_DESTINATION = struct.Struct("<BH")


class Request:
    """A ZDO request if `endpoint` is 0, else a ZCL one. Its sequence number goes after `head`."""

    __slots__ = (
        "block",
        "body",
        "cluster",
        "deadline",
        "deliveries",
        "endpoint",
        "head",
        "on_end",
        "refusals",
        "ticket",
    )

    def __init__(
        self,
        endpoint: int,
        cluster: int,
        head: bytes,
        body: bytes,
        on_end: Callable[[bytes | None], None] | None = None,
        ticket: str | None = None,
    ) -> None:
        # Now, while the mistake is still the firmware's. The frame is made later.
        _DESTINATION.pack(endpoint, cluster)
        self.endpoint = endpoint
        self.cluster = cluster
        self.head = head
        self.body = body
        self.on_end = on_end  # Gets the answer, or None if there will be none.
        self.ticket = ticket  # Only a command has one.
        self.block = 0
        self.deadline = 0
        self.deliveries = 0
        self.refusals = 0  # By the radio, for want of room.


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
        queue.address = address or queue.address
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

    def give_up(self, request: Request) -> None:
        """For a request that has nowhere to go."""
        self._timers.post("nowhere", 0, request)

    def move(self, old: int, new: int) -> None:
        """What has not left yet follows a device to its new short address."""
        queue = self._queues.get(old)
        for request in self._withdraw(old):
            assert queue is not None
            if not self.add(queue.address, new, request):
                self.give_up(request)

    def drop(self, node: int) -> None:
        """The short address is now another device's."""
        for request in self._withdraw(node):
            self.give_up(request)

    def send_next(self) -> None:
        slots = self._radio.unicasts
        while self._radio.idle and len(self._by_tag) < slots and "full" not in self._timers.pending:
            if self._with_commands:
                queue = self._with_commands.popleft()
            elif self._with_others and len(self._by_tag) < max(1, slots - max(2, slots // 8)):
                queue = self._with_others.popleft()
            else:
                return
            if queue.outstanding is None and (queue.commands or queue.others):
                self._send(queue)

    def delivered(self, tag: int, node: int, success: bool) -> None:
        queue = self._by_tag.get(tag)
        if queue is None or queue.node != node or queue.outstanding is None:
            return
        if success:
            queue.outstanding.deliveries += 1
            self._timers.set(f"answer {tag}", _ANSWER_TIMEOUT)
        else:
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
        self._timers.set(f"answer {tag}", _DELIVERY_TIMEOUT)
        message = request.head + bytes((tag,)) + request.body
        fields = addressed(
            queue.node, request.endpoint, request.cluster, message, _RETRY_AND_DISCOVER_ROUTE, tag
        )

        def on_response(response: Fields) -> None:
            statuses = self._radio.codec.status
            if response["status"] == statuses.ok or queue.outstanding is not request:
                return
            if response["status"] == statuses.too_many_messages and (
                request.refusals < _MOST_REFUSALS
            ):
                self._put_back(queue)
            else:
                self._end(queue, None, DROPPED)

        self._radio.call("sendUnicast", fields, on_response)

    def _put_back(self, queue: _Queue) -> None:
        """It never left the radio, so sending it later does not repeat it."""
        request = self._take_outstanding(queue)
        request.refusals += 1
        is_command = request.ticket is not None
        (queue.commands if is_command else queue.others).appendleft(request)
        (self._with_commands if queue.commands else self._with_others).appendleft(queue)
        self._timers.set("full", _WHILE_FULL)

    def _withdraw(self, node: int) -> list[Request]:
        queue = self._queues.get(node)
        if queue is None:
            return []
        waiting = [*queue.commands, *queue.others]
        queue.commands.clear()
        queue.others.clear()
        for request in waiting:
            self._heap.free(request.block)
        if queue.outstanding is None:
            del self._queues[node]
        else:
            self._end(queue, None, UNPROVEN)
        return waiting

    def _take_outstanding(self, queue: _Queue) -> Request:
        request, queue.outstanding = queue.outstanding, None
        assert request is not None
        if self._by_tag.get(queue.tag) is queue:
            del self._by_tag[queue.tag]
            self._timers.cancel(f"answer {queue.tag}")
        return request

    def _end(self, queue: _Queue, answer: bytes | None, outcome: str) -> None:
        request = self._take_outstanding(queue)
        if queue.commands:
            self._with_commands.append(queue)
        elif queue.others and answer is not None:
            self._with_others.appendleft(queue)  # A sleepy device is awake just now.
        elif queue.others:
            self._with_others.append(queue)
        else:
            del self._queues[queue.node]
        self._heap.free(request.block)
        self._tell(request, answer, outcome)

    def _tell(self, request: Request, answer: bytes | None, outcome: str) -> None:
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
        elif name == "nowhere":
            self._tell(payload, None, DROPPED)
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
