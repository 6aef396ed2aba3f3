"""Each function starts and warms one side of a row, and returns what measures a round of it.

Samples are in seconds, or in calls per second.
"""

import sys
from collections.abc import Callable
from time import perf_counter, process_time

from hubemu import Hub
from hubemu_tools.lan_client import LanClient

from . import peers
from .child import Child
from .driver import Driver, ToolCall
from .errors import BenchFailed
from .lamp import LampSwitch, read_lamp
from .rig import SCRIPTS, Program, Rig, address_of, hubctl, temporary_hub

Sampler = Callable[[], float]

# Under half of the effect ledger, and odd, so that each batch leaves the lamp changed.
_ACTIONS_PER_BATCH = 501


def fresh_hub(rig: Rig) -> Sampler:
    read = read_lamp()

    def use_hub() -> None:
        with Hub() as hub:
            if not read.is_right({"structuredContent": hub.call(read.tool, **read.arguments)}):
                raise BenchFailed("A fresh hub gave a wrong reading of the lamp.")

    return after_one_unmeasured(lambda: cost_of(use_hub, perf_counter, rig))


def first_hub(rig: Rig) -> Sampler:
    command = [sys.executable, str(SCRIPTS / "first_hub.py"), read_lamp().arguments["deviceId"]]

    def sample() -> float:
        with rig.start(Program("A process with one hub", command)) as child:
            return float(child.read_line())

    return after_one_unmeasured(sample)


def hub_start(rig: Rig) -> Sampler:
    read = read_lamp()

    def sample() -> float:
        began = perf_counter()
        with rig.start(temporary_hub()) as hub, LanClient(*address_of(hub), rig.key) as client:
            Driver(hub.name, client.exchange, read).call()
            return perf_counter() - began

    return after_one_unmeasured(sample)


def python_start(rig: Rig) -> Sampler:
    program = peers.python_server(rig)

    def sample() -> float:
        began = perf_counter()
        with rig.start(program) as server:
            Driver(server.name, server.exchange, peers.ADD).call()
            return perf_counter() - began

    return after_one_unmeasured(sample)


def lan_cpu(rig: Rig, *home: str) -> Sampler:
    hub = rig.keep(temporary_hub(*home))
    client = rig.enter_context(LanClient(*address_of(hub), rig.key))
    driver = _warmed(Driver(hub.name, client.exchange, read_lamp()), rig)
    return lambda: cost_of(driver.call, hub.cpu_seconds, rig)


def embedded_cpu(rig: Rig) -> Sampler:
    return _stdio_cpu(rig.keep(hubctl("mcp", "--embedded")), read_lamp(), rig)


def python_cpu(rig: Rig) -> Sampler:
    return _stdio_cpu(rig.keep(peers.python_server(rig)), peers.ADD, rig)


def typescript_cpu(rig: Rig) -> Sampler:
    return _stdio_cpu(rig.keep(peers.typescript_server(rig)), peers.ADD, rig)


def adapter_rate(rig: Rig) -> Sampler:
    host, port = rig.shared_hub
    return _read_rate(rig.keep(hubctl("mcp", "--host", host, "--port", str(port))), rig)


def vendor_adapter_rate(rig: Rig) -> Sampler:
    return _read_rate(rig.keep(peers.vendor_adapter(rig)), rig)


def action_cpu(rig: Rig) -> Sampler:
    switch = LampSwitch(rig.enter_context(Hub()))

    def batch() -> float:
        began = process_time()
        for _ in range(_ACTIONS_PER_BATCH):
            switch.toggle()
        switch.empty_ledger()
        spent = process_time() - began
        switch.check()
        return spent

    return cost_in_batches(batch, _ACTIONS_PER_BATCH, rig)


def _stdio_cpu(server: Child, call: ToolCall, rig: Rig) -> Sampler:
    driver = _warmed(Driver(server.name, server.exchange, call), rig)
    return lambda: cost_of(driver.call, server.cpu_seconds, rig)


def _read_rate(adapter: Child, rig: Rig) -> Sampler:
    driver = _warmed(Driver(adapter.name, adapter.exchange, read_lamp()), rig)
    return lambda: 1 / cost_of(driver.call, perf_counter, rig)


def _warmed(driver: Driver, rig: Rig) -> Driver:
    driver.introduce()
    for _ in range(rig.effort.warm_up_calls):
        driver.call()
    return driver


def after_one_unmeasured(sample: Sampler) -> Sampler:
    sample()
    return sample


def cost_of(work: Callable[[], None], meter: Callable[[], float], rig: Rig) -> float:
    """Repeats the work for one round, and returns how far the meter moved each time."""
    count, began = 0, meter()
    end = perf_counter() + rig.effort.round_seconds
    while not count or perf_counter() < end:
        work()
        count += 1
    return (meter() - began) / count


def cost_in_batches(batch: Callable[[], float], size: int, rig: Rig) -> Sampler:
    """Warms work that comes in batches, each of which returns its own cost."""

    def sample() -> float:
        end = perf_counter() + rig.effort.round_seconds
        spent = [batch()]
        while perf_counter() < end:
            spent.append(batch())
        return sum(spent) / (len(spent) * size)

    for _ in range(0, rig.effort.warm_up_calls, size):
        batch()
    return sample
