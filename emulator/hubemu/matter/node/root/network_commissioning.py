"""The Network Commissioning cluster of a device that is on its one network, and stays there."""

from typing import TYPE_CHECKING

from ...im.status import INVALID_ACTION, StatusError
from ..cluster_server import Caller, ClusterServer
from .serving import Fields, handle, show

if TYPE_CHECKING:
    from ..node import Node

_NETWORK = b"emulated"  # Eight bytes, so that it serves as an SSID and as an extended PAN ID.
_BAND_2_4_GHZ = 0
_ROUTER_CAPABLE_FULL_DEVICE = 0b1010
_THREAD_1_3 = 4

_SUCCESS = 0
_OUT_OF_RANGE = 1
_NETWORK_ID_NOT_FOUND = 3
_UNKNOWN_ERROR = 12
_FIXED = {
    "NetworkingStatus": _UNKNOWN_ERROR,
    "DebugText": "An emulated device cannot scan for networks or change its network.",
}


def furnish(node: "Node", server: ClusterServer) -> None:
    show(
        server,
        MaxNetworks=1,
        Networks=[{"NetworkId": _NETWORK, "Connected": True}],
        ScanMaxTimeSeconds=1,
        ConnectMaxTimeSeconds=1,
        InterfaceEnabled=True,
        LastNetworkingStatus=_SUCCESS,
        LastNetworkId=_NETWORK,
        LastConnectErrorValue=None,
    )
    server.on_write("InterfaceEnabled", _stay_enabled)
    if node.identity.via == "thread":
        show(server, SupportedThreadFeatures=_ROUTER_CAPABLE_FULL_DEVICE, ThreadVersion=_THREAD_1_3)
        handle(node, server, AddOrUpdateThreadNetwork=_refuse)
    else:
        show(server, SupportedWiFiBands=[_BAND_2_4_GHZ])
        handle(node, server, AddOrUpdateWiFiNetwork=_refuse)
    handle(
        node,
        server,
        ScanNetworks=_refuse,
        RemoveNetwork=_remove,
        ConnectNetwork=_connect,
        ReorderNetwork=_reorder,
    )


def _stay_enabled(enabled: bool, caller: Caller) -> None:
    if not enabled:
        raise StatusError(INVALID_ACTION)


def _refuse(node: "Node", fields: Fields, caller: Caller) -> Fields:
    node.fail_safe.require(caller)
    return _FIXED


def _remove(node: "Node", fields: Fields, caller: Caller) -> Fields:
    node.fail_safe.require(caller)
    return _FIXED if fields["NetworkId"] == _NETWORK else _answer(_NETWORK_ID_NOT_FOUND)


def _connect(node: "Node", fields: Fields, caller: Caller) -> Fields:
    node.fail_safe.require(caller)
    if fields["NetworkId"] != _NETWORK:
        return _answer(_NETWORK_ID_NOT_FOUND, ErrorValue=None)
    node.fail_safe.leave_breadcrumb(fields.get("Breadcrumb"))
    return _answer(_SUCCESS, ErrorValue=None)


def _reorder(node: "Node", fields: Fields, caller: Caller) -> Fields:
    node.fail_safe.require(caller)
    if fields["NetworkId"] != _NETWORK:
        return _answer(_NETWORK_ID_NOT_FOUND)
    if fields["NetworkIndex"]:
        return _answer(_OUT_OF_RANGE)
    node.fail_safe.leave_breadcrumb(fields.get("Breadcrumb"))
    return _answer(_SUCCESS, NetworkIndex=0)


def _answer(status: int, **more: int | None) -> Fields:
    return {"NetworkingStatus": status, **more}
