"""Reads table.jsonl, which `export_matter_model.mjs` writes. NOTICE says where it comes from.

Each line is `[sort, id, name, properties]`. A line at the margin starts a cluster or a device type,
and the indented lines below it are its members. A block is decoded only when it is asked for.
"""

import json
import os
from functools import cache
from typing import Any

from .names import Directory

Properties = dict[str, Any]
Row = tuple[str, int, str, Properties]


@cache
def _blocks() -> dict[str, dict[int, tuple[str, bytes]]]:
    with open(os.path.join(os.path.dirname(__file__), "table.jsonl"), "rb") as file:
        table = file.read()
    blocks: dict[str, dict[int, tuple[str, bytes]]] = {}
    for block in table[1:].split(b"\n["):
        _, sort, number, name, _ = block[:120].decode().split('"', 4)
        blocks.setdefault(sort, {})[int(number.strip(","))] = name, block
    return blocks


def ids(sort: str) -> list[int]:
    return list(_blocks()[sort])


@cache
def directory(sort: str) -> Directory[int]:
    named = [(name, number) for number, (name, _) in _blocks()[sort].items()]
    return Directory(f"Matter {sort}", {number: number for _, number in named}, named)


def rows(sort: str, number: int) -> list[Row]:
    """The heading, then the members."""
    _, block = _blocks()[sort][number]
    decoded: list[Row] = json.loads(b"[[%b]" % block.replace(b"\n ", b","))
    return decoded
