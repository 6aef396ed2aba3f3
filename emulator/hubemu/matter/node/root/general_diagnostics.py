"""The General Diagnostics cluster."""

from typing import TYPE_CHECKING

from ....clock import MS, SECOND
from ...im.status import CONSTRAINT_ERROR, StatusError
from ..cluster_server import Caller, ClusterServer
from .serving import Fields, handle, show_unless_set

if TYPE_CHECKING:
    from ..node import Node

POWER_ON = 1

_INTERFACE_TYPES = {"wifi": 1, "thread": 4}


def furnish(node: "Node", server: ClusterServer) -> None:
    show_unless_set(
        node,
        server,
        NetworkInterfaces=lambda: [_interface(node)],
        RebootCount=lambda: min(max(node.memory["boots"] - 1, 0), 0xFFFF),
        UpTime=lambda: node.uptime // SECOND,
        TestEventTriggersEnabled=False,
    )
    handle(node, server, TestEventTrigger=_refuse_trigger, TimeSnapshot=_time_snapshot)


def _interface(node: "Node") -> Fields:
    via, eui64 = node.identity.via, bytes.fromhex(node.identity.serial)
    return {
        "Name": via,
        "IsOperational": True,
        "OffPremiseServicesReachableIPv4": None,
        "OffPremiseServicesReachableIPv6": None,
        "HardwareAddress": eui64 if via == "thread" else b"\x02" + eui64[3:],
        "IPv4Addresses": [],
        "IPv6Addresses": [],
        "Type": _INTERFACE_TYPES[via],
    }


def _refuse_trigger(node: "Node", fields: Fields, caller: Caller) -> None:
    """The node has no key that enables them."""
    raise StatusError(CONSTRAINT_ERROR)


def _time_snapshot(node: "Node", fields: Fields, caller: Caller) -> Fields:
    return {"SystemTimeMs": node.uptime // MS, "PosixTimeMs": None}
