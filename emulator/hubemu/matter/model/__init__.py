"""Matter's data model: clusters, device types, and the rules that say what an endpoint holds.

    plan = compose(["Dimmable Light"], features={"LevelControl": ["Frequency"]})
    level = plan.server("LevelControl")
    on_level = level.attribute("OnLevel")
    value = on_level.type.from_tlv(tlv.decode(data))
    on_level.type.check(value, level.context(read_attribute_by_id))

Values are plain: None, bool, int (enums and bitmaps too), float, str, bytes, list, and dict keyed
by field name. An unknown name or an illegal composition is a `HomeError`, and a value that does not
fit is a `BadValue`.
"""

from .clusters import Cluster, cluster, clusters, find_cluster
from .composition import compose
from .containers import Field, List, Struct
from .device_types import DeviceType, device_type, device_types
from .elements import ADMINISTER, MANAGE, OPERATE, VIEW, Attribute, Command, Event, Feature
from .expressions import Context
from .plans import ClusterPlan, EndpointPlan
from .values import BadValue, Bitmap, DataType, Enum, OutOfRange, WrongType

__all__ = [
    "ADMINISTER",
    "MANAGE",
    "OPERATE",
    "VIEW",
    "Attribute",
    "BadValue",
    "Bitmap",
    "Cluster",
    "ClusterPlan",
    "Command",
    "Context",
    "DataType",
    "DeviceType",
    "EndpointPlan",
    "Enum",
    "Event",
    "Feature",
    "Field",
    "List",
    "OutOfRange",
    "Struct",
    "WrongType",
    "cluster",
    "clusters",
    "compose",
    "device_type",
    "device_types",
    "find_cluster",
]
