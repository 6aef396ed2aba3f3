"""The server's side of subscriptions.

Each has one timer, named by its ID. That is its keep-alive until something changes. A change moves
it to the end of the minimum interval, or to now: a timer of no delay fires after whatever is
running, so the changes of one instant share a report. Only one report is in flight at a time.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ...clock import SECOND
from ..errors import MatterError
from ..node.data_model import DataModel
from ..tasks import Task
from ..transport import Exchange, Session, Stack
from . import wire
from .paths import HEARING, READING, overlap
from .reading import Interest, Reading, send_report
from .status import INVALID_ACTION, INVALID_SUBSCRIPTION, StatusError
from .wire import PROTOCOL, ConcretePath, Fields, Path

SUBSCRIPTIONS_PER_FABRIC = 16
# A client cancels in silence. From this many on, each new subscription has the others report early,
# so that the cancelled ones are gone before any has to be evicted.
_CROWDED = 8


class _Subscription:
    __slots__ = (
        "attributes",
        "busy",
        "changed",
        "due",
        "events",
        "fabric_filtered",
        "id",
        "max_s",
        "min_s",
        "next_event",
        "reported_at",
        "session",
        "task",
        "urgent",
    )

    def __init__(
        self,
        session: Session,
        id: int,
        min_s: int,
        max_s: int,
        fabric_filtered: bool,
        next_event: int,
        reported_at: int,
        paths: Iterable[Iterable[Any]],
    ) -> None:
        self.session = session
        self.id = id
        self.min_s = min_s
        self.max_s = max_s
        self.fabric_filtered = fabric_filtered
        self.next_event = next_event
        self.reported_at = reported_at
        lists: list[list[Path]] = [[(a, b, c) for a, b, c in each] for each in paths]
        self.attributes, self.events, self.urgent, changed = lists
        self.changed = dict.fromkeys(changed)
        self.due = False  # Whether to report without waiting for the maximum interval.
        self.busy = False
        self.task: Task | None = None

    def save(self) -> list[Any]:
        paths = (self.attributes, self.events, self.urgent, self.changed)
        terms = [self.id, self.min_s, self.max_s, self.fabric_filtered, self.next_event]
        lists = [list(map(list, each)) for each in paths]
        return [self.session.id, [*terms, self.reported_at, lists], self.due, self.busy]


class Publisher:
    def __init__(self, stack: Stack, data: DataModel) -> None:
        self.subscriptions: dict[int, _Subscription] = {}
        self._stack = stack
        self._data = data
        self._timers = stack.clock.timers(
            f"{stack.timers.owner}/subscriptions", self._on_timer, stack.timers.label
        )
        data.on_change.append(self._on_change)
        data.on_event.append(self._on_event)
        stack.on_dropped.append(self._on_dropped)

    async def subscribe(self, exchange: Exchange, request: Fields) -> None:
        session = exchange.session
        keep = wire.flag(request, 0, required=True)
        min_s, max_s = wire.number(request, 1, 16), wire.number(request, 2, 16)
        interest = Interest(request, session, 3, 7)
        if not keep:
            self._end(
                each for each in self._on_fabric(session) if _same_peer(each.session, session)
            )
        reading = Reading(self._data, session, interest.fabric_filtered)
        finder = reading.finder
        attributes = [path for path, node in interest.attributes if finder.is_local(node)]
        events = [path for path, node, _ in interest.events if finder.is_local(node)]
        urgent = [
            path for path, node, urgent in interest.events if urgent and finder.is_local(node)
        ]
        if min_s > max_s or not (
            any(any(finder.expand(READING, path)) for path in attributes)
            or any(any(finder.expand(HEARING, path)) for path in events)
        ):
            raise StatusError(INVALID_ACTION)

        self._make_room(session)
        log = self._data.events
        subscription = _Subscription(
            session,
            self._new_id(),
            min_s,
            max(max_s, 1),
            interest.fabric_filtered,
            max(interest.since, log.next_number),
            self._stack.clock.now,
            (attributes, events, urgent, ()),
        )
        # It is listed from the start, so that a change to what an early chunk held is not missed.
        subscription.busy = True
        self.subscriptions[subscription.id] = subscription
        try:
            blocks = reading.answer(interest, log.since(interest.since) if events else [])
            await send_report(exchange, blocks, subscription.id)
            if subscription.id not in self.subscriptions:
                raise StatusError(INVALID_SUBSCRIPTION)
            response = {0: subscription.id, 2: subscription.max_s}
            exchange.send(wire.SUBSCRIBE_RESPONSE, wire.build(response))
            subscription.reported_at = self._stack.clock.now
            await exchange.acknowledged()
        except MatterError:
            self._end([subscription])
            raise
        self._rest(subscription)

    def save(self) -> list[Any]:
        return [each.save() for each in self.subscriptions.values()]

    def restore(self, saved: list[Any]) -> None:
        for session_id, terms, due, was_busy in saved:
            if session := self._stack.sessions.get(session_id):
                subscription = _Subscription(session, *terms)
                subscription.due = due
                self.subscriptions[subscription.id] = subscription
                if was_busy:
                    # A keep-alive was in flight, and is not copied.
                    self._timers.set(str(subscription.id), 0, background=True)

    def close(self) -> None:
        self._end(self.subscriptions.values())

    def _new_id(self) -> int:
        while (id := self._stack.random.getrandbits(32)) in self.subscriptions:
            pass
        return id

    def _on_fabric(self, session: Session) -> list[_Subscription]:
        held = self.subscriptions.values()
        return [each for each in held if each.session.fabric_index == session.fabric_index]

    def _make_room(self, session: Session) -> None:
        """The peer that holds most loses one, but not its oldest, which is usually its main one."""
        rivals = self._on_fabric(session)
        if len(rivals) >= SUBSCRIPTIONS_PER_FABRIC:
            [(peer, _)] = Counter(each.session.peer_node for each in rivals).most_common(1)
            self._end([each for each in rivals if each.session.peer_node == peer][:2][-1:])
        if len(rivals) >= _CROWDED:
            for subscription in self._on_fabric(session):
                self._hasten(subscription)

    def _end(self, subscriptions: Iterable[_Subscription]) -> None:
        for subscription in list(subscriptions):
            self.subscriptions.pop(subscription.id, None)
            self._timers.cancel(str(subscription.id))
            if subscription.task:
                subscription.task.cancel()

    def _on_dropped(self, session: Session) -> None:
        self._end(each for each in self.subscriptions.values() if each.session is session)

    def _on_change(self, path: Path) -> None:
        for subscription in self.subscriptions.values():
            for wanted in subscription.attributes:
                if changed := overlap(path, wanted):
                    subscription.changed[changed] = None
                    self._hasten(subscription)

    def _on_event(self, path: ConcretePath, fabric: int | None) -> None:
        for subscription in self.subscriptions.values():
            if fabric in (None, subscription.session.fabric_index) and any(
                overlap(path, wanted) for wanted in subscription.urgent
            ):
                self._hasten(subscription)

    def _hasten(self, subscription: _Subscription) -> None:
        if not subscription.due:
            subscription.due = True
            self._schedule(subscription)

    def _rest(self, subscription: _Subscription) -> None:
        subscription.busy = False
        subscription.task = None
        if subscription.id in self.subscriptions:
            self._schedule(subscription)

    def _schedule(self, subscription: _Subscription) -> None:
        interval = subscription.min_s if subscription.due else subscription.max_s
        delay = max(0, subscription.reported_at + interval * SECOND - self._stack.clock.now)
        awaited = subscription.due and not delay
        if subscription.busy:
            # This only keeps `settle` waiting behind a keep-alive, whose end replaces it.
            delay = subscription.session.response_timeout
        self._timers.set(str(subscription.id), delay, background=not awaited)

    def _on_timer(self, name: str, _: None) -> None:
        subscription = self.subscriptions.get(int(name))
        if subscription and not subscription.busy:
            subscription.busy = True
            subscription.task = self._stack.tasks.spawn(self._report(subscription))

    async def _report(self, subscription: _Subscription) -> None:
        session, log = subscription.session, self._data.events
        changed, subscription.changed = subscription.changed, {}
        records = log.since(subscription.next_event) if subscription.events else []
        background = not (subscription.due or records)
        subscription.next_event = max(subscription.next_event, log.next_number)
        subscription.due = False
        subscription.reported_at = self._stack.clock.now
        blocks: Iterable[tuple[int, bytes]] = ()
        if not background:
            reading = Reading(self._data, session, subscription.fabric_filtered)
            blocks = reading.news(changed, subscription.events, records)
        try:
            with self._stack.open(session, PROTOCOL, background) as exchange:
                await send_report(exchange, blocks, subscription.id)
        except MatterError:
            self._end([subscription])
        else:
            self._rest(subscription)


def _same_peer(one: Session, other: Session) -> bool:
    return one is other or (not one.is_pase and one.peer_node == other.peer_node)
