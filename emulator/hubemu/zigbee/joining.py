"""Who is on the hub's network: the open door, joins and interviews, new addresses, and leaving."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from hubemu_firmware.board import LOG_INFO, LOG_WARNING

from ..clock import SECOND
from . import ezsp, zdo
from .ezsp import Fields
from .interview import Questions, questions
from .outbox import Request
from .wire import COORDINATOR, Malformed, address_of, eui64, unpack

if TYPE_CHECKING:
    from .host import ZigbeeHost

JOINED, HEARD, LEFT = "joined", "heard", "left"
DESCRIBED, SILENT, PAIRED = "described", "silent", "paired"

_LOGGED = {HEARD: "is on the network", LEFT: "left the network"}
_ROUTERS, _ALWAYS_LISTENING = 0xFFFC, 0xFFFD
_DENIED = 2
_NEWS_KEPT = 4096
_MESSAGES_HELD = 8
_STRANGERS_AT_ONCE = 64
_TRIES_AT_A_READ = 3
_BETWEEN_SEARCHES = 60 * SECOND


class Joining:
    """Each entry of `news` has a `time` of its own, an `address` and a `step`.

    On a real radio, whatever is on the network counts. The model's network has only what the
    firmware let in.
    """

    def __init__(self, host: "ZigbeeHost") -> None:
        self.news: deque[dict[str, Any]] = deque(maxlen=_NEWS_KEPT)
        self.interviews: dict[str, Questions] = {}
        self.gone: set[str] = set()  # The paired devices that have left, and not come back.
        self.closes_at = 0
        self._host = host
        self._probe: dict[int, list[int]] = {}
        self._held: dict[int, list[Callable[[], None]]] = {}
        self._searched_at: dict[str, int] = {}

    def permit(self, seconds: int, probe: dict[int, list[int]]) -> None:
        host, radio = self._host, self._host.ezsp
        self._probe = probe
        if not radio.up or not (seconds or self.closes_at):
            return
        self.closes_at = host.clock.now + seconds * SECOND if seconds else 0
        if seconds:
            key = {"eui64": ezsp.ANY_DEVICE, "key": ezsp.WELL_KNOWN_LINK_KEY, "flags": 0}
            radio.call("importTransientKey", key)
        radio.call("permitJoining", {"seconds": seconds})
        if not seconds:
            radio.call("clearTransientLinkKeys", {})
        if host.is_real:
            # A device may be out of the radio's range, and join through a lamp.
            radio.broadcast(_ROUTERS, zdo.PERMIT_JOINING, bytes((seconds, 1)))

    def trust_center_news(self, fields: Fields) -> None:
        address = address_of(fields["eui64"])
        if fields["update"] == ezsp.DEVICE_LEFT:
            # It may be back in a moment, and only the owner drops a device.
            self.abandon(address)
            if self._host.addresses.is_stored(address):
                self.gone.add(address)
            else:
                self._host.addresses.forget(address)
            self._note(address, LEFT)
        elif fields["decision"] != _DENIED:
            self._place(address, fields["node"], fields["update"] == ezsp.UNSECURED_JOIN)

    def zdo_news(self, sender: int, cluster: int, message: bytes) -> None:
        """Announcements and address responses tell who has which short address."""
        if cluster == zdo.DEVICE_ANNOUNCE:
            node, eui, _ = unpack(zdo.ANNOUNCEMENT, message, 1)
        elif cluster ^ zdo.RESPONSE in (zdo.NWK_ADDRESS, zdo.IEEE_ADDRESS) and len(message) >= 12:
            if message[1] != zdo.SUCCESS:
                return
            eui, (node,) = message[2:10], unpack(zdo.NODE, message, 10)
        else:
            return
        address = address_of(eui)
        is_welcome = self._host.is_real or address in self._host.addresses.nodes
        if node == sender and eui != ezsp.ANY_DEVICE and is_welcome:
            self._place(address, node, False)

    def identify(self, node: int, hear_again: Callable[[], None]) -> None:
        """Ask a stranger who it is, and keep its message meanwhile."""

        def on_end(answer: bytes | None) -> None:
            for each in self._held.pop(node):
                if node in self._host.addresses.by_node:
                    each()

        if node in self._held:
            self._held[node] = [*self._held[node][1 - _MESSAGES_HELD :], hear_again]
        elif node != COORDINATOR and len(self._held) < _STRANGERS_AT_ONCE:
            request = Request(0, zdo.IEEE_ADDRESS, b"", zdo.NODE.pack(node) + bytes(2), on_end)
            if self._host.outbox.add("", node, request):
                self._held[node] = [hear_again]

    def search(self, address: str) -> None:
        """For a device that is not where it was: it may have moved while the hub was off."""
        now = self._host.clock.now
        if now >= self._searched_at.get(address, -_BETWEEN_SEARCHES) + _BETWEEN_SEARCHES:
            self._searched_at[address] = now
            self._host.ezsp.broadcast(_ALWAYS_LISTENING, zdo.NWK_ADDRESS, eui64(address) + bytes(2))

    def ask_to_leave(self, address: str, on_end: Callable[[bool], None]) -> None:
        """`on_end` learns whether it agreed. Many leave without a word, and are then `gone`."""

        def hear(answer: bytes | None) -> None:
            on_end(answer is not None and answer[1:2] == bytes((zdo.SUCCESS,)))

        request = Request(0, zdo.LEAVE, b"", zdo.LEAVE_REQUEST.pack(eui64(address), 0), hear)
        if not self._host.add(address, request):
            on_end(False)

    def abandon(self, address: str) -> None:
        self.interviews.pop(address, None)
        self._host.retries.cancel(address)

    def _place(self, address: str, node: int, is_joining: bool) -> None:
        host = self._host
        addresses, outbox = host.addresses, host.outbox
        self.gone.discard(address)
        was_at = addresses.nodes.get(address)
        if was_at == node and not is_joining:
            return
        if addresses.by_node.get(node, address) != address:
            self.abandon(addresses.by_node[node])
            outbox.drop(node)
        # Until its interview has ended, a device on a real network is a stranger at each boot.
        is_stranger = host.is_real and not addresses.is_stored(address)
        if not addresses.learn(address, node, lasting=not is_stranger):
            return
        if was_at not in (None, node):
            outbox.move(was_at, node)
        if is_joining or is_stranger or address in self.interviews:
            self._note(address, JOINED if is_joining else HEARD)
            self.abandon(address)
            self._interview(address)

    def _interview(self, address: str, failures: int = 0) -> None:
        asking = self.interviews[address] = questions(
            self._host.addresses.nodes[address], self._probe
        )
        self._ask(address, asking, next(asking), failures)

    def _ask(self, address: str, asking: Questions, request: Request, failures: int) -> None:
        """A question that got no answer is asked again, since starting over tires a battery."""

        def fail(why: str, step: Callable[[int], None]) -> None:
            self._host.log(LOG_WARNING, "zigbee", f"Interview of {address}: {why}")
            if not failures:
                self._note(address, SILENT)
            self._host.retries.later(address, failures, partial(step, failures + 1))

        def hear(answer: bytes | None) -> None:
            if self.interviews.get(address) is not asking:
                return
            # Some real devices take a read of a cluster that they list, and never answer it.
            is_mute = request.endpoint and request.deliveries >= _TRIES_AT_A_READ
            if answer is None and not (is_mute and self._host.is_real):
                fail("no answer", partial(self._ask, address, asking, request))
                return
            try:
                following = asking.send(answer or b"")
            except StopIteration as done:
                self._finish(address, *done.value)
            except Malformed as error:
                fail(str(error), partial(self._interview, address))
            else:
                if request.cluster == zdo.ACTIVE_ENDPOINTS and not request.endpoint:
                    self._note(address, DESCRIBED)
                self._ask(address, asking, following, 0 if request.endpoint else failures)

        request.on_end = hear
        if not self._host.add(address, request):
            fail("no memory", partial(self._ask, address, asking, request))

    def _finish(self, address: str, sleepy: bool, endpoints: list[dict[str, Any]]) -> None:
        host = self._host
        del self.interviews[address]
        if not host.is_real:
            result = host.firmware().zigbee_joined(address, sleepy, endpoints)
        elif result := host.firmware().zigbee_found(address, sleepy, endpoints):
            host.addresses.learn(address, host.addresses.nodes[address], lasting=True)
        if isinstance(result, dict):
            self._note(address, PAIRED, result)

    def _note(self, address: str, step: str, more: dict[str, Any] | None = None) -> None:
        time = max(self._host.clock.now, self.news[-1]["time"] + 1 if self.news else 0)
        self.news.append((more or {}) | {"time": time, "address": address, "step": step})
        if step in _LOGGED:
            self._host.log(LOG_INFO, "zigbee", f"Device {address} {_LOGGED[step]}")
