"""A body's Bluetooth radio. It broadcasts BTHome, and never listens."""

from typing import Any

from ..clock import MS, SECOND, Clock
from ..home.bodies import Body
from ..link import Link
from . import bthome
from .air import BleAir

_ADVERTISE_EVERY = 240 * SECOND  # One lost advert does not make it stale.
_BURST = 3
_BETWEEN_COPIES = 30 * MS


class Sensor:
    """`serial` is the EUI-64 by which the house knows it, and gives its static random address."""

    def __init__(self, clock: Clock, air: BleAir, body: Body, link: Link, serial: str) -> None:
        self.link = link
        self.serial = serial
        self.address = "c2" + serial[-10:]
        self.memory: dict[str, Any] = {"next_id": 0, "told": b""}
        self._air = air
        self._body = body
        self._timers = clock.timers(f"ble {serial}", self._on_timer)
        self._data = b""
        self._copies_left = 0
        # After the present step, so that changes travel together.
        body.on_change = lambda: self._timers.set("changes", 0)
        body.on_occurrence = lambda: self._advertise(_BURST, body.state["button"]["gesture"])

    def restart(self) -> None:
        self.memory["next_id"] = 0
        self._timers.set("periodic", _ADVERTISE_EVERY, background=True)
        self.rejoin()

    def rejoin(self) -> None:
        self._advertise(_BURST)

    def report_again(self, background: bool = False) -> None:
        """A burst that is under way does as well, and must not be cut short."""
        if not self._copies_left:
            self._advertise(1, background=background)

    def close(self) -> None:
        self._body.on_change = self._body.on_occurrence = lambda: None
        self._timers.clear()

    def _on_timer(self, name: str, payload: None) -> None:
        if name == "copy":
            self._send_copy()
        elif name == "periodic":
            self._timers.set("periodic", _ADVERTISE_EVERY, background=True)
            self.report_again(background=True)
        elif bthome.objects_of(self._body) != self.memory["told"]:
            self._advertise(_BURST)

    def _advertise(self, copies: int, gesture: str | None = None, background: bool = False) -> None:
        """A new packet takes the place of the last, so an old value never follows a newer one."""
        memory = self.memory
        objects = memory["told"] = bthome.objects_of(self._body)
        if gesture is not None:
            objects = bthome.objects_of(self._body, gesture)
        self._data, self._copies_left = bthome.advert(memory["next_id"], objects), copies
        memory["next_id"] = (memory["next_id"] + 1) % 256
        self._send_copy(background)

    def _send_copy(self, background: bool = False) -> None:
        self._air.broadcast(self, self._data, background)
        self._copies_left -= 1
        if self._copies_left:
            self._timers.set("copy", _BETWEEN_COPIES)
