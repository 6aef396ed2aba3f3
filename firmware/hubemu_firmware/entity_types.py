"""How a capability looks as an ESPHome entity: its listing, its state, and its commands.

Field names are those of ESPHome's `api.proto`. `fields` and `values` are by key.
"""

from .conversions import clamp, from_rgb, to_rgb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .board import Plain
    from .capability_model import Field

    Fields = dict[str, Field]
    Writes = list[tuple[str, Any]]

_ON_OFF, _BRIGHTNESS, _WHITE, _RGB = 1, 3, 11, 35
_CLIMATE_MODES = {"off": 0, "cool": 2, "heat": 3, "auto": 6}
_HAS_CURRENT_TEMPERATURE = 1
_DIAGNOSTIC = 2
_MEASUREMENT, _TOTAL_INCREASING = 1, 2
_NAN = float("nan")


class EntityType:
    name = ""

    def listing(self, fields: "Fields") -> "Plain":
        return {}

    def state(self, fields: "Fields", values: "Plain", fresh: bool) -> "Plain | None":
        """`values` holds the fields that have one. None if there is nothing true to tell."""
        return None

    def writes(self, fields: "Fields", command: "Plain") -> "Writes":
        return []


class Switch(EntityType):
    name = "switch"

    def state(self, fields: "Fields", values: "Plain", fresh: bool) -> "Plain | None":
        return {"state": values["power"]} if "power" in values else None

    def writes(self, fields: "Fields", command: "Plain") -> "Writes":
        return [("power", command["state"])]


class Light(EntityType):
    name = "light"

    def listing(self, fields: "Fields") -> "Plain":
        listing: Plain = {"supported_color_modes": _color_modes(fields)}
        if "colorTemp" in fields:
            warmest, coldest = _bounds(fields["colorTemp"])
            listing["min_mireds"] = 1_000_000 / coldest
            listing["max_mireds"] = 1_000_000 / warmest
        return listing

    def state(self, fields: "Fields", values: "Plain", fresh: bool) -> "Plain | None":
        if "power" not in values:
            return None
        modes = _color_modes(fields)
        state = {
            "state": values["power"],
            "brightness": values.get("brightness", 100) / 100,
            "color_mode": modes[0] if values.get("white", True) else modes[-1],
            "color_brightness": 1.0,
        }
        if "colorTemp" in values:
            state["color_temperature"] = 1_000_000 / values["colorTemp"]
        if "color" in values:
            state["red"], state["green"], state["blue"] = to_rgb(values["color"])
        return state

    def writes(self, fields: "Fields", command: "Plain") -> "Writes":
        if command["has_state"] and not command["state"]:
            return [("power", False)]
        writes: Writes = []
        if command["has_color_temperature"] and "colorTemp" in fields:
            kelvin = 1_000_000 / max(1, command["color_temperature"])
            writes.append(("colorTemp", clamp(round(kelvin), *_bounds(fields["colorTemp"]))))
        if command["has_rgb"] and "color" in fields:
            writes.append(("color", from_rgb(command["red"], command["green"], command["blue"])))
        # Setting a level also switches on.
        if command["has_brightness"] and "brightness" in fields:
            least = 1 if command["brightness"] > 0 else 0
            writes.append(("brightness", clamp(round(command["brightness"] * 100), least, 100)))
        elif command["has_state"]:
            writes.append(("power", True))
        return writes


class Fan(EntityType):
    name = "fan"

    def listing(self, fields: "Fields") -> "Plain":
        return {"supports_speed": "speed" in fields, "supported_speed_count": 100}

    def state(self, fields: "Fields", values: "Plain", fresh: bool) -> "Plain | None":
        if "power" not in values:
            return None
        return {"state": values["power"], "speed_level": values.get("speed", 0)}

    def writes(self, fields: "Fields", command: "Plain") -> "Writes":
        if command["has_speed_level"] and (command["state"] or not command["has_state"]):
            return [("speed", clamp(command["speed_level"], 0, 100))]
        return [("power", command["state"])] if command["has_state"] else []


