"""What every protocol's description of a real product has in common."""

from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple

from ..home.kinds import Quantities

if TYPE_CHECKING:
    from ..home.entry import DeviceEntry
    from ..home.registry import Kind
    from ..zigbee.node import Hardware

# Plain JSON, with `protocol` and `name`. It is a stored format.
Document = dict[str, Any]


class Found(NamedTuple):
    """A device in a file. `dropped` names the sorts of private data left out, never the data."""

    document: Document
    dropped: list[str]


class Outline(NamedTuple):
    """An endpoint, for people to read."""

    number: int
    label: str
    device_types: list[str]
    clusters: list[str]
    capabilities: list[str]


def shape_of(description: bytes) -> str:
    return sha256(description).hexdigest()[:16]


class Replica:
    """`text` is its document as JSON. Replicas are shared: change none."""

    links: tuple[str, ...]  # Those that it can be on. The first is the usual one.
    kind: str
    product: str  # Its maker and model, for people to read.
    design: "Kind | None" = None  # Over Zigbee, the house builds it as it would a kind.
    hardware: "Hardware | None" = None  # And with this beside it.
    matter_type: int | None = None  # If only that is known, a home's Matter keys may add to it.

    def __init__(self, document: Document, text: str) -> None:
        self.text = text
        self.protocol: str = document["protocol"]
        self.name: str = document["name"]
        # With another shape, a stored device is other hardware.
        self.shape = shape_of(text.encode())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Replica) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"<Replica of {self.product}>"

    def quantities(self, entry: "DeviceEntry") -> Quantities:
        """Of the device's own body, which is behind its first endpoint."""
        raise NotImplementedError

    def outline(self, entry: "DeviceEntry") -> list[Outline]:
        raise NotImplementedError

    def not_modelled(self, entry: "DeviceEntry") -> list[str]:
        """A short line for each."""
        raise NotImplementedError
