"""The layouts in which Home Assistant has given a node's attributes, all read into one."""

import re
from typing import Any

from ...errors import HomeError
from ...matter import model
from ...matter.model.names import Directory
from ...matter.node.attribute_table import GLOBAL_NAMES
from ...matter.node.data_model import MAX_ENDPOINT
from ...spelling import shown

MAX_ENDPOINTS = 512

Values = dict[int, Any]  # By attribute, as JSON has them.
Dump = dict[int, dict[int, Values]]  # By endpoint and cluster.

_PATH = re.compile(r"([0-9]{1,5})/([0-9]{1,10})/([0-9]{1,10})")
_GLOBALS = Directory("attribute", {}, ((name, id) for id, name in GLOBAL_NAMES.items()))
_RENAMED = {"Basic": "BasicInformation", "BridgedDeviceBasic": "BridgedDeviceBasicInformation"}


def nodes_in(data: Any) -> list[Dump] | None:
    """Of a device's download, the integration's, or a bare node. None for anything else."""
    if not isinstance(data, dict):
        return None
    server = data.get("server", data)
    if isinstance(server, dict) and isinstance(server.get("nodes"), list | dict):
        # The Matter Server's own storage has them by ID.
        nodes = [*server["nodes"].values()] if type(server["nodes"]) is dict else server["nodes"]
        if not nodes and "info" not in server:
            return None
    else:
        nodes = [data.get("node", data)]
        if data.get("node") == {} and "server_info" in data:
            return []
    attributes = [each.get("attributes") for each in nodes if isinstance(each, dict)]
    if nodes and dict not in map(type, attributes):
        return None
    # A node that has not been interviewed yet has none.
    return [read_attributes(each) for each in attributes if each and isinstance(each, dict)]


def read_attributes(attributes: dict[str, Any]) -> Dump:
    dump: Dump = {}
    for key, value in attributes.items():
        if match := _PATH.fullmatch(key):
            endpoint, cluster, attribute = map(int, match.groups())
            # Until early 2023, a value came with its path and types.
            if isinstance(value, dict) and "attribute_id" in value:
                value = value.get("value")
            found = {cluster: {attribute: value}}
        elif re.fullmatch("[0-9]{1,5}", key) and isinstance(value, dict):
            endpoint, found = int(key), _by_names(value)
        else:
            raise HomeError(f"The attribute {shown(key)} is not endpoint/cluster/attribute.")
        for cluster, values in found.items():
            if endpoint > MAX_ENDPOINT or max(cluster, *values, 0) >= 2**32:
                raise HomeError(f"A number in the attribute {shown(key)} is too large for Matter.")
            dump.setdefault(endpoint, {}).setdefault(cluster, {}).update(values)
    if len(dump) > MAX_ENDPOINTS:
        raise HomeError(f"A clone has at most {MAX_ENDPOINTS} endpoints, not {len(dump)}.")
    return dump


def _by_names(clusters: dict[str, Any]) -> dict[int, Values]:
    """In 2022 all went by name, and an attribute that the device lacked was null."""
    found: dict[int, Values] = {}
    for name, values in clusters.items():
        cluster = model.find_cluster(_RENAMED.get(name, name))
        if cluster is None or not isinstance(values, dict):
            continue
        listed = values.get("attributeList")
        found[cluster.id] = {}
        for key, value in values.items():
            attribute = cluster.find_attribute(key)
            number = _GLOBALS.find(key) if attribute is None else attribute.id
            is_listed = isinstance(listed, list) and number in listed
            if number is not None and (value is not None or is_listed):
                found[cluster.id][number] = value
    return found
