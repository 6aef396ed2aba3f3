"""The built-in kinds of device, and the physical quantities that each has."""

from typing import Any, NamedTuple

from ..errors import HomeError
from ..spelling import choose, shown

State = dict[str, dict[str, Any]]


class UnknownKind(HomeError):
    """A home names a kind that is neither built in nor registered."""


class Quantity(NamedTuple):
    """A switch, a number within `limits`, or one of `choices`, as the default shows."""

    default: Any
    limits: tuple[float, float] = (0, 100)
    choices: tuple[str, ...] = ()
    measured: bool = False  # A sensor can fail to measure, and then has None.
    derived: bool = False  # It follows from the others, and cannot be set.


Quantities = dict[str, dict[str, Quantity]]

_OFF = Quantity(False)
_TEMPERATURE = Quantity(21.0, (-273, 327), measured=True)
BATTERY = {"battery": {"level": Quantity(100, measured=True)}}
_DIMMABLE = {"power": _OFF, "brightness": Quantity(100)}
_HUE, _SATURATION = Quantity(0.0, (0, 360)), Quantity(0.0)
GESTURES = ("hold", "single", "double", "triple", "long")

KINDS: dict[str, Quantities] = {
    "light": {"light": _DIMMABLE},
    "color-light": {
        "light": {
            **_DIMMABLE,
            "colorTemp": Quantity(2700, (2000, 6500)),
            "color": Quantity({"h": 0, "s": 0}),
        }
    },
    "switch": {"switch": {"power": _OFF}},
    "plug": {
        "switch": {"power": _OFF},
        "energy": {
            "power": Quantity(0.0, (0, 3276)),
            "voltage": Quantity(230.0, (80, 300)),
            "current": Quantity(0.0, derived=True),
            "total": Quantity(0.0, (0, 1e9)),
        },
    },
    "cover": {
        "cover": {
            "position": Quantity(0),
            "moving": Quantity(False, derived=True),
            "calibrated": Quantity(True),
        }
    },
    "lock": {"lock": {"locked": Quantity(True)}, **BATTERY},
    "thermostat": {
        "thermostat": {
            "setpoint": Quantity(20.0, (5, 35)),
            "mode": Quantity("heat", choices=("auto", "cool", "heat", "off")),
            "temperature": _TEMPERATURE,
        }
    },
    "fan": {"fan": {"power": _OFF, "speed": Quantity(50)}},
    "contact": {"sensor.contact": {"open": _OFF}, **BATTERY},
    "motion": {
        "sensor.motion": {"detected": _OFF},
        "sensor.illuminance": {"lux": Quantity(120, (0, 1_000_000), measured=True)},
        **BATTERY,
    },
    "climate": {
        "sensor.temperature": {"value": _TEMPERATURE},
        "sensor.humidity": {"value": Quantity(45.0, measured=True)},
        **BATTERY,
    },
    "leak": {"sensor.leak": {"wet": _OFF}, **BATTERY},
    "smoke": {"sensor.smoke": {"alarm": _OFF}, **BATTERY},
    "air-quality": {
        "sensor.air_quality": {
            "co2": Quantity(450, (0, 1_000_000), measured=True),
            "pm25": Quantity(5.0, (0, 10_000), measured=True),
        }
    },
    "button": {"button": {"gesture": Quantity(None, choices=GESTURES)}, **BATTERY},
}
# Each quantity as the built-in kinds have it, by capability and key.
USUAL = {
    (capability, key): quantity
    for quantities in KINDS.values()
    for capability, by_key in quantities.items()
    for key, quantity in by_key.items()
} | {("sensor.co", "alarm"): _OFF}


def default_state(quantities: Quantities) -> State:
    return {
        capability: {key: quantity.default for key, quantity in by_key.items()}
        for capability, by_key in quantities.items()
    }


def capability_of(kind: str, quantities: Quantities, given: object) -> str:
    return choose(f"{kind} capability", given, quantities)


def key_of(quantities: Quantities, capability: str, given: object) -> str:
    return choose(f"{capability} key", given, quantities[capability])


def checked_value(owner: str | Quantities, capability: str, key: str, value: Any) -> Any:
    """The value as a device of this kind, or with these quantities, would hold it."""
    quantity = (KINDS[owner] if isinstance(owner, str) else owner)[capability][key]
    name = f"{capability}.{key}"
    if quantity.derived:
        raise HomeError(f"{name} follows from the device's other values, and cannot be set.")
    if value is None and quantity.measured:
        return None
    if quantity.choices:
        return choose(name, value, quantity.choices)
    if isinstance(quantity.default, bool):
        if not isinstance(value, bool):
            raise HomeError(f"{name} is true or false, not {shown(value)}.")
        return value
    if isinstance(quantity.default, dict):
        if not isinstance(value, dict) or value.keys() != {"h", "s"}:
            raise HomeError(f"{name} has the form {{h: 120, s: 100}}.")
        return {
            "h": round(_number(f"{name}.h", _HUE, value["h"])),
            "s": round(_number(f"{name}.s", _SATURATION, value["s"])),
        }
    number = _number(name, quantity, value)
    return round(number) if isinstance(quantity.default, int) else float(number)


def _number(name: str, quantity: Quantity, value: Any) -> float:
    lowest, highest = quantity.limits
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise HomeError(f"{name} is a plain number such as 21.5, not {shown(value)}.")
    if not lowest <= value <= highest:
        raise HomeError(f"{name} is from {lowest} to {highest:.12g}, not {shown(value)}.")
    return value
