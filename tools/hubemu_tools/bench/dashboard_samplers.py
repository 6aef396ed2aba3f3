"""What an open dashboard costs a client that reads as fast as it can."""

import json
from itertools import cycle
from time import perf_counter
from typing import Any
from weakref import WeakKeyDictionary

from hubemu.home.kinds import KINDS

from ..control.client import Control
from ..lan_client import LanClient
from .chromium import chromium
from .driver import Driver
from .errors import BenchFailed
from .lamp import read_lamp
from .rig import Rig, address_of, hubctl
from .samplers import Sampler, cost_of

DEVICES = 250

# A round must span several of the page's polls.
_STRETCHES_IN_A_ROUND = 5
_POLL_SECONDS = 1
_DEVICES_IN_A_ROOM = 10


def large_home() -> dict[str, Any]:
    kinds = cycle(KINDS)
    others = [
        {"name": f"Device {n}", "room": f"Room {n // _DEVICES_IN_A_ROOM + 1}", "kind": next(kinds)}
        for n in range(1, DEVICES)
    ]
    lamp = {"name": "Kitchen lamp", "room": "Room 1", "kind": "color-light"}
    return {"version": 1, "devices": [lamp, *others]}


class _Stage:
    """One hub, one client and one browser, which both sides share."""

    def __init__(self, rig: Rig) -> None:
        self.page = rig.enter_context(chromium()).new_page(viewport={"width": 1440, "height": 900})
        home, state = rig.scratch / "large-home.yaml", rig.scratch / "dashboard-state"
        home.write_text(json.dumps(large_home()))
        options = ("--state", str(state), "--port", "0", "--json", "--exit-with-stdin")
        hub = rig.keep(hubctl("run", str(home), *options))
        client = rig.enter_context(LanClient(*address_of(hub), rig.key))
        self.driver = Driver(hub.name, client.exchange, read_lamp())
        self.control = Control.of_running_hub(state)
        for _ in range(rig.effort.warm_up_calls):
            self.driver.call()


_STAGES: WeakKeyDictionary[Rig, _Stage] = WeakKeyDictionary()


def watched_rate(rig: Rig) -> Sampler:
    stage = _STAGES[rig] = _Stage(rig)
    page = stage.page
    count_polls = "performance.getEntriesByName(location.origin + '/hub/changes').length"

    def sample() -> float:
        page.goto(stage.control("dashboard/code")["link"])
        page.locator("article").nth(DEVICES - 1).wait_for()
        page.wait_for_timeout(2000 * _POLL_SECONDS)  # An open page, not one that is loading.
        polls, began = page.evaluate(count_polls), perf_counter()
        rate = _rate(stage, rig)
        due = (perf_counter() - began) // (2 * _POLL_SECONDS)
        if page.evaluate(count_polls) - polls < due:
            raise BenchFailed("The page did not follow the hub while it was measured.")
        page.goto("about:blank")
        page.wait_for_timeout(500 * _POLL_SECONDS)
        return rate

    return sample


def unwatched_rate(rig: Rig) -> Sampler:
    return lambda: _rate(_STAGES[rig], rig)


def _rate(stage: _Stage, rig: Rig) -> float:
    rates = [
        1 / cost_of(stage.driver.call, perf_counter, rig) for _ in range(_STRETCHES_IN_A_ROUND)
    ]
    return sum(rates) / len(rates)
