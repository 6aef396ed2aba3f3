"""The hub's end of the CPC link. It keeps its endpoints connected, by a reset if need be."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from hubemu_cpc import (
    Closed,
    Connected,
    CpcError,
    Event,
    LinkDown,
    Listening,
    Message,
    Primary,
    Ready,
)
from hubemu_firmware.board import LOG_INFO, LOG_WARNING

from ..clock import SECOND, Clock
from ..link import FROM_HUB
from ..uart import LONGEST_MESSAGE, CpcPort, Uart

_RETRY_AFTER = 2 * SECOND

Log = Callable[[int, str, str], None]


class EndpointUser(Protocol):
    essential: bool  # The radio is reset to get its endpoint back. Others wait to be offered one.

    def connected(self) -> None: ...
    def disconnected(self) -> None: ...
    def receive(self, data: bytes) -> None: ...


class Radio:
    is_real = False
    new_channel: int | None = None  # Its owner's choice, for a Zigbee network that is yet to be.

    def __init__(self, clock: Clock, uart: Uart, log: Log, primary: Primary) -> None:
        self.users: dict[int, EndpointUser] = {}
        self._clock = clock
        self._log = log
        self._port = CpcPort(primary, uart, clock, FROM_HUB, self._on_event)
        self._timers = clock.timers("radio link", lambda name, _: self.restart())
        self._retrying = False
        self.send = self._port.send

    @property
    def max_message(self) -> int:
        return self._port.end.max_message

    def restart(self) -> None:
        self._port.end.start(self._clock.now)
        self._port.flush()

    def fail(self, reason: str) -> None:
        """Give up on the radio's present state, and start over."""
        self._log(LOG_WARNING, "radio", f"Link down: {reason}")
        for user in self.users.values():
            user.disconnected()
        # One attempt is part of the work in flight. Further ones may go on for ever.
        self._port.background = self._retrying
        self._timers.set("restart", _RETRY_AFTER if self._retrying else 0, self._retrying)
        self._retrying = True

    def do_without(self, endpoint: int, reason: str) -> None:
        """An endpoint's user cannot work with this image."""
        self._log(LOG_WARNING, "radio", f"Endpoint {endpoint} is not used: {reason}")

    def confirm(self) -> None:
        """A user found the radio in working order."""
        self._retrying = False

    def close(self) -> None:
        self._timers.clear()
        self._port.close()

    def save(self) -> dict[str, Any]:
        return self._port.end.save()

    def restore(self, saved: dict[str, Any]) -> None:
        self._port.end.restore(saved)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Message):
            self.users[event.endpoint].receive(event.data)
        elif isinstance(event, Ready) and self._port.end.is_ready:
            self._log(LOG_INFO, "radio", f"Link up, CPC protocol {event.info.protocol}")
            self._connect_users()
        elif isinstance(event, Connected):
            self.users[event.endpoint].connected()
        elif isinstance(event, Closed):
            if self.users[event.endpoint].essential:
                self.fail(f"endpoint {event.endpoint}: {event.reason}")
            else:
                self.users[event.endpoint].disconnected()
        elif isinstance(event, Listening):
            user = self.users.get(event.endpoint)
            if user is not None and not user.essential:
                with suppress(CpcError):
                    self._port.end.connect(event.endpoint, self._clock.now)
        elif isinstance(event, LinkDown):
            self.fail(event.reason)

    def _connect_users(self) -> None:
        self._port.background = False
        for endpoint in self.users:
            self._port.end.connect(endpoint, self._clock.now)


def radio_on(clock: Clock, uart: Uart, log: Log) -> Radio:
    if uart.outside is not None:
        return uart.outside.radio(clock, uart, log)
    return Radio(clock, uart, log, Primary(rx_capability=LONGEST_MESSAGE))
