"""Decides which capabilities a Matter endpoint has, from what its node tells of it."""

from .capabilities import CAPABILITIES
from .matter_paths import BATTERY, BRIDGED_INFORMATION, POWER_SOURCE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Plain
    from .capability_model import Field, MatterPath

ROOT = 0
_AGGREGATOR = 0x000E
_POWER_SOURCE_TYPE = 0x0011
_UTILITY_TYPES = (0x11, 0x12, 0x13, 0x14, 0x16, 0x19, 0x130, 0x50D, 0x510)
# First and last of each run of IDs in the Matter 1.5 device library.
# fmt: off
_APPLICATION_TYPES = (
    (0x0A, 0x0B), (0x0E, 0x0F), (0x15, 0x15), (0x17, 0x18), (0x22, 0x24), (0x27, 0x2D),
    (0x40, 0x45), (0x70, 0x7C), (0x90, 0x91), (0x100, 0x101), (0x103, 0x107), (0x10A, 0x10D),
    (0x10F, 0x110), (0x140, 0x148), (0x202, 0x203), (0x230, 0x231), (0x23E, 0x23E),
    (0x301, 0x307), (0x309, 0x30A), (0x50C, 0x50C), (0x50F, 0x50F), (0x511, 0x514),
    (0x840, 0x840), (0x850, 0x850),
)
# fmt: on


class Layout:
    """A node's endpoints as a tree."""

    def __init__(self, endpoints: "list[Plain]") -> None:
        self._by_id = {endpoint["id"]: endpoint for endpoint in endpoints}
        # By parent, the endpoints that are nothing but a battery.
        self._batteries: dict[int, list[Plain]] = {}
        for endpoint in endpoints:
            if _types(endpoint) == [_POWER_SOURCE_TYPE] and _has_battery(endpoint):
                self._batteries.setdefault(endpoint["parent"], []).append(endpoint)

    def bridged(self, endpoint: "Plain") -> "Plain | None":
        """The endpoint that stands for the bridged device of which this is all or a part."""
        for each in self._enclosing(endpoint):
            if BRIDGED_INFORMATION in each["clusters"]:
                return each
        return None

    def describe(self, endpoint: "Plain") -> "Plain":
        """What matching adds to a device's record. `paths` has each field's endpoint and name."""
        learned: Plain = {"endpoint": endpoint["id"], "capabilities": {}, "paths": {}}
        bridged = self.bridged(endpoint)
        if bridged is not None:
            learned["bridged"] = bridged["id"]
        if not _is_understood(_types(endpoint)):
            return learned
        battery = self._battery(endpoint)
        claimed: dict[tuple[int, int], str] = {}
        for capability in CAPABILITIES:
            for field in capability.fields:
                source = battery if field.matter is BATTERY else endpoint
                path = _best_path(field, source)
                if path is None:
                    continue
                # A dimmer may also list the plain switch's type, and is then only a light.
                place = (path.cluster, path.attributes[0][0] if path.attributes else -1)
                if claimed.setdefault(place, capability.name) != capability.name:
                    continue
                name = capability.name + "." + field.key
                learned["capabilities"].setdefault(capability.name, []).append(field.key)
                learned["paths"][name] = [source["id"], path.name]
                if field.writable and not _can_write(path, source):
                    learned.setdefault("readOnly", []).append(name)
        return learned

    def _battery(self, endpoint: "Plain") -> "Plain":
        """The nearest endpoint with a battery, or else this one."""
        for each in self._enclosing(endpoint):
            if _has_battery(each):
                return each
            # Of several, any might be the one that feeds this endpoint.
            beside = self._batteries.get(each["id"], ())
            if len(beside) == 1:
                return beside[0]
        return endpoint

    def _enclosing(self, endpoint: "Plain") -> "list[Plain]":
        """An endpoint and its ancestors, as far as they are the same physical thing."""
        seen = {endpoint["id"]}
        found = [endpoint]
        while BRIDGED_INFORMATION not in found[-1]["clusters"]:
            parent = self._by_id.get(found[-1]["parent"])
            if parent is None or parent["id"] in seen or _AGGREGATOR in _types(parent):
                break
            seen.add(parent["id"])
            found.append(parent)
        return found


def _types(endpoint: "Plain") -> "list[int]":
    return [each[0] for each in endpoint["types"]]


def _is_understood(types: "list[int]") -> bool:
    """What a cluster means on a type from a vendor or from the future is not ours to guess."""
    return any(first <= each <= last for each in types for first, last in _APPLICATION_TYPES) or (
        bool(types) and all(each in _UTILITY_TYPES for each in types)
    )


def _has_battery(endpoint: "Plain") -> bool:
    return POWER_SOURCE in endpoint["clusters"] and _fits(BATTERY[0], endpoint)


def _best_path(field: "Field", endpoint: "Plain") -> "MatterPath | None":
    """A path that can only be read will do if the field has a value and there is no better."""
    fitting = [
        path
        for path in field.matter
        if path.cluster in endpoint["clusters"] and _fits(path, endpoint)
    ]
    for path in fitting:
        if _can_write(path, endpoint):
            return path
    return fitting[0] if fitting and field.schema is not None else None


def _fits(path: "MatterPath", endpoint: "Plain") -> bool:
    """What the node does not tell is not held against it, as long as it tells something."""
    cluster = endpoint["clusters"][path.cluster]
    features, attributes = cluster["features"], cluster["attributes"]
    if path.device_types and not any(each in path.device_types for each in _types(endpoint)):
        return False
    if features is not None and features & path.features != path.features:
        return False
    if attributes is None or not path.attributes:
        return features is not None or not path.features
    return path.attributes[0][0] in attributes


def _can_write(path: "MatterPath", endpoint: "Plain") -> bool:
    accepted = endpoint["clusters"][path.cluster]["accepted"]
    return path.write is not None and (
        accepted is None or all(command in accepted for command in path.write.commands)
    )
