"""The Group Key Management cluster. The keys are kept, but no group message is sent or heard."""

from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from ...im.status import (
    CONSTRAINT_ERROR,
    INVALID_COMMAND,
    NOT_FOUND,
    RESOURCE_EXHAUSTED,
    StatusError,
)
from ...root_ids import GROUP_KEY_MANAGEMENT
from ..cluster_server import Caller, ClusterServer
from .fabrics import IPK_SET
from .serving import Fields, handle, show

if TYPE_CHECKING:
    from ..node import Node

_MAX_GROUPS = 12
_MAX_KEY_SETS = 3  # The identity protection key's set is one of them.
_TRUST_FIRST = 0
_EPOCHS = range(3)


def furnish(node: "Node", server: ClusterServer) -> None:
    show(
        server,
        GroupKeyMap=partial(node.fabrics.entries, "group_keys"),
        GroupTable=[],
        MaxGroupsPerFabric=_MAX_GROUPS,
        MaxGroupKeysPerFabric=_MAX_KEY_SETS,
    )
    server.on_write("GroupKeyMap", partial(_write_map, node))
    handle(
        node,
        server,
        KeySetWrite=_write,
        KeySetRead=_read,
        KeySetRemove=_remove,
        KeySetReadAllIndices=_list,
    )


def _write_map(node: "Node", entries: list[Fields], caller: Caller) -> None:
    groups = {each["GroupId"] for each in entries}
    if len(entries) > _MAX_GROUPS:
        raise StatusError(RESOURCE_EXHAUSTED)
    if 0 in groups or len(groups) < len(entries):
        raise StatusError(CONSTRAINT_ERROR)
    node.fabrics.record(caller.fabric_index)["group_keys"] = entries
    node.changed(GROUP_KEY_MANAGEMENT, "GroupKeyMap")


def _write(node: "Node", fields: Fields, caller: Caller) -> None:
    given = fields["GroupKeySet"]
    slots = [(given[f"EpochKey{n}"], given[f"EpochStartTime{n}"]) for n in _EPOCHS]
    while slots and slots[-1] == (None, None):
        slots.pop()
    if not slots or any(None in slot for slot in slots):
        raise StatusError(INVALID_COMMAND)
    keys, starts = [key for key, _ in slots], [start for _, start in slots]
    is_in_order = all(earlier < later for earlier, later in pairwise([0, *starts]))
    if not is_in_order or given["GroupKeySecurityPolicy"] != _TRUST_FIRST:
        raise StatusError(INVALID_COMMAND)
    record = node.fabrics.record(caller.fabric_index)
    if (key_set := _find(record, given["GroupKeySetId"])) is None:
        if len(record["key_sets"]) >= _MAX_KEY_SETS:
            raise StatusError(RESOURCE_EXHAUSTED)
        key_set = {"id": given["GroupKeySetId"]}
        record["key_sets"].append(key_set)
    key_set.update(keys=keys, starts=starts)


def _read(node: "Node", fields: Fields, caller: Caller) -> Fields:
    key_set = _find(node.fabrics.record(caller.fabric_index), fields["GroupKeySetId"])
    if key_set is None:
        raise StatusError(NOT_FOUND)
    shown = {"GroupKeySetId": key_set["id"], "GroupKeySecurityPolicy": _TRUST_FIRST}
    for n, start in zip(_EPOCHS, [*key_set["starts"], None, None], strict=False):
        shown |= {f"EpochKey{n}": None, f"EpochStartTime{n}": start}
    return {"GroupKeySet": shown}


def _remove(node: "Node", fields: Fields, caller: Caller) -> None:
    record, number = node.fabrics.record(caller.fabric_index), fields["GroupKeySetId"]
    if number == IPK_SET:
        raise StatusError(INVALID_COMMAND)
    if (key_set := _find(record, number)) is None:
        raise StatusError(NOT_FOUND)
    record["key_sets"].remove(key_set)
    _write_map(node, [e for e in record["group_keys"] if e["GroupKeySetId"] != number], caller)


def _list(node: "Node", fields: Fields, caller: Caller) -> Fields:
    key_sets = node.fabrics.record(caller.fabric_index)["key_sets"]
    return {"GroupKeySetIDs": [each["id"] for each in key_sets]}


def _find(record: Fields, number: int) -> Fields | None:
    return next((each for each in record["key_sets"] if each["id"] == number), None)
