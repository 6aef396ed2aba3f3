"""A sensor's values as a BTHome v2 advert. The firmware has a decoder of its own."""

from typing import Any, NamedTuple

from ..home.bodies import Body

_FLAGS = b"\x02\x01\x06"  # Discoverable, and LE only.
_SERVICE_DATA = b"\x16\xd2\xfc"
_VERSION_2 = 0x40
_VERSION_AND_ENCRYPTION = 0xE1
_NAMES = (b"\x08", b"\x09")  # Shortened, and complete.
_PACKET_ID = 0x00
_PROBLEM = 0x26
_BUTTON = 0x3A
_EVENTS = {None: 0x00, "single": 0x01, "double": 0x02, "triple": 0x03, "long": 0x04, "hold": 0x80}


class _Object(NamedTuple):
    id: int
    size: int = 1
    steps: int = 1  # In one unit.
    signed: bool = False

    def encode(self, value: Any) -> bytes:
        """A sensor saturates at the top of its range."""
        raw = min(round(value * self.steps), (1 << 8 * self.size - self.signed) - 1)
        return raw.to_bytes(self.size, "little", signed=self.signed)


_OBJECTS = {
    ("battery", "level"): _Object(0x01),
    ("sensor.temperature", "value"): _Object(0x02, 2, 100, signed=True),
    ("sensor.humidity", "value"): _Object(0x03, 2, 100),
    ("sensor.illuminance", "lux"): _Object(0x05, 3, 100),
    ("sensor.air_quality", "pm25"): _Object(0x0D, 2),
    ("sensor.contact", "open"): _Object(0x11),
    ("sensor.air_quality", "co2"): _Object(0x12, 2),
    ("sensor.leak", "wet"): _Object(0x20),
    ("sensor.motion", "detected"): _Object(0x21),
    ("sensor.smoke", "alarm"): _Object(0x29),
}


def objects_of(body: Body, gesture: str | None = None) -> bytes:
    """BTHome has no "no value", so a failed measurement is left out, and a problem is reported."""
    objects = {}
    for capability, by_key in body.quantities.items():
        for key in by_key:
            if capability == "button":
                objects[_BUTTON] = bytes((_EVENTS[gesture],))
            elif (value := body.reading(capability, key)) is None:
                objects[_PROBLEM] = b"\x01"
            else:
                row = _OBJECTS[capability, key]
                objects[row.id] = row.encode(value)
    return b"".join(bytes((each,)) + objects[each] for each in sorted(objects))


def advert(packet_id: int, objects: bytes) -> bytes:
    element = _SERVICE_DATA + bytes((_VERSION_2, _PACKET_ID, packet_id)) + objects
    return _FLAGS + bytes((len(element),)) + element


def described(data: bytes) -> tuple[str, bool] | None:
    """Of anyone's BTHome advert: its name, and whether it is version 2 and not encrypted."""
    name, info, at = "", None, 0
    while at < len(data) and data[at]:
        element, at = data[at + 1 : at + 1 + data[at]], at + 1 + data[at]
        if element[:1] in _NAMES:
            name = element[1:].decode(errors="replace")
        elif element.startswith(_SERVICE_DATA) and element != _SERVICE_DATA:
            info = element[len(_SERVICE_DATA)]
    return None if info is None else (name, info & _VERSION_AND_ENCRYPTION == _VERSION_2)


def packet_id_in(data: bytes) -> int | None:
    """Of an advert that is laid out as ours are."""
    head = _SERVICE_DATA + bytes((_VERSION_2, _PACKET_ID))
    rest = data[len(_FLAGS) + 1 :]
    return rest[len(head)] if len(rest) > len(head) and rest.startswith(head) else None
