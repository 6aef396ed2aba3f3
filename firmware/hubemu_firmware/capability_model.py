"""The row types of the capability table."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .board import Attributes, Plain


class Invoke:
    """A cluster command. `payload` makes its bytes from a normalised value."""

    def __init__(self, command: int, payload: "Callable[[Any], bytes] | None" = None) -> None:
        self.command = command
        self.payload = payload


class Toggle:
    """One command for true and another for false."""

    def __init__(self, on: int, off: int) -> None:
        self.on = on
        self.off = off


class Store:
    """An attribute write. `encode` also sees the cluster's attributes, as last heard or told."""

    def __init__(self, encode: "Callable[[Any, Attributes], tuple[int, int]]") -> None:
        self.encode = encode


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
        path: Plain = {"cluster": self.cluster}
        if self.decode is not None:
            path["attributes"] = [each for each, _ in self.attributes] + list(self.constants)
        if isinstance(self.write, Invoke):
            path["commands"] = [self.write.command]
        elif isinstance(self.write, Toggle):
            path["commands"] = sorted((self.write.on, self.write.off))
        elif self.write is not None:
            path["writesAttribute"] = True
        return path


class Field:
    """One key of a capability. Without a schema it has no value, and is pressed.

    A `device_class` makes it a LAN entity of its own. A `momentary` field is an occurrence, not
    a state. An `internal` one only feeds LAN entities, and MCP does not show it.
    """

    def __init__(
        self,
        key: str,
        schema: "Plain | None",
        zigbee: ZigbeePath,
        unit: str = "",
        device_class: str = "",
        decimals: int = 0,
        momentary: bool = False,
        internal: bool = False,
    ) -> None:
        self.key = key
        self.schema = schema
        self.zigbee = zigbee
        self.unit = unit
        self.device_class = device_class
        self.decimals = decimals
        self.momentary = momentary
        self.internal = internal
        self.writable = zigbee.write is not None
        self.command = "press" if schema is None else "set"

    def definition(self) -> "Plain":
        row: Plain = {"key": self.key, "zigbee": self.zigbee.definition()}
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
    `device_types`, `cluster` and `zone_type` that are given.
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
