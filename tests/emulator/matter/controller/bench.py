"""A controller with a recording firmware, and real nodes, on the test wire."""

import marshal
from functools import cache
from random import Random

from hubemu.clock import SECOND, Clock
from hubemu.esp32.heap import Heap
from hubemu.esp32.storage import Storage, mount
from hubemu.esp32.stored_flash import factory_flash
from hubemu.matter import model
from hubemu.matter.attestation import make_credentials
from hubemu.matter.controller.host import MatterHost
from hubemu.matter.node.node import Identity, Node
from hubemu_firmware import tlv
from hubemu_firmware.board import ACKNOWLEDGED, ATTRIBUTE, COMMAND, PSRAM
from tests.emulator.matter.wire import Wire

HUB = "wifi:hub"
IDENTIFY, ON_OFF, LEVEL, DESCRIPTOR, BRIDGED, SWITCH = 0x03, 0x06, 0x08, 0x1D, 0x39, 0x3B
POWER, TOGGLE, IDENTIFY_TIME = (1, ON_OFF, 0), (1, ON_OFF, 2), (1, IDENTIFY, 0)
INITIAL_PRESS = 1
FOLLOWED = [(ON_OFF, 0), (LEVEL, 0), (BRIDGED, 0x11)], [(SWITCH, INITIAL_PRESS)]
INTERVAL_S = 60


@cache
def credentials():
    return make_credentials(Random(1))


def plan(*types, **options):
    return model.compose(list(types), **options)


def plug():
    return {1: plan("On/Off Plug-in Unit")}


def button():
    return {1: plan("Generic Switch", features={"Switch": ["MS"]})}


class Firmware:
    """Notes each call, and fails a test in which one comes during a call of its own."""

    def __init__(self):
        self.calls = []
        self.finished = {}
        self.calling = False
        self.permit = lambda ticket: True

    def take(self, name):
        """The arguments of the calls of this name that have not been taken yet."""
        taken = [call[1:] for call in self.calls if call[0] == name]
        self.calls = [call for call in self.calls if call[0] != name]
        return taken

    def values(self, ticket=""):
        """Path and value of each report with this ticket."""
        batches = [reports for _, each, reports in self.take("reports") if each == ticket]
        return [(each[:3], tlv.decode(each[5])) for batch in batches for each in batch]

    def matter_described(self, node, about, endpoints):
        self._note("described", node, about, endpoints)

    def matter_reports(self, node, ticket, reports):
        self._note("reports", node, ticket, reports)

    def matter_lapsed(self, node):
        self._note("lapsed", node)

    def matter_may_command(self, node, ticket):
        self._note("may command", node, ticket)
        return self.permit(ticket)

    def matter_finished(self, ticket, outcome, result):
        self._note("finished", ticket, outcome, result)
        assert ticket not in self.finished
        assert ("error" in result) == (outcome != ACKNOWLEDGED)
        self.finished[ticket] = (outcome, result)

    def _note(self, *call):
        assert not self.calling
        self.calls.append(marshal.loads(marshal.dumps(call)))


class Device:
    def __init__(self, bench, address, endpoints, memory=None, ram=None):
        self.address = address
        self.endpoints = endpoints
        self.memory = {} if memory is None else memory
        self.toggles = 0
        self._bench = bench
        self._serial = f"{len(bench.devices):016x}"
        self._start(ram)

    def restart(self, announce=True, address=None):
        wire = self._bench.wire
        self.node.close()
        del wire.ports[self.address]
        self.address = address or self.address
        wire.cut |= set() if announce else {self.address}
        self._start(None)
        wire.cut -= set() if announce else {self.address}

    def cluster(self, cluster, endpoint=1):
        return self.node.data.cluster(endpoint, cluster)

    def press(self, position=1, endpoint=1):
        self.cluster(SWITCH, endpoint).emit(INITIAL_PRESS, {"NewPosition": position})

    def _start(self, ram):
        bench, via = self._bench, "thread" if self.address.startswith("thread") else "wifi"
        identity = Identity(self._serial, "Test device", "Test product", via)
        port = bench.wire.port(self.address)
        self.node = Node(bench.clock, port, self.memory, bench.random, credentials(), identity)
        for number, endpoint in self.endpoints.items():
            self.node.data.add_endpoint(number, endpoint)
        if server := self.node.data.find(1, ON_OFF):
            server.on_command("Toggle", self._toggle)
        if ram is None:
            self.node.boot()
        else:
            self.node.restore(ram)

    def _toggle(self, fields, caller):
        self.toggles += 1
        self.cluster(ON_OFF).set("OnOff", not self.cluster(ON_OFF).get("OnOff"))


