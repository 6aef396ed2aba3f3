"""A home with the same devices on every link, and what must hold once its faults are over."""

import pytest

from hubemu import Hub
from tests.support import belief, freshness, truth

VIAS = ("zigbee", "wifi", "thread")
HOME = {
    "devices": [
        {"name": f"{via} {kind}", "kind": kind, "via": via}
        for via in VIAS
        for kind in ("light", "lock", "cover", "climate")
    ]
}

frozen = pytest.mark.hub(HOME, clock="frozen", seed=1)
on_every_link = pytest.mark.parametrize("via", VIAS)


def fresh_hub(**options):
    return Hub(HOME, **{"clock": "frozen", "seed": 1} | options)


def heaps(hub):
    memory = hub.call("alyt.memory")
    return [(memory[pool]["free"], memory[pool]["total"]) for pool in ("internal", "psram")]


def assert_belief_is_truth(hub):
    for device in hub.devices:
        assert (belief(hub, device), freshness(hub, device)) == (truth(device), {"known"}), device


def notes(hub, sort="fault"):
    return [note[3] for note in hub._core.world.clock.journal.notes if note[2] == sort]
