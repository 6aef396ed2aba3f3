"""What each sort of request does when its turn has come."""

from collections.abc import Sequence
from typing import Any

from hubemu_firmware.board import ACKNOWLEDGED, COMMAND, EVENT

from .. import setup_code
from ..errors import MatterError
from ..im.client import Path, Report
from ..im.status import name_of
from ..transport import NoAnswer, Session
from . import commissioner
from .equipment import Equipment
from .outbox import check_in_time
from .peer import Peer, Unreachable
from .tickets import Request


class Operation:
    def __init__(self, equipment: Equipment, peer: Peer, request: Request) -> None:
        self._equipment = equipment
        self._tickets = equipment.tickets
        self._peer = peer
        self._request = request

    async def read(self, sort: str, paths: Sequence[Path], since: int | None) -> None:
        async def read(session: Session) -> list[Report]:
            self._request.sent = True
            return await self._peer.read(session, paths, sort == EVENT, since)

        reports = await self._peer.ask(read, self._is_wanted)
        # Without a ticket, no reports would pass for a subscription's keep-alive.
        if reports or self._request.ticket:
            self._tickets.report(self._request, reports)
        self._succeed()

    async def subscribe(
        self, sort: str, paths: Sequence[Path], since: int | None, interval_s: int
    ) -> None:
        peer, request = self._peer, self._request
        attributes, events = ((), paths) if sort == EVENT else (paths, ())

        async def subscribe(session: Session) -> list[Report]:
            request.sent = True
            return await peer.subscribe(
                session, request.ticket, attributes, events, since, interval_s
            )

        self._tickets.report(request, await peer.ask(subscribe, self._is_wanted))
        if request.over:
            peer.unsubscribe(request.ticket)

    async def command(self, sort: str, path: Path, tlv: bytes, timed_ms: int) -> None:
        request, client = self._request, self._equipment.client
        send = client.invoke if sort == COMMAND else client.write
        endpoint, cluster, element = path
        if endpoint is None or cluster is None or element is None:
            raise MatterError("A write or a command takes no wildcard.")
        target = (endpoint, cluster, element)

        async def command(session: Session) -> Report:
            return await send(session, target, tlv, timed_ms, lambda: self._clear(session), True)

        report = await self._peer.ask(command, lambda: not request.sent and self._is_wanted())
        if not request.sent:
            status = name_of(report.status)
            raise MatterError(f"The device refused to start a timed request: {status}")
        self._tickets.report(request, [report])
        report.check()
        self._succeed()

    async def share(self, seconds: int) -> None:
        async def open_window(session: Session) -> setup_code.SetupCode:
            self._request.sent = True
            client, random = self._equipment.client, self._equipment.random
            return await commissioner.open_window(client, session, random, seconds)

        self._peer.doubt()
        code = await self._peer.ask(open_window)
        self._succeed(code=setup_code.manual(code), qr=setup_code.qr(code))

    async def remove(self) -> None:
        equipment, peer = self._equipment, self._peer

        async def leave(session: Session) -> None:
            self._request.sent = True
            await commissioner.leave(
                equipment.stack, equipment.client, equipment.authority, session
            )

        peer.doubt()
        try:
            await peer.ask(leave)
        except Unreachable as error:
            # On a real network, the refusal may be from another device that now has its address.
            if peer.is_outside or not error.disowned:
                raise
        equipment.records.delete_node(peer.node)
        self._succeed()

    def _clear(self, session: Session) -> None:
        """The last moment at which a command can be held back."""
        request = self._request
        if session.dropped:
            raise NoAnswer("the session has ended")
        check_in_time(request, self._equipment.clock.now)
        firmware = self._tickets.firmware()
        if request.over or not firmware.matter_may_command(request.node, request.ticket):
            raise MatterError("The hub withdrew the command.")
        request.sent = True

    def _is_wanted(self) -> bool:
        return not self._request.over

    def _succeed(self, **result: Any) -> None:
        self._tickets.finish(self._request, ACKNOWLEDGED, result)
