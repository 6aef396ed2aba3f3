"""The Interaction Model's client. It knows no data model: values are TLV with an anonymous tag.

Every request may raise `NoAnswer`, or `MatterError` for a peer that breaks the protocol. None is
ever sent twice above MRP, so after `NoAnswer` a write or a command may or may not have had effect.
"""

from collections.abc import Callable, Sequence
from typing import Any

from hubemu_firmware.tlv import Raw, TlvError, decode

from ...clock import SECOND
from ..errors import MatterError
from ..transport import MAX_PAYLOAD, Exchange, Message, Session, Stack
from . import wire
from .reports import Report, gather, invoke_outcome, write_outcome
from .status import INVALID_ACTION, INVALID_SUBSCRIPTION, SUCCESS, StatusError
from .wire import ATTRIBUTE, COMMAND, EVENT, PROTOCOL, ConcretePath, Fields, Malformed, Path

__all__ = ["Client", "Path", "Report", "Subscription"]

MAX_EARLY_REPORTS = 16

# A status is this much longer than the shortest write, and the answer too must fit a message.
_STATUS_GROWTH = 8
# An access control list that began empty would lock its writer out of some devices.
_LIST_HEAD = wire.ROOM - 64


class Subscription:
    """`name` is the caller's own, and `max_interval_s` is what the device granted."""

    __slots__ = ("id", "max_interval_s", "name", "priming", "session")

    def __init__(self, session: Session, id: int, name: str, max_interval_s: int = 0) -> None:
        self.session = session
        self.id = id
        self.name = name
        self.max_interval_s = max_interval_s
        # Until the SubscribeResponse has come, the reports that overtook it.
        self.priming: list[list[Report]] | None = None

    @property
    def key(self) -> tuple[int, int]:
        return self.session.id, self.id

    def __repr__(self) -> str:
        return f"<subscription {self.name or self.id}>"


