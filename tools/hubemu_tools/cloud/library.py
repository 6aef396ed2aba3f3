"""Matter's device types and clusters, as flat trees of the rows in the emulator's data model."""

import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from hubemu.matter import model
from hubemu.matter.model import table

from .calls import Call, InHome, Json
from .errors import Refusal

MATTER_VERSION = "1.5.1"
SOURCE = "@matter/model 0.17.4"

_FILE = Path(table.__file__).with_name("table.jsonl")
_SCHEMA = {"controllerSchemaCommit": SOURCE, "controllerSchemaVersion": MATTER_VERSION}


def catalogue(call: Call, asked: InHome) -> Json:
    items = [_summary(each) for each in model.device_types()]
    applications = sum(each["kind"] == "application" for each in items)
    counts = {
        "applicationTypes": applications,
        "utilityTypes": len(items) - applications,
        "totalTypes": len(items),
        "productModels": None,
        "qualifiedProductModels": None,
    }
    library = {"deviceLibraryVersion": MATTER_VERSION, "deviceLibrarySource": SOURCE}
    digests = {"revision": _digest(), "supplementSha256": _digest()}
    return _SCHEMA | library | digests | {"counts": counts, "items": items}


def device_type(call: Call, asked: InHome, text: str) -> Json:
    number = _id("device type", text)
    heading, *rows = table.rows("device type", number)
    schema = _flattened(("deviceType", *heading[1:]), rows)
    return _summary(model.device_type(number)) | {"schema": schema}


def cluster(call: Call, asked: InHome, text: str) -> Json:
    heading, *rows = table.rows("cluster", _id("cluster", text))
    definitions = [
        {"name": name, "sourceFile": _FILE.name, "declaration": _flattened((sort, None, name, row))}
        for sort, _, name, row in rows
        if sort == "type"
    ]
    return _SCHEMA | {
        "id": heading[1],
        "name": heading[2],
        "sourceFile": _FILE.name,
        "revision": _digest(),
        "declaration": _flattened(heading, (row for row in rows if row[0] != "type")),
        "definitions": definitions,
    }


def _id(sort: str, text: str) -> int:
    match = re.fullmatch(r"0x([0-9a-f]{1,8})|([0-9]{1,10})", text.lower())
    if match is None:
        raise Refusal("bad_request", f"A {sort}'s ID is a number, such as 6 or 0x0006.")
    number = int(match[1], 16) if match[1] else int(match[2])
    if number not in table.ids(sort):
        raise Refusal("not_found", f"Matter {MATTER_VERSION} has no {sort} 0x{number:04X}.")
    return number


def _summary(each: model.DeviceType) -> Json:
    return {
        "id": each.id,
        "name": each.name,
        "kind": "application" if each.classification == "simple" else "utility",
        "family": each.classification,
        "source": SOURCE,
        "schemaAvailable": True,
        "schemaOrigin": "pinned-controller",
        "schemaVersion": MATTER_VERSION,
    }


def _flattened(root: Iterable[Any], members: Iterable[Iterable[Any]] = ()) -> list[Json]:
    nodes: list[Json] = []

    def add(parent: int | None, tag: str, number: Any, name: str, row: Json | None = None) -> None:
        index, attributes = len(nodes), {"name": name}
        if number is not None:
            attributes["id"] = f"0x{number:04X}" if isinstance(number, int) else str(number)
        nodes.append({"index": index, "parent": parent, "tag": tag, "attributes": attributes})
        for key, value in (row or {}).items():
            if key == "requires":
                for child in value:
                    add(index, *child)
            elif key == "fields":
                for child in value:
                    add(index, "field", *child)
            elif key == "members":
                for bits, label, *rule in value:
                    add(index, "item", bits, label, {"conformance": rule[0]} if rule else None)
            else:
                is_text = isinstance(value, str)
                attributes[key] = value if is_text else msgspec.json.encode(value).decode()

    add(None, *root)
    for member in members:
        add(0, *member)
    return nodes


@cache
def _digest() -> str:
    return sha256(_FILE.read_bytes()).hexdigest()
