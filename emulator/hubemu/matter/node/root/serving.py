"""Shorthand for setting up a cluster."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ..cluster_server import Caller, ClusterServer

if TYPE_CHECKING:
    from ..node import Node

Fields = dict[str, Any]


def show(server: ClusterServer, **attributes: Any) -> None:
    """Each is a value that never changes, or a function that gives the present one."""
    for name, value in attributes.items():
        server.provide(name, partial(_present, value))


def show_unless_set(node: "Node", server: ClusterServer, **attributes: Any) -> None:
    """As `show`, for what a test may have the device say otherwise, for good."""

    def present(name: str) -> Any:
        staged = node.memory.get("staged", {})
        return staged[name] if name in staged else _present(attributes[name], None)

    def stage(name: str, value: Any) -> None:
        node.memory.setdefault("staged", {})[name] = value
        server.changed(name)

    for name in attributes:
        show(server, **{name: partial(present, name)})
        server.on_set(name, partial(stage, name))


def handle(
    node: "Node",
    server: ClusterServer,
    **commands: Callable[["Node", Fields, Caller], Fields | None],
) -> None:
    for name, handler in commands.items():
        server.on_command(name, partial(handler, node))


def cut(text: str, size: int) -> str:
    """Matter limits a text in bytes."""
    return text.encode(errors="replace")[:size].decode(errors="ignore")


def _present(value: Any, caller: Caller | None) -> Any:
    return value() if callable(value) else value
