"""What a hub finds on a device of each Matter type that has only what the type requires.

The ledger names a type and no clusters, so this is all that is known of a Matter product. It is a
table so that indexing boots no device; a test holds it to what the hub reports.
"""

_Keys = dict[str, tuple[str, ...]]

_ON_OFF: _Keys = {"light": ("power",)}
_DIMMABLE: _Keys = {"light": ("power", "brightness")}
_SWITCH: _Keys = {"switch": ("power",)}
_FAN: _Keys = {"fan": ("power", "speed")}
_THERMOSTAT: _Keys = {"thermostat": ("setpoint", "mode", "temperature")}
_POWER: _Keys = {"energy": ("power", "voltage", "current")}
_ENERGY: _Keys = {"energy": ("power", "total")}

CAPABILITIES_OF_TYPE: dict[int, _Keys] = {
    0x000A: {"lock": ("locked",)},
    0x000F: {"button": ("gesture",)},
    0x0015: {"sensor.contact": ("open",)},
    0x0017: _POWER,
    0x0018: {**_POWER, "battery": ("level",)},
    0x002B: _FAN,
    0x002D: _FAN,
    0x0043: {"sensor.leak": ("wet",)},
    0x0072: _THERMOSTAT,
    0x0076: {"sensor.smoke": ("alarm",)},
    0x007A: _FAN,
    0x0100: _ON_OFF,
    0x0101: _DIMMABLE,
    0x0106: {"sensor.illuminance": ("lux",)},
    0x0107: {"sensor.motion": ("detected",)},
    0x010A: _SWITCH,
    0x010B: _DIMMABLE,
    0x010C: {"light": ("power", "brightness", "colorTemp")},
    0x010D: {"light": ("power", "brightness", "colorTemp", "color")},
    0x010F: _SWITCH,
    0x0110: _DIMMABLE,
    0x0144: _ON_OFF,
    0x0202: {"cover": ("open", "close", "stop", "position")},
    0x0301: _THERMOSTAT,
    0x0302: {"sensor.temperature": ("value",)},
    0x0307: {"sensor.humidity": ("value",)},
    0x0309: _ENERGY,
    0x050C: _ENERGY,
    0x0514: {"energy": ("power", "voltage", "current", "total")},
}
