"""Prints the clusters that the CHIP SDK generates for Python, as JSON. It starts no stack."""

import enum
import json
import typing

from chip import tlv
from chip.clusters import ClusterObjects, Objects, Types

KINDS = {
    tlv.uint: "uint",
    int: "int",
    bool: "bool",
    str: "string",
    bytes: "bytes",
    tlv.float32: "single",
    float: "double",
}


def shape(annotation):
    is_union = typing.get_origin(annotation) is typing.Union
    options = typing.get_args(annotation) if is_union else [annotation]
    [main] = [each for each in options if each not in (type(None), Types.Nullable)]
    described = {"nullable": Types.Nullable in options}
    if typing.get_origin(main) is list:
        return {**described, "kind": "list", "entry": shape(typing.get_args(main)[0])}
    if issubclass(main, ClusterObjects.ClusterObject):
        return {**described, "kind": "struct", "fields": fields(main)}
    return {**described, "kind": "uint" if issubclass(main, enum.Enum) else KINDS[main]}


def fields(structure):
    return {field.Tag: shape(field.Type) for field in structure.descriptor.Fields}


def members(cluster, group):
    holder = vars(getattr(cluster, group, object))
    return [each for each in holder.values() if isinstance(each, type)]


def describe(cluster):
    commands = members(cluster, "Commands")
    return {
        "attribute": {
            each.attribute_id: {
                "name": each.__name__,
                "timed": each.must_use_timed_write,
                "type": shape(each.attribute_type.Type),
            }
            for each in members(cluster, "Attributes")
        },
        "command": {
            each.command_id: {
                "name": each.__name__,
                "timed": each.must_use_timed_invoke,
                "response": each.response_type
                and getattr(cluster.Commands, each.response_type).command_id,
                "fields": fields(each),
            }
            for each in commands
            if each.is_client
        },
        "response": {
            each.command_id: {"name": each.__name__, "fields": fields(each)}
            for each in commands
            if not each.is_client
        },
        "event": {
            each.event_id: {"name": each.__name__, "fields": fields(each)}
            for each in members(cluster, "Events")
        },
    }


if __name__ == "__main__":
    clusters = [each for each in vars(Objects).values() if isinstance(getattr(each, "id", ""), int)]
    print(json.dumps({cluster.id: describe(cluster) for cluster in clusters}))
