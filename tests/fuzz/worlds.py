"""Fresh copies of a settled world, and what must hold of one whatever it was sent."""

import json
from contextlib import closing, contextmanager
from functools import cache
from random import Random

from hubemu.clock import SECOND
from hubemu.esp32.loader import stock_image
from hubemu.esp32.settings import Settings
from hubemu.home.description import load_home
from hubemu.template import Unplugged, copy_of, prepare
from hubemu.trace.wording import words_for
from hubemu.world import World
from tests.support import META, request

EZSP_VERSION = Settings().ezsp_version


@cache
def home_of(*devices):
    """Each device is `kind via`."""
    pairs = (each.split() for each in devices)
    return load_home({"devices": [{"name": f"{k} {v}", "kind": k, "via": v} for k, v in pairs]})


def switched_on(devices, saved=None, ezsp_version=EZSP_VERSION):
    settings = Settings(ezsp_version=ezsp_version)
    return World(home_of(*devices), stock_image(), settings, saved, Random(0), Unplugged())


@cache
def _template(devices, ezsp_version):
    return prepare(home_of(*devices), stock_image(), ezsp_version)


@contextmanager
def world_of(devices, ezsp_version=EZSP_VERSION):
    saved = copy_of(_template(devices, ezsp_version))
    with closing(switched_on(devices, saved, ezsp_version)) as world:
        yield world
        advance(world, 3)
        check_serves(world)


def advance(world, seconds):
    world.clock.run_until(world.clock.now + int(seconds * SECOND))


def check_serves(world):
    """The firmware has not crashed, and answers in JSON about each device."""
    assert not world.esp32.crashes, world.esp32.crashes[0]
    for fixture in world.fixtures[:4]:
        asked = {"name": "alyt.read", "arguments": {"deviceId": fixture.entry.id}, "_meta": META}
        assert "result" in json.loads(world.esp32.mcp_request(1, request("tools/call", **asked)))


def check_trace_can_tell(direction, endpoint, frame, ezsp_version=EZSP_VERSION):
    assert words_for("cpc", (direction, endpoint, frame), ezsp_version).details
