"""The firmware's requests to nodes: queued per node, done in order, and followed to an end."""

from collections import deque
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, NamedTuple

from hubemu_firmware.board import DROPPED, REJECTED, UNPROVEN

from ...clock import SECOND
from ..errors import MatterError
from ..im.status import StatusError
from ..tasks import Task, TimedOut
from .equipment import Equipment
from .peer import Peer, Unreachable
from .tickets import Request
from .turns import REQUEST
from .waiting import within

# Counted from when a request is made, so that a long queue takes no longer than a short one.
TIME_TO_LEAVE = 30 * SECOND
TIME_TO_END = 90 * SECOND

Work = Callable[[], Coroutine[Any, Any, None]]


def check_in_time(request: Request, now: int) -> None:
    if now > request.made + TIME_TO_LEAVE:
        raise MatterError(f"The request could not leave the hub in {TIME_TO_LEAVE // SECOND} s.")


class _Entry(NamedTuple):
    request: Request
    work: Work
    likeness: Hashable


class Outbox:
    def __init__(self, equipment: Equipment) -> None:
        self._equipment = equipment
        self._tickets = equipment.tickets
        # A node has both while it has requests. The first in its queue is under way.
        self._queues: dict[str, deque[_Entry]] = {}
        self._workers: dict[str, Task] = {}

    def add(self, peer: Peer, request: Request, work: Work, likeness: Hashable = None) -> None:
        """The work finishes its request, or raises. One `likeness` need not wait twice."""
        clock = self._equipment.clock
        request.made, request.cause = clock.now, clock.cause
        entry = _Entry(request, work, likeness)
        queue = self._queues.get(peer.node)
        if queue is None:
            queue = self._queues[peer.node] = deque([entry])
            worker = self._equipment.tasks.spawn(self._work_through(peer, queue))
            if not worker.done:
                self._workers[peer.node] = worker
        elif likeness and any(each.likeness == likeness for each in list(queue)[1:]):
            self._tickets.close(request)
        else:
            queue.append(entry)

    def abandon(self, node: str, cause: str) -> None:
        if worker := self._workers.pop(node, None):
            worker.cancel()
        for entry in self._queues.pop(node, ()):
            self._fail(entry.request, cause)

    async def _work_through(self, peer: Peer, queue: deque[_Entry]) -> None:
        while queue:
            try:
                await self._carry_out(peer, queue[0])
                queue.popleft()
            except Unreachable as error:
                # A request that came later gets an attempt of its own: the node may be back.
                while queue and queue[0].request.made <= error.began:
                    self._fail(queue.popleft().request, error)
        self._queues.pop(peer.node, None)
        self._workers.pop(peer.node, None)

    async def _carry_out(self, peer: Peer, entry: _Entry) -> None:
        request, equipment = entry.request, self._equipment
        if request.over:
            return
        time_left = max(0, request.made + TIME_TO_END - equipment.clock.now)
        try:
            await within(equipment.tasks, time_left, self._in_turn(peer, entry), background=False)
        except Unreachable:
            raise
        except StatusError as error:
            self._tickets.fail(request, REJECTED, error)
        except TimedOut as error:
            if request.sent:
                peer.hang_up(peer.session)
            self._fail(request, error)
        except MatterError as error:
            self._fail(request, error)

    async def _in_turn(self, peer: Peer, entry: _Entry) -> None:
        async with self._equipment.turns.take(REQUEST, peer.address):
            self._equipment.clock.cause = entry.request.cause
            check_in_time(entry.request, self._equipment.clock.now)
            if not entry.request.over:
                await entry.work()

    def _fail(self, request: Request, cause: object) -> None:
        self._tickets.fail(request, UNPROVEN if request.sent else DROPPED, cause)
