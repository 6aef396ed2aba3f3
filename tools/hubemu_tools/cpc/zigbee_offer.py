"""The Zigbee endpoint, whose clients begin by resetting the radio. CPC can only reset all of it.

A stack that was given settings refuses the next client's, so that takes a reboot, and the other
clients are told. A stack that was only asked questions takes none.
"""

from asyncio import TimerHandle
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from hubemu.framing import ash
from hubemu.zigbee import ezsp

from .ash_ncp import AshNcp
from .client_ports import ClientPort
from .offers import Offer
from .translators import AshTranslator

if TYPE_CHECKING:
    from .bridge import Bridge

ResetPolicy = Literal["auto", "radio", "endpoint"]

MOST_QUEUED = 64

_QUESTIONS = frozenset(
    frame_id
    for version in ezsp.VERSIONS[:2]
    for frame_id, name in ezsp.codec(version).names.items()
    if name.startswith(("get", "lookup", "export", "version", "nop", "echo", "networkState"))
) | {0x47}  # customFrame, with which hosts ask what an image has beyond EZSP


class ZigbeeOffer(Offer):
    def __init__(
        self, bridge: "Bridge", policy: ResetPolicy, open_port: Callable[[Offer], ClientPort]
    ) -> None:
        self._policy = policy
        self._was_used = self._was_set_up = False
        self._timer: TimerHandle | None = None
        super().__init__(bridge, ezsp.CPC_ENDPOINT, AshTranslator, open_port)

    @property
    def _ncp(self) -> AshNcp:
        assert isinstance(self._translator, AshTranslator)
        return self._translator.ncp

    def radio_booted(self) -> None:
        self._was_used = self._was_set_up = False
        super().radio_booted()

    def _move(self) -> None:
        if self._ncp.wants_reset and self.is_connected:
            self._reset()
        super()._move()
        deadline = self._ncp.deadline
        if deadline is not None and (self._timer is None or deadline < self._timer.when()):
            if self._timer is not None:
                self._timer.cancel()
            self._timer = self._loop.call_at(deadline, self._expire)

    def _expire(self) -> None:
        self._timer = None
        was_connected = self._ncp.is_connected
        self._ncp.handle_timer(self._loop.time())
        if was_connected and self._ncp.error == ash.ERROR_ACK_TIMEOUTS:
            self._bridge.watcher.warn(f"{self.name}: the client stopped acknowledging.")
        self._move()

    def _reset(self) -> None:
        self._drop_backlog()
        others = [each.name for each in self._bridge.offers_in_use() if each is not self]
        news = self._bridge.watcher.news
        if not self._was_used:
            self._ncp.accept_reset()
        elif self._policy == "endpoint" or (
            self._policy == "auto" and others and not self._was_set_up
        ):
            running = " Its stack runs on, and may refuse new settings." * self._was_set_up
            news(f"{self.name}: the client asked for a reset. Only its endpoint reopens.{running}")
            self._was_used = False
            self._bridge.primary.terminate(self.endpoint, self._bridge.now())
            self.disconnected(is_awaited=True)
            self.connect()
        else:
            also = f" That resets {' and '.join(others)} too." if others else ""
            news(f"{self.name}: the client asked for a reset. The radio reboots.{also}")
            self._bridge.reboot()

    def _passed_to_radio(self, message: bytes) -> None:
        super()._passed_to_radio(message)
        self._was_used = True
        if not self._was_set_up and not ezsp.is_first(message):
            self._was_set_up = int.from_bytes(message[3:5], "little") not in _QUESTIONS

    def _is_client_behind(self) -> bool:
        return self._ncp.queued > MOST_QUEUED or super()._is_client_behind()
