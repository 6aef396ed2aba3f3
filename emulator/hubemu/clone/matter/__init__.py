"""Matter products. A clone's document has `via` and `attributes`, as the newest downloads do."""

from typing import Any

from ..replica import Found
from .layouts import nodes_in
from .replicas import build, describe_model
from .scrubbing import scrubbed

__all__ = ["build", "describe_model", "find"]


def find(data: Any) -> list[Found] | None:
    nodes = nodes_in(data)
    return None if nodes is None else [scrubbed(each) for each in nodes]
