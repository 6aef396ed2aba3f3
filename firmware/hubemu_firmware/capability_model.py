"""The row types of the capability table."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .board import Attributes, Plain
    from .matter_values import ValueType

    # Each is an object's ID and the decoder of its bytes. The first that an advert has counts.
    BthomePaths = tuple[tuple[int, Callable[[bytes], Any]], ...]


class Invoke:
    """A cluster command. `payload` makes its ZCL bytes or TLV fields from a normalised value."""

    def __init__(self, command: int, payload: "Callable[[Any], Any] | None" = None) -> None:
        self.command = command
        self.payload = payload
        self.commands = [command]


class Toggle:
    """One command for true and another for false."""

    def __init__(self, on: int, off: int) -> None:
        self.on = on
        self.off = off
        self.commands = sorted((on, off))


class Store:
    """An attribute write. `encode` also sees the cluster's attributes, as last heard or told."""

    def __init__(self, encode: "Callable[[Any, Attributes], tuple[int, int]]") -> None:
        self.encode = encode
        self.commands: list[int] = []


class ZigbeePath:
    """Where a field lives on a Zigbee device.

    `attributes` (ID and ZCL type) are reported, and a device needs the first to have the field.
    `constants` are read once, at pairing. `decode` gets the cluster's last heard attributes, and
    raises KeyError if one that it needs is not among them.
    """

    def __init__(
        self,
        cluster: int,
        attributes: "tuple[tuple[int, int], ...]",
        decode: "Callable[[Attributes], Any] | None" = None,
        write: "Invoke | Toggle | Store | None" = None,
        constants: "tuple[int, ...]" = (),
    ) -> None:
        self.cluster = cluster
        self.attributes = attributes
        self.decode = decode
        self.write = write
        self.constants = constants

    def definition(self) -> "Plain":
        attributes = [each for each, _ in self.attributes] + list(self.constants)
        return _path_definition(self.cluster, attributes, self.write)


class MatterPath:
    """One place where a field may live on a Matter endpoint.

    `attributes` (ID and type) are followed. An endpoint needs the first of them, all the
    `features` and, if any are given, one of the `device_types`. `decode` is as for Zigbee. A
    momentary field has `events` instead: by ID, what makes its value from an event's fields.
    Stored records hold the `name`, which tells a field's paths apart. If it `needs_power` and the
    capability's power is in another cluster, that is switched too: off for 0, and else on.
    """

    def __init__(
        self,
        cluster: int,
        attributes: "tuple[tuple[int, ValueType], ...]" = (),
        decode: "Callable[[Attributes], Any] | None" = None,
        write: "Invoke | Toggle | Store | None" = None,
        features: int = 0,
        device_types: "tuple[int, ...]" = (),
        events: "dict[int, Callable[[Any], Any]] | None" = None,
        timed: bool = False,
        name: str = "",
        needs_power: bool = False,
    ) -> None:
        self.cluster = cluster
        self.attributes = attributes
        self.decode = decode
        self.write = write
        self.features = features
        self.device_types = device_types
        self.events = events or {}
        self.timed = timed
        self.needs_power = needs_power
        self.name = name

    def definition(self) -> "Plain":
        path = _path_definition(self.cluster, [each for each, _ in self.attributes], self.write)
        for name, value in (
            ("deviceTypes", list(self.device_types)),
            ("features", self.features),
            ("events", sorted(self.events)),
            ("timed", self.timed),
        ):
            if value:
                path[name] = value
        return path


def _path_definition(
    cluster: int, attributes: "list[int]", write: "Invoke | Toggle | Store | None"
) -> "Plain":
    path: Plain = {"cluster": cluster}
    if attributes:
        path["attributes"] = attributes
    if isinstance(write, Store):
        path["writesAttribute"] = True
    elif write is not None:
        path["commands"] = list(write.commands)
    return path


class Field:
    """One key of a capability. Without a schema it has no value, and is pressed.

    A `device_class` makes it a LAN entity of its own. A `momentary` field is an occurrence, not
    a state. An `internal` one only feeds LAN entities, and MCP does not show it. Of the `matter`
    paths, the first that fits an endpoint counts.
    """

    def __init__(
        self,
        key: str,
        schema: "Plain | None",
        zigbee: ZigbeePath,
        matter: "tuple[MatterPath, ...]" = (),
        unit: str = "",
        device_class: str = "",
        decimals: int = 0,
        momentary: bool = False,
        internal: bool = False,
        bthome: "BthomePaths" = (),
    ) -> None:
        self.key = key
        self.schema = schema
        self.zigbee = zigbee
        self.matter = matter
        self.bthome = bthome
        self.unit = unit
        self.device_class = device_class
        self.decimals = decimals
        self.momentary = momentary
        self.internal = internal
        self.writable = zigbee.write is not None or any(path.write for path in matter)
        self.command = "press" if schema is None else "set"

    def definition(self) -> "Plain":
        row: Plain = {"key": self.key, "zigbee": self.zigbee.definition()}
        row["matter"] = [path.definition() for path in self.matter]
        if self.bthome:
            row["bthome"] = {"objects": [object_id for object_id, _ in self.bthome]}
        if self.writable:
            row["command"] = self.command
        if self.schema is not None:
            row["schema"] = self.schema
        if self.unit:
            row["unit"] = self.unit
        return row


class Capability:
    """`entity` is the type of the one LAN entity that shows all the fields, if there is one.

    A Zigbee endpoint has the capability if it has one of the fields, and also matches the
    `device_types`, `cluster` and `zone_type` that are given. A Matter path has its own conditions.
    """

    def __init__(
        self,
        name: str,
        title: str,
        fields: "tuple[Field, ...]",
        entity: str = "",
        device_types: "tuple[int, ...]" = (),
        cluster: "int | None" = None,
        zone_type: "int | None" = None,
    ) -> None:
        self.name = name
        self.title = title
        self.fields = fields
        self.entity = entity
        self.device_types = device_types
        self.cluster = cluster
        self.zone_type = zone_type

    def definition(self) -> "Plain":
        match: Plain = {}
        if self.device_types:
            match["deviceTypes"] = list(self.device_types)
        if self.cluster is not None:
            match["cluster"] = self.cluster
        if self.zone_type is not None:
            match["zoneType"] = self.zone_type
        return {
            "capability": self.name,
            "title": self.title,
            "zigbee": match,
            "fields": [field.definition() for field in self.fields if not field.internal],
        }
