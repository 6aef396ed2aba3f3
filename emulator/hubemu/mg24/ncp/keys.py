"""The keys that a back-up reads and a restore writes."""

from ...zigbee import ezsp
from ...zigbee.ezsp import WIDE_STATUSES, Fields
from .members import HASHED_LINK_KEY
from .settings import KEY_TABLE, config
from .stack import NO_INDEX, Command, Stack

_NETWORK_KEY, _TRUST_CENTER_KEY, _APPLICATION_KEY = 1, 2, 4
_GLOBAL_LINK_KEY, _HAS_TRUST_CENTER_KEY = 0x04, 0x10
# Both counters, a partner, and that it is authorised.
_LINK_KEY_BITMASK = 0x1E


def _security_state(stack: Stack, fields: Fields) -> Fields | int:
    if not stack.ram["up"]:
        return stack.status.not_joined
    modes = stack.nvm["network"]["bitmask"] & (_GLOBAL_LINK_KEY | HASHED_LINK_KEY)
    state = {"bitmask": modes | _HAS_TRUST_CENTER_KEY, "trust_center": stack.ram["eui64"]}
    return state | {"status": stack.status.ok}


def _export_key(stack: Stack, fields: Fields) -> Fields | int:
    name = {_NETWORK_KEY: "network_key", _TRUST_CENTER_KEY: "link_key"}.get(fields["key_type"])
    if name is None or stack.nvm["network"] is None:
        return WIDE_STATUSES.not_found
    return fields | {"status": WIDE_STATUSES.ok, "key": stack.nvm["network"][name]}


def _network_key_info(stack: Stack, fields: Fields) -> Fields:
    network = stack.nvm["network"]
    return {
        "status": WIDE_STATUSES.ok,
        "has_key": network is not None,
        "has_next_key": False,
        "key_sequence": network["key_sequence"] if network else 0,
        "next_key_sequence": 0,
        "frame_counter": stack.nvm["frame_counter"],
    }


def _import_link_key(stack: Stack, fields: Fields) -> int:
    if fields["index"] >= config(stack, KEY_TABLE):
        return WIDE_STATUSES.bad_index
    if fields["eui64"] in (bytes(8), ezsp.ANY_DEVICE):
        return WIDE_STATUSES.bad_argument
    stack.nvm["link_keys"][fields["index"]] = [fields["eui64"], fields["key"]]
    return WIDE_STATUSES.ok


def _export_link_key(stack: Stack, fields: Fields) -> Fields | int:
    if fields["index"] >= config(stack, KEY_TABLE):
        return WIDE_STATUSES.bad_index
    if fields["index"] not in stack.nvm["link_keys"]:
        return WIDE_STATUSES.not_found
    eui64, key = stack.nvm["link_keys"][fields["index"]]
    return {
        **stack.codec.blank(ezsp.RESPONSE, "exportLinkKeyByIndex"),
        **fields,
        "key_type": _APPLICATION_KEY,
        "eui64": eui64,
        "key": key,
        "bitmask": _LINK_KEY_BITMASK,
        "outgoing_counter": stack.nvm["aps_frame_counter"],
    }


def _find_link_key(stack: Stack, fields: Fields) -> Fields:
    entries = stack.nvm["link_keys"].items()
    found = (index for index, (eui64, _) in entries if eui64 == fields["eui64"])
    return {"index": next(found, NO_INDEX)}


def _erase_link_key(stack: Stack, fields: Fields) -> int:
    if fields["index"] >= config(stack, KEY_TABLE):
        return stack.status.bad_index
    stack.nvm["link_keys"].pop(fields["index"], None)
    return stack.status.ok


def _clear_link_keys(stack: Stack, fields: Fields) -> int:
    stack.nvm["link_keys"].clear()
    return stack.status.ok


COMMANDS: dict[str, Command] = {
    "getCurrentSecurityState": _security_state,
    "exportKey": _export_key,
    "getNetworkKeyInfo": _network_key_info,
    "importLinkKey": _import_link_key,
    "exportLinkKeyByIndex": _export_link_key,
    "findKeyTableEntry": _find_link_key,
    "eraseKeyTableEntry": _erase_link_key,
    "clearKeyTable": _clear_link_keys,
}
