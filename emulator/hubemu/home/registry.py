"""The one table of device kinds: those that are built in, and those that users register."""

from typing import NamedTuple

from ..errors import HomeError
from ..spelling import choose
from ..zigbee.clusters import PROFILES, Profile
from .bodies import BodyMaker, mechanism_for
from .kinds import KINDS, Quantities, UnknownKind

POWER_SOURCE = "PowerSource"
BLE_KINDS = ("contact", "motion", "climate", "leak", "smoke", "air-quality", "button")


class Recipe(NamedTuple):
    """Matter device types, and the optional clusters that a kind needs."""

    types: tuple[str, ...]
    clusters: tuple[str, ...] = ()


class Kind:
    """Equal only to itself, so whatever is cached by home notices a kind that was registered anew.

    `shape` changes with the quantities and the wire layout, and makes a stored device other
    hardware. That of a built-in kind is empty, since stored addresses follow from it.
    """

    __slots__ = ("body", "matter", "name", "quantities", "shape", "zigbee")

    def __init__(
        self,
        name: str,
        quantities: Quantities,
        body: BodyMaker,
        zigbee: Profile | None,
        matter: Recipe | None,
        shape: str = "",
    ) -> None:
        self.name = name
        self.quantities = quantities
        self.body = body
        self.zigbee = zigbee
        self.matter = matter
        self.shape = shape

    def __repr__(self) -> str:
        return f"<Kind {self.name}>"


_RECIPES = {
    "light": Recipe(("DimmableLight",)),
    "color-light": Recipe(("ExtendedColorLight",)),
    "switch": Recipe(("OnOffPlugInUnit",)),
    "plug": Recipe(
        ("OnOffPlugInUnit", "ElectricalSensor"),
        ("ElectricalPowerMeasurement", "ElectricalEnergyMeasurement"),
    ),
    "cover": Recipe(("WindowCovering",)),
    "lock": Recipe(("DoorLock", POWER_SOURCE)),
    "thermostat": Recipe(("Thermostat",)),
    "fan": Recipe(("Fan",), ("OnOff",)),
    "contact": Recipe(("ContactSensor", POWER_SOURCE)),
    "motion": Recipe(("OccupancySensor", "LightSensor", POWER_SOURCE)),
    "climate": Recipe(("TemperatureSensor", "HumiditySensor", POWER_SOURCE)),
    "leak": Recipe(("WaterLeakDetector", POWER_SOURCE)),
    "smoke": Recipe(("SmokeCoAlarm", POWER_SOURCE)),
    "air-quality": Recipe(
        ("AirQualitySensor",),
        ("CarbonDioxideConcentrationMeasurement", "Pm25ConcentrationMeasurement"),
    ),
    "button": Recipe(("GenericSwitch", POWER_SOURCE)),
}

_table = {
    name: Kind(name, quantities, mechanism_for(quantities), PROFILES[name], _RECIPES[name])
    for name, quantities in KINDS.items()
}


def all_kinds() -> tuple[Kind, ...]:
    """Also the key for a cache of anything that was read with them."""
    return tuple(_table.values())


def find_kind(given: str) -> Kind:
    try:
        return _table[choose("kind", given, _table)]
    except HomeError as error:
        raise UnknownKind(
            f"{error} A kind of your own must first be registered, by hubemu.kinds.register_kind"
            " or in hubctl's --plugin."
        ) from None


def add_kind(kind: Kind) -> None:
    if _table.setdefault(kind.name, kind) is not kind:
        if kind.name in KINDS:
            raise HomeError(f"The kind {kind.name!r} is built in. Choose another name.")
        raise HomeError(f"The kind {kind.name!r} is already registered. Unregister it first.")


def remove_kind(kind: Kind) -> None:
    if kind.name in KINDS:
        raise HomeError(f"The kind {kind.name!r} is built in, and cannot be unregistered.")
    if _table.get(kind.name) is kind:
        del _table[kind.name]
