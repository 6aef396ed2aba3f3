"""Many hubs in one process, and many devices on one hub."""

import json
import sys
from importlib.util import find_spec
from itertools import cycle, islice
from tempfile import TemporaryDirectory
from time import perf_counter, process_time, sleep
from typing import Any

from hubemu import Hub
from hubemu.home.description import as_document, load_home

from .errors import BenchFailed
from .lamp import read_lamp
from .rig import SCRIPTS, Program, Rig
from .samplers import Sampler, after_one_unmeasured, lan_cpu

DEVICES = 250

_ESPHOME_HOST_BYTES = 3.4 * 2**20
_WATCHDOG_FALLS_ASLEEP = 0.5  # Seconds after the last call, at the latest.


def hub_memory(rig: Rig) -> Sampler:
    program = _many_hubs(rig)

    def sample() -> float:
        with rig.start(program) as child:
            return float(child.read_line())

    return sample


def esphome_memory(rig: Rig) -> Sampler:
    return lambda: _ESPHOME_HOST_BYTES


def frozen_cpu(rig: Rig) -> Sampler:
    child = rig.keep(_many_hubs(rig))
    child.read_line()
    sleep(_WATCHDOG_FALLS_ASLEEP)

    def sample() -> float:
        spent, began = child.cpu_seconds(), perf_counter()
        sleep(rig.effort.round_seconds)
        return (child.cpu_seconds() - spent) / (perf_counter() - began)

    return sample


def large_home_read(rig: Rig) -> Sampler:
    path = rig.scratch / "large-home.json"
    path.write_text(json.dumps(home_of(DEVICES)))
    return lan_cpu(rig, str(path))


def large_home_boot(rig: Rig) -> Sampler:
    return _boot_cpu(home_of(DEVICES), rig)


def demo_boot(rig: Rig) -> Sampler:
    return after_one_unmeasured(_boot_cpu(as_document(load_home(None)), rig))


def home_of(size: int) -> dict[str, Any]:
    """The demo home, and then its devices again and again under other names."""
    home = as_document(load_home(None))
    demo = home["devices"]
    copies = [
        {key: value for key, value in device.items() if key != "id"}
        | {"name": f"{device['name']} {number}"}
        for number, device in enumerate(islice(cycle(demo), size - len(demo)))
    ]
    return home | {"devices": demo + copies}


def check_online(hub: Hub) -> None:
    for device in hub.devices:
        fields = hub.call("alyt.read", deviceId=device.id)["fields"]
        if not any(field["freshness"] == "known" for field in fields):
            raise BenchFailed(f"The hub has not heard from {device.name}.")


def _boot_cpu(home: dict[str, Any], rig: Rig) -> Sampler:
    def sample() -> float:
        # A hub with a state folder is never a copy, so it pairs every device.
        with TemporaryDirectory(dir=rig.scratch) as state:
            began = process_time()
            with Hub(home, state=state) as hub:
                spent = process_time() - began
                check_online(hub)
        return spent / len(home["devices"])

    return sample


def _many_hubs(rig: Rig) -> Program:
    if find_spec("psutil") is None:
        raise BenchFailed("This row needs: pip install psutil")
    arguments = [str(rig.effort.hubs), read_lamp().arguments["deviceId"]]
    command = [sys.executable, str(SCRIPTS / "many_hubs.py"), *arguments]
    return Program("A process with many hubs", command)