class Client:
    """`on_reports` hears a subscription's later reports, and an empty list for a keep-alive."""

    def __init__(self, stack: Stack) -> None:
        self.subscriptions: dict[tuple[int, int], Subscription] = {}
        self.on_reports: Callable[[Subscription, list[Report]], object] = lambda *_: None
        self.on_lapse: Callable[[Subscription], object] = lambda _: None
        self._stack = stack
        self._by_session: dict[int, dict[int, Subscription]] = {}
        self._timers = stack.clock.timers(f"{stack.timers.owner}/subscribed", self._on_silence)
        stack.listen(PROTOCOL, wire.REPORT_DATA, self._on_report)
        stack.on_dropped.append(self._on_dropped)

    async def read(
        self,
        session: Session,
        attributes: Sequence[Path] = (),
        events: Sequence[Path] = (),
        since: int | None = None,
        background: bool = False,
        fabric_filtered: bool = True,
    ) -> list[Report]:
        """`since` is the lowest event number wanted. A refusal of it all raises `StatusError`."""
        request = {**_interest(0, attributes, events, since, None), 3: fabric_filtered}
        with self._stack.open(session, PROTOCOL, background) as exchange:
            exchange.send(wire.READ_REQUEST, wire.build(request))
            reports, _ = await gather(exchange)
            return reports

    async def write(
        self,
        session: Session,
        path: ConcretePath,
        tlv: bytes,
        timed_ms: int = 0,
        before_sending: Callable[[], object] | None = None,
        background: bool = False,
    ) -> Report:
        """The report has the status, whether of the path or of the whole request.

        `before_sending` is called just before the write leaves, and may raise to stop it.
        """
        blocks = wire.data_blocks(path, _checked(tlv), head=_LIST_HEAD)
        if blocks is None:
            raise MatterError("The value is too large for one message.")
        chunks = list(wire.chunks(((2, block) for block in blocks), _STATUS_GROWTH))
        if timed_ms and len(chunks) > 1:
            raise MatterError("The list is too long for a timed write, which takes one message.")
        with self._stack.open(session, PROTOCOL, background) as exchange:
            if refusal := await _prepare(exchange, path, timed_ms, before_sending):
                return refusal
            for arrays, more in chunks:
                request = {0: False, 1: bool(timed_ms), 3: more, **arrays}
                exchange.send(wire.WRITE_REQUEST, wire.build(request))
                try:
                    answer = wire.expect(await exchange.receive(), wire.WRITE_RESPONSE)
                except StatusError as error:
                    return Report(*path, error.status)
                report = write_outcome(answer, path)
                if report.status != SUCCESS:
                    break
            return report

    async def invoke(
        self,
        session: Session,
        path: ConcretePath,
        tlv: bytes,
        timed_ms: int = 0,
        before_sending: Callable[[], object] | None = None,
        background: bool = False,
    ) -> Report:
        """As `write`. If the command has a response, the report holds its ID and its fields."""
        command = {0: wire.path_block(COMMAND, path), 1: Raw(_checked(tlv))}
        request = wire.build({0: False, 1: bool(timed_ms), 2: [command]})
        if len(request) > MAX_PAYLOAD:
            raise MatterError("The command is too large for one message.")
        with self._stack.open(session, PROTOCOL, background) as exchange:
            if refusal := await _prepare(exchange, path, timed_ms, before_sending):
                return refusal
            exchange.send(wire.INVOKE_REQUEST, request)
            try:
                answer = wire.expect(await exchange.receive(), wire.INVOKE_RESPONSE)
            except StatusError as error:
                return Report(*path, error.status)
            return invoke_outcome(answer, path)

    async def subscribe(
        self,
        session: Session,
        attributes: Sequence[Path] = (),
        events: Sequence[Path] = (),
        since: int | None = None,
        max_interval_s: int = 60,
        keep: bool = True,
        name: str = "",
        background: bool = False,
        min_interval_s: int = 0,
    ) -> tuple[Subscription, list[Report]]:
        """Gives the priming reports, followed by any that came before the SubscribeResponse.

        Events are asked for as urgent. Without `keep` the device ends all our earlier
        subscriptions, and those on this session are cancelled here.
        """
        request = {0: keep, 1: min_interval_s, 2: max_interval_s, 7: True}
        payload = wire.build(request | _interest(3, attributes, events, since, wire.URGENT))
        for earlier in () if keep else self._on(session):
            self.cancel(earlier)
        with self._stack.open(session, PROTOCOL, background) as exchange:
            exchange.send(wire.SUBSCRIBE_REQUEST, payload)
            reports, last = await gather(exchange)
            subscription = Subscription(session, wire.number(last, 0, 32), name)
            early: list[list[Report]] = []
            subscription.priming = early
            self._add(subscription)
            try:
                response = wire.expect(await exchange.receive(), wire.SUBSCRIBE_RESPONSE)
                if wire.number(response, 0, 32) != subscription.id:
                    raise Malformed("it confirms another subscription")
                subscription.max_interval_s = wire.number(response, 2, 16)
                if not self._holds(subscription) or session.dropped:
                    raise MatterError("The subscription ended before it was confirmed.")
            except BaseException:
                self.cancel(subscription)
                raise
        subscription.priming = None
        self._expect_news(subscription)
        return subscription, reports + [report for batch in early for report in batch]

    def cancel(self, subscription: Subscription) -> None:
        """Matter has no message for this: the device finds out when its next report is refused."""
        if self._holds(subscription):
            session_id, id = subscription.key
            del self.subscriptions[session_id, id]
            del self._by_session[session_id][id]
            if not self._by_session[session_id]:
                del self._by_session[session_id]
            self._timers.cancel(_timer_name(subscription))

    def save(self) -> list[list[Any]]:
        held = self.subscriptions.values()
        return [
            [*each.key, each.name, each.max_interval_s] for each in held if each.priming is None
        ]

    def restore(self, saved: list[list[Any]]) -> None:
        """After the stack's."""
        for session_id, *fields in saved:
            if session := self._stack.sessions.get(session_id):
                self._add(Subscription(session, *fields))

    def close(self) -> None:
        self.subscriptions.clear()
        self._by_session.clear()
        self._timers.clear()

    async def _on_report(self, exchange: Exchange, message: Message) -> None:
        try:
            first = wire.parse(message.payload)
            id = wire.number(first, 0, 32)
        except Malformed:
            wire.send_status(exchange, INVALID_ACTION)
            return
        exchange.background = not (first.get(1) or first.get(2))
        subscription = self.subscriptions.get((exchange.session.id, id))
        if subscription is None:
            wire.send_status(exchange, INVALID_SUBSCRIPTION)
            return
        try:
            reports, _ = await gather(exchange, first, lambda: self._expect_news(subscription))
        except MatterError:
            # What the report held is lost, so what we know is no longer current.
            self._lapse(subscription)
            return
        if not self._holds(subscription):
            return
        if subscription.priming is None:
            self.on_reports(subscription, reports)
        elif len(subscription.priming) < MAX_EARLY_REPORTS:
            subscription.priming.append(reports)
        else:
            self.cancel(subscription)

    def _add(self, subscription: Subscription) -> None:
        if subscription.key in self.subscriptions:
            self._lapse(self.subscriptions[subscription.key])
        self.subscriptions[subscription.key] = subscription
        self._by_session.setdefault(subscription.session.id, {})[subscription.id] = subscription

    def _holds(self, subscription: Subscription) -> bool:
        return self.subscriptions.get(subscription.key) is subscription

    def _on(self, session: Session) -> list[Subscription]:
        return list(self._by_session.get(session.id, {}).values())

    def _expect_news(self, subscription: Subscription) -> None:
        if self._holds(subscription) and subscription.priming is None:
            patience = subscription.max_interval_s * SECOND + subscription.session.response_timeout
            self._timers.set(_timer_name(subscription), patience, background=True)

    def _on_silence(self, name: str, _: None) -> None:
        session_id, id = map(int, name.split("/"))
        if (session_id, id) in self.subscriptions:
            self._lapse(self.subscriptions[session_id, id])

    def _on_dropped(self, session: Session) -> None:
        for subscription in self._on(session):
            self._lapse(subscription)

    def _lapse(self, subscription: Subscription) -> None:
        if self._holds(subscription):
            self.cancel(subscription)
            if subscription.priming is None:
                self.on_lapse(subscription)


