"""Device kinds of your own. `docs/extending.md` is the guide."""

from ..home.kinds import Quantity
from .behaviour import Behaviour
from .registration import Registration, kind_names, register_kind, unregister_kind
from .zigbee import ZigbeeAttribute, ZigbeeCommand

__all__ = [
    "Behaviour",
    "Quantity",
    "Registration",
    "ZigbeeAttribute",
    "ZigbeeCommand",
    "kind_names",
    "register_kind",
    "unregister_kind",
]
