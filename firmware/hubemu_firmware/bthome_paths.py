"""BTHome objects, and the conversions from their bytes to normalised values."""

from . import conversions as convert

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .capability_model import BthomePaths

_GESTURES = {0x01: "single", 0x02: "double", 0x03: "triple", 0x04: "long", 0x80: "hold"}


def _unsigned(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _signed(data: bytes) -> int:
    return _unsigned(data) - ((data[-1] >> 7) << 8 * len(data))


def _binary(*object_ids: int) -> "BthomePaths":
    return tuple((each, lambda data: data[0] != 0) for each in object_ids)


TEMPERATURE: "BthomePaths" = (
    (0x02, lambda data: convert.hundredths(_signed(data))),
    (0x45, lambda data: _signed(data) / 10),
    (0x58, lambda data: convert.hundredths(_signed(data) * 35)),
    (0x57, lambda data: float(_signed(data))),
)
HUMIDITY: "BthomePaths" = (
    (0x03, lambda data: convert.hundredths(_unsigned(data))),
    (0x2E, lambda data: float(data[0])),
)
LUX: "BthomePaths" = ((0x05, lambda data: (_unsigned(data) + 50) // 100),)
CO2: "BthomePaths" = ((0x12, _unsigned),)
PM25: "BthomePaths" = ((0x0D, lambda data: float(_unsigned(data))),)
BATTERY: "BthomePaths" = ((0x01, lambda data: min(100, data[0])),)
GESTURE: "BthomePaths" = ((0x3A, lambda data: _GESTURES.get(data[0])),)

MOTION = _binary(0x21, 0x23)  # Motion, occupancy.
OPEN = _binary(0x11, 0x1A, 0x1B, 0x2D)  # Opening, door, garage door, window.
WET = _binary(0x20)
SMOKE = _binary(0x29)
CO = _binary(0x17)
