"""Matter, from the controller's side and from a device's, and the Thread network under it."""

from typing import Annotated, Any

import msgspec

from hubemu import Hub
from hubemu.matter.root_ids import MIN_WINDOW_SECONDS

from .base import Count, DeviceName, Json, Operation, Result, Time, as_keywords, shaped

Key = Annotated[str | int, msgspec.Meta(description="A name or an ID.")]
Plain = Annotated[Any, msgspec.Meta(description="Bytes are text: `hex:` and their digits.")]


class Listed(Result):
    devices: Annotated[list[Json], msgspec.Meta(description="As `alyt.enumerate` lists them.")]


class Invitation(Result):
    code: str
    qr: str
    seconds: int


class Root(Result):
    root: str


class Endpoint(Result):
    endpoint: int
    device_types: list[str]
    clusters: list[str]
    parent: int | None


class Node(Result):
    setup_code: str | None
    endpoints: list[Endpoint]


class Value(Result):
    value: Plain


class Added(Result):
    endpoint: int


class Invocation(Result):
    cluster: str
    command: str
    fields: Json
    status: str
    time: Time
    endpoint: int


class Invocations(Result):
    invocations: list[Invocation]


class Thread(Result):
    attached: bool


class MatterPair(Operation):
    """Commission the device with this manual or QR code."""

    can_take_long = True
    code: str
    name: str | None = None
    room: str | None = None

    def run(self, hub: Hub) -> Listed:
        return Listed(hub.matter.pair(self.code, self.name, self.room))


class MatterShare(Operation):
    """Open a device to one other controller."""

    can_take_long = True
    device: DeviceName
    seconds: int = MIN_WINDOW_SECONDS

    def run(self, hub: Hub) -> Invitation:
        return Invitation(*hub.matter.share(self.device, self.seconds))


class MatterRemove(Operation):
    """Take a device's node off the hub's fabric."""

    can_take_long = True
    device: DeviceName
    force: bool = False

    def run(self, hub: Hub) -> Listed:
        return Listed(hub.matter.remove(self.device, self.force))


class MatterRoot(Operation):
    """Get the emulated devices' attestation root, in PEM."""

    def run(self, hub: Hub) -> Root:
        return Root(hub.matter.root)


class NodeDescribe(Operation):
    """Get a Matter device's printed code and its endpoints."""

    device: DeviceName

    def run(self, hub: Hub) -> Node:
        device = hub.device(self.device)
        endpoints = [Endpoint(number, *each) for number, each in device.matter.endpoints.items()]
        return Node(device.setup_code, endpoints)


class NodeGet(Operation):
    """Get an attribute, as a controller would read it now."""

    device: DeviceName
    cluster: Key
    attribute: Key
    endpoint: Count | None = None

    def run(self, hub: Hub) -> Value:
        node = hub.device(self.device).matter
        return Value(_as_json(node.get(self.cluster, self.attribute, endpoint=self.endpoint)))


class NodeSet(Operation):
    """Change an attribute from within the device."""

    device: DeviceName
    cluster: Key
    attribute: Key
    value: Plain
    endpoint: Count | None = None
    misreport: bool = False

    def run(self, hub: Hub) -> Result:
        path = self.cluster, self.attribute
        node = hub.device(self.device).matter
        node.set(*path, self.value, endpoint=self.endpoint, misreport=self.misreport)
        return Result()


class NodeEmit(Operation):
    """Have the device emit an event."""

    device: DeviceName
    cluster: Key
    event: Key
    fields: Json = msgspec.field(default_factory=dict)
    endpoint: Count | None = None

    def run(self, hub: Hub) -> Result:
        # Matter's names take any letter case, so an event's own Endpoint field can be given.
        fields = as_keywords("fields", self.fields, "endpoint")
        node = hub.device(self.device).matter
        node.emit(self.cluster, self.event, endpoint=self.endpoint, **fields)
        return Result()


class NodeInvocations(Operation):
    """List the Matter commands that the device was sent, oldest first."""

    device: DeviceName

    def run(self, hub: Hub) -> Invocations:
        sent = hub.device(self.device).matter.invocations
        return Invocations([Invocation(**_as_json(each._asdict())) for each in sent])


class NodeAddEndpoint(Operation):
    """Put a device behind an Aggregator."""

    device: DeviceName
    matter_type: Key
    name: str | None = None
    features: Json | list[str | int] | None = None
    clusters: list[str | int] | None = None
    elements: Json | list[str | int] | None = None
    attributes: Json | None = None

    def run(self, hub: Hub) -> Added:
        keys = msgspec.structs.asdict(self)
        return Added(hub.device(keys.pop("device")).matter.add_endpoint(**keys))


class NodeRemoveEndpoint(Operation):
    """Take a bridged device away."""

    device: DeviceName
    endpoint: Count

    def run(self, hub: Hub) -> Result:
        hub.device(self.device).matter.remove_endpoint(self.endpoint)
        return Result()


class ThreadState(Operation):
    """Tell whether the radio is attached to the Thread network."""

    def run(self, hub: Hub) -> Thread:
        return shaped(Thread, hub.thread)


class ThreadDetach(Operation):
    """Take the Thread network away."""

    def run(self, hub: Hub) -> Thread:
        hub.thread.detach()
        return shaped(Thread, hub.thread)


class ThreadAttach(Operation):
    """Bring the Thread network back. Attaching takes time."""

    def run(self, hub: Hub) -> Thread:
        hub.thread.attach()
        return shaped(Thread, hub.thread)


def _as_json(value: Any) -> Any:
    if isinstance(value, bytes):
        return f"hex:{value.hex()}"
    if isinstance(value, list):
        return [_as_json(each) for each in value]
    if isinstance(value, dict):
        return {key: _as_json(each) for key, each in value.items()}
    return value
