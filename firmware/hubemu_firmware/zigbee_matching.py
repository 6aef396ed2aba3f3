"""Decides which capabilities a Zigbee endpoint has, from its answers in the interview."""

from .capabilities import CAPABILITIES
from .zigbee_paths import IAS_ZONE, ZONE_TYPE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Attributes, Plain
    from .capability_model import Capability, Field

_MAINS_INTERVAL_MS = 300_000
_SLEEPY_INTERVAL_MS = 3_600_000


def probe() -> "dict[int, list[int]]":
    """The attributes to ask a new device for, by cluster."""
    clusters = {IAS_ZONE: {ZONE_TYPE}}
    for capability in CAPABILITIES:
        for field in capability.fields:
            wanted = clusters.setdefault(field.zigbee.cluster, set())
            wanted.update(field.zigbee.constants)
            wanted.update(attribute for attribute, _ in field.zigbee.attributes)
    return {cluster: sorted(wanted) for cluster, wanted in clusters.items()}


def describe(sleepy: bool, endpoint: "Plain") -> "Plain":
    """What pairing adds to a device's record."""
    clusters = endpoint["clusters"]
    capabilities: dict[str, list[str]] = {}
    constants = []
    for capability in CAPABILITIES:
        for field in capability.fields if _matches(capability, endpoint) else ():
            if _has(field, clusters):
                capabilities.setdefault(capability.name, []).append(field.key)
                cluster = field.zigbee.cluster
                for attribute in field.zigbee.constants:
                    if type(clusters[cluster].get(attribute)) is int:
                        constants.append([cluster, attribute, clusters[cluster][attribute]])
    return {
        "endpoint": endpoint["id"],
        "intervalMs": _SLEEPY_INTERVAL_MS if sleepy else _MAINS_INTERVAL_MS,
        "capabilities": capabilities,
        "constants": constants,
    }


def _matches(capability: "Capability", endpoint: "Plain") -> bool:
    clusters = endpoint["clusters"]
    return (
        (not capability.device_types or endpoint["type"] in capability.device_types)
        and (capability.cluster is None or capability.cluster in clusters)
        and capability.zone_type in (None, clusters.get(IAS_ZONE, {}).get(ZONE_TYPE))
    )


def _has(field: "Field", clusters: "dict[int, Attributes]") -> bool:
    path = field.zigbee
    return path.cluster in clusters and (
        not path.attributes or path.attributes[0][0] in clusters[path.cluster]
    )
