"""The trust centre: who may join, and who has come and gone."""

from ...clock import SECOND
from ...zigbee import ezsp
from ...zigbee.ezsp import Fields
from ...zigbee.wire import COORDINATOR
from .network import network_id
from .settings import CHILD_TABLE, TRANSIENT_KEY_SECONDS, config, policy
from .stack import JOINS, NO_NODE, REMOVED_CHILDREN, Command, Stack

HASHED_LINK_KEY = 0x80

_SHORT_ADDRESSES = 0xFFF7
_USE_PRECONFIGURED_KEY, _NO_ACTION = 0, 3
_MOST_TRANSIENT_KEYS = 64


def admit(stack: Stack, eui64: bytes, sleepy: bool) -> tuple[int, bytes] | None:
    if not (stack.ram["open"] and _shares_a_key(stack, eui64)):
        return None
    members = stack.nvm["members"]
    node: int = members.get(eui64) or int.from_bytes(eui64[:2], "little") % _SHORT_ADDRESSES + 1
    while node in stack.air.joined:
        node = node % _SHORT_ADDRESSES + 1
    stack.ram["counts"][JOINS] += 1
    _take_in(stack, node, eui64, sleepy)
    _tell_host(stack, node, eui64, ezsp.UNSECURED_JOIN, _USE_PRECONFIGURED_KEY)
    return node, network_id(stack)


def rejoined(stack: Stack, node: int, eui64: bytes, sleepy: bool) -> None:
    if stack.ram["up"]:
        _take_in(stack, node, eui64, sleepy)
        _tell_host(stack, node, eui64, ezsp.SECURED_REJOIN, _NO_ACTION)


def left(stack: Stack, node: int, eui64: bytes) -> None:
    if not stack.ram["up"]:
        return
    index = _child_index(stack, eui64)
    if index is not None:
        del stack.nvm["children"][index]
        stack.ram["counts"][REMOVED_CHILDREN] += 1
        _tell_of_child(stack, index, False, node, eui64)
    stack.nvm["members"].pop(eui64, None)
    _tell_host(stack, node, eui64, ezsp.DEVICE_LEFT, _NO_ACTION)


def child_at(stack: Stack, index: int) -> tuple[bytes, int, int] | None:
    """Its long address, short address and node type."""
    eui64, node_type = stack.nvm["children"].get(index, (None, 0))
    node = stack.nvm["members"].get(eui64)
    return None if node is None else (eui64, node, node_type)


def _shares_a_key(stack: Stack, eui64: bytes) -> bool:
    """A device from the factory knows only the well-known key."""
    decision, network = policy(stack, ezsp.TRUST_CENTER_POLICY), stack.nvm["network"]
    if not decision & ezsp.ALLOW_JOINS:
        return False
    only_its_own = decision & ezsp.JOINS_USE_INSTALL_CODE
    for owner in (eui64,) if only_its_own else (eui64, ezsp.ANY_DEVICE):
        key, expiry = stack.ram["transient_keys"].get(owner, (None, 0))
        if stack.clock.now < expiry:
            return bool(key == ezsp.WELL_KNOWN_LINK_KEY)
    is_global = not only_its_own and not network["bitmask"] & HASHED_LINK_KEY
    return is_global and network["link_key"] == ezsp.WELL_KNOWN_LINK_KEY


def _take_in(stack: Stack, node: int, eui64: bytes, sleepy: bool) -> None:
    """A device that finds the child table full is taken to have a router for its parent."""
    stack.nvm["members"][eui64] = node
    if not sleepy:
        return
    index = _child_index(stack, eui64)
    if index is None:
        slots = range(config(stack, CHILD_TABLE))
        index = next((each for each in slots if child_at(stack, each) is None), None)
    if index is not None:
        stack.nvm["children"][index] = [eui64, ezsp.SLEEPY_NODE]
        _tell_of_child(stack, index, True, node, eui64)


def _child_index(stack: Stack, eui64: bytes) -> int | None:
    children = stack.nvm["children"].items()
    return next((index for index, child in children if child[0] == eui64), None)


def _tell_of_child(stack: Stack, index: int, joining: bool, node: int, eui64: bytes) -> None:
    child = {"node": node, "eui64": eui64, "node_type": ezsp.SLEEPY_NODE}
    stack.tell("childJoinHandler", child | {"index": index, "joining": joining})


def _tell_host(stack: Stack, node: int, eui64: bytes, update: int, decision: int) -> None:
    news = {"update": update, "decision": decision, "parent": COORDINATOR}
    stack.tell("trustCenterJoinHandler", news | {"node": node, "eui64": eui64})


def _import_transient_key(stack: Stack, fields: Fields) -> int:
    now = stack.clock.now
    keys = {owner: each for owner, each in stack.ram["transient_keys"].items() if now < each[1]}
    keys[fields["eui64"]] = [fields["key"], now + config(stack, TRANSIENT_KEY_SECONDS) * SECOND]
    if len(keys) > _MOST_TRANSIENT_KEYS:
        return ezsp.WIDE_STATUSES.out_of_memory
    stack.ram["transient_keys"] = keys
    stack.invite_again()
    return stack.status.ok


def _clear_transient_keys(stack: Stack, fields: Fields) -> Fields:
    stack.ram["transient_keys"].clear()
    return {}


def _remove_device(stack: Stack, fields: Fields) -> int:
    if not stack.ram["up"]:
        return stack.status.invalid_call
    stack.air.dismiss(fields["eui64"])
    return stack.status.ok


def _known(stack: Stack) -> dict[bytes, int]:
    table = {eui64: node for eui64, node in stack.ram["addresses"].values() if node != NO_NODE}
    return {**table, **stack.nvm["members"]}


def _look_up_node(stack: Stack, fields: Fields) -> Fields:
    node = _known(stack).get(fields["eui64"], NO_NODE)
    return {"status": stack.status.failed if node == NO_NODE else stack.status.ok, "node": node}


def _look_up_eui64(stack: Stack, fields: Fields) -> Fields | int:
    for eui64, node in _known(stack).items():
        if node == fields["node"]:
            return {"status": stack.status.ok, "eui64": eui64}
    return stack.status.failed


COMMANDS: dict[str, Command] = {
    "importTransientKey": _import_transient_key,
    "clearTransientLinkKeys": _clear_transient_keys,
    "removeDevice": _remove_device,
    "lookupNodeIdByEui64": _look_up_node,
    "lookupEui64ByNodeId": _look_up_eui64,
}
