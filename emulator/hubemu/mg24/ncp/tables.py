"""The tables of children, addresses and groups."""

from ...zigbee import ezsp
from ...zigbee.ezsp import Fields
from .members import child_at
from .settings import ADDRESS_TABLE, CHILD_TABLE, MULTICAST_TABLE, config
from .stack import NO_NODE, Command, Stack

_GROUP_FIELDS = ("group", "endpoint", "network_index")
_MOST_EXTENDED_TIMEOUTS = 256


def _get_child(stack: Stack, fields: Fields) -> Fields | int:
    child = child_at(stack, fields["index"])
    if child is None:
        return stack.status.not_joined
    blank = stack.codec.blank(ezsp.RESPONSE, "getChildData")
    return blank | dict(zip(("eui64", "node", "node_type"), child, strict=True))


def _set_child(stack: Stack, fields: Fields) -> int:
    if fields["index"] >= config(stack, CHILD_TABLE):
        return stack.status.bad_index
    stack.nvm["children"][fields["index"]] = [fields["eui64"], fields["node_type"]]
    stack.nvm["members"][fields["eui64"]] = fields["node"]
    return stack.status.ok


def _get_group(stack: Stack, fields: Fields) -> Fields | int:
    if fields["index"] >= config(stack, MULTICAST_TABLE):
        return stack.status.bad_index
    entry = stack.ram["groups"].get(fields["index"], (0, 0, 0))
    return dict(zip(_GROUP_FIELDS, entry, strict=True), status=stack.status.ok)


def _set_group(stack: Stack, fields: Fields) -> int:
    if fields["index"] >= config(stack, MULTICAST_TABLE):
        return stack.status.bad_index
    stack.ram["groups"][fields["index"]] = [fields[name] for name in _GROUP_FIELDS]
    return stack.status.ok


def _get_address(stack: Stack, fields: Fields) -> Fields:
    eui64, node = stack.ram["addresses"].get(fields["index"], (bytes(8), NO_NODE))
    is_in_table = fields["index"] < config(stack, ADDRESS_TABLE)
    return {
        "status": stack.status.ok if is_in_table else stack.status.bad_index,
        "eui64": eui64,
        "node": node,
        "extended": eui64 in stack.ram["patient_with"],
    }


def _replace_address(stack: Stack, fields: Fields) -> Fields:
    former = _get_address(stack, fields)
    if former["status"] == stack.status.ok:
        stack.ram["addresses"][fields["index"]] = [fields["eui64"], fields["node"]]
        _set_extended_timeout(stack, fields)
    return former


def _get_extended_timeout(stack: Stack, fields: Fields) -> Fields:
    extended = fields["eui64"] in stack.ram["patient_with"]
    return {"extended": extended, "status": stack.status.ok if extended else stack.status.failed}


def _set_extended_timeout(stack: Stack, fields: Fields) -> int:
    others = [each for each in stack.ram["patient_with"] if each != fields["eui64"]]
    added = [fields["eui64"]] if fields["extended"] else []
    stack.ram["patient_with"] = (others + added)[-_MOST_EXTENDED_TIMEOUTS:]
    return stack.status.ok


COMMANDS: dict[str, Command] = {
    "getChildData": _get_child,
    "setChildData": _set_child,
    "getMulticastTableEntry": _get_group,
    "setMulticastTableEntry": _set_group,
    "getAddressTableInfo": _get_address,
    "getAddressTableRemoteEui64": _get_address,
    "getAddressTableRemoteNodeId": _get_address,
    "replaceAddressTableEntry": _replace_address,
    "getExtendedTimeout": _get_extended_timeout,
    "setExtendedTimeout": _set_extended_timeout,
}
