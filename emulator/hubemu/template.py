"""A settled world as bytes, from which fresh hubs are copied."""

import marshal
from contextlib import closing
from functools import lru_cache
from random import Random
from typing import Any

from .esp32.loader import Image
from .esp32.settings import Settings
from .home.description import Home
from .house import Saved
from .matter.trust import Trust
from .world import World


class Unplugged:
    """The outlet of a hub that has no LAN."""

    def state_changed(self, key: int) -> None:
        pass

    def event(self, fields: dict[str, Any]) -> None:
        pass

    def log(self, level: int, tag: str, text: str) -> None:
        pass


def prepare(
    home: Home,
    image: Image,
    ezsp_version: int,
    stored: Saved | None = None,
    trust: Trust | None = None,
) -> bytes:
    """Boot, pair and settle. Returns a template that `copy_of` can use any number of times."""
    settings = Settings(ezsp_version=ezsp_version)
    world = World(home, image, settings, stored, Random(0), Unplugged(), trust)
    with closing(world):
        world.install()
        return marshal.dumps(world.save(ram=True))


def power_cycled(home: Home, image: Image, ezsp_version: int, stored: Saved) -> bytes:
    """As `prepare`, but nothing is paired that was not."""
    world = World(home, image, Settings(ezsp_version=ezsp_version), stored, Random(0), Unplugged())
    with closing(world):
        world.come_to_rest()
        return marshal.dumps(world.save(ram=True))


def cached_template(home: Home, image: Image, ezsp_version: int) -> bytes:
    return _cached_template(_ByContent(home), image, ezsp_version)


def copy_of(template: bytes) -> Saved:
    saved: Saved = marshal.loads(template)
    return saved


class _ByContent:
    """Lets a home, which holds dicts, be a cache key."""

    def __init__(self, home: Home) -> None:
        self.home = home

    def __hash__(self) -> int:
        return hash(tuple(entry.id for entry in self.home.devices))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByContent) and self.home == other.home


@lru_cache(maxsize=32)
def _cached_template(key: _ByContent, image: Image, ezsp_version: int) -> bytes:
    return prepare(key.home, image, ezsp_version)
