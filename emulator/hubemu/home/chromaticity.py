"""Hue and saturation as CIE 1931 x and y in 65,536ths, by way of sRGB."""

from colorsys import hsv_to_rgb, rgb_to_hsv

_SCALE = 2**16
_Matrix = tuple[tuple[float, float, float], ...]
_RGB_TO_XYZ = ((0.4124, 0.3576, 0.1805), (0.2126, 0.7152, 0.0722), (0.0193, 0.1192, 0.9505))
_XYZ_TO_RGB = ((3.2406, -1.5372, -0.4986), (-0.9689, 1.8758, 0.0415), (0.0557, -0.2040, 1.0570))


def to_xy(color: dict[str, int]) -> tuple[int, int]:
    rgb = hsv_to_rgb(color["h"] / 360, color["s"] / 100, 1)
    x, y, z = _product(_RGB_TO_XYZ, [_linear(each) for each in rgb])
    return round(x / (x + y + z) * _SCALE), round(y / (x + y + z) * _SCALE)


def from_xy(x: int, y: int) -> dict[str, int]:
    """A point outside the gamut becomes a colour on its edge."""
    rgb = [max(0.0, each) for each in _product(_XYZ_TO_RGB, [x, y, _SCALE - x - y])]
    brightest = max(rgb)
    hue, saturation, _ = rgb_to_hsv(*(_encoded(each / brightest) for each in rgb))
    percent = round(saturation * 100)
    return {"h": round(hue * 360) % 360 if percent else 0, "s": percent}


def _product(matrix: _Matrix, vector: list[float]) -> list[float]:
    return [a * vector[0] + b * vector[1] + c * vector[2] for a, b, c in matrix]


def _linear(value: float) -> float:
    return value / 12.92 if value <= 0.04045 else float(((value + 0.055) / 1.055) ** 2.4)


def _encoded(value: float) -> float:
    return value * 12.92 if value <= 0.0031308 else float(1.055 * value ** (1 / 2.4) - 0.055)
