"""Clusters as the standard defines them, with every element that any endpoint might have."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import TypeVar

from . import table
from .containers import Definitions
from .elements import Attribute, Command, Element, Event, Feature
from .names import Directory, Key

E = TypeVar("E", bound=Element)


class Elements:
    """Attributes, requests and events by ID. Global attributes are not among them.

    The look-ups take an ID or a name, and raise a `HomeError` that names the choices.
    """

    id: int
    name: str
    attributes: Mapping[int, Attribute]
    commands: Mapping[int, Command]
    events: Mapping[int, Event]

    def attribute(self, key: Key) -> Attribute:
        return self._attributes.choose(key)

    def command(self, key: Key) -> Command:
        return self._commands.choose(key)

    def event(self, key: Key) -> Event:
        return self._events.choose(key)

    def find_attribute(self, key: Key) -> Attribute | None:
        return self._attributes.find(key)

    def find_command(self, key: Key) -> Command | None:
        return self._commands.find(key)

    def find_event(self, key: Key) -> Event | None:
        return self._events.find(key)

    @cached_property
    def _attributes(self) -> Directory[Attribute]:
        return self._directory("attribute", self.attributes)

    @cached_property
    def _commands(self) -> Directory[Command]:
        return self._directory("command", self.commands)

    @cached_property
    def _events(self) -> Directory[Event]:
        return self._directory("event", self.events)

    def _directory(self, sort: str, by_id: Mapping[int, E]) -> Directory[E]:
        named = ((element.name, element) for element in by_id.values())
        return Directory(f"{self.name} {sort}", by_id, named)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class Cluster(Elements):
    def __init__(self, number: int) -> None:
        (_, self.id, self.name, heading), *rows = table.rows("cluster", number)
        self.revision: int = heading["revision"]
        self.is_application: bool = heading.get("classification") == "application"
        self.features: dict[str, Feature] = {}  # By code, in the order of their bits.
        self.responses: dict[int, Command] = {}
        self.elements: list[Element] = []  # All but the responses.
        definitions: Definitions = {}
        for sort, number, name, row in rows:
            if sort == "attribute":
                self.elements.append(Attribute(number, name, row, definitions))
            elif sort == "type":
                definitions[name] = row
            elif sort == "command":
                command = Command(number, name, row, definitions)
                command.response = self.responses[row["response"]] if "response" in row else None
                self.elements.append(command)
            elif sort == "response":
                self.responses[number] = Command(number, name, row, definitions)
            elif sort == "event":
                self.elements.append(Event(number, name, row, definitions))
            else:
                self.features[name] = Feature(number, name, row)
        self.attributes = by_id(self.elements, Attribute)
        self.commands = by_id(self.elements, Command)
        self.events = by_id(self.elements, Event)

    def feature(self, key: Key) -> Feature:
        """By code, name or bit."""
        return self._features.choose(key)

    @cached_property
    def _features(self) -> Directory[Feature]:
        features = self.features.values()
        named = [*((each.name, each) for each in features), *self.features.items()]
        return Directory(f"{self.name} feature", {each.bit: each for each in features}, named)


def by_id(elements: list[Element], sort: type[E]) -> dict[int, E]:
    return {element.id: element for element in elements if isinstance(element, sort)}


@cache
def _load(number: int) -> Cluster:
    return Cluster(number)


def cluster(key: Key) -> Cluster:
    return _load(table.directory("cluster").choose(key))


def find_cluster(key: Key) -> Cluster | None:
    number = table.directory("cluster").find(key)
    return None if number is None else _load(number)


def clusters() -> list[Cluster]:
    return [_load(number) for number in table.ids("cluster")]
