"""A test's handle on a physical device."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from .clock import MS
from .errors import HomeError, HubError, WaitTimeout
from .home.entry import DeviceEntry
from .home.kinds import Quantities, State, capability_of, checked_value, key_of
from .house import Fixture
from .house_core import LONGEST_STEP, HouseCore, microseconds
from .link import Link

if TYPE_CHECKING:
    from .device_parts import Part
    from .matter.devices import Furnishing
    from .matter_device import MatterDevice

# A moving cover changes between its timers, and must not pass a position unseen.
_STEP_IN_MOTION = 100 * MS


class Command(NamedTuple):
    """Something that a device was told over its link, and carried out."""

    capability: str
    key: str
    value: Any
    time: float  # As `Hub.now`.
    effect: str | None = None  # The ID of the effect that caused it.


class Device:
    """The house's truth. The hub learns of it only through the device's `link`.

    It stands for whichever device has its ID. With none, only its description can still be read.
    """

    def __init__(self, core: HouseCore, device_id: str) -> None:
        self.id = device_id
        self._core = core
        self._last_entry = core.world.house.find(device_id).entry

    def __repr__(self) -> str:
        return f"<Device {self.name!r}, {self.kind}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and (self._core, self.id) == (other._core, other.id)

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def name(self) -> str:
        return self._entry.name

    @property
    def room(self) -> str | None:
        return self._entry.room

    @property
    def kind(self) -> str:
        return self._entry.kind

    @property
    def via(self) -> str:
        return self._entry.via

    @property
    def link(self) -> Link:
        return self._fixture.link

    @property
    def state(self) -> State:
        """A copy of the device's values now, by capability and key."""
        with self._core.gate:
            body = self._fixture.body
            body.catch_up()
            # Only a colour is not plain, and `deepcopy` is slow for those who watch a whole house.
            return {
                capability: {k: deepcopy(v) if type(v) is dict else v for k, v in values.items()}
                for capability, values in body.state.items()
            }

    @property
    def quantities(self) -> Quantities:
        """What each value of `state` may be, and whether it can be set."""
        with self._core.gate:
            known = self._fixture.body.quantities
            return {capability: dict(known[capability]) for capability in self.state}

    @property
    def commands(self) -> list[Command]:
        """Oldest first, and at most the last 10,000."""
        with self._core.gate:
            return [
                Command(capability, key, deepcopy(value), self._core.seconds(time), effect)
                for time, capability, key, value, effect in self._fixture.body.commands
            ]

    @property
    def parts(self) -> "list[Part]":
        """One for each endpoint but the first, such as the devices behind a bridge."""
        from .device_parts import parts_of

        return parts_of(self)

    def endpoint(self, number_or_name: int | str) -> "Device":
        """A handle like this one, on any of its endpoints."""
        from .device_parts import endpoint_of

        return endpoint_of(self, number_or_name)

    @property
    def not_modelled(self) -> list[str]:
        """What the real product has or does, and this `clone` or `model` of it does not."""
        entry = self._entry
        return [] if entry.replica is None else entry.replica.not_modelled(entry)

    @cached_property
    def matter(self) -> "MatterDevice":
        """The attributes, events and commands of a device that is via wifi or thread."""
        from .matter_device import MatterDevice

        return MatterDevice(self.name, self._furnishing, self._core.gate, self._core.seconds)

    @property
    def setup_code(self) -> str | None:
        """The code on a Matter device's label, which pairs it again after `hub.matter.remove`."""
        with self._core.gate:
            return self._fixture.record().get("setupCode")

    def set(self, capability: str, /, **values: Any) -> None:
        """Change the device as a person or the weather would. It then reports, if it can."""
        capability, values = self._checked(self._fixture.body.quantities, capability, values)
        with self._core.gate:
            for key, value in values.items():
                self._fixture.body.set(capability, key, value)

    def wait_for(self, capability: str, /, timeout: float = 60, **values: Any) -> None:
        """Let time pass until the device has these values, or raise `WaitTimeout`."""
        # What cannot be set can still be waited for.
        quantities = {
            name: {key: each._replace(derived=False) for key, each in by_key.items()}
            for name, by_key in self._fixture.body.quantities.items()
        }
        capability, values = self._checked(quantities, capability, values)
        if not values:
            keys = ", ".join(quantities[capability])
            raise HomeError(f"Give the values to wait for. {capability} has {keys}.")
        differing: dict[str, Any] = {}

        def is_done() -> bool:
            nonlocal differing
            body = self._fixture.body
            body.catch_up()
            actual = body.state[capability]
            differing = {key: actual[key] for key in values if actual[key] != values[key]}
            return not differing

        if not watch([self], is_done, timeout):
            found = "; ".join(
                f"{capability}.{key} is {value!r}, not {values[key]!r}"
                for key, value in differing.items()
            )
            raise WaitTimeout(f"{self.name!r} did not get there in {timeout:g} s: {found}.")

    @property
    def _entry(self) -> DeviceEntry:
        if fixture := self._core.world.house.by_id.get(self.id):
            self._last_entry = fixture.entry
        return self._last_entry

    @property
    def _fixture(self) -> Fixture:
        return self._core.world.house.find(self.id, self._last_entry.name)

    def _furnishing(self) -> "Furnishing":
        furnishing = self._fixture.furnishing
        if furnishing is None:
            raise HubError(f"{self.name!r} is via {self.via}, and Matter is via wifi or thread.")
        return furnishing

    def _checked(
        self, quantities: Quantities, capability: str, values: dict[str, Any]
    ) -> tuple[str, dict[str, Any]]:
        try:
            capability = capability_of(self.kind, quantities, capability)
        except HomeError:
            for part in self.parts:
                if capability in part.state:
                    hint = f"It is on endpoint {part.number}, which is the device {part.name!r}."
                    raise HomeError(
                        f"{self.name!r} has no {capability} of its own. {hint}"
                    ) from None
            raise
        checked = {}
        for given, value in values.items():
            key = key_of(quantities, capability, given)
            checked[key] = checked_value(quantities, capability, key, value)
        return capability, checked


def watch(devices: Sequence[Device], is_done: Callable[[], bool], timeout: float) -> bool:
    """Whether `is_done` came true in time. It is asked whenever these may have changed."""

    def longest_step() -> int:
        is_moving = any(each._fixture.body.in_motion for each in devices)
        return _STEP_IN_MOTION if is_moving else LONGEST_STEP

    return devices[0]._core.wait_until(is_done, microseconds(timeout), longest_step)
