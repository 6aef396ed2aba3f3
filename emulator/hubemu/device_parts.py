"""A test's handles on the further endpoints of a device, which the hub lists as devices."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from .device import Command, Device
from .errors import HomeError
from .home.bodies import Body
from .home.entry import DeviceEntry
from .home.kinds import State
from .house import Fixture
from .spelling import choose, folded, shown


class Part(Device):
    """`id` and `name` are those that the hub gave it. Its link and room are those of `whole`."""

    def __init__(self, whole: Device, number: int, kind: str, listed: dict[str, Any]) -> None:
        self.whole = whole
        self.number = number
        self.id = listed.get("deviceId", f"{whole.id}/{number}")
        self._name: str = listed.get("name", f"{whole.name} {number}")
        self._kind = kind
        self._core = whole._core

    @property
    def name(self) -> str:
        return self._name

    @property
    def kind(self) -> str:
        return self._kind

    @property
    def state(self) -> State:
        shown = _capabilities(self._fixture, self.number)
        return {name: values for name, values in super().state.items() if name in shown}

    @property
    def commands(self) -> list[Command]:
        shown = _capabilities(self._fixture, self.number)
        return [each for each in super().commands if each.capability in shown]

    @property
    def not_modelled(self) -> list[str]:
        """It is all told of the whole device."""
        return []

    @property
    def matter(self) -> Any:
        """That of the whole device, with this endpoint as the usual one."""
        return _OnEndpoint(self.whole, self.number)

    @property
    def _entry(self) -> DeviceEntry:
        return self.whole._entry

    @property
    def _fixture(self) -> Fixture:
        fixture = self.whole._fixture
        body = _body_behind(fixture, self.number)
        if body is None:
            raise HomeError(f"{self.whole.name!r} no longer has an endpoint {self.number}.")
        return fixture._replace(body=body)


class _OnEndpoint:
    def __init__(self, whole: Device, number: int) -> None:
        self._matter = whole.matter
        self._number = number

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._matter, name)
        takes_endpoint = name in ("get", "set", "emit", "handle")
        return partial(member, endpoint=self._number) if takes_endpoint else member


def parts_of(device: Device) -> list[Part]:
    if isinstance(device, Part):
        return []
    with device._core.gate:
        further = list(_kinds(device._fixture).items())[1:]
        if not further:
            return []
        listed = device._core.world.listed_endpoints(device.id)
    by_number = {each["endpoint"]: each for each in listed}
    return [Part(device, number, kind, by_number.get(number, {})) for number, kind in further]


def endpoint_of(device: Device, given: object) -> Device:
    whole = device.whole if isinstance(device, Part) else device
    with whole._core.gate:
        first = next(iter(_kinds(whole._fixture)), 1)
    by_number: dict[int, Device] = {first: whole, **{each.number: each for each in parts_of(whole)}}
    if isinstance(given, str):
        return _named(list(by_number.values()), given, "endpoint")
    if type(given) is not int or given not in by_number:
        numbers = ", ".join(map(str, by_number))
        raise HomeError(f"{whole.name!r} has no endpoint {shown(given)}. It has {numbers}.")
    return by_number[given]


def find_device(devices: Sequence[Device], name_or_id: str) -> Device:
    """A device of the home goes before an endpoint of the same name."""
    wanted = folded(name_or_id)
    for device in devices:
        if folded(device.name) == wanted:
            return device
    parts = [part for device in devices for part in parts_of(device)]
    return _named([*devices, *parts], name_or_id, "device")


def _named(devices: list[Device], given: str, what: str) -> Device:
    for device in devices:
        if device.id == given:
            return device
    name = folded(choose(what, given, [each.name for each in devices]))
    found = [each for each in devices if folded(each.name) == name]
    if len(found) > 1:
        ids = ", ".join(each.id for each in found)
        raise HomeError(f"Several endpoints are called {shown(given)}. Give one: {ids}.")
    return found[0]


def _kinds(fixture: Fixture) -> dict[int, str]:
    """By application endpoint. The first is the device itself."""
    if fixture.furnishing is None:
        bodies = {number: each.body for number, each in fixture.applications().items()}
        return {
            n: each.kind for n, each in bodies.items() if each.quantities or each is fixture.body
        }
    fittings = fixture.furnishing.fittings
    return {number: fittings[number].blueprint.kind for number in sorted(fittings) if number}


def _capabilities(fixture: Fixture, number: int) -> Collection[str]:
    """A battery or a meter on an endpoint of its own shares the body of what it serves."""
    if fixture.furnishing is None:
        return fixture.body.quantities
    return fixture.furnishing.fittings[number].blueprint.capabilities


def _body_behind(fixture: Fixture, number: int) -> Body | None:
    endpoints = fixture.furnishing.fittings if fixture.furnishing else fixture.applications()
    return endpoints[number].body if number in endpoints else None
