"""The Basic Information cluster."""

from hashlib import sha256
from typing import TYPE_CHECKING

from ...root_ids import DATA_MODEL_REVISION, PATHS_PER_INVOKE, SPECIFICATION_VERSION
from ..cluster_server import ClusterServer
from .serving import cut, show_unless_set

if TYPE_CHECKING:
    from ..node import Node

SOFTWARE_VERSION = 1

_LEAST_THAT_MATTER_ASKS = {"CaseSessionsPerFabric": 3, "SubscriptionsPerFabric": 3}


def furnish(node: "Node", server: ClusterServer) -> None:
    usual = {
        "DataModelRevision": DATA_MODEL_REVISION,
        "SpecificationVersion": SPECIFICATION_VERSION,
        "VendorName": "hubemu",
        "VendorId": node.credentials.vendor,
        "ProductName": cut(node.identity.product, 32),
        "ProductId": node.credentials.product,
        "HardwareVersion": 1,
        "HardwareVersionString": "emulated",
        "SoftwareVersion": SOFTWARE_VERSION,
        "SoftwareVersionString": str(SOFTWARE_VERSION),
        "SerialNumber": node.identity.serial,
        "UniqueId": lambda: _unique_id(node),
        "CapabilityMinima": _LEAST_THAT_MATTER_ASKS,
        "MaxPathsPerInvoke": PATHS_PER_INVOKE,
    }
    show_unless_set(node, server, **usual | node.about)
    node.settings.serve(server, "NodeLabel")
    node.settings.serve(server, "Location")


def _unique_id(node: "Node") -> str:
    """It differs from the serial number, and changes with each factory reset."""
    return sha256(f"{node.identity.serial}/{node.memory['resets']}".encode()).hexdigest()[:32]