class Bench:
    def __init__(self, wire=None, flash=None, psram=1 << 20):
        self.wire = wire or Wire()
        self.clock = self.wire.clock
        self.random = Random(2)
        self.flash = factory_flash() if flash is None else flash
        self.roots = [credentials().paa]
        self.devices = []
        self.log = []
        self.host = None
        self._psram = psram
        self._tickets = 0
        self._port = self.wire.port(HUB)
        self.reboot()

    def reboot(self):
        if self.host is not None:
            self.host.close()
        self.firmware = Firmware()
        self.heap = Heap(0, self._psram)
        self.storage = Storage(mount(self.flash), "matter")
        self.host = MatterHost(
            self.clock,
            self._port,
            self.storage,
            self.heap,
            lambda level, tag, text: self.log.append(text),
            self.random,
            lambda: self.roots,
            lambda: self.firmware,
        )
        self.host.boot()

    def copy(self):
        devices = [[each.memory, each.node.save()] for each in self.devices]
        saved = [self.clock.save(), self.host.save(), devices]
        clock, host, devices = marshal.loads(marshal.dumps(saved))
        copy = Bench(Wire(Clock(clock["now"])), self.flash.copy())
        for original, (memory, ram) in zip(self.devices, devices, strict=True):
            copy.devices.append(Device(copy, original.address, original.endpoints, memory, ram))
        copy.host.restore(host)
        copy.clock.restore_timers(clock)
        copy.random.setstate(self.random.getstate())
        return copy

    def call(self, method, *arguments):
        self.firmware.calling = True
        try:
            return getattr(self.host, method)(*arguments)
        finally:
            self.firmware.calling = False

    def ask(self, method, *arguments):
        """Returns the request's ticket."""
        self._tickets += 1
        assert self.call(method, *arguments, f"ticket {self._tickets}")
        return f"ticket {self._tickets}"

    def end_of(self, ticket):
        self.settle()
        return self.firmware.finished[ticket]

    def outcomes(self, tickets):
        self.settle()
        return [self.firmware.finished[ticket][0] for ticket in tickets]

    def settle(self):
        self.wire.settle()

    def advance(self, seconds):
        self.clock.run_until(self.clock.now + int(seconds * SECOND))

    def run_until(self, condition):
        while not condition():
            self.clock.run_until(self.clock.next_deadline())

    def place(self, endpoints=None, via="wifi"):
        device = Device(self, f"{via}:{len(self.devices):016x}", endpoints or plug())
        self.devices.append(device)
        return device

    def pair(self, endpoints=None, via="wifi"):
        device = self.place(endpoints, via)
        outcome, result = self.end_of(self.commission(device))
        assert outcome == ACKNOWLEDGED, result
        device.id = result["node"]
        self.firmware.calls.clear()
        self.firmware.finished.clear()
        return device

    def followed(self, endpoints=None, via="wifi"):
        device = self.pair(endpoints, via)
        self.follow(device)
        self.settle()
        self.firmware.calls.clear()
        return device

    def commission(self, device):
        return self.ask("commission", device.node.setup_code, device.address)

    def follow(self, device):
        self.call("follow", device.id, *FOLLOWED, INTERVAL_S)

    def toggle(self, device, timed_ms=0):
        return self.ask("command", device.id, COMMAND, TOGGLE, tlv.encode({}), timed_ms)

    def read(self, device, *paths):
        return self.ask("read", device.id, ATTRIBUTE, paths or [POWER], None)

    def subscribe(self, device, path=POWER):
        return self.ask("subscribe", device.id, ATTRIBUTE, [path], None, 10)

    @property
    def heap_is_free(self):
        return self.heap.stats(PSRAM)["largestBlock"] == self._psram
