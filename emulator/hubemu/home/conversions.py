"""A body's values in the units of the cluster library, which Zigbee and Matter share."""

import math
from collections.abc import Callable

from .bodies import Body

SYSTEM_MODES = {"off": 0, "auto": 1, "cool": 3, "heat": 4}
FAN_OFF, FAN_ON = 0, 4  # Between them lie low, medium and high.
COLDEST_MIREDS, WARMEST_MIREDS = 154, 500
LOWEST_SETPOINT, HIGHEST_SETPOINT = 500, 3500
FULL_SCALE = 254  # Of a level, a hue or a saturation.
ENHANCED_CIRCLE = 2**16


def times(factor: float) -> Callable[[float], int]:
    return lambda value: round(value * factor)


def to_scale(percent: float) -> int:
    return round(percent * 2.54)


def to_level(percent: float) -> int:
    return max(1, to_scale(percent))


def to_percent(scaled: int) -> int:
    return round(scaled / 2.54)


def to_hue(degrees: float) -> int:
    return round(degrees * FULL_SCALE / 360)


def to_enhanced_hue(degrees: float) -> int:
    return min(0xFFFE, round(degrees / 360 * ENHANCED_CIRCLE))


def to_degrees(hue: int, full_circle: int) -> int:
    return round(hue * 360 / full_circle)


def to_mireds(kelvin: float) -> int:
    return round(1e6 / kelvin)


def to_kelvin(mireds: int) -> int:
    # Many temperatures share these mireds. Show the roundest, which is likely what was meant.
    candidates = (int(round(1e6 / mireds, digits)) for digits in (-2, -1, 0))
    return next(each for each in candidates if to_mireds(each) == mireds)


def to_illuminance(lux: float) -> int:
    return round(10_000 * math.log10(lux)) + 1 if lux else 0


def to_fan_mode(speed: int) -> int:
    return math.ceil(speed * 3 / 100)


def to_fan_speed(mode: int) -> int:
    return mode * 100 // 3


def lock_state(body: Body) -> int:
    """Locked (1), unlocked (2), or with its bolt stuck on the way out (0)."""
    return 1 if body.state["lock"]["locked"] else 0 if body.is_stuck else 2


def cover_motion(body: Body) -> int:
    """Bits 0-1 are for the whole cover and 2-3 for its lift: 1 opening, 2 closing."""
    cover = body.state["cover"]
    if not cover["moving"]:
        return 0
    return 0b0101 if body.inner["target"] > cover["position"] else 0b1010
