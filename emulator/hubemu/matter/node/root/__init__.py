"""Endpoint 0: the clusters through which controllers commission and administer a node.

What outlasts a request lives in the node's `fabrics`, `fail_safe`, `window` and `settings`.
The clusters are views of those, and each is set up when it is first used.
"""

from functools import cache
from typing import TYPE_CHECKING

from ... import model
from ... import root_ids as ids
from ..cluster_server import ClusterServer
from . import (
    access_control,
    basic_information,
    general_commissioning,
    general_diagnostics,
    group_keys,
    network_commissioning,
    operational_credentials,
    window,
)

if TYPE_CHECKING:
    from ..node import Node

_FURNISHERS = {
    ids.ACCESS_CONTROL: access_control.furnish,
    ids.BASIC_INFORMATION: basic_information.furnish,
    ids.GENERAL_COMMISSIONING: general_commissioning.furnish,
    ids.NETWORK_COMMISSIONING: network_commissioning.furnish,
    ids.GENERAL_DIAGNOSTICS: general_diagnostics.furnish,
    ids.ADMINISTRATOR_COMMISSIONING: window.furnish,
    ids.OPERATIONAL_CREDENTIALS: operational_credentials.furnish,
    ids.GROUP_KEY_MANAGEMENT: group_keys.furnish,
}
# Other device types ask for time, TLS or a power source. Those clusters would only pretend.
SERVED_CONDITIONS = frozenset({"AclExtensionCond"})


@cache
def plan(
    via: str, conditions: frozenset[str] = frozenset(), about: tuple[str, ...] = ()
) -> model.EndpointPlan:
    """`about` names further attributes of Basic Information."""
    return model.compose(
        ids.ROOT_NODE,
        features={"NetworkCommissioning": ["TH" if via == "thread" else "WI"]},
        elements={"BasicInformation": ["SerialNumber", "Leave", *about]},
        conditions=conditions,
    )


def furnish(node: "Node", server: ClusterServer) -> None:
    if server.id in _FURNISHERS:
        _FURNISHERS[server.id](node, server)
