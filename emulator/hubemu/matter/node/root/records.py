"""The DNS-SD records by which controllers find a node."""

from typing import TYPE_CHECKING

from ...network.port import COMMISSIONABLE, OPERATIONAL, Record

if TYPE_CHECKING:
    from ..node import Node
    from .window import Invitation

_FACTORY_CODE, _ADMINISTRATORS_CODE = 1, 2
# How a user makes the node commissionable: by power, or through an administrator.
_PAIRING_HINTS = {_FACTORY_CODE: 0b001, _ADMINISTRATORS_CODE: 0b100}


def of(node: "Node") -> list[Record]:
    """They give no intervals for resending, since the node has the default ones."""
    records = []
    for fabric in node.fabrics:
        instance = fabric.instance_name(fabric.node_id)
        records.append(Record(OPERATIONAL, instance, (f"_I{instance.partition('-')[0]}",), {}))
    if invitation := node.window.invitation:
        records.append(_commissionable(node, invitation))
    return records


def _commissionable(node: "Node", invitation: "Invitation") -> Record:
    discriminator, vendor = invitation["discriminator"], node.vendor
    mode = _ADMINISTRATORS_CODE if node.window.is_open else _FACTORY_CODE
    subtypes = [f"_L{discriminator}", f"_S{discriminator >> 8}", f"_V{vendor}", "_CM"]
    text = {
        "D": str(discriminator),
        "CM": str(mode),
        "VP": f"{vendor}+{node.product}",
        "PH": str(_PAIRING_HINTS[mode]),
    }
    if label := node.settings.get("NodeLabel"):
        text["DN"] = label
    applications = (each.plan for each in node.data.endpoints.values() if each.number)
    if first := next((each for each in applications if each.device_types), None):
        text["DT"] = str(first.device_types[0][0])
        subtypes.append(f"_T{text['DT']}")
    return Record(COMMISSIONABLE, invitation["instance"], tuple(subtypes), text)
