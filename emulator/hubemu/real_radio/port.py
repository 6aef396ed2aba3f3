"""`hub.radio`: the serial port of a real board, which outlasts the hub's reboots."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, Self

from hubemu_cpc import Cause
from hubemu_cpc.aio import CpcPortError, SerialLine

from .. import radio_trouble
from ..clock import SECOND, Clock
from ..core import Core
from ..errors import HubError
from ..esp32.radio import Log
from ..link import TO_HUB
from ..loop import LoopThread
from ..spelling import shown
from ..uart import Uart
from ..zigbee.ezsp import CHANNELS
from .link import RealRadio
from .notices import notices, zigbee_lack
from .search import find_cpc, primaries_for

_START_PATIENCE = 45 * SECOND
_SETTLING_TIME = 2 * SECOND
_TRIES_AT_START = 3
_LASTING_CAUSES = (
    Cause.PROTOCOL_MISMATCH,
    Cause.NOT_BOUND,
    Cause.NO_KEY,
    Cause.WRONG_KEY,
    Cause.PORT_LOST,
)


class RadioPort:
    """`notices` say what the hub found at its start. `trouble` is why the link is down, or None.

    Each of `on_news` gets a line when the link is lost or back. It runs inside the hub.
    """

    def __init__(
        self,
        port: object,
        baud: int | None,
        rtscts: bool | None,
        channel: int | None,
        loop: LoopThread,
    ) -> None:
        port = os.fspath(port) if isinstance(port, os.PathLike) else port
        if not isinstance(port, str) or not port:
            raise HubError(f"radio is a serial port or socket://HOST:PORT, not {shown(port)}.")
        if baud is not None and (type(baud) is not int or baud <= 0):
            raise HubError(f"radio_baud is a whole number of bits a second, not {shown(baud)}.")
        if channel is not None and (type(channel) is not int or channel not in CHANNELS):
            raise HubError(f"radio_channel is from 11 to 26, not {shown(channel)}.")
        found = find_cpc(port, baud, rtscts)
        self.port = port
        self._channel = channel
        self._warnings = found.warnings
        self.notices: list[str] = []
        self.trouble: str | None = None
        self.on_news: list[Callable[[str], None]] = []
        self._new_primary = primaries_for(port, found)
        self._loop = loop
        self._core: Core | None = None
        self._radio: RealRadio | None = None
        self._tries_left = _TRIES_AT_START
        self._line = SerialLine(
            port,
            self._receive,
            baudrate=found.baud,
            rtscts=found.rtscts,
            on_lost=lambda reason: self._tell_radio(lambda radio: radio.lose_port(reason)),
            on_reopened=lambda: self._tell_radio(RealRadio.restart),
        )

    def __repr__(self) -> str:
        return f"<RadioPort {self.port}>"

    def __enter__(self) -> Self:
        try:
            self._wait_for(self._line.open())
        except CpcPortError as error:
            raise HubError(radio_trouble.cannot_open(self.port, error)) from None
        return self

    def __exit__(self, *exception: object) -> None:
        self._wait_for(self._line.close())

    def radio(self, clock: Clock, uart: Uart, log: Log) -> RealRadio:
        """For one boot of the hub."""
        primary = self._new_primary()
        self._radio = RealRadio(clock, uart, log, primary, self._came_up, self._went_down)
        self._radio.new_channel = self._channel
        return self._radio

    def write(self, data: bytes) -> None:
        if self._core is not None:
            self._loop.post(partial(self._line.write, data))

    def zigbee_lack(self) -> str | None:
        """Why the image gives the hub no Zigbee, if that is so."""
        return zigbee_lack(self._radio) if self._radio and self._radio.is_up else None

    def start(self, core: Core) -> None:
        """Wait until the board is in use. A hub with no firmware must start without it."""

        def is_decided() -> bool:
            radio, esp32 = self._radio, core.world.esp32
            if radio is not None and radio.is_up and not self.notices:
                self.notices = [*notices(self.port, radio, core.world), *self._warnings]
            return bool(self.notices) or self._tries_left <= 0 or not esp32.running

        self._core = core
        self._tell_radio(RealRadio.restart)
        if not core.wait_until(is_decided, _START_PATIENCE) or self._tries_left <= 0:
            raise HubError(self.trouble or radio_trouble.silent(self.port))
        # For the emulated devices. A real one that sleeps may not answer for an hour.
        core.wait_until(lambda: core.world.clock.is_settled, _SETTLING_TIME)

    def _receive(self, data: bytes) -> None:
        if (core := self._core) is not None and not core.gate.is_closed:
            with core.gate:
                core.world.uart.arrive(TO_HUB, data)

    def _tell_radio(self, action: Callable[[RealRadio], None]) -> None:
        if (core := self._core) is not None and not core.gate.is_closed:
            with core.gate:
                if self._radio is not None and core.world.esp32.running:
                    action(self._radio)

    def _came_up(self) -> None:
        if self.trouble is not None:
            self.trouble = None
            self._tell(f"The radio on {self.port} is back.")

    def _went_down(self, reason: str, cause: str | None) -> None:
        if not self.notices:
            self._tries_left -= _TRIES_AT_START if cause in _LASTING_CAUSES else 1
        if not self._line.is_open:
            cause = Cause.PORT_LOST
        trouble = radio_trouble.link_down(self.port, reason, cause)
        if trouble != self.trouble:
            self.trouble = trouble
            self._tell(trouble)

    def _tell(self, line: str) -> None:
        for listener in self.on_news:
            listener(line)

    def _wait_for(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop.loop).result()
