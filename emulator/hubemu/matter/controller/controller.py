"""The running controller: hands each request, report and announcement to the right part."""

from collections.abc import Callable, Coroutine, Hashable, Sequence
from functools import partial
from typing import Any

from hubemu_firmware.board import DROPPED, UNPROVEN

from ..im.client import Path, Report, Subscription
from ..network.port import OPERATIONAL, Port, Record
from ..transport import Session
from .equipment import Equipment
from .follower import FOLLOWING, Follower
from .interest import Element, Interest
from .operations import Operation
from .outbox import Outbox
from .pairing import Pairing
from .peer import Peer
from .tickets import REQUEST_BYTES, Request

_NODE_DIGITS = 16


class Controller:
    def __init__(self, equipment: Equipment, port: Port) -> None:
        self._equipment = equipment
        self._tickets = equipment.tickets
        self._outbox = Outbox(equipment)
        self._peers: dict[str, Peer] = {}
        self._followers: dict[str, Follower] = {}
        self._lapsed: dict[str, str] = {}  # By address, the nodes not heard since.
        self._interests: dict[Hashable, Interest] = {}
        equipment.client.on_reports = self._on_reports
        equipment.client.on_lapse = self._on_lapse
        port.on_datagram = self._on_datagram
        port.on_record = self._on_record

    def commission(self, request: Request, code: str, address: str) -> None:
        pairing = Pairing(self._equipment, request, self._adopt, self._expel)
        self._equipment.tasks.spawn(pairing.run(code, address))

    def read(self, request: Request, sort: str, paths: Sequence[Path], since: int | None) -> None:
        likeness = None if request.ticket else (sort, paths, since)
        self._queue(request, lambda it: it.read(sort, paths, since), likeness)

    def subscribe(
        self, request: Request, sort: str, paths: Sequence[Path], since: int | None, interval_s: int
    ) -> None:
        self._queue(request, lambda it: it.subscribe(sort, paths, since, interval_s))

    def command(self, request: Request, sort: str, path: Path, tlv: bytes, timed_ms: int) -> None:
        self._queue(request, lambda it: it.command(sort, path, tlv, timed_ms))

    def share(self, request: Request, seconds: int) -> None:
        self._queue(request, lambda it: it.share(seconds))

    def remove(self, request: Request) -> None:
        async def remove(operation: Operation) -> None:
            await operation.remove()
            self.forget(request.node)

        self._queue(request, remove)

    def unsubscribe(self, request: Request) -> None:
        if peer := self._peers.get(request.node):
            peer.unsubscribe(request.ticket)

    def follow(
        self, node: str, attributes: Sequence[Element], events: Sequence[Element], interval_s: int
    ) -> None:
        peer = self._peer(node)
        if peer is None:
            return
        wish = (attributes, events, interval_s)
        if wish not in self._interests:
            self._interests[wish] = Interest(*wish)
        if node not in self._followers:
            self._followers[node] = Follower(self._equipment, peer, self._interests[wish])
        self._followers[node].follow(self._interests[wish])

    def follower(self, node: str) -> Follower | None:
        return self._followers.get(node)

    def fabric_id(self) -> int:
        return self._equipment.authority.fabric.fabric_id

    def forget(self, node: str) -> None:
        cause = "The device is no longer on the hub's fabric."
        if follower := self._followers.pop(node, None):
            follower.close()
        self._outbox.abandon(node, cause)
        if peer := self._peers.pop(node, None):
            for ticket in list(peer.subscriptions):
                self._end_subscription(peer, ticket, cause)
            peer.close()
            self._lapsed.pop(peer.address, None)

    def renew_lost(self) -> None:
        for follower in self._followers.values():
            if not follower.is_current:
                follower.renew()

    def save(self) -> dict[str, Any]:
        used = dict.fromkeys(follower.interest for follower in self._followers.values())
        interests = {interest: index for index, interest in enumerate(used)}
        peers = self._peers.values()
        requests = (self._tickets.get(ticket) for peer in peers for ticket in peer.subscriptions)
        return {
            "stack": self._equipment.stack.save(),
            "client": self._equipment.client.save(),
            "sessions": {
                peer.node: [peer.session.id, peer.doubted_at]
                for peer in peers
                if peer.session is not None and not peer.session.dropped
            },
            "subscribers": [[each.node, each.ticket, each.size] for each in requests if each],
            "interests": [interest.save() for interest in interests],
            "followers": {
                node: [interests[follower.interest], follower.save()]
                for node, follower in self._followers.items()
            },
        }

    def restore(self, saved: dict[str, Any]) -> bool:
        """Whether `renew_lost` has work to do: an attempt that was under way is not saved."""
        equipment = self._equipment
        equipment.stack.restore(saved["stack"])
        equipment.client.restore(saved["client"])
        for node, (session_id, doubted_at) in saved["sessions"].items():
            if peer := self._peer(node):
                peer.session, peer.doubted_at = equipment.stack.sessions.get(session_id), doubted_at
        for subscription in equipment.client.subscriptions.values():
            self._peers[_node_of(subscription)].subscriptions[subscription.name] = subscription
        for subscriber in saved["subscribers"]:
            self._tickets.reopen(*subscriber)
        interests = [Interest(*each) for each in saved["interests"]]
        for node, (interest, state) in saved["followers"].items():
            if peer := self._peer(node):
                self._followers[node] = Follower(equipment, peer, interests[interest])
                self._followers[node].restore(state)
        return not all(follower.is_current for follower in self._followers.values())

    def close(self) -> None:
        self._equipment.close()

    def _peer(self, node: str) -> Peer | None:
        if node not in self._peers and (record := self._equipment.records.node(node)):
            self._peers[node] = Peer(self._equipment, node, record)
        return self._peers.get(node)

    def _queue(
        self,
        request: Request,
        work: Callable[[Operation], Coroutine[Any, Any, None]],
        likeness: Hashable = None,
    ) -> None:
        peer = self._peer(request.node)
        if peer is None:
            self._tickets.fail(request, DROPPED, "The device is not on the hub's fabric.")
        else:
            operation = Operation(self._equipment, peer, request)
            self._outbox.add(peer, request, partial(work, operation), likeness)

    def _adopt(self, node: str, session: Session) -> None:
        if peer := self._peer(node):
            peer.session = session

    def _expel(self, node: str) -> None:
        """If this fails the node stays stored, and the firmware finds it there after a boot."""
        self.remove(self._tickets.reopen(node, "", REQUEST_BYTES))

    def _end_subscription(self, peer: Peer, ticket: str, cause: str) -> None:
        peer.unsubscribe(ticket)
        if request := self._tickets.get(ticket):
            self._tickets.fail(request, UNPROVEN, cause)

    def _on_datagram(self, address: str, datagram: bytes) -> None:
        self._equipment.turns.heard(address)
        if self._lapsed and (follower := self._followers.get(self._lapsed.pop(address, ""))):
            follower.on_sign_of_life()
        self._equipment.stack.receive(address, datagram)

    def _on_record(self, record: Record) -> None:
        node = record.instance[-_NODE_DIGITS:].lower()
        peer = self._peers.get(node) if record.service == OPERATIONAL else None
        is_ours = peer and record.instance.upper() == self._equipment.instance_name(node)
        if peer and is_ours and peer.see(record):
            peer.doubt()
            if node in self._followers:
                self._followers[node].on_announcement()
        self._equipment.finder.see(record)

    def _on_reports(self, subscription: Subscription, reports: list[Report]) -> None:
        if subscription.name == FOLLOWING:
            self._followers[_node_of(subscription)].on_reports(reports)
        elif request := self._tickets.get(subscription.name):
            self._tickets.report(request, reports)

    def _on_lapse(self, subscription: Subscription) -> None:
        peer = self._peers[_node_of(subscription)]
        peer.doubt()
        self._end_subscription(peer, subscription.name, "The subscription has lapsed.")
        if subscription.name == FOLLOWING:
            self._lapsed[peer.address] = peer.node
            self._equipment.turns.lapsed(peer.address)
            self._followers[peer.node].on_lapse()


def _node_of(subscription: Subscription) -> str:
    return f"{subscription.session.peer_node:016x}"
