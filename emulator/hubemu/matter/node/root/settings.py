"""What administrators set for the whole node, and a factory reset takes back."""

from functools import partial
from typing import TYPE_CHECKING, Any

from ...root_ids import BASIC_INFORMATION, GENERAL_COMMISSIONING
from ..cluster_server import ClusterServer
from .serving import cut, show

if TYPE_CHECKING:
    from ..node import Node

INDOOR_AND_OUTDOOR = 2

_CLUSTERS = {
    "NodeLabel": BASIC_INFORMATION,
    "Location": BASIC_INFORMATION,
    "RegulatoryConfig": GENERAL_COMMISSIONING,
}


class Settings:
    """They are named as their attributes. Only what differs from the factory's is stored."""

    def __init__(self, node: "Node") -> None:
        self._node = node
        self._stored: dict[str, Any] = node.memory.setdefault("settings", {})
        self._factory = {
            "NodeLabel": cut(node.identity.name, 32),
            "Location": "XX",
            "RegulatoryConfig": INDOOR_AND_OUTDOOR,
        }

    def get(self, name: str) -> Any:
        return self._stored.get(name, self._factory[name])

    def set(self, name: str, value: Any) -> None:
        if value != self.get(name):
            self._stored[name] = value
            if value == self._factory[name]:
                del self._stored[name]
            self._node.changed(_CLUSTERS[name], name)

    def reset(self) -> None:
        for name, value in self._factory.items():
            self.set(name, value)

    def serve(self, server: ClusterServer, name: str, writable: bool = True) -> None:
        show(server, **{name: partial(self.get, name)})
        server.on_set(name, partial(self.set, name))
        if writable:
            server.on_write(name, lambda value, caller: self.set(name, value))
