"""One job of the firmware's, watched on the hub's clock until it ends."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..clock import MS, Timers
from ..errors import HubError
from ..matter.controller.tickets import Request
from ..world import World
from .roster import Plain

if TYPE_CHECKING:
    from hubemu_firmware.board import Firmware

_LOOK_EVERY = 10 * MS


class Errand:
    """`request` is what the firmware asked of the controller, if it got that far.

    `on_news` is called inside the gate at each change of stage, and at the end.
    """

    def __init__(
        self,
        world: World,
        timers: Timers,
        start: Callable[["Firmware"], int],
        on_news: Callable[[], None],
    ) -> None:
        world.esp32.require_power()
        self.world = world
        self.result: Plain | None = None
        self.was_cut_short = False
        self._firmware, self._host = world.esp32.firmware, world.esp32.board.matter
        self._on_news = on_news
        requests: list[Request] = []
        self._host.on_request = requests.append
        try:
            self._job = start(self._firmware)
        finally:
            self._host.on_request = None
        self.request = requests[0] if requests else None
        self._seen = (self.stage, self.sent, False)
        self._timers = timers
        self._timers.post("Matter job", _LOOK_EVERY, self._look_again)

    @property
    def stage(self) -> str | None:
        return None if self.request is None else self.request.stage

    @property
    def sent(self) -> bool:
        return self.request is not None and self.request.sent

    @property
    def outcome(self) -> str | None:
        return None if self.request is None else self.request.outcome

    def call_off(self) -> None:
        if self.result is None and self.request is not None:
            self._host.call_off(self.request)

    def look(self, world: World) -> None:
        """`world` is the hub's now, which a restore replaces."""
        if self.result is not None:
            return
        try:
            if world.esp32.firmware is not self._firmware or world.esp32.running is None:
                raise HubError("The hub restarted meanwhile.")
            self.result = self._firmware.matter_job(self._job)
        except HubError as error:
            self.result, self.was_cut_short = {"error": str(error)}, True
        now = (self.stage, self.sent, self.outcome is not None)
        if self.result is not None or now != self._seen:
            self._seen = now
            self._on_news()

    def _look_again(self) -> None:
        self.look(self.world)
        if self.result is None:
            self._timers.post("Matter job", _LOOK_EVERY, self._look_again)
