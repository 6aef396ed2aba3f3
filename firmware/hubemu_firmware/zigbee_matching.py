"""Decides which capabilities a Zigbee endpoint has, from its answers in the interview."""

from .capabilities import CAPABILITIES
from .matter_naming import clean_name
from .zigbee_paths import FAN_CONTROL, IAS_ZONE, ZONE_TYPE, ways_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Attributes, Plain
    from .capability_model import Capability, Field, ZigbeePath

_MAINS_INTERVAL_MS = 300_000
_SLEEPY_INTERVAL_MS = 3_600_000
_BASIC, _MAKER, _MODEL = 0x0000, 0x0004, 0x0005
_ON_OFF_SWITCH, _LEVEL_OUTPUT = 0x0000, 0x0003


def probe() -> "dict[int, list[int]]":
    """The attributes to ask a new device for, by cluster."""
    clusters = {IAS_ZONE: {ZONE_TYPE}, _BASIC: {_MAKER, _MODEL}}
    for capability in CAPABILITIES:
        for field in capability.fields:
            for way in ways_of(field.zigbee):
                wanted = clusters.setdefault(way.path.cluster, set())
                wanted.update(way.path.constants + way.asks)
                wanted.update(attribute for attribute, _ in way.path.attributes)
    return {cluster: sorted(wanted) for cluster, wanted in clusters.items()}


def describe(sleepy: bool, endpoint: "Plain") -> "Plain":
    """What pairing adds to a device's record. `ways` names each field's, unless it is the usual."""
    clusters = endpoint["clusters"]
    capabilities: dict[str, list[str]] = {}
    ways = {}
    constants = []
    # A ceiling fan's On/Off and Level may be its lamp's, and then they are not also the fan's.
    driven: list[object] = []
    for capability in CAPABILITIES:
        for field in capability.fields if _matches(capability, endpoint, sleepy) else ():
            fitting = [
                way
                for way in ways_of(field.zigbee)
                if _has(way.path, clusters)
                and way.fits(clusters[way.path.cluster])
                and way.path.write not in driven
            ]
            if fitting:
                if fitting[0].path.write is not None:
                    driven.append(fitting[0].path.write)
                capabilities.setdefault(capability.name, []).append(field.key)
                if fitting[0].name:
                    ways[field.key] = fitting[0].name
                cluster = fitting[0].path.cluster
                for attribute in fitting[0].path.constants:
                    if type(clusters[cluster].get(attribute)) is int:
                        constants.append([cluster, attribute, clusters[cluster][attribute]])
    learned = {
        "endpoint": endpoint["id"],
        "intervalMs": _SLEEPY_INTERVAL_MS if sleepy else _MAINS_INTERVAL_MS,
        "capabilities": capabilities,
        "constants": constants,
    }
    return learned | {"ways": ways} if ways else learned


def has_own_function(capabilities: "dict[str, list[str]]") -> bool:
    return any(name != "battery" for name in capabilities)


def path_of(record: "Plain", field: "Field") -> "ZigbeePath":
    name = record["ways"].get(field.key) if "ways" in record else None
    for way in ways_of(field.zigbee) if name else ():
        if way.name == name:
            return way.path
    return field.zigbee


def unused_clusters(endpoint: "Plain", learned: "Plain") -> "list[int]":
    used = {_BASIC}
    for capability in CAPABILITIES:
        for field in capability.fields:
            if field.key in learned["capabilities"].get(capability.name, ()):
                used.add(path_of(learned, field).cluster)
    return sorted(cluster for cluster in endpoint["clusters"] if cluster not in used)


def name_in(endpoints: "list[Plain]") -> str:
    """Its maker and model, or nothing."""
    for endpoint in endpoints:
        basic = endpoint["clusters"].get(_BASIC, {})
        maker, model = _text(basic.get(_MAKER)), _text(basic.get(_MODEL))
        if maker or model:
            is_named = model.lower().startswith(maker.lower())
            return clean_name(model if is_named else maker + " " + model)
    return ""


def _text(value: object) -> str:
    """Some pad their strings with NULs, and what follows those is rubbish."""
    return clean_name(value.split("\0")[0]) if isinstance(value, str) else ""


def _matches(capability: "Capability", endpoint: "Plain", sleepy: bool) -> bool:
    clusters = endpoint["clusters"]
    if capability.name == "switch" and endpoint["type"] in (_ON_OFF_SWITCH, _LEVEL_OUTPUT):
        # Relays use these types, but so do fans, and buttons that report a press as On/Off.
        is_button = sleepy and endpoint["type"] == _ON_OFF_SWITCH
        return not is_button and FAN_CONTROL not in clusters
    return (
        (not capability.device_types or endpoint["type"] in capability.device_types)
        and (capability.cluster is None or capability.cluster in clusters)
        and capability.zone_type in (None, clusters.get(IAS_ZONE, {}).get(ZONE_TYPE))
    )


def _has(path: "ZigbeePath", clusters: "dict[int, Attributes]") -> bool:
    return path.cluster in clusters and (
        not path.attributes or path.attributes[0][0] in clusters[path.cluster]
    )