class Cover(EntityType):
    name = "cover"

    def listing(self, fields: "Fields") -> "Plain":
        return {"supports_position": "position" in fields, "supports_stop": True}

    def state(self, fields: "Fields", values: "Plain", fresh: bool) -> "Plain | None":
        if "position" not in values:
            return None
        operation = (1 if values.get("opening") else 2) if values.get("moving") else 0
        return {"position": values["position"] / 100, "current_operation": operation}

    def writes(self, fields: "Fields", command: "Plain") -> "Writes":
        if command["stop"]:
            return [("stop", None)]
        if not command["has_position"]:
            return []
        if "position" not in fields:
            return [("open" if command["position"] > 0 else "close", None)]
        return [("position", clamp(round(command["position"] * 100), 0, 100))]


class Lock(EntityType):
    name = "lock"

    def state(self, fields: "Fields", values: "Plain", fresh: bool) -> "Plain | None":
        return {"state": (1 if values["locked"] else 2) if fresh else 0}

    def writes(self, fields: "Fields", command: "Plain") -> "Writes":
        return [("locked", command["command"] == 1)] if command["command"] in (0, 1) else []


class Climate(EntityType):
    name = "climate"

    def listing(self, fields: "Fields") -> "Plain":
        listing: Plain = {
            "supported_modes": sorted(_CLIMATE_MODES.values()),
            "feature_flags": _HAS_CURRENT_TEMPERATURE,
            "supports_current_temperature": True,
            "visual_target_temperature_step": 0.5,
            "visual_current_temperature_step": 0.1,
        }
        if "setpoint" in fields:
            lowest, highest = _bounds(fields["setpoint"])
            listing["visual_min_temperature"] = lowest
            listing["visual_max_temperature"] = highest
        return listing

    def state(self, fields: "Fields", values: "Plain", fresh: bool) -> "Plain | None":
        if "mode" not in values:
            return None
        return {
            "mode": _CLIMATE_MODES[values["mode"]],
            "current_temperature": values.get("temperature", _NAN),
            "target_temperature": values.get("setpoint", _NAN),
        }

    def writes(self, fields: "Fields", command: "Plain") -> "Writes":
        writes: Writes = []
        if command["has_mode"]:
            modes = _CLIMATE_MODES.items()
            writes.extend(("mode", name) for name, number in modes if number == command["mode"])
        if command["has_target_temperature"]:
            writes.append(("setpoint", round(command["target_temperature"] * 100) / 100))
        return writes


class BinarySensor(EntityType):
    name = "binary_sensor"

    def listing(self, fields: "Fields") -> "Plain":
        return {"device_class": _only(fields).device_class}

    def state(self, fields: "Fields", values: "Plain", fresh: bool) -> "Plain | None":
        return {"state": values[_only(fields).key]} if fresh else {"missing_state": True}


class Sensor(EntityType):
    name = "sensor"

    def listing(self, fields: "Fields") -> "Plain":
        field = _only(fields)
        return {
            "device_class": field.device_class,
            "unit_of_measurement": field.unit,
            "accuracy_decimals": field.decimals,
            "state_class": _TOTAL_INCREASING if field.device_class == "energy" else _MEASUREMENT,
            "entity_category": _DIAGNOSTIC if field.device_class == "battery" else 0,
        }

    def state(self, fields: "Fields", values: "Plain", fresh: bool) -> "Plain | None":
        if fresh:
            return {"state": values[_only(fields).key]}
        return {"state": _NAN, "missing_state": True}


class Event(EntityType):
    name = "event"

    def listing(self, fields: "Fields") -> "Plain":
        field = _only(fields)
        assert field.schema is not None
        return {"device_class": field.device_class, "event_types": field.schema["enum"]}


CAPABILITY_TYPES = {
    each.name: each for each in (Switch(), Light(), Fan(), Cover(), Lock(), Climate())
}


def type_of_field(field: "Field") -> EntityType:
    if field.momentary:
        return Event()
    return BinarySensor() if field.schema == {"type": "boolean"} else Sensor()


def _only(fields: "Fields") -> "Field":
    return next(iter(fields.values()))


def _bounds(field: "Field") -> "tuple[int, int]":
    assert field.schema is not None
    return field.schema["minimum"], field.schema["maximum"]


def _color_modes(fields: "Fields") -> "list[int]":
    modes = [mode for key, mode in (("colorTemp", _WHITE), ("color", _RGB)) if key in fields]
    return modes or [_BRIGHTNESS if "brightness" in fields else _ON_OFF]
