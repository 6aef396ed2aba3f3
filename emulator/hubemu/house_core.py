"""The way into a world, and waiting on its time: what a hub and a served radio both have."""

import threading
import time
from collections.abc import Callable
from random import Random
from typing import Any, Protocol

from .clock import SECOND, Clock
from .errors import HubError
from .gate import Gate
from .house import House
from .loop import LoopThread
from .mg24.chip import Mg24
from .uart import Uart

_MAX_SECONDS = 10**10
LONGEST_STEP = 600 * SECOND
_POLL_SECONDS = 0.002


class HouseWorld(Protocol):
    """All that devices, and the faults of the radio and of devices, need."""

    clock: Clock
    uart: Uart
    house: House
    mg24: Mg24

    def listed_endpoints(self, device_id: str) -> list[dict[str, Any]]:
        """The IDs and names that a hub gave the endpoints of this device."""


class HouseCore:
    """On a real network, time cannot be moved, and waiting is real. Errors call it by `noun`."""

    def __init__(
        self, world: HouseWorld, loop: LoopThread, random: Random, on_real_network: bool, noun: str
    ) -> None:
        self.world = world
        self.loop = loop
        self.random = random
        self.on_real_network = on_real_network
        self.noun = noun
        self.time_origin = world.clock.now
        self.gate = Gate(world.clock, loop, running=False, noun=noun)
        self._changing = threading.RLock()

    def entered(self) -> Gate:
        return self.gate

    def changing(self) -> "threading.RLock":
        """To hold for the whole of a snapshot, a restore or an edit, outside the gate."""
        self.refuse_if_inside()
        return self._changing

    def refuse_if_inside(self) -> None:
        if self.gate.is_held:
            raise HubError(
                f"A handler or hook runs inside the {self.noun}, so it cannot move time, wait, or"
                f" restart, save, change or close the {self.noun}. Do that once it has returned."
            )

    def seconds(self, time: int) -> float:
        """A time on the clock, as `Hub.now` gives it."""
        return (time - self.time_origin) / SECOND

    def run_clock(self, running: bool) -> None:
        if not running:
            refuse_if_real(self.on_real_network, "be frozen")
        with self.entered():
            self.gate.running = running

    def wait_until(
        self,
        is_done: Callable[[], bool],
        patience: int,
        longest_step: Callable[[], int] = lambda: LONGEST_STEP,
    ) -> bool:
        """Whether `is_done`, which is asked inside the gate after each timer, came true in time.

        Work in flight is hurried. With none, a running clock waits for clients in real time.
        """
        self.refuse_if_inside()
        with self.entered():
            # Since the hand-over, as a restore may change the clock meanwhile.
            wait_ends = self.world.clock.now - self.time_origin + patience
        while True:
            with self.entered():
                clock, limit = self.world.clock, self.time_origin + wait_ends
                pause_at = clock.now + LONGEST_STEP
                while not is_done():
                    if clock.now >= limit:
                        return False
                    is_idle = self.gate.running and clock.is_settled
                    if self.on_real_network or is_idle or clock.now > pause_at:
                        break
                    deadline = clock.next_deadline()
                    until = min(limit, clock.now + longest_step())
                    clock.run_until(until if deadline is None else min(deadline, until))
                else:
                    return True
            time.sleep(_POLL_SECONDS)


def refuse_if_real(on_real_network: bool, what: str) -> None:
    if on_real_network:
        raise HubError(
            f"Time cannot {what} on a hub with a Matter interface or a real radio: its peers live"
            " in real time."
        )


def microseconds(seconds: float) -> int:
    if not isinstance(seconds, int | float) or not 0 <= seconds <= _MAX_SECONDS:
        raise HubError(f"Time moves forward by 0 to {_MAX_SECONDS} seconds, not {seconds!r}")
    return round(seconds * SECOND)
