"""Keeps the firmware's picture of one node current: its description, and one subscription."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import msgspec

from ...clock import MS, SECOND
from ..errors import MatterError
from ..im.client import Report
from ..im.status import StatusError
from ..tasks import Task
from ..transport import Session
from .description import DISCOVERY, LANDMARKS, describe
from .equipment import Equipment
from .interest import SHUT_DOWN, Cover, Interest, with_shut_down
from .peer import EXHAUSTED, Peer
from .turns import PROMPT, RENEW, RETRY, Turn
from .waiting import within

FOLLOWING = ""  # In place of a ticket.

_AWAITED_FOR = 100 * SECOND
_TIME_TO_SHUT_DOWN = 2 * SECOND
_ATTEMPT_TIME = 300 * SECOND
_SHORTEST_WAIT, _LONGEST_WAIT = SECOND, 60 * SECOND
# Between attempts in the background the link falls idle, or `settle` would wait for them all.
_REST = 100 * MS


class Follower:
    def __init__(self, equipment: Equipment, peer: Peer, interest: Interest) -> None:
        self.interest = interest
        self.interview = b""  # The endpoints of the last description, as JSON to keep it small.
        self._equipment = equipment
        self._peer = peer
        self._vouching = False  # The firmware takes the node's values for current.
        self._changed = False  # The description is out of date.
        self._unsure = False  # The node may have lost the subscription.
        self._endpoints: set[int] = set()
        self._landmarks: dict[tuple[int, int, int], bytes | None] = {}
        self._next_event = 0
        self._not_before = 0
        # Of the task that runs while it is not current.
        self._task: Task | None = None
        self._line: str | None = None
        self._attempting = False
        self._prompted = False
        self._awaited: Hashable = None
        peer.on_session = self._on_session

    @property
    def is_current(self) -> bool:
        return FOLLOWING in self._peer.subscriptions and not (self._changed or self._unsure)

    def follow(self, interest: Interest) -> None:
        self.interest = interest
        self._changed = True
        self._prompt()

    def on_announcement(self) -> None:
        self._unsure = True
        self._prompt()

    def on_reports(self, reports: list[Report]) -> None:
        self._unsure = False
        shuts_down = any(_is_farewell(each, self._next_event) for each in reports)
        self._deliver(reports, self._endpoints)
        if shuts_down:
            # Not at once, or the node might take a new subscription with it.
            self._not_before = self._equipment.clock.now + _TIME_TO_SHUT_DOWN
            self._peer.hang_up(self._peer.session)
        elif self._shows_change(reports):
            self._changed = True
            self._prompt()

    def on_lapse(self) -> None:
        self._stop_vouching()
        self.renew()

    def on_sign_of_life(self) -> None:
        """The first since a lapse. After a jump in time, that is its overdue keep-alive."""
        if not (self.is_current or self._peer.is_outside):
            self._prompt()

    def renew(self) -> None:
        if not self._attempting and self._line != PROMPT:
            self._restart(RENEW)

    def save(self) -> list[Any]:
        landmarks = [[*path, tlv] for path, tlv in self._landmarks.items()]
        marks = [self._vouching, self._changed, self._unsure, self._next_event, self._not_before]
        return [sorted(self._endpoints), landmarks, marks, self.interview]

    def restore(self, saved: list[Any]) -> None:
        endpoints, landmarks, marks, *interview = saved  # Earlier releases kept none.
        self.interview = b"".join(interview)
        self._endpoints = set(endpoints)
        self._landmarks = {tuple(each[:3]): each[3] for each in landmarks}
        self._vouching, self._changed, self._unsure, self._next_event, self._not_before = marks

    def close(self) -> None:
        self._stop_being_awaited()
        if self._task is not None:
            self._task.cancel()

    def _on_session(self) -> None:
        if not (self._attempting or self.is_current):
            self._prompt()

    def _prompt(self) -> None:
        """Try now, and have `settle` wait for it."""
        if self._awaited is None:
            self._awaited = self._equipment.timers.post("following", _AWAITED_FOR, self._on_late)
        if self._attempting:
            self._prompted = True
        elif self._line != PROMPT:
            self._restart(PROMPT)

    def _on_late(self) -> None:
        self._awaited = None
        if not self._attempting:
            self._restart(RENEW)

    def _stop_being_awaited(self) -> None:
        self._equipment.timers.cancel(self._awaited)
        self._awaited = None

    def _restart(self, line: str) -> None:
        if self._task is not None:
            self._task.cancel()
        self._task = self._equipment.tasks.spawn(self._catch_up(line))

    async def _catch_up(self, line: str) -> None:
        equipment, wait = self._equipment, 0
        while not self.is_current:
            self._line = line
            # A node that keeps changing or lapsing gets one subscription a second at most.
            delay = wait if line == RETRY else self._not_before - equipment.clock.now
            if delay > 0:
                await equipment.tasks.sleep(delay, background=True)
            async with equipment.turns.take(line, self._peer.address) as turn:
                worked = self.is_current or await self._attempt(turn, quietly=line == RETRY)
                if line != PROMPT:
                    await equipment.tasks.sleep(_REST, background=True)
            if self._awaited is not None and (worked or self._prompted):
                line = PROMPT
            else:
                self._stop_being_awaited()
                line, wait = RETRY, min(_LONGEST_WAIT, 2 * wait or _SHORTEST_WAIT)
        self._line = None
        self._stop_being_awaited()

    async def _attempt(self, turn: Turn, quietly: bool) -> bool:
        self._attempting, self._prompted = True, False
        try:
            work = self._peer.ask(partial(self._subscribe, turn))
            await within(self._equipment.tasks, _ATTEMPT_TIME, work)
        except MatterError as error:
            if not quietly:
                self._equipment.warn(self._peer.node, error)
            if FOLLOWING not in self._peer.subscriptions:
                self._stop_vouching()
            return False
        finally:
            self._attempting = False
        return True

    async def _subscribe(self, turn: Turn, session: Session) -> None:
        # On a real network, each answer to anyone's query looks like an announcement. There it
        # must do that the session, which has just been checked, has survived.
        if self._peer.is_outside and FOLLOWING in self._peer.subscriptions and not self._changed:
            self._unsure = False
            return
        await turn.make_sure()
        told = await self._peer.read(session, DISCOVERY, events=False)
        about, endpoints = describe(told)
        interest, covers = self.interest, self.interest.covers(endpoints)
        if self._peer.is_outside:
            covers = with_shut_down(covers)
        numbers = {endpoint["id"] for endpoint in endpoints}
        self.interview = msgspec.json.encode(endpoints)
        self._equipment.tickets.firmware().matter_described(self._peer.node, about, endpoints)

        # Only straight after a sound subscription are the events that it has not brought new.
        if self._unsure or not self._vouching:
            self._endpoints, self._next_event = set(), 0
        reports = await self._subscribe_to(session, covers)
        self._landmarks = {each.path: each.tlv for each in told if _is_landmark(each)}
        self._vouching, self._unsure = True, False
        self._changed = self._shows_change(reports) or interest is not self.interest
        self._not_before = self._equipment.clock.now + _SHORTEST_WAIT
        watched_throughout, self._endpoints = self._endpoints, numbers
        self._deliver(reports, watched_throughout)

    async def _subscribe_to(self, session: Session, covers: list[Cover]) -> list[Report]:
        cover, *fallbacks = covers
        since, interval_s = self._next_event, self.interest.interval_s
        try:
            return await self._peer.subscribe(session, FOLLOWING, *cover, since, interval_s)
        except StatusError as error:
            if not fallbacks or error.status not in EXHAUSTED:
                raise
        return await self._subscribe_to(session, fallbacks)

    def _deliver(self, reports: list[Report], with_new_events: set[int]) -> None:
        """If nothing is left of them, they still show that the subscription lives."""
        wanted, first_event = [], self._next_event
        for report in reports:
            if report.event_number is None:
                is_news = report.endpoint in self._endpoints
            else:
                is_news = report.event_number >= first_event and report.endpoint in with_new_events
                self._next_event = max(self._next_event, report.event_number + 1)
            if is_news and self.interest.includes(report):
                wanted.append(report)
        self._equipment.tickets.tell(self._peer.node, FOLLOWING, wanted)

    def _shows_change(self, reports: list[Report]) -> bool:
        landmarks = (each for each in reports if _is_landmark(each))
        return any(each.tlv != self._landmarks.get(each.path) for each in landmarks)

    def _stop_vouching(self) -> None:
        if self._vouching:
            self._vouching = False
            self._equipment.tickets.firmware().matter_lapsed(self._peer.node)


def _is_farewell(report: Report, first_event: int) -> bool:
    is_new = report.event_number is not None and report.event_number >= first_event
    return is_new and (report.cluster, report.element) == SHUT_DOWN


def _is_landmark(report: Report) -> bool:
    return (report.cluster, report.element) in LANDMARKS and report.event_number is None
