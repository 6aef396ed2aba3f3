"""Small homes that between them have each kind on each link, and what can be done to each kind."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from hubemu_firmware import tlv

MATTER_VIAS = ("wifi", "thread")
VIAS = ("zigbee", *MATTER_VIAS)
PERCENTAGES = range(1, 101)
ON_OFF = (True, False)


class Lever(NamedTuple):
    """A key that actions set. `by_matter` gives the `alyt.matter` arguments that set it too."""

    name: str
    values: Sequence
    by_matter: Callable[[object], dict]


def _matter(operation, cluster, element, content, **more):
    payload = tlv.encode(content).hex()
    return {"operation": operation, "cluster": cluster, "element": element, "tlv": payload, **more}


def _dim(percent):
    return _matter("invoke", 0x008, 4, {0: round(percent * 2.54), 1: 0, 2: 0, 3: 0})


LEVERS = {
    "light": Lever("light.brightness", PERCENTAGES, _dim),
    "thermostat": Lever(
        "thermostat.setpoint",
        [16 + quarters / 4 for quarters in range(56)],
        lambda degrees: _matter("write", 0x201, 0x12, tlv.Signed(round(degrees * 100))),
    ),
    "cover": Lever(
        "cover.position",
        PERCENTAGES,
        lambda position: _matter("invoke", 0x102, 5, {0: (100 - position) * 100}),
    ),
    "lock": Lever(
        "lock.locked",
        ON_OFF,
        lambda locked: _matter("invoke", 0x101, 0 if locked else 1, {}, timedMs=5000),
    ),
    "switch": Lever("switch.power", ON_OFF, lambda on: _matter("invoke", 0x006, int(on), {})),
}

# What a person or the weather may do: a capability, a key and its values.
CHANGES = {
    "light": [("light", "power", ON_OFF), ("light", "brightness", PERCENTAGES)],
    "thermostat": [
        ("thermostat", "mode", ("heat", "cool", "off")),
        ("thermostat", "temperature", range(-10, 40)),
    ],
    "climate": [("sensor.humidity", "value", PERCENTAGES), ("battery", "level", PERCENTAGES)],
    "cover": [("cover", "position", PERCENTAGES)],
    "lock": [("lock", "locked", ON_OFF)],
    "contact": [("sensor.contact", "open", ON_OFF)],
    "switch": [("switch", "power", ON_OFF)],
}


def _home(first):
    kinds = (list(CHANGES) * 2)[first:]
    places = [via for via in VIAS for _ in range(2)]
    pairs = [*zip(places, kinds, strict=False), ("ble", ("climate", "contact")[first % 2])]
    return {"devices": [{"name": f"{via} {kind}", "kind": kind, "via": via} for via, kind in pairs]}


HOMES = [_home(first) for first in range(len(CHANGES))]
