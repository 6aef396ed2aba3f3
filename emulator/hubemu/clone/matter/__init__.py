"""Matter products. A clone's document has `via` and `attributes`, as the newest downloads do."""

from typing import Any

from ...errors import HomeError
from ..replica import Found
from .layouts import Dump, nodes_in
from .observing import DESCRIPTOR, device_types
from .replicas import build, describe_model
from .scrubbing import scrubbed

__all__ = ["build", "describe_model", "find"]


def find(data: Any) -> list[Found] | None:
    nodes = nodes_in(data)
    if not nodes:
        return None if nodes is None else []
    found = [scrubbed(each) for each in nodes if _describes_itself(each)]
    if not found:
        raise HomeError(
            "No device in it has a Descriptor with a device type. In Home Assistant, re-interview"
            " the device and download its diagnostics again."
        )
    if skipped := len(nodes) - len(found):
        found[-1].dropped.append(f"{skipped} more of this file's devices, which have no type")
    return found


def _describes_itself(dump: Dump) -> bool:
    return any(device_types(each.get(DESCRIPTOR, {})) for each in dump.values())
