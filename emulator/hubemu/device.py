"""A test's handle on a physical device."""

from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from .clock import SECOND
from .errors import HubError
from .gate import Gate
from .home.kinds import State, capability_of, checked_value, key_of
from .house import Fixture

if TYPE_CHECKING:
    from .matter_device import MatterDevice


class Command(NamedTuple):
    """Something that a device was told over its link, and carried out."""

    capability: str
    key: str
    value: Any
    time: float  # As `Hub.now`.


class Device:
    """The house's truth. The hub learns of it only through the device's `link`."""

    def __init__(self, fixture: Fixture, gate: Gate, time_origin: int) -> None:
        self.id = fixture.entry.id
        self.name = fixture.entry.name
        self.room = fixture.entry.room
        self.kind = fixture.entry.kind
        self.via = fixture.entry.via
        self.link = fixture.link
        self._body = fixture.body
        self._furnishing = fixture.furnishing
        self._record = fixture.record
        self._gate = gate
        self._time_origin = time_origin

    def __repr__(self) -> str:
        return f"<Device {self.name!r}, {self.kind}>"

    @property
    def state(self) -> State:
        """A copy of the device's values now, by capability and key."""
        with self._gate:
            self._body.catch_up()
            return deepcopy(self._body.state)

    @property
    def commands(self) -> list[Command]:
        """Oldest first, and at most the last 10,000."""
        with self._gate:
            return [
                Command(capability, key, deepcopy(value), (time - self._time_origin) / SECOND)
                for time, capability, key, value in self._body.commands
            ]

    @cached_property
    def matter(self) -> "MatterDevice":
        """The attributes, events and commands of a device that is via wifi or thread."""
        if self._furnishing is None:
            raise HubError(f"{self.name!r} is via {self.via}, and Matter is via wifi or thread.")
        from .matter_device import MatterDevice

        return MatterDevice(self.name, self._furnishing, self._gate, self._time_origin)

    @property
    def setup_code(self) -> str | None:
        """The code on a Matter device's label, which pairs it again after `hub.matter.remove`."""
        with self._gate:
            return self._record().get("setupCode")

    def set(self, capability: str, /, **values: Any) -> None:
        """Change the device as a person or the weather would. It then reports, if it can."""
        quantities = self._body.quantities
        capability = capability_of(self.kind, quantities, capability)
        checked = {}
        for given, value in values.items():
            key = key_of(quantities, capability, given)
            checked[key] = checked_value(quantities, capability, key, value)
        with self._gate:
            for key, value in checked.items():
                self._body.set(capability, key, value)
