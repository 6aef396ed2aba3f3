"""What the parts of a `Hub` share: its world, the way into it, and its time."""

import threading
import time
from collections.abc import Callable
from random import Random

from .clock import SECOND
from .errors import HubError
from .esp32.resets import Reason
from .gate import Gate
from .journal import Journal
from .lan_port import LanPort
from .loop import LoopThread
from .world import SETTLE_PATIENCE, World

_MAX_SECONDS = 10**10
LONGEST_STEP = 600 * SECOND
_POLL_SECONDS = 0.002


class Core:
    """On a real network, time cannot be moved, and waiting is real."""

    def __init__(
        self, world: World, loop: LoopThread, lan: LanPort, random: Random, on_real_network: bool
    ) -> None:
        self.world = world
        self.loop = loop
        self.lan = lan
        self.random = random
        self.on_real_network = on_real_network
        self.time_origin = world.clock.now
        self.gate = Gate(world.clock, loop, running=False)
        self._changing = threading.RLock()

    def entered(self) -> Gate:
        """The gate, once all that LAN clients have sent has been handled."""
        if not self.gate.is_held:
            self.lan.drain()
        return self.gate

    def changing(self) -> "threading.RLock":
        """To hold for the whole of a snapshot, a restore or an edit, outside the gate."""
        self.refuse_if_inside()
        return self._changing

    def refuse_if_inside(self) -> None:
        if self.gate.is_held:
            raise HubError(
                "A handler or hook runs inside the hub, so it cannot move time, wait, or restart,"
                " save, change or close the hub. Do that once it has returned."
            )

    def seconds(self, time: int) -> float:
        """A time on the clock, as `Hub.now` gives it."""
        return (time - self.time_origin) / SECOND

    def run_clock(self, running: bool) -> None:
        if not running:
            refuse_if_real(self.on_real_network, "be frozen")
        with self.entered():
            self.gate.running = running

    def advance(self, seconds: float) -> None:
        refuse_if_real(self.on_real_network, "be moved")
        self.refuse_if_inside()
        remaining = microseconds(seconds)
        while True:
            step = min(remaining, LONGEST_STEP)
            with self.entered():
                clock = self.world.clock
                clock.run_until(clock.now + step)
            remaining -= step
            if not remaining:
                return
            # The loop may be waiting at our gate for a client, with every other hub behind it.
            self.loop.call(lambda: None)

    def jump(self, seconds: float) -> None:
        refuse_if_real(self.on_real_network, "be moved")
        self.refuse_if_inside()
        duration = microseconds(seconds)
        with self.entered():
            clock = self.world.clock
            clock.jump_to(clock.now + duration, SETTLE_PATIENCE)

    def settle(self) -> None:
        self.refuse_if_inside()
        if not self.on_real_network:
            with self.entered():
                self.world.clock.settle(SETTLE_PATIENCE)
        elif not self.wait_until(lambda: self.world.clock.is_settled, SETTLE_PATIENCE):
            with self.gate:
                self.world.clock.check_settled(SETTLE_PATIENCE)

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

    def replace_world(self, world: World) -> None:
        """Clients are dropped as at a reboot. `Hub.now` and the trace go on."""

        def on_loop() -> None:
            self.lan.server.disconnect_all()
            with self.gate:
                old, new = self.world.clock, world.clock
                old.journal.restart(old.now, new.now)
                old.journal.remember(self.world.home.devices)
                new.journal, old.journal = old.journal, Journal()
                self.time_origin += new.now - old.now
                world.take_links_from(self.world)
                world.esp32.follow(self.world.esp32)
                self.world.close()
                self.world = world
                self.gate.follow(new)
                self.lan.attach(world.esp32)

        self.loop.call(on_loop)

    def reset(self, reason: Reason) -> None:
        def on_loop() -> None:
            self.lan.server.disconnect_all()
            with self.gate:
                self.world.esp32.reset(reason)

        self.refuse_if_inside()
        with self.entered():
            pass  # Raises if the hub is closed.
        self.loop.call(on_loop)

    def stop(self) -> None:
        def on_loop() -> None:
            try:
                self.lan.server.close()
            finally:
                self.gate.close()
                self.world.close()

        self.loop.call(on_loop)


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
