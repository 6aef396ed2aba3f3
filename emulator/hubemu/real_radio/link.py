"""The hub's end of the CPC link to a board, whose image may offer any endpoints or none."""

from collections.abc import Callable
from contextlib import suppress

from hubemu_cpc import Closed, CpcError, Event, LinkDown, Listening, Offered, Primary
from hubemu_firmware.board import LOG_WARNING

from ..clock import MS, Clock
from ..esp32.radio import Log, Radio
from ..uart import Uart

# An application opens its endpoints some time after the start-up, and protocol 4 does not say when.
_BETWEEN_LOOKS = 500 * MS
_LOOKS = 5

OnDown = Callable[[str, str | None], None]


class RealRadio(Radio):
    """`on_down` gets a reason and the library's `Cause`, if it has one."""

    is_real = True

    def __init__(
        self,
        clock: Clock,
        uart: Uart,
        log: Log,
        primary: Primary,
        on_up: Callable[[], None],
        on_down: OnDown,
    ) -> None:
        super().__init__(clock, uart, log, primary)
        self.primary = primary
        self.offered: set[int] = set()
        self.unusable: dict[int, str] = {}
        self.is_up = False  # And it has all the endpoints in use that it can have.
        self._looks = 0
        self._on_up = on_up
        self._on_down = on_down
        self._cause: str | None = None
        self._look_timer = clock.timers("radio endpoints", lambda name, _: self._look())
        self._port.background = True  # Its keep-alive never ends.

    def restart(self) -> None:
        self._timers.clear()
        self._forget_image()
        super().restart()

    def fail(self, reason: str) -> None:
        cause, self._cause = self._cause, None
        self._forget_image()
        super().fail(reason)
        self._port.background = True
        self._on_down(reason, cause)

    def lose_port(self, reason: str) -> None:
        """Nothing is tried until the port is back."""
        self.primary.stop()
        self._port.flush()
        self._cause = "port_lost"
        self.fail(reason)
        self._timers.clear()

    def confirm(self) -> None:
        super().confirm()
        self._look_timer.clear()
        self.is_up = True
        self._on_up()

    def do_without(self, endpoint: int, reason: str) -> None:
        super().do_without(endpoint, reason)
        self.unusable[endpoint] = reason
        self.confirm()

    def close(self) -> None:
        self._look_timer.clear()
        super().close()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Offered):
            self._use(event.endpoints)
            self._look_again()
        elif isinstance(event, Listening):
            self._use((event.endpoint,))
        elif isinstance(event, Closed) and not self.users[event.endpoint].essential:
            self._log(LOG_WARNING, "radio", f"Endpoint {event.endpoint}: {event.reason}")
            super()._on_event(event)
        else:
            self._cause = event.cause if isinstance(event, LinkDown) else None
            super()._on_event(event)

    def _connect_users(self) -> None:
        self._look()

    def _look(self) -> None:
        self._looks += 1
        with suppress(CpcError):  # The link is down, as an event will tell.
            self.primary.list_endpoints(self._clock.now)
        self._port.flush()

    def _look_again(self) -> None:
        if all(each in self.offered for each, user in self.users.items() if user.essential):
            return
        if self._looks < _LOOKS:
            self._look_timer.set("look", _BETWEEN_LOOKS)
        else:
            self.confirm()

    def _use(self, endpoints: tuple[int, ...]) -> None:
        self.offered.update(endpoints)
        for endpoint in self.users.keys() & endpoints:
            with suppress(CpcError):
                self.primary.connect(endpoint, self._clock.now)

    def _forget_image(self) -> None:
        self._look_timer.clear()
        self.offered, self.unusable, self.is_up, self._looks = set(), {}, False, 0
