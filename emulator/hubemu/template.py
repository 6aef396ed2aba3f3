"""A settled world that never changes, from which fresh hubs are copied."""

import marshal
from contextlib import closing, suppress
from functools import lru_cache
from random import Random
from typing import Any

from .errors import HubError, NotSettled
from .esp32 import stored_flash
from .esp32.crash import FirmwareCrashed
from .esp32.flash.nvs import Nvs
from .esp32.flash.partitions import DEFAULT_FLASH_SIZE, BadTable, Partition
from .esp32.loader import Image
from .esp32.settings import Settings
from .esp32.storage import mount
from .home.entry import Home
from .house import Saved
from .matter.trust import Trust
from .world import World


class Template:
    """What `World.save` gave. NVS is mounted here, once for all copies."""

    def __init__(self, saved: Saved, warning: str | None = None) -> None:
        self.warning = warning  # For the console of each copy.
        self.flash = stored_flash.restore(saved["flash"])
        self.nvs: Nvs | None = None
        with suppress(BadTable):  # Then nothing runs that could use it.
            self.nvs = mount(self.flash)
        partition = saved["ram"]["esp32"]["partition"] if "ram" in saved else None
        # Any other image boots, or does not, by whom the user trusts at the time.
        self.needs_no_trust = bool(partition and self.flash.is_backed(Partition(*partition).offset))
        self.rest = marshal.dumps(saved | {"flash": None})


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
    flash_bytes: int = DEFAULT_FLASH_SIZE,
    for_real_radio: bool = False,
) -> Template:
    """Boot, pair and settle. Returns a template that `copy_of` can use any number of times.

    One for a real radio is switched off again, since its RAM is about the model.
    """
    settings = Settings(ezsp_version=ezsp_version, flash_bytes=flash_bytes)

    def switched_on(stored: Saved | None) -> World:
        saved = None if stored is None else _unpacked(stored, image)
        if saved is not None:
            stored_flash.refurbish(saved["flash"])
        return World(home, image, settings, saved, Random(0), Unplugged(), trust)

    untouched = marshal.dumps(stored)
    with closing(switched_on(stored)) as world:
        # A stored hub whose app cannot boot, or fails, must still start, to be flashed again.
        try:
            if stored is None or world.esp32.running:
                world.install(for_real_radio)
            if for_real_radio:
                return Template(world.save(ram=False))
            template = _template_of(world)
            if stored is not None and world.esp32.image is not image:
                # Firmware that was flashed has never had to go on from what it retained.
                World(home, image, settings, copy_of(template), Random(0), Unplugged()).close()
            return template
        except HubError as error:
            cause = _firmware_fault(world, error)
            if stored is None or not image.is_stock or cause is None:
                raise
    # Firmware that crashed knew no devices, so they may have been reset as strays.
    with closing(switched_on(marshal.loads(untouched))) as world:
        return Template(world.save(ram=False), f"Nothing new was paired. {cause}")


def power_cycled(home: Home, image: Image, ezsp_version: int, stored: Saved) -> Template:
    """As `prepare`, but nothing is paired that was not."""
    settings = Settings(ezsp_version=ezsp_version)
    world = World(home, image, settings, _unpacked(stored, image), Random(0), Unplugged())
    with closing(world):
        world.come_to_rest()
        return _template_of(world)


def cached_template(home: Home, image: Image, ezsp_version: int, flash_bytes: int) -> Template:
    return _cached_template(_ByContent(home), image, ezsp_version, flash_bytes)


def copy_of(template: Template) -> Saved:
    """For one `World`. Its flash shares the template's sectors."""
    saved: Saved = marshal.loads(template.rest)
    flash = saved["flash"] = template.flash.copy()
    saved["nvs"] = None if template.nvs is None else template.nvs.copy(flash)
    return saved


def _template_of(world: World) -> Template:
    """Where no app runs, each copy tries to boot, and so shows why it cannot."""
    return Template(world.save(ram=world.esp32.running is not None))


def _firmware_fault(world: World, error: Exception) -> str | None:
    if world.esp32.crashes:
        return f"The firmware crashed: {world.esp32.crashes[0].summary}."
    # Even the stock firmware may never come to rest, over records that something else wrote.
    is_its_own = isinstance(error, FirmwareCrashed | NotSettled) or not world.esp32.image.is_stock
    return str(error) if is_its_own else None


def _unpacked(stored: Saved, image: Image) -> Saved:
    flash = stored_flash.restore(stored["flash"])
    stored_flash.install(flash, image)
    return stored | {"flash": flash}


class _ByContent:
    """Lets a home, which holds dicts, be a cache key."""

    def __init__(self, home: Home) -> None:
        self.home = home

    def __hash__(self) -> int:
        return hash(tuple(entry.id for entry in self.home.devices))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByContent) and self.home == other.home


@lru_cache(maxsize=32)
def _cached_template(
    key: _ByContent, image: Image, ezsp_version: int, flash_bytes: int
) -> Template:
    return prepare(key.home, image, ezsp_version, flash_bytes=flash_bytes)