def _timer_name(subscription: Subscription) -> str:
    return f"{subscription.session.id}/{subscription.id}"


def _checked(tlv: bytes) -> bytes:
    try:
        decode(tlv)
    except TlvError as error:
        raise MatterError(f"The value is not TLV: {error}.") from None
    return tlv


def _interest(
    tag: int,
    attributes: Sequence[Path],
    events: Sequence[Path],
    since: int | None,
    mark: tuple[int, bool] | None,
) -> Fields:
    """Attribute paths, event paths and event filters, which have the tags from `tag` on."""
    arrays: list[list[Any]] = [
        [wire.path_block(ATTRIBUTE, path) for path in attributes],
        [wire.path_block(EVENT, path, mark) for path in events],
        [{1: since}] if events and since else [],
    ]
    return {tag: array for tag, array in enumerate(arrays, tag) if array}


async def _prepare(
    exchange: Exchange,
    path: ConcretePath,
    timed_ms: int,
    before_sending: Callable[[], object] | None,
) -> Report | None:
    """Returns the refusal of a TimedRequest, if there is one."""
    if timed_ms:
        exchange.send(wire.TIMED_REQUEST, wire.build({0: timed_ms}))
        try:
            wire.expect(await exchange.receive(), wire.STATUS_RESPONSE)
        except StatusError as error:
            return Report(*path, error.status)
    if before_sending:
        before_sending()
    return None
