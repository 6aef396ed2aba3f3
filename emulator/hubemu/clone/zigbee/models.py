"""A catalogue model as a product with the standard clusters for what it exposes."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import TYPE_CHECKING

from ...errors import HomeError
from ...home import conversions as units
from ...home.kinds import GESTURES
from ...zigbee import zcl, zdo
from ...zigbee.clusters import DOOR_LOCK, MULTISTATE_INPUT
from ...zigbee.node import TEST_MANUFACTURER
from ...zigbee.wire import HOME_AUTOMATION_PROFILE
from . import actuators, color, sensors
from .actuators import COVERING, FAN, LEVEL, ON_OFF, THERMOSTAT
from .product import BASIC, MANUFACTURER, MODEL, Clusters, Endpoint, Product, Values
from .values import fitted, standard_type

if TYPE_CHECKING:
    from ...catalogue import Key, Model, ZigbeeFacts

Keys = dict[str, "Key"]
Capabilities = dict[str, Keys]

_ZONE_TYPES = {
    capability: zone_type
    for zone_type, (capability, _) in sensors.ZONES.items()
    if capability != "sensor.motion"
}
# An endpoint has one On/Off cluster, one motor and one zone.
_RIVALS = ({"light", "switch", "fan"}, {"cover", "lock"}, set(_ZONE_TYPES))
# The first that an endpoint has gives its type, as the hub tells a light from a switch by that.
_DEVICE_TYPES = {
    "light": 0x0101,
    "switch": 0x0002,
    "fan": 0x0003,
    "cover": 0x0202,
    "lock": 0x000A,
    "thermostat": 0x0301,
    **dict.fromkeys(_ZONE_TYPES, 0x0402),
    "sensor.motion": 0x0107,
    "sensor.temperature": 0x0302,
    "energy": 0x0053,
}
_SIMPLE_SENSOR, _SMART_PLUG, _WHITE_LIGHT, _COLOR_LIGHT = 0x000C, 0x0051, 0x010C, 0x010D
_DIVISORS = {"power": 10, "voltage": 10, "current": 1000, "total": 1000}


def product_of(model: "Model") -> Product:
    facts = model.zigbee
    if facts is None:
        raise HomeError(f"{model.name} is not a Zigbee product.")
    if not facts.parts:
        has = f" It has: {', '.join(facts.unmodelled[:8])}." if facts.unmodelled else ""
        raise HomeError(f"{model.name} has no capability that the hub knows.{has}")
    endpoints = dict(sorted(_endpoints(facts)))
    identity = facts.identities[0] if facts.identities else None
    maker = (identity and identity.manufacturer) or model.brand
    basic: dict[int, int | str] = {
        0x0000: 8,
        MANUFACTURER: maker,
        MODEL: (identity and identity.model) or model.model,
    }
    first = next(iter(endpoints.values()))
    first.servers = {BASIC: _typed(BASIC, basic), **first.servers}
    role = zdo.END_DEVICE_ROLE if facts.power == "battery" else zdo.ROUTER_ROLE
    descriptor = zdo.usual_descriptor(role, TEST_MANUFACTURER)
    name = model.name[:120]
    return Product("zigbee", name, descriptor, endpoints, name, True, tuple(_gaps(facts)))


def _gaps(facts: "ZigbeeFacts") -> Iterator[str]:
    if facts.unmodelled:
        yield f"Features: {', '.join(facts.unmodelled)}"
    if facts.buttons:
        yield f"Which button was pressed, as they share one gesture: {', '.join(facts.buttons)}"
    if facts.vendor_protocol:
        yield (
            "Tuya's datapoints: the real product speaks those instead of standard clusters, so the"
            " hub would not see these capabilities on it"
        )
    yield "Its real clusters: the catalogue names only functions, which get the standard ones"


def _endpoints(facts: "ZigbeeFacts") -> Iterator[tuple[int, Endpoint]]:
    """Gangs that share an endpoint, and functions that cannot, go on to free ones."""
    real = {part.endpoint for part in facts.parts}
    free = (number for number in count(min(real)) if number not in real)
    taken = set()
    for part in facts.parts:
        for capabilities in _apart(part.capabilities):
            number = next(free) if part.endpoint in taken else part.endpoint
            taken.add(number)
            yield number, _endpoint(capabilities, part.name)


def _apart(capabilities: Capabilities) -> list[Capabilities]:
    groups: list[Capabilities] = []
    for name, keys in capabilities.items():
        rivals = next((each for each in _RIVALS if name in each), set())
        # Beside a thermostat, On/Off is not taken to be the fan's.
        rivals = rivals | {"fan": {"thermostat"}, "thermostat": {"fan"}}.get(name, set())
        group = next((each for each in groups if not rivals & each.keys()), None)
        if group is None:
            groups.append(group := {})
        group[name] = keys
    return groups


def _endpoint(has: Capabilities, label: str) -> Endpoint:
    servers: Clusters = {}
    for name, keys in has.items():
        servers |= _clusters(name, keys)
    if has.keys() & {"light", "switch", "fan", "cover"}:
        servers[zcl.GROUPS] = _typed(zcl.GROUPS, {0x0000: 0})
    endpoint = Endpoint(HOME_AUTOMATION_PROFILE, _device_type(has), dict(sorted(servers.items())))
    endpoint.label = label
    if "thermostat" in has:
        mode = has["thermostat"].get("mode")
        endpoint.modes = (mode and mode.choices) or ("heat",)
    if "button" in has:
        endpoint.gestures = has["button"]["gesture"].choices or GESTURES
    return endpoint


def _device_type(has: Capabilities) -> int:
    light = has.get("light", {})
    if "color" in light or "colorTemp" in light:
        return _COLOR_LIGHT if "color" in light else _WHITE_LIGHT
    if has.keys() >= {"switch", "energy"}:
        return _SMART_PLUG
    return next((number for name, number in _DEVICE_TYPES.items() if name in has), _SIMPLE_SENSOR)


def _clusters(name: str, keys: Keys) -> Clusters:
    """Only what a download would have to say. The rest follows as it does for a clone."""
    if name in _ZONE_TYPES:
        return {zcl.IAS_ZONE: _typed(zcl.IAS_ZONE, {sensors.ZONE_TYPE: _ZONE_TYPES[name]})}
    match name:
        case "light":
            return _light(keys)
        case "switch":
            return {ON_OFF: {}}
        case "fan":
            return {ON_OFF: {}, LEVEL: {}, FAN: _typed(FAN, {0x0001: 0})}
        case "cover":
            values = _typed(COVERING, {0x0000: 0})
            values[actuators.OPERATIONAL_STATUS] = (zcl.MAP8, 0)
            return {COVERING: values if "position" in keys else values | {actuators.LIFT: None}}
        case "lock":
            return {DOOR_LOCK: _typed(DOOR_LOCK, {0x0001: 0, 0x0002: 1})}
        case "thermostat":
            return {THERMOSTAT: _thermostat(keys)}
        case "energy":
            return _meter(keys)
        case "button":
            return {MULTISTATE_INPUT: {}}
        case "battery":
            cluster = sensors.POWER_CONFIGURATION
            return {cluster: _typed(cluster, {sensors.BATTERY_LEVEL: 200})}
    measured = sensors.MEASUREMENTS.items()
    return {cluster: {} for cluster, ((of, key), _) in measured if of == name and key in keys}


def _light(keys: Keys) -> Clusters:
    clusters: Clusters = {ON_OFF: {}, LEVEL: {}} if "brightness" in keys else {ON_OFF: {}}
    values = {color.CAPABILITIES: 0}
    if "color" in keys:
        values[color.CAPABILITIES] |= color.BY_HUE | color.BY_ENHANCED_HUE | color.BY_XY
    if "colorTemp" in keys:
        values[color.CAPABILITIES] |= color.BY_TEMPERATURE
        warmest, coldest = map(units.to_mireds, keys["colorTemp"].limits or (2000, 6500))
        values[color.COLDEST] = max(coldest, color.ANY_MIREDS[0])
        values[color.WARMEST] = min(warmest, color.ANY_MIREDS[-1])
    if values[color.CAPABILITIES]:
        clusters[color.COLOR] = _typed(color.COLOR, values)
    return clusters


def _thermostat(keys: Keys) -> Values:
    limits = keys["setpoint"].limits if "setpoint" in keys else None
    lowest, highest = map(units.times(100), limits or (5, 35))
    modes = keys["mode"].choices if "mode" in keys else ()
    values = {actuators.LOWEST_HEATING: lowest, actuators.HIGHEST_HEATING: highest}
    values[actuators.SEQUENCE] = 2 if "cool" not in modes else 4 if "heat" in modes else 0
    return _typed(THERMOSTAT, values)


def _meter(keys: Keys) -> Clusters:
    clusters: Clusters = {}
    for key, cluster, _, _, multiplier, _ in sensors.DIALS:
        if key in keys:
            scale = _typed(cluster, {multiplier: 1, multiplier + 1: _DIVISORS[key]})
            clusters.setdefault(cluster, {}).update(scale)
    for key, cluster, attribute, *_ in sensors.DIALS:
        if key not in keys and cluster in clusters:
            clusters[cluster][attribute] = None
    return clusters


def _typed(cluster: int, plain: Mapping[int, int | str]) -> Values:
    values: Values = {}
    for attribute, given in plain.items():
        zcl_type = standard_type(cluster, attribute) or 0
        value = fitted(zcl_type, given)
        assert value is not None
        values[attribute] = (zcl_type, value)
    return values
