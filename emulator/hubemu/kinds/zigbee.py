"""How a user's kind appears on Zigbee: rows that become the clusters of its one endpoint."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import HomeError
from ..home.kinds import Quantities, Quantity
from ..spelling import choose, shown
from ..zigbee import zcl
from ..zigbee.clusters import BATTERY, Attribute, Cluster, InvalidValue, Profile, profile, shows
from .quantities import find_field, own_value

if TYPE_CHECKING:
    from ..zigbee.application import Application

_TYPES = {
    "bool": zcl.BOOL,
    "map8": zcl.MAP8,
    "map16": zcl.MAP16,
    "enum8": zcl.ENUM8,
    "enum16": zcl.ENUM16,
    **{f"uint{8 * size}": zcl.UINT8 + size - 1 for size in (1, 2, 3, 4, 6)},
    **{f"int{8 * size}": zcl.INT16 + size - 2 for size in (1, 2, 3, 4)},
    "float": zcl.FLOAT,
}
_TAKEN = {
    0x0000: "is Basic, which every device has",
    0x0001: "comes with battery=True",
    zcl.IAS_ZONE: "is IAS Zone, whose enrolment only the built-in kinds have",
}
# So that a descriptor, and a cluster's reports, each fit in a message that is not fragmented.
_MAX_CLUSTERS, _MAX_ATTRIBUTES = 24, 5


class ZigbeeAttribute(NamedTuple):
    """Shows `field`: a number times `scale`, a bool as 0 or 1, a choice as its index."""

    field: str
    cluster: int
    attribute: int
    type: str
    scale: float = 1
    writable: bool = False


class ZigbeeCommand(NamedTuple):
    """Commands `field` to be `value`, or else what its payload starts with, as `type`."""

    field: str
    cluster: int
    command: int
    value: Any = None
    type: str | None = None
    scale: float = 1


ZigbeeRow = ZigbeeAttribute | ZigbeeCommand


class _Coding:
    """Between a quantity and a ZCL value."""

    def __init__(self, quantities: Quantities, field: str, type_name: str, scale: float) -> None:
        self.field = find_field(quantities, field)
        self.type = _TYPES[choose("Zigbee type", type_name, _TYPES)]
        self._quantity = quantity = quantities[self.field[0]][self.field[1]]
        self._scale = scale
        if not isinstance(scale, int | float) or not 0 < abs(scale) < 1e12:
            raise HomeError(f"The scale of {field} is a number other than 0, not {shown(scale)}.")
        for extreme in _extremes(quantity):
            if not self._holds(extreme):
                raise HomeError(f"{field} can be {extreme!r}, which does not fit in {type_name}.")

    def to_wire(self, value: Any) -> float:
        if self._quantity.choices:
            return self._quantity.choices.index(value)
        scaled: float = value if isinstance(value, bool) else value * self._scale
        return float(scaled) if self.type == zcl.FLOAT else round(scaled)

    def command(self, app: "Application", number: float | None) -> None:
        quantity = self._quantity
        value: Any
        if number is None:
            raise InvalidValue
        if quantity.choices or isinstance(quantity.default, bool):
            value = dict(enumerate(_extremes(quantity))).get(number)  # type: ignore[call-overload]
        else:
            value = number / self._scale
        try:
            value = own_value(quantity._replace(measured=False), *self.field, value)
        except HomeError:
            raise InvalidValue from None
        app.body.command(*self.field, value)

    def _holds(self, value: Any) -> bool:
        try:
            number = self.to_wire(value)
            encoded = zcl.encode_value(self.type, number)
        except OverflowError:
            return False
        is_too_large = self.type == zcl.BOOL and number > 1
        return not is_too_large and zcl.decode_value(self.type, encoded, 0)[0] is not None


def zigbee_profile(quantities: Quantities, rows: Sequence[ZigbeeRow], device_type: int) -> Profile:
    attributes: dict[int, dict[int, Attribute]] = {}
    commands: dict[int, dict[int, Callable[[Application, bytes], None]]] = {}
    for row in rows:
        if not isinstance(row, ZigbeeRow):
            raise HomeError(f"zigbee lists ZigbeeAttribute and ZigbeeCommand, not {shown(row)}.")
        cluster = _checked_id("cluster", row.cluster, 0xFFFF)
        if cluster in _TAKEN:
            raise HomeError(f"Cluster {cluster:#06x} {_TAKEN[cluster]}.")
        tables = attributes.setdefault(cluster, {}), commands.setdefault(cluster, {})
        if isinstance(row, ZigbeeAttribute):
            number = _free_id("attribute", row.attribute, 0xFFFF, cluster, tables[0])
            tables[0][number] = _attribute(quantities, row)
        else:
            number = _free_id("command", row.command, 0xFF, cluster, tables[1])
            tables[1][number] = _command(quantities, row)
    if len(attributes) > _MAX_CLUSTERS or max(map(len, attributes.values())) > _MAX_ATTRIBUTES:
        raise HomeError(
            f"It can have {_MAX_CLUSTERS} clusters, each with {_MAX_ATTRIBUTES} attributes."
        )
    clusters = {each: Cluster(attributes[each], commands[each]) for each in attributes}
    battery = BATTERY if "battery" in quantities else {}
    return profile(_checked_id("device type", device_type, 0xFFFF), battery, clusters)


def _attribute(quantities: Quantities, row: ZigbeeAttribute) -> Attribute:
    coding = _Coding(quantities, row.field, row.type, row.scale)
    if row.writable:
        _refuse_derived(quantities, *coding.field)
    write = coding.command if row.writable else None
    return shows(coding.type, *coding.field, coding.to_wire, write)


def _command(quantities: Quantities, row: ZigbeeCommand) -> Callable[["Application", bytes], None]:
    capability, key = find_field(quantities, row.field)
    _refuse_derived(quantities, capability, key)
    if (row.value is None) == (row.type is None):
        raise HomeError(f"A command for {row.field} has either a value or its payload's type.")
    if row.type is None:
        value = own_value(quantities[capability][key], capability, key, row.value)
        return lambda app, payload: app.body.command(capability, key, value)
    coding = _Coding(quantities, row.field, row.type, row.scale)
    return lambda app, payload: coding.command(app, zcl.decode_value(coding.type, payload, 0)[0])


def _refuse_derived(quantities: Quantities, capability: str, key: str) -> None:
    if quantities[capability][key].derived:
        raise HomeError(f"{capability}.{key} is derived, so the hub cannot set it.")


def _extremes(quantity: Quantity) -> Sequence[Any]:
    if isinstance(quantity.default, bool):
        return (False, True)
    return quantity.choices or quantity.limits


def _checked_id(what: str, number: object, highest: int) -> int:
    if type(number) is not int or not 0 <= number <= highest:
        raise HomeError(f"A Zigbee {what} is from 0 to {highest:#x}, not {shown(number)}.")
    return number


def _free_id(what: str, given: object, highest: int, cluster: int, used: dict[int, Any]) -> int:
    number = _checked_id(what, given, highest)
    if number in used:
        raise HomeError(f"Cluster {cluster:#06x} has the {what} {number:#06x} twice.")
    return number
