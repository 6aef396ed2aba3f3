"""A hub on the served radio, over a real pty, that tests can use as they use one on the model."""

import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from hubemu import Hub
from hubemu.binding_keys import save_key
from hubemu.clock import SECOND
from hubemu.served_radio import ServedRadio
from hubemu.zigbee.wire import address_of

BINDING_KEY = bytes(range(16))
PATIENCE = 60


def home_of(*kinds):
    return {"devices": [{"name": kind, "kind": kind} for kind in kinds]}


def until(is_so):
    give_up_at = time.monotonic() + PATIENCE
    while not (result := is_so()):
        assert time.monotonic() < give_up_at, "It did not happen in time."
        time.sleep(0.0005)
    return result


def listed(hub):
    page = hub.call("alyt.enumerate")
    devices = page["devices"]
    while "nextOffset" in page:
        page = hub.call("alyt.enumerate", offset=page["nextOffset"], version=page["version"])
        devices += page["devices"]
    return {each["name"]: each for each in devices}


def handle(summary):
    return SimpleNamespace(id=summary["deviceId"], name=summary["name"])


class Paired:
    """A device in the served house, under the ID that the hub gave it."""

    def __init__(self, device, device_id):
        self._device, self.id = device, device_id

    def __getattr__(self, name):
        return getattr(self._device, name)


class Rig:
    """The hub's time is real. `settle` and `advance` hurry the house's while the line is quiet."""

    def __init__(self, radio, hub):
        self.radio, self.hub = radio, hub
        self.call, self.new_effect, self.uart = hub.call, hub.new_effect, hub.uart
        self.air = radio._world.house.air
        self.gate = radio._core.gate
        self._ids = {}

    @property
    def devices(self):
        return [self.device(each.name) for each in self.radio.devices]

    def device(self, name):
        return Paired(self.radio.device(name), self._ids[address_of(self.node(name).eui64)])

    def node(self, name):
        return self.radio._world.house.by_id[self.radio.device(name).id].node

    def pair(self):
        """Gives the events of those that were paired."""
        cursor = self.hub.zigbee.open()
        self.settle()
        self.hub.zigbee.close()
        events = self.hub.zigbee.progress(cursor).events
        paired = [each for each in events if each["step"] == "paired"]
        self._ids |= {each["address"]: each["devices"][0]["deviceId"] for each in paired}
        return paired

    def settle(self):
        clock = self.radio._world.clock
        self._hurry(lambda: None if clock.is_settled else clock.next_deadline())

    def advance(self, seconds):
        clock = self.radio._world.clock
        with self.gate:
            end = clock.now + round(seconds * SECOND)
        self._hurry(lambda: min(end, clock.next_deadline() or end) if clock.now < end else None)

    @contextmanager
    def house_on_its_own_time(self):
        """Its time then passes only in `settle` and `advance`, so that it is exact."""
        with self.gate:
            self.gate.running = False
        try:
            yield self
        finally:
            with self.gate:
                self.gate.running = True

    def _hurry(self, next_stop):
        def is_done():
            # On the loop's thread, so that no bytes move between the looks at both ends.
            return self.hub._core.loop.call(step)

        def step():
            world = self.radio._world
            with self.hub._core.gate, self.gate:
                world.clock.run_until(world.clock.now)
                is_asking = self.hub._world.esp32.board.zigbee.ezsp.backlog
                if is_asking or world.mg24._port.end.deadline is not None:
                    if self.uart.fault:  # The radio's resends need its time to pass.
                        world.clock.run_until(world.clock.now + 500)
                    return False
                if (stop := next_stop()) is not None:
                    world.clock.run_until(stop)
                return stop is None

        until(is_done)


@contextmanager
def rig_of(home, encrypted=False, hub_options=None, **options):
    with ExitStack() as stack:
        key = BINDING_KEY if encrypted else None
        radio = stack.enter_context(ServedRadio(home, binding_key=key, **options))
        if encrypted:
            save_key(radio.port, BINDING_KEY)
        yield Rig(
            radio, stack.enter_context(Hub(radio=radio.port, radio_channel=15, **hub_options or {}))
        )
