"""What the control API offers. Each operation is a request's shape, and one call of `Hub`."""

from typing import Any

import msgspec

from hubemu import Hub
from hubemu.matter_hub import SHORTEST_WINDOW


class Operation(msgspec.Struct, forbid_unknown_fields=True):
    def run(self, hub: Hub) -> dict[str, Any]:
        raise NotImplementedError


class MatterPair(Operation):
    code: str
    name: str | None = None
    room: str | None = None

    def run(self, hub: Hub) -> dict[str, Any]:
        return {"devices": hub.matter.pair(self.code, self.name, self.room)}


class MatterShare(Operation):
    device: str
    seconds: int = SHORTEST_WINDOW

    def run(self, hub: Hub) -> dict[str, Any]:
        return hub.matter.share(self.device, self.seconds)._asdict()


class MatterRemove(Operation):
    device: str
    force: bool = False

    def run(self, hub: Hub) -> dict[str, Any]:
        return {"devices": hub.matter.remove(self.device, self.force)}


class MatterRoot(Operation):
    def run(self, hub: Hub) -> dict[str, Any]:
        return {"root": hub.matter.root}


OPERATIONS: dict[str, type[Operation]] = {
    "matter/pair": MatterPair,
    "matter/share": MatterShare,
    "matter/remove": MatterRemove,
    "matter/root": MatterRoot,
}
