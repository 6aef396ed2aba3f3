"""An application endpoint of an emulated device: a body, and the clusters that show it."""

from typing import TYPE_CHECKING, Any

from ..clock import Clock
from ..home.bodies import Body
from .clusters import Profile
from .reporter import Reporter
from .wire import HOME_AUTOMATION_PROFILE, LIGHT_LINK_PROFILE, Aps

if TYPE_CHECKING:
    from .node import Node


class Application:
    def __init__(
        self, clock: Clock, node: "Node", number: int, body: Body, profile: Profile, owner: str
    ) -> None:
        self.node: Node = node
        self.number = number
        self.body: Body = body
        self.profile = profile
        self.reporter = Reporter(clock, self, owner)
        body.on_change = self.reporter.changed
        body.on_occurrence = self.reporter.pressed

    @property
    def memory(self) -> dict[str, Any]:
        """That of the main endpoint is among the node's own."""
        memory = self.node.memory
        return memory if self is self.node.main else memory["further"][self.number]

    @property
    def groups(self) -> list[int]:
        groups: list[int] = self.memory.get("groups", [])
        return groups

    def send_zcl(self, cluster: int, endpoint: int, message: bytes) -> None:
        profile = self.profile.profile_id
        if profile == LIGHT_LINK_PROFILE:  # It only describes itself that way.
            profile = HOME_AUTOMATION_PROFILE
        self.node.send(Aps(profile, cluster, self.number, endpoint, message))

    def close(self) -> None:
        self.body.on_change = self.body.on_occurrence = lambda: None
        self.reporter.close()


def blank_memory() -> dict[str, Any]:
    """What earlier releases stored has no groups."""
    return {
        "enrolled": False,
        "cie_address": None,
        "bindings": {},  # Cluster to the coordinator's endpoint.
        "reporting": {},
        "groups": [],
    }
