"""The Access Control cluster. `node/access.py` enforces the list that it keeps."""

from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING

from hubemu_firmware import tlv

from ...im.status import CONSTRAINT_ERROR, RESOURCE_EXHAUSTED, StatusError
from ...model import ADMINISTER
from ...root_ids import ACCESS_CONTROL, TEST_VENDORS
from ...transport.session_table import MAX_OPERATIONAL_NODE
from ..access import CASE, CAT_PREFIX
from ..cluster_server import Caller, ClusterServer
from .serving import Fields, show

if TYPE_CHECKING:
    from ..node import Node

MAX_ENTRIES = 4

_GROUP = 3
_CHANGED, _ADDED, _REMOVED = 0, 1, 2
_MAX_VENDOR = TEST_VENDORS[-1]


def furnish(node: "Node", server: ClusterServer) -> None:
    show(
        server,
        Acl=node.data.acl,
        SubjectsPerAccessControlEntry=4,
        TargetsPerAccessControlEntry=3,
        AccessControlEntriesPerFabric=MAX_ENTRIES,
    )
    server.on_write("Acl", partial(_write, node))
    if server.has("Extension"):
        server.on_write("Extension", partial(_write_extension, server))


def is_case_subject(subject: int) -> bool:
    """A node, or a CASE Authenticated Tag, whose version is never zero."""
    if subject >> 32 == CAT_PREFIX:
        return bool(subject & 0xFFFF)
    return 0 < subject <= MAX_OPERATIONAL_NODE


def admit_administrator(node: "Node", index: int, subject: int, caller: Caller) -> None:
    entry = {"Privilege": ADMINISTER, "AuthMode": CASE, "Subjects": [subject], "Targets": None}
    _replace(node, index, [{**entry, "FabricIndex": index}], caller)


def _write(node: "Node", entries: list[Fields], caller: Caller) -> None:
    if len(entries) > MAX_ENTRIES:
        raise StatusError(RESOURCE_EXHAUSTED)
    if not all(map(_is_valid, entries)):
        raise StatusError(CONSTRAINT_ERROR)
    tidy = [
        {**each, "Subjects": each["Subjects"] or None, "Targets": each["Targets"] or None}
        for each in entries
    ]
    _replace(node, caller.fabric_index, tidy, caller)


def _replace(node: "Node", index: int, entries: list[Fields], caller: Caller) -> None:
    record = node.fabrics.record(index)
    before, record["acl"] = record["acl"], entries
    server = node.data.cluster(0, ACCESS_CONTROL)
    server.changed("Acl")
    _log_changes(server, "AccessControlEntryChanged", before, entries, caller)


def _write_extension(server: ClusterServer, entries: list[Fields], caller: Caller) -> None:
    """It is the administrator's own note: kept, and without effect on access."""
    if len(entries) > 1 or not all(_is_extension(each["Data"]) for each in entries):
        raise StatusError(CONSTRAINT_ERROR)
    stored = server.get("Extension")
    before = [each for each in stored if each["FabricIndex"] == caller.fabric_index]
    server.set("Extension", [each for each in stored if each not in before] + entries)
    _log_changes(server, "AccessControlExtensionChanged", before, entries, caller)


def _is_extension(data: bytes) -> bool:
    """A TLV list, whose members have profile tags."""
    try:
        members = tlv.decode(data)
    except tlv.TlvError:
        return False
    return type(members) is tlv.Members and all(type(tag) is tuple for tag, _ in members.pairs)


def _log_changes(
    server: ClusterServer, name: str, before: list[Fields], after: list[Fields], caller: Caller
) -> None:
    is_pase = caller.session.is_pase
    for old, new in zip_longest(before, after):
        if old != new:
            event = {
                "AdminNodeId": None if is_pase else caller.session.peer_node,
                "AdminPasscodeId": 0 if is_pase else None,
                "ChangeType": _ADDED if old is None else _REMOVED if new is None else _CHANGED,
                "LatestValue": new or old,
            }
            server.emit(name, event, (new or old)["FabricIndex"])


def _is_valid(entry: Fields) -> bool:
    subjects = entry["Subjects"] or ()
    if not all(map(_is_target, entry["Targets"] or ())):
        return False
    if entry["AuthMode"] == _GROUP:
        return entry["Privilege"] != ADMINISTER and all(0 < each <= 0xFFFF for each in subjects)
    return entry["AuthMode"] == CASE and all(map(is_case_subject, subjects))


def _is_target(target: Fields) -> bool:
    cluster, endpoint, device_type = target["Cluster"], target["Endpoint"], target["DeviceType"]
    if cluster is not None:
        vendor, number = divmod(cluster, 0x1_0000)
        if vendor > _MAX_VENDOR or not (0xFC00 <= number <= 0xFFFE if vendor else number <= 0x7FFF):
            return False
    if device_type is not None:
        vendor, number = divmod(device_type, 0x1_0000)
        return endpoint is None and vendor <= _MAX_VENDOR and number <= 0xBFFF
    return cluster is not None or endpoint is not None
