"""Adds, moves and removes devices while the hub runs, as an owner with the app would."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from .clock import SECOND
from .core import Core
from .errors import HubError, NotSettled
from .home.description import read_new_device, room_in
from .house import Fixture

_RADIO_PATIENCE = 10 * SECOND


def add(core: Core, keys: Mapping[str, Any]) -> str:
    """Gives the device's ID once the hub has paired it. Otherwise it is taken away again."""
    with core.entered():
        world = core.world
        entry = read_new_device(world.home, keys)
        world.check_in_reach(entry)
        world.esp32.require_power()
        if not world.esp32.board.serves(entry.via):
            raise HubError(f"The hub's firmware is too old for a device via {entry.via}.")
        if entry.id in world.esp32.firmware.installed():
            raise HubError(f"The hub already has a device with the ID {entry.id}.")
    if entry.via != "wifi":
        # After a fault, the hub finds its radio again in the background.
        core.wait_until(world.has_radio, _RADIO_PATIENCE)
    with core.gate:
        world.esp32.require_power()
        refusal = world.storage_refusal
        fixture = world.house.add(entry)
        world.esp32.firmware.enlist(fixture.record())
    try:
        _finish(core)
        with core.gate:
            if entry.id not in world.esp32.firmware.installed():
                if world.storage_refusal not in (None, refusal):
                    raise HubError(f"{entry.name!r} was not added. {world.storage_refusal}")
                raise HubError(
                    f"{entry.name!r} could not be paired, and was not added. The hub must be able"
                    f" to reach a device via {entry.via}, and have memory for it."
                )
    except BaseException:
        _take_away(core, fixture)
        raise
    return entry.id


def unbox(core: Core, keys: Mapping[str, Any]) -> str:
    """The hub is told nothing."""
    with core.entered():
        world = core.world
        entry = read_new_device(world.home, keys)
        if entry.via not in ("wifi", "thread"):
            raise HubError("Only a Matter device has a setup code. Give via wifi or thread.")
        world.check_in_reach(entry)
        world.house.add(entry)
    return entry.id


def move(core: Core, device_id: str, room: str | None) -> None:
    with core.entered():
        world = core.world
        world.esp32.require_power()
        refusal, old_room = world.storage_refusal, world.house.find(device_id).entry.room
        fixture = world.house.move(device_id, None if room is None else room_in(world.home, room))
        if world.esp32.board.serves(fixture.entry.via):
            world.esp32.firmware.relocate(fixture.record_as_paired())
        if world.storage_refusal is not refusal:
            world.esp32.firmware.relocate(world.house.move(device_id, old_room).record_as_paired())
            raise HubError(f"{fixture.entry.name!r} was not moved. {world.storage_refusal}")


def remove(core: Core, device_id: str, end_faults: Callable[[str], None]) -> None:
    with core.entered():
        fixture = core.world.house.find(device_id)
        core.world.esp32.require_power()
        end_faults(device_id)
    _take_away(core, fixture)


def _take_away(core: Core, fixture: Fixture) -> None:
    """The hub forgets a device that it cannot reach, too."""
    try:
        with core.gate:
            core.world.esp32.require_power()
            if core.world.esp32.board.serves(fixture.entry.via):
                core.world.esp32.firmware.delist(fixture.record_as_paired())
        _finish(core)
    finally:
        with core.gate:
            core.world.clock.journal.remember([fixture.entry])
            core.world.remove(fixture)


def _finish(core: Core) -> None:
    """Other work that never ends, as a fault can cause, is no reason to fail."""
    with suppress(NotSettled):
        core.settle()
