"""Hue and saturation from and to the three forms in which a Matter light may hold a colour."""

from .conversions import clamp, enhanced_hue, from_rgb, hue_degrees, level, percent, to_rgb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .board import Attributes

    Color = dict[str, float]

HUE = 0x0000
SATURATION = 0x0001
X = 0x0003
Y = 0x0004
ENHANCED_HUE = 0x4000
ENHANCED_MODE = 0x4001
XY_MAXIMUM = 0xFEFF

_XY_MODE = 1
_ENHANCED_HUE_MODE = 3
# Between linear sRGB and CIE XYZ, with white at D65.
_TO_XYZ = ((0.4124, 0.3576, 0.1805), (0.2126, 0.7152, 0.0722), (0.0193, 0.1192, 0.9505))
_TO_RGB = ((3.2406, -1.5372, -0.4986), (-0.9689, 1.8758, 0.0415), (0.0557, -0.2040, 1.0570))


def decode(heard: "Attributes") -> "Color | None":
    """A light need keep only that form up to date in which it was last told a colour."""
    mode = heard.get(ENHANCED_MODE)
    if mode == _XY_MODE:
        return decode_xy(heard)
    hue, enhanced, saturation = heard.get(HUE), heard.get(ENHANCED_HUE), heard[SATURATION]
    if hue is None or saturation is None:
        return None
    if enhanced is not None and (mode == _ENHANCED_HUE_MODE or abs((enhanced >> 8) - hue) <= 2):
        return {"h": hue_degrees(enhanced), "s": percent(saturation)}
    return {"h": round(hue * 360 / 254), "s": percent(saturation)}


def decode_xy(heard: "Attributes") -> "Color | None":
    if heard[X] is None or heard[Y] is None:
        return None
    x, y = heard[X] / 0x10000, heard[Y] / 0x10000
    linear = _multiply(_TO_RGB, (x, y, 1 - x - y))
    peak = max(linear)
    return from_rgb(*(_compress(clamp(each / peak, 0, 1)) for each in linear)) if peak > 0 else None


def as_enhanced_hue(color: "Color") -> "tuple[int, int]":
    return enhanced_hue(color["h"]), level(color["s"])


def as_hue(color: "Color") -> "tuple[int, int]":
    return round(color["h"] * 254 / 360), level(color["s"])


def as_xy(color: "Color") -> "tuple[int, int]":
    x, y, z = _multiply(_TO_XYZ, [_expand(each) for each in to_rgb(color)])
    return round(x / (x + y + z) * 0x10000), round(y / (x + y + z) * 0x10000)


def _multiply(matrix: "Sequence[Sequence[float]]", vector: "Sequence[float]") -> "list[float]":
    return [row[0] * vector[0] + row[1] * vector[1] + row[2] * vector[2] for row in matrix]


def _expand(channel: float) -> float:
    return channel / 12.92 if channel <= 0.04045 else float(((channel + 0.055) / 1.055) ** 2.4)


def _compress(linear: float) -> float:
    return linear * 12.92 if linear <= 0.0031308 else float(1.055 * linear ** (1 / 2.4) - 0.055)
