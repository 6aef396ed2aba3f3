"""`hub.trace` and `hub.effects`: the journal, as users read it."""

from copy import deepcopy
from itertools import islice
from typing import Any, NamedTuple

from ..clock import SECOND
from ..core import Core
from ..device import Command, Device
from ..errors import HubError
from ..home.entry import address_of
from ..journal import Attempt, Note
from ..spelling import choose, shown
from ..trace_entry import LAYERS, Entry
from .wording import shown_arguments, words_for


class Effect(NamedTuple):
    """One use of an effect ID. `outcome` is the hub's word, and `carried_out` the device's."""

    id: str
    device: str | None
    device_id: str
    time: float
    request: dict[str, Any]
    admitted: bool
    error: str | None
    outcome: str | None
    carried_out: bool
    commands: list[Command]

    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | {"commands": [each._asdict() for each in self.commands]}


class Trace:
    def __init__(self, core: Core) -> None:
        self._core = core

    def __str__(self) -> str:
        return "\n".join(map(str, self.entries()))

    @property
    def cursor(self) -> int:
        """The number of the last entry."""
        with self._core.entered():
            return self._core.world.clock.journal.count

    @property
    def dropped(self) -> int:
        """How many of the oldest entries have had to make room."""
        with self._core.entered():
            journal = self._core.world.clock.journal
            return journal.count - len(journal.notes)

    def entries(
        self,
        since: int = 0,
        effect: str | dict[str, str] | Effect | None = None,
        device: Device | str | None = None,
        layer: str | None = None,
        last: int | None = None,
        decode: bool = False,
    ) -> list[Entry]:
        """Those after number `since` that match, oldest first, or only the `last` of them.

        With `decode`, the `details` of a frame also have its harmless fields, as `decoded`.
        """
        for what, number in (("since", since), ("last", 0 if last is None else last)):
            if type(number) is not int or number < 0:
                raise HubError(f"{what} is a whole number from 0, not {shown(number)}.")
        layer = None if layer is None else choose("layer", layer, LAYERS)
        ending = None if effect is None else _ending_of(effect)
        with self._core.entered():
            journal = self._core.world.clock.journal
            newest = journal.count
            notes = list(islice(reversed(journal.notes), max(0, newest - since)))
            devices = {each: attempt.device_id for each, attempt in journal.admitted.items()}
            names, world = self._names(), self._core.world
            version = world.mg24.ezsp_version
            if world.uart.outside is not None:  # A real radio has its own.
                version = world.esp32.board.zigbee.ezsp.codec.version
            origin = self._core.time_origin
        wanted = None if device is None else _name_of(device, names)
        found: list[Entry] = []
        for age, (time, cause, sort, details) in enumerate(notes):
            if len(found) == last:
                break
            if ending is None or (cause or "").lower().endswith(ending):
                words = words_for(sort, details, version)
                subject = words.subject or devices.get(cause or "")
                name = subject and names.get(subject, subject)
                if layer in (None, words.layer) and wanted in (None, name):
                    when, told = (time - origin) / SECOND, deepcopy(words.details)
                    if decode:
                        told |= _decoded(sort, details, version)
                    found.append(
                        Entry(newest - age, when, words.layer, name, cause, words.text, told)
                    )
        return found[::-1]

    def effects(self, last: int | None = None) -> list[Effect]:
        with self._core.entered():
            names = self._names()
            newest = islice(reversed(self._core.world.clock.journal.attempts), last)
            return [self._effect(each, names) for each in newest][::-1]

    def _effect(self, attempt: Attempt, names: dict[str, str]) -> Effect:
        return Effect(
            attempt.effect_id,
            names.get(attempt.device_id),
            attempt.device_id,
            self._core.seconds(attempt.time),
            shown_arguments(attempt.request),
            attempt.error is None,
            attempt.error,
            attempt.outcome,
            bool(attempt.acts),
            [self._command(each) for each in attempt.acts if each[2] == "command"],
        )

    def _command(self, note: Note) -> Command:
        time, cause, _, (_, capability, key, value) = note
        return Command(capability, key, deepcopy(value), self._core.seconds(time), cause)

    def _names(self) -> dict[str, str]:
        """By ID and by EUI-64."""
        world = self._core.world
        names = dict(world.esp32.firmware.installed())
        for entry in (*world.clock.journal.former_devices.values(), *world.home.devices):
            names[entry.id] = names[address_of(entry)] = entry.name
        return names


def _decoded(sort: str, details: tuple[Any, ...], ezsp_version: int) -> dict[str, Any]:
    if sort == "matter":  # Only a hub that has such notes has loaded Matter.
        from .matter_fields import matter_fields

        return {"decoded": matter_fields(*details[2:4])}
    from .radio_fields import cpc_fields, zigbee_fields

    if sort == "cpc":
        return {"decoded": cpc_fields(ezsp_version, *details)}
    return {"decoded": zigbee_fields(details[2], details[3])} if sort == "zigbee" else {}


def _name_of(device: Device | str, names: dict[str, str]) -> str:
    if isinstance(device, Device):
        return device.name
    if isinstance(device, str) and device in names:
        return names[device]
    return choose("device", device, dict.fromkeys(names.values()))


def _ending_of(effect: object) -> str:
    given = effect.id if isinstance(effect, Effect) else effect
    given = given.get("effectId") if isinstance(given, dict) else given
    if not isinstance(given, str) or not given.lstrip("."):
        raise HubError(f"effect is an effect's ID or the end of one, not {shown(effect)}.")
    return given.lstrip(".").lower()
