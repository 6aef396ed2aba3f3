"""What all the servers of one cluster plan share: its attributes, and their defaults as TLV."""

from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from hubemu_firmware.tlv import encode

from ..model import Attribute, ClusterPlan

GENERATED_COMMAND_LIST = 0xFFF8
ACCEPTED_COMMAND_LIST = 0xFFF9
ATTRIBUTE_LIST = 0xFFFB
FEATURE_MAP = 0xFFFC
CLUSTER_REVISION = 0xFFFD

# EventList (0xFFFA) is deprecated.
GLOBAL_NAMES = {
    GENERATED_COMMAND_LIST: "GeneratedCommandList",
    ACCEPTED_COMMAND_LIST: "AcceptedCommandList",
    ATTRIBUTE_LIST: "AttributeList",
    FEATURE_MAP: "FeatureMap",
    CLUSTER_REVISION: "ClusterRevision",
}

_tables: "WeakKeyDictionary[ClusterPlan, AttributeTable]" = WeakKeyDictionary()


class AttributeTable:
    __slots__ = ("_defaults", "attributes")

    def __init__(self, plan: ClusterPlan) -> None:
        listed = {id: each for id, each in plan.attributes.items() if id not in plan.unlisted}
        self.attributes = listed | _global_attributes()
        self._defaults: dict[int, bytes] = {}

    def default(self, plan: ClusterPlan, attribute: int) -> bytes:
        """It is handed the plan each time, as holding it would keep both alive for ever."""
        tlv = self._defaults.get(attribute)
        if tlv is None:
            tlv = self._defaults[attribute] = encode(self._encodable(plan, attribute))
        return tlv

    def _encodable(self, plan: ClusterPlan, attribute: int) -> Any:
        if attribute in plan.attributes:
            return plan.attributes[attribute].type.to_tlv(plan.defaults[attribute])
        return {
            GENERATED_COMMAND_LIST: sorted(plan.generated),
            ACCEPTED_COMMAND_LIST: sorted(plan.commands),
            ATTRIBUTE_LIST: sorted(self.attributes),
            FEATURE_MAP: plan.feature_map,
            CLUSTER_REVISION: plan.revision,
        }[attribute]


def table_of(plan: ClusterPlan) -> AttributeTable:
    table = _tables.get(plan)
    if table is None:
        table = _tables[plan] = AttributeTable(plan)
    return table


@cache
def _global_attributes() -> dict[int, Attribute]:
    return {id: Attribute(id, name, {"access": "R V"}, {}) for id, name in GLOBAL_NAMES.items()}
