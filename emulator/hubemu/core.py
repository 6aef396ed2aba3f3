"""What the parts of a `Hub` share: its world and LAN port, and the means to move its time."""

from random import Random

from .esp32.resets import Reason
from .gate import Gate
from .house_core import LONGEST_STEP as LONGEST_STEP
from .house_core import HouseCore, refuse_if_real
from .house_core import microseconds as microseconds
from .journal import Journal
from .lan_port import LanPort
from .loop import LoopThread
from .world import SETTLE_PATIENCE, World


class Core(HouseCore):
    world: World

    def __init__(
        self, world: World, loop: LoopThread, lan: LanPort, random: Random, on_real_network: bool
    ) -> None:
        super().__init__(world, loop, random, on_real_network, "hub")
        self.lan = lan

    def entered(self) -> Gate:
        """The gate, once all that LAN clients have sent has been handled."""
        if not self.gate.is_held:
            self.lan.drain()
        return self.gate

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
