"""Conversions that Zigbee and Matter share, since Matter's clusters descend from Zigbee's."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .board import Attributes

HEATING_SETPOINT = 0x0012
COOLING_SETPOINT = 0x0011
SYSTEM_MODE = 0x001C

_SYSTEM_MODES = {"off": 0, "auto": 1, "cool": 3, "heat": 4}
_MODE_NAMES = {number: name for name, number in _SYSTEM_MODES.items()}


def from_one(attribute: int, convert: "Callable[[Any], Any]") -> "Callable[[Attributes], Any]":
    """The decoder of a field that follows from one attribute."""

    def decode(heard: "Attributes") -> "Any":
        value = heard[attribute]
        return None if value is None else convert(value)

    return decode


def hundredths(value: int) -> float:
    return value / 100


def lowest_bit(bits: int) -> bool:
    return bits & 1 == 1


def percent(level: int) -> int:
    return round(level * 100 / 254)


def level(share: float) -> int:
    return round(share * 254 / 100)


def mireds(temperature: int) -> int:
    return round(1_000_000 / temperature)


def kelvin(reciprocal: int) -> "int | None":
    """The roundest temperature that gives these mireds, so that 2700 K reads back as 2700."""
    if not reciprocal:
        return None
    for step in (100, 10):
        temperature = round(1_000_000 / reciprocal / step) * step
        if temperature and mireds(temperature) == reciprocal:
            return temperature
    return round(1_000_000 / reciprocal)


def enhanced_hue(degrees: float) -> int:
    return min(0xFFFE, round(degrees * 0x10000 / 360))


def hue_degrees(enhanced: int) -> int:
    return round(enhanced * 360 / 0x10000)


def shows_white(color_mode: int) -> bool:
    return color_mode == 2


def to_rgb(color: "dict[str, float]") -> "list[float]":
    sectors = [(offset + color["h"] / 60) % 6 for offset in (5, 3, 1)]
    return [1 - color["s"] / 100 * clamp(min(each, 4 - each), 0, 1) for each in sectors]


def from_rgb(*channels: float) -> "dict[str, float]":
    red, green, blue = (clamp(channel, 0, 1) for channel in channels)
    peak = max(red, green, blue)
    spread = peak - min(red, green, blue)
    if not spread:
        return {"h": 0, "s": 0}
    if peak == red:
        sector = (green - blue) / spread
    elif peak == green:
        sector = 2 + (blue - red) / spread
    else:
        sector = 4 + (red - green) / spread
    return {"h": round(sector * 60) % 360, "s": round(spread / peak * 100)}


def clamp(value: float, lowest: float, highest: float) -> float:
    return min(max(value, lowest), highest)


def is_moving(operational_status: int) -> bool:
    return operational_status & 3 != 0


def is_opening(operational_status: int) -> bool:
    return operational_status & 3 == 1


def is_locked(lock_state: int) -> bool:
    """State 0 is "not fully locked" and 3 is "unlatched", and neither is locked."""
    return lock_state == 1


def lux(logarithm: int) -> int:
    return round(10 ** ((logarithm - 1) / 10000)) if logarithm else 0


def fine_dust(micrograms: float) -> "float | None":
    return round(micrograms * 10) / 10 if 0 <= micrograms <= 1e6 else None


def battery_level(half_percents: int) -> int:
    return min(100, half_percents // 2)


def mode_name(system_mode: int) -> "str | None":
    return _MODE_NAMES.get(system_mode)


def encode_mode(name: str, expected: "Attributes") -> "tuple[int, int]":
    return SYSTEM_MODE, _SYSTEM_MODES[name]


def decode_setpoint(heard: "Attributes") -> "float | None":
    value = heard[_active_setpoint(heard[SYSTEM_MODE])]
    return None if value is None else hundredths(value)


def encode_setpoint(degrees: float, expected: "Attributes") -> "tuple[int, int]":
    return _active_setpoint(expected.get(SYSTEM_MODE)), round(degrees * 100)


def _active_setpoint(mode: "int | None") -> int:
    return COOLING_SETPOINT if mode == _SYSTEM_MODES["cool"] else HEATING_SETPOINT
